"""Where an animal spends its time, and which way it faces there."""

from typing import NamedTuple

import numpy as np

from .runs import Runs

CELLS = 42
"""Along the longer side."""
_CHUNK = 500_000


class Maps(NamedTuple):
    """Rows are y and columns x. The maps of like arenas can be added."""

    occupation_s: np.ndarray
    moving_s: np.ndarray
    along_x_s: np.ndarray
    """The moving time in which it headed nearer to the x axis than to the y axis."""


def maps(runs: Runs, extent: np.ndarray) -> Maps:
    """`extent` has the lowest x and y in its first row and the highest in its second. Points beyond go to its edge."""
    xy, size = runs.segments.xy, np.maximum(extent[1] - extent[0], 1e-9)
    columns, rows = cells = np.maximum(np.round(CELLS * size / size.max()), 1).astype(int)
    sums = np.zeros((3, rows * columns))
    for first in range(0, len(xy), _CHUNK):
        own, is_moving = xy[first : first + _CHUNK], runs.is_moving[first : first + _CHUNK]
        column, row = np.clip((own - extent[0]) / size * cells, 0, cells - 1).astype(int).T
        dx, dy = np.abs(np.diff(own, axis=0, append=xy[None, min(first + _CHUNK, len(xy) - 1)])).T
        for total, weight in zip(sums, (None, is_moving, is_moving & (dx > dy)), strict=True):
            total += np.bincount(row * columns + column, weight, rows * columns)
    return Maps(*(sums.reshape(3, rows, columns) * runs.segments.step_s))
