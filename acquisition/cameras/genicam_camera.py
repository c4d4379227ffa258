"""GenICam cameras, through harvesters and the vendor's GenTL producer."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from genicam.gentl import GenericException as TransportError
from harvesters.core import Callback, Harvester

from ...core.config.cameras import GenicamSettings
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo, Frame
from ...core.image import ImageFormat
from ..protocols import Device
from .genicam_devices import DRIVER_ERRORS, choose_device, describe, explaining_errors, find_devices
from .genicam_features import Features, configure, free_running, rate_of
from .pixel_formats import parse_format, to_image

BUFFER_S = 0.5
"""The driver gets buffers for this long, within the two limits below, so that a short stall loses no frame."""
MOST_BUFFER_BYTES = 256_000_000
LEAST_BUFFERS = 8
ASSUMED_FPS = 100
ASSUMED_FRAME_BYTES = 4e6
"""These two size the buffers of a camera that does not tell its own."""
FIRST_FRAME_TIMEOUT_S = 10.0
_GIGE_FRAME_IDS = 65535
"""GigE Vision 1 counts frames from 1 to this, and starts again."""
_CHECK_CABLE = "Check its cable, and close other camera programs."


class _Timestamps(NamedTuple):
    """Where a buffer has its time, and in what unit."""

    attribute: str | None
    """None if the camera gives no usable time, so that the host's clock is used."""
    ticks_per_s: float = 1e9


class _EventCounter(Callback):
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class GenicamCamera:
    def __init__(self, settings: GenicamSettings) -> None:
        self._harvester = Harvester()
        try:
            with explaining_errors(
                "Cannot open the camera", "Check its cable and producer, and close other camera programs."
            ):
                device = choose_device(self._harvester, settings)
                self._acquirer: Any = self._harvester.create(self._harvester.device_info_list.index(device))
            with explaining_errors("Cannot set the camera up", _CHECK_CABLE):
                self._features = Features(self._acquirer.remote_device.node_map)
                configure(self._features, settings)
                self._check_output()
                self._reserve_buffers()
                # Only a frame shows the true format and whether there are timestamps, and no pulse may come for long.
                with free_running(self._features):
                    image_format, self._timestamps = self._probe()
                values = self._features.read_back()
        except BaseException:
            self.close()
            raise
        self.info = CameraInfo(
            name=describe(device),
            format=image_format,
            fps=rate_of(self._features),
            clock="camera" if self._timestamps.attribute else "host",
            features=values,
            is_triggered=values.get("TriggerMode") == "On",
        )
        self._incomplete_buffers = _EventCounter()
        self._acquirer.add_callback(self._acquirer.Events.INCOMPLETE_BUFFER, self._incomplete_buffers)

    @classmethod
    def open(cls, rig: Rig) -> Self:
        assert isinstance(rig.camera, GenicamSettings)
        return cls(rig.camera)

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        return find_devices(producer)

    def frames(self) -> Iterator[Frame]:
        time_attribute, ticks_per_s = self._timestamps
        number = -1
        previous_id = None
        with explaining_errors("The camera stopped", "Check its cable and power."):
            self._acquirer.start()
            while True:
                buffer = self._acquirer.try_fetch(timeout=1.0)  # Unlike `fetch`, it returns after an incomplete buffer.
                if buffer is None:
                    self._features.ping()  # Else an unplugged camera would pass for one that waits for its trigger.
                    continue
                grabbed_ns = time.perf_counter_ns()
                with buffer:
                    frame_id = _ask(buffer, "frame_id")
                    number += max(frames_between(previous_id, frame_id), 1 + self._incomplete_buffers.count)
                    previous_id = frame_id
                    self._incomplete_buffers.count = 0
                    ticks = _ask(buffer, time_attribute) if time_attribute else grabbed_ns
                    if ticks:  # A frame with no time counts as dropped.
                        yield Frame(number, ticks / ticks_per_s, grabbed_ns, to_image(buffer.payload.components[0]))

    def close(self) -> None:
        with suppress(*DRIVER_ERRORS):
            self._harvester.reset()

    def _check_output(self) -> None:
        """Refuse a pixel format or a number of streams on which harvesters would fail with no clear message."""
        if pixel_format := self._features.get("PixelFormat"):
            parse_format(pixel_format)
        streams = len(self._acquirer.data_streams)
        if streams > 1:
            raise RigtrackError(f"The camera sends {streams} streams. Set it to one with its vendor's program.")

    def _reserve_buffers(self) -> None:
        fps = rate_of(self._features) or ASSUMED_FPS
        frame_bytes = self._features.get("PayloadSize") or ASSUMED_FRAME_BYTES
        wanted = int(min(BUFFER_S * fps, MOST_BUFFER_BYTES / frame_bytes))
        self._acquirer.num_buffers = max(wanted, self._acquirer.min_num_buffers, LEAST_BUFFERS)

    def _probe(self) -> tuple[ImageFormat, _Timestamps]:
        """Take one frame, and return its format and where it has its time."""
        period_s = 1 / (rate_of(self._features) or 1)
        deadline = time.monotonic() + FIRST_FRAME_TIMEOUT_S + 2 * period_s
        with explaining_errors("The camera does not start", _CHECK_CABLE):
            self._acquirer.start()
            while (buffer := self._acquirer.try_fetch(timeout=0.5)) is None:
                if time.monotonic() > deadline:
                    raise RigtrackError("The camera sends no whole frames. Check the link's packet size and bandwidth.")
            with buffer:
                if not (buffer.payload and buffer.payload.components):
                    raise RigtrackError("The camera sends no plain pictures. Turn its compression off.")
                image_format = to_image(buffer.payload.components[0]).format
                timestamps = self._find_timestamps(buffer)
            self._acquirer.stop()
        image_format.check_size()
        return image_format, timestamps

    def _find_timestamps(self, buffer: Any) -> _Timestamps:
        """Prefer nanoseconds. The camera's own ticks serve only if their rate is known."""
        if _ask(buffer, "timestamp_ns"):
            return _Timestamps("timestamp_ns")
        tick_hz = _ask(self._acquirer.device, "timestamp_frequency") or self._features.get("GevTimestampTickFrequency")
        if tick_hz and _ask(buffer, "timestamp"):
            return _Timestamps("timestamp", tick_hz)
        return _Timestamps(None)


def frames_between(previous_id: int | None, frame_id: int | None) -> int:
    """How many exposures lead from one buffer to the next; 1 if the camera does not say."""
    if previous_id is None or frame_id is None:
        return 1
    if frame_id > previous_id:
        return frame_id - previous_id
    wrapped = frame_id + _GIGE_FRAME_IDS - previous_id
    return wrapped if 0 < wrapped < _GIGE_FRAME_IDS // 2 else 1


def _ask(buffer_or_device: Any, attribute: str) -> int | None:
    """Read an attribute from the producer, or return None if it declines, as GenTL allows it to."""
    try:
        return getattr(buffer_or_device.module, attribute)
    except TransportError:
        return None
