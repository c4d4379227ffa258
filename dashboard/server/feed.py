"""What a rig has lately said, kept current by one thread for all viewers."""

import math
import threading
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from ...core.client import Subscriber
from ...core.controller import Controller, Reply
from ...core.errors import RigtrackError
from ...core.image import decode_jpeg
from ...core.net.addresses import Address
from ...core.net.commands import CHUNK_BYTES, Command, Describe, Description, GetMarks, ReadReport
from ...core.overlay import Overlay
from ...core.tracks import ANIMAL, Flag
from ...core.wire import Inspection, Notice, Preview, Status

TRAIL_S = 30.0
UNREACHABLE_S = 3.0
STALE_S = 1.5
"""Beyond two frame intervals."""
INSPECTION_LINGER_S = 3.0
"""A rig is asked for its mask only until this long after someone last looked at it."""
ACTION_TIMEOUT_S = 70.0
"""Changing a setting can take two openings of the camera, or the loading of a model."""
QUESTION_TIMEOUT_S = 7.0
"""A daemon that is busy says so after 5 s."""
CATCH_UP_S = 1.0
MOST_REPORT_BYTES = 200_000_000
_NONSENSE = ValueError, IndexError, ArithmeticError, cv2.error
"""What comes of a message whose lists or numbers make no sense."""


class Picture(NamedTuple):
    id: str
    size: str
    """Of the camera's frame, as WIDTHxHEIGHT."""
    jpeg: bytes


class Feed:
    def __init__(self, address: str, key: str | None) -> None:
        self.address = address
        self.key = key
        self.problem: str | None = None
        self._inspected_s = -math.inf
        self._lock = threading.Lock()
        self.forget()
        threading.Thread(target=self._listen, name="feed", daemon=True).start()

    def forget(self) -> None:
        """Drop all that was heard, since it is not true of the daemon that comes next."""
        with self._lock:
            self.status: Status | None = None
            self.preview: Preview | None = None
            self.inspection: Inspection | None = None
            self.heard_s = -math.inf
            self._previewed_s = -math.inf
            self._trails: dict[int, deque[tuple[float, float, float]]] = {}
            self._drawn: dict[bool, Picture] = {}
            self._marks: dict[tuple[str | None, int], list[Notice]] = {}
            """Holds the latest answer, by the recording's id and its number of marks."""

    @property
    def is_reachable(self) -> bool:
        return time.monotonic() - self.heard_s < UNREACHABLE_S

    @property
    def control_address(self) -> str:
        """Once the rig has been heard."""
        address = Address.parse(self.address)
        return str(address._replace(port=self.status.control_port or address.port) if self.status else address)

    def ask(self, command: Command, kind: type[Reply]) -> Reply:
        """Send the rig a command, and return its answer."""
        timeout_s = ACTION_TIMEOUT_S if command.needs_control else QUESTION_TIMEOUT_S
        with Controller(self.control_address, self.key, timeout_s) as rig:
            return rig.ask(command, kind)

    def describe(self) -> Description:
        return self.ask(Describe(), Description)

    def catch_up(self, answer: Status) -> None:
        """Wait until `status` is as new as this answer to a command, so that the page shows what the command did."""
        deadline_s = time.monotonic() + CATCH_UP_S
        while (status := self.status) and status.seq < answer.seq and time.monotonic() < deadline_s:
            time.sleep(0.02)

    def marks(self) -> list[Notice]:
        """The latest marks of the recording that runs, or of the last. The rig is asked only when there are more."""
        status = self.status
        if status is None:
            return []
        version = status.recording_id, status.marks
        if version not in self._marks:
            with suppress(RigtrackError):
                self._marks = {version: self.ask(GetMarks(), list[Notice])}
        return self._marks.get(version, [])

    def report(self, recording_id: str) -> bytes:
        """The page of the report of the rig's last recording, which must have this id."""
        page = bytearray()
        while len(page) < MOST_REPORT_BYTES:
            chunk = self.ask(ReadReport(recording_id, len(page)), bytes)
            page += chunk
            if len(chunk) < CHUNK_BYTES:
                return bytes(page)
        raise RigtrackError(f"The report is over {MOST_REPORT_BYTES // 1_000_000} MB. Open it at the rig.")

    def why_stale(self) -> str | None:
        if self.status is None or self.preview is None:
            return "No picture yet"
        if not self.is_reachable:
            return "The rig does not answer. This picture is old."
        age_s = time.monotonic() - self._previewed_s
        is_old = age_s > STALE_S + 2 / max(self.status.fps, 1e-3) * bool(self.status.fps)
        return "No new frames. This picture is old." if is_old else None

    def picture_id(self, with_mask: bool) -> str | None:
        """It differs for each picture."""
        if with_mask:
            self._inspected_s = time.monotonic()
        preview = self.inspection and self.inspection.preview if with_mask else self.preview
        return preview and str(preview.tracks.grabbed_ns)

    def picture(self, with_mask: bool) -> Picture | None:
        """The latest, with its overlay. It is drawn once for all viewers."""
        with self._lock:
            inspection = self.inspection if with_mask else None
            if (preview := inspection.preview if inspection else self.preview) is None:
                return None
            if (drawn := self._drawn.get(with_mask)) is None or drawn.id != str(preview.tracks.grabbed_ns):
                if (rgb := decode_jpeg(preview.jpeg)) is None:
                    return None
                with suppress(*_NONSENSE), np.errstate(invalid="ignore", over="ignore"):
                    self._draw(Overlay(rgb, preview.width), preview, inspection)
                jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
                drawn = self._drawn[with_mask] = Picture(
                    str(preview.tracks.grabbed_ns), f"{preview.width}x{preview.height}", jpeg
                )
            return drawn

    def _draw(self, overlay: Overlay, preview: Preview, inspection: Inspection | None) -> None:
        if inspection and (mask := decode_jpeg(inspection.mask_png or b"")) is not None:
            overlay.mask(mask[..., 0] > 0)
        overlay.outlines(preview.outlines_px)
        for name, outline in preview.zones_px.items():
            overlay.zone(name, outline)
        for track, trail in () if inspection else self._trails.items():
            overlay.trail(track, np.array(trail)[:, 1:])
        tracks = preview.tracks
        overlay.animals({name: getattr(tracks, name) for name in ANIMAL.names or ()})
        if tracks.points_x_px and tracks.points_y_px:
            overlay.bodies(tracks.track, tracks.points_x_px, tracks.points_y_px, preview.edges)
        for blob in preview.rejected:
            overlay.rejected(blob.x_px, blob.y_px, blob.area_px, blob.reason)

    def _listen(self) -> None:
        while True:
            try:
                with Subscriber[Preview | Status | Inspection](self.address, [Preview, Status], self.key) as subscriber:
                    while True:
                        subscriber.want(Inspection, time.monotonic() - self._inspected_s < INSPECTION_LINGER_S)
                        try:
                            if message := subscriber.receive(0.2):
                                self._take(message)
                        except RigtrackError as error:
                            self.problem = str(error)
            except RigtrackError as error:
                self.problem = str(error)
                time.sleep(UNREACHABLE_S)

    def _take(self, message: Preview | Status | Inspection) -> None:
        last = self.status
        if isinstance(message, Status) and last and (message.rig != last.rig or message.seq < last.seq):
            self.forget()
        self.heard_s = time.monotonic()
        self.problem = None
        if isinstance(message, Status):
            self.status = message
        elif isinstance(message, Inspection):
            self.inspection = message
        else:
            with self._lock, suppress(*_NONSENSE):
                self._follow(message)

    def _follow(self, preview: Preview) -> None:
        tracks, before = preview.tracks, self.preview
        if before and (before.tracks.recording != tracks.recording or before.tracks.time_s > tracks.time_s):
            self._trails.clear()
        for track, x, y, flags in zip(tracks.track, tracks.x_px, tracks.y_px, tracks.flags, strict=True):
            trail = self._trails.setdefault(track, deque())
            if flags & (Flag.JUMPED | Flag.UNCONFIRMED):
                trail.clear()
            trail.append((tracks.time_s, x, y))
        for track, trail in list(self._trails.items()):
            while trail and trail[0][0] < tracks.time_s - TRAIL_S:
                trail.popleft()
            if not trail:
                del self._trails[track]
        self.preview, self._previewed_s = preview, time.monotonic()
