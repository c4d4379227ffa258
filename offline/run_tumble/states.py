"""Whether an animal runs or waits, for each row of a recording."""

import numpy as np
import pyarrow as pa

from ...core.config.run_tumble import RunTumbleSettings
from ...core.recording.columns import to_arrow
from ...core.recording.reader import Recording
from ..recorded_trials import rows_and_trials
from .cleaning import clean
from .runs import discretise

_STATE_NAMES = None, "wait", "run"
_UNKNOWN, _WAIT, _RUN = range(len(_STATE_NAMES))
_ROUNDING_S = 1e-9
"""A sample at the very start of a step belongs to that step, however its time was rounded."""


def run_and_wait_states(recording: Recording) -> pa.Array:
    """Run or wait for each row, as the finished track shows it. Null where the smoothed path does not reach."""
    settings = recording.manifest.recorded_rig.settings_of(RunTumbleSettings)
    codes = np.full(len(recording.tracks), _UNKNOWN, np.int8)
    for rows, trial in rows_and_trials(recording):
        runs = discretise(clean(trial, settings), settings)
        step_times_s = runs.segments.time_s
        if len(step_times_s):
            step = np.maximum(np.searchsorted(step_times_s, trial.time_s + _ROUNDING_S) - 1, 0)
            is_known = (trial.time_s >= step_times_s[0]) & np.isfinite(runs.speed_mm_s[step])
            codes[rows[is_known]] = np.where(runs.labels[step[is_known]] >= 0, _RUN, _WAIT)
    return pa.array(_STATE_NAMES).take(to_arrow(codes))
