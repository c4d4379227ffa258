"""Trajectories and speeds of a recording's tracks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.recording.reader import Recording
from ...core.tracks import Flag
from ..trial import Trial
from .steadying import steadied

SPEED_WINDOW_S = 1 / 6
"""Speed is measured over this time, because from frame to frame a fast camera measures mostly jitter."""
MAX_GAP_S = 0.5
NEGLIGIBLE_JITTER = 0.05
"""If jitter makes no more than this share of the distance, positions are not averaged, which would cut corners."""
MEDIAN_ABSOLUTE_NORMAL = 0.6745
"""The median of the absolute values of normal noise, in standard deviations."""

_SHORTEST_STEP_S = SPEED_WINDOW_S / 3
"""A shorter step, as at the end of a stretch, would measure mostly jitter."""
_LONGEST_TRIPLE_S = 0.7 * SPEED_WINDOW_S
"""Jitter is measured on three successive samples that span less than this, in which an animal goes nearly straight."""
_MOST_SAMPLES = 10_000
"""So many are enough for a median."""
_TOO_FEW_TRIPLES = 10
_WINDOW_SLACK = 1e-6
"""A sample on the boundary of two windows belongs to the later one, whatever the rounding."""


class Steps(NamedTuple):
    """An animal's successive steps of about `SPEED_WINDOW_S`."""

    middle_s: np.ndarray
    duration_s: np.ndarray
    length_px: np.ndarray
    jitter_share: float
    """Roughly how much of the sum of the lengths is jitter."""


class _Samples(NamedTuple):
    time_s: np.ndarray
    x_px: np.ndarray
    y_px: np.ndarray


@dataclass(frozen=True)
class Trajectory:
    """One track, with the scene's moves taken out. A stretch is a run of rows between which the path is known."""

    track: int
    arena: int
    time_s: np.ndarray
    x_px: np.ndarray
    y_px: np.ndarray
    flags: np.ndarray
    is_placed: np.ndarray
    """False for a row whose place is not known, because the scene was moving."""
    stretch_starts: np.ndarray
    """The first row of each stretch after the first."""
    body_length_px: float | None
    """None if it is not known."""

    @property
    def was_seen_moving(self) -> bool:
        return not np.all(self.flags & Flag.UNCONFIRMED)

    def share_flagged(self, flag: Flag) -> float:
        """The share of the rows that have this flag."""
        return float(np.mean(self.flags & flag > 0))

    @cached_property
    def jitter_px(self) -> float:
        """The standard deviation of the noise that is independent from frame to frame.

        It is 0 where too few frames fall in a step to tell noise from movement.
        """
        placed = np.flatnonzero(self.is_placed)
        middles = np.arange(1, len(placed) - 1, 1 + len(placed) // _MOST_SAMPLES)
        triples = placed[middles[:, None] + (-1, 0, 1)]
        triples = triples[np.ptp(self.time_s[triples], axis=1) < _LONGEST_TRIPLE_S]
        if len(triples) <= _TOO_FEW_TRIPLES:
            return 0.0
        # A second difference has the weights 1, -2 and 1, and so six times the variance of a sample.
        second_differences = np.diff([self.x_px[triples], self.y_px[triples]], 2)
        return float(np.median(np.abs(second_differences)) / (MEDIAN_ABSOLUTE_NORMAL * np.sqrt(6)))

    @cached_property
    def steps(self) -> Steps:
        """The steps between real samples or, if jitter would lengthen those, between the mean positions of windows."""
        placed = np.flatnonzero(self.is_placed)
        stretch = np.searchsorted(self.stretch_starts, placed, "right")
        samples = _Samples(part_of(self.time_s, placed), part_of(self.x_px, placed), part_of(self.y_px, placed))
        window = (samples.time_s / SPEED_WINDOW_S + _WINDOW_SLACK).astype(np.int64)
        starts_window = (np.diff(window, prepend=-1) != 0) | (np.diff(stretch, prepend=-1) != 0)
        ends_stretch = np.diff(stretch, append=-1) != 0

        rows = np.flatnonzero(starts_window | ends_stretch)
        steps = _steps_between(_Samples(*(column[rows] for column in samples)), stretch[rows], self.jitter_px)
        if steps.jitter_share <= NEGLIGIBLE_JITTER:
            return steps

        first_rows = np.flatnonzero(starts_window)
        counts = np.diff(first_rows, append=len(placed))
        means = _Samples(*(np.add.reduceat(column, first_rows) / counts for column in samples))
        jitter_of_means_px = self.jitter_px * np.sqrt(np.mean(1 / counts))
        return _steps_between(means, stretch[first_rows], jitter_of_means_px)


def _steps_between(samples: _Samples, stretch: np.ndarray, jitter_px: float) -> Steps:
    """The steps between successive samples of the same stretch."""
    duration_s = np.diff(samples.time_s)
    is_step = (np.diff(stretch) == 0) & (duration_s > _SHORTEST_STEP_S)
    middle_s = samples.time_s[:-1] + duration_s / 2
    length_px = np.hypot(np.diff(samples.x_px), np.diff(samples.y_px))[is_step]
    # Jitter in two coordinates at both ends adds four times its variance to a squared length.
    true_length_px = np.sqrt(np.maximum(length_px**2 - 4 * jitter_px**2, 0))
    total_px = length_px.sum()
    jitter_share = 1 - true_length_px.sum() / total_px if total_px else 0.0
    return Steps(middle_s[is_step], duration_s[is_step], length_px, float(jitter_share))


def rows_by_track(track: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Divide some of a table's rows by their track, keeping their order."""
    if not len(rows):
        return []
    rows = rows[np.argsort(track[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(track[rows])) + 1)


def part_of(column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values of a column in these rising rows, with no copy if the rows are all of the column."""
    return column if len(rows) == len(column) else column[rows]


def trajectories(recording: Recording, frame_interval_s: float) -> Iterator[Trajectory]:
    """Yield the trajectory of each of a recording's tracks.

    A stretch ends at a jump, where the scene changed in a way that was not measured, and at a gap of over `MAX_GAP_S`
    beyond the frame interval.
    """
    tracks = recording.tracks
    track = tracks["track"].to_numpy()
    arena = tracks["arena"].to_numpy()
    all_times_s = tracks["time_s"].to_numpy()
    all_flags = tracks["flags"].to_numpy()
    all_lengths_px = tracks["length_px"].to_numpy()
    positions = steadied(recording)
    for rows in rows_by_track(track, np.arange(len(tracks))):
        time_s = part_of(all_times_s, rows)
        flags = part_of(all_flags, rows)
        follows_gap = np.diff(time_s) > MAX_GAP_S + frame_interval_s
        follows_unknown_step = (flags & Flag.JUMPED > 0) | part_of(positions.is_doubtful, rows)
        yield Trajectory(
            track=int(track[rows[0]]),
            arena=int(arena[rows[0]]),
            time_s=time_s,
            x_px=part_of(positions.x_px, rows),
            y_px=part_of(positions.y_px, rows),
            flags=flags,
            is_placed=part_of(positions.is_placed, rows),
            stretch_starts=np.flatnonzero(follows_gap | follows_unknown_step[1:]) + 1,
            body_length_px=float(np.median(all_lengths_px[rows[:: 1 + len(rows) // _MOST_SAMPLES]])) or None,
        )


def trajectory_of(trial: Trial) -> Trajectory:
    """A trial as a trajectory, so that its speed is measured as a track's is. Lengths stay in the trial's own unit."""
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
        body_length_px=trial.body_length,
    )
