"""Keeping the scene true: when to survey it, and when to carry it over a change."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

import cv2
import numpy as np

from ...core.config.rig import TrackingSettings
from ...core.image import Image
from ...core.tracks import Event
from ..common.background_job import BackgroundJob
from ..common.events import appearance_event
from ..common.samples import History
from ..common.shift import LEAST_MOVE_PX, travel_px
from ..linking.linker import Linker
from .scene import Change, Scene, carry_over, survey

FIRST_SURVEY_SAMPLES = 5
SURVEY_INTERVAL_S = 0.5, 4.0
"""Surveys that find nothing new are repeated at an interval that grows from the first of these to the second."""
REVIEW_AFTER_S = 0.6, 3.0
"""A live survey may rest on a twitch, so it is checked again when the animals have had time to get about."""
CALM_S = 5.0
"""A scene that has stood for this long is the one from which the next changes are measured."""
FILE_TRUST_S = 600.0
_IDENTITY = np.eye(2, 3)


class SceneKeeper:
    def __init__(self, settings: TrackingSettings, linker: Linker, worker: Executor | None) -> None:
        self.scene: Scene | None = None
        self.disturbed_since_s: float | None = None
        """Set while the picture does not fit the scene."""
        self.wary_until_s = -math.inf
        """Until then, whatever changed the scene without moving it may still be about."""
        self.surveys = 0
        self._settings, self._linker, self._errand = settings, linker, BackgroundJob(worker)
        self._history = History()
        self.events: list[Event] = []
        self._next_survey_s, self._survey_interval_s = -math.inf, SURVEY_INTERVAL_S[0]
        self._reviews_s: list[float] = []
        self._trust_s = 0.0
        """Grows while a moving animal is tracked, and shrinks while none is. At zero the scene is surveyed again."""
        self._anchor: Scene | None = None
        self._transform = _IDENTITY
        """From the anchor to the scene. Measuring each change from one anchor keeps errors from adding up."""
        self._untold = np.eye(3)
        """Moves that were too small for an event of their own."""
        self._changed_s = self._now_s = -math.inf
        self._is_outdated = False

    def prime(self, images: list[Image]) -> None:
        """Survey pictures from all over a file, before its first frame. Arenas are where they lie at its start."""
        self._adopt(self._survey_job(images[::-1])())
        self._trust_s = FILE_TRUST_S if self.scene and self.scene.appearance.seen_moving else 0.0

    def retune(self, settings: TrackingSettings) -> None:
        """Survey until the animals are found with these settings. Meanwhile the old scene serves."""
        self._settings, self._is_outdated, self._next_survey_s = settings, True, -math.inf
        self._errand.forget()

    def tend(self, image: Image, time_s: float, interval_s: float, has_mover: bool) -> None:
        """Call before each frame is tracked."""
        self._now_s = time_s
        if self._errand.is_busy:
            self.events.extend(self._errand.collect())
        self._trust_s = max(0.0, self._trust_s + (interval_s if has_mover else -interval_s))
        is_searching = self._is_outdated or (not has_mover and self._trust_s == 0)
        if not is_searching and not self._reviews_s:
            if self._history.images:
                self._history.clear()
                self._survey_interval_s = SURVEY_INTERVAL_S[0]
            return
        self._history.offer(image, time_s)
        if self._errand.is_busy or len(self._history.images) < FIRST_SURVEY_SAMPLES:
            return
        if is_searching and time_s >= self._next_survey_s:
            self._next_survey_s = time_s + self._survey_interval_s
            self._survey_interval_s = min(1.1 * self._survey_interval_s, SURVEY_INTERVAL_S[1])
            self._reviews_s = [time_s + delay_s for delay_s in REVIEW_AFTER_S]
        elif is_searching or time_s < self._reviews_s[0]:
            return
        else:
            del self._reviews_s[0]
        self._errand.start(self._survey_job(list(self._history.images), is_review=not is_searching), self._adopt)

    def note_change(self, image: Image, time_s: float) -> None:
        """The picture no longer fits the scene."""
        if self.disturbed_since_s is None:
            self.disturbed_since_s = time_s
        if self._errand.is_busy or self.scene is None:
            return
        if self._anchor is None or time_s - self._changed_s > CALM_S:
            self._anchor, self._transform = self.scene, _IDENTITY
        self._changed_s = time_s
        back, tracks = cv2.invertAffineTransform(self._transform), self._linker.tracks
        places = np.column_stack([tracks["seen_x"], tracks["seen_y"]])[tracks["id"] >= 0] @ back[:, :2].T + back[:, 2]
        self._errand.start(partial(carry_over, self._anchor, image.copy(), places), partial(self._carry, time_s))

    def take_events(self) -> tuple[Event, ...]:
        events = tuple(self.events)
        self.events.clear()
        return events

    def _survey_job(self, images: list[Image], is_review: bool = False) -> Callable[[], Scene | None]:
        known = self.scene and self.scene.appearance
        return partial(survey, images, self._settings, self._linker.arenas, self._linker.counts, known, is_review)

    def _adopt(self, scene: Scene | None) -> None:
        self.surveys += 1
        if scene is None:
            return
        tracks, old = self._linker.tracks, self.scene
        is_disowned = np.ones(len(tracks), bool)
        if old and scene.appearance.resembles(old.appearance, 2):
            height, width = old.sight.background.shape
            y, x = tracks["seen_y"].clip(0, height - 1).astype(int), tracks["seen_x"].clip(0, width - 1).astype(int)
            is_disowned = scene.sight.background[y, x] - old.sight.background[y, x] > old.appearance.threshold
        self.events += self._linker.start_afresh(is_disowned)
        self.events.append(appearance_event(scene.appearance.describe()))
        self.scene, self._anchor, self._is_outdated = scene, None, False

    def _carry(self, since_s: float, change: Change) -> None:
        self.scene, step = change.scene, _IDENTITY
        if change.transform is not None:
            step = change.transform @ np.vstack([cv2.invertAffineTransform(self._transform), (0, 0, 1)])
            self._transform = change.transform
            self._linker.move(step, since_s)
        self._untold, age = np.vstack([step, (0, 0, 1)]) @ self._untold, {"age_s": self._now_s - since_s}
        if travel_px(self._untold[:2], *self._linker.arenas.shape[::-1]) >= LEAST_MOVE_PX:
            self.events.append(Event("scene_moved", {"transform": self._untold[:2].round(6).tolist()} | age))
            self._untold = np.eye(3)
        else:
            self.events.append(Event("scene_changed", age))
            self._linker.restart_trials(since_s)
            self.wary_until_s = since_s + CALM_S / 2
        if not change.is_related:
            self._trust_s = min(self._trust_s, CALM_S)
