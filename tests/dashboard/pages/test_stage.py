"""A rig with a stage: a real daemon, watched and jogged in a real browser."""

import numpy as np
import pandas as pd
import pytest
from browser import press, see, shot
from lab import daemons_ended, write_rig_file
from rigs import eventually, free_port, running

from rigtrack.core.controller import Controller
from rigtrack.dashboard.server.launching import Setup, serving

RIG = """
[camera]
kind = "simulated"
width = 480
height = 480
fps = 10
worm_length_px = 60
forward_s = 600
bare = true
[tracking]
animal = "worm"
count = 1
[stage]
kind = "simulated"
"""


def test_the_stage_follows_is_jogged_and_gives_the_frames_their_origin(tmp_path, page):
    folder = tmp_path / "recordings"
    address = write_rig_file(folder / "rigs" / "scope.toml", RIG)
    with (
        daemons_ended(tmp_path),
        running("daemon", folder / "rigs" / "scope.toml"),
        serving(Setup(str(folder), {}, free_port())) as url,
        Controller(address, timeout_s=120) as rig,
    ):
        page.goto(f"{url}/live?rig=scope")
        see(page, "The stage follows the animal")
        shot(page, "stage")
        mm_per_px = rig.status().stage.mm_per_px
        assert mm_per_px == pytest.approx(1 / 60, rel=0.1)
        press(page, "Stop following")
        see(page, "The stage does not follow")
        rig.start("jogged")
        assert eventually(lambda: rig.status().state == "recording" and rig.status().time_s > 0.5)
        start_mm = rig.status().stage.x_mm
        press(page, "Right")
        assert eventually(lambda: rig.status().stage.x_mm > start_mm + 0.09)
        moved_s = rig.status().time_s
        assert eventually(lambda: rig.status().time_s > moved_s + 0.5)
        rig.stop()
        assert eventually(lambda: (folder / "jogged" / "frames.parquet").exists())
    origins_px = pd.read_parquet(folder / "jogged" / "frames.parquet")[["origin_x_px", "origin_y_px"]].dropna()
    assert np.subtract(*origins_px.to_numpy()[[-1, 0]]) == pytest.approx([0.1 / mm_per_px, 0], abs=0.1)
