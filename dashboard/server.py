"""Running the dashboard, in a process of its own so that it can never disturb a recording."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import RigtrackError
from ..core.ports import free_port

DEFAULT_PORT = 8501
START_TIMEOUT_S = 60.0

_OPTIONS = {
    # Left alone, Streamlit listens on every interface, looks up its public address and sends usage statistics.
    "server.address": "127.0.0.1",
    "server.headless": "true",
    "server.enableCORS": "true",
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": "false",
    "client.toolbarMode": "minimal",
    "global.developmentMode": "false",
    "logger.level": "error",
}


@contextmanager
def serving(address: str, port: int, key: Path | None = None) -> Iterator[str]:
    """Serve the pages for the rig that streams at `address`, and yield their URL once they answer."""
    if free_port(port) != port:
        raise RigtrackError(f"Port {port} is in use. Stop the other dashboard, or choose another --port.")
    options = [f"--{name}={value}" for name, value in (_OPTIONS | {"server.port": port}).items()]
    command = [sys.executable, "-P", "-m", __name__, "run", Path(__file__).with_name("app.py"), *options, "--", address]
    command += [key] if key else []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        try:
            _wait_until_listening(process, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _wait_until_listening(process: subprocess.Popen, port: int) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    raise RigtrackError(
        "The dashboard did not start; see the lines above. The demo runs without it with --no-dashboard."
    )


def _run_streamlit() -> None:
    """Streamlit's own command, but gone as soon as its parent is, which closes our standard input."""
    import os
    import threading

    from streamlit.web.cli import main

    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    main()


if __name__ == "__main__":
    _run_streamlit()
