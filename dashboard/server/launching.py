"""Starting the dashboard, in a process of its own so that it can never disturb a recording."""

import ipaddress
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from ...core.errors import RigtrackError

DEFAULT_PORT = 8501
START_TIMEOUT_S = 60.0
WATCH_PASSWORD, CONTROL_PASSWORD = "RIGTRACK_PASSWORD", "RIGTRACK_CONTROL_PASSWORD"
LEAST_PASSWORD = 8


class Setup(msgspec.Struct):
    folder: str
    """Of the recordings. No file outside it is read."""
    rigs: dict[str, str | None]
    """The key's path for each stream's address."""
    port: int = DEFAULT_PORT
    host: str = "127.0.0.1"


@contextmanager
def serving(setup: Setup) -> Iterator[str]:
    """Serve the pages, and yield their URL once they answer."""
    _check_access(setup.host)
    try:
        socket.create_server((setup.host, setup.port)).close()
    except OSError as error:
        raise RigtrackError(
            f"Cannot listen on {setup.host}:{setup.port}: {os.strerror(error.errno or 0)}. Stop the other dashboard, "
            "or choose another --port or --host."
        ) from None
    command = [
        sys.executable,
        "-P",
        "-m",
        "rigtrack.dashboard.web",
        msgspec.json.encode(setup).decode(),
        str(os.getpid()),
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            host = "127.0.0.1" if setup.host == "0.0.0.0" else setup.host
            _wait_until_listening(process, host, setup.port)
            yield f"http://{host}:{setup.port}"
        finally:
            process.kill()


def passwords() -> dict[str, str]:
    """Those that are set, by the right that each gives."""
    given = {"watch": os.environ.get(WATCH_PASSWORD), "control": os.environ.get(CONTROL_PASSWORD)}
    return {right: password for right, password in given.items() if password}


def _check_access(host: str) -> None:
    given = list(passwords().values())
    if min(map(len, given), default=LEAST_PASSWORD) < LEAST_PASSWORD or len(set(given)) < len(given):
        raise RigtrackError(
            f"{WATCH_PASSWORD} and {CONTROL_PASSWORD} must differ, and have at least {LEAST_PASSWORD} characters. "
            "Change them."
        )
    try:
        is_loopback = ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        raise RigtrackError(f"{host!r} is no IPv4 address. Give --host one of this machine's, or 0.0.0.0.") from None
    if not (is_loopback or given):
        raise RigtrackError(
            f"Any address but 127.0.0.1 needs a password. Set {WATCH_PASSWORD} for watching, and {CONTROL_PASSWORD} "
            "for controlling."
        )


def _wait_until_listening(process: subprocess.Popen, host: str, port: int) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((host, port), 1):
            return
        time.sleep(0.05)
    raise RigtrackError(
        "The dashboard did not start; see the lines above. The demo runs without it with --no-dashboard."
    )
