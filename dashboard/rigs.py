"""The rigs that a dashboard shows, and starting one on this machine."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..core.addresses import Address
from ..core.commands import check_name
from ..core.config import load_rig
from ..core.errors import RigtrackError
from ..core.ports import free_port
from ..core.rig_files import change_settings, write_new
from ..core.wire import DEFAULT_ADDRESS
from .feed import Feed
from .recordings_folder import RecordingsFolder
from .server import CONTROL_PASSWORD, WATCH_PASSWORD

RIGS = "rigs"
"""The folder among the recordings with the rig files that were made here, and their daemons' logs."""
_COMMAND = sys.executable, "-P", "-m", "rigtrack.cli.main"


class Camera(NamedTuple):
    kind: str
    device: int | str | None
    description: str


SIMULATED = Camera("simulated", None, "A simulated camera")


class Rigs:
    def __init__(self, given: Mapping[str, str | None], shelf: RecordingsFolder) -> None:
        self.feeds = {address: Feed(address, key) for address, key in given.items()}
        """By the stream's address."""
        self.files: dict[str, Path] = {}
        self._shelf, self._lock = shelf, threading.RLock()
        self._started: dict[str, tuple[subprocess.Popen, float]] = {}
        self._controls: set[str] = set()
        self._find_files()

    def shown(self) -> list[Feed]:
        """Those that are known first. One that was only looked for is left out once there is another."""
        feeds = sorted(self.feeds.values(), key=lambda feed: not (feed.status or feed.address in self.files))
        known = [feed for feed in feeds if feed.status or feed.address in self.files or feed.address != DEFAULT_ADDRESS]
        return known or feeds

    def name_of(self, feed: Feed) -> str:
        return (
            feed.status.rig
            if feed.status
            else self.files[feed.address].stem
            if feed.address in self.files
            else feed.address
        )

    def create(self, name: str, camera: Camera, animal: str, count: int | None) -> Feed:
        """Write its rig file, and start its daemon."""
        check_name(name)
        with self._lock:
            path = self._shelf.inside(f"{RIGS}/{name}.toml")
            if path.exists():
                raise RigtrackError(f"There is a rig called {name!r} already. Choose another name.")
            path.parent.mkdir(parents=True, exist_ok=True)
            write_new(path, camera.kind, animal)
            address, control = self._free_addresses()
            settings = {"camera.device": camera.device, "tracking.count": count, "recording.folder": ".."}
            change_settings(path, settings | {"stream.address": address, "stream.control": control})
            self._find_files()
            self.start(self.feeds[address])
            return self.feeds[address]

    def start(self, feed: Feed) -> None:
        """The daemon is no child that ends with the dashboard."""
        with self._lock:
            if feed.is_reachable or self.is_starting(feed):
                return
            path = self.files[feed.address]
            environment = {
                name: value for name, value in os.environ.items() if name not in (WATCH_PASSWORD, CONTROL_PASSWORD)
            }
            apart: dict[str, Any] = {"start_new_session": True}
            if sys.platform == "win32":
                apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
            with self._log_of(feed).open("ab") as log:
                process = subprocess.Popen(
                    [*_COMMAND, "daemon", path],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=environment,
                    **apart,
                )
            self._started[feed.address] = process, time.monotonic()
            threading.Thread(target=process.wait, daemon=True).start()

    def is_starting(self, feed: Feed) -> bool:
        """Whether it was started from here, runs, and has not been heard since."""
        process, started_s = self._started.get(feed.address, (None, 0.0))
        return process is not None and process.poll() is None and feed.heard_s < started_s

    def last_words(self, feed: Feed) -> str:
        """The end of the log of a daemon that was started from here."""
        with suppress(KeyError, OSError, RigtrackError), self._log_of(feed).open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - 2000, 0))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-4:])
        return ""

    def _log_of(self, feed: Feed) -> Path:
        return self._shelf.inside(f"{RIGS}/{self.files[feed.address].stem}.log")

    def _find_files(self) -> None:
        for path in sorted((self._shelf.root / RIGS).glob("[!.]*.toml")):
            with suppress(RigtrackError):
                stream = load_rig(self._shelf.inside(f"{RIGS}/{path.name}")).stream
                address = str(Address.parse(stream.address).from_here)
                self.files[address] = path
                self._controls.add(stream.control)
                if address not in self.feeds:
                    self.feeds = self.feeds | {address: Feed(address, None)}

    def _free_addresses(self) -> tuple[str, str]:
        """One that the dashboard was told to watch comes first, so that a lone rig is where `rigtrack start` looks."""
        silent = (
            Address.parse(one) for one, feed in self.feeds.items() if not (feed.status or feed.key or one in self.files)
        )
        port = free_port(next((one.port for one in silent if one.is_loopback), 0))
        control = f"tcp://127.0.0.1:{free_port(port + 1 if port < 65535 else 0)}"
        if control in {*self._controls, *self.feeds}:
            control = f"tcp://127.0.0.1:{free_port()}"
        return f"tcp://127.0.0.1:{port}", control


def find_cameras() -> list[Camera]:
    """In a process of its own, since a driver may hang or crash."""
    try:
        done = subprocess.run(
            [*_COMMAND, "cameras", "--json"], capture_output=True, timeout=60, stdin=subprocess.DEVNULL
        )
        return msgspec.json.decode(done.stdout.strip().rpartition(b"\n")[2], type=list[Camera])
    except (subprocess.TimeoutExpired, msgspec.DecodeError):
        raise RigtrackError("A camera's driver failed while it was asked. See what rigtrack cameras says.") from None
