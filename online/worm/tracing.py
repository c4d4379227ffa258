"""A first centerline from an outline alone: find the two tips, and walk down both sides together."""

import math

import numpy as np

from ...core.jit import kernel, lean_kernel


@kernel
def rim_of(ring: np.ndarray) -> np.ndarray:
    """For an evenly spaced closed outline whose last point repeats its first: rows of x, y and the outward normal."""
    count = len(ring) - 1
    rim = np.empty((4, count), np.float32)
    for index in range(count):
        before = index - 1 if index else count - 1
        dx, dy = ring[index + 1, 0] - ring[before, 0], ring[index + 1, 1] - ring[before, 1]
        size = max(math.sqrt(dx * dx + dy * dy), 1e-9)
        rim[0, index], rim[1, index], rim[2, index], rim[3, index] = (
            ring[index, 0],
            ring[index, 1],
            dy / size,
            -dx / size,
        )
    return rim


@kernel
def sharpness_of(rim: np.ndarray, span: int) -> np.ndarray:
    """How much the outline turns outwards over `span` points on either side: 0 if straight, 2 at a needle's point."""
    count = rim.shape[1]
    sharpness = np.zeros(count)
    for index in range(count):
        for reach, weight in ((span, 0.7), ((span + 1) // 2, 0.3)):
            before, after = (index - reach) % count, (index + reach) % count
            x, y = rim[0, index] - rim[0, before], rim[1, index] - rim[1, before]
            u, v = rim[0, after] - rim[0, index], rim[1, after] - rim[1, index]
            bend = 1 - (x * u + y * v) / max(math.sqrt((x * x + y * y) * (u * u + v * v)), 1e-12)
            is_convex = (x - u) * rim[2, index] + (y - v) * rim[3, index] > 0
            sharpness[index] += weight * (bend if is_convex else -bend)
    return sharpness


@kernel
def trace(rim: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    """Rows of x, y and radius between the sharpest point and the sharpest that lies about opposite it."""
    count, start = rim.shape[1], int(np.argmax(sharpness))
    stop, best = 0, -np.inf
    for offset in range(round(0.33 * count), round(0.67 * count) + 1):
        merit = sharpness[(start + offset) % count] - 15 * (offset / count - 0.5) ** 2
        if merit > best:
            stop, best = offset, merit
    rungs, one, other = np.empty((count + 1, 3)), 0, count
    for row in range(count + 1):
        a, b = (start + one) % count, (start + other) % count
        rungs[row] = (rim[0, a] + rim[0, b]) / 2, (rim[1, a] + rim[1, b]) / 2, math.sqrt(_gap(rim, a, b)) / 2
        # The side that gives the shorter rung goes on, but near the tips they keep in step.
        a_next, b_next = (a + 1) % count, (b - 1) % count
        is_first = _gap(rim, a_next, b) < _gap(rim, a, b_next) if 6 <= row <= count - 6 else False
        if row < 6:
            is_first = row % 2 == 0
        elif row > count - 6 or one >= stop - 2 or other <= stop + 2:
            is_first = stop - one > other - stop
        one, other = one + is_first, other - (not is_first)
    line = np.empty((count // 4 + 1, 3))
    for row in range(len(line)):
        middle = round(row * count / (len(line) - 1))
        near = min(2, middle, count - middle)
        for column in range(3):
            line[row, column] = rungs[middle - near : middle + near + 1, column].mean()
    return line


@lean_kernel
def _gap(rim: np.ndarray, one: int, other: int) -> float:
    return (rim[0, one] - rim[0, other]) ** 2 + (rim[1, one] - rim[1, other]) ** 2
