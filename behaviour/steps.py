"""How far a worm went along its own track in each step, live and in hindsight. BL is a body length.

A worm that changes slowly is compared with itself over `STEP_S`, which keeps the noise low, and a fast one from frame
to frame. Where several advances fit, a worm's speed seldom jumps, so the steps before and after help to choose. Where
that leaves doubt, the step has no advance.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel, lean_kernel
from .posture import STEP_S, step_rows
from .step_fits import ADVANCE, COST, OPTIONS, SLIP_X, SLIP_Y, is_plain_change, plain_changes, step_options

LONGEST_STEP_S = 1.05
"""Over a longer time a worm may turn round unseen, so its direction is not told."""

_FINEST_STEP_S = STEP_S / 4
"""In this time the bends of the fastest worm pass a fifth of the way along it, which is still unambiguous."""
_SHORTEST_LIVE_STEP_S = 0.9 * STEP_S
_LIVE_WINDOW_S = 1.9 * STEP_S
"""Live, a slow worm is compared with itself one to two steps earlier. The tenth of a step allows for uneven frames."""
_SLOW_BL_S = 0.1
_USUAL_CHANGE = 0.4
"""From step to step a speed changes by about this share of itself, or of that speed if it is slower."""
_JUMP_COST = 3.0
"""No change of speed costs more, since a worm can reverse at once."""
_SURE_MARGIN = 2.0
"""An option is taken if every other costs this much more, which is odds of about 7 to 1."""


class Steps(NamedTuple):
    """The steps of one worm, each from one of `rows` to the next."""

    rows: np.ndarray
    advance_bl: np.ndarray
    """How far the worm went along its own track, with the later line's first end first. NaN if that cannot be told.
    It is read from how the bends pass down the body, so it needs no fixed view."""
    slip_x_bl: np.ndarray
    slip_y_bl: np.ndarray
    """The shift of the whole body that remains. A crawling worm hardly slips, so this is mostly the view's."""


def steps_of(time_s: np.ndarray, lines: np.ndarray) -> Steps:
    """The steps of one worm, whose lines may be either way round. There must be at least one line."""
    rows, unseen_s = _rows_of_steps(time_s, lines)
    options, is_reversed = step_options(lines[rows[:-1]], lines[rows[1:]], unseen_s)
    durations_s = np.diff(time_s[rows])
    ways = np.cumprod(np.where(is_reversed, -1, 1))
    speeds_bl_s = options[:, :, ADVANCE] * (ways / durations_s)[:, None]
    costs = np.where(durations_s[:, None] <= LONGEST_STEP_S, options[:, :, COST], 0.0)
    totals = _costs_in_hindsight(speeds_bl_s, costs)
    chosen = options[np.arange(len(options)), totals.argmin(axis=1)]
    advance_bl = np.where(_sure_choices(totals) >= 0, chosen[:, ADVANCE], np.nan)
    return Steps(rows, advance_bl, chosen[:, SLIP_X], chosen[:, SLIP_Y])


def _rows_of_steps(time_s: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that bound the steps, and for each step the time in which the worm may have done anything."""
    coarse = step_rows(time_s)
    is_bound = np.zeros(len(time_s), bool)
    is_bound[coarse] = True
    is_seen = is_bound.copy()
    is_seen[step_rows(time_s, _FINEST_STEP_S)] = True
    seen = np.flatnonzero(is_seen[: coarse[-1] + 1])
    step_of_part = np.cumsum(is_bound[seen[:-1]]) - 1
    is_part_plain = plain_changes(lines, coarse[step_of_part], seen[1:])
    parts = np.bincount(step_of_part)
    is_whole = (parts > 1) & (np.bincount(step_of_part, is_part_plain) == parts)
    rows = seen[is_bound[seen] | np.append(~is_whole[step_of_part], True)]
    is_in_whole_step = is_whole[np.cumsum(is_bound[rows[:-1]]) - 1]
    return rows, np.where(is_in_whole_step, 0.0, np.diff(time_s[rows]))


def is_step_due(before: np.ndarray, after: np.ndarray, interval_s: float) -> bool:
    """Whether a worm that is watched live has had the time of a step, or has changed too much to wait for that."""
    if interval_s >= _SHORTEST_LIVE_STEP_S:
        return True
    return interval_s >= _FINEST_STEP_S and not is_plain_change(before, after)


def sure_advance_bl(before: np.ndarray, after: np.ndarray, unseen_s: float) -> float:
    """The advance from one line to another, or 0 if that step alone leaves it in doubt. See `step_options`."""
    options, _ = step_options(before[None], after[None], np.array([unseen_s]))
    choice = _sure_choice(options[0, :, COST].copy())
    advance_bl = options[0, choice, ADVANCE]
    return 0.0 if choice < 0 or math.isnan(advance_bl) else float(advance_bl)


class _History:
    """The recent frames of one worm."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, np.ndarray]] = deque()
        """Their times and lines, the oldest first."""
        self._first_s = math.inf

    def step_to(self, line: np.ndarray, time_s: float) -> tuple[np.ndarray, float, float]:
        """Add a line, and return the oldest that it can safely be compared with, and two times.

        They are the time between the two lines, which is NaN if there is no step, and how much of it went unseen.
        """
        frames = self._frames
        if frames and time_s - frames[-1][0] > LONGEST_STEP_S:
            frames.clear()
        if not frames:
            self._first_s = time_s
            frames.append((time_s, line))
            return line, math.nan, 0.0
        while len(frames) > 1 and time_s - frames[1][0] >= _LIVE_WINDOW_S:
            frames.popleft()
        earlier_s, earlier_line = frames[0]
        while not is_plain_change(earlier_line, line):
            frames.popleft()  # A later line could look like it again, a whole bend on.
            if not frames or time_s - frames[0][0] < _FINEST_STEP_S:
                break
            earlier_s, earlier_line = frames[0]
        has_frames_between = bool(frames) and frames[-1][0] > earlier_s
        frames.append((time_s, line))
        if time_s - self._first_s < _SHORTEST_LIVE_STEP_S:
            return line, math.nan, 0.0
        return earlier_line, time_s - earlier_s, 0.0 if has_frames_between else time_s - earlier_s


class LiveSpeeds:
    """The speeds of a frame's worms along their own tracks, from the past alone."""

    def __init__(self) -> None:
        self._tracks: list[int] = []
        self._histories: list[_History] = []
        self._speeds_bl_s = np.zeros((0, OPTIONS))
        self._costs = np.zeros((0, OPTIONS))
        """For each track, the options of its latest step, and what each costs with all the steps before it."""

    def step(self, tracks: list[int], lines: np.ndarray, time_s: float) -> np.ndarray:
        """Take a frame's lines, which are NaN where missing. Returns each worm's speed in BL/s, or NaN if unknown."""
        if tracks != self._tracks:
            self._follow(tracks)
        earlier_lines = lines.copy()
        intervals_s = np.full(len(tracks), np.nan)
        unseen_s = np.zeros(len(tracks))
        for index, history in enumerate(self._histories):
            line = lines[index]
            if not math.isnan(line[0, 0]):
                earlier_lines[index], intervals_s[index], unseen_s[index] = history.step_to(line, time_s)
        options, is_reversed = step_options(earlier_lines, lines, unseen_s)
        return _next_speeds(options, is_reversed, intervals_s, self._speeds_bl_s, self._costs)

    def _follow(self, tracks: Sequence[int]) -> None:
        """Keep what is known of these tracks, in their order, and forget the others."""
        old_rows = {track: row for row, track in enumerate(self._tracks)}
        rows = [old_rows.get(track, -1) for track in tracks]
        self._tracks = list(tracks)
        self._histories = [self._histories[row] if row >= 0 else _History() for row in rows]
        self._speeds_bl_s = np.vstack([self._speeds_bl_s, np.full(OPTIONS, np.inf)])[rows]
        self._costs = np.vstack([self._costs, np.zeros(OPTIONS)])[rows]


@kernel
def _next_speeds(
    options: np.ndarray, is_reversed: np.ndarray, intervals_s: np.ndarray, speeds_bl_s: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    """Each worm's speed, or NaN. `speeds_bl_s` and `costs` are those of its last step, and become those of this one."""
    found_bl_s = np.full(len(options), np.nan)
    new_costs = np.empty(OPTIONS)
    for worm in range(len(options)):
        way = -1 if is_reversed[worm] else 1
        for option in range(OPTIONS):
            speed_bl_s = way * options[worm, option, ADVANCE] / intervals_s[worm]
            new_costs[option] = options[worm, option, COST] + _cost_to_reach(speed_bl_s, speeds_bl_s[worm], costs[worm])
        if math.isnan(intervals_s[worm]):
            speeds_bl_s[worm] = np.inf
            continue
        for option in range(OPTIONS):
            speeds_bl_s[worm, option] = options[worm, option, ADVANCE] / intervals_s[worm]
            costs[worm, option] = new_costs[option] - new_costs.min()
        choice = _sure_choice(new_costs)
        if choice >= 0:
            found_bl_s[worm] = speeds_bl_s[worm, choice]
    return found_bl_s


@kernel
def _costs_in_hindsight(speeds_bl_s: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """For each option of each step, the least cost of a whole track that takes it."""
    with_past = costs.copy()
    for step in range(1, len(costs)):
        for option in range(OPTIONS):
            if costs[step, option] < np.inf:
                speed_bl_s = speeds_bl_s[step, option]
                with_past[step, option] += _cost_to_reach(speed_bl_s, speeds_bl_s[step - 1], with_past[step - 1])
    with_future = costs.copy()
    for step in range(len(costs) - 2, -1, -1):
        for option in range(OPTIONS):
            if costs[step, option] < np.inf:
                of_future = _cost_to_reach(speeds_bl_s[step, option], speeds_bl_s[step + 1], with_future[step + 1])
                with_future[step, option] += of_future
                with_past[step, option] += of_future
    return with_past


@lean_kernel
def _cost_to_reach(speed_bl_s: float, other_speeds_bl_s: np.ndarray, other_costs: np.ndarray) -> float:
    """The least cost of an option of the neighbouring step, with that of the change from its speed to this one."""
    least = np.inf
    for option in range(OPTIONS):
        if other_costs[option] < least:
            least = min(least, other_costs[option] + _cost_of_change(other_speeds_bl_s[option], speed_bl_s))
    return least


@lean_kernel
def _cost_of_change(first_bl_s: float, second_bl_s: float) -> float:
    """A speed is NaN for a worm that is too fast to follow, and infinite where there is no step."""
    if math.isnan(first_bl_s) and math.isnan(second_bl_s):
        return 0.0
    usual_bl_s = _USUAL_CHANGE * math.hypot(_SLOW_BL_S, (first_bl_s + second_bl_s) / 2)
    cost = ((second_bl_s - first_bl_s) / usual_bl_s) ** 2 / 2
    return cost if cost < _JUMP_COST else _JUMP_COST


@kernel
def _sure_choices(costs: np.ndarray) -> np.ndarray:
    return np.array([_sure_choice(costs[step]) for step in range(len(costs))], np.int64)


@lean_kernel
def _sure_choice(costs: np.ndarray) -> int:
    """The option that is clearly the cheapest, or -1."""
    best = int(np.argmin(costs))
    for option in range(OPTIONS):
        if option != best and not costs[option] > costs[best] + _SURE_MARGIN:
            return -1
    return best
