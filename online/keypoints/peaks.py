"""Peaks of confidence maps, between the cells. Coordinates are in cells."""

import math

import numpy as np

from ...core.jit import kernel, lean_kernel

MOST_PEAKS = 1000
"""In one map. An untrained or unsuitable model may have one in every ninth cell."""


@kernel
def local_peaks(heights: np.ndarray, threshold: float) -> np.ndarray:
    """Rows of x, y and height for each cell that is above the threshold and its neighbours, the highest first."""
    rows, columns = heights.shape
    peaks, count = np.empty(((rows + 1) // 2 * ((columns + 1) // 2), 3)), 0
    for y in range(rows):
        for x in range(columns):
            if heights[y, x] > threshold and _is_summit(heights, x, y):
                peaks[count, 0], peaks[count, 1] = _refined(heights, x, y)
                peaks[count, 2], count = heights[y, x], count + 1
    return peaks[np.argsort(-peaks[:count, 2])[:MOST_PEAKS]]


@kernel
def highest_peaks(maps: np.ndarray, threshold: float) -> np.ndarray:
    """For maps as picture, node, row and column: each one's x, y and height, or NaN, NaN and 0 under the threshold."""
    peaks = np.empty((*maps.shape[:2], 3))
    for picture in range(maps.shape[0]):
        for node in range(maps.shape[1]):
            heights = maps[picture, node]
            y, x = divmod(int(np.argmax(heights)), heights.shape[1])
            peak = peaks[picture, node]
            peak[0], peak[1] = _refined(heights, x, y)
            peak[2] = heights[y, x]
            if not heights[y, x] >= threshold:
                peak[0], peak[1], peak[2] = np.nan, np.nan, 0.0
    return peaks


@lean_kernel
def _is_summit(heights: np.ndarray, x: int, y: int) -> bool:
    """Of equal neighbours, only the first is."""
    for row in range(max(y - 1, 0), min(y + 2, heights.shape[0])):
        for column in range(max(x - 1, 0), min(x + 2, heights.shape[1])):
            is_earlier = row < y or (row == y and column < x)
            if heights[row, column] > heights[y, x] or (is_earlier and heights[row, column] == heights[y, x]):
                return False
    return True


@lean_kernel
def _refined(heights: np.ndarray, x: int, y: int) -> tuple[float, float]:
    """A network is trained to draw Gaussians, and the sums of a Gaussian's rows or columns are Gaussian too."""
    rows, columns = heights.shape
    left = middle = right = upper = centre = lower = 0.0
    for row in range(max(y - 1, 0), min(y + 2, rows) if 0 < x < columns - 1 else 0):
        left, middle, right = left + heights[row, x - 1], middle + heights[row, x], right + heights[row, x + 1]
    for column in range(max(x - 1, 0), min(x + 2, columns) if 0 < y < rows - 1 else 0):
        upper, centre, lower = (
            upper + heights[y - 1, column],
            centre + heights[y, column],
            lower + heights[y + 1, column],
        )
    return x + _vertex(left, middle, right), y + _vertex(upper, centre, lower)


@lean_kernel
def _vertex(before: float, here: float, after: float) -> float:
    """Where a Gaussian through three heights peaks, kept within the middle one's cell."""
    if not here > 0:
        return 0.0
    rise, fall = -math.log(max(before / here, 0.01)), -math.log(max(after / here, 0.01))
    return min(max((rise - fall) / (2 * (rise + fall)), -0.499), 0.499) if rise + fall > 0 else 0.0
