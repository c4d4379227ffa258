"""Webcams and frame grabbers, through OpenCV."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from ...core.config.cameras import UsbSettings
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo, Frame
from ...core.image import Image
from ...core.video.presentation import keep_upper_field
from ..protocols import Device

PROBE_FRAMES, MOST_DEVICES = 6, 10
_PROPERTIES = {
    "width": cv2.CAP_PROP_FRAME_WIDTH,
    "height": cv2.CAP_PROP_FRAME_HEIGHT,
    "fps": cv2.CAP_PROP_FPS,
    "exposure": cv2.CAP_PROP_EXPOSURE,
    "gain": cv2.CAP_PROP_GAIN,
}
_V4L2_MANUAL_EXPOSURE = 1


class UsbCamera:
    def __init__(self, settings: UsbSettings) -> None:
        self._settings, self._capture = settings, _open(settings.device)
        try:
            if not self._capture.isOpened():
                raise RigtrackError(
                    f"Cannot open USB camera {settings.device}. Check its cable, close other camera programs, and see "
                    "rigtrack cameras."
                )
            values = self._configure()
            stamps_s, images = zip(*(self._read()[1:] for _ in range(PROBE_FRAMES)), strict=True)
            images[-1].format.check_size()
        except BaseException:
            self.close()
            raise
        clock = "camera" if np.all(np.diff(stamps_s) > 0) else "host"
        self.info = CameraInfo(
            f"USB camera {settings.device}", images[-1].format, values["fps"] or None, clock, features=values
        )

    @classmethod
    def open(cls, rig: Rig) -> Self:
        assert isinstance(rig.camera, UsbSettings)
        return cls(rig.camera)

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        return [Device(*found) for found in list_devices()]

    def frames(self) -> Iterator[Frame]:
        """These drivers do not number their frames, so a gap in their timestamps tells how many were dropped. The
        host's clock is too uneven for that."""
        number, previous_s, is_stamped = -1, None, self.info.clock == "camera"
        while True:
            grabbed_ns, stamp_s, image = self._read()
            time_s = stamp_s if is_stamped else grabbed_ns / 1e9
            if previous_s is None or time_s != previous_s:
                periods = (time_s - previous_s) * (self.info.fps or 0) if is_stamped and previous_s is not None else 1
                number, previous_s = number + max(1, round(periods)), time_s
                yield Frame(number, time_s, grabbed_ns, image)

    def close(self) -> None:
        self._capture.release()

    def _configure(self) -> dict[str, Any]:
        """A driver takes the nearest that it has without complaint, so each value is read back."""
        settings, capture = self._settings, self._capture
        if settings.fourcc:
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*settings.fourcc))
        if settings.exposure is not None and capture.getBackendName() == "V4L2":
            capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _V4L2_MANUAL_EXPOSURE)
        wanted = {key: value for key in _PROPERTIES if (value := getattr(settings, key)) is not None}
        for key, value in wanted.items():
            capture.set(_PROPERTIES[key], value)
        values = {key: capture.get(code) for key, code in _PROPERTIES.items()}
        for key, value in wanted.items():
            if abs(values[key] - value) > (0 if key in ("width", "height") else 0.02 * abs(value)):
                raise RigtrackError(
                    f"The camera gives {key} = {values[key]:g} when asked for {value:g}. Change camera.{key}, or try "
                    'fourcc = "MJPG", with which many cameras reach larger sizes and higher rates.'
                )
        return values | {"fps": max(values["fps"], 0), "backend": capture.getBackendName()}

    def _read(self) -> tuple[int, float, Image]:
        is_grabbed, grabbed_ns = self._capture.grab(), time.perf_counter_ns()
        if not is_grabbed or (picture := self._capture.retrieve()[1]) is None:
            raise RigtrackError("The camera stopped. Check its cable and power, and that a grabber has a signal.")
        if self._settings.interlaced:
            keep_upper_field(picture)
        if self._settings.colour:
            image = Image.of_rgb(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
        else:
            image = Image.of_grey(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
        return grabbed_ns, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, image


def list_devices() -> list[tuple[int, str]]:
    """The number and the description of each that can be opened."""
    found = []
    for number in range(MOST_DEVICES):
        if (capture := _open(number)).isOpened():
            width, height, fps = (capture.get(_PROPERTIES[key]) for key in ("width", "height", "fps"))
            found.append((number, f"{width:.0f}×{height:.0f} at {fps:g} Hz, through {capture.getBackendName()}"))
        capture.release()
    return found


def _open(device: int | str) -> cv2.VideoCapture:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # It would print each backend that it tries.
    return cv2.VideoCapture(device) if isinstance(device, int) else cv2.VideoCapture(device, cv2.CAP_V4L2)
