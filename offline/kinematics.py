"""Trajectories and speeds of a recording's tracks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.tracks import Flag

SPEED_WINDOW_S = 1 / 6
"""Speed is measured over this time, because from frame to frame a fast camera measures mostly jitter."""
MAX_GAP_S = 0.5


@dataclass(frozen=True)
class Trajectory:
    """One track. A stretch is a run of its rows between which the animal's way is known."""

    track: int
    arena: int
    time_s: np.ndarray
    x_px: np.ndarray
    y_px: np.ndarray
    flags: np.ndarray
    stretch_starts: np.ndarray
    """The first row of each stretch after the first."""

    @property
    def was_seen_moving(self) -> bool:
        return not np.all(self.flags & Flag.UNCONFIRMED)

    def share_flagged(self, flag: Flag) -> float:
        return float(np.mean(self.flags & flag > 0))

    def steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The middle time, duration and length of successive steps of about `SPEED_WINDOW_S`, between real samples."""
        stretch = np.searchsorted(self.stretch_starts, np.arange(len(self.time_s)), "right")
        window = (self.time_s / SPEED_WINDOW_S + 1e-6).astype(np.int64)
        is_last = np.diff(stretch, append=-1) != 0
        rows = np.flatnonzero((np.diff(window, prepend=-1) != 0) | (np.diff(stretch, prepend=-1) != 0) | is_last)
        time_s, duration_s = self.time_s[rows], np.diff(self.time_s[rows])
        length_px = np.hypot(np.diff(self.x_px[rows]), np.diff(self.y_px[rows]))
        is_step = (np.diff(stretch[rows]) == 0) & (duration_s > SPEED_WINDOW_S / 3)
        return (time_s[:-1] + duration_s / 2)[is_step], duration_s[is_step], length_px[is_step]


def rows_by_track(track: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Divide some of a table's rows by their track, keeping their order."""
    rows = rows[np.argsort(track[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(track[rows])) + 1) if len(rows) else []


def part_of(column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rising rows of a column, with no copy if they are all of it."""
    return column if len(rows) == len(column) else column[rows]


def trajectories(tracks: pa.Table, frame_interval_s: float) -> Iterator[Trajectory]:
    """A stretch ends at a gap of over `MAX_GAP_S` beyond the frame interval, at a jump, and where the arena moved."""
    columns = [tracks[name].to_numpy() for name in ("track", "arena", "time_s", "x_px", "y_px", "flags")]
    for rows in rows_by_track(columns[0], np.arange(len(tracks))):
        track, arena, time_s, x_px, y_px, flags = (part_of(column, rows) for column in columns)
        is_break = (np.diff(time_s) > MAX_GAP_S + frame_interval_s) | (flags[1:] & (Flag.JUMPED | Flag.DISTURBED) > 0)
        yield Trajectory(int(track[0]), int(arena[0]), time_s, x_px, y_px, flags, np.flatnonzero(is_break) + 1)
