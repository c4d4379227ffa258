"""Set up rigtrack in .venv, with nothing but Python, and run it or its tests.

python run.py demo      any rigtrack command
python run.py test      the tests; further arguments go to pytest
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")


def set_up(extras: str) -> None:
    """Install, unless this very pyproject.toml has been installed already."""
    project, stamp = (ROOT / "pyproject.toml").read_bytes(), VENV / f"installed{extras}.toml"
    if stamp.is_file() and stamp.read_bytes() == project:
        return
    print(f"Installing rigtrack into {VENV}; this takes a few minutes.", flush=True)
    if not any(PROGRAMS.glob("pip*")) and subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("This Python cannot make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    if subprocess.call([PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed; pip says why above.")
    stamp.write_bytes(project)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("rigtrack needs Python 3.11 or later.")
    is_test = sys.argv[1:2] == ["test"]
    set_up("[test]" if is_test else "")
    command = (
        [PROGRAMS / "pytest", "--numprocesses=2", *sys.argv[2:]] if is_test else [PROGRAMS / "rigtrack", *sys.argv[1:]]
    )
    with subprocess.Popen(command, cwd=ROOT if is_test else None) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the command too, which ends in its own time.
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    sys.exit(process.returncode)
