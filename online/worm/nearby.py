"""Finding the contours near a place, in a time that does not grow with the number of contours in the frame."""

import math
from typing import NamedTuple

import numpy as np

from ...core.jit import Records, kernel, lean_kernel
from .body import NODES, X, Y


class ContourIndex(NamedTuple):
    """A grid of squares over a frame. Square `i` meets the boxes of the contours `members[first[i] : first[i + 1]]`."""

    side_px: float
    columns: int
    rows: int
    first: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, contours: Records, width_px: float, height_px: float) -> "ContourIndex":
        """An index with about as many squares as contours. Holes are left out."""
        side_px = math.sqrt(width_px * height_px / (len(contours) + 1))
        columns = int(width_px / side_px) + 1
        rows = int(height_px / side_px) + 1
        return cls(side_px, columns, rows, *_sort_into_squares(contours, side_px, columns, rows))


@lean_kernel
def _squares(low_px: float, high_px: float, side_px: float, count: int) -> tuple[int, int]:
    """The first of the columns (or rows) that a stretch meets, and the one after the last."""
    return min(max(int(low_px / side_px), 0), count - 1), min(max(int(high_px / side_px), 0), count - 1) + 1


@kernel
def _sort_into_squares(contours: Records, side_px: float, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort. The first pass finds where each square's members end, and the second fills them in backwards."""
    first = np.zeros(columns * rows + 1, np.int64)
    members = np.empty(0, np.int64)
    for is_filling in (False, True):
        for index in range(len(contours)):
            contour = contours[index]
            if contour["area"] <= 0:
                continue
            left, right = _squares(contour["left"], contour["right"], side_px, columns)
            top, bottom = _squares(contour["top"], contour["bottom"], side_px, rows)
            for row in range(top, bottom):
                for square in range(row * columns + left, row * columns + right):
                    if is_filling:
                        first[square] -= 1
                        members[first[square]] = index
                    else:
                        first[square] += 1
        if not is_filling:
            for square in range(1, len(first)):
                first[square] += first[square - 1]
            members = np.empty(first[-1], np.int64)
    return first, members


@kernel
def contours_near(index: ContourIndex, contours: Records, x: float, y: float, reach_px: float) -> list[int]:
    """The indices of the contours whose boxes come within reach of a place, along both axes."""
    left, right = _squares(x - reach_px, x + reach_px, index.side_px, index.columns)
    top, bottom = _squares(y - reach_px, y + reach_px, index.side_px, index.rows)
    near = []
    for row in range(top, bottom):
        for at in range(index.first[row * index.columns + left], index.first[row * index.columns + right]):
            member = index.members[at]
            contour = contours[member]
            outside_px = max(contour["left"] - x, x - contour["right"], contour["top"] - y, y - contour["bottom"])
            if outside_px <= reach_px and member not in near:
                near.append(member)
    return near


@kernel
def nearest_contour(
    index: ContourIndex,
    contours: Records,
    points: np.ndarray,
    body: np.ndarray,
    reach_px: float,
    areas_px: tuple[float, float],
) -> tuple[int, float]:
    """The index of the contour that is nearest to a body on average, and that distance; -1 if none is in reach.

    Only contours with an area between `areas_px` count.
    """
    nearest = -1
    least_px = reach_px
    for member in contours_near(index, contours, body[NODES // 2, X], body[NODES // 2, Y], 2 * reach_px):
        contour = contours[member]
        if areas_px[0] <= contour["area"] <= areas_px[1]:
            distance_px = _mean_distance_px(body, points[contour["first"] : contour["end"]])
            if distance_px < least_px:
                nearest = member
                least_px = distance_px
    return nearest, least_px


@lean_kernel
def _mean_distance_px(body: np.ndarray, outline: np.ndarray) -> float:
    """The mean distance of a body from an outline. Every fourth node and every third point are enough to tell."""
    total_px = 0.0
    for node in range(2, NODES, 4):
        nearest_squared = np.inf
        for point in range(0, len(outline), 3):
            squared = (outline[point, X] - body[node, X]) ** 2 + (outline[point, Y] - body[node, Y]) ** 2
            nearest_squared = min(nearest_squared, squared)
        total_px += math.sqrt(nearest_squared)
    return total_px / (NODES // 4)
