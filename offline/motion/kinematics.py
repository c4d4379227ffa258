"""Trajectories and speeds of a recording's tracks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.recording.reader import Recording
from ...core.tracks import Flag
from .steadying import steadied

SPEED_WINDOW_S = 1 / 6
"""Speed is measured over this time, because from frame to frame a fast camera measures mostly jitter."""
MAX_GAP_S = 0.5
NEGLIGIBLE_JITTER = 0.05


class Steps(NamedTuple):
    """Successive ones of about `SPEED_WINDOW_S`."""

    middle_s: np.ndarray
    duration_s: np.ndarray
    length_px: np.ndarray
    jitter_share: float
    """Roughly how much of their sum is jitter."""


@dataclass(frozen=True)
class Trajectory:
    """One track, steadied. A stretch is a run of its rows between which the animal's way is known."""

    track: int
    arena: int
    time_s: np.ndarray
    x_px: np.ndarray
    y_px: np.ndarray
    flags: np.ndarray
    is_placed: np.ndarray
    stretch_starts: np.ndarray
    """The first row of each stretch after the first."""

    @property
    def was_seen_moving(self) -> bool:
        return not np.all(self.flags & Flag.UNCONFIRMED)

    def share_flagged(self, flag: Flag) -> float:
        return float(np.mean(self.flags & flag > 0))

    @cached_property
    def jitter_px(self) -> float:
        """The standard deviation of what is independent from frame to frame. 0 where too few frames fall in a step to
        tell that from movement."""
        rows = np.flatnonzero(self.is_placed)
        rows = rows[np.arange(1, len(rows) - 1, 1 + len(rows) // 10_000)[:, None] + (-1, 0, 1)]
        rows = rows[np.ptp(self.time_s[rows], axis=1) < 0.7 * SPEED_WINDOW_S]
        bends = np.diff([self.x_px[rows], self.y_px[rows]], 2)
        return float(np.median(np.abs(bends)) / (0.6745 * np.sqrt(6))) if len(rows) > 10 else 0.0

    @cached_property
    def steps(self) -> Steps:
        """Between real samples; or, if jitter would lengthen those, between the mean positions of successive steps."""
        placed = np.flatnonzero(self.is_placed)
        stretch = np.searchsorted(self.stretch_starts, placed, "right")
        samples = [part_of(column, placed) for column in (self.time_s, self.x_px, self.y_px)]
        window = (samples[0] / SPEED_WINDOW_S + 1e-6).astype(np.int64)
        is_first = (np.diff(window, prepend=-1) != 0) | (np.diff(stretch, prepend=-1) != 0)
        rows = np.flatnonzero(is_first | (np.diff(stretch, append=-1) != 0))
        steps = _steps([column[rows] for column in samples], stretch[rows], self.jitter_px)
        if steps.jitter_share <= NEGLIGIBLE_JITTER:
            return steps
        counts = np.diff(rows := np.flatnonzero(is_first), append=len(placed))
        means = [np.add.reduceat(column, rows) / counts for column in samples]
        return _steps(means, stretch[rows], self.jitter_px * np.sqrt(np.mean(1 / counts)))


def _steps(ends: list[np.ndarray], stretch: np.ndarray, jitter_px: float) -> Steps:
    time_s, x, y = ends
    duration_s, length_px = np.diff(time_s), np.hypot(np.diff(x), np.diff(y))
    is_step = (np.diff(stretch) == 0) & (duration_s > SPEED_WINDOW_S / 3)
    length_px = length_px[is_step]
    true_px = np.sqrt(np.maximum(length_px**2 - 4 * jitter_px**2, 0))
    share = 1 - true_px.sum() / total if (total := length_px.sum()) else 0.0
    return Steps((time_s[:-1] + duration_s / 2)[is_step], duration_s[is_step], length_px, float(share))


def rows_by_track(track: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Divide some of a table's rows by their track, keeping their order."""
    rows = rows[np.argsort(track[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(track[rows])) + 1) if len(rows) else []


def part_of(column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rising rows of a column, with no copy if they are all of it."""
    return column if len(rows) == len(column) else column[rows]


def trajectories(recording: Recording, frame_interval_s: float) -> Iterator[Trajectory]:
    """A stretch ends at a jump, where the scene changed in a way that was not measured, and at a gap of over
    `MAX_GAP_S` beyond the frame interval."""
    tracks = recording.tracks
    columns = [*(tracks[name].to_numpy() for name in ("track", "arena", "time_s", "flags")), *steadied(recording)]
    for rows in rows_by_track(columns[0], np.arange(len(tracks))):
        track, arena, time_s, flags, x_px, y_px, is_placed, is_doubtful = (part_of(column, rows) for column in columns)
        is_break = np.diff(time_s) > MAX_GAP_S + frame_interval_s
        is_break |= ((flags & Flag.JUMPED > 0) | is_doubtful)[1:]
        yield Trajectory(
            int(track[0]), int(arena[0]), time_s, x_px, y_px, flags, is_placed, np.flatnonzero(is_break) + 1
        )
