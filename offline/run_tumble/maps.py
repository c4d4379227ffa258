"""Where an animal spends its time, and which way it faces there."""

from typing import NamedTuple

import numpy as np

from .runs import Runs

CELLS = 42
"""Along the longer side."""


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
    column, row = np.clip((xy - extent[0]) / size * cells, 0, cells - 1).astype(int).T
    dx, dy = np.abs(np.diff(xy, axis=0, append=xy[-1:])).T
    weights = np.ones(len(xy)), runs.is_moving, runs.is_moving & (dx > dy)
    sums = (np.bincount(row * columns + column, weight, rows * columns).reshape(rows, columns) for weight in weights)
    return Maps(*(total * runs.segments.step_s for total in sums))
