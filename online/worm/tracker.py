"""The worm tracker: one frame in, its worms' centerlines out."""

import math
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import cv2
import numpy as np

from ...core.appearance import SurveyedAppearance
from ...core.config.arena import Arena
from ...core.config.rig import TrackingSettings
from ...core.image import Image, ImageFormat
from ...core.tracks import NO_ANIMALS, NO_REJECTED, REJECTED, Observation, join_records
from ..common.examples import PointedAnimal
from ..common.scene_motion import SceneMotion
from ..common.survey_scheduler import Adoption, SurveyScheduler
from ..linking.linker import Linker
from .appearance import WormAppearance
from .blobs import SegmentedFrame
from .clutter import Clutter
from .columns import body_columns, detections_of, write_measures
from .drift import Drift
from .follower import MIN_BLOB_SIZE, Follower
from .outlines import MAX_POINTS
from .survey import survey
from .timetable import SAMPLING, WormTimetable
from .worm import Worm

PROVEN_AFTER_S = 3.0
"""An appearance with which a moving worm has been followed for this long is that of real worms."""
DECISIVE_CONTRAST_RATIO = 2
"""Moving worms are given up only for ones with this many times their contrast, and at least half of their area."""
REFINE_INTERVAL_S = 0.3
MIN_QUALITY_TO_REFINE = 0.8
"""A worm that fits its outline less well is partly guessed, so it says little about the worms' size."""
GROWTH_RATE = 0.01
"""The share of the way to the measured length that each refinement goes. Worms grow slowly, but stretch quickly."""
FADING_RATE = 0.3
"""The same for contrast, which has to follow a fading lamp within about a second."""
MIN_ARENA_MOVE_PX = 2
"""Arenas are drawn again whenever they move, which is slow, so they follow the plate in steps of this size."""


class WormTracker:
    """Outlines whatever stands out in each frame, and carries each worm's body from the frame before.

    It is a `Tracker`, and the `Surveyor` of its own scheduler.
    """

    skeleton = None

    def __init__(
        self,
        image_format: ImageFormat,
        settings: TrackingSettings,
        arenas: Sequence[Arena] = (),
        worker: Executor | None = None,
    ) -> None:
        self._settings = settings
        self._linker = Linker(arenas, settings.count, image_format.width, image_format.height)
        self._timetable = WormTimetable()
        self._surveys = SurveyScheduler[WormAppearance](
            surveyor=self, timetable=self._timetable, sampling=SAMPLING, linker=self._linker, worker=worker
        )
        self._surveys.point_at(settings.examples)
        self._follower = Follower()
        self._drift = Drift(worker)
        self._clutter = Clutter((image_format.height, image_format.width))
        self._appearance: WormAppearance | None = None
        self._contour_points = np.empty((MAX_POINTS, 2))
        self._previous_s: float | None = None
        self._followed_s = 0.0
        """For how long a moving worm has been followed with the present appearance."""
        self._refined_s = -math.inf
        self._arenas_origin_px = self._drift.origin_px
        """Where on the plate the picture lay when the arenas were last moved."""

    @property
    def outlines_px(self) -> list[np.ndarray]:
        return self._linker.outlines_px

    @property
    def appearance(self) -> SurveyedAppearance | None:
        return self._appearance.describe() if self._appearance else None

    @property
    def is_settled(self) -> bool:
        return self._surveys.is_settled

    def prime(self, images: list[Image], pointed: Sequence[PointedAnimal] = ()) -> None:
        self._surveys.survey_now(images, pointed)

    def masker(self) -> Callable[[Image], tuple[np.ndarray, float]] | None:
        return partial(_mask, self._appearance, self._clutter.contrast) if self._appearance else None

    def retune(self, settings: TrackingSettings) -> None:
        self._settings = settings
        self._surveys.point_at(settings.examples)
        self._surveys.restart()

    def step(self, image: Image, time_s: float) -> Observation:
        interval_s = 0.0 if self._previous_s is None else time_s - self._previous_s
        self._survey_if_due(image, time_s, interval_s)
        self._previous_s = time_s
        appearance = self._appearance
        if appearance is None:
            return Observation(NO_ANIMALS, NO_REJECTED, self._surveys.events.take())
        seen, rejected = self._follow(image, appearance, time_s, interval_s)

        body_size = appearance.body_size
        self._linker.predict(time_s, body_size)
        linked = self._linker.link(detections_of(seen), time_s, body_size)
        worms = [seen[index] for index in self._linker.sources().tolist()]
        write_measures(worms, linked.animals)
        self._refine(appearance, worms, time_s)

        all_rejected = linked.rejected
        if rejected:
            all_rejected = join_records([np.array(rejected, REJECTED), linked.rejected], REJECTED)
        return Observation(
            animals=linked.animals,
            rejected=all_rejected,
            events=self._surveys.events.take() + linked.events,
            body=body_columns(worms),
            origin_px=self._drift.measured_origin_px,
        )

    def survey_job(self, images: list[Image], is_review: bool) -> Callable[[], WormAppearance | None]:
        return partial(survey, images, self._settings, self._linker.arenas, self._surveys.pointed)

    def adopt(self, result: WormAppearance, is_outdated: bool) -> Adoption | None:
        if self._appearance and not is_outdated and not self._is_better(result, self._appearance):
            return None
        self._appearance = result
        self._follower = self._follower.afresh()
        self._followed_s = 0.0
        self._clutter.forget()
        return Adoption(result.describe(), is_disowned=np.ones(len(self._linker.tracks), bool))

    def _survey_if_due(self, image: Image, time_s: float, interval_s: float) -> None:
        linker = self._linker
        if self._previous_s is None and self._appearance:  # A file's survey came before its first frame.
            self._timetable.count_as_surveyed(time_s)
        if linker.has_mover:
            self._followed_s += interval_s
        is_proven = self._appearance.seen_moving if self._appearance else False
        self._timetable.observe(linker.has_mover, has_all_worms=is_proven and not linker.is_short)
        self._surveys.step(image, time_s)
        self._surveys.collect()

    def _is_better(self, new: WormAppearance, old: WormAppearance) -> bool:
        """Worms that have been followed are not given up for debris or old tracks, as when they have left."""
        is_proven = old.seen_moving or self._followed_s > PROVEN_AFTER_S
        if new.resembles(old) or (is_proven and not new.seen_moving):
            return False
        if self._linker.has_mover:
            return new.contrast > DECISIVE_CONTRAST_RATIO * old.contrast and new.area_px > old.area_px / 2
        if new.contrast > old.contrast:
            return True
        return new.has_size_of(old) if is_proven else new.seen_moving

    def _follow(
        self, image: Image, appearance: WormAppearance, time_s: float, interval_s: float
    ) -> tuple[list[Worm], list]:
        """Follow the plate and the worms into a frame. Returns the worms that it shows, and rows of `REJECTED`."""
        shift_px = self._drift.measure(image, time_s)
        is_plate_still = self._drift.has_stood_still(time_s)
        if not is_plate_still:
            self._clutter.forget()
        frame = _segmented(image, appearance, self._contour_points, self._clutter.contrast)
        rejected = self._follower.step(frame, appearance, time_s, interval_s, shift_px)
        seen = [worm for worm in self._follower.worms if worm.seen_s == time_s]

        lines = [worm.shape.line for worm in seen]
        self._surveys.events.extend(self._drift.renew(image, lines, appearance.segmentation.width_px, time_s))
        self._move_arenas(time_s)
        if is_plate_still:
            self._clutter.note(frame, seen)
        return seen, rejected

    def _move_arenas(self, time_s: float) -> None:
        """Keep the arenas on the plate. Each observation carries the plate's place, so the move needs no event."""
        x_px, y_px = (self._arenas_origin_px - self._drift.origin_px).tolist()
        if math.hypot(x_px, y_px) > MIN_ARENA_MOVE_PX:
            SceneMotion.of_shift(x_px, y_px, time_s).apply_to(self._linker)
            self._arenas_origin_px = self._drift.origin_px

    def _refine(self, appearance: WormAppearance, worms: list[Worm], time_s: float) -> None:
        """Move the appearance towards that of the living worms, since worms grow and lamps fade."""
        if time_s - self._refined_s < REFINE_INTERVAL_S:
            return
        shapes = [worm.shape for worm in worms if worm.is_alive and worm.quality > MIN_QUALITY_TO_REFINE]
        if not shapes:
            return
        self._refined_s = time_s
        length_px = statistics.median(shape.length_px for shape in shapes)
        contrast = statistics.median(shape.contrast for shape in shapes)
        self._appearance = appearance.scaled(
            grown=(length_px / appearance.segmentation.length_px) ** GROWTH_RATE,
            brightened=(contrast / appearance.contrast) ** FADING_RATE,
            moves_threshold=self._settings.threshold is None,
        )


def _segmented(image: Image, appearance: WormAppearance, points: np.ndarray, clutter: np.ndarray) -> SegmentedFrame:
    """The frame's contours, down to half of the smallest area that the follower takes for a worm."""
    min_area_px = MIN_BLOB_SIZE / 2 * appearance.area_px
    return SegmentedFrame(image, appearance.segmentation, points, min_area_px, clutter)


def _mask(appearance: WormAppearance, clutter: np.ndarray, image: Image) -> tuple[np.ndarray, float]:
    """The pixels within the frame's contours, and the worms' usual contrast."""
    frame = _segmented(image, appearance, np.empty((MAX_POINTS, 2)), clutter)
    mask = np.zeros((image.format.height, image.format.width), np.uint8)
    for contour in frame.contours:
        polygons = [boundary[:2].T.round().astype(np.int32) for boundary in frame.boundaries(contour, 1.0)]
        cv2.fillPoly(mask, polygons, 1)
    return mask > 0, appearance.contrast
