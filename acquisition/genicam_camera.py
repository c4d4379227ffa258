"""GenICam cameras, through harvesters and the vendor's GenTL producer."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from genicam.genapi import GenericException as FeatureError
from genicam.gentl import GenericException as TransportError
from harvesters.core import Harvester

from ..core.config import GenicamSettings
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo, Clock, Frame
from ..core.image import Image

BUFFER_S = 0.5
BUFFER_BYTES = 256_000_000
FIRST_FRAME_TIMEOUT_S = 10.0
_GIGE_FRAME_IDS = 65535
"""GigE Vision 1 counts frames from 1 to this, and starts again."""

_MONO_BITS = {"Mono8": 8, "Mono10": 10, "Mono12": 12, "Mono14": 14, "Mono16": 16}
_TO_RGB = {"RGB8": None, "BGR8": cv2.COLOR_BGR2RGB, "RGBa8": cv2.COLOR_RGBA2RGB, "BGRa8": cv2.COLOR_BGRA2RGB}


class GenicamCamera:
    def __init__(self, settings: GenicamSettings) -> None:
        self._harvester = Harvester()
        try:
            with _explained("Cannot open the camera", "Check its cable and producer, and close other camera programs."):
                device = self._choose(settings)
                self._acquirer: Any = self._harvester.create(self._harvester.device_info_list.index(device))
            fps = self._configure(settings)
            image_format, clock = self._probe(fps)
        except BaseException:
            self.close()
            raise
        self.info = CameraInfo(_describe(device), image_format, fps, clock)

    def frames(self) -> Iterator[Frame]:
        number, previous_id = -1, None
        with _explained("The camera stopped", "Check its cable and power."):
            self._acquirer.start()
            while True:
                # Unlike `fetch`, this returns after an incomplete buffer, whose id is then missed and so counted.
                if (buffer := self._acquirer.try_fetch(timeout=1.0)) is None:
                    continue
                grabbed_ns = time.perf_counter_ns()
                with buffer:
                    frame_id = _ask(buffer, "frame_id")
                    number += frames_between(previous_id, frame_id)
                    previous_id = frame_id
                    stamp_ns = _ask(buffer, "timestamp_ns") if self.info.clock == "camera" else grabbed_ns
                    if stamp_ns:
                        yield Frame(number, stamp_ns / 1e9, grabbed_ns, to_image(buffer.payload.components[0]))

    def close(self) -> None:
        with suppress(TransportError, FeatureError):
            self._harvester.reset()

    def _choose(self, settings: GenicamSettings) -> Any:
        folders = [Path(folder) for folder in os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep) if folder]
        producers = [settings.producer] if settings.producer else [p for f in folders for p in sorted(f.glob("*.cti"))]
        if not producers or not producers[0].is_file():
            raise RigtrackError(
                f"There is no GenTL producer {f'at {producers[0]}' if producers else 'on GENICAM_GENTL64_PATH'}. "
                "Install the camera's driver, and give its .cti file as camera.producer."
            )
        for producer in producers:
            self._harvester.add_file(str(producer))
        self._harvester.update()
        devices = self._harvester.device_info_list
        if not devices:
            raise RigtrackError(
                f"No camera was found through {', '.join(map(str, producers))}. Check its cable and power, "
                "and that this is its vendor's producer."
            )
        names = ("serial_number", "id_")
        chosen = [d for d in devices if settings.device in (None, *(d.property_dict.get(name) for name in names))]
        if len(chosen) != 1:
            cause = (
                f"No single camera is called {settings.device!r}" if settings.device else "There are several cameras"
            )
            raise RigtrackError(f"{cause}. Set camera.device to one of: {'; '.join(map(_describe, devices))}.")
        return chosen[0]

    def _configure(self, settings: GenicamSettings) -> float | None:
        """Apply the settings, and return the rate that the camera then reports."""
        features = self._acquirer.remote_device.node_map
        if settings.fps:
            with suppress(AttributeError, FeatureError):  # Only some cameras have this switch.
                features.AcquisitionFrameRateEnable.value = True
        rate = "AcquisitionFrameRate" if hasattr(features, "AcquisitionFrameRate") else "AcquisitionFrameRateAbs"
        for key, name in (("width", "Width"), ("height", "Height"), ("fps", rate)):
            if (value := getattr(settings, key)) is not None:
                try:
                    getattr(features, name).value = value
                except (AttributeError, FeatureError):
                    raise RigtrackError(
                        f"The camera refuses {key} = {value:g}. {_allowed(features, name)} Change camera.{key}."
                    ) from None
        try:
            fps = float(getattr(features, rate).value)
        except (AttributeError, FeatureError):
            fps = None
        wanted = min(
            BUFFER_S * (fps or 100),
            BUFFER_BYTES / features.PayloadSize.value if hasattr(features, "PayloadSize") else 64,
        )
        self._acquirer.num_buffers = max(int(wanted), self._acquirer.min_num_buffers, 8)
        return fps

    def _probe(self, fps: float | None) -> tuple[Any, Clock]:
        """Take one frame, since only a frame shows its true format and whether it has a timestamp."""
        deadline = time.monotonic() + FIRST_FRAME_TIMEOUT_S + 2 / (fps or 1)
        with _explained("The camera does not start", "Check its cable, and close other camera programs."):
            self._acquirer.start()
            while (buffer := self._acquirer.try_fetch(timeout=0.5)) is None:
                if time.monotonic() > deadline:
                    raise RigtrackError(
                        "The camera sends no whole frames. Turn its trigger off, and check the link's packet size."
                    )
            with buffer:
                image_format = to_image(buffer.payload.components[0]).format
                clock = "camera" if _ask(buffer, "timestamp_ns") else "host"
            self._acquirer.stop()
        image_format.check_size()
        return image_format, clock


def frames_between(previous_id: int | None, frame_id: int | None) -> int:
    """How many exposures lead from one buffer to the next; 1 if the camera does not say."""
    if previous_id is None or frame_id is None:
        return 1
    if frame_id > previous_id:
        return frame_id - previous_id
    wrapped = frame_id + _GIGE_FRAME_IDS - previous_id
    return wrapped if 0 < wrapped < _GIGE_FRAME_IDS // 2 else 1


def _ask(buffer: Any, fact: str) -> int | None:
    """GenTL lets a producer decline any question about a buffer."""
    try:
        return getattr(buffer.module, fact)
    except TransportError:
        return None


def to_image(component: Any) -> Image:
    name, width, height = component.data_format, component.width, component.height
    rows: np.ndarray = component.data.reshape(height, -1)  # Any padding is still at the end of each row.
    if name in _MONO_BITS:
        return Image.of_grey(rows[:, :width], _MONO_BITS[name])
    if name not in _TO_RGB:
        raise RigtrackError(
            f"The camera sends {name} pixels. Set its PixelFormat to one of {', '.join([*_MONO_BITS, *_TO_RGB])} "
            "in the vendor's program."
        )
    pixels = rows[:, : width * (len(name) - 1)].reshape(height, width, -1)
    return Image.of_rgb(pixels if (code := _TO_RGB[name]) is None else cv2.cvtColor(pixels, code))


def _describe(device: Any) -> str:
    facts = device.property_dict
    return f"{facts.get('id_')} ({facts.get('vendor')} {facts.get('model')}, serial {facts.get('serial_number')})"


def _allowed(features: Any, name: str) -> str:
    try:
        feature = getattr(features, name)
        steps = f" in steps of {feature.inc}" if isinstance(feature.min, int) and feature.inc > 1 else ""
        return f"It takes {feature.min:g} to {feature.max:g}{steps}."
    except (AttributeError, FeatureError):
        return "It has no such setting."


@contextmanager
def _explained(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (TransportError, FeatureError, OSError) as error:
        raise RigtrackError(f"{what}: {str(error).strip() or type(error).__name__}. {remedy}") from None
