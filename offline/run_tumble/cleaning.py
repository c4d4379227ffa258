"""From a trial's samples to smooth, evenly stepped segments."""

from dataclasses import dataclass

import numpy as np

from ...behaviour.discretiser import Rules, new_memory, smooth
from ...behaviour.walk import Walls
from ...core.config.run_tumble import RunTumbleSettings
from ...core.errors import RigtrackError
from ..trial import Trial

DEFAULTS = RunTumbleSettings()
MAX_STEPS = 60_000_000


@dataclass(frozen=True)
class Segments:
    """Stretches of a path, end to end: segment `i` is rows `bounds[i]` to `bounds[i + 1]`."""

    time_s: np.ndarray
    xy: np.ndarray
    bounds: np.ndarray
    step_s: float

    @property
    def duration_s(self) -> float:
        return float(np.maximum(np.diff(self.bounds) - 1, 0).sum() * self.step_s)

    @property
    def labels(self) -> np.ndarray:
        """The segment of each row."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def where(self, is_kept: np.ndarray, min_segment_s: float) -> "Segments":
        """Split wherever rows are left out, and drop the pieces that are too short."""
        is_edge = np.diff(is_kept, prepend=False, append=False)
        is_edge[self.bounds] = True
        edges = np.flatnonzero(is_edge)
        lengths = np.diff(edges)
        is_piece = is_kept[edges[:-1]] & (lengths > max(min_segment_s / self.step_s - 1e-6, 1))
        if is_piece.all():
            return self
        rows = np.flatnonzero(np.repeat(is_piece, lengths))
        return Segments(
            self.time_s[rows], self.xy.take(rows, axis=0), np.r_[0, np.cumsum(lengths[is_piece])], self.step_s
        )


def clean(trial: Trial, settings: RunTumbleSettings = DEFAULTS) -> Segments:
    """Fill short gaps, split at long ones and at jumps, smooth, and put the path on steps of `settings.step_s`.

    The average is over time, not over samples, so uneven timestamps and any rate give the same path. Half a window is
    lost at each end of a segment. Short segments are kept, for the maps; `whole_arena` and `centre` drop them.
    """
    time_s, rules = np.ascontiguousarray(trial.time_s, float), Rules.of(settings)
    intervals_s = np.diff(time_s, prepend=-np.inf)
    if not (np.all(intervals_s > 0) and np.isfinite(trial.xy).all()):
        raise RigtrackError(f"The times of {trial.name} must rise and its positions be finite. Leave gaps out.")
    is_start = intervals_s > settings.max_gap_s + 1.01 * min(trial.interval_s, 1.0)
    is_start[trial.jumps] = True
    if intervals_s[~is_start].sum() > MAX_STEPS * settings.step_s:
        raise RigtrackError(f"{trial.name} is over {MAX_STEPS * settings.step_s / 3600:.0f} hours long. Split it.")
    bounds = np.r_[np.flatnonzero(is_start), len(time_s)]
    smoothed = smooth(time_s, np.ascontiguousarray(trial.xy, float), bounds, new_memory(1, rules)[0], rules)
    return Segments(*smoothed, settings.step_s)


def whole_arena(segments: Segments, settings: RunTumbleSettings = DEFAULTS) -> Segments:
    """The segments that are long enough for statistics."""
    return segments.where(np.ones(len(segments.xy), bool), settings.min_segment_s)


def centre(segments: Segments, walls: Walls, settings: RunTumbleSettings = DEFAULTS) -> Segments:
    """The parts that are clear of the walls and long enough. Leaving the centre cuts the run in progress short."""
    if not settings.wall_margin_mm:
        return whole_arena(segments, settings)
    return segments.where(walls.clearance_mm(segments.xy) > settings.wall_margin_mm, settings.min_segment_s)
