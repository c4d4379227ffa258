"""The worm tracker: one frame in, its worms' centerlines out."""

import math
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import cv2
import numpy as np

from ...behaviour.posture import POINTS
from ...core.appearance import SurveyedAppearance
from ...core.config.arena import Arena
from ...core.config.rig import TrackingSettings
from ...core.image import Image, ImageFormat
from ...core.tracks import NO_ANIMALS, NO_REJECTED, REJECTED, Event, Flag, Observation, join_records
from ..common.background_job import BackgroundJob
from ..common.events import appearance_event
from ..common.samples import History
from ..linking.linker import Linker
from ..linking.records import ADRIFT, ALIVE, DETECTION
from .appearance import WormAppearance
from .blobs import SegmentedFrame
from .body import footprint
from .clutter import Clutter
from .drift import Drift
from .follower import MIN_BLOB_SIZE, Follower
from .outlines import MAX_POINTS
from .survey import survey
from .worm import Worm

SURVEY_INTERVAL_S = 0.5, 10.0
"""While no moving worm is in view, surveys are repeated at an interval that grows from the first to the second."""
REVIEW_INTERVAL_S, SAMPLED_S, PROOF_S = 60.0, 1.5, 3.0
REFINE_INTERVAL_S = 0.3


class WormTracker:
    """Outlines whatever stands out in each frame, and carries each worm's body from the frame before."""

    skeleton = None

    def __init__(
        self,
        image_format: ImageFormat,
        settings: TrackingSettings,
        arenas: Sequence[Arena] = (),
        worker: Executor | None = None,
    ) -> None:
        self._settings, self._errand, self._history = settings, BackgroundJob(worker), History()
        self._linker = Linker(arenas, settings.count, image_format.width, image_format.height)
        self._follower, self._drift = Follower(), Drift(worker)
        self._clutter = Clutter((image_format.height, image_format.width))
        self._looks: WormAppearance | None = None
        self._points = np.empty((MAX_POINTS, 2))
        self._events: list[Event] = []
        self._surveys, self._misses, self._surveyed_s, self._followed_s = 0, 0, -math.inf, 0.0
        self._previous_s: float | None = None
        self._refined_s, self._is_outdated = -math.inf, False
        self._linked_origin_px = self._drift.origin_px

    @property
    def outlines_px(self) -> list[np.ndarray]:
        return self._linker.outlines_px

    @property
    def appearance(self) -> SurveyedAppearance | None:
        return self._looks and self._looks.describe()

    @property
    def is_settled(self) -> bool:
        return not self._linker.is_short or self._surveys >= 3

    def prime(self, images: list[Image]) -> None:
        self._adopt(survey(images, self._settings, self._linker.arenas))

    def masker(self) -> Callable[[Image], tuple[np.ndarray, float]] | None:
        return self._looks and partial(_mask, self._looks, self._clutter.contrast)

    def retune(self, settings: TrackingSettings) -> None:
        self._settings, self._is_outdated, self._surveyed_s, self._misses = settings, True, -math.inf, 0
        self._errand.forget()

    def step(self, image: Image, time_s: float) -> Observation:
        interval_s = 0.0 if self._previous_s is None else time_s - self._previous_s
        if self._previous_s is None and self._looks:
            self._surveyed_s = time_s
        self._previous_s = time_s
        self._tend(image, time_s, interval_s)
        if (looks := self._looks) is None:
            return Observation(NO_ANIMALS, NO_REJECTED, self._take_events())
        shift_px = self._drift.measure(image, time_s)
        if not (is_still := self._drift.has_stood_still(time_s)):
            self._clutter.forget()
        picture = SegmentedFrame(
            image, looks.segmentation, self._points, MIN_BLOB_SIZE / 2 * looks.area_px, self._clutter.contrast
        )
        rejected = self._follower.step(picture, looks, time_s, interval_s, shift_px)
        seen = [worm for worm in self._follower.worms if worm.seen_s == time_s]
        self._events += self._drift.renew(
            image, [worm.shape.line for worm in seen], looks.segmentation.width_px, time_s
        )
        self._carry_arenas(time_s)
        if is_still:
            self._clutter.note(picture, seen)

        self._linker.predict(time_s, looks.build)
        linked = self._linker.link(np.array(list(map(_detection, seen)), DETECTION), time_s, looks.build)
        worms = [seen[index] for index in self._linker.sources().tolist()]
        self._refine(looks, worms, time_s)
        x_px, y_px = self._drift.origin_px.tolist() if self._drift.is_measured else (math.nan, math.nan)
        return Observation(
            linked.animals,
            join_records([np.array(rejected, REJECTED), linked.rejected], REJECTED) if rejected else linked.rejected,
            self._take_events() + linked.events,
            _describe(worms, linked.animals),
            (x_px, y_px),
        )

    def _tend(self, image: Image, time_s: float, interval_s: float) -> None:
        """Survey soon while no moving worm is in view, and now and then anyway, in case the real ones came later."""
        self._followed_s += interval_s * self._linker.has_mover
        if self._linker.has_mover:
            self._misses = 0
        waited_s = time_s - self._surveyed_s
        due_s = min(SURVEY_INTERVAL_S[0] * 1.5 ** min(self._misses, 20), SURVEY_INTERVAL_S[1])
        if self._linker.has_mover or (self._looks and self._looks.seen_moving and not self._linker.is_short):
            due_s = due_s if self._is_outdated else REVIEW_INTERVAL_S
        if waited_s > due_s - SAMPLED_S:
            self._history.offer(image, time_s)
        if waited_s >= due_s and not self._errand.is_busy and len(self._history.images) > bool(self._looks):
            self._surveyed_s, self._misses = time_s, self._misses + 1
            self._errand.start(
                partial(survey, self._history.images[-3:], self._settings, self._linker.arenas), self._adopt
            )
            self._history.clear()
        self._events.extend(self._errand.collect())

    def _adopt(self, looks: WormAppearance | None) -> None:
        self._surveys += 1
        if looks is None or (self._looks and not self._is_outdated and not self._is_better(looks, self._looks)):
            return
        self._is_outdated = False
        self._looks, self._follower, self._followed_s = looks, self._follower.afresh(), 0.0
        self._clutter.forget()
        self._events += self._linker.start_afresh(np.ones(len(self._linker.tracks), bool))
        self._events.append(appearance_event(looks.describe()))

    def _is_better(self, new: WormAppearance, old: WormAppearance) -> bool:
        """Worms that have been followed are not given up for debris or old tracks, as when they have left."""
        is_proven = old.seen_moving or self._followed_s > PROOF_S
        if new.resembles(old) or (is_proven and not new.seen_moving):
            return False
        if self._linker.has_mover:
            return new.contrast > 2 * old.contrast and new.area_px > old.area_px / 2
        return (
            new.has_size_of(old) or new.contrast > old.contrast
            if is_proven
            else new.seen_moving or new.contrast > old.contrast
        )

    def _refine(self, looks: WormAppearance, worms: list[Worm], time_s: float) -> None:
        """Worms grow, and lamps fade."""
        if time_s - self._refined_s >= REFINE_INTERVAL_S and (
            shapes := [w.shape for w in worms if w.is_alive and w.quality > 0.8]
        ):
            self._refined_s = time_s
            length_px, height = (
                statistics.median(getattr(shape, name) for shape in shapes) for name in ("length_px", "contrast")
            )
            grown, brightened = (length_px / looks.segmentation.length_px) ** 0.01, (height / looks.contrast) ** 0.3
            self._looks = looks.scaled(grown, brightened, moves_threshold=self._settings.threshold is None)

    def _carry_arenas(self, time_s: float) -> None:
        x, y = (self._linked_origin_px - self._drift.origin_px).tolist()
        if math.hypot(x, y) > 2:
            self._linker.move(np.array([(1, 0, x), (0, 1, y)]), time_s)
            self._linked_origin_px = self._drift.origin_px

    def _take_events(self) -> tuple[Event, ...]:
        events = tuple(self._events)
        self._events.clear()
        return events


def _mask(looks: WormAppearance, clutter: np.ndarray, image: Image) -> tuple[np.ndarray, float]:
    picture = SegmentedFrame(
        image, looks.segmentation, np.empty((MAX_POINTS, 2)), MIN_BLOB_SIZE / 2 * looks.area_px, clutter
    )
    mask = np.zeros((image.format.height, image.format.width), np.uint8)
    for loop in picture.contours:
        cv2.fillPoly(mask, [rim[:2].T.round().astype(np.int32) for rim in picture.boundaries(loop, 1.0)], 1)
    return mask > 0, looks.contrast


def _detection(worm: Worm) -> tuple:
    """The linker is told that the scene is adrift, so that only a change of shape counts as a sign of life."""
    x, y, area_px = footprint(worm.shape.body)
    flags = worm.flags | ADRIFT | ALIVE * worm.is_alive
    return x, y, 0, 0, worm.length_px, 2 * worm.radius_px, area_px, worm.contrast, flags, worm.tag


def _describe(worms: list[Worm], animals: np.ndarray) -> dict[str, np.ndarray]:
    """Put the worms' own measures in `animals`, and return their other columns."""
    lists, numbers = np.full((3, len(worms), POINTS), np.nan, np.float32), np.empty((6, len(worms)), np.float32)
    for index, worm in enumerate(worms):
        shape = worm.shape
        if not worm.flags & Flag.NO_CENTERLINE.value:
            lists[:2, index], lists[2, index] = shape.line.T, shape.widths_px
        dx, dy = (shape.line[0] - shape.line[-1]).tolist()
        numbers[:, index] = (
            shape.length_px,
            shape.width_px,
            math.atan2(dy, dx),
            worm.quality,
            worm.head.confidence,
            worm.head_look,
        )
    for name, values in zip(("length_px", "width_px", "heading_rad", "confidence"), numbers, strict=False):
        animals[name] = values
    names = "points_x_px", "points_y_px", "widths_px", "head_confidence", "head_look"
    return dict(zip(names, (*lists, *numbers[4:]), strict=True))
