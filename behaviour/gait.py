"""A worm's state in each frame, live and in hindsight, and whether its moves on the plate are its own.

The direction is that in which bends pass along the body, so it holds when the view follows the worm. The rules are
rigtrack's own.
"""

from collections import deque
from typing import NamedTuple, TypedDict

import numpy as np

from ..core.config.head_swing import HeadSwingSettings
from ..core.tracks import Observation
from .posture import POINTS, STEP_S, Steps, centerlines_of, lengths_and_curls, step_rows, steps_at, steps_between

UNKNOWN, FORWARD, BACKWARD, REST, CURL = range(5)
STATE_NAMES = None, "forward", "backward", "rest", "curl"
LONGEST_STEP_S = 1.05
"""Over a longer time a worm may advance by a whole bend, and then its direction cannot be told."""

_BRIEF_WINDOW_S = 2 * STEP_S
_BRISK_FACTOR = 3
"""A worm is not at rest while its speed over the brief window is this many times the threshold of rest."""
_SHORTEST_LIVE_STEP_S = 0.9 * STEP_S
_LIVE_WINDOW_S = 1.9 * STEP_S
"""Live, a worm is compared with itself one to two steps earlier. The tenth of a step allows for uneven frames."""

# Signs that the view has moved.
JOLT_BL = 0.04
JOLT_ADVANCE_SHARE = 1 / 4
CURLED_JOLT_FACTOR = 3
"""A jolt is a slip in one step of that length plus that share of the advance. A curled worm's slip is less sure."""
SLIDE_WINDOW_S = 3.0
SLIDE_BL = 0.04
SLIDE_ADVANCE_SHARE = 0.45
"""A slide is a slip within the window of that length plus that share of the advance."""
_FOLLOWED_ADVANCE_SHARE = 0.6
_FOLLOWED_EXTRA_BL = 0.5
"""The view follows the worm if it moves during more than this share of the worm's advance, plus this length."""
_NEARBY_ADRIFT_S = 1
"""A curled worm is adrift if the view moves for longer than this within a slide window before and after."""
_RESTLESS_ONE_IN = 3
_RESTLESS_EXTRA_S = 1
"""A view that moves for more than one second in so many, plus this time, is never trusted."""


class Gait(NamedTuple):
    """What a worm was doing, with an entry for each of its lines."""

    states: np.ndarray
    length: np.ndarray
    travel_bl: np.ndarray
    """How far the worm has come along its own track, less how far it has backed."""
    is_adrift: np.ndarray
    """Whether the step to here moved the worm in a way that crawling does not, so its place on the plate is unknown."""


class _StepTimes:
    """The times that bound a worm's steps, with sums over time of any value that each step has."""

    def __init__(self, bounds_s: np.ndarray) -> None:
        self.bounds_s = bounds_s
        self.durations_s = np.diff(bounds_s)
        self.middles_s = (bounds_s[:-1] + bounds_s[1:]) / 2
        self.is_measured = self.durations_s <= LONGEST_STEP_S

    def sum_until(self, values: np.ndarray, time_s: np.ndarray) -> np.ndarray:
        """The sum over the measured steps up to each time. A step's value is spread evenly over its duration."""
        sums = np.cumsum(np.where(self.is_measured, values, 0.0))
        return np.interp(time_s, self.bounds_s, np.append(0, sums))

    def sum_around(self, values: np.ndarray, time_s: np.ndarray, window_s: float) -> np.ndarray:
        """The sum over the measured steps in a window centred on each time."""
        return self.sum_until(values, time_s + window_s / 2) - self.sum_until(values, time_s - window_s / 2)

    def step_to(self, time_s: np.ndarray) -> np.ndarray:
        """The index of the step that leads to each time."""
        return np.clip(np.searchsorted(self.bounds_s, time_s) - 1, 0, len(self.durations_s) - 1)


def gait_of(time_s: np.ndarray, lines: np.ndarray, settings: HeadSwingSettings) -> Gait:
    """Find the gait of one worm from its centerlines, which are head first and have none missing."""
    length, is_curled = lengths_and_curls(lines)
    rows = step_rows(time_s) if len(lines) >= 2 else np.arange(len(lines))
    if len(rows) < 2:
        return Gait(np.where(is_curled, CURL, UNKNOWN), length, np.zeros(len(lines)), np.zeros(len(lines), bool))
    steps = steps_at(lines, rows)
    times = _StepTimes(time_s[rows])
    speed_bl_s = _speed_for_states(steps, times, time_s, settings)
    is_step_curled = is_curled[rows[:-1]] | is_curled[rows[1:]]
    return Gait(
        states=_states(speed_bl_s, is_curled, settings),
        length=length,
        travel_bl=times.sum_until(steps.advance_bl, time_s),
        is_adrift=_adrift_steps(steps, times, is_step_curled)[times.step_to(time_s)],
    )


def _speed_for_states(
    steps: Steps[np.ndarray], times: _StepTimes, time_s: np.ndarray, settings: HeadSwingSettings
) -> np.ndarray:
    """The mean speed along the track around each time, or just its sign where the worm is moving briskly."""
    measured_s = times.sum_around(times.durations_s, time_s, settings.state_window_s)
    advance_bl = times.sum_around(steps.advance_bl, time_s, settings.state_window_s)
    speed_bl_s = advance_bl / np.where(measured_s > 0, measured_s, np.nan)
    # Half way through a reversal the mean speed is zero, but the worm is not at rest.
    brief_speed_bl_s = np.abs(times.sum_around(steps.advance_bl, time_s, _BRIEF_WINDOW_S)) / _BRIEF_WINDOW_S
    return np.where(brief_speed_bl_s > _BRISK_FACTOR * settings.rest_speed_bl_s, np.sign(speed_bl_s), speed_bl_s)


def _states(speed_bl_s: np.ndarray, is_curled: np.ndarray, settings: HeadSwingSettings) -> np.ndarray:
    """The state for each speed along the track. It is unknown where the speed is NaN and the worm is not curled."""
    states = np.full(len(speed_bl_s), UNKNOWN)
    states[speed_bl_s <= settings.rest_speed_bl_s] = REST
    states[speed_bl_s < -settings.rest_speed_bl_s] = BACKWARD
    states[speed_bl_s > settings.rest_speed_bl_s] = FORWARD
    states[is_curled] = CURL
    return states


def _adrift_steps(steps: Steps[np.ndarray], times: _StepTimes, is_curled: np.ndarray) -> np.ndarray:
    """In which steps the view moved, or cannot be trusted to have stood still."""
    distance_bl = np.abs(steps.advance_bl)
    jolt_limit_bl = JOLT_BL * np.where(is_curled, CURLED_JOLT_FACTOR, 1) + JOLT_ADVANCE_SHARE * distance_bl
    is_jolt = np.hypot(steps.slip_x_bl, steps.slip_y_bl) > jolt_limit_bl
    is_adrift = times.is_measured & (is_jolt | _sliding_steps(steps, times, is_curled, is_jolt))

    # A view that follows the worm most of the time is not to be trusted in the rest.
    uncurled_distance_bl = distance_bl[times.is_measured & ~is_curled].sum()
    if distance_bl[is_adrift].sum() > _FOLLOWED_ADVANCE_SHARE * uncurled_distance_bl + _FOLLOWED_EXTRA_BL:
        return np.ones_like(is_adrift)

    # A curled worm shows no slip, so it cannot vouch for a view that was sliding just before or after.
    nearby_adrift_s = times.sum_around(np.where(is_adrift, times.durations_s, 0.0), times.middles_s, 2 * SLIDE_WINDOW_S)
    is_adrift |= is_curled & (nearby_adrift_s > _NEARBY_ADRIFT_S)

    measured_s = times.durations_s[times.is_measured].sum()
    if times.durations_s[is_adrift].sum() > measured_s / _RESTLESS_ONE_IN + _RESTLESS_EXTRA_S:
        return np.ones_like(is_adrift)
    return is_adrift


def _sliding_steps(
    steps: Steps[np.ndarray], times: _StepTimes, is_curled: np.ndarray, is_jolt: np.ndarray
) -> np.ndarray:
    """Around which steps the small slips add up to more than crawling explains."""

    def window_sums(values: np.ndarray, is_left_out: np.ndarray) -> np.ndarray:
        return times.sum_around(np.where(is_left_out, 0.0, values), times.middles_s, SLIDE_WINDOW_S)

    slip_x_bl = window_sums(steps.slip_x_bl, is_curled | is_jolt)
    slip_y_bl = window_sums(steps.slip_y_bl, is_curled | is_jolt)
    distance_bl = window_sums(np.abs(steps.advance_bl), is_curled)
    return np.hypot(slip_x_bl, slip_y_bl) > SLIDE_ADVANCE_SHARE * distance_bl + SLIDE_BL


class GaitColumns(TypedDict):
    """What the stream carries for each of a frame's worms."""

    state: list[str | None]
    speed_bl_s: list[float]


class LiveGait:
    """The live estimator of worms. Each worm's provisional state comes from the last third of a second."""

    def __init__(self, settings: HeadSwingSettings) -> None:
        self._settings = settings
        self._histories: dict[int, deque[tuple[float, np.ndarray]]] = {}
        """For each track, the times and lines of its recent frames, the oldest first."""
        no_lines = centerlines_of(np.zeros((0, 3, 2)))
        self._columns(no_lines, no_lines, np.zeros(0))  # Loads the kernels before the first frame.

    def step(self, observation: Observation, time_s: float) -> GaitColumns:
        """Take a frame's worms, and return their columns for the stream."""
        tracks = observation.animals["track"].tolist()
        lines = _lines_of(observation)
        earlier_lines = lines.copy()
        intervals_s = np.full(len(tracks), np.nan)
        self._histories = {track: self._histories.get(track, deque()) for track in tracks}
        for index, history in enumerate(self._histories.values()):
            if np.isnan(lines[index, 0, 0]):
                continue
            while len(history) > 1 and time_s - history[1][0] >= _LIVE_WINDOW_S:
                history.popleft()
            if history:
                oldest_s, oldest_line = history[0]
                if _SHORTEST_LIVE_STEP_S <= time_s - oldest_s <= LONGEST_STEP_S:
                    intervals_s[index] = time_s - oldest_s
                    earlier_lines[index] = oldest_line
            history.append((time_s, lines[index]))
        return self._columns(earlier_lines, lines, intervals_s)

    def restart(self) -> None:
        """Do nothing, because there are no estimates to forget when a recording begins."""

    def _columns(self, earlier_lines: np.ndarray, lines: np.ndarray, intervals_s: np.ndarray) -> GaitColumns:
        advances_bl = steps_between(earlier_lines, lines)[:, 0]
        speeds_bl_s = advances_bl / intervals_s
        _, is_curled = lengths_and_curls(lines)
        states = _states(speeds_bl_s, is_curled, self._settings)
        return {"state": [STATE_NAMES[state] for state in states.tolist()], "speed_bl_s": speeds_bl_s.tolist()}


def _lines_of(observation: Observation) -> np.ndarray:
    """The centerline of each of a frame's worms, which is NaN for a worm that has none."""
    if not len(observation.animals):
        return np.empty((0, POINTS, 2))
    points = np.stack([observation.body["points_x_px"], observation.body["points_y_px"]], axis=2, dtype=float)
    return np.ascontiguousarray(points) if points.shape[1] == POINTS else centerlines_of(points)
