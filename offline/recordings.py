"""Opening a recording for analysis."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..behaviour.hindsight import settle
from ..core.recording.journal import to_arrow
from ..core.recording.manifest import Manifest
from ..core.recording.reader import Recording
from ..core.run_tumble_settings import RunTumbleSettings
from .recorded_trials import rows_and_trials
from .run_tumble.cleaning import clean
from .run_tumble.runs import discretise


def open_recording(folder: Path | str) -> Recording:
    """Read a recording. One that was cut off or is still running reads like any other, up to its last saved frame."""
    recording = Recording.read(Path(folder), settle)
    manifest = recording.manifest
    if manifest.ending == "cut_off" and is_of_ants(manifest) and manifest.mm_per_px:
        column = recording.tracks.column_names.index("state")
        return replace(recording, tracks=recording.tracks.set_column(column, "state", _states(recording)))
    return recording


def is_of_ants(manifest: Manifest) -> bool:
    return manifest.rig["tracking"]["animal"] == "ant"


def run_tumble_settings(manifest: Manifest) -> RunTumbleSettings:
    """The settings with which it was recorded."""
    recorded = manifest.rig.get("run_tumble", {})
    return RunTumbleSettings(**{key: recorded[key] for key in RunTumbleSettings.model_fields if key in recorded})


def _states(recording: Recording) -> pa.Array:
    """Run or wait for each row, as the finished track shows it. Null where the smoothed path does not reach."""
    settings, codes = run_tumble_settings(recording.manifest), np.zeros(len(recording.tracks), np.int8)
    for rows, trial in rows_and_trials(recording):
        runs = discretise(clean(trial, settings), settings)
        if len(times_s := runs.segments.time_s):
            step = np.maximum(np.searchsorted(times_s, trial.time_s + 1e-9) - 1, 0)
            is_known = (trial.time_s >= times_s[0]) & np.isfinite(runs.speed_mm_s[step])
            codes[rows] = is_known * (1 + (runs.labels[step] >= 0))
    return pa.array([None, "wait", "run"]).take(to_arrow(codes))
