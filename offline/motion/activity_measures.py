"""How much an animal moved. Even one that never did has these measures, so a study can compare it with the others."""

from typing import Any

import numpy as np

from ...behaviour.gait import BACKWARD, FORWARD, LONGEST_STEP_S, UNKNOWN, Gait
from ...behaviour.posture import step_rows
from ..run_tumble.runs import Runs
from ..trial import Trial
from .kinematics import MAX_GAP_S, Trajectory

COMPARED_ACTIVITY = "mean_speed_mm_s", "mean_speed_px_s", "mean_speed_bl_s", "moving_share"
"""The measures that do not grow with the time for which an animal was watched."""


def walking_activity(trial: Trial, runs: Runs) -> dict[str, Any]:
    """The time watched, the distance and mean speed in the trial's unit, and the share of time over the speed
    threshold. `runs` are those of the whole path. A measure that the path cannot support is None."""
    steps = _trajectory_of(trial).steps
    distance = float(steps.length_px.sum()) if len(steps.length_px) else None
    is_moving = runs.is_moving[np.isfinite(runs.speed_mm_s)]
    return {
        "watched_s": float(trial.watched_s()[-1]),
        f"distance_{trial.unit}": distance,
        f"mean_speed_{trial.unit}_s": None if distance is None else distance / float(steps.duration_s.sum()),
        "moving_share": float(is_moving.mean()) if len(is_moving) and trial.unit == "mm" else None,
    }


def crawling_activity(time_s: np.ndarray, gait: Gait, spans_s: np.ndarray) -> dict[str, Any]:
    """The time watched, the mean speed along the body, and the share of time in which the worm crawls either way.

    None of them needs the worm's place on the plate. `spans_s` is the time that each sample stands for.
    """
    activity = {"watched_s": float(spans_s.sum()), "mean_speed_bl_s": None, "moving_share": None}
    if len(time_s) < 2:
        return activity
    rows = step_rows(time_s)
    steps_s = np.diff(time_s[rows])
    followed_s = steps_s[steps_s <= LONGEST_STEP_S].sum()
    known_s = spans_s[gait.states != UNKNOWN].sum()
    if followed_s and known_s:
        activity["mean_speed_bl_s"] = float(np.abs(np.diff(gait.travel_bl[rows])).sum() / followed_s)
        activity["moving_share"] = float(spans_s[np.isin(gait.states, (FORWARD, BACKWARD))].sum() / known_s)
    return activity


def _trajectory_of(trial: Trial) -> Trajectory:
    """The trial in the form whose speed a recording's overview measures, though in the trial's own unit."""
    after_gaps = np.flatnonzero(np.diff(trial.time_s) > MAX_GAP_S + trial.interval_s) + 1
    return Trajectory(
        track=0,
        arena=0,
        time_s=trial.time_s,
        x_px=trial.xy[:, 0],
        y_px=trial.xy[:, 1],
        flags=np.zeros(len(trial.time_s), np.int32),
        is_placed=np.ones(len(trial.time_s), bool),
        stretch_starts=np.union1d(after_gaps, trial.jumps),
    )
