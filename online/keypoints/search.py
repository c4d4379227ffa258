"""Searching whole frames: for animals that are new or lost, and at first for the zoom."""

import math
from concurrent.futures import Executor
from functools import partial

import numpy as np

from ...core.config.rig import TrackingSettings
from ...core.image import Image, ImageFormat
from ...core.tracks import Event
from ..common.background_job import BackgroundJob
from .canvas import Canvas
from .model import Model
from .zoom import ZoomChoice, ZoomTrial

LONGEST_INTERVAL_S = 0.5
"""The longest between two searches while an animal may be missing."""
COUNTED_INTERVAL_S = 3.0
"""The longest while all counted animals are in view."""
MISSED_S = 10.0
"""For this long after an animal was last seen, searches are more frequent."""
COUNTED_COVERAGE = 3
USUAL_COVERAGE = 0.5
MISSED_COVERAGE = 0.1
"""A search is also due once the windows since the last add up to so many frames, which bounds what searching adds to
the work: while all counted animals are in view, as a rule, and while an animal is missed."""


class FrameSearch:
    """Schedules the searches. With a `worker` they run there, and known animals are followed meanwhile."""

    def __init__(
        self, model: Model, image_format: ImageFormat, settings: TrackingSettings, worker: Executor | None
    ) -> None:
        self._is_bgr = settings.model_bgr
        self._pixels = image_format.width * image_format.height
        self._job = BackgroundJob(worker)
        self.zoom_choice = ZoomChoice(model.exports[0].training_size, image_format, settings)
        self._model = model
        if worker and self._is_needed:  # A model of its own leaves the other cores to the following.
            self._model = Model(model.exports, settings.processor, threads=1)
        self.searches = 0
        """How many have finished."""
        self.lately_followed = 0
        """The most animals that have lately been followed at once."""
        self._lately_followed_s = -math.inf
        self._searched_s = -math.inf
        self._frames_since = 0
        self._followed = 0
        self._has_just_lost_one = False
        self._found_px = np.empty((0, 2))

    def canvas(self, image: Image) -> Canvas:
        """A frame at the best zoom so far."""
        return Canvas(image, self.zoom_choice.zoom, self._is_bgr)

    def prime(self, images: list[Image]) -> None:
        """Choose the zoom on pictures from all over a file."""
        for image in images:
            if not self.zoom_choice.is_made:
                self._adopt_trials(self.zoom_choice.try_each(self._model, image))
        self._found_px = np.empty((0, 2))

    def note_followed(self, count: int) -> None:
        """Call after each frame, with the number of animals that it showed."""
        self._has_just_lost_one = count < self._followed
        self._followed = count

    def step(self, image: Image, time_s: float, *, has_all: bool) -> tuple[np.ndarray, tuple[Event, ...]]:
        """Start a search if one is due. `has_all` says that the animals are counted, and the last frame showed all.

        Returns the rows of x and y that a search has found since the last frame, and the event of one that failed.
        """
        self._frames_since += 1
        if self._followed >= self.lately_followed or time_s - self._lately_followed_s > MISSED_S:
            self.lately_followed = self._followed
            self._lately_followed_s = time_s
        if self._is_needed and not self._job.is_busy and self._is_due(time_s, has_all):
            self._start(image, time_s)
        events = self._job.collect()
        found_px = self._found_px
        self._found_px = found_px[:0]
        return found_px, events

    @property
    def _is_needed(self) -> bool:
        """A model without windows sees all of every frame, so it needs searches only for the zoom."""
        return self._model.window_px is not None or not self.zoom_choice.is_made

    def _is_due(self, time_s: float, has_all: bool) -> bool:
        if self.searches == 0:
            return True
        waited_s = time_s - self._searched_s
        window_pixels = self._frames_since * max(self._followed, 1) * (self._model.window_px or 0) ** 2
        coverage = window_pixels / (self._pixels * self.zoom_choice.zoom**2)
        if has_all:
            return coverage >= COUNTED_COVERAGE or waited_s >= COUNTED_INTERVAL_S
        due_coverage = MISSED_COVERAGE if self._followed < self.lately_followed else USUAL_COVERAGE
        return self._has_just_lost_one or coverage >= due_coverage or waited_s >= LONGEST_INTERVAL_S

    def _start(self, image: Image, time_s: float) -> None:
        self._frames_since = 0
        self._searched_s = time_s
        if not self._job.is_inline:  # The camera will reuse the frame's memory.
            image = image.copy()
        if self.zoom_choice.is_made:
            self._job.start(partial(self._model.locate, self.canvas(image)), self._adopt_places)
        else:
            self._job.start(partial(self.zoom_choice.try_each, self._model, image), self._adopt_trials)

    def _adopt_places(self, found_px: np.ndarray) -> None:
        self._found_px = found_px
        self.searches += 1

    def _adopt_trials(self, trials: dict[float, ZoomTrial]) -> None:
        self.zoom_choice.vote(trials)
        self._adopt_places(trials[self.zoom_choice.zoom].anchors_px)
