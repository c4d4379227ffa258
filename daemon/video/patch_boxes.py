"""Which rectangles of a frame to keep, so that a picture pieced together from them shows each animal just once.

A box is a row of four numbers in pixels: left, top, right and bottom.
"""

import numpy as np

from ...core.image import ImageFormat
from ...core.tracks import Observation

MARGIN_PX = 8
MARGIN_LENGTHS = 0.4
"""A patch reaches beyond the body by both of these together, for legs, antennae and blur."""
ESCAPE_LENGTHS_S = 10.0
"""In frames that a model skips, animals are allowed this speed from where they were last seen."""
MAX_SHARE_OF_FRAME = 0.5
"""Patches that would add up to more than this are replaced by the whole frame."""

_OUTWARDS = np.array([-1.0, -1.0, 1.0, 1.0])
"""The way in which each side of a box moves as the box grows."""


class PatchBoxes:
    """For each frame of patches, call `move_to`, then `boxes`, and `note_stored` if the encoder took them."""

    def __init__(self, image_format: ImageFormat) -> None:
        self._width = image_format.width
        self._height = image_format.height
        self._limits = np.array([self._width, self._height, self._width, self._height])
        self._unmeasured: Observation | None = None
        self._seen_s = 0.0
        self._lengths_px = np.empty((0, 1))
        self._bodies = np.empty((0, 4))
        """Boxes around the animals where they were last seen."""
        self._now = self._bodies
        """Boxes around where they may be in this frame."""
        self._shown = self._bodies
        """Boxes around where they are in the picture as it was last stored."""

    def see(self, observation: Observation, time_s: float) -> None:
        """Note a tracked frame. Call it for every one, since patches may be needed from the next on."""
        self._unmeasured = observation
        self._seen_s = time_s

    def move_to(self, time_s: float) -> None:
        """Work out where the animals may be at `time_s`."""
        if self._unmeasured is not None:
            self._measure(self._unmeasured)
            self._unmeasured = None
        reach_px = ESCAPE_LENGTHS_S * (time_s - self._seen_s) * self._lengths_px
        self._now = self._bodies + _OUTWARDS * reach_px

    def boxes(self) -> list[list[int]]:
        """The boxes to keep: around each animal, and over any place that still shows an animal which has left."""
        boxes = self._now + self._margins_px()
        left_behind = self._shown
        if len(left_behind) == len(boxes):
            sticks_out = ((left_behind - boxes) * _OUTWARDS > 0).any(axis=1)
            left_behind = left_behind[sticks_out]
        if len(left_behind):
            boxes = np.vstack([boxes, left_behind])
        in_frame = boxes.astype(np.int64).clip(0, self._limits).tolist()
        areas = [(right - left) * (bottom - top) for left, top, right, bottom in in_frame]
        if sum(areas) > MAX_SHARE_OF_FRAME * self._width * self._height:
            return [[0, 0, self._width, self._height]]
        return [box for box, area in zip(in_frame, areas, strict=True) if area > 0]

    def note_stored(self) -> None:
        """Note that the stored picture now shows the animals where they are in this frame."""
        self._shown = self._now + self._margins_px() / 2

    def _margins_px(self) -> np.ndarray:
        return _OUTWARDS * (MARGIN_PX + MARGIN_LENGTHS * self._lengths_px)

    def _measure(self, observation: Observation) -> None:
        animals = observation.animals
        # A model that marks one point gives no length.
        self._lengths_px = np.maximum(animals["length_px"], 2 * np.sqrt(animals["area_px"]))[:, None]
        centres = np.array([animals["x_px"], animals["y_px"], animals["x_px"], animals["y_px"]]).T
        self._bodies = centres + _OUTWARDS * self._lengths_px / 2
        has_centerlines = "widths_px" in observation.body
        if has_centerlines:  # Such a body is seldom straight, so its points give a smaller box.
            points = np.array([observation.body["points_x_px"], observation.body["points_y_px"]])
            spans = np.vstack([points.min(axis=2), points.max(axis=2)]).T
            self._bodies = np.where(np.isnan(spans), self._bodies, spans)
