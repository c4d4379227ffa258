import os
import subprocess
import sys

KERNEL = """
from rigtrack.core.jit import kernel

@kernel
def double(value):
    return 2 * value

print(double(21))
"""


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    """Files stand where the folders would be made, since permissions do not stop a test that runs as root."""
    (tmp_path / "kernels.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    unwritable = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    done = subprocess.run(
        [sys.executable, tmp_path / "kernels.py"], env=os.environ | unwritable, capture_output=True, text=True
    )
    assert done.stdout == "42\n"
    assert sys.platform == "win32" or "Set NUMBA_CACHE_DIR" in done.stderr


WITH_A_TYPE = """
from typing import NamedTuple
from rigtrack.core.jit import kernel

class {name}(NamedTuple):
    value: int

@kernel
def double(given):
    return 2 * given.value

print(double({name}(21)))
"""


def test_kernels_run_after_an_upgrade_that_renames_one_of_their_types(tmp_path):
    for name in ("Before", "After"):
        (tmp_path / "kernels.py").write_text(WITH_A_TYPE.format(name=name))
        printed = subprocess.check_output([sys.executable, "-B", "-c", "import kernels"], cwd=tmp_path, text=True)
        assert printed == "42\n"
        assert list(tmp_path.glob("__pycache__/*.nbi"))
