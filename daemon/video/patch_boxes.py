"""Which rectangles of a frame to keep, so that a picture pieced together from them shows each animal just once."""

import numpy as np

from ...core.image import ImageFormat
from ...core.tracks import Observation

MARGIN_PX, MARGIN_LENGTHS = 8, 0.4
ESCAPE_LENGTHS_S = 10.0
"""In frames that a model skips, animals are allowed this speed from where they were last seen."""


class PatchBoxes:
    def __init__(self, image_format: ImageFormat) -> None:
        self._limits = np.array([image_format.width, image_format.height] * 2)
        self._bodies, self._lengths_px = np.empty((0, 4)), np.empty((0, 1))
        self._unmeasured: Observation | None = None
        self._seen_s = 0.0
        self._now = self._shown = self._bodies
        """Where animals are in this frame, and where they are in the picture as it was last stored."""

    def see(self, observation: Observation, time_s: float) -> None:
        """For every tracked frame, since patches may be needed from the next on."""
        self._unmeasured, self._seen_s = observation, time_s

    def move_to(self, time_s: float) -> None:
        observation, self._unmeasured = self._unmeasured, None
        if observation is not None:
            animals = observation.animals
            # A model that marks one point gives no length.
            self._lengths_px = np.maximum(animals["length_px"], 2 * np.sqrt(animals["area_px"]))[:, None]
            centres = np.array([animals["x_px"], animals["y_px"]] * 2).T
            self._bodies = centres + _OUTWARDS * self._lengths_px / 2
            if "widths_px" in observation.body:  # A worm is seldom straight.
                points = np.array([observation.body["points_x_px"], observation.body["points_y_px"]])
                spans = np.vstack([points.min(axis=2), points.max(axis=2)]).T
                self._bodies = np.where(np.isnan(spans), self._bodies, spans)
        self._now = self._bodies + _OUTWARDS * (ESCAPE_LENGTHS_S * (time_s - self._seen_s) * self._lengths_px)

    def boxes(self) -> list[list[int]]:
        """Around each animal, and over any place that still shows one which has left."""
        boxes, old = self._now + _OUTWARDS * (MARGIN_PX + MARGIN_LENGTHS * self._lengths_px), self._shown
        if len(old) == len(boxes):
            old = old[((old - boxes) * _OUTWARDS > 0).any(axis=1)]
        boxes = (np.vstack([boxes, old]) if len(old) else boxes).astype(np.int64).clip(0, self._limits).tolist()
        areas = [(right - left) * (bottom - top) for left, top, right, bottom in boxes]
        if sum(areas) > self._limits[0] * self._limits[1] / 2:
            return [[0, 0, *self._limits[:2].tolist()]]
        return [box for box, area in zip(boxes, areas, strict=True) if area > 0]

    def note_stored(self) -> None:
        self._shown = self._now + _OUTWARDS * (MARGIN_PX + MARGIN_LENGTHS * self._lengths_px) / 2


_OUTWARDS = np.array([-1.0, -1.0, 1.0, 1.0])
