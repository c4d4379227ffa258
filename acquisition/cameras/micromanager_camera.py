"""A scientific CCD or sCMOS camera, through Micro-Manager's adapters."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

import numpy as np

from ...core.config.cameras import MicroManagerSettings
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo, Frame
from ...core.image import Image, ImageFormat
from ..micromanager import chosen_device, core_for, device_errors
from ..protocols import SILENT_S, Device

POLL_S = 0.0005
"""Micro-Manager has no call that waits for a frame."""
BUFFER_S = 0.5
MOST_BUFFER_MB = 1000
LEAST_BUFFER_FRAMES = 8
"""Micro-Manager's buffer holds so long, or so many frames. When it overflows, it is emptied and the numbers run on."""
RATE_FRAMES = 9
RATE_S = 1.0
"""Adapters do not say their rate, so it is measured over this many frames, or else over this long."""
FIRST_FRAMES_S = 10.0


class MicroManagerCamera:
    """Runs a continuous sequence. Frames have the numbers and times that Micro-Manager and the adapter gave them."""

    def __init__(self, settings: MicroManagerSettings) -> None:
        self._core = core_for(settings.config, settings.adapters)
        core = self._core
        from pymmcore_plus import DeviceType

        cameras = core.getLoadedDevicesOfType(DeviceType.Camera)
        self._label = chosen_device(settings.label, core.getCameraDevice(), cameras, "camera")
        with device_errors("The camera refuses its settings", "Try them in Micro-Manager's property browser."):
            core.setCameraDevice(self._label)
            self._configure(settings)
            self._format = self._read_format()
            fps = None if settings.triggered else self._measure_rate()
            self._size_buffer(fps or 0)
            names = core.getDevicePropertyNames(self._label)
            features = {str(name): core.getProperty(self._label, name) for name in names}
        self.info = CameraInfo(
            name=f"{self._label} ({core.getDeviceLibrary(self._label)})",
            format=self._format,
            fps=fps,
            clock="camera",
            features=features,
            is_triggered=settings.triggered,
        )

    @classmethod
    def open(cls, rig: Rig) -> Self:
        assert isinstance(rig.camera, MicroManagerSettings)
        return cls(rig.camera)

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        """Micro-Manager knows its cameras only from a configuration."""
        return []

    def frames(self) -> Iterator[Frame | None]:
        with closing(self._sequence()) as sequence:
            silence_due_s = 0.0
            for frame in sequence:
                if frame:
                    yield frame
                elif self.info.is_triggered and time.monotonic() >= silence_due_s:
                    silence_due_s = time.monotonic() + SILENT_S
                    yield None

    def close(self) -> None:
        with suppress(RuntimeError):  # A camera that has gone needs no stopping.
            self._core.stopSequenceAcquisition(self._label)

    def _sequence(self) -> Generator[Frame | None, None, None]:
        """Run a sequence. Yields None when it has started, and whenever no frame is waiting."""
        core = self._core
        with device_errors("The camera has failed", "Check its cable and power."):
            core.startContinuousSequenceAcquisition(0)
            try:
                yield None
                while core.getRemainingImageCount() or core.isSequenceRunning():
                    frame = self._pop_frame()
                    if frame is None:
                        time.sleep(POLL_S)
                    yield frame
                raise RigtrackError("The camera has stopped its sequence. Check its cable and power.")
            finally:
                self.close()

    def _configure(self, settings: MicroManagerSettings) -> None:
        """Properties come first, since binning and the like change the sensor's size in pixels."""
        core = self._core
        for name, value in settings.properties.items():
            core.setProperty(self._label, name, value)
        if settings.exposure_us:
            core.setExposure(settings.exposure_us / 1000)
        region = settings.offset_x, settings.offset_y, settings.width, settings.height
        if any(value is not None for value in region):
            core.clearROI()
            left = settings.offset_x or 0
            top = settings.offset_y or 0
            width = settings.width or core.getImageWidth() - left
            height = settings.height or core.getImageHeight() - top
            core.setROI(left, top, width, height)

    def _read_format(self) -> ImageFormat:
        core = self._core
        if core.getNumberOfComponents() > 1 or core.getBytesPerPixel() > 2 or core.getNumberOfCameraChannels() > 1:
            raise RigtrackError(
                "A camera under Micro-Manager must send one grey picture of 8 to 16 bits. Set its PixelType under "
                "[camera.properties]."
            )
        # Pixels of two bytes are stored as such, even if the sensor fills only one.
        least_bits = 8 if core.getBytesPerPixel() == 1 else 9
        bits = min(max(core.getImageBitDepth(), least_bits), 8 * core.getBytesPerPixel())
        image_format = ImageFormat(core.getImageWidth(), core.getImageHeight(), bits)
        image_format.check_size()
        return image_format

    def _measure_rate(self) -> float:
        self._size_buffer(0)
        frames = []
        deadline_s = time.monotonic() + RATE_FRAMES * self._core.getExposure() / 1000 + FIRST_FRAMES_S
        with closing(self._sequence()) as sequence:
            for frame in sequence:
                if frame:
                    frames.append((frame.number, frame.time_s))
                if len(frames) == RATE_FRAMES or (frames and frames[-1][1] - frames[0][1] > RATE_S):
                    break
                if time.monotonic() > deadline_s:
                    raise RigtrackError("The camera sends no frames. If it waits for pulses, set triggered = true.")
        counts, intervals_s = np.diff(frames, axis=0).T
        return float(f"{1 / np.median(intervals_s / counts):.3g}")

    def _size_buffer(self, fps: float) -> None:
        frames = max(BUFFER_S * fps, LEAST_BUFFER_FRAMES)
        megabytes = frames * self._core.getImageBufferSize() / 2**20
        self._core.setCircularBufferMemoryFootprint(int(min(megabytes + 1, MOST_BUFFER_MB)))

    def _pop_frame(self) -> Frame | None:
        if not self._core.getRemainingImageCount():
            return None
        try:
            pixels, tags = self._core.popNextImageAndMD()
        except IndexError:  # An overflow has just emptied the buffer.
            return None
        image = Image.of_planes(self._format, [pixels])
        return Frame(int(tags["ImageNumber"]), float(tags["ElapsedTime-ms"]) / 1000, time.perf_counter_ns(), image)
