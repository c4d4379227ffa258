"""A GenICam camera's buffers as its producer delivers them: their numbers, and where in them the picture is.

They are taken raw, since harvesters' own unpacking is slow and loses bits of some formats.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from genicam.gentl import PAYLOADTYPE_INFO_IDS
from genicam.gentl import GenericException as TransportError
from harvesters.core import Callback
from harvesters.util.pfnc import dict_by_ints

from ...core.errors import RigtrackError
from .genicam_features import Features
from .pixel_formats import PixelFormat

_GIGE_FRAME_IDS = 65535
"""GigE Vision 1 counts frames from 1 to this, and starts again."""
_NO_PICTURES = (
    PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_UNKNOWN,
    PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_RAW_DATA,
    PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_FILE,
    PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_JPEG,
    PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_JPEG2000,
    PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_H264,
    PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_CHUNK_ONLY,
)


class _EventCounter(Callback):
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class Stream:
    """Starts the camera, and hands out its whole buffers."""

    def __init__(self, acquirer: Any) -> None:
        self.number = -1
        """Of the latest buffer, counting those that were lost or incomplete."""
        self.grabbed_ns = 0
        self._acquirer = acquirer
        self._frame_id: int | None = None
        self._incomplete = _EventCounter()
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        acquirer.start()

    @contextmanager
    def next_buffer(self, timeout_s: float) -> Iterator[Any]:
        """Borrow the next buffer from the driver, or get None if no whole one comes in time."""
        deadline_s = time.monotonic() + timeout_s
        # Unlike `fetch`, this returns after an incomplete buffer.
        while (buffer := self._acquirer.try_fetch(timeout=timeout_s, is_raw=True)) is None:
            if time.monotonic() >= deadline_s:
                yield None
                return
        self.grabbed_ns = time.perf_counter_ns()
        frame_id = ask(buffer, "frame_id")
        self.number += max(frames_between(self._frame_id, frame_id), 1 + self._incomplete.count)
        self._frame_id = frame_id
        self._incomplete.count = 0
        yield buffer
        buffer.parent.queue_buffer(buffer)  # After an error the camera is stopped, which takes all buffers back.


class Layout(NamedTuple):
    """How a camera's pictures lie in its buffers. None of this can change while it runs."""

    pixel_format: PixelFormat
    width: int
    height: int
    padding_bytes: int
    offset_bytes: int

    def bytes_in(self, buffer: Any) -> np.ndarray:
        return np.frombuffer(buffer.raw_buffer, np.uint8, offset=self.offset_bytes)


def read_layout(buffer: Any, features: Features) -> Layout:
    """Ask the producer, which may have converted the picture. What it does not tell is taken from the camera."""
    payload_type = ask(buffer, "payload_type")
    if payload_type in _NO_PICTURES:
        raise RigtrackError("The camera sends no plain pictures. Turn its compression off.")
    if payload_type == PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_MULTI_PART:
        picture = buffer.parts[0]
        attributes = "data_format", "x_padding", "data_offset"
    else:
        picture = buffer
        attributes = "pixel_format", "padding_x", "image_offset"
    code, padding_bytes, offset_bytes = (ask(picture, name) for name in attributes)
    return Layout(
        pixel_format=PixelFormat.named(dict_by_ints.get(code) or str(features.get("PixelFormat"))),
        width=ask(picture, "width") or features.get("Width"),
        height=ask(picture, "height") or features.get("Height"),
        padding_bytes=padding_bytes or 0,
        offset_bytes=offset_bytes or 0,
    )


def frames_between(previous_id: int | None, frame_id: int | None) -> int:
    """How many exposures lead from one buffer to the next; 1 if the camera does not say."""
    if previous_id is None or frame_id is None:
        return 1
    if frame_id > previous_id:
        return frame_id - previous_id
    wrapped = frame_id + _GIGE_FRAME_IDS - previous_id
    return wrapped if 0 < wrapped < _GIGE_FRAME_IDS // 2 else 1


def ask(buffer_or_device: Any, attribute: str) -> Any:
    """Read an attribute from the producer, or return None if it declines, as GenTL allows it to."""
    try:
        return getattr(buffer_or_device, attribute)
    except TransportError:
        return None
