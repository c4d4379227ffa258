"""Where an animal spends its time, and which way it faces there."""

from typing import NamedTuple

import numpy as np

from .runs import Runs

CELLS = 42
"""The cells along a map's longer side. In the paper's arena that makes them one ant long."""
_CHUNK_POINTS = 500_000
"""A long path is taken in parts of this size, to limit the memory that it needs."""
_LEAST_SIDE = 1e-9


class Maps(NamedTuple):
    """The time spent in each cell of a grid, whose rows are y and columns x. The maps of like arenas can be added."""

    occupation_s: np.ndarray
    moving_s: np.ndarray
    along_x_s: np.ndarray
    """The moving time in which the animal headed nearer to the x axis than to the y axis."""


def maps(runs: Runs, extent: np.ndarray) -> Maps:
    """Map a path over `extent`, which has the lowest x and y in its first row and the highest in its second.

    Points beyond the extent count at its edge.
    """
    xy = runs.segments.xy
    size = np.maximum(extent[1] - extent[0], _LEAST_SIDE)
    cells_xy = np.maximum(np.round(CELLS * size / size.max()), 1).astype(int)
    columns, rows = cells_xy
    counts = np.zeros((len(Maps._fields), rows * columns))
    for first in range(0, len(xy), _CHUNK_POINTS):
        end = first + _CHUNK_POINTS
        points = xy[first:end]
        next_point = xy[min(end, len(xy) - 1)]
        column, row = np.clip((points - extent[0]) / size * cells_xy, 0, cells_xy - 1).astype(int).T
        cell = row * columns + column
        dx, dy = np.abs(np.diff(points, axis=0, append=next_point[None])).T
        is_moving = runs.is_moving[first:end]
        counted_cells = [cell, cell[is_moving], cell[is_moving & (dx > dy)]]
        counts += [np.bincount(cells, minlength=rows * columns) for cells in counted_cells]
    return Maps(*(counts.reshape(-1, rows, columns) * runs.segments.step_s))
