"""Telling a living worm from a hair or a speck whose outline flickers."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...behaviour.posture import mismatches
from ...core.image import Image
from .scales import VACATED_SHARE
from .segmentation import Segmentation
from .shape import Shape

ALIVE_BL = 0.025
"""A worm that bends changes its centerline by this many body lengths. The fit of a rigid thing mostly jitters less."""
MIN_BARED_SHARE = 0.08
"""The swing of a head bares this share of a centerline."""
PROVING_FRAMES = 2
"""The signs of life must hold in this many frames in a row, so that one spoilt frame proves nothing."""
MARGIN_WIDTHS = 3
"""The plate's brightness is taken from a box with this margin around a worm, of which the worm then covers little."""


class _FirstSight(NamedTuple):
    line_px: np.ndarray
    """The centerline on the plate, without the points that did not stand out well."""
    contrasts: np.ndarray
    """At those points."""
    shape: Shape


class LifeWatch:
    """Watches one thing until it has both changed its shape and bared some of the plate that it first covered.

    A flickering outline changes the shape but bares nothing. A hair on a plate that slides unnoticed does the reverse.
    """

    def __init__(self) -> None:
        self._first: _FirstSight | None = None
        self._proving_frames = 0

    def shows_life(
        self, shape: Shape, is_alone: bool, image: Image, segmentation: Segmentation, origin_px: np.ndarray
    ) -> bool:
        """Take the thing's shape in a frame whose origin lies here on the plate, and say whether it is alive."""
        if self._first is None:
            if is_alone:  # In a tangle, a part of the centerline may lie on another worm.
                contrasts = _contrasts_along(shape.line, image, segmentation)
                is_plain = contrasts > VACATED_SHARE * shape.contrast
                if is_plain.any():
                    self._first = _FirstSight(shape.line[is_plain] + origin_px, contrasts[is_plain], shape)
            return False
        first = self._first
        has_bent = min(mismatches(first.shape.line, shape.line)) > ALIVE_BL * shape.length_px
        if has_bent and self._bared_share(first, shape, image, segmentation, origin_px) > MIN_BARED_SHARE:
            self._proving_frames += 1
        else:
            self._proving_frames = 0
        return self._proving_frames >= PROVING_FRAMES

    @staticmethod
    def _bared_share(
        first: _FirstSight, shape: Shape, image: Image, segmentation: Segmentation, origin_px: np.ndarray
    ) -> float:
        """The share of the first centerline that has lost its contrast, beyond what the whole thing has lost."""
        fading = min(shape.contrast / first.shape.contrast, 1.0)
        losses = fading * first.contrasts - _contrasts_along(first.line_px - origin_px, image, segmentation)
        least_losses = np.maximum(VACATED_SHARE * fading * first.contrasts, segmentation.threshold)
        return float(np.mean(losses > least_losses))


def never_stirs(shape: Shape, samples: Sequence[Image], segmentation: Segmentation) -> bool:
    """Whether a thing lies in the same place in all of a film's samples. Without samples that is not known."""
    usual = None
    for sample in samples:
        contrasts = _contrasts_along(shape.line, sample, segmentation)
        if usual is None:
            usual = contrasts
        fading = np.median(contrasts) / max(np.median(usual), segmentation.threshold)
        changes = np.abs(contrasts - fading * usual)
        if fading < VACATED_SHARE or np.mean(changes > VACATED_SHARE * shape.contrast) > MIN_BARED_SHARE:
            return False
    return usual is not None


def _contrasts_along(line_px: np.ndarray, image: Image, segmentation: Segmentation) -> np.ndarray:
    """How far each point stands out from the plate around the line, smoothed as for the outlines."""
    luma = image.planes[0]
    points = np.rint(line_px).astype(int).clip(0, (luma.shape[1] - 1, len(luma) - 1))
    margin = round(MARGIN_WIDTHS * segmentation.width_px) + 1
    left, top = np.maximum(points.min(axis=0) - margin, 0).tolist()
    right, bottom = (points.max(axis=0) + margin).tolist()
    side = segmentation.side_px | 1  # An even one would shift the picture.
    box = cv2.blur(luma[top:bottom, left:right].astype(np.float32), (side, side))
    step = margin // MARGIN_WIDTHS // 2 + 1
    contrasts = box[points[:, 1] - top, points[:, 0] - left] - np.median(box[::step, ::step])
    return -contrasts if segmentation.is_dark else contrasts
