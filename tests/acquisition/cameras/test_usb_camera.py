from contextlib import closing

import cv2
import pytest
from film import Film

from rigtrack.acquisition.cameras import usb_camera
from rigtrack.core.config.cameras import UsbSettings
from rigtrack.core.config.loading import load_rig
from rigtrack.core.errors import RigtrackError


def test_a_usb_camera_reads_back_its_settings_and_keeps_one_field(tmp_path, monkeypatch):
    """With no device at hand, OpenCV plays a file through the same interface."""
    film = Film(seconds=1).save(tmp_path / "film.mkv")
    monkeypatch.setattr(usb_camera, "_open", lambda _: cv2.VideoCapture(str(film)))
    with closing(usb_camera.UsbCamera(UsbSettings(interlaced=True))) as camera:
        frames = camera.frames()
        first, second = next(frames), next(frames)
        rows = second.image.planes[0].astype(float)
        assert (camera.info.clock, camera.info.features["fps"], second.number - first.number) == ("camera", 30, 1)
        assert rows[1:-1:2] == pytest.approx((rows[:-2:2] + rows[2::2]) / 2, abs=1)
        with pytest.raises(RigtrackError, match="The camera stopped"):
            list(frames)
    with pytest.raises(RigtrackError, match=r"gives width = \d+ when asked for 1920"):
        usb_camera.UsbCamera(UsbSettings(width=1920))


def test_a_usb_device_is_never_an_address():
    with pytest.raises(RigtrackError, match="device"):
        load_rig(None, camera={"kind": "usb", "device": "rtsp://127.0.0.1/film"})
