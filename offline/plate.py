"""Positions on the plate, for a worm that was filmed while the plate or the stage moved."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..behaviour.gait import gait_of
from ..core.config.head_swing import HeadSwingSettings
from ..core.errors import RigtrackError
from ..core.recording.columns import points_of, to_arrow, with_columns
from ..core.recording.reader import Recording
from ..core.tracks import Flag
from .motion.kinematics import rows_by_track
from .tables import read_table
from .worm_trial import WormTrial

STAGE_SLACK_S = 1.0
"""A stage table holds for this long before its first row and after its last."""


@dataclass(frozen=True)
class Stage:
    """Where on the plate the picture's origin was. Between its rows it moves in a straight line."""

    time_s: np.ndarray
    xy_mm: np.ndarray

    @classmethod
    def read(cls, path: Path | str) -> "Stage":
        table, *others = read_table(path)
        if table.unit != "mm":
            raise RigtrackError(f"{path} does not say that it is in millimetres. Call its columns x_mm and y_mm.")
        if others:
            raise RigtrackError(f"{path} has several tracks, but a stage has one. Remove the column called track.")
        return cls(table.time_s, table.xy)

    def at(self, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of x and y, and whether the table covers each time."""
        is_covered = (time_s >= self.time_s[0] - STAGE_SLACK_S) & (time_s <= self.time_s[-1] + STAGE_SLACK_S)
        return np.column_stack([np.interp(time_s, self.time_s, axis) for axis in self.xy_mm.T]), is_covered

    def check_covers(self, time_s: np.ndarray) -> None:
        if len(time_s) and not self.at(time_s)[1].any():
            raise RigtrackError(
                f"The stage table runs from {self.time_s[0]:g} to {self.time_s[-1]:g} s, and the tracks from "
                f"{time_s.min():g} to {time_s.max():g} s. Count its time_s from the start of the recording."
            )

    def place(self, trial: WormTrial) -> WormTrial:
        """A trial whose lines are in the picture, put on the plate."""
        if trial.unit != "mm":
            raise RigtrackError(f"A stage table is in millimetres, and {trial.name} in pixels. Give --mm-per-px.")
        self.check_covers(trial.time_s)
        origin_mm, is_covered = self.at(trial.time_s)
        return replace(trial, lines=trial.lines + origin_mm[:, None], is_placed=trial.is_placed & is_covered)


def origins_px(recording: Recording, mm_per_px: float | None, stage: Stage | None) -> tuple[np.ndarray, np.ndarray]:
    """The picture's origin for each row of the tracks, from where it was at first, and whether that is known.

    Without a stage table it is what the tracker measured. Where that saw no marks, the plate is taken to stand still.
    """
    if stage:
        if not mm_per_px:
            raise RigtrackError("A stage table is in millimetres, and the recording has no scale. Give --mm-per-px.")
        stage.check_covers(time_s := recording.tracks["time_s"].to_numpy())
        origin_mm, is_covered = stage.at(time_s)
        return (origin_mm - stage.at(np.zeros(1))[0]) / mm_per_px, is_covered
    frames = recording.tracks["frame"].to_numpy()
    return measured_origins_px(recording)[frames], np.ones(len(frames), bool)


def measured_origins_px(recording: Recording) -> np.ndarray:
    """The picture's origin on the plate for each frame: the latest that the tracker had measured, or else 0."""
    if "origin_x_px" not in recording.frames.column_names:  # Format 1 has none.
        return np.zeros((len(recording.frames), 2))
    measured = np.column_stack([recording.frames[f"origin_{axis}_px"].to_numpy() for axis in "xy"])
    latest = np.maximum.accumulate(np.arange(1, len(measured) + 1) * np.isfinite(measured[:, 0]))
    return np.vstack([(0, 0), measured])[latest]


def rows_and_worms(
    recording: Recording, mm_per_px: float | None = None, stage: Stage | None = None
) -> Iterator[tuple[np.ndarray, WormTrial]]:
    """A trial for each track that has centerlines, with the rows of the tracks that it was made from."""
    tracks, scale = recording.tracks, mm_per_px or recording.manifest.mm_per_px
    origin_px, is_placed = origins_px(recording, scale, stage)
    track, time_s, flags, sureness = (
        tracks[name].to_numpy() for name in ("track", "time_s", "flags", "head_confidence")
    )
    has_points, body = tracks["points_x_px"].is_valid().to_numpy(), tracks.select(["points_x_px", "points_y_px"])
    for rows in rows_by_track(track, np.flatnonzero(has_points)):
        points = points_of(body.take(to_arrow(rows))) + origin_px[rows, None]
        points *= scale or 1.0
        trial = WormTrial.of_points(
            recording.track_name(int(track[rows[0]])),
            time_s[rows],
            points,
            is_usable=flags[rows] & (Flag.TOUCHING | Flag.AT_EDGE | Flag.JUMPED | Flag.UNCONFIRMED) == 0,
            is_placed=is_placed[rows],
            unit="mm" if scale else "px",
            head_confidence=float(sureness[rows].mean()) if np.isfinite(sureness[rows[0]]) else None,
            track=int(track[rows[0]]),
        )
        yield rows[np.searchsorted(time_s[rows], trial.time_s)], trial


def worms_of_recording(
    recording: Recording, mm_per_px: float | None = None, stage: Stage | None = None
) -> list[WormTrial]:
    """A trial for each track that has centerlines and was seen to move, on the plate."""
    is_alive = recording.tracks["flags"].to_numpy() & Flag.UNCONFIRMED == 0
    return [trial for rows, trial in rows_and_worms(recording, mm_per_px, stage) if is_alive[rows].any()]


def on_plate(
    recording: Recording, settings: HeadSwingSettings, mm_per_px: float | None, stage: Stage | None
) -> Recording:
    """The recording with its centroids on the plate, flagged as disturbed where their place is not known."""
    tracks: pa.Table = recording.tracks
    origin_px, is_placed = origins_px(recording, mm_per_px or recording.manifest.mm_per_px, stage)
    for rows, trial in rows_and_worms(recording, mm_per_px, stage):
        is_placed[rows] &= ~gait_of(trial.time_s, trial.lines, settings).is_adrift
    x, y, flags = (tracks[name].to_numpy() for name in ("x_px", "y_px", "flags"))
    events = recording.events
    if stage:  # Its table has the moves that a model's tracker saw, which must not be taken out twice.
        events = [event for event in events if event.kind != "scene_moved"]
        flags = flags & ~np.int32(Flag.DISTURBED)
    flags = np.where(is_placed, flags, flags | np.int32(Flag.DISTURBED))
    tracks = with_columns(tracks, x_px=x + origin_px[:, 0], y_px=y + origin_px[:, 1], flags=flags)
    return replace(recording, tracks=tracks, events=events)
