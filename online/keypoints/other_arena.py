"""Telling whether what has come in the arena's place is another arena: the model must see an animal walk in it."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

import numpy as np

from ...core.image import Image
from ..common.background_job import BackgroundJob
from ..common.backoff import Backoff
from ..linking.motion import STRIDES_OF_PROOF
from .canvas import Canvas
from .detections import SURE_SCORE
from .model import Model
from .poses import Poses

FIRST_INTERVAL_S = 0.25
LONGEST_INTERVAL_S = 4.0
"""The whole picture is searched at an interval that grows from the first to the second."""


class OtherArena:
    """A model takes some stones for animals, but finds them in the same places each time."""

    def __init__(self, model: Model, canvas_of: Callable[[Image], Canvas], worker: Executor | None) -> None:
        self._model = model
        self._canvas_of = canvas_of
        self._job = BackgroundJob(worker)
        self._backoff = Backoff(first_s=FIRST_INTERVAL_S, longest_s=LONGEST_INTERVAL_S, growth=1.1)
        self._since_s = math.nan
        self._due_s = math.inf
        self._places_px: np.ndarray | None = None
        """Everywhere that the model has seen anything in this picture."""
        self._strides = 0
        """How many searches have found a sure animal in a new place, since the last that found none at all."""

    def has_walker(self, image: Image, time_s: float, since_s: float, length_px: float) -> bool:
        """Call with each frame while the scene is gone. The picture has shown the same thing from `since_s` on."""
        if since_s != self._since_s:
            self._since_s = since_s
            self._due_s = time_s + FIRST_INTERVAL_S
            self._places_px = None
            self._strides = 0
            self._backoff.reset()
            self._job.forget()
        self._job.collect()
        if time_s >= self._due_s and not self._job.is_busy:
            self._due_s = time_s + self._backoff.interval_s
            self._backoff.lengthen()
            search = partial(self._model.predict, self._canvas_of(image.copy()))
            self._job.start(search, partial(self._note, length_px))
        return self._strides >= STRIDES_OF_PROOF

    def _note(self, length_px: float, poses: Poses) -> None:
        if self._places_px is None:
            self._places_px = poses.anchors
            return
        distances_px = np.linalg.norm(poses.anchors[:, None] - self._places_px, axis=2)
        is_new = distances_px.min(axis=1, initial=np.inf) > length_px / 2
        self._places_px = np.vstack([self._places_px, poses.anchors[is_new]])
        is_sure = poses.scores >= SURE_SCORE
        if np.any(is_new & is_sure):
            self._strides += 1
        elif not is_sure.any():
            self._strides = 0
