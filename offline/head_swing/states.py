"""Whether a worm crawls forward or backward, rests or is curled, for each row of a recording."""

import numpy as np
import pyarrow as pa

from ...behaviour.gait import STATE_NAMES, UNKNOWN, gait_of
from ...core.config.head_swing import HeadSwingSettings
from ...core.recording.columns import to_arrow
from ...core.recording.reader import Recording
from ..plate import rows_and_worms


def crawling_states(recording: Recording) -> pa.Array:
    """The state in each row, as the finished track shows it. Null where there is no centerline."""
    settings = recording.manifest.recorded_rig.settings_of(HeadSwingSettings)
    codes = np.full(len(recording.tracks), UNKNOWN, np.int8)
    for rows, trial in rows_and_worms(recording):
        codes[rows] = gait_of(trial.time_s, trial.lines, settings).states
    return pa.array(STATE_NAMES).take(to_arrow(codes))
