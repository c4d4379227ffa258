"""What every camera must do."""

import time
from contextlib import closing
from itertools import islice, pairwise

import numpy as np
import pytest
from film import Film
from rigs import VIKY

from rigtrack.acquisition.camera import open_camera
from rigtrack.core.config.loading import load_rig

FPS = 50


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return Film(fps=FPS, seconds=6).save(tmp_path_factory.mktemp("video") / "film.mkv")


@pytest.fixture(params=["simulated", "simulated colour", "simulated 12-bit", "file", "genicam"])
def camera(request, video):
    small = {"kind": "simulated", "width": 400, "height": 300, "fps": FPS}
    settings = {
        "simulated": small,
        "simulated colour": small | {"colour": True},
        "simulated 12-bit": small | {"bits": 12},
        "file": {"kind": "file", "path": video},
        "genicam": small | {"kind": "genicam", "producer": VIKY, "device": "VikyTL_DEV_red"},
    }
    with closing(open_camera(load_rig(None, camera=settings[request.param]))) as opened:
        yield opened


def test_pictures_are_as_described_and_change(camera):
    assert (camera.info.format.width, camera.info.format.height, camera.info.fps) == (400, 300, FPS)
    images = [frame.image.copy() for frame in islice(camera.frames(), 10)]
    for image in images:
        assert image.format == camera.info.format
        assert [(plane.shape, plane.dtype) for plane in image.planes] == [
            (shape, image.format.dtype) for shape in image.format.plane_shapes
        ]
        assert image.planes[0].max() < 2**image.format.bits
    assert not np.array_equal(images[0].planes[0], images[-1].planes[0])


def test_frames_come_in_order_and_no_sooner_than_their_time(camera):
    start_ns = time.perf_counter_ns()
    frames = list(islice(camera.frames(), 40))
    assert frames[0].number == 0
    assert all(a.number < b.number and a.time_s < b.time_s and a.grabbed_ns < b.grabbed_ns for a, b in pairwise(frames))
    assert start_ns < frames[0].grabbed_ns < frames[-1].grabbed_ns < time.perf_counter_ns()
    assert np.median(np.diff([frame.time_s for frame in frames])) == pytest.approx(1 / FPS, rel=0.1)
    assert frames[-1].grabbed_ns - start_ns > 0.95e9 * frames[-1].number / FPS


def test_a_late_reader_misses_frames_and_can_tell(camera):
    frames = camera.frames()
    first = next(frames)
    time.sleep(1.5)
    last = list(islice(frames, 45))[-1]
    assert last.number - first.number > 45 + 20
    assert (last.time_s - first.time_s) * FPS == pytest.approx(last.number - first.number, rel=0.1)
