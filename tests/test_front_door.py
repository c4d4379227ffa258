"""What `import rigtrack` gives."""

import subprocess
import sys
import tomllib
from importlib import resources

import pytest
from rigs import ROOT

import rigtrack
from rigtrack.core.client import follow
from rigtrack.core.controller import Controller
from rigtrack.offline.recordings import open_recording


def test_its_names_are_those_of_the_manual():
    assert rigtrack.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert (rigtrack.follow, rigtrack.Controller, rigtrack.open_recording) == (follow, Controller, open_recording)
    assert all(name in dir(rigtrack) and getattr(rigtrack, name) for name in rigtrack.__all__)
    assert (resources.files("rigtrack") / "py.typed").is_file()
    with pytest.raises(AttributeError, match="no attribute 'laod'"):
        _ = rigtrack.laod


def packages_loaded_by(code, folder):
    script = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in done.stdout.split()} - sys.stdlib_module_names


def test_a_library_is_imported_only_once_it_is_needed(tmp_path):
    assert packages_loaded_by("import rigtrack", tmp_path) == {"rigtrack"}
    for_a_closed_loop = packages_loaded_by("from rigtrack import follow", tmp_path)
    assert "zmq" in for_a_closed_loop
    assert not for_a_closed_loop & {"pandas", "numba", "xarray"}
