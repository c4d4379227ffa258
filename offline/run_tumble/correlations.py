"""How far an animal gets, and how soon it forgets its direction, against the time that has passed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.config.run_tumble import RunTumbleSettings
from ...core.jit import long_kernel
from .cleaning import DEFAULTS, Segments
from .runs import Runs

MSD_LAGS = 36
_SHORTEST_LAG_STEPS = 2
_LEAST_FITTED_LAGS = 3
"""An exponential with a free amplitude goes through any two points."""


class Curve(NamedTuple):
    """A mean over pairs of points against their lag. It is kept as sums and counts, so that curves can be pooled."""

    lag_s: np.ndarray
    total: np.ndarray
    pairs: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        """The mean at each lag, or NaN where there is no pair."""
        return self.total / np.where(self.pairs > 0, self.pairs, np.nan)


class Directions(NamedTuple):
    """The directions of some of a path's steps. Two steps are compared only if they are in the same group."""

    cos: np.ndarray
    sin: np.ndarray
    groups: np.ndarray


def pool(curves: Sequence[Curve]) -> Curve:
    """Join curves at the same lags into one, in which every pair of points counts alike."""
    total = np.sum([curve.total for curve in curves], axis=0)
    pairs = np.sum([curve.pairs for curve in curves], axis=0)
    return Curve(curves[0].lag_s, total, pairs)


def mean_squared_displacement(segments: Segments, max_lag_s: float = DEFAULTS.msd_max_lag_s) -> Curve:
    """The MSD at logarithmic lags from two steps, over all pairs of points in one segment. Waits are included."""
    longest_lag_steps = max(max_lag_s / segments.step_s, _SHORTEST_LAG_STEPS)
    lags = np.unique(np.geomspace(_SHORTEST_LAG_STEPS, longest_lag_steps, MSD_LAGS).round().astype(np.int64))
    total, pairs = _sum_squared_displacements(segments.xy, segments.bounds, lags)
    return Curve(lags * segments.step_s, total, pairs)


def ballistic_speed_mm_s(segments: Segments, settings: RunTumbleSettings = DEFAULTS) -> float:
    """The v of a least-squares fit of MSD = v²t² at short lags. Waits and turns put it below the running speed."""
    curve = mean_squared_displacement(segments, settings.ballistic_max_lag_s)
    has_pairs = curve.pairs > 0
    if not has_pairs.any():
        return math.nan
    lag_s = curve.lag_s[has_pairs]
    return math.sqrt(curve.mean[has_pairs] @ lag_s**2 / np.sum(lag_s**4))


def persistence_curve(runs: Runs, settings: RunTumbleSettings = DEFAULTS) -> Curve:
    """⟨cos Δθ⟩ with the waiting steps deleted and the rest joined, so that a lag counts moving time."""
    return _direction_curve(moving_directions(runs), settings)


def within_run_curve(runs: Runs, settings: RunTumbleSettings = DEFAULTS) -> Curve:
    """⟨cos Δθ⟩ between steps of one run. Its decay rate is the rotational diffusion coefficient."""
    return _direction_curve(Directions(*_grouped_directions(runs.segments.xy, runs.labels)), settings)


def decay_rate_per_s(curve: Curve) -> float:
    """The decay rate of an exponential with a free amplitude that is fitted to a curve.

    The logarithm is fitted, with the weights that make this a least-squares fit of the curve itself.
    """
    is_usable = curve.mean > 0
    if is_usable.sum() < _LEAST_FITTED_LAGS:
        return math.nan
    values = curve.mean[is_usable]
    slope_per_s, _ = np.polyfit(curve.lag_s[is_usable], np.log(values), deg=1, w=values)
    return float(-slope_per_s)


def moving_directions(runs: Runs) -> Directions:
    """The directions of the moving steps, grouped by segment."""
    groups = np.where(runs.is_moving, runs.segments.labels, -1)
    return Directions(*_grouped_directions(runs.segments.xy, groups))


def _direction_curve(directions: Directions, settings: RunTumbleSettings) -> Curve:
    lags = np.arange(1, settings.steps(settings.correlation_max_lag_s) + 1)
    total, pairs = _sum_cosines(directions.cos, directions.sin, directions.groups, lags)
    return Curve(lags * settings.step_s, total, pairs)


@long_kernel
def _grouped_directions(xy: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cosine, the sine and the group of the step from each point whose group is 0 or more."""
    cos = np.empty(len(xy))
    sin = np.empty(len(xy))
    kept_groups = np.empty(len(xy), np.int64)
    count = 0
    for row in range(len(xy) - 1):
        if groups[row] >= 0:
            dx = xy[row + 1, 0] - xy[row, 0]
            dy = xy[row + 1, 1] - xy[row, 1]
            length = math.sqrt(dx * dx + dy * dy)
            cos[count] = dx / length if length > 0 else 1.0
            sin[count] = dy / length if length > 0 else 0.0
            kept_groups[count] = groups[row]
            count += 1
    return cos[:count], sin[:count], kept_groups[:count]


@long_kernel
def _sum_cosines(
    cos: np.ndarray, sin: np.ndarray, groups: np.ndarray, lags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each lag, the sum of cos Δθ over the pairs of steps in one group, and the number of those pairs."""
    totals = np.zeros(len(lags))
    pairs = np.zeros(len(lags), np.int64)
    for index, lag in enumerate(lags):
        total = 0.0
        count = 0
        for row in range(len(cos) - lag):
            if groups[row] == groups[row + lag]:
                total = total + cos[row] * cos[row + lag] + sin[row] * sin[row + lag]
                count += 1
        totals[index] = total
        pairs[index] = count
    return totals, pairs


@long_kernel
def _sum_squared_displacements(xy: np.ndarray, bounds: np.ndarray, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each lag, the sum of squared distances over the pairs of points in one segment, and the number of pairs."""
    totals = np.zeros(len(lags))
    pairs = np.zeros(len(lags), np.int64)
    for index, lag in enumerate(lags):
        for segment in range(len(bounds) - 1):
            total = 0.0
            for row in range(bounds[segment], bounds[segment + 1] - lag):
                total += (xy[row + lag, 0] - xy[row, 0]) ** 2 + (xy[row + lag, 1] - xy[row, 1]) ** 2
            totals[index] += total
            pairs[index] += max(bounds[segment + 1] - bounds[segment] - lag, 0)
    return totals, pairs
