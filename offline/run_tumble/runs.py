"""A path as runs, turns and waits."""

from dataclasses import dataclass

import numpy as np

from ...behaviour.discretiser import cut
from ...behaviour.discretiser_state import Rules, new_path_states
from ...core.config.run_tumble import RunTumbleSettings
from .cleaning import DEFAULTS, Segments


@dataclass(frozen=True)
class Runs:
    """A path's segments, with the runs that they were cut into and the turn and the wait after each run."""

    segments: Segments
    speed_mm_s: np.ndarray
    """The speed of the step from each point, averaged over the speed window. NaN at a segment's last point."""
    is_moving: np.ndarray
    """Whether the step from each point is fast enough. A run too short to count is moving, but in no run."""
    rows: np.ndarray
    """Each run's first and last point."""
    turn_after_rad: np.ndarray
    wait_after_s: np.ndarray
    """The turn and the wait after each run. Both are NaN for the last run of a segment."""

    @property
    def run_times_s(self) -> np.ndarray:
        """The duration of each run. As in the paper, runs that a segment's end cuts short are included."""
        return (self.rows[:, 1] - self.rows[:, 0]) * self.segments.step_s

    @property
    def turns_rad(self) -> np.ndarray:
        """The turns between successive runs."""
        return self.turn_after_rad[np.isfinite(self.turn_after_rad)]

    @property
    def waits_s(self) -> np.ndarray:
        """The waits between successive runs. A wait is 0 where one run follows another at once."""
        return self.wait_after_s[np.isfinite(self.wait_after_s)]

    @property
    def labels(self) -> np.ndarray:
        """The run of the step from each point, or -1."""
        changes = np.zeros(len(self.speed_mm_s) + 1, np.int64)
        numbers_from_1 = np.arange(1, len(self.rows) + 1)
        changes[self.rows[:, 0]] += numbers_from_1
        changes[self.rows[:, 1]] -= numbers_from_1
        return np.cumsum(changes[:-1]) - 1


def discretise(segments: Segments, settings: RunTumbleSettings = DEFAULTS) -> Runs:
    """Cut a path into runs: stretches that are fast, straight and long enough. The rest is waiting.

    Turns under the threshold with no wait are invisible and short runs vanish, so run times come out too long and
    turns too wide. `correction.correct` removes that bias.
    """
    (state,) = new_path_states(1)
    speed_mm_s, rows, turns_rad, waits_s = cut(segments.xy, segments.bounds, state, Rules.of(settings))
    return Runs(
        segments=segments,
        speed_mm_s=speed_mm_s,
        is_moving=speed_mm_s >= settings.speed_threshold_mm_s,
        rows=rows,
        turn_after_rad=turns_rad,
        wait_after_s=waits_s,
    )
