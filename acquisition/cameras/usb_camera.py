"""Webcams and frame grabbers, through OpenCV."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from ...core.config.cameras import UsbSettings
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo, Frame
from ...core.image import Image
from ...core.video.presentation import keep_upper_field
from ..protocols import Device

PROBE_FRAMES = 6
"""This many frames are read on opening, to see whether the driver's timestamps rise."""
MOST_DEVICES = 10
"""OpenCV cannot list devices, so the numbers below this are tried."""
ROUNDING = 0.02
"""A driver may round a rate, an exposure or a gain by this share. The picture's size must be exact."""
_PROPERTIES = {
    "width": cv2.CAP_PROP_FRAME_WIDTH,
    "height": cv2.CAP_PROP_FRAME_HEIGHT,
    "fps": cv2.CAP_PROP_FPS,
    "exposure": cv2.CAP_PROP_EXPOSURE,
    "gain": cv2.CAP_PROP_GAIN,
}
_V4L2_MANUAL_EXPOSURE = 1


class _Capture(NamedTuple):
    image: Image
    grabbed_ns: int
    stamp_s: float
    """The driver's timestamp, which some drivers leave constant."""


class UsbCamera:
    def __init__(self, settings: UsbSettings) -> None:
        self._settings = settings
        self._device = _open(settings.device)
        try:
            self.info = self._set_up()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(cls, rig: Rig) -> Self:
        assert isinstance(rig.camera, UsbSettings)
        return cls(rig.camera)

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        found = []
        for number in range(MOST_DEVICES):
            device = _open(number)
            if device.isOpened():
                width, height, fps = (device.get(_PROPERTIES[key]) for key in ("width", "height", "fps"))
                description = f"{width:.0f}×{height:.0f} at {fps:g} Hz, through {device.getBackendName()}"
                found.append(Device(number, description))
            device.release()
        return found

    def frames(self) -> Iterator[Frame]:
        has_timestamps = self.info.clock == "camera"
        number = -1
        previous_s = None
        while True:
            image, grabbed_ns, stamp_s = self._read()
            time_s = stamp_s if has_timestamps else grabbed_ns / 1e9
            if time_s == previous_s:  # The driver has given the same frame again.
                continue
            # These drivers do not number their frames, so a gap in their timestamps tells how many were dropped. The
            # host's clock is too uneven for that.
            if has_timestamps and previous_s is not None and self.info.fps:
                number += max(1, round((time_s - previous_s) * self.info.fps))
            else:
                number += 1
            previous_s = time_s
            yield Frame(number, time_s, grabbed_ns, image)

    def close(self) -> None:
        self._device.release()

    def _set_up(self) -> CameraInfo:
        """Apply the settings, and learn the picture's format and the clock from the first frames."""
        if not self._device.isOpened():
            raise RigtrackError(
                f"Cannot open USB camera {self._settings.device}. Check its cable, close other camera programs, and "
                "see rigtrack cameras."
            )
        values = self._configure()
        captures = [self._read() for _ in range(PROBE_FRAMES)]
        image_format = captures[-1].image.format
        image_format.check_size()
        has_timestamps = np.all(np.diff([capture.stamp_s for capture in captures]) > 0)
        return CameraInfo(
            name=f"USB camera {self._settings.device}",
            format=image_format,
            fps=values["fps"] or None,
            clock="camera" if has_timestamps else "host",
            features=values | {"backend": self._device.getBackendName()},
        )

    def _configure(self) -> dict[str, float]:
        """Apply the settings, and return them as read back. A driver silently takes the nearest value that it has."""
        settings = self._settings
        device = self._device
        if settings.fourcc:
            device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*settings.fourcc))
        if settings.exposure is not None and device.getBackendName() == "V4L2":
            device.set(cv2.CAP_PROP_AUTO_EXPOSURE, _V4L2_MANUAL_EXPOSURE)
        wanted = {key: getattr(settings, key) for key in _PROPERTIES if getattr(settings, key) is not None}
        for key, value in wanted.items():
            device.set(_PROPERTIES[key], value)
        values = {key: device.get(code) for key, code in _PROPERTIES.items()}
        for key, value in wanted.items():
            tolerance = 0 if key in ("width", "height") else ROUNDING * abs(value)
            if abs(values[key] - value) > tolerance:
                raise RigtrackError(
                    f"The camera gives {key} = {values[key]:g} when asked for {value:g}. Change camera.{key}, or try "
                    'fourcc = "MJPG", with which many cameras reach larger sizes and higher rates.'
                )
        values["fps"] = max(values["fps"], 0)  # An unknown rate may be given as -1.
        return values

    def _read(self) -> _Capture:
        is_grabbed = self._device.grab()
        grabbed_ns = time.perf_counter_ns()
        picture = self._device.retrieve()[1] if is_grabbed else None
        if picture is None:
            raise RigtrackError("The camera stopped. Check its cable and power, and that a grabber has a signal.")
        if self._settings.interlaced:
            keep_upper_field(picture)
        if self._settings.colour:
            image = Image.of_rgb(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
        else:
            image = Image.of_grey(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
        return _Capture(image, grabbed_ns, stamp_s=self._device.get(cv2.CAP_PROP_POS_MSEC) / 1000)


def _open(device: int | str) -> cv2.VideoCapture:
    """Open a device by its number or, on Linux, by its path."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # It would print each backend that it tries.
    if isinstance(device, int):
        return cv2.VideoCapture(device)
    return cv2.VideoCapture(device, cv2.CAP_V4L2)
