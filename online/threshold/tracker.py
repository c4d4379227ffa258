"""The threshold tracker: one frame in, its animals out."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor

import numpy as np

from ...core.appearance import SurveyedAppearance
from ...core.config.arena import Arena
from ...core.config.rig import TrackingSettings
from ...core.image import Image, ImageFormat
from ...core.tracks import NO_ANIMALS, NO_REJECTED, REJECTED, Flag, Observation, join_records
from ..linking.assignment import neighbours
from ..linking.linker import Linker
from ..linking.records import ADRIFT, Build
from .bodies import find_bodies, join_pieces
from .keeper import SceneKeeper
from .pixels import MAX_BLOBS, find_blobs, planes_of
from .scene import Scene

SWEEP_S = 0.15
"""The scan, a few rows in each frame, meets a newcomer within about this time."""
SWEEP_COUNTED_S = 0.4
"""With all animals counted and in view, the scan only tends the background and finds challengers."""
MAX_STRIDE, MAX_SWEEP_FRAMES = 8, 64
STRANGE_SHARE = 0.04
"""If this share of the scanned pixels is neither floor nor known animals, the scene has changed."""
PATIENCE_S = 1.0
"""For this long after a change only known animals are followed, since anything new is likely the change itself."""
TRIM_INTERVAL_S = 0.25
_NOTHING = Observation(NO_ANIMALS, NO_REJECTED)
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class ThresholdTracker:
    """Follows known animals in small windows, and scans a slice of each frame for others."""

    skeleton = None

    def __init__(
        self,
        image_format: ImageFormat,
        settings: TrackingSettings,
        arenas: Sequence[Arena] = (),
        worker: Executor | None = None,
    ) -> None:
        self._linker = Linker(arenas, settings.count, image_format.width, image_format.height)
        self._keeper = SceneKeeper(settings, self._linker, worker)
        self._previous_s: float | None = None
        self._scene_seen: Scene | None = None
        self._sweep = 0.0
        self._blobs = 0
        self._strange, self._trim_due_s = 0.0, math.inf
        self._is_size_given = settings.area_px is not None
        self._build, self._refinements, self._refined_s = Build(0, 0, 0, 0), 0, 0.0

    @property
    def outlines_px(self) -> list[np.ndarray]:
        return self._linker.outlines_px

    @property
    def appearance(self) -> SurveyedAppearance | None:
        return self._keeper.scene and self._keeper.scene.appearance.describe()

    @property
    def is_settled(self) -> bool:
        return not self._linker.is_short or self._keeper.surveys >= 3

    def prime(self, images: list[Image]) -> None:
        self._keeper.prime(images)

    def masker(self) -> Callable[[Image], tuple[np.ndarray, float]] | None:
        return self._keeper.scene and self._keeper.scene.mask

    def retune(self, settings: TrackingSettings) -> None:
        self._is_size_given = settings.area_px is not None
        self._keeper.retune(settings)

    def step(self, image: Image, time_s: float) -> Observation:
        keeper = self._keeper
        interval_s = 0.0 if self._previous_s is None else time_s - self._previous_s
        self._previous_s = time_s
        keeper.tend(image, time_s, interval_s, self._linker.has_mover)
        observation = _NOTHING
        if keeper.scene is not None:
            gains, gain = keeper.scene.light.gains(image)
            if gain:
                is_changed = self._strange > STRANGE_SHARE or keeper.scene.landmarks.have_moved(image, gains)
                if is_changed:
                    keeper.note_change(image, time_s)
                    gains = keeper.scene.light.gains(image)[0]
                else:
                    keeper.disturbed_since_s = None
                observation = self._track(keeper.scene, image, gains, time_s, interval_s)
        return observation._replace(events=keeper.take_events() + observation.events) if keeper.events else observation

    def _track(self, scene: Scene, image: Image, gains: np.ndarray, time_s: float, interval_s: float) -> Observation:
        linker, sight = self._linker, scene.sight
        is_new = scene is not self._scene_seen
        build = self._current_build(scene, time_s)
        if is_new:
            self._trim_due_s = time_s if scene.light.is_blind and scene.appearance.weights[0] > 0 else math.inf
        if time_s >= self._trim_due_s and (typical := linker.typical_build()):
            scene.light.follow(typical.strength / scene.appearance.build.strength)
            self._trim_due_s = time_s + TRIM_INTERVAL_S
        stride = min(max(int(build.width_px / 1.5), 1), MAX_STRIDE)
        sweep_s = SWEEP_COUNTED_S if linker.is_counted else SWEEP_S
        period = stride * min(max(round(sweep_s / max(interval_s, 1e-6)), 1), MAX_SWEEP_FRAMES)
        flags = 0
        if (since_s := self._keeper.disturbed_since_s) is not None:
            flags = Flag.DISTURBED.value | ADRIFT * (not is_new)
            period *= is_new or time_s - since_s > PATIENCE_S
        # Steps of the golden ratio spread each frame's rows evenly among those of the frames before.
        self._sweep = (self._sweep + _GOLDEN_RATIO) % 1
        phase, expected = int(self._sweep * period), MAX_BLOBS if is_new or linker.is_short else self._blobs

        tracks = linker.predict(time_s, build)
        count, strange = find_blobs(
            planes_of(image), gains, sight, tracks, build, interval_s, phase, period, stride, expected
        )
        blobs = (
            join_pieces(sight.blobs[:count], sight.pixels, build, linker.lacks_half)
            if count > 1
            else sight.blobs[:count]
        )
        near = neighbours(tracks, blobs)
        detections, rejected, self._blobs = find_bodies(
            blobs,
            sight.pixels,
            sight.background,
            sight.threshold,
            tracks,
            *near,
            linker.arenas,
            linker.counts,
            linker.previous_s,
            build,
            flags,
            time_s < self._keeper.wary_until_s,
        )
        observation = linker.link(detections, time_s, build)

        self._scene_seen = scene
        if period:
            self._strange = 0.0 if is_new else strange  # Until they have tracks, the animals are strange too.
        if len(rejected):
            return Observation(
                observation.animals, join_records([rejected, observation.rejected], REJECTED), observation.events
            )
        return observation

    def _current_build(self, scene: Scene, time_s: float) -> Build:
        """A survey sees the animals for a moment only, so their build is refined while they are followed."""
        if self._scene_seen is None or scene.appearance is not self._scene_seen.appearance:
            self._build, self._refinements, self._refined_s = scene.appearance.build, 0, time_s
        elif time_s - self._refined_s > 1 and not self._is_size_given:
            self._refined_s = time_s
            if (typical := self._linker.typical_build()) is not None:
                self._refinements += 1
                share = max(1 / (self._refinements + 1), 0.01)
                self._build = Build(*(old + share * (new - old) for old, new in zip(self._build, typical, strict=True)))
        return self._build
