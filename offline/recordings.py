"""Opening a recording for analysis."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from ..behaviour.gait import STATE_NAMES, gait_of
from ..behaviour.hindsight import settle
from ..core.config.head_swing import HeadSwingSettings
from ..core.config.run_tumble import RunTumbleSettings
from ..core.recording.columns import points_of, to_arrow, with_columns
from ..core.recording.manifest import Manifest
from ..core.recording.reader import Recording
from .editing import edited
from .motion.kinematics import rows_by_track
from .plate import rows_and_worms
from .recorded_trials import rows_and_trials
from .run_tumble.cleaning import clean
from .run_tumble.runs import discretise
from .trial import body_centre

AnalysisSettings = TypeVar("AnalysisSettings", RunTumbleSettings, HeadSwingSettings)


def open_recording(folder: Path | str) -> Recording:
    """Read a recording, with its edits. One that was cut off or is still running reads like any other, up to its last
    saved frame."""
    return with_edits(settled(Recording.read(Path(folder))))


def open_for_report(folder: Path) -> Recording:
    """Without the columns that no report needs, which are half of a long recording's memory."""
    recording = Recording.read(folder)
    unneeded = ["camera_frame", "camera_time_s", "grabbed_ns", "animals"]
    if recording.tracks["points_x_px"].null_count == len(recording.tracks) and animal_of(recording.manifest) != "worm":
        unneeded += [name for name in recording.frames.column_names if name.startswith("origin")]
    recording = replace(recording, frames=recording.frames.drop_columns(unneeded))
    pa.default_memory_pool().release_unused()
    recording = with_edits(settled(recording))
    recording = replace(recording, tracks=recording.tracks.drop_columns(["area_px", "width_px", "confidence"]))
    pa.default_memory_pool().release_unused()
    return recording


def settled(recording: Recording) -> Recording:
    """With the benefit of hindsight, which a finished recording has had already."""
    if recording.manifest.ended_utc:
        return recording
    tracks = settle(recording.tracks, recording.events)
    recording = replace(recording, tracks=tracks.append_column("state", pa.nulls(len(tracks), pa.string())))
    return _with_states(_with_steady_centres(recording) if recording.manifest.skeleton else recording)


def with_edits(recording: Recording) -> Recording:
    changed = edited(recording)
    is_rescaled = changed.manifest.mm_per_px != recording.manifest.mm_per_px
    return _with_states(changed) if is_rescaled and animal_of(changed.manifest) == "ant" else changed


def animal_of(manifest: Manifest) -> str:
    return manifest.rig["tracking"]["animal"]


def recorded_settings(manifest: Manifest, kind: type[AnalysisSettings]) -> AnalysisSettings:
    """An analysis's settings as they were in the rig file."""
    recorded = manifest.rig.get("run_tumble" if kind is RunTumbleSettings else "head_swing", {})
    return kind(**{key: recorded[key] for key in kind.model_fields if key in recorded})


def _with_steady_centres(recording: Recording) -> Recording:
    """The mean of the keypoints that were found jumps whenever one drops out."""
    tracks, points = recording.tracks, points_of(recording.tracks)
    time_s, x, y = (tracks[name].to_numpy().copy() for name in ("time_s", "x_px", "y_px"))
    for rows in rows_by_track(tracks["track"].to_numpy(), np.arange(len(tracks))):
        centres = body_centre(time_s[rows], points[rows].astype(float))
        is_known = np.isfinite(centres[:, 0])
        x[rows[is_known]], y[rows[is_known]] = centres[is_known].T
    return replace(recording, tracks=with_columns(tracks, x_px=x, y_px=y))


def _with_states(recording: Recording) -> Recording:
    animal = animal_of(recording.manifest)
    if animal != "worm" and not (animal == "ant" and recording.manifest.mm_per_px):
        return recording
    states = _worm_states(recording) if animal == "worm" else _ant_states(recording)
    return replace(recording, tracks=with_columns(recording.tracks, state=states))


def _worm_states(recording: Recording) -> pa.Array:
    settings, codes = recorded_settings(recording.manifest, HeadSwingSettings), np.zeros(len(recording.tracks), np.int8)
    for rows, trial in rows_and_worms(recording):
        codes[rows] = gait_of(trial.time_s, trial.lines, settings).states
    return pa.array(STATE_NAMES).take(to_arrow(codes))


def _ant_states(recording: Recording) -> pa.Array:
    """Run or wait for each row, as the finished track shows it. Null where the smoothed path does not reach."""
    settings, codes = recorded_settings(recording.manifest, RunTumbleSettings), np.zeros(len(recording.tracks), np.int8)
    for rows, trial in rows_and_trials(recording):
        runs = discretise(clean(trial, settings), settings)
        if len(times_s := runs.segments.time_s):
            step = np.maximum(np.searchsorted(times_s, trial.time_s + 1e-9) - 1, 0)
            is_known = (trial.time_s >= times_s[0]) & np.isfinite(runs.speed_mm_s[step])
            codes[rows] = is_known * (1 + (runs.labels[step] >= 0))
    return pa.array([None, "wait", "run"]).take(to_arrow(codes))
