"""Cutting one candidate out of its picture, and measuring it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.pictures import smoothed
from ...common.regions import Box, connected, dilate, pixel_rows, widen
from ...linking.records import BodySize
from ..bodies import body_size_of
from .candidates import Candidate

THRESHOLD_SHARE = 0.4
"""The threshold is this share of an animal's contrast, unless noise forces it higher. Under half keeps pale parts."""
CONTRAST_PERCENTILE = 90
"""An animal's contrast is this percentile of its pixels', which neither its blurred edge nor one glint can set."""
MAX_CUTOFF_ROUNDS = 3
SETTLED_CUTOFF_SHARE = 0.1
"""A blob and its cutoff depend on each other. They are found in turn, until the cutoff changes by under this share."""
GAPS_PER_BODY = 14
"""Pieces are joined over gaps up to about twice this fraction of the square root of the area, as at an ant's waist."""
FIRST_RADIUS_SIZES = 2
FIRST_RADIUS_PX = 8
RADIUS_GROWTH = 3
"""A blob is first sought within twice its candidate's size and a margin, and then farther out while that cuts it."""
MAX_AREA_SHARE = 1 / 16
MAX_RADIUS_SHARE = 1 / 4
"""A blob that is still cut at this share of the picture's area, or of its shorter side, has run into the apparatus."""


class Specimen(NamedTuple):
    """A candidate that has been measured."""

    sample: int
    centre_px: tuple[int, int]
    contrast: float
    background: float
    """The brightness of the background under it."""
    body_size: BodySize


class _Outline(NamedTuple):
    mask: np.ndarray
    cutoff: float
    contrast: float


@dataclass(frozen=True)
class SpecimenCutter:
    background: np.ndarray
    smoothing_px: int
    threshold: float | None
    """Without one, each blob is cut at `THRESHOLD_SHARE` of its own contrast."""
    least_cutoff: float
    """What the noise allows."""

    def cut(self, candidate: Candidate, picture: np.ndarray, is_flat: bool) -> Specimen | None:
        """The blob at a candidate, against the background or, if `is_flat`, against its level at the candidate.

        None if there is no blob, or if it has no end.
        """
        spot = slice(candidate.y, candidate.y + 1), slice(candidate.x, candidate.x + 1)
        near = widen(spot, 1 + candidate.size_px // 3, picture.shape)
        near_contrast = smoothed(picture[near] - self.background[near], max(self.smoothing_px, 1))
        if near_contrast.max() <= self.least_cutoff:
            return None
        level = np.median(self.background[near][near_contrast >= near_contrast.max() / 2])
        row, column = np.unravel_index(near_contrast.argmax(), near_contrast.shape)
        peak_x = near[1].start + int(column)
        peak_y = near[0].start + int(row)

        radius_px = FIRST_RADIUS_SIZES * candidate.size_px + FIRST_RADIUS_PX
        while radius_px <= 2 * min(picture.shape):
            box = widen(spot, radius_px, picture.shape)
            contrast = smoothed(picture[box] - (level if is_flat else self.background[box]), self.smoothing_px)
            outline = self._outline(contrast, x=peak_x - box[1].start, y=peak_y - box[0].start)
            if not outline.mask.any():
                return None
            if not _reaches_border(outline.mask):
                return _measured(candidate, outline, contrast, box, background=abs(float(level)))
            if outline.mask.sum() > MAX_AREA_SHARE * picture.size or radius_px > MAX_RADIUS_SHARE * min(picture.shape):
                return None
            radius_px *= RADIUS_GROWTH
        return None

    def _outline(self, contrast: np.ndarray, x: int, y: int) -> _Outline:
        """The blob at a pixel. That may lie on a leg, so each round starts from the strongest pixel of the last."""
        cutoff = 0.0
        peak = float(contrast[y, x])
        mask = np.empty(0)
        for _ in range(MAX_CUTOFF_ROUNDS):
            wanted = self.threshold or max(THRESHOLD_SHARE * peak, self.least_cutoff)
            if abs(wanted - cutoff) < SETTLED_CUTOFF_SHARE * cutoff:
                break
            cutoff = wanted
            mask = _joined_blob(contrast > cutoff, x, y)
            if mask.any():
                peak = float(np.percentile(contrast[mask], CONTRAST_PERCENTILE))
                y, x = divmod(int(np.where(mask, contrast, 0).argmax()), mask.shape[1])
        return _Outline(mask, cutoff, peak)


def _joined_blob(mask: np.ndarray, x: int, y: int) -> np.ndarray:
    """The blob at a pixel, with the pieces that only a gap narrow for its size divides from it."""
    piece = connected(mask, x, y)
    radius_px = round(piece.sum() ** 0.5 / GAPS_PER_BODY)
    if not radius_px:
        return piece
    return mask & connected(dilate(mask, radius_px), x, y)


def _reaches_border(mask: np.ndarray) -> bool:
    return bool(mask[0].any() or mask[-1].any() or mask[:, 0].any() or mask[:, -1].any())


def _measured(candidate: Candidate, outline: _Outline, contrast: np.ndarray, box: Box, background: float) -> Specimen:
    """The specimen with this outline. `contrast` covers `box`."""
    rows = pixel_rows(outline.mask, contrast)
    return Specimen(
        sample=candidate.sample,
        centre_px=(box[1].start + int(rows[:, 0].mean()), box[0].start + int(rows[:, 1].mean())),
        contrast=outline.contrast,
        background=background,
        body_size=body_size_of(rows, outline.cutoff),
    )
