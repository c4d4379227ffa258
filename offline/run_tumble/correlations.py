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


class Curve(NamedTuple):
    lag_s: np.ndarray
    total: np.ndarray
    pairs: np.ndarray
    """Sums and counts, so that curves can be pooled."""

    @property
    def mean(self) -> np.ndarray:
        return self.total / np.where(self.pairs > 0, self.pairs, np.nan)


def pool(curves: Sequence[Curve]) -> Curve:
    """Curves at the same lags as one, in which every pair of points counts alike."""
    totals, pairs = (np.sum([curve[field] for curve in curves], axis=0) for field in (1, 2))
    return Curve(curves[0].lag_s, totals, pairs)


def mean_squared_displacement(segments: Segments, max_lag_s: float = DEFAULTS.msd_max_lag_s) -> Curve:
    """At logarithmic lags from two steps, over all pairs of points in one segment. Waits are included."""
    lags = np.unique(np.geomspace(2, max(max_lag_s / segments.step_s, 2), MSD_LAGS).round().astype(np.int64))
    return Curve(lags * segments.step_s, *_squared_displacements(segments.xy, segments.bounds, lags))


def ballistic_speed_mm_s(segments: Segments, settings: RunTumbleSettings = DEFAULTS) -> float:
    """The v of a least-squares fit of MSD = v²t² at short lags. Waits and turns put it below the running speed."""
    curve = mean_squared_displacement(segments, settings.ballistic_max_lag_s)
    lag_s, msd = curve.lag_s[curve.pairs > 0], curve.mean[curve.pairs > 0]
    return math.sqrt(msd @ lag_s**2 / np.sum(lag_s**4)) if len(lag_s) else math.nan


def persistence_curve(runs: Runs, settings: RunTumbleSettings = DEFAULTS) -> Curve:
    """⟨cos Δθ⟩ with the waiting steps deleted and the rest joined, so that a lag counts moving time."""
    return _direction_curve(runs, np.where(runs.is_moving, runs.segments.labels, -1), settings)


def within_run_curve(runs: Runs, settings: RunTumbleSettings = DEFAULTS) -> Curve:
    """⟨cos Δθ⟩ between steps of one run. Its decay rate is the rotational diffusion coefficient."""
    return _direction_curve(runs, runs.labels, settings)


def decay_rate_per_s(curve: Curve) -> float:
    """The rate of an exponential with a free amplitude. The logarithm is fitted with the weights that make that a
    least-squares fit of the curve itself."""
    is_usable = curve.mean > 0
    if is_usable.sum() < 3:
        return math.nan
    values = curve.mean[is_usable]
    return float(-np.polyfit(curve.lag_s[is_usable], np.log(values), 1, w=values)[0])


def _direction_curve(runs: Runs, groups: np.ndarray, settings: RunTumbleSettings) -> Curve:
    lags = np.arange(1, settings.steps(settings.correlation_max_lag_s) + 1)
    return Curve(lags * settings.step_s, *_cosines(*directions(runs.segments.xy, groups), lags))


@long_kernel
def directions(xy: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cosine, the sine and the group of each step that has a group, which is 0 or more."""
    cos, sin, kept, count = np.empty(len(xy)), np.empty(len(xy)), np.empty(len(xy), np.int64), 0
    for row in range(len(xy) - 1):
        dx, dy = xy[row + 1, 0] - xy[row, 0], xy[row + 1, 1] - xy[row, 1]
        if groups[row] >= 0:
            length = math.sqrt(dx * dx + dy * dy)
            cos[count], sin[count] = (dx / length, dy / length) if length > 0 else (1.0, 0.0)
            kept[count] = groups[row]
            count += 1
    return cos[:count], sin[:count], kept[:count]


@long_kernel
def _cosines(cos: np.ndarray, sin: np.ndarray, groups: np.ndarray, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    totals, pairs = np.zeros(len(lags)), np.zeros(len(lags), np.int64)
    for index, lag in enumerate(lags):
        total, count = 0.0, 0
        for row in range(len(cos) - lag):
            if groups[row] == groups[row + lag]:
                total, count = total + cos[row] * cos[row + lag] + sin[row] * sin[row + lag], count + 1
        totals[index], pairs[index] = total, count
    return totals, pairs


@long_kernel
def _squared_displacements(xy: np.ndarray, bounds: np.ndarray, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    totals, pairs = np.zeros(len(lags)), np.zeros(len(lags), np.int64)
    for index, lag in enumerate(lags):
        for segment in range(len(bounds) - 1):
            total = 0.0
            for row in range(bounds[segment], bounds[segment + 1] - lag):
                total += (xy[row + lag, 0] - xy[row, 0]) ** 2 + (xy[row + lag, 1] - xy[row, 1]) ** 2
            totals[index] += total
            pairs[index] += max(bounds[segment + 1] - bounds[segment] - lag, 0)
    return totals, pairs
