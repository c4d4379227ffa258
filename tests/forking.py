"""Runs the `rigtrack` command in a fork of a Python that has loaded the large libraries, which saves over a second.

None of rigtrack is loaded beforehand, so each command still imports what it needs, in its own order.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

LIBRARIES = (
    "av",
    "cv2",
    "jinja2",
    "matplotlib.figure",
    "pandas",
    "pyarrow.parquet",
    "pydantic",
    "scipy.ndimage",
    "scipy.optimize",
    "scipy.signal",
    "scipy.stats",
    "typer",
)


def run_forked(command, timeout_s):
    """As `subprocess.run` with its output captured as text, for one thread. A command that is late ends by SIGALRM."""
    server = _server()
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder) / name for name in ("stdout", "stderr")]
        order = [command, str(Path.cwd()), dict(os.environ), list(map(str, outputs)), timeout_s]
        print(json.dumps(order), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        return subprocess.CompletedProcess(command, code, *(path.read_text() for path in outputs))


@cache
def _server():
    command = [sys.executable, "-P", __file__]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.communicate)
    return server


def _fork_for_each_order():
    """Returns an order in each fork."""
    for line in iter(sys.stdin.readline, ""):
        child = os.fork()
        if child == 0:
            return json.loads(line)
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)
    sys.exit()


def _serve():
    for name in LIBRARIES:
        importlib.import_module(name)
    importlib.import_module("numba").njit(lambda: 0)()  # Numba loads most of itself for its first kernel.
    gc.freeze()  # Else each fork's collector would copy all of that.

    sys.argv, folder, environment, outputs, timeout_s = _fork_for_each_order()
    signal.alarm(timeout_s)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    importlib.import_module("rigtrack.cli.main").main()


if __name__ == "__main__":
    _serve()
