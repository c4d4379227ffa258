"""What a rig has lately said, kept current by one thread for all viewers."""

import threading
import time
from collections import deque

import numpy as np

from ..core.client import Subscriber
from ..core.errors import RigtrackError
from ..core.image import decode_jpeg
from ..core.overlay import Overlay
from ..core.tracks import ANIMAL, Flag
from ..core.wire import Preview, Status

TRAIL_S = 30.0
STALE_S = 3.0


class Feed:
    def __init__(self, address: str, key: str | None) -> None:
        self.status: Status | None = None
        self.problem: str | None = None
        self._heard_s = -np.inf
        self._preview: Preview | None = None
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._listen, args=(address, key), name="feed", daemon=True).start()

    @property
    def is_live(self) -> bool:
        return time.monotonic() - self._heard_s < STALE_S and self.status is not None and self.status.state != "ended"

    def picture(self) -> np.ndarray | None:
        """The latest picture with its overlay, dimmed if it is no longer live."""
        with self._lock:
            preview = self._preview
            trails = {track: [point[1:] for point in trail] for track, trail in self._trails.items()}
        if preview is None or (rgb := decode_jpeg(preview.jpeg)) is None:
            return None
        overlay = Overlay(rgb, preview.width)
        overlay.outlines(preview.outlines_px)
        for track, trail in trails.items():
            overlay.trail(track, trail)
        overlay.animals({name: getattr(preview.tracks, name) for name in ANIMAL.names or ()})
        if preview.tracks.points_x_px and preview.tracks.points_y_px:
            overlay.bodies(preview.tracks.track, preview.tracks.points_x_px, preview.tracks.points_y_px, preview.edges)
        for blob in preview.rejected:
            overlay.rejected(blob.x_px, blob.y_px, blob.area_px, blob.reason)
        return rgb if self.is_live else rgb // 2

    def reasons(self) -> list[str]:
        """Why the blobs in the latest picture were turned down."""
        return sorted({blob.reason for blob in self._preview.rejected}) if self._preview else []

    def _listen(self, address: str, key: str | None) -> None:
        try:
            with Subscriber[Preview | Status](address, [Preview, Status], key) as subscriber:
                while message := subscriber.receive():
                    self._heard_s = time.monotonic()
                    if isinstance(message, Status):
                        self.status = message
                    else:
                        with self._lock:
                            self._follow(message)
        except RigtrackError as error:
            self.problem = str(error)

    def _follow(self, preview: Preview) -> None:
        tracks, before = preview.tracks, self._preview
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
        self._preview = preview
