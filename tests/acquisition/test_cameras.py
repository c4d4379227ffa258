"""What every camera in the table must do. A kind that does not take the settings in `SMALL` needs `EXAMPLES`."""

import time
from contextlib import closing
from itertools import islice, pairwise

import cv2
import numpy as np
import pytest
from film import Film
from micromanager_demo import DEMO
from rigs import VIKY
from toy_camera import add_toy_camera

from rigtrack.acquisition.camera import CAMERAS, open_camera
from rigtrack.acquisition.cameras import timing, usb_camera
from rigtrack.acquisition.pacing import Pacer
from rigtrack.core.config.cameras import CAMERA_SETTINGS
from rigtrack.core.config.loading import load_rig

FPS = 50
SMALL = {"width": 400, "height": 300, "fps": FPS}
VIDEO = "video.mkv"
EXAMPLES = {
    "genicam": [SMALL | {"producer": VIKY, "device": "VikyTL_DEV_red"}],
    "usb": [{}],
    "micromanager": [DEMO | {"width": 400, "height": 300, "exposure_us": 1e6 / FPS}],
    "file": [{"path": VIDEO}],
    "simulated": [SMALL, SMALL | {"colour": True}, SMALL | {"bits": 12}],
}
KINDS = *CAMERAS, "toy"


class PlayedCapture:
    """Stands in for a webcam: OpenCV reads a video through the same interface, at the video's own speed."""

    def __init__(self, device):
        self._capture = cv2.VideoCapture(VIDEO if device == 0 else "absent.mkv")
        self._pacer = Pacer()

    def grab(self):
        while self._capture.grab():
            time_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if not self._pacer.is_overdue(time_s):
                self._pacer.wait_for(time_s)
                return True
        return False

    def __getattr__(self, name):
        return getattr(self._capture, name)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return Film(fps=FPS, seconds=6).save(tmp_path_factory.mktemp("video") / VIDEO)


@pytest.fixture(autouse=True)
def devices(video, monkeypatch):
    """Provides the video, the webcam and the toy camera, and leaves the tables as they were."""
    monkeypatch.chdir(video.parent)
    monkeypatch.setattr(usb_camera, "_open", PlayedCapture)
    # On a busy machine these cameras may truly be slow. Their timing is checked elsewhere, in simulated time.
    monkeypatch.setattr(timing, "TOLERANCE", np.inf)
    monkeypatch.setattr(timing, "CHECK_S", 0)
    for table in (CAMERAS, CAMERA_SETTINGS):
        monkeypatch.setattr(table, "_entries", dict(table._entries))
    add_toy_camera()


def keeps_its_rate(camera):
    """Micro-Manager's demo camera waits out each exposure and then draws, so a busy machine slows it."""
    return "DemoCamera" not in camera.info.name


def examples_of(kind):
    return [example | {"kind": kind} for example in EXAMPLES.get(kind, [SMALL])]


@pytest.fixture(params=[example for kind in KINDS for example in examples_of(kind)], ids=lambda one: one["kind"])
def camera(request):
    with closing(open_camera(load_rig(None, camera=request.param))) as opened:
        yield opened


def test_both_tables_have_the_same_kinds():
    assert CAMERAS.names == CAMERA_SETTINGS.names
    assert [CAMERA_SETTINGS[kind].model_fields["kind"].default for kind in CAMERAS] == list(CAMERAS)


@pytest.mark.parametrize("kind", KINDS)
def test_the_wire_can_change_only_numbers(kind):
    settings = CAMERA_SETTINGS[kind]
    schema = settings.model_json_schema()["properties"]
    for key in settings.brightness_settings:
        types = {option["type"] for option in schema[key].get("anyOf", [schema[key]])}
        assert types <= {"number", "integer", "null"}


@pytest.mark.parametrize("kind", KINDS)
def test_every_listed_device_opens_by_its_name(kind):
    listed = CAMERAS[kind].list_devices(VIKY)
    assert bool(listed) == ("device" in CAMERA_SETTINGS[kind].model_fields)
    rigs = [load_rig(None, camera=examples_of(kind)[0] | {"device": device.name}) for device in listed]
    for rig in rigs:
        with closing(open_camera(rig)) as opened:
            assert next(opened.frames()).number == 0
    assert len({rig.camera.claimed_device for rig in rigs}) == len(rigs)


def test_pictures_are_as_described_and_change(camera):
    assert (camera.info.format.width, camera.info.format.height) == (400, 300)
    assert camera.info.fps == FPS if keeps_its_rate(camera) else 0 < camera.info.fps < 1.2 * FPS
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
    if keeps_its_rate(camera):
        assert np.median(np.diff([frame.time_s for frame in frames])) == pytest.approx(1 / FPS, rel=0.1)
    assert frames[-1].grabbed_ns - start_ns > 0.95e9 * frames[-1].number / FPS


def test_a_late_reader_misses_frames_and_can_tell(camera):
    frames = camera.frames()
    first = next(frames)
    time.sleep(1.5)
    last = list(islice(frames, 45))[-1]
    assert last.number - first.number > 45
    if keeps_its_rate(camera):
        assert last.number - first.number > 45 + 20
        assert (last.time_s - first.time_s) * FPS == pytest.approx(last.number - first.number, rel=0.1)
