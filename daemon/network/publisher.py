"""A rig's stream. Nothing here waits for a subscriber: a slow one misses messages."""

import math
import time
from collections import Counter
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

import cv2
import msgspec
import numpy as np
import zmq

from ...core.config.rig import Rig
from ...core.frame import Frame
from ...core.image import Image
from ...core.net.addresses import Address
from ...core.tracks import (
    ANIMAL,
    REASON_NAMES,
    REJECTED,
    Event,
    Observation,
    Skeleton,
    distinct_rejections,
    join_records,
)
from ...core.wire import Inspection, Message, Notice, Preview, RejectedBlob, Status, Tracks
from ..tracking import Tracking

PREVIEW_INTERVAL_S = 0.1
PREVIEW_SIDE_PX = 960
MAX_PREVIEW_REJECTIONS = 200
INSPECTION_INTERVAL_S = 0.25
_COSTLY = Preview, Inspection
_MORE = int(zmq.SNDMORE)

Kind = TypeVar("Kind", bound=Message)


class Publisher:
    """Used from one thread. Previews are compressed by `worker`, and only while someone subscribes to them."""

    def __init__(self, rig: Rig, stream: zmq.Socket, worker: Executor) -> None:
        self.recording: str | None = None
        self.mm_per_px: float | None = None
        self.skeleton: Skeleton | None = None
        self._rig, self._stream, self._worker = rig.name, stream, worker
        self._control_port = Address.parse(rig.stream.control).port
        self._encoder = msgspec.msgpack.Encoder()
        self._sent: Counter[bytes] = Counter()
        self._subscriptions: set[bytes] = set()
        self._wanted: set[type[Message]] = set()
        """The costly kinds of message that those subscriptions ask for."""
        self._preview: Future[tuple[dict[str, Any], dict[str, Any] | None]] | None = None
        self._preview_due_s = self._inspection_due_s = 0.0
        self._rejected: list[np.ndarray] = []

    def tracks(
        self, number: int, time_s: float, frame: Frame, observation: Observation, behaviour: dict[str, Any]
    ) -> Tracks:
        columns = {name: observation.animals[name].tolist() for name in ANIMAL.names or ()} | behaviour
        if observation.body:
            columns |= {name: values.tolist() for name, values in observation.body.items()}
            columns["origin_px"] = None if math.isnan(observation.origin_px[0]) else observation.origin_px
        if skeleton := self.skeleton:
            kinds = [skeleton.classes[track % len(skeleton.classes)] for track in columns["track"] if skeleton.classes]
            columns |= {"point_names": skeleton.names, "class_name": kinds if skeleton.classes else None}
        when = {"frame": number, "time_s": time_s, "grabbed_ns": frame.grabbed_ns}
        message = self._send(Tracks, **when, mm_per_px=self.mm_per_px, **columns)
        for event in observation.events:
            self.notice(number, time_s, event)
        return message

    def notice(self, number: int, time_s: float, event: Event) -> Notice:
        return self._send(Notice, frame=number, time_s=time_s, kind=event.kind, details=event.details)

    def send_preview(self) -> None:
        """If one is ready. One that could not be made is no reason to end a recording."""
        if (made := self._preview) and made.done():
            self._preview = None
            if made.exception() is None:
                fields, inspected = made.result()
                preview = self._send(Preview, edges=self.skeleton and self.skeleton.edges, **fields)
                if inspected:
                    self._send(Inspection, preview=preview, **inspected)

    def offer_preview(self, image: Image, tracks: Tracks, rejected: np.ndarray, tracking: Tracking) -> None:
        if not self._wanted:
            return
        if len(self._rejected) < MAX_PREVIEW_REJECTIONS and len(rejected):
            self._rejected.append(rejected)
        if self._preview is None and (now_s := time.monotonic()) >= self._preview_due_s:
            tracker, zones = tracking.tracker, tracking.zones.outlines_px if tracking.zones else {}
            look = None
            if Inspection in self._wanted and now_s >= self._inspection_due_s:
                look, self._inspection_due_s = (tracker.masker(), tracker.appearance), now_s + INSPECTION_INTERVAL_S
            self._preview = self._worker.submit(
                _pictures, image.copy(), tracks, self._rejected, tracker.outlines_px, zones, look
            )
            self._preview_due_s, self._rejected = (
                max(self._preview_due_s, now_s - PREVIEW_INTERVAL_S / 2) + PREVIEW_INTERVAL_S,
                [],
            )

    def status(self, **fields: Any) -> Status:
        """Send the status, and note who has joined or left."""
        for _ in range(64):
            if not self._stream.poll(0):
                break
            change = self._stream.recv()
            if any(kind.topic.startswith(change[1:]) for kind in _COSTLY):
                (self._subscriptions.add if change[:1] == b"\x01" else self._subscriptions.discard)(change[1:])
        self._wanted = {kind for kind in _COSTLY for prefix in self._subscriptions if kind.topic.startswith(prefix)}
        return self._send(Status, control_port=self._control_port, **fields)

    def unsent_status(self, **fields: Any) -> Status:
        return self._message(Status, control_port=self._control_port, **fields)

    def _message(self, kind: type[Kind], /, **fields: Any) -> Kind:
        return kind(rig=self._rig, seq=self._sent[kind.topic], recording=self.recording, **fields)

    def _send(self, kind: type[Kind], /, **fields: Any) -> Kind:
        message = self._message(kind, **fields)
        self._stream.send(kind.topic, _MORE)
        self._stream.send(self._encoder.encode(message))
        self._sent[kind.topic] += 1
        return message


def _pictures(
    image: Image,
    tracks: Tracks,
    rejected: list[np.ndarray],
    outlines_px: list[np.ndarray],
    zones_px: dict[str, np.ndarray],
    look: tuple[Any, dict[str, Any] | None] | None,
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The fields of a preview and, given the tracker's masker and what it has learnt, those of an inspection."""
    blobs = join_records(rejected[::-1], REJECTED)
    blobs = blobs[distinct_rejections(blobs)[:MAX_PREVIEW_REJECTIONS]].tolist()
    preview = {
        "width": image.format.width,
        "height": image.format.height,
        "jpeg": image.to_jpeg(PREVIEW_SIDE_PX, quality=75),
        "tracks": tracks,
        "outlines_px": [outline.round(1).tolist() for outline in outlines_px],
        "zones_px": {name: outline.astype(float).round(1).tolist() for name, outline in zones_px.items()},
        "rejected": [RejectedBlob(x, y, area, REASON_NAMES[reason]) for x, y, area, reason in blobs],
    }
    if look is None:
        return preview, None
    (masker, appearance), luma, levels = look, image.planes[0][::4], 2**image.format.bits
    mask, contrast = masker(image) if masker else (None, None)
    if mask is not None:  # Any pixel of an animal shows, however far the picture is shrunk.
        scale = min(PREVIEW_SIDE_PX / max(mask.shape), 1)
        small = cv2.resize(mask * np.uint8(255), None, None, scale, scale, cv2.INTER_AREA)
        mask = cv2.imencode(".png", (small > 0) * np.uint8(255))[1].tobytes()
    return preview, {
        "mask_png": mask,
        "histogram": (np.histogram(luma, 64, (0, levels))[0] / luma.size).tolist(),
        "share_saturated": float(np.mean(luma >= levels - levels // 256)),
        "noise": float(np.abs(np.diff(luma.astype(np.float32))).clip(max=levels / 16).mean() * np.sqrt(np.pi) / 2),
        "contrast": contrast or None,
        "appearance": appearance,
    }
