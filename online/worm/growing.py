"""Guessing a worm's way through a tangle: a beam search that grows a body of known length from one end.

A step scores where its flanks run along the rim, and loses where they leave the blob, bend hard or cross the body.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.jit import kernel, lean_kernel
from .fitting import NODES, TOLERANCE, BodyPrior

BEAM = 14
STEPS = (NODES - 1) // 2
_TURNS = np.radians([0.0, -11, 11, -24, 24, -40, 40, -60, 60])
_FIRST_TURNS = np.radians(np.arange(0.0, 360, 20))
_CELLS_PER_RADIUS, _REACH_CELLS = 3, 5
_X, _Y, _COS, _SIN, _SCORE, _PARENT = range(6)


class Chart(NamedTuple):
    """For each cell of a grid the nearest point of the rim, or -1 far from it."""

    nearest: np.ndarray
    left: float
    top: float
    cell_px: float


def chart_of(rim: np.ndarray, radius_px: float) -> Chart:
    return Chart(*_chart(rim, radius_px / _CELLS_PER_RADIUS))


@kernel
def _chart(rim: np.ndarray, cell_px: float) -> tuple[np.ndarray, float, float, float]:
    left, top = rim[0].min() - (_REACH_CELLS + 1) * cell_px, rim[1].min() - (_REACH_CELLS + 1) * cell_px
    rows, columns = (int((rim[1].max() - top) / cell_px), int((rim[0].max() - left) / cell_px))
    nearest = np.full((rows + _REACH_CELLS + 2, columns + _REACH_CELLS + 2), -1, np.int32)
    squares = np.full(nearest.shape, _REACH_CELLS**2, np.float32)
    for index in range(rim.shape[1]):
        x, y = (rim[0, index] - left) / cell_px - 0.5, (rim[1, index] - top) / cell_px - 0.5
        for row in range(round(y) - _REACH_CELLS, round(y) + _REACH_CELLS + 1):
            for column in range(round(x) - _REACH_CELLS, round(x) + _REACH_CELLS + 1):
                squared = (column - x) ** 2 + (row - y) ** 2
                if squared < squares[row, column]:
                    squares[row, column], nearest[row, column] = squared, index
    return nearest, left, top, cell_px


@kernel
def grow(
    x: float,
    y: float,
    chart: Chart,
    rim: np.ndarray,
    is_free: np.ndarray,
    expected: BodyPrior,
    leash_px: float,
    most: int,
) -> np.ndarray:
    """Up to `most` distinct bodies whose first node is at (x, y), the best first.

    Only the points of the rim that are free score. A node pays for being over `leash_px` from where it is expected.
    """
    paths, stems = np.empty((BEAM, STEPS + 1, 2)), np.empty((BEAM, STEPS + 1, 2))
    beam, shoots = np.zeros((BEAM, 6)), np.empty((BEAM * len(_TURNS), 6))
    paths[0, 0, 0], paths[0, 0, 1], beam[0, _X], beam[0, _Y], beam[0, _COS], size = x, y, x, y, 1.0, 1
    for step in range(STEPS):
        turns, count = _TURNS if step else _FIRST_TURNS, 0
        for turn in turns:
            cos, sin = math.cos(turn), math.sin(turn)
            bend = (0.5 * turn**2 + 4 * max(abs(turn) - 0.6, 0.0) ** 2) if step else 0.0
            for parent in range(size):
                shoot = shoots[count]
                shoot[_COS] = beam[parent, _COS] * cos - beam[parent, _SIN] * sin
                shoot[_SIN] = beam[parent, _SIN] * cos + beam[parent, _COS] * sin
                shoot[_X] = beam[parent, _X] + 2 * expected.link_px * shoot[_COS]
                shoot[_Y] = beam[parent, _Y] + 2 * expected.link_px * shoot[_SIN]
                gain = _score(shoot, step, paths[parent], chart, rim, is_free, expected, leash_px)
                shoot[_SCORE], shoot[_PARENT] = beam[parent, _SCORE] + gain - bend, parent
                count += 1
        size = _prune(shoots[:count], beam, expected.radius_px * (0.3 if step < STEPS - 1 else 1.5))
        paths, stems = stems, paths
        for index in range(size):
            for node in range(step + 1):
                for axis in range(2):
                    paths[index, node, axis] = stems[int(beam[index, _PARENT]), node, axis]
            paths[index, step + 1, 0], paths[index, step + 1, 1] = beam[index, _X], beam[index, _Y]
    bodies = np.empty((min(size, most), NODES, 3))
    for index in range(len(bodies)):
        for node in range(NODES):
            for axis in range(2):
                bodies[index, node, axis] = (paths[index, node // 2, axis] + paths[index, (node + 1) // 2, axis]) / 2
            bodies[index, node, 2] = expected.body[node, 2]
    return bodies


@lean_kernel
def _score(
    shoot: np.ndarray,
    step: int,
    path: np.ndarray,
    chart: Chart,
    rim: np.ndarray,
    is_free: np.ndarray,
    expected: BodyPrior,
    leash_px: float,
) -> float:
    gain = loss = 0.0
    tolerance, cos, sin = 1.3 * TOLERANCE * expected.radius_px, shoot[_COS], shoot[_SIN]
    for back in range(2):
        x, y = shoot[_X] - back * expected.link_px * cos, shoot[_Y] - back * expected.link_px * sin
        radius = expected.body[2 * step + 2 - back, 2]
        for side in (-1.0, 1.0):
            u, v = x - side * radius * sin, y + side * radius * cos
            column, row = int((u - chart.left) / chart.cell_px), int((v - chart.top) / chart.cell_px)
            if not (0 <= row < chart.nearest.shape[0] and 0 <= column < chart.nearest.shape[1]):
                loss += 1.0
                continue
            index = chart.nearest[np.uint64(row), np.uint64(column)]
            if index < 0:
                continue
            gap = ((u - rim[0, index]) * rim[2, index] + (v - rim[1, index]) * rim[3, index]) / tolerance
            if is_free[index] and side * (cos * rim[3, index] - sin * rim[2, index]) > 0.6:
                gain += 0.6 * max(1 - gap * gap, 0.0)
            loss += 0.6 * max(gap - 0.5, 0.0) ** 2
    nearest = np.inf
    for node in range(step - 2):
        nearest = min(nearest, (path[node, 0] - shoot[_X]) ** 2 + (path[node, 1] - shoot[_Y]) ** 2)
    if nearest < (1.1 * expected.radius_px) ** 2:
        gain = -0.3
    node = 2 * step + 2
    astray = ((expected.body[node, 0] - shoot[_X]) ** 2 + (expected.body[node, 1] - shoot[_Y]) ** 2) / leash_px**2
    return gain - loss - 0.8 * astray / (4 + astray)


@lean_kernel
def _prune(shoots: np.ndarray, beam: np.ndarray, near_px: float) -> int:
    """Keep the best shoots, passing over any that ends where a better one does, heading the same way."""
    best = -np.inf
    for size in range(BEAM):
        chosen, score = -1, best - 6
        for index in range(len(shoots)):
            if shoots[index, _SCORE] > score and not _is_covered(shoots[index], beam[:size], near_px):
                chosen, score = index, shoots[index, _SCORE]
        if chosen < 0:
            return size
        best = max(best, score)
        for column in range(6):
            beam[size, column] = shoots[chosen, column]
    return BEAM


@lean_kernel
def _is_covered(shoot: np.ndarray, beam: np.ndarray, near_px: float) -> bool:
    for index in range(len(beam)):
        apart = (shoot[_X] - beam[index, _X]) ** 2 + (shoot[_Y] - beam[index, _Y]) ** 2
        if apart < near_px**2 and shoot[_COS] * beam[index, _COS] + shoot[_SIN] * beam[index, _SIN] > 0.94:
            shoot[_SCORE] = -np.inf
            return True
    return False
