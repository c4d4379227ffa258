"""GenICam cameras, through harvesters and the vendor's GenTL producer."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from genicam.genapi import GenericException as FeatureError
from genicam.gentl import GenericException as TransportError
from harvesters.core import Callback, Harvester

from ...core.config.cameras import GenicamSettings
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo, Clock, Frame
from ..protocols import Device
from .genicam_features import Features, configure, free_running, rate_of
from .pixel_formats import parse_format, to_image

BUFFER_S = 0.5
BUFFER_BYTES = 256_000_000
FIRST_FRAME_TIMEOUT_S = 10.0
_GIGE_FRAME_IDS = 65535
"""GigE Vision 1 counts frames from 1 to this, and starts again."""


class GenicamCamera:
    def __init__(self, settings: GenicamSettings) -> None:
        self._harvester = Harvester()
        try:
            with _explained("Cannot open the camera", "Check its cable and producer, and close other camera programs."):
                device = self._choose(settings)
                self._acquirer: Any = self._harvester.create(self._harvester.device_info_list.index(device))
            with _explained("Cannot set the camera up", "Check its cable, and close other camera programs."):
                self._features = features = Features(self._acquirer.remote_device.node_map)
                configure(features, settings)
                if name := features.get("PixelFormat"):  # harvesters would fail on one that it does not know.
                    parse_format(name)
                if (streams := len(self._acquirer.data_streams)) > 1:
                    raise RigtrackError(f"The camera sends {streams} streams. Set it to one with its vendor's program.")
                self._reserve_buffers(features)
                # Only a frame shows the true format and whether there are timestamps, and no pulse may come for long.
                with free_running(features):
                    image_format, clock = self._probe(rate_of(features))
                values = features.read_back()
        except BaseException:
            self.close()
            raise
        is_triggered = values.get("TriggerMode") == "On"
        self.info = CameraInfo(
            _describe(device), image_format, rate_of(features), clock, features=values, is_triggered=is_triggered
        )
        self._incomplete = _Counter()
        self._acquirer.add_callback(self._acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)

    @classmethod
    def open(cls, rig: Rig) -> Self:
        assert isinstance(rig.camera, GenicamSettings)
        return cls(rig.camera)

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        return [Device(*found) for found in list_devices(producer)]

    def frames(self) -> Iterator[Frame]:
        number, previous_id = -1, None
        with _explained("The camera stopped", "Check its cable and power."):
            self._acquirer.start()
            while True:
                # Unlike `fetch`, this returns after an incomplete buffer.
                if (buffer := self._acquirer.try_fetch(timeout=1.0)) is None:
                    self._features.ping()  # Else an unplugged camera would pass for one that waits for its trigger.
                    continue
                grabbed_ns = time.perf_counter_ns()
                with buffer:
                    frame_id = _ask(buffer, "frame_id")
                    number += max(frames_between(previous_id, frame_id), 1 + self._incomplete.count)
                    previous_id, self._incomplete.count = frame_id, 0
                    if stamp := _ask(buffer, self._stamp) if self._stamp else grabbed_ns:
                        yield Frame(number, stamp / self._tick_hz, grabbed_ns, to_image(buffer.payload.components[0]))

    def close(self) -> None:
        with suppress(TransportError, FeatureError):
            self._harvester.reset()

    def _choose(self, settings: GenicamSettings) -> Any:
        devices, producers = _devices(self._harvester, settings.producer)
        if not devices:
            raise RigtrackError(
                f"No camera was found through {', '.join(map(str, producers))}. Check its cable and power, "
                "and that this is its vendor's 64-bit producer."
            )
        names = ("serial_number", "id_")
        chosen = [d for d in devices if settings.device in (None, *(d.property_dict.get(name) for name in names))]
        if len(chosen) != 1:
            cause = (
                f"No single camera is called {settings.device!r}" if settings.device else "There are several cameras"
            )
            twice = " If one is listed twice, set camera.producer to its vendor's." * (len(producers) > 1)
            raise RigtrackError(f"{cause}. Set camera.device to one of: {'; '.join(map(_describe, devices))}.{twice}")
        return chosen[0]

    def _reserve_buffers(self, features: Features) -> None:
        wanted = min(BUFFER_S * (rate_of(features) or 100), BUFFER_BYTES / (features.get("PayloadSize") or 4e6))
        self._acquirer.num_buffers = max(int(wanted), self._acquirer.min_num_buffers, 8)

    def _probe(self, fps: float | None) -> tuple[Any, Clock]:
        deadline = time.monotonic() + FIRST_FRAME_TIMEOUT_S + 2 / (fps or 1)
        with _explained("The camera does not start", "Check its cable, and close other camera programs."):
            self._acquirer.start()
            while (buffer := self._acquirer.try_fetch(timeout=0.5)) is None:
                if time.monotonic() > deadline:
                    raise RigtrackError("The camera sends no whole frames. Check the link's packet size and bandwidth.")
            with buffer:
                if not (buffer.payload and buffer.payload.components):
                    raise RigtrackError("The camera sends no plain pictures. Turn its compression off.")
                image_format = to_image(buffer.payload.components[0]).format
                self._stamp, self._tick_hz = self._find_clock(buffer)
            self._acquirer.stop()
        image_format.check_size()
        return image_format, "camera" if self._stamp else "host"

    def _find_clock(self, buffer: Any) -> tuple[str | None, float]:
        """Which of a buffer's facts is its time, if any, and in what unit. Ticks serve only if their rate is known."""
        if _ask(buffer, "timestamp_ns"):
            return "timestamp_ns", 1e9
        tick_hz = _ask(self._acquirer.device, "timestamp_frequency") or self._features.get("GevTimestampTickFrequency")
        return ("timestamp", tick_hz) if tick_hz and _ask(buffer, "timestamp") else (None, 1e9)


class _Counter(Callback):
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


def list_devices(producer: Path | None) -> list[tuple[str, str]]:
    """What to give as each camera's `device`, and its description."""
    harvester = Harvester()
    try:
        with _explained("Cannot look for cameras", "Check the producer, and close other camera programs."):
            devices = _devices(harvester, producer)[0]
            return [
                (one.property_dict.get("serial_number") or one.property_dict["id_"], _describe(one)) for one in devices
            ]
    finally:
        harvester.reset()


def _devices(harvester: Harvester, producer: Path | None) -> tuple[list[Any], list[Path]]:
    """The cameras, and the producers through which they were sought."""
    folders = [Path(folder) for folder in os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep) if folder]
    producers = [producer] if producer else [path for folder in folders for path in sorted(folder.glob("*.cti"))]
    if not producers or not producers[0].is_file():
        raise RigtrackError(
            f"There is no GenTL producer {f'at {producers[0]}' if producers else 'on GENICAM_GENTL64_PATH'}. "
            "Install the camera's driver, and give its .cti file as the producer."
        )
    for path in producers:
        harvester.add_file(str(path))
    harvester.update()
    return harvester.device_info_list, producers


def frames_between(previous_id: int | None, frame_id: int | None) -> int:
    """How many exposures lead from one buffer to the next; 1 if the camera does not say."""
    if previous_id is None or frame_id is None:
        return 1
    if frame_id > previous_id:
        return frame_id - previous_id
    wrapped = frame_id + _GIGE_FRAME_IDS - previous_id
    return wrapped if 0 < wrapped < _GIGE_FRAME_IDS // 2 else 1


def _ask(part: Any, fact: str) -> int | None:
    """GenTL lets a producer decline any question about a buffer or a device."""
    try:
        return getattr(part.module, fact)
    except TransportError:
        return None


def _describe(device: Any) -> str:
    facts = device.property_dict
    return f"{facts.get('id_')} ({facts.get('vendor')} {facts.get('model')}, serial {facts.get('serial_number')})"


@contextmanager
def _explained(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (TransportError, FeatureError, OSError) as error:
        raise RigtrackError(f"{what}: {str(error).strip() or type(error).__name__}. {remedy}") from None
