"""The command offers whatever a main script has added to the tables."""

import subprocess
import sys
from pathlib import Path

import toy_camera
from rigs import PATIENCE_S

SCRIPT = f"""
import sys

sys.path.insert(0, {str(Path(toy_camera.__file__).parent)!r})
from toy_camera import add_toy_camera

from rigtrack.acquisition.simulation.scenes import SCENES
from rigtrack.core.animals import ANIMALS, Animal
from rigtrack.offline.analyses import ANALYSES

add_toy_camera()
ANIMALS.add("snail", Animal("snail"))
SCENES.add("snail", "never.imported:SnailScene")
ANALYSES.add("slime", "never.imported:SLIME")

from rigtrack.cli.main import main

if __name__ == "__main__":
    main()
"""


def run(folder, *arguments):
    (folder / "main.py").write_text(SCRIPT)
    command = [sys.executable, "main.py", *arguments]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_an_added_camera_is_listed_written_and_opened(tmp_path):
    assert 'kind = "toy"  device = "disc"  # A circling disc' in run(tmp_path, "cameras")
    run(tmp_path, "init", "--camera", "Toy", "--animal", "snail")
    written = (tmp_path / "rig.toml").read_text()
    assert 'kind = "toy"\n# grey_level = 200\n' in written
    assert 'animal = "snail"' in written
    assert run(tmp_path, "calibrate", "--picture", "frame.png") == "Wrote frame.png\n"


def test_added_scenes_and_analyses_are_offered_without_being_loaded(tmp_path):
    assert "snail" in run(tmp_path, "demo", "--help")
    assert "slime" in run(tmp_path, "report", "--help")
