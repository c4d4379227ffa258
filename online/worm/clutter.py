"""The eggs, specks and old tracks in the worms' way, which would otherwise merge with their outlines."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from .blobs import SegmentedFrame
from .worm import Worm

REACH_BL, RENEW_BL = 0.3, 0.1
"""The plate is noted this far around each end of a worm, whenever that has moved by the second."""


class Clutter:
    """It is kept only while the plate is seen to stand still."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.contrast = np.zeros(shape, np.uint8)
        """At the top left pixel of each point of the outlines' grid, in the steps of `outlines.CLUTTER_STEP`."""
        self._noted: dict[tuple[int, int], tuple[float, float]] = {}
        self._is_blank = True

    def forget(self) -> None:
        if not self._is_blank:
            self.contrast[:], self._noted, self._is_blank = 0, {}, True

    def note(self, picture: SegmentedFrame, worms: Iterable[Worm]) -> None:
        before, self._noted = self._noted, {}
        for worm in worms:
            for end in (0, -1):
                tip = self._noted[worm.tag, end] = before.get((worm.tag, end), (math.inf, 0.0))
                x, y = worm.shape.line[end].tolist()
                if math.dist(tip, (x, y)) > RENEW_BL * worm.length_px:
                    self._noted[worm.tag, end], self._is_blank = (x, y), False
                    self._note_around(picture, x, y, REACH_BL * worm.length_px)

    def _note_around(self, picture: SegmentedFrame, x: float, y: float, reach_px: float) -> None:
        left, top, loops = max(round(x - reach_px), 0), max(round(y - reach_px), 0), picture.contours
        is_hidden = np.zeros((2 * round(reach_px),) * 2, np.uint8)
        apart = np.maximum(
            np.maximum(loops["left"] - x, x - loops["right"]), np.maximum(loops["top"] - y, y - loops["bottom"])
        )
        for loop in loops[
            (apart < 2 * reach_px)
            & (loops["area"] > 0.15 * picture.segmentation.length_px * picture.segmentation.width_px)
        ]:
            outline = (picture.outline(loop)[::3] - (left, top)).round().astype(np.int32)
            cv2.fillPoly(is_hidden, [outline], (1,))
            cv2.polylines(is_hidden, [outline], True, (1,), math.ceil(0.7 * picture.segmentation.width_px))
        picture.note_clutter(left, top, is_hidden)
