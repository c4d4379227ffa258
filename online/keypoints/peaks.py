"""Peaks of confidence maps, between the cells. Coordinates are in cells."""

import math

import numpy as np

from ...core.jit import kernel, lean_kernel

MAX_PEAKS = 1000
"""The most in one map. An untrained or unsuitable model may have one in every ninth cell."""
MIN_NEIGHBOUR_SHARE = 0.01
"""A neighbour counts as at least this share of its peak, since the logarithm of less would be mostly noise."""
MAX_OFFSET = 0.499
"""A peak stays within its cell, so that it rounds to the point that SLEAP's export gives."""


@kernel
def local_peaks(heights: np.ndarray, threshold: float) -> np.ndarray:
    """Rows of x, y and height for each cell that is above the threshold and its neighbours, the highest first."""
    rows, columns = heights.shape
    peaks = np.empty(((rows + 1) // 2 * ((columns + 1) // 2), 3))  # No two peaks are neighbours.
    count = 0
    for y in range(rows):
        for x in range(columns):
            if heights[y, x] > threshold and _is_local_maximum(heights, x, y):
                _write_peak(heights, x, y, peaks[count])
                count += 1
    return peaks[np.argsort(-peaks[:count, 2])[:MAX_PEAKS]]


@kernel
def highest_peaks(maps: np.ndarray, threshold: float) -> np.ndarray:
    """For maps as picture, node, row and column: each one's x, y and height, or NaN, NaN and 0 under the threshold."""
    peaks = np.empty((*maps.shape[:2], 3))
    for picture in range(maps.shape[0]):
        for node in range(maps.shape[1]):
            heights = maps[picture, node]
            y, x = divmod(int(np.argmax(heights)), heights.shape[1])
            if heights[y, x] >= threshold:
                _write_peak(heights, x, y, peaks[picture, node])
            else:
                peaks[picture, node, :2] = np.nan
                peaks[picture, node, 2] = 0.0
    return peaks


@lean_kernel
def _is_local_maximum(heights: np.ndarray, x: int, y: int) -> bool:
    """Whether no neighbour of a cell is higher. Of equal neighbours, only the first is a maximum."""
    for row in range(max(y - 1, 0), min(y + 2, heights.shape[0])):
        for column in range(max(x - 1, 0), min(x + 2, heights.shape[1])):
            is_earlier = row < y or (row == y and column < x)
            if heights[row, column] > heights[y, x] or (is_earlier and heights[row, column] == heights[y, x]):
                return False
    return True


@lean_kernel
def _write_peak(heights: np.ndarray, x: int, y: int, peak: np.ndarray) -> None:
    """Write the refined x and y of the peak in a cell, and its height."""
    peak[0] = x + _offset_along_row(heights, x, y)
    peak[1] = y + _offset_along_row(heights.T, y, x)
    peak[2] = heights[y, x]


@lean_kernel
def _offset_along_row(heights: np.ndarray, x: int, y: int) -> float:
    """How far right of its cell's centre a peak lies. At the edge of the map that cannot be told, and it is 0.

    A network is trained to draw Gaussians, and the sums of a Gaussian's columns are Gaussian too.
    """
    rows, columns = heights.shape
    if not 0 < x < columns - 1:
        return 0.0
    left = middle = right = 0.0
    for row in range(max(y - 1, 0), min(y + 2, rows)):
        left += heights[row, x - 1]
        middle += heights[row, x]
        right += heights[row, x + 1]
    return _gaussian_centre(left, middle, right)


@lean_kernel
def _gaussian_centre(before: float, here: float, after: float) -> float:
    """Where a Gaussian through three heights peaks, from the middle one."""
    if not here > 0:
        return 0.0
    rise = -math.log(max(before / here, MIN_NEIGHBOUR_SHARE))
    fall = -math.log(max(after / here, MIN_NEIGHBOUR_SHARE))
    if not rise + fall > 0:
        return 0.0
    return min(max((rise - fall) / (2 * (rise + fall)), -MAX_OFFSET), MAX_OFFSET)
