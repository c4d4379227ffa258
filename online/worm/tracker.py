"""The worm tracker: one frame in, its worms' centerlines out."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from ...behaviour.posture import POINTS
from ...core.arena import Arena
from ...core.config import TrackingSettings
from ...core.image import Image, ImageFormat
from ...core.tracks import NO_ANIMALS, NO_REJECTED, REJECTED, Event, Flag, Observation, join_records
from ..errand import Errand
from ..linking.linker import Linker
from ..linking.records import ADRIFT, ALIVE, DETECTION
from ..threshold.samples import History
from .blobs import Picture
from .drift import Drift
from .follower import SMALLEST, Follower
from .outlines import MAX_POINTS
from .survey import Looks, survey
from .worm import Worm, footprint

SURVEY_INTERVAL_S = 0.5, 10.0
"""While no moving worm is in view, surveys are repeated at an interval that grows from the first to the second."""
LOOKS_MEMORY_S = 20.0


class WormTracker:
    """Outlines whatever stands out in each frame, and carries each worm's body from the frame before."""

    def __init__(
        self,
        image_format: ImageFormat,
        settings: TrackingSettings,
        arenas: Sequence[Arena] = (),
        worker: Executor | None = None,
    ) -> None:
        self._settings, self._errand, self._history = settings, Errand(worker), History()
        self._linker = Linker(arenas, settings.count, image_format.width, image_format.height)
        self._follower, self._drift = Follower(), Drift(worker)
        self._looks: Looks | None = None
        self._points = np.empty((MAX_POINTS, 2))
        self._events: list[Event] = []
        self._surveys, self._next_survey_s, self._survey_interval_s = 0, -math.inf, SURVEY_INTERVAL_S[0]
        self._previous_s: float | None = None
        self._refined_s = -math.inf
        self._linked_origin_px = self._drift.origin_px

    @property
    def outlines_px(self) -> list[np.ndarray]:
        return self._linker.outlines_px

    @property
    def appearance(self) -> dict[str, Any] | None:
        return self._looks and self._looks.describe()

    @property
    def is_settled(self) -> bool:
        return not self._linker.is_short or self._surveys >= 3

    def prime(self, images: list[Image]) -> None:
        self._adopt(survey(images, self._settings, self._linker.arenas))

    def step(self, image: Image, time_s: float) -> Observation:
        interval_s = 0.0 if self._previous_s is None else time_s - self._previous_s
        self._previous_s = time_s
        self._tend(image, time_s)
        if (looks := self._looks) is None:
            return Observation(NO_ANIMALS, NO_REJECTED, self._take_events())
        shift_px = self._drift.measure(image)
        picture = Picture(image, looks.lens, self._points, SMALLEST / 2 * looks.area_px)
        rejected = self._follower.step(picture, looks, time_s, interval_s, shift_px)
        seen = {worm.tag: worm for worm in self._follower.worms if worm.seen_s == time_s}
        self._events += self._drift.renew(
            image, [worm.shape.line for worm in seen.values()], looks.lens.width_px, time_s
        )
        self._carry_arenas(time_s)

        self._linker.predict(time_s, looks.build)
        linked = self._linker.link(np.array(list(map(_detection, seen.values())), DETECTION), time_s, looks.build)
        worms = [seen[tag] for tag in self._linker.tags()]
        self._refine(looks, worms, time_s)
        return Observation(
            linked.animals,
            join_records([np.array(rejected, REJECTED), linked.rejected], REJECTED) if rejected else linked.rejected,
            self._take_events() + linked.events,
            _describe(worms, linked.animals),
            tuple(self._drift.origin_px.tolist()) if self._drift.is_measured else (math.nan, math.nan),
        )

    def _tend(self, image: Image, time_s: float) -> None:
        if self._linker.has_mover or (self._looks and self._looks.seen_moving and not self._linker.is_short):
            self._history.clear()
            self._next_survey_s, self._survey_interval_s = time_s + 1, SURVEY_INTERVAL_S[0]
        elif self._looks and self._next_survey_s == -math.inf:
            self._next_survey_s = time_s + 1
        else:
            self._history.offer(image, time_s)
            if time_s >= self._next_survey_s and not self._errand.is_busy:
                self._next_survey_s = time_s + self._survey_interval_s
                self._survey_interval_s = min(1.5 * self._survey_interval_s, SURVEY_INTERVAL_S[1])
                job = partial(survey, list(self._history.images), self._settings, self._linker.arenas)
                self._errand.start(job, self._adopt)
        self._events.extend(self._errand.collect())

    def _adopt(self, looks: Looks | None) -> None:
        """Worms that were seen to move are not given up for something that lies still, as when they have left."""
        self._surveys += 1
        if looks is None or (self._looks and (looks.resembles(self._looks) or not looks.seen_moving)):
            return
        self._looks, self._follower = looks, self._follower.afresh()
        self._events += self._linker.start_afresh(np.ones(len(self._linker.tracks), bool))
        self._events.append(Event("appearance", looks.describe()))

    def _refine(self, looks: Looks, worms: list[Worm], time_s: float) -> None:
        """Worms grow, and lamps fade."""
        if time_s - self._refined_s >= 1 and (shapes := [w.shape for w in worms if w.is_alive and not w.flags]):
            self._refined_s, now = time_s, Looks.of(looks.lens, shapes, True)
            self._looks = looks.towards(now, 1 / LOOKS_MEMORY_S, self._settings.threshold is None)

    def _carry_arenas(self, time_s: float) -> None:
        x, y = (self._linked_origin_px - self._drift.origin_px).tolist()
        if math.hypot(x, y) > 2:
            self._linker.move(np.array([(1, 0, x), (0, 1, y)]), time_s)
            self._linked_origin_px = self._drift.origin_px

    def _take_events(self) -> tuple[Event, ...]:
        events = tuple(self._events)
        self._events.clear()
        return events


def _detection(worm: Worm) -> tuple:
    """The linker is told that the scene is adrift, so that only a change of shape counts as a sign of life."""
    x, y, area_px = footprint(worm.shape.body)
    flags = worm.flags | ADRIFT | ALIVE * worm.is_alive
    return x, y, 0, 0, worm.length_px, 2 * worm.radius_px, area_px, worm.height, flags, worm.tag


def _describe(worms: list[Worm], animals: np.ndarray) -> dict[str, np.ndarray]:
    """Put the worms' own measures in `animals`, and return their other columns."""
    lists, numbers = np.full((3, len(worms), POINTS), np.nan, np.float32), np.empty((6, len(worms)), np.float32)
    for index, worm in enumerate(worms):
        shape = worm.shape
        if not worm.flags & Flag.NO_CENTERLINE.value:
            lists[:2, index], lists[2, index] = shape.line.T, shape.widths_px
        dx, dy = (shape.line[0] - shape.line[-1]).tolist()
        look = math.nan if worm.flags else shape.look
        numbers[:, index] = (
            shape.length_px,
            shape.width_px,
            math.atan2(dy, dx),
            worm.quality,
            worm.head.confidence,
            look,
        )
    for name, values in zip(("length_px", "width_px", "heading_rad", "confidence"), numbers, strict=False):
        animals[name] = values
    names = "points_x_px", "points_y_px", "widths_px", "head_confidence", "head_look"
    return dict(zip(names, (*lists, *numbers[4:]), strict=True))
