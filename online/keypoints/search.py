"""Searching whole frames: for animals that are new or lost, and for the size at which the model sees them best."""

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

LONGEST_INTERVAL_S, COUNTED_INTERVAL_S = 0.5, 3.0
"""The longest between two searches while an animal may be missing, and the time between them while none can be."""
MISSED_S = 10.0
"""For this long after an animal was last seen, searches are more frequent."""
ZOOM_VOTES, FAVOUR = 5, 1.3
"""A frame of the training frames' shape is likely their field, more or less finely, and any other a different one."""
MAX_CANVAS_PIXELS = 40_000_000


class Search:
    """With a `worker` it runs there, on a model of its own, and known animals are followed meanwhile."""

    def __init__(
        self, model: Model, image_format: ImageFormat, settings: TrackingSettings, worker: Executor | None
    ) -> None:
        self._settings, self._errand = settings, BackgroundJob(worker)
        self.searches = 0
        self._found = np.empty((0, 2))
        self._frames, self._searched_s = 0, -math.inf
        self._most = 0, -math.inf
        """The most animals that have lately been followed, and when."""
        self._pixels = image_format.width * image_format.height
        size = model.exports[0].training_size
        fitted = min(size[0] / image_format.width, size[1] / image_format.height) if size else 1.0
        is_other = abs(math.log(fitted)) > 0.02 and self._pixels * fitted**2 < MAX_CANVAS_PIXELS
        self._merits = dict.fromkeys(
            [settings.model_zoom] if settings.model_zoom else [1.0, fitted][: 1 + is_other], 0.0
        )
        self._votes = ZOOM_VOTES if len(self._merits) == 1 else 0
        is_needed = worker and (model.window_px or not self.has_zoom)
        self._model = Model(model.exports, settings.processor, threads=1) if is_needed else model
        is_same_shape = size and abs(size[0] / size[1] * image_format.height / image_format.width - 1) < 0.02
        self.zoom = self._favoured = list(self._merits)[-1 if is_same_shape else 0]

    @property
    def has_zoom(self) -> bool:
        return self._votes >= ZOOM_VOTES

    @property
    def lately_followed(self) -> int:
        return self._most[0]

    def canvas(self, image: Image) -> Canvas:
        return Canvas(image, self.zoom, self._settings.model_bgr)

    def prime(self, images: list[Image]) -> None:
        for image in images:
            if not self.has_zoom:
                self._vote(self._try_zooms(image))
        self._found = np.empty((0, 2))

    def tend(
        self, image: Image, time_s: float, followed: int, is_lost: bool, is_complete: bool
    ) -> tuple[np.ndarray, tuple[Event, ...]]:
        """Start a search if one is due. Returns the rows of x and y that one has found since the last frame."""
        self._frames, waited_s, window_px = self._frames + 1, time_s - self._searched_s, self._model.window_px
        # How many times the windows since the last search would cover the frame, and so what a search adds to them.
        rounds = self._frames * max(followed, 1) * (window_px or 0) ** 2 / (self._pixels * self.zoom**2)
        if followed >= self._most[0] or time_s - self._most[1] > MISSED_S:
            self._most = followed, time_s
        if is_complete:
            is_due = rounds >= 3 or waited_s >= COUNTED_INTERVAL_S
        else:
            is_due = is_lost or rounds >= (0.1 if followed < self._most[0] else 0.5) or waited_s >= LONGEST_INTERVAL_S
        if not self._errand.is_busy and (is_due or not self.searches) and (window_px or not self.has_zoom):
            self._frames, self._searched_s, image = 0, time_s, image if self._errand.is_inline else image.copy()
            if self.has_zoom:
                self._errand.start(partial(self._model.locate, self.canvas(image)), self._take)
            else:
                self._errand.start(partial(self._try_zooms, image), self._vote)
        events = self._errand.collect()
        found, self._found = self._found, self._found[:0]
        return found, events

    def _take(self, found: np.ndarray) -> None:
        self._found, self.searches = found, self.searches + 1

    def _try_zooms(self, image: Image) -> dict[float, tuple[float, np.ndarray]]:
        """For each, the score of the best animals, and where all are."""
        tried = {}
        for zoom in self._merits:
            poses = self._model.predict(Canvas(image, zoom, self._settings.model_bgr))
            # A network is trained to give peaks of 1, so higher ones are as much a misfit as lower ones.
            scores = poses.merits, poses.peaks[..., 2].mean(axis=1)
            fits = np.sort(np.mean([np.maximum(1 - np.abs(1 - one), 0) for one in scores], axis=0))[::-1]
            count = self._settings.count or max(len(fits), 1)
            tried[zoom] = (
                float(fits[:count].sum() / count / (1 + 0.2 * min(len(fits[count:]) / count, 2))),
                poses.anchors,
            )
        return tried

    def _vote(self, tried: dict[float, tuple[float, np.ndarray]]) -> None:
        for zoom, (merit, _) in tried.items():
            self._merits[zoom] += merit * (FAVOUR if zoom == self._favoured else 1)
        self._votes += any(merit for merit, _ in tried.values())
        self.zoom = max(self._merits, key=lambda zoom: (self._merits[zoom], zoom == self._favoured))
        self._take(tried[self.zoom][1])
