"""The statistics on which a trial and its simulations are compared.

Each is a ratio of two sums, and the sums are kept for each minute. Minutes are nearly independent, so their scatter
gives the statistics' covariance, and simulations pool without the bias of averaging ratios.

An array of sums has the axes numerator or denominator, block, and statistic.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.config.run_tumble import RunTumbleSettings
from ...core.jit import long_kernel
from .correlations import Directions, moving_directions
from .fits import is_fitted_wait
from .runs import Runs

BLOCK_S = 60.0
HARMONICS = 1, 2, 3, 5, 8
"""⟨cos nΔθ⟩ decays at n² D + (1 - Iₙ(κ) / I₀(κ)) / τ, so low and high n tell diffusion from turns too small to see."""
LAGS = 2, 4
"""The lags of Δθ, in smoothing windows or in thirds of the longest correlation lag, whichever are longer."""
_PAIRS_PER_LAG = 5
"""Neighbouring steps say the same, so only this many pairs start within the shortest lag."""
_NUMERATOR, _DENOMINATOR = range(2)


class Statistic(NamedTuple):
    subject: str
    """What the statistic describes, in words for the report."""
    allowance: float
    """How far the model may miss the statistic and still be said to describe the animal."""


_RUN_STATISTICS = (
    Statistic("the mean run time", 0.08),
    Statistic("the spread of run times", 0.03),
    Statistic("the turn angles", 0.08),
    Statistic("the turn angles", 0.08),
    Statistic("the balance of left and right turns", 0.08),
    Statistic("the turn angles after a wait", 0.12),
    Statistic("how often it waits", 0.05),
    Statistic("how long it waits", 0.2),
)
"""In the order of `_run_statistics`."""
STATISTICS = (
    *_RUN_STATISTICS,
    *[Statistic("how its direction drifts", 0.04)] * (len(HARMONICS) * len(LAGS)),
    Statistic("the balance of left and right curves", 0.04),
)
MEAN_RUN = 0


def moment_sums(runs: Runs, usual_run_s: float, settings: RunTumbleSettings) -> np.ndarray:
    """The sums of all the statistics for a path. `usual_run_s` makes run times dimensionless."""
    block_of_point = _blocks(runs.segments.time_s)
    block_count = int(block_of_point.max(initial=0)) + 1
    sums = np.zeros((2, block_count, len(STATISTICS)))

    block_of_run = block_of_point[runs.rows[:, 0]]
    for index, (values, is_counted) in enumerate(_run_statistics(runs, usual_run_s, settings)):
        blocks = block_of_run[is_counted]
        sums[_NUMERATOR, :, index] = np.bincount(blocks, values[is_counted], minlength=block_count)
        sums[_DENOMINATOR, :, index] = np.bincount(blocks, minlength=block_count)

    lag_unit = max(settings.steps(settings.smoothing_s), settings.steps(settings.correlation_max_lag_s / 3))
    _add_direction_sums(
        moving_directions(runs),
        blocks=block_of_point[runs.is_moving],
        lags=np.array(LAGS) * lag_unit,
        harmonics=np.array(HARMONICS),
        sums=sums[:, :, len(_RUN_STATISTICS) :],
    )
    return sums


def ratios(sums: np.ndarray) -> np.ndarray:
    """The value of each statistic over all blocks."""
    numerators, denominators = sums.sum(axis=1)
    return numerators / np.maximum(denominators, 1)


def event_counts(sums: np.ndarray) -> np.ndarray:
    """The number of runs, turns, waits or pairs of steps on which each statistic rests."""
    return sums[_DENOMINATOR].sum(axis=0)


def run_count(sums: np.ndarray) -> float:
    return float(event_counts(sums)[MEAN_RUN])


def covariance(sums: np.ndarray) -> np.ndarray:
    """The covariance of `ratios(sums)`, by the delta method."""
    influence = (sums[_NUMERATOR] - ratios(sums) * sums[_DENOMINATOR]) / np.maximum(event_counts(sums), 1)
    return influence.T @ influence


def _blocks(time_s: np.ndarray) -> np.ndarray:
    """The block of each time."""
    blocks = ((time_s - time_s[:1]) / BLOCK_S).astype(np.int64)
    if len(blocks) and blocks[-1] > len(blocks):  # Long gaps would leave most blocks empty.
        _, blocks = np.unique(blocks, return_inverse=True)
    return blocks


def _run_statistics(runs: Runs, usual_run_s: float, settings: RunTumbleSettings) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each of `_RUN_STATISTICS`, a value for each run and which runs count towards the mean of those values."""
    run_times = runs.run_times_s / usual_run_s
    turns_rad = np.nan_to_num(runs.turn_after_rad)
    every_run = np.ones(len(run_times), bool)
    has_turn = np.isfinite(runs.turn_after_rad)
    has_wait = is_fitted_wait(runs.wait_after_s, settings)
    log_waits = np.log(np.where(has_wait, runs.wait_after_s, 1.0))
    return [
        (run_times, every_run),
        (np.exp(-run_times), every_run),
        (np.cos(turns_rad), has_turn),
        (np.cos(2 * turns_rad), has_turn),
        (np.sin(turns_rad), has_turn),
        (np.cos(turns_rad), has_wait),
        (has_wait.astype(float), has_turn),
        (log_waits, has_wait),
    ]


@long_kernel
def _add_direction_sums(
    directions: Directions, blocks: np.ndarray, lags: np.ndarray, harmonics: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums` cos nΔθ for each lag and harmonic n, and last sin Δθ at the longest lag."""
    cos, sin, groups = directions
    stride = math.ceil(lags[0] / _PAIRS_PER_LAG)
    for lag_index, lag in enumerate(lags):
        for row in range(0, len(cos) - lag, stride):
            if groups[row] != groups[row + lag]:
                continue
            block = blocks[row]
            cos_turn = cos[row] * cos[row + lag] + sin[row] * sin[row + lag]
            # Chebyshev's recurrence gives cos nΔθ from that for n - 1 and n - 2.
            order = 1
            cos_of_order = cos_turn
            cos_of_previous = 1.0
            for harmonic_index, harmonic in enumerate(harmonics):
                while order < harmonic:
                    cos_of_next = 2 * cos_turn * cos_of_order - cos_of_previous
                    cos_of_previous = cos_of_order
                    cos_of_order = cos_of_next
                    order += 1
                statistic = lag_index * len(harmonics) + harmonic_index
                sums[_NUMERATOR, block, statistic] += cos_of_order
                sums[_DENOMINATOR, block, statistic] += 1
            if lag_index == len(lags) - 1:
                sums[_NUMERATOR, block, -1] += cos[row] * sin[row + lag] - sin[row] * cos[row + lag]
                sums[_DENOMINATOR, block, -1] += 1
