"""Running rigtrack's own commands on this machine: daemons, and the search for cameras."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...core.config.cameras import CAMERA_SETTINGS
from ...core.config.rig import StreamSettings
from ...core.errors import RigtrackError
from ...core.net.addresses import Address
from ...core.net.ports import free_port
from .passwords import CONTROL_PASSWORD, WATCH_PASSWORD

SEARCH_TIMEOUT_S = 60
LOG_TAIL_BYTES = 2000
LOG_TAIL_LINES = 4
_COMMAND = sys.executable, "-P", "-m", "rigtrack.cli.main"


class OfferedCamera(NamedTuple):
    """A camera that a new rig can use."""

    kind: str
    device: int | str | None
    description: str


class Daemon:
    """A daemon that is started at once, and that does not end with the dashboard."""

    def __init__(self, rig_file: Path, log: Path) -> None:
        environment = {
            name: value for name, value in os.environ.items() if name not in (WATCH_PASSWORD, CONTROL_PASSWORD)
        }
        detaching: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detaching = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        with log.open("ab") as opened:
            self.log_offset = opened.tell()
            """Where this run's part of the log begins."""
            self._process = subprocess.Popen(
                [*_COMMAND, "daemon", rig_file],
                stdin=subprocess.DEVNULL,
                stdout=opened,
                stderr=opened,
                env=environment,
                **detaching,
            )
        self.started_s = time.monotonic()
        threading.Thread(target=self._process.wait, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None


def log_tail(log: Path, offset: int = 0) -> str:
    """The last lines of a daemon's log, of those after `offset`."""
    with log.open("rb") as opened:
        size_bytes = opened.seek(0, os.SEEK_END)
        opened.seek(max(size_bytes - LOG_TAIL_BYTES, offset))
        lines = opened.read().decode(errors="replace").splitlines()
    return "\n".join(line.removeprefix("Error: ") for line in lines[-LOG_TAIL_LINES:])


def is_listening(stream: StreamSettings) -> bool:
    """Whether any program on this machine holds one of a rig's two ports, as even a daemon that hangs does."""
    ports = [Address.parse(address).port for address in (stream.address, stream.control)]
    return any(free_port(port) != port for port in ports)


def cameras_without_device() -> list[OfferedCamera]:
    """The kinds of camera that are always on offer, since they need nothing plugged in."""
    labels = {kind: CAMERA_SETTINGS[kind].label_without_device for kind in CAMERA_SETTINGS}
    return [OfferedCamera(kind, None, label) for kind, label in labels.items() if label]


def find_cameras() -> list[OfferedCamera]:
    """Ask the drivers for their cameras, in a process of its own since a driver may hang or crash."""
    try:
        done = subprocess.run(
            [*_COMMAND, "cameras", "--json"], capture_output=True, timeout=SEARCH_TIMEOUT_S, stdin=subprocess.DEVNULL
        )
        _, _, last_line = done.stdout.strip().rpartition(b"\n")  # A driver may have printed lines of its own.
        return msgspec.json.decode(last_line, type=list[OfferedCamera])
    except (subprocess.TimeoutExpired, msgspec.DecodeError):
        raise RigtrackError(
            "A camera's driver failed while it was asked. Plug the camera in again, close other camera programs, and "
            "look again."
        ) from None
