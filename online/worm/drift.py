"""Where on the plate the picture lies, from the specks and old tracks that move with the plate."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from ...core.image import Image
from ...core.jit import kernel, lean_kernel
from ...core.tracks import Event
from ..common.background_job import BackgroundJob
from ..common.pictures import shrink_factor
from ..common.shift import detail_of, overlaying_shifts

MOST_MARKS, LEAST_MARKS = 32, 4
RETRY_S = 0.3, 5.0
"""On a plate that shows no marks they are sought again at an interval that grows from the first to the second."""
PATIENCE_S, PATIENCE_FRAMES = 0.5, 2
"""Marks that are lost, as in the blur of a quick move, are searched for this long."""
STILL_PX, STILL_S = 0.5, 0.6
_REACH = 5
_SIDE = 2 * _REACH + 1
_LIKENESS = 0.6


class Key(NamedTuple):
    """A past picture. Measuring each shift from one, rather than from the frame before, keeps errors from adding up."""

    detail: np.ndarray
    """Shrunk by `factor`, and blank where the worms were."""
    factor: int
    places_px: np.ndarray
    patches: np.ndarray
    step_px: float
    origin_px: np.ndarray


class Drift:
    def __init__(self, worker: Executor | None) -> None:
        self.origin_px = np.zeros(2)
        """While it cannot be measured, the plate is taken to stand still."""
        self.is_measured = False
        self._errand = BackgroundJob(worker)
        self._key: Key | None = None
        self._marks, self._most_marks = 0, 0
        self._rest_px, self._rest_s = self.origin_px, -math.inf
        self._pace_px = np.zeros(2)
        self._searches, self._found_s = 0, -math.inf
        """How often the marks have been searched for in vain, and when they were last found."""
        self._retry_s, self._retry_interval_s = -math.inf, RETRY_S[0]

    def measure(self, image: Image, time_s: float) -> np.ndarray:
        """Returns how far the plate has moved across the picture since the last frame."""
        before, key = self.origin_px, self._key
        if key is None:
            return np.zeros(2)
        locate = partial(_locate, image.buffers[0], image.format.width, key.places_px, key.patches, key.step_px)
        found = locate(key.origin_px - before + self._pace_px)
        if found[0] < max(self._marks / 2, LEAST_MARKS) and self._is_searching(time_s):
            bound = np.abs(key.detail).max()  # A worm must not outweigh the marks.
            detail = detail_of(image.planes[0], key.factor).clip(-bound / 2, bound / 2)
            shifts = islice(overlaying_shifts(key.detail, detail, min(detail.shape) // 2), 4)
            guesses = key.origin_px - before, *(key.factor * shift.astype(float) for shift in shifts)
            found, self._searches = max(found, *map(locate, guesses)), self._searches + 1
        self._marks, x, y, error_px = found
        self.is_measured, self._most_marks = self._marks >= LEAST_MARKS, max(self._most_marks, self._marks)
        if self.is_measured:
            self._searches, self._found_s, self._retry_interval_s = 0, time_s, RETRY_S[0]
            self._retry_s = min(self._retry_s, time_s + RETRY_S[0])
            # A still plate must not add the measurement's jitter to the worms'.
            if math.dist(key.origin_px - (x, y), before) > max(4 * error_px, 0.05):
                self.origin_px = key.origin_px - (x, y)
        self._pace_px = before - self.origin_px
        return self._pace_px

    def has_stood_still(self, time_s: float) -> bool:
        """Whether the plate has been seen to stay within a fraction of a pixel for the last while."""
        if not self.is_measured or math.dist(self.origin_px, self._rest_px) > STILL_PX:
            self._rest_px, self._rest_s = self.origin_px, time_s
        return time_s - self._rest_s >= STILL_S

    def renew(self, image: Image, lines: Sequence[np.ndarray], width_px: float, time_s: float) -> tuple[Event, ...]:
        """Take this frame as the key if the old one's marks are running out. They keep clear of the worms' `lines`."""
        if self.is_measured:
            is_worn = self._marks < max(0.7 * self._most_marks, LEAST_MARKS + 2)
        else:
            is_worn = self._key is None or not self._is_searching(time_s)
        if is_worn and time_s >= self._retry_s and not self._errand.is_busy:
            self._retry_s = time_s + self._retry_interval_s
            self._retry_interval_s = min(1.5 * self._retry_interval_s, RETRY_S[1])
            self._errand.start(partial(_key_of, image.copy(), lines, width_px, self.origin_px), self._adopt)
        return self._errand.collect()

    def _is_searching(self, time_s: float) -> bool:
        return self._searches < PATIENCE_FRAMES or time_s - self._found_s < PATIENCE_S

    def _adopt(self, key: Key) -> None:
        self._key, self._marks, self._most_marks, self._searches = key, 0, 0, 0


def _key_of(image: Image, lines: Sequence[np.ndarray], width_px: float, origin_px: np.ndarray) -> Key:
    luma, step_px = image.planes[0], max(1.0, width_px / 8)

    def without_worms(factor: int) -> tuple[np.ndarray, np.ndarray]:
        detail = detail_of(luma, factor)
        is_clear = np.ones(detail.shape, np.uint8)
        margin = round((width_px + _REACH * step_px) / factor + 4)
        cv2.polylines(is_clear, [(line / factor).astype(np.int32) for line in lines], False, (0,), 2 * margin)
        return detail * is_clear, is_clear

    fine, coarse = (max(shrink_factor(luma.shape, pixels), int(step_px)) for pixels in (500_000, 60_000))
    detail, is_clear = without_worms(fine)
    corners = cv2.goodFeaturesToTrack(detail, MOST_MARKS, 0.005, max(detail.shape) / 30, mask=is_clear, blockSize=5)
    places_px = np.empty((0, 2)) if corners is None else (corners[:, 0].astype(float) + 0.5) * fine - 0.5
    patches = _patches(image.buffers[0], image.format.width, places_px, step_px)
    return Key(without_worms(coarse)[0], coarse, places_px, patches, step_px, origin_px)


@lean_kernel
def _cut(luma: np.ndarray, width: int, x: float, y: float, step_px: float, patch: np.ndarray) -> bool:
    """The patch around a place, with a mean of 0 and a norm of 1. False if it is flat or not all in the picture."""
    reach_px = _REACH * step_px
    if not (reach_px <= x < width - 1 - reach_px and reach_px <= y < len(luma) - 1 - reach_px):
        return False
    total = squares = 0.0
    for row in range(_SIDE):
        v = y + (row - _REACH) * step_px
        upper, lower, down = luma[int(v)], luma[int(v) + 1], v - int(v)
        for column in range(_SIDE):
            u = x + (column - _REACH) * step_px
            left, right, across = np.uint64(u), np.uint64(u + 1), u - int(u)
            value = (1 - down) * ((1 - across) * upper[left] + across * upper[right])
            value += down * ((1 - across) * lower[left] + across * lower[right])
            patch[row, column], total, squares = value, total + value, squares + value * value
    norm = math.sqrt(max(squares - total * total / _SIDE**2, 0.0))
    for row in range(_SIDE):
        for column in range(_SIDE):
            patch[row, column] = (patch[row, column] - total / _SIDE**2) / max(norm, 1.0)
    return norm >= 1


@kernel
def _patches(luma: np.ndarray, width: int, places_px: np.ndarray, step_px: float) -> np.ndarray:
    patches = np.zeros((len(places_px), _SIDE, _SIDE))
    for mark in range(len(places_px)):
        _cut(luma, width, places_px[mark, 0], places_px[mark, 1], step_px, patches[mark])
    return patches


@kernel
def _locate(
    luma: np.ndarray, width: int, places_px: np.ndarray, patches: np.ndarray, step_px: float, guess_px: np.ndarray
) -> tuple[int, float, float, float]:
    """How many marks agree on a shift near the guess, its x and y, and its standard error."""
    shifts, seen, count = np.empty((len(places_px), 2)), np.empty((_SIDE, _SIDE)), 0
    for mark in range(len(places_px)):
        x, y = places_px[mark, 0] + guess_px[0], places_px[mark, 1] + guess_px[1]
        for _ in range(8):
            if not _cut(luma, width, x, y, step_px, seen):
                break
            dx, dy, likeness = _flow(patches[mark], seen)
            x, y = x + dx * step_px, y + dy * step_px
            if dx * dx + dy * dy < 0.08**2:
                shifts[count, 0], shifts[count, 1] = x - places_px[mark, 0], y - places_px[mark, 1]
                count += likeness > _LIKENESS
                break
    best = 0, 0.0, 0.0, 0.0
    for mark in range(count):
        agreeing, x, y, squares = 0, 0.0, 0.0, 0.0
        for other in range(count):
            dx, dy = shifts[other, 0] - shifts[mark, 0], shifts[other, 1] - shifts[mark, 1]
            if dx * dx + dy * dy < (0.5 * step_px) ** 2:
                agreeing, x, y, squares = agreeing + 1, x + dx, y + dy, squares + dx * dx + dy * dy
        if agreeing > best[0]:
            error = math.sqrt(max(squares - (x * x + y * y) / agreeing, 0.0)) / agreeing
            best = agreeing, shifts[mark, 0] + x / agreeing, shifts[mark, 1] + y / agreeing, error
    return best


@lean_kernel
def _flow(key: np.ndarray, seen: np.ndarray) -> tuple[float, float, float]:
    """A step of Lucas and Kanade's method towards where the key's patch now lies, and the correlation of the two."""
    xx = xy = yy = along_x = along_y = likeness = 0.0
    for row in range(_SIDE):
        for column in range(_SIDE):
            likeness += key[row, column] * seen[row, column]
    for row in range(1, _SIDE - 1):
        for column in range(1, _SIDE - 1):
            dx, dy = (
                (key[row, column + 1] - key[row, column - 1]) / 2,
                (key[row + 1, column] - key[row - 1, column]) / 2,
            )
            change = key[row, column] - seen[row, column]
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            along_x, along_y = along_x + dx * change, along_y + dy * change
    determinant = max(xx * yy - xy * xy, 1e-12)
    return (yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant, likeness
