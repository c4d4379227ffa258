"""A camera, an animal, an analysis and a sink are added together, with no change to the product."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rigs import PATIENCE_S, hear_until, write_rig
from toy_camera import ORBIT_RADIUS_PX
from toy_sink import PATH_FILE

from rigtrack.core.client import Subscriber
from rigtrack.core.controller import Controller
from rigtrack.core.wire import Tracks

WITH_TOYS = sys.executable, Path(__file__).with_name("with_toys.py")
MM_PER_PX = 0.5
RIG = f"""
[camera]
kind = "toy"
fps = 20
[tracking]
animal = "beetle"
count = 1
[calibration]
mm_per_px = {MM_PER_PX}
[reach]
shortest_s = 2
"""


def test_a_daemon_records_and_reports_with_four_toys(tmp_path):
    rig_file, address, control = write_rig(tmp_path, RIG)
    with subprocess.Popen([*WITH_TOYS, "daemon", rig_file]) as daemon:
        try:
            with Controller(control, timeout_s=PATIENCE_S) as rig, Subscriber(address, [Tracks]) as subscriber:
                rig.start("trial", duration_s=3)
                streamed = hear_until(subscriber, lambda tracks: tracks.recording and tracks.track)[-1]
                folder = Path(rig.wait().report).parent
        finally:
            daemon.kill()

    assert streamed.state == ["run"]
    positions_px = np.loadtxt(folder / PATH_FILE, delimiter=",")[:, 1:3]
    assert np.linalg.norm(positions_px - (160, 120), axis=1) == pytest.approx(ORBIT_RADIUS_PX, abs=1.5)
    results = json.loads((folder / "results.json").read_text())
    assert results["summary"]["reach_mm"] == pytest.approx(2 * ORBIT_RADIUS_PX * MM_PER_PX, abs=1)
    assert json.loads((folder / "recording.json").read_text())["rig"]["reach"] == {"shortest_s": 2}
    assert "The median reach is" in (folder / "report.html").read_text("utf-8")

    again = [*WITH_TOYS, "track", folder, "--animal", "beetle", "--out", tmp_path / "again"]
    subprocess.run(again, check=True, timeout=PATIENCE_S)
    results_again = json.loads((tmp_path / "again" / "results.json").read_text())
    assert results_again["summary"]["reach_mm"] == pytest.approx(results["summary"]["reach_mm"], abs=0.5)
