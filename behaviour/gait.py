"""A worm's state in each frame, live and in hindsight, and whether its moves on the plate are its own.

The direction is that in which bends pass along the body, so it holds when the view follows the worm. The rules are
rigtrack's own.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ..core.config.head_swing import HeadSwingSettings
from ..core.tracks import Observation
from .posture import POINTS, STEP_S, Steps, centerlines_of, lengths_and_curls, step_rows, steps_between

UNKNOWN, FORWARD, BACKWARD, REST, CURL = range(5)
STATE_NAMES = None, "forward", "backward", "rest", "curl"
LONGEST_STEP_S = 1.05
"""Over a longer time a worm may glide by a whole bend, and then its direction cannot be told."""
JOLT_BL = 0.04
SLIDE_WINDOW_S, SLIDE_SHARE, SLIDE_BL = 3.0, 0.45, 0.04
"""The view has moved if the body slips by a jolt in one step, or within the window by that share of its glide and that
length besides."""


class Gait(NamedTuple):
    """For each of a worm's lines."""

    states: np.ndarray
    length: np.ndarray
    travel_bl: np.ndarray
    """How far it has come along its own track, less how far it has backed."""
    is_adrift: np.ndarray
    """Whether the step to here moved it in a way that crawling does not, so that its place on the plate is unknown."""


def gait_of(time_s: np.ndarray, lines: np.ndarray, settings: HeadSwingSettings) -> Gait:
    """For one worm's centerlines, head first, with none missing."""
    length, is_curled = lengths_and_curls(lines)
    if len(lines) < 2 or len(rows := step_rows(time_s)) < 2:
        return Gait(CURL * is_curled, length, np.zeros(len(lines)), np.zeros(len(lines), bool))
    steps, ticks_s = Steps(*steps_between(lines[rows[:-1]], lines[rows[1:]]).T), time_s[rows]
    is_step = np.diff(ticks_s) <= LONGEST_STEP_S

    def summed(values: np.ndarray, at_s: np.ndarray) -> np.ndarray:
        return np.interp(at_s, ticks_s, np.append(0, np.cumsum(values * is_step)))

    def within(values: np.ndarray, at_s: np.ndarray, window_s: float) -> np.ndarray:
        return summed(values, at_s + window_s / 2) - summed(values, at_s - window_s / 2)

    seen_s = within(np.diff(ticks_s), time_s, settings.state_window_s)
    speed = within(steps.glide_bl, time_s, settings.state_window_s) / np.where(seen_s > 0, seen_s, np.nan)
    # Half way through a reversal the mean speed is zero, but the worm is not at rest.
    pace = np.abs(within(steps.glide_bl, time_s, 2 * STEP_S)) / (2 * STEP_S)
    states = _states(np.where(pace > 3 * settings.rest_speed_bl_s, np.sign(speed), speed), is_curled, settings)

    middles_s, is_plain = (ticks_s[:-1] + ticks_s[1:]) / 2, ~(is_curled[rows[:-1]] | is_curled[rows[1:]])
    is_jolt = (
        np.hypot(steps.slip_x_bl, steps.slip_y_bl) > JOLT_BL * np.where(is_plain, 1, 3) + np.abs(steps.glide_bl) / 4
    )
    slip = np.hypot(*(within(part * is_plain * ~is_jolt, middles_s, SLIDE_WINDOW_S) for part in steps[1:3]))
    glide = within(np.abs(steps.glide_bl) * is_plain, middles_s, SLIDE_WINDOW_S)
    is_adrift = is_step & (is_jolt | (slip > SLIDE_SHARE * glide + SLIDE_BL))
    # A view that follows the worm most of the time is not to be trusted in the rest.
    is_adrift |= np.abs(steps.glide_bl)[is_adrift].sum() > 0.6 * np.abs(steps.glide_bl)[is_step & is_plain].sum() + 0.5
    # A curled worm shows no slip, so it cannot vouch for a view that was sliding just before or after.
    is_adrift |= ~is_plain & (within(is_adrift * np.diff(ticks_s), middles_s, 2 * SLIDE_WINDOW_S) > 1)
    is_adrift |= np.diff(ticks_s)[is_adrift].sum() > np.diff(ticks_s)[is_step].sum() / 3 + 1
    step = np.clip(np.searchsorted(ticks_s, time_s) - 1, 0, len(is_step) - 1)
    return Gait(states, length, summed(steps.glide_bl, time_s), is_adrift[step])


def _states(speed_bl_s: np.ndarray, is_curled: np.ndarray, settings: HeadSwingSettings) -> np.ndarray:
    least = settings.rest_speed_bl_s
    moving = FORWARD * (speed_bl_s > least) + BACKWARD * (speed_bl_s < -least) + REST * (np.abs(speed_bl_s) <= least)
    return np.where(is_curled, CURL, moving)


class LiveGait:
    """Each live worm's provisional state, from how it has glided in the last third of a second."""

    def __init__(self, settings: HeadSwingSettings) -> None:
        self._settings = settings
        self._past: dict[int, deque[tuple[float, np.ndarray]]] = {}
        self._columns(centerlines_of(np.zeros((0, 3, 2))), np.zeros((0, POINTS, 2)), np.zeros(0))  # Compiles.

    def step(self, observation: Observation, time_s: float) -> dict[str, Any]:
        """Take a frame's worms, and return their columns for the stream."""
        tracks = observation.animals["track"].tolist()
        lines, ages_s = np.empty((2, len(tracks), POINTS, 2)), np.full(len(tracks), np.nan)
        if tracks:
            points = np.stack([observation.body["points_x_px"], observation.body["points_y_px"]], axis=2, dtype=float)
            lines[:] = points if points.shape[1] == POINTS else centerlines_of(points)
        self._past = {track: self._past.get(track, deque()) for track in tracks}
        for index, past in enumerate(self._past.values()):
            if np.isnan(lines[1, index, 0, 0]):
                continue
            while len(past) > 1 and time_s - past[1][0] >= 1.9 * STEP_S:
                past.popleft()
            if past and 0.9 * STEP_S <= time_s - past[0][0] <= LONGEST_STEP_S:
                ages_s[index], lines[0, index] = time_s - past[0][0], past[0][1]
            past.append((time_s, lines[1, index]))
        return self._columns(lines[0], lines[1], ages_s)

    def restart(self) -> None:
        """There are no estimates to forget."""

    def _columns(self, before: np.ndarray, now: np.ndarray, ages_s: np.ndarray) -> dict[str, Any]:
        speeds = steps_between(before, now)[:, 0] / ages_s
        states = _states(speeds, lengths_and_curls(now)[1], self._settings)
        return {"state": [STATE_NAMES[state] for state in states.tolist()], "speed_bl_s": speeds.tolist()}
