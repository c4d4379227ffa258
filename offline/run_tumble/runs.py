"""A path as runs, turns and waits."""

from dataclasses import dataclass

import numpy as np

from ...behaviour.discretiser import Rules, cut, new_memory
from ...core.config.run_tumble import RunTumbleSettings
from .cleaning import DEFAULTS, Segments


@dataclass(frozen=True)
class Runs:
    segments: Segments
    speed_mm_s: np.ndarray
    """Of the step from each point, averaged over the speed window. NaN at a segment's last point."""
    is_moving: np.ndarray
    """For the step from each point. A run too short to count is moving, but in no run."""
    rows: np.ndarray
    """Each run's first and last point."""
    turn_after_rad: np.ndarray
    wait_after_s: np.ndarray
    """For each run; NaN where its segment ends before another."""

    @property
    def run_times_s(self) -> np.ndarray:
        """As in the paper, these include the runs that a segment's end cuts short."""
        return (self.rows[:, 1] - self.rows[:, 0]) * self.segments.step_s

    @property
    def turns_rad(self) -> np.ndarray:
        return self.turn_after_rad[np.isfinite(self.turn_after_rad)]

    @property
    def waits_s(self) -> np.ndarray:
        """Between successive runs; 0 where one follows another at once."""
        return self.wait_after_s[np.isfinite(self.wait_after_s)]

    @property
    def labels(self) -> np.ndarray:
        """The run of the step from each point, or -1."""
        marks = np.zeros(len(self.speed_mm_s) + 1, np.int64)
        numbers = np.arange(1, len(self.rows) + 1)
        marks[self.rows[:, 0]] += numbers
        marks[self.rows[:, 1]] -= numbers
        return np.cumsum(marks[:-1]) - 1


def discretise(segments: Segments, settings: RunTumbleSettings = DEFAULTS) -> Runs:
    """Cut a path into runs: stretches that are fast, straight and long enough. The rest is waiting.

    Turns under the threshold with no wait are invisible and short runs vanish, so run times come out too long and
    turns too wide. `correction.correct` removes that bias.
    """
    rules = Rules.of(settings)
    speed_mm_s, rows, turns, waits = cut(segments.xy, segments.bounds, new_memory(1, rules)[0], rules)
    return Runs(segments, speed_mm_s, speed_mm_s >= settings.speed_threshold_mm_s, rows, turns, waits)
