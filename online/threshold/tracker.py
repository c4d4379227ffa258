"""The threshold tracker: one frame in, its animals out."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from ...core.arena import Arena
from ...core.config import TrackingSettings
from ...core.image import Image, ImageFormat
from ...core.tracks import NO_ANIMALS, NO_REJECTED, REJECTED, Flag, Observation, join_records
from ..linking.assignment import neighbours
from ..linking.linker import Linker
from .bodies import find_bodies, join_pieces
from .keeper import SceneKeeper
from .pixels import find_blobs, planes_of
from .scene import Scene

SWEEP_S = 0.1
"""The scan, a few rows in each frame, meets a newcomer within about this time."""
MAX_STRIDE = 8
STRANGE_SHARE = 0.04
"""If this share of the scanned pixels is neither floor nor known animals, the scene has changed."""
PATIENCE_S = 1.0
"""For this long after a change only known animals are followed, since anything new is likely the change itself."""


class ThresholdTracker:
    """Follows known animals in small windows, and scans a slice of each frame for others. It uses only the past.

    With a `worker`, surveys of the scene run there and no frame waits for them.
    """

    def __init__(
        self, image_format: ImageFormat, settings: TrackingSettings, arenas: Sequence[Arena] = (), worker: Executor | None = None
    ) -> None:
        counts = [arena.count or settings.count for arena in arenas] or [settings.count]
        self._linker = Linker([arena.outline_px() for arena in arenas], counts, image_format.width, image_format.height)
        self._keeper = SceneKeeper(settings, self._linker, worker)
        self._previous_s: float | None = None
        self._scene_seen: Scene | None = None
        self._sweep = 0.0
        self._blobs = 0
        self._strange = 0.0

    @property
    def outlines_px(self) -> list[np.ndarray]:
        """The arenas where they are now."""
        return self._linker.outlines_px

    @property
    def is_settled(self) -> bool:
        """Whether it has tried to learn the scene and is not doing so now."""
        return self._keeper.surveys > 0 and not self._keeper.is_busy

    def prime(self, images: list[Image]) -> None:
        """Learn the scene from pictures spread over a file, so that tracking starts with its first frame."""
        self._keeper.prime(images)

    def step(self, image: Image, time_s: float) -> Observation:
        keeper = self._keeper
        interval_s = 0.0 if self._previous_s is None else time_s - self._previous_s
        self._previous_s = time_s
        keeper.tend(image, time_s, interval_s, self._linker.has_mover)
        animals, rejected, events = NO_ANIMALS, NO_REJECTED, ()
        if keeper.scene is not None:
            gains, gain = keeper.scene.light.gains(image)
            if gain:
                is_changed = self._strange > STRANGE_SHARE or keeper.scene.landmarks.have_moved(image, gains)
                if is_changed:
                    keeper.note_change(image, time_s)
                    gains = keeper.scene.light.gains(image)[0]
                else:
                    keeper.disturbed_since_s = None
                animals, rejected, events = self._track(keeper.scene, image, gains, time_s, interval_s)
        return Observation(animals, rejected, keeper.take_events() + events)

    def _track(self, scene: Scene, image: Image, gains: np.ndarray, time_s: float, interval_s: float) -> Observation:
        linker, sight, build = self._linker, scene.sight, scene.appearance.build
        since_s, is_new = self._keeper.disturbed_since_s, scene is not self._scene_seen
        stride = min(max(int(build.width_px / 2), 1), MAX_STRIDE)
        period = stride * min(max(round(SWEEP_S / max(interval_s, 1e-6)), 1), 64)
        if since_s is not None and not is_new and time_s - since_s < PATIENCE_S:
            period = 0
        # Steps of the golden ratio spread each frame's rows evenly among those of the frames before.
        self._sweep = (self._sweep + (math.sqrt(5) - 1) / 2) % 1
        phase, expected = int(self._sweep * period), 1 << 30 if is_new or linker.is_short else self._blobs

        tracks = linker.predict(time_s, build)
        count, strange = find_blobs(planes_of(image), gains, sight, tracks, build, interval_s, phase, period, stride, expected)
        blobs = join_pieces(sight.blobs[:count], sight.pixels, build)
        near = neighbours(tracks, blobs)
        flags = 0 if since_s is None else Flag.DISTURBED.value
        detections, refused = find_bodies(
            blobs, sight.pixels, sight.background, sight.threshold, tracks, *near, linker.arenas, linker.counts, linker.previous_s, build, flags
        )
        animals, unplaced, events = linker.link(detections, time_s, build)

        self._blobs = len(detections) - int(np.count_nonzero(detections["flags"] & Flag.TOUCHING.value)) // 2
        self._scene_seen, self._strange = scene, strange if period or is_new else self._strange
        rejected = join_records([refused, unplaced], REJECTED) if len(refused) and len(unplaced) else refused if len(refused) else unplaced
        return Observation(animals, rejected, events)
