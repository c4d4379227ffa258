"""The ways in which one centerline of a worm may have become the next. BL is a body length.

A crawling worm slides along its own track, so the later line is the earlier one moved along itself. Bends repeat, so
between frames that are far apart several such advances may fit. Each is an option, with a cost that is about minus
the logarithm of its odds.
"""

import math

import numpy as np

from ..core.jit import kernel, lean_kernel
from .posture import POINTS

OPTIONS = 4
"""A step has up to three advances that fit, and as its last option an advance that is too long to be fitted."""
ADVANCE, SLIP_X, SLIP_Y, COST = range(4)
"""The columns of an option. The first three are in BL. An option that does not exist has an infinite cost."""
GREATEST_SPEED_BL_S = 5.0
"""The bends of a swimming C. elegans pass along it at about 3 BL/s, and no worm's are taken to be faster than this."""

_LINKS = POINTS - 1
_END_POINTS = 8
"""So many points at either end swing off the body's track. Half of them are used when the lines overlap little."""
_TRUNK_POINTS = POINTS - 2 * _END_POINTS
_FURTHEST_POINTS = 29
"""After an advance of more points, too little of the two lines overlaps to be fitted."""
_NECK = 5
"""An end's direction is that from the point this far in."""
_SLIP_WEIGHT = 0.002
"""A straight worm that advances could as well have been shifted. This weight of a shift favours the advance."""
_PLAIN_CHANGE_RANGE_BL = 0.02, 0.05
"""A trunk may change by as much as it is bent, within this range, before its bends have passed too far to be sure of.
The lower end is above the noise of tracking."""

# The costs. They were set on real and simulated worms with frames left out, where the true advance is known.
_NOISE_BL = 0.008
_CHANCE_MISFIT_BL = 0.03
_SHAPE_COST = 3.0
"""A misfit below that of a chance likeness speaks for an advance, by this cost times the logarithm of their ratio.
A misfit under the noise says no more, and a short overlap says less."""
_LEAST_SLIP_BL = 0.03
_SLIP_COST = 2.0
"""An advance that explains the worm's travel through the picture is likely, by this cost times the logarithm of the
share that it leaves unexplained. In a view that follows the worm no advance does, so none is favoured."""
_FAR_SLIP_BL = 0.3
_FAR_SLIP_COST = 3.0
"""A body that is shifted by this much more than its bends have passed is more often fast than jolted."""
_COST_PER_BL_S = 0.3
"""Fast worms are the rarer."""
_HEAD_ON_COSINE = 0.8
_HEAD_ON_COST = -2.0
"""A body that has gone too far to be fitted, and along its own axis, has most likely crawled there."""
_TINY = 1e-30


@kernel
def step_options(before: np.ndarray, after: np.ndarray, unseen_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The options for how each line of `before` became that of `after`, and whether it was the other way round.

    `unseen_s` is the time for which the worm may have done anything. It is 0 where the frames in between show a plain
    change, and then the only option is the nearest advance.
    """
    options = np.full((len(before), OPTIONS, 4), np.nan)
    options[:, :, COST] = np.inf
    is_reversed = np.zeros(len(before), np.bool_)
    for index in range(len(before)):
        earlier = before[index]
        later = after[index]
        is_reversed[index] = _is_other_way_round(earlier, later)
        if is_reversed[index]:
            earlier = earlier[::-1].copy()
        if unseen_s[index] > 0:
            _find_all_options(earlier, later, unseen_s[index], options[index])
        else:
            _refine(earlier, later, _nearest_advance(earlier, later), options[index, 0])
            options[index, 0, COST] = 0.0
    return options, is_reversed


@lean_kernel
def is_plain_change(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the trunk has changed so little that no bend can have passed into the place of another."""
    way = -1 if _is_other_way_round(before, after) else 1
    sum_of_changes = 0j
    squared_changes = 0.0
    sum_of_places = 0j
    squared_places = 0.0
    sum_of_squares = 0j
    for row in range(_END_POINTS, POINTS - _END_POINTS):
        old = _LINKS // 2 + way * (row - _LINKS // 2)
        change = complex(after[row, 0] - before[old, 0], after[row, 1] - before[old, 1])
        place = complex(after[row, 0] - after[0, 0], after[row, 1] - after[0, 1])
        sum_of_changes += change
        squared_changes += change.real**2 + change.imag**2
        sum_of_places += place
        squared_places += place.real**2 + place.imag**2
        sum_of_squares += place * place
    squared_change = (squared_changes - abs(sum_of_changes) ** 2 / _TRUNK_POINTS) / _TRUNK_POINTS
    # The variance across the trunk's long axis is half of the whole variance, less half of its elongation.
    variance = squared_places - abs(sum_of_places) ** 2 / _TRUNK_POINTS
    elongation = abs(sum_of_squares - sum_of_places * sum_of_places / _TRUNK_POINTS)
    bend = math.sqrt(max(variance - elongation, 0.0) / (2 * _TRUNK_POINTS))
    length = _length_of(after)
    least_bl, greatest_bl = _PLAIN_CHANGE_RANGE_BL
    return squared_change < min(max(bend, least_bl * length), greatest_bl * length) ** 2


@kernel
def plain_changes(lines: np.ndarray, earlier_rows: np.ndarray, later_rows: np.ndarray) -> np.ndarray:
    """`is_plain_change` for pairs of rows of one worm's lines."""
    is_plain = np.empty(len(earlier_rows), np.bool_)
    for index in range(len(earlier_rows)):
        is_plain[index] = is_plain_change(lines[earlier_rows[index]], lines[later_rows[index]])
    return is_plain


@kernel
def turns_of_ends(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each pair of lines, the angles through which the later one's first end and last end have turned."""
    turns_rad = np.empty((len(before), 2))
    for index in range(len(before)):
        earlier = before[index]
        later = after[index]
        if _is_other_way_round(earlier, later):
            earlier = earlier[::-1].copy()
        turns_rad[index, 0] = _turn_of_end(earlier, later, 0, _NECK)
        turns_rad[index, 1] = _turn_of_end(earlier, later, _LINKS, _LINKS - _NECK)
    return turns_rad


@lean_kernel
def _is_other_way_round(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the lines are more alike, once centred, with one of them reversed."""
    likeness = 0.0
    for row in range(POINTS // 2):
        likeness += (after[row, 0] - after[-1 - row, 0]) * (before[row, 0] - before[-1 - row, 0])
        likeness += (after[row, 1] - after[-1 - row, 1]) * (before[row, 1] - before[-1 - row, 1])
    return likeness < 0


@lean_kernel
def _length_of(line: np.ndarray) -> float:
    """The length of a line, from the even links of its middle."""
    total = 0.0
    for row in range(_LINKS // 2 - 2, _LINKS // 2 + 2):
        total += math.hypot(line[row + 1, 0] - line[row, 0], line[row + 1, 1] - line[row, 1])
    return total * _LINKS / 4


@lean_kernel
def _nearest_advance(before: np.ndarray, after: np.ndarray) -> int:
    """The whole number of points, nearest to none, whose advance fits better than one more or one fewer."""
    least_misfit = _fit(before, after, 0)[0]
    way = 1 if _fit(before, after, 1)[0] < _fit(before, after, -1)[0] else -1
    points = 0
    while abs(points) < _FURTHEST_POINTS:
        misfit = _fit(before, after, points + way)[0]
        if not misfit < least_misfit:
            break
        points += way
        least_misfit = misfit
    return points


@lean_kernel
def _find_all_options(before: np.ndarray, after: np.ndarray, unseen_s: float, options: np.ndarray) -> None:
    """Fill `options` with the cheapest of the advances that fit better than their neighbours, and with a longer one."""
    reach = GREATEST_SPEED_BL_S * unseen_s * _LINKS
    furthest = min(math.ceil(reach), _FURTHEST_POINTS)
    found = options[-1]  # The last option's row is free until the end.
    misfit_behind = _fit(before, after, -furthest - 1)[0]
    misfit = _fit(before, after, -furthest)[0]
    for points in range(-furthest, furthest + 1):
        misfit_ahead = _fit(before, after, points + 1)[0]
        if misfit < misfit_behind and misfit <= misfit_ahead:
            misfit_bl = _refine(before, after, points, found)
            found[COST] = _cost_of_fit(found, misfit_bl) + _COST_PER_BL_S * abs(found[ADVANCE]) / unseen_s
            dearest = np.argmax(options[:-1, COST])
            if found[COST] < options[dearest, COST]:
                for column in range(len(found)):
                    options[dearest, column] = found[column]
        misfit_behind = misfit
        misfit = misfit_ahead
    _find_far_option(before, after, found)
    if reach > _FURTHEST_POINTS or options[0, COST] == np.inf:
        found[COST] += _COST_PER_BL_S * _FURTHEST_POINTS / _LINKS / unseen_s
    else:
        found[COST] = np.inf


@lean_kernel
def _cost_of_fit(option: np.ndarray, misfit_bl: float) -> float:
    """What the misfit of an advance and the slip that it leaves say against it."""
    distance_bl = abs(option[ADVANCE])
    overlap = 1 - distance_bl * _LINKS / (POINTS - _END_POINTS)
    cost = _SHAPE_COST * overlap * math.log(math.hypot(misfit_bl, _NOISE_BL) / _CHANCE_MISFIT_BL)
    slip_bl = math.hypot(option[SLIP_X], option[SLIP_Y])
    # A winding body goes less far than along itself, so half of the advance is the most that counts as unexplained.
    cost += _SLIP_COST * min(math.log((slip_bl + _LEAST_SLIP_BL) / (distance_bl / 2 + _LEAST_SLIP_BL)), 0.0)
    if slip_bl > distance_bl + _FAR_SLIP_BL:
        cost += _FAR_SLIP_COST
    return cost


@lean_kernel
def _find_far_option(before: np.ndarray, after: np.ndarray, option: np.ndarray) -> None:
    """Fill in an advance that is too long to be fitted. It is NaN unless the body's travel shows it."""
    _, shift_x, shift_y = _fit(before, after, 0)
    axis_x = before[0, 0] - before[-1, 0] + after[0, 0] - after[-1, 0]
    axis_y = before[0, 1] - before[-1, 1] + after[0, 1] - after[-1, 1]
    axis_length = math.hypot(axis_x, axis_y)
    along = (shift_x * axis_x + shift_y * axis_y) / axis_length
    advance_bl = 2 * along / axis_length  # A winding track is longer than its chord, as the body is.
    option[ADVANCE] = np.nan
    option[SLIP_X] = 0.0
    option[SLIP_Y] = 0.0
    option[COST] = 0.0
    if abs(advance_bl) * _LINKS > _FURTHEST_POINTS and abs(along) > _HEAD_ON_COSINE * math.hypot(shift_x, shift_y):
        option[ADVANCE] = advance_bl
        option[COST] = _HEAD_ON_COST


@lean_kernel
def _refine(before: np.ndarray, after: np.ndarray, points: int, option: np.ndarray) -> float:
    """Fill in the advance near so many points, by a parabola through three fits, and return its misfit in BL."""
    length = _length_of(after)
    misfit, slip_x, slip_y = _fit(before, after, points)
    misfit_behind, x_behind, y_behind = _fit(before, after, points - 1)
    misfit_ahead, x_ahead, y_ahead = _fit(before, after, points + 1)
    curvature = max(misfit_behind + misfit_ahead - 2 * misfit, _TINY)
    fraction = min(max((misfit_behind - misfit_ahead) / (2 * curvature), -1.0), 1.0)
    option[ADVANCE] = (points + fraction) / _LINKS
    option[SLIP_X] = (slip_x + fraction * (x_ahead - x_behind) / 2) / length
    option[SLIP_Y] = (slip_y + fraction * (y_ahead - y_behind) / 2) / length
    of_shape = misfit - curvature * fraction**2 / 2 - _SLIP_WEIGHT * (slip_x**2 + slip_y**2)
    return math.sqrt(max(of_shape, 0.0)) / length


@lean_kernel
def _fit(before: np.ndarray, after: np.ndarray, points: int) -> tuple[float, float, float]:
    """What is left between two trunks after an advance of so many points: its mean square, and its mean x and y."""
    count = min(_TRUNK_POINTS, POINTS - _END_POINTS - abs(points))
    first = (POINTS - count + points) // 2
    squares = 0.0
    sum_dx = 0.0
    sum_dy = 0.0
    for row in range(first, first + count):
        dx = after[row, 0] - before[row - points, 0]
        dy = after[row, 1] - before[row - points, 1]
        squares = squares + dx * dx + dy * dy
        sum_dx += dx
        sum_dy += dy
    misfit = (squares - (1 - _SLIP_WEIGHT) * (sum_dx * sum_dx + sum_dy * sum_dy) / count) / count
    return misfit, sum_dx / count, sum_dy / count


@lean_kernel
def _turn_of_end(before: np.ndarray, after: np.ndarray, tip: int, neck: int) -> float:
    """The angle, to either side, through which the direction from the point `neck` to the point `tip` has turned."""
    old_x = before[tip, 0] - before[neck, 0]
    old_y = before[tip, 1] - before[neck, 1]
    new_x = after[tip, 0] - after[neck, 0]
    new_y = after[tip, 1] - after[neck, 1]
    return abs(math.atan2(old_x * new_y - old_y * new_x, old_x * new_x + old_y * new_y))
