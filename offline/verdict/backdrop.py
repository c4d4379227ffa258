"""What changes from still to still. Nothing here uses the tracker's background or its threshold.

If the tracks are right, all stills show the same scene once the tracked animals are cut out. That scene is the
backdrop, and each still's difference from it should be the tracked animals and nothing else.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.recording.stills import shrunk

LEAST_SAMPLES = 3
"""The backdrop is known where so many stills show it."""
_DARK_LEVELS = 16
"""This is added to both levels of a ratio of brightness, so that a black scene shows no change in the light."""
_LIGHT_CELLS = 5
"""A change that fills most of a square of so many cells a side is one of the light."""


class Differences(NamedTuple):
    """All are indexed by still, row and column."""

    levels: np.ndarray
    """How far the pixel is from the backdrop, in grey levels."""
    is_real: np.ndarray
    """False where an edge of the backdrop may have trembled, or the backdrop is not known."""
    is_new: np.ndarray
    """Whether something has come there. If not, a thing of the backdrop has gone."""
    is_darker: np.ndarray


def differences(
    pictures: np.ndarray, is_hidden: np.ndarray, is_scene: np.ndarray, cell_px: float, is_luma: bool
) -> Differences:
    """Compare one plane of the stills with its backdrop, once changes of the light are taken out.

    `pictures` and `is_hidden` are indexed by still, row and column. Only the stills that `is_scene` make the backdrop.
    A cell is at least as large as an animal.
    """
    if is_luma:
        pictures = _equally_lit(pictures, is_hidden, is_scene)
    backdrop, is_known = _backdrop(pictures[is_scene], is_hidden[is_scene])
    height, width = backdrop.shape
    cells = max(round(width / cell_px), 1), max(round(height / cell_px), 1)
    trembling = cv2.morphologyEx(backdrop, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    # Were a mark of the backdrop to go, the difference would be the opposite of the mark.
    plain = _evened(backdrop, (2 * cells[0], 2 * cells[1]))
    marks = cv2.subtract(backdrop, plain, dtype=cv2.CV_16S)
    trembling[~is_known] = 255
    mark_levels = cv2.convertScaleAbs(marks)
    found = Differences(np.empty_like(pictures), *np.empty((3, *pictures.shape), bool))
    for index, picture in enumerate(pictures):
        difference = cv2.subtract(picture, backdrop, dtype=cv2.CV_16S)
        difference -= _evened(cv2.copyTo(difference, (~is_hidden[index]).view(np.uint8)), cells)
        found.levels[index] = cv2.convertScaleAbs(difference)
        found.is_real[index] = found.levels[index] > trembling
        found.is_new[index] = cv2.convertScaleAbs(difference + marks) > mark_levels
        found.is_darker[index] = difference < 0
    return found


def _evened(picture: np.ndarray, cells: tuple[int, int]) -> np.ndarray:
    """The picture without whatever is smaller than a few cells."""
    coarse = cv2.medianBlur(shrunk(picture, *cells), _LIGHT_CELLS)
    return cv2.resize(coarse, picture.shape[::-1])


def _equally_lit(pictures: np.ndarray, is_hidden: np.ndarray, is_scene: np.ndarray) -> np.ndarray:
    """The pictures, each scaled to the usual brightness."""
    masks = (~is_hidden).view(np.uint8)
    levels = np.array([cv2.mean(picture, mask)[0] for picture, mask in zip(pictures, masks, strict=True)])
    gains = (np.median(levels[is_scene]) + _DARK_LEVELS) / (levels + _DARK_LEVELS)
    return np.array(
        [
            cv2.addWeighted(picture, gain, picture, 0, (gain - 1) * _DARK_LEVELS)
            for picture, gain in zip(pictures, gains.tolist(), strict=True)
        ]
    )


def _backdrop(pictures: np.ndarray, is_hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's median over the pictures that show it, and whether enough do. If not, it is filled in."""
    samples = len(pictures) - is_hidden.sum(axis=0, dtype=np.uint8)
    shown = pictures | (is_hidden.view(np.uint8) * np.uint8(255))
    # Finding the median bit by bit is many times faster than sorting each pixel's values.
    median = np.zeros(pictures.shape[1:], np.uint8)
    for bit in reversed(range(8)):
        trial = median | np.uint8(1 << bit)
        darker = (shown < trial).view(np.uint8).sum(axis=0, dtype=np.uint8)
        np.copyto(median, trial, where=darker <= samples // 2)
    is_known = samples >= min(LEAST_SAMPLES, len(pictures))
    return cv2.convertScaleAbs(_filled(median.astype(np.float32), is_known.astype(np.float32))), is_known


def _filled(picture: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The picture, with the pixels of no weight taken from the nearest that have some."""
    if weight.all() or weight.size == 1:
        return picture
    coarse_weight = cv2.pyrDown(weight)
    coarse = cv2.pyrDown(picture * weight) / np.maximum(coarse_weight, np.float32(1e-12))
    return np.where(weight > 0, picture, cv2.resize(_filled(coarse, coarse_weight), picture.shape[::-1]))
