"""The geometry of centerlines. A line is rows of x and y from head to tail; BL is a body length."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.jit import kernel, lean_kernel

POINTS = 49
CURL_APART_BL, CURL_NEAR_BL = 0.4, 0.15
"""A worm is curled if two points that are the first of these apart along it lie within the second of each other."""
STEP_S = 1 / 6
"""Movement is measured over steps of this length, or of one frame if that is longer."""
_TRUNK = 8
"""So many points at either end swing off the body's track. It is also the longest glide that can be measured."""
_SLIP_COST = 0.002
"""A straight worm that glides could as well have been shifted. This makes the glide the likelier."""


class Steps(NamedTuple):
    """How a line changed, whichever way round the earlier one was: numbers for one step, or arrays for many."""

    glide_bl: Any
    """Along its own track, first end first. It needs no fixed view, since it is how the bends pass down the body."""
    slip_x_bl: Any
    slip_y_bl: Any
    """The shift of the whole that remains. A crawling worm hardly slips, so this is mostly the view's."""
    head_rad: Any
    tail_rad: Any
    """How far each end has turned."""


def step_rows(time_s: np.ndarray, step_s: float = STEP_S) -> np.ndarray:
    """The samples nearest to the multiples of a step, counted from the first."""
    steps = (time_s - time_s[0]) / step_s
    tick = np.round(steps)
    order = np.lexsort((np.abs(steps - tick).round(6), tick))
    return order[np.diff(tick[order], prepend=-1) > 0]


@kernel
def resample(line: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced points on a smooth curve through a line's. Columns after x and y are carried along."""
    knots, along, kept = np.empty(line.shape), np.zeros(len(line)), 0
    for row in range(len(line)):
        step = math.sqrt((line[row, 0] - knots[kept - 1, 0]) ** 2 + (line[row, 1] - knots[kept - 1, 1]) ** 2)
        if kept == 0 or step > 1e-9 + 1e-4 * along[kept - 1] / kept:
            along[kept] = along[kept - 1] + step if kept else 0.0
            for column in range(line.shape[1]):
                knots[kept, column] = line[row, column]
            kept += 1
    even, knot = np.empty((count, line.shape[1])), 0
    for row in range(count):
        place = along[kept - 1] * row / (count - 1)
        while knot < kept - 2 and along[knot + 1] < place:
            knot += 1
        for column in range(line.shape[1]):
            even[row, column] = _between(knots, along, kept, knot, column, place) if kept > 1 else knots[0, column]
    return even


@lean_kernel
def _between(knots: np.ndarray, along: np.ndarray, count: int, knot: int, column: int, place: float) -> float:
    """The cubic between a knot and the next, with the slopes of the chords between their neighbours."""
    before, after, span = max(knot - 1, 0), min(knot + 2, count - 1), along[knot + 1] - along[knot]
    rise, share = knots[knot + 1, column] - knots[knot, column], (place - along[knot]) / span
    first = span * (knots[knot + 1, column] - knots[before, column]) / (along[knot + 1] - along[before]) - rise
    second = span * (knots[after, column] - knots[knot, column]) / (along[after] - along[knot]) - rise
    return knots[knot, column] + share * (rise + (1 - share) * (first * (1 - share) - second * share))


@kernel
def centerlines_of(points: np.ndarray) -> np.ndarray:
    """Any points along a worm, as frame, point, and x or y, made into lines of `POINTS`.

    Missing points are bridged, but a frame that lacks an end or a third of its points is all NaN.
    """
    lines = np.full((len(points), POINTS, 2), np.nan)
    seen = np.empty((points.shape[1], 2))
    for frame in range(len(points)):
        count, has_ends = 0, True
        for index in range(points.shape[1]):
            seen[count, 0], seen[count, 1] = points[frame, index, 0], points[frame, index, 1]
            is_seen = math.isfinite(seen[count, 0] + seen[count, 1])
            has_ends &= is_seen or 0 < index < points.shape[1] - 1
            count += is_seen
        if has_ends and count >= max(2 * points.shape[1] / 3, 2):
            line = resample(seen[:count], POINTS)
            lines[frame] = line if count > POINTS / 2 else resample(line, POINTS)
    return lines


@lean_kernel
def length_of(line: np.ndarray) -> float:
    total = 0.0
    for row in range(1, len(line)):
        total += math.sqrt((line[row, 0] - line[row - 1, 0]) ** 2 + (line[row, 1] - line[row - 1, 1]) ** 2)
    return total


@kernel
def lengths_and_curls(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths, is_curled = np.empty(len(lines)), np.zeros(len(lines), np.bool_)
    apart = round(CURL_APART_BL * (POINTS - 1))
    for frame in range(len(lines)):
        lengths[frame], nearest = length_of(lines[frame]), np.inf
        for one in range(0, POINTS - apart, 2):
            for other in range(POINTS - 1, one + apart - 1, -2):
                dx, dy = lines[frame, one, 0] - lines[frame, other, 0], lines[frame, one, 1] - lines[frame, other, 1]
                nearest = min(nearest, dx * dx + dy * dy)
        is_curled[frame] = nearest < (CURL_NEAR_BL * lengths[frame]) ** 2
    return lengths, is_curled


@lean_kernel
def mismatches(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """How far apart two lines are, wherever they lie: as they are, and with one reversed. Root mean squares."""
    same = turned = dx = dy = 0.0
    for row in range(len(before)):
        x, y = after[row, 0] - before[row, 0], after[row, 1] - before[row, 1]
        same, dx, dy = same + x * x + y * y, dx + x, dy + y
        turned += (after[-1 - row, 0] - before[row, 0]) ** 2 + (after[-1 - row, 1] - before[row, 1]) ** 2
    shift = (dx * dx + dy * dy) / len(before)
    return math.sqrt(max(same - shift, 0.0) / len(before)), math.sqrt(max(turned - shift, 0.0) / len(before))


@kernel
def neighbour_mismatches(lines: np.ndarray) -> np.ndarray:
    """Rows of each line's `mismatches` with the one before, in BL."""
    both = np.zeros((len(lines), 2))
    for frame in range(1, len(lines)):
        same, turned = mismatches(lines[frame - 1], lines[frame])
        both[frame] = same / length_of(lines[frame]), turned / length_of(lines[frame])
    return both


@kernel
def steps_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How each line of `before` became that of `after`, as a row of the fields of `Steps`."""
    steps = np.empty((len(before), 5))
    for index in range(len(before)):
        one, other, length = before[index], after[index], length_of(after[index])
        same, turned = mismatches(one, other)
        if turned < same:
            one = one[::-1].copy()
        glide, slip_x, slip_y = _glide(one, other)
        head, tail = _swing(one, other, 0, 5), _swing(one, other, POINTS - 1, POINTS - 6)
        steps[index] = glide, slip_x / length, slip_y / length, head, tail
    return steps


@lean_kernel
def _glide(before: np.ndarray, after: np.ndarray) -> tuple[float, float, float]:
    """The move along its own track, in BL, and the shift of the whole that together best take one line to another."""
    best, least = 0, np.inf
    for points in range(-_TRUNK + 1, _TRUNK):
        cost = _slip(before, after, points)[0]
        if cost < least:
            best, least = points, cost
    behind, ahead = _slip(before, after, best - 1), _slip(before, after, best + 1)
    _, x, y = _slip(before, after, best)
    part = min(max((behind[0] - ahead[0]) / (2 * max(behind[0] + ahead[0] - 2 * least, 1e-30)), -1.0), 1.0)
    return (best + part) / (POINTS - 1), x + part * (ahead[1] - behind[1]) / 2, y + part * (ahead[2] - behind[2]) / 2


@lean_kernel
def _slip(before: np.ndarray, after: np.ndarray, points: int) -> tuple[float, float, float]:
    """What is left after a glide of so many points: the cost of it, and its mean in x and y."""
    squares = dx = dy = 0.0
    count = POINTS - 2 * _TRUNK
    for row in range(_TRUNK + points // 2, _TRUNK + points // 2 + count):
        x, y = after[row, 0] - before[row - points, 0], after[row, 1] - before[row - points, 1]
        squares, dx, dy = squares + x * x + y * y, dx + x, dy + y
    return squares - (1 - _SLIP_COST) * (dx * dx + dy * dy) / count, dx / count, dy / count


@lean_kernel
def _swing(before: np.ndarray, after: np.ndarray, tip: int, neck: int) -> float:
    """The angle through which an end has turned."""
    x, y = before[tip, 0] - before[neck, 0], before[tip, 1] - before[neck, 1]
    u, v = after[tip, 0] - after[neck, 0], after[tip, 1] - after[neck, 1]
    return abs(math.atan2(x * v - y * u, x * u + y * v))
