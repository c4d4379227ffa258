"""Against a made-up webcam that behaves as OpenCV's backends do by their source. Time is simulated."""

import math
from itertools import islice

import cv2
import numpy as np
import pytest

from rigtrack.acquisition.cameras import usb_camera
from rigtrack.core.config.cameras import UsbSettings
from rigtrack.core.config.loading import load_rig
from rigtrack.core.errors import RigtrackError

MJPG = cv2.VideoWriter.fourcc(*"MJPG")
YUY2 = cv2.VideoWriter.fourcc(*"YUY2")
UNFILLED = 255


class Webcam:
    """It reaches 60 Hz in MJPG and 10 Hz otherwise, and is at most 1280 px wide. Its rows are 0 and 100 in turn."""

    def __init__(self, backend, channels=(3,)):
        self.now_s = 100.0
        self.taken_s = 0.0
        self.silent_until_s = 0.0
        self.is_plugged_in = True
        self.backend = backend
        self.channels = channels
        self.values = {cv2.CAP_PROP_FRAME_WIDTH: 64, cv2.CAP_PROP_FRAME_HEIGHT: 48, cv2.CAP_PROP_FOURCC: YUY2}

    @property
    def fps(self):
        return min(self.values.get(cv2.CAP_PROP_FPS, 30), 60 if self.values[cv2.CAP_PROP_FOURCC] == MJPG else 10)

    def set(self, code, value):
        self.values[code] = min(value, 1280) if code == cv2.CAP_PROP_FRAME_WIDTH else value
        if self.backend == "DSHOW" and code in (cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_HEIGHT):
            self.values[cv2.CAP_PROP_FOURCC] = YUY2
        if self.backend == "V4L2" and code == cv2.CAP_PROP_FPS:
            self.values[code] = self.fps

    def get(self, code):
        if code == cv2.CAP_PROP_POS_MSEC and self.backend == "V4L2":
            return 1000 * self.taken_s
        return float(self.values.get(code, -1))

    def grab(self):
        if self.backend == "V4L2":
            self._wait_for_frame()
        return self.is_plugged_in

    def retrieve(self):
        shape = self.values[cv2.CAP_PROP_FRAME_HEIGHT], self.values[cv2.CAP_PROP_FRAME_WIDTH], *self.channels
        picture = np.full(shape, UNFILLED, np.uint8)
        if self.now_s < self.silent_until_s:
            self.now_s += 1
            return False, picture
        if self.backend == "DSHOW":
            self._wait_for_frame()
        else:
            self.now_s += 0.004  # Decoding.
        picture[::2] = 0
        picture[1::2] = 100
        return True, picture

    def _wait_for_frame(self):
        self.now_s = self.taken_s = math.floor(self.now_s * self.fps + 1.001) / self.fps

    def isOpened(self):
        return True

    def getBackendName(self):
        return self.backend

    def release(self):
        pass

    def monotonic(self):
        return self.now_s

    def perf_counter_ns(self):
        return round(1e9 * self.now_s)


@pytest.fixture
def opened(monkeypatch):
    def open_camera(webcam, **settings):
        monkeypatch.setattr(usb_camera, "_open", lambda _: webcam)
        monkeypatch.setattr(usb_camera, "time", webcam)
        return usb_camera.UsbCamera(UsbSettings(**settings))

    return open_camera


@pytest.mark.parametrize(("backend", "clock", "manual"), [("DSHOW", "host", 0), ("V4L2", "camera", 1)])
def test_the_format_survives_the_size_and_the_rate(opened, backend, clock, manual):
    webcam = Webcam(backend)
    info = opened(webcam, fourcc="MJPG", width=160, height=120, fps=60, exposure=-6).info
    assert (webcam.fps, info.fps, info.features["fourcc"], info.clock, info.alerts) == (60, 60, "MJPG", clock, {})
    assert (info.format[:2], webcam.values[cv2.CAP_PROP_AUTO_EXPOSURE]) == ((160, 120), manual)


def test_a_rate_that_is_only_echoed_is_measured(opened):
    info = opened(Webcam("DSHOW"), fps=60).info
    assert (info.fps, info.features["fps"]) == (10, 60)
    assert "delivers 10 Hz, not 60" in info.alerts["camera_rate"]
    info = opened(Webcam("DSHOW")).info
    assert (info.fps, info.alerts) == (10, {})


@pytest.mark.parametrize("backend", ["DSHOW", "V4L2"])
def test_a_frame_is_stamped_when_it_comes(opened, backend):
    webcam = Webcam(backend)
    for frame in islice(opened(webcam).frames(), 5):
        assert (frame.time_s, frame.grabbed_ns / 1e9) == pytest.approx((webcam.taken_s, webcam.taken_s), abs=1e-6)
        webcam.now_s += 0.03


def test_an_unfilled_picture_is_never_a_frame(opened):
    webcam = Webcam("DSHOW")
    webcam.silent_until_s = webcam.now_s + 2
    frames = opened(webcam).frames()
    webcam.silent_until_s = webcam.now_s + 2
    assert next(frames).image.planes[0].max() == 100
    webcam.silent_until_s = math.inf
    with pytest.raises(RigtrackError, match="The camera stopped"):
        next(frames)


@pytest.mark.parametrize("colour", [False, True])
def test_a_camera_of_one_channel_gives_grey(opened, colour):
    image = next(opened(Webcam("DSHOW", channels=()), colour=colour).frames()).image
    assert (image.format.colour, image.planes[0][:2, 0].tolist()) == (False, [0, 100])


def test_one_field_is_kept_gaps_are_counted_and_an_unplugged_camera_stops(opened):
    webcam = Webcam("V4L2")
    frames = opened(webcam, interlaced=True, fps=10).frames()
    assert next(frames).image.planes[0].max() == 0
    webcam.now_s += 0.5
    assert next(frames).number == 6
    webcam.is_plugged_in = False
    with pytest.raises(RigtrackError, match="The camera stopped"):
        next(frames)


@pytest.mark.parametrize(("key", "message"), [("width", "width = 1280 when asked for 1920"), ("fps", "fps = 10 when")])
def test_what_the_driver_changes_is_an_error(opened, key, message):
    with pytest.raises(RigtrackError, match=message):
        opened(Webcam("V4L2"), **{key: 1920})


def test_a_usb_device_is_never_an_address():
    with pytest.raises(RigtrackError, match="device"):
        load_rig(None, camera={"kind": "usb", "device": "rtsp://127.0.0.1/film"})
