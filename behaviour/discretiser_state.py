"""The settings that the discretiser's kernels take, and the records in which they keep their state between samples."""

import math
from typing import NamedTuple

import numpy as np

from ..core.config.run_tumble import RunTumbleSettings
from ..core.jit import Records

INTERVAL_TOLERANCE = 1.01
"""A gap is measured beyond the usual frame interval, which is allowed this factor for rounding in the timestamps."""


class Rules(NamedTuple):
    """`RunTumbleSettings` in the form that kernels take, with its durations counted in steps."""

    step_s: float
    smoothing_steps: int
    speed_steps: int
    """Odd, so that the speed window has a middle step."""
    speed_threshold_mm_s: float
    cos_turn_threshold: float
    min_run_steps: int
    min_run_mm: float
    run_fit_min_s: float
    wait_fit_min_s: float
    wait_fit_max_s: float

    @classmethod
    def of(cls, settings: RunTumbleSettings) -> "Rules":
        speed_steps = settings.steps(settings.speed_window_s)
        if speed_steps % 2 == 0:
            speed_steps += 1
        return cls(
            step_s=settings.step_s,
            smoothing_steps=settings.steps(settings.smoothing_s),
            speed_steps=speed_steps,
            speed_threshold_mm_s=settings.speed_threshold_mm_s,
            cos_turn_threshold=math.cos(math.radians(settings.turn_threshold_deg)),
            min_run_steps=settings.steps(settings.min_run_s),
            min_run_mm=settings.min_run_mm,
            run_fit_min_s=settings.run_fit_min_s,
            wait_fit_min_s=settings.wait_fit_min_s,
            wait_fit_max_s=settings.wait_fit_max_s,
        )


PATH_STATE = np.dtype(
    [
        # Smoothing. The position is integrated over each step, and a smoothed point is the mean over a window of steps.
        ("start_s", "f8"),  # When the segment began.
        ("reached_s", "f8"),  # How far the integration has come along the path.
        ("reached_x", "f8"),
        ("reached_y", "f8"),
        ("step_integral_x", "f8"),  # Over the step in progress.
        ("step_integral_y", "f8"),
        ("window_integral_x", "f8"),  # Over the steps in the smoothing window.
        ("window_integral_y", "f8"),
        ("integrated_steps", "i8"),
        ("smoothed_x", "f8"),  # The newest smoothed point.
        ("smoothed_y", "f8"),
        # Classifying steps as running or waiting, which lags half a speed window behind the newest smoothed point.
        ("smoothed_points", "i8"),
        ("classified_steps", "i8"),
        ("x", "f8"),  # The end of the step that was classified last.
        ("y", "f8"),
        ("speed", "f8"),  # That step's speed, averaged over the speed window.
        # The run in progress.
        ("run_steps", "i8"),  # 0 if there is none.
        ("run_start_x", "f8"),
        ("run_start_y", "f8"),
        # The run that ended last.
        ("runs_in_segment", "i8"),
        ("ended_first", "i8"),  # Its first and last point, counted from the start of the segment.
        ("ended_last", "i8"),
        ("ended_x", "f8"),  # Where it ended.
        ("ended_y", "f8"),
        ("wait_s", "f8"),  # The wait before it.
        ("turn_rad", "f8"),  # The turn before the run before it. A turn is known only once the next chord has ended.
        # The last vertex, which lies midway between two runs, and the chord that leads to it from the one before.
        ("vertex_x", "f8"),
        ("vertex_y", "f8"),
        ("chord_x", "f8"),
        ("chord_y", "f8"),
    ]
)
"""How far the discretiser has got with one animal's path. Lengths are in millimetres."""

TALLY = np.dtype(
    [
        ("runs", "f8"),
        ("fitted_runs", "f8"),  # Those that are long enough for the fit.
        ("run_time_sum_s", "f8"),
        ("run_time_s", "f8"),
        ("turns", "f8"),
        ("cos_turn_sum", "f8"),
        ("turn_kappa", "f8"),
        ("waits", "f8"),  # Those within the bounds of the fit.
        ("log_wait_sum", "f8"),
        ("wait_exponent", "f8"),
    ]
)
"""One live animal's counts and sums of runs, turns and waits, each followed by the estimate that they give."""


def new_path_states(count: int) -> Records:
    """States of paths that have no sample yet."""
    states = np.zeros(count, PATH_STATE)
    states["reached_s"] = -np.inf
    return states
