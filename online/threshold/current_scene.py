"""Keeping the threshold tracker's scene true, by surveys and by following changes."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import cv2
import numpy as np

from ...core.config.rig import TrackingSettings
from ...core.image import Image
from ...core.tracks import Event
from ..common.examples import PointedAnimal
from ..common.scene_motion import SceneMotion, as_square, transformed
from ..common.survey_scheduler import Adoption, SurveyScheduler
from ..linking.linker import Linker
from .scene import Scene
from .scene_change import SceneChange, carry_over
from .survey.learning import survey
from .timetable import SAMPLING, ThresholdTimetable

FILE_TRUST_S = 600.0
"""A survey of a whole file that saw the animals move is better than any live one, so it outlasts a long rest."""
SAME_ANIMALS_FACTOR = 2
"""A survey whose threshold and area are within this factor of the last one's has found the same animals."""
CALM_S = 5.0
"""A scene that has stood for this long is the one from which the next changes are measured."""
WARY_S = 2.5
"""Whatever changed the scene without moving it, such as a hand, may still be in the picture for this long."""
UNRELATED_TRUST_S = 5.0
"""After the picture has changed altogether, the animals have this long to show themselves before a new search."""
_IDENTITY = np.eye(2, 3)
_NO_MOTION = SceneMotion(_IDENTITY, since_s=-math.inf)


class CurrentScene:
    """The scene in which frames are tracked. It is the `Surveyor` of its own scheduler."""

    def __init__(self, settings: TrackingSettings, linker: Linker, worker: Executor | None) -> None:
        self.scene: Scene | None = None
        """None until a survey has found animals."""
        self.disturbed_since_s: float | None = None
        """Set while the picture does not fit the scene."""
        self.wary_until_s = -math.inf
        """See `WARY_S`."""
        self._settings = settings
        self._linker = linker
        self._timetable = ThresholdTimetable()
        self.surveys = SurveyScheduler[Scene](
            surveyor=self, timetable=self._timetable, sampling=SAMPLING, linker=linker, worker=worker
        )
        self.surveys.point_at(settings.examples)
        self._anchor: Scene | None = None
        """The scene from which changes are measured. Measuring each from one anchor keeps errors from adding up."""
        self._from_anchor = _IDENTITY
        """The transform from the anchor to the scene."""
        self._unreported = _NO_MOTION
        """Moves that were too small for an event of their own."""
        self._changed_s = -math.inf
        self._now_s = -math.inf

    def prime(self, images: list[Image], pointed: Sequence[PointedAnimal]) -> None:
        """Survey pictures from all over a file, before its first frame."""
        # The scene takes the last picture's position, and arenas the first's.
        self.surveys.survey_now(images[::-1], pointed)
        self._timetable.trust_s = FILE_TRUST_S if self.scene and self.scene.appearance.seen_moving else 0.0

    def retune(self, settings: TrackingSettings) -> None:
        """Survey until the animals are found with these settings. Meanwhile the old scene serves."""
        self._settings = settings
        self.surveys.point_at(settings.examples)
        self.surveys.restart()

    def step(self, image: Image, time_s: float, interval_s: float) -> None:
        """Take in finished work, and survey if that is due. Call before each frame is tracked."""
        self._now_s = time_s
        self.surveys.collect()
        self._timetable.observe(self._linker.has_mover, interval_s)
        self.surveys.step(image, time_s)

    def survey_job(self, images: list[Image], is_review: bool) -> Callable[[], Scene | None]:
        return partial(
            survey,
            images,
            self._settings,
            arenas=self._linker.arenas,
            counts=self._linker.counts,
            known=self.scene.appearance if self.scene else None,
            is_review=is_review,
            pointed=self.surveys.pointed,
        )

    def adopt(self, result: Scene, is_outdated: bool) -> Adoption:
        is_disowned = _disowned_tracks(self._linker.tracks, self.scene, result)
        self.scene = result
        self._anchor = None
        return Adoption(result.appearance.describe(), is_disowned)

    def note_change(self, image: Image, time_s: float) -> None:
        """This frame no longer fits the scene, so carry the scene over to it, unless other slow work is running."""
        if self.disturbed_since_s is None:
            self.disturbed_since_s = time_s
        if self.surveys.job.is_busy or self.scene is None:
            return
        if self._anchor is None or time_s - self._changed_s > CALM_S:
            self._anchor = self.scene
            self._from_anchor = _IDENTITY
        self._changed_s = time_s
        tracks = self._linker.tracks
        animals_px = np.column_stack([tracks["seen_x"], tracks["seen_y"]])[tracks["id"] >= 0]
        in_anchor_px = transformed(animals_px, cv2.invertAffineTransform(self._from_anchor))
        job = partial(carry_over, self._anchor, image.copy(), in_anchor_px)
        self.surveys.job.start(job, partial(self._adopt_change, time_s))

    def _adopt_change(self, since_s: float, change: SceneChange) -> None:
        """Track in the changed scene from now on, with arenas and tracks moved along."""
        self.scene = change.scene
        motion = SceneMotion(_IDENTITY, since_s)
        if change.transform is not None:
            to_anchor = cv2.invertAffineTransform(self._from_anchor)
            motion = SceneMotion(change.transform @ as_square(to_anchor), since_s)
            motion.apply_to(self._linker)
            self._from_anchor = change.transform
        self._report(motion)
        if not change.is_related:
            self._timetable.trust_s = min(self._timetable.trust_s, UNRELATED_TRUST_S)

    def _report(self, motion: SceneMotion) -> None:
        """Report a move, once the moves add up to one that shows. Anything less was a change of another kind."""
        self._unreported = motion.after(self._unreported)
        height, width = self._linker.arenas.shape
        if self._unreported.is_worth_reporting(width, height):
            self.surveys.events.append(self._unreported.event(self._now_s))
            self._unreported = _NO_MOTION
        else:
            self.surveys.events.append(Event("scene_changed", {"age_s": self._now_s - motion.since_s}))
            self._linker.restart_trial_periods(motion.since_s)
            self.wary_until_s = motion.since_s + WARY_S


def _disowned_tracks(tracks: np.ndarray, old: Scene | None, new: Scene) -> np.ndarray:
    """Which tracks a new scene does not stand by: all if it is of other animals, else those it takes for background."""
    if old is None or not new.appearance.resembles(old.appearance, SAME_ANIMALS_FACTOR):
        return np.ones(len(tracks), bool)
    height, width = old.segmenter.background.shape
    y = tracks["seen_y"].clip(0, height - 1).astype(int)
    x = tracks["seen_x"].clip(0, width - 1).astype(int)
    return new.segmenter.background[y, x] - old.segmenter.background[y, x] > old.appearance.threshold
