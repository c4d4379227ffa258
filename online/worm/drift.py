"""Where on the plate the picture lies, from the specks and old tracks that move with the plate."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.image import Image
from ...core.jit import kernel, lean_kernel
from ...core.tracks import Event
from ..errand import Errand
from ..threshold.shift import View

MOST_MARKS, LEAST_MARKS = 32, 4
RETRY_S = 0.3, 5.0
"""On a plate that shows no marks they are sought again at an interval that grows from the first to the second."""
_REACH = 5
_SIDE = 2 * _REACH + 1
_LIKENESS = 0.6


class Key(NamedTuple):
    """A past picture. Measuring each shift from one, rather than from the frame before, keeps errors from adding up."""

    view: View
    places_px: np.ndarray
    patches: np.ndarray
    step_px: float
    origin_px: np.ndarray


class Drift:
    def __init__(self, worker: Executor | None) -> None:
        self.origin_px = np.zeros(2)
        """While it cannot be measured, the plate is taken to stand still."""
        self.is_measured = False
        self._errand = Errand(worker)
        self._key: Key | None = None
        self._is_key_new, self._marks, self._most_marks = False, 0, 0
        self._pace_px = np.zeros(2)
        self._retry_s, self._retry_interval_s = -math.inf, RETRY_S[0]

    def measure(self, image: Image) -> np.ndarray:
        """Returns how far the plate has moved across the picture since the last frame."""
        before, key = self.origin_px, self._key
        if key is None:
            return np.zeros(2)
        locate = partial(_locate, image.buffers[0], image.format.width, key.places_px, key.patches, key.step_px)
        marks, x, y, error_px = locate(key.origin_px - before + self._pace_px)
        if marks < max(self._marks / 2, LEAST_MARKS) and (self.is_measured or self._is_key_new):
            guesses = [key.origin_px - before]
            if (transform := key.view.transform_to(View(image))) is not None:
                guesses.append(transform @ (image.format.width / 2, image.format.height / 2, 1))
                guesses[-1] -= image.format.width / 2, image.format.height / 2
            marks, x, y, error_px = max((marks, x, y, error_px), *map(locate, guesses))
        self.is_measured, self._is_key_new = marks >= LEAST_MARKS, False
        self._marks, self._most_marks = marks, max(self._most_marks, marks)
        # A still plate must not add the measurement's jitter to the worms'.
        if self.is_measured and math.dist(key.origin_px - (x, y), before) > max(4 * error_px, 0.05):
            self.origin_px = key.origin_px - (x, y)
        self._pace_px = before - self.origin_px
        return self._pace_px

    def renew(self, image: Image, lines: Sequence[np.ndarray], width_px: float, time_s: float) -> tuple[Event, ...]:
        """Take this frame as the key if the old one's marks are running out. They keep clear of the worms' `lines`."""
        if self.is_measured:
            self._retry_s, self._retry_interval_s = min(self._retry_s, time_s + RETRY_S[0]), RETRY_S[0]
        is_worn = not self.is_measured or self._marks < max(0.6 * self._most_marks, LEAST_MARKS + 1)
        if is_worn and time_s >= self._retry_s and not self._errand.is_busy:
            self._retry_s = time_s + self._retry_interval_s
            self._retry_interval_s = min(1.5 * self._retry_interval_s, RETRY_S[1])
            self._errand.start(partial(_key_of, image.copy(), lines, width_px, self.origin_px), self._adopt)
        return self._errand.collect()

    def _adopt(self, key: Key) -> None:
        self._key, self._is_key_new, self._marks, self._most_marks = key, True, len(key.places_px) // 2, 0


def _key_of(image: Image, lines: Sequence[np.ndarray], width_px: float, origin_px: np.ndarray) -> Key:
    view, step_px = View(image), max(1.0, width_px / 8)
    places_px = view.corners_px(lines, 1.5 * width_px + 1.5 * _REACH * step_px)[:MOST_MARKS].astype(float)
    return Key(view, places_px, _patches(image.buffers[0], image.format.width, places_px, step_px), step_px, origin_px)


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
