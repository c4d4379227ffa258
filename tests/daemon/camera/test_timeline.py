import numpy as np
import pytest
from rigs import IMAGE

from rigtrack.core.frame import CameraInfo, Frame
from rigtrack.daemon.camera.timeline import Timeline


def placed(numbers, camera_s, host_s):
    timeline = Timeline(CameraInfo("made up", IMAGE.format, 100, "camera"))
    frames = (Frame(*facts, IMAGE) for facts in zip(numbers, camera_s, (1e9 * host_s).astype(int), strict=True))
    return list(zip(*map(timeline.place, frames), strict=True))


@pytest.mark.parametrize("drift", [-2e-4, 2e-4])
def test_stalls_backlogs_drops_and_drift_are_no_jumps(drift):
    numbers = np.delete(np.arange(100_000), np.s_[550:800])
    host_s = numbers / 100 * (1 + drift) + np.random.default_rng(0).exponential(0.002, len(numbers))
    host_s[500:550] = 8 + np.arange(50) * 1e-4  # The driver's buffers, read after a stall.
    host_s[:4] = 0.3 + np.arange(4) * 1e-4
    camera_s = 77 + numbers / 100 - 2 * (numbers < 4)  # Old frames from before the start.
    found = placed(numbers, camera_s, np.maximum.accumulate(host_s))
    assert (list(found[0]), list(found[1]), set(found[2])) == (list(numbers), list(camera_s), {None})


@pytest.mark.parametrize("jump_s", [-3600, -0.02, 0.2, 3600])
@pytest.mark.parametrize("is_numbered_by_time", [False, True])
def test_a_jump_is_measured_and_taken_out(jump_s, is_numbered_by_time):
    true = np.arange(400)
    numbers = true + (true >= 200) * is_numbered_by_time * max(round(100 * jump_s), 0)
    found = placed(numbers, true / 100 + jump_s * (true >= 200), 5 + true / 100)
    assert (list(found[0]), found[1]) == (list(true), pytest.approx(true / 100))
    assert [jump for jump in found[2] if jump is not None] == pytest.approx([jump_s])
