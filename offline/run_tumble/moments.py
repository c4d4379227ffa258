"""The statistics on which a trial and its simulations are compared.

Each is a ratio of two sums, and the sums are kept for each minute. Minutes are nearly independent, so their scatter
gives the statistics' covariance, and simulations pool without the bias of averaging ratios.
"""

import math

import numpy as np

from ...core.config.run_tumble import RunTumbleSettings
from ...core.jit import long_kernel
from .correlations import directions
from .fits import is_fitted_wait
from .runs import Runs

BLOCK_S = 60.0
HARMONICS = 1, 2, 3, 5, 8
"""⟨cos nΔθ⟩ decays at n² D + (1 - Iₙ(κ) / I₀(κ)) / τ, so low and high n tell diffusion from turns too small to see."""
LAGS = 2, 4
"""In smoothing windows."""

STATISTICS = (
    # What each describes, and how far the model may miss it and still be said to describe the animal.
    ("the mean run time", 0.08),
    ("the spread of run times", 0.03),
    ("the turn angles", 0.08),
    ("the turn angles", 0.08),
    ("the balance of left and right turns", 0.08),
    ("the turn angles after a wait", 0.12),
    ("how often it waits", 0.05),
    ("how long it waits", 0.2),
    *[("how its direction drifts", 0.04)] * (len(HARMONICS) * len(LAGS)),
    ("the balance of left and right curves", 0.04),
)
MEAN_RUN = 0


def moment_sums(runs: Runs, usual_run_s: float, settings: RunTumbleSettings) -> np.ndarray:
    """Numerators and denominators, by block and statistic. `usual_run_s` makes run times dimensionless."""
    segments = runs.segments
    block = ((segments.time_s - segments.time_s[:1]) / BLOCK_S).astype(np.int64)
    if len(block) and block[-1] > len(block):  # Long gaps would leave most blocks empty.
        block = np.unique(block, return_inverse=True)[1]
    sums = np.zeros((2, int(block.max(initial=0)) + 1, len(STATISTICS)))

    run, turn = runs.run_times_s / usual_run_s, np.nan_to_num(runs.turn_after_rad)
    is_turn, is_wait, every = (
        np.isfinite(runs.turn_after_rad),
        is_fitted_wait(runs.wait_after_s, settings),
        np.ones(len(run)),
    )
    log_wait = np.log(np.where(is_wait, runs.wait_after_s, 1.0))
    events = [
        (run, every),
        (np.exp(-run), every),
        (np.cos(turn), is_turn),
        (np.cos(2 * turn), is_turn),
        (np.sin(turn), is_turn),
        (np.cos(turn), is_wait),
        (is_wait, is_turn),
        (log_wait, is_wait),
    ]
    where = block[runs.rows[:, 0]]
    for index, (value, counts) in enumerate(events):
        sums[:, :, index] = [np.bincount(where, weights, sums.shape[1]) for weights in (value * counts, counts)]

    lags = np.array(LAGS) * max(
        settings.steps(settings.smoothing_s), settings.steps(settings.correlation_max_lag_s / 3)
    )
    steps = directions(segments.xy, np.where(runs.is_moving, segments.labels, -1))
    _add_harmonics(*steps, block[runs.is_moving], lags, np.array(HARMONICS), sums[:, :, len(events) :])
    return sums


def ratios(sums: np.ndarray) -> np.ndarray:
    numerators, denominators = sums.sum(axis=1)
    return numerators / np.maximum(denominators, 1)


def run_count(sums: np.ndarray) -> float:
    return float(sums[1, :, MEAN_RUN].sum())


def covariance(sums: np.ndarray) -> np.ndarray:
    """Of `ratios(sums)`, by the delta method."""
    influence = (sums[0] - ratios(sums) * sums[1]) / np.maximum(sums[1].sum(axis=0), 1)
    return influence.T @ influence


@long_kernel
def _add_harmonics(
    cos: np.ndarray,
    sin: np.ndarray,
    groups: np.ndarray,
    block: np.ndarray,
    lags: np.ndarray,
    harmonics: np.ndarray,
    sums: np.ndarray,
) -> None:
    """cos nΔθ for each lag and harmonic, and last sin Δθ. Neighbouring steps say the same, so only some are taken."""
    for index, lag in enumerate(lags):
        for row in range(0, len(cos) - lag, math.ceil(lags[0] / 5)):
            if groups[row] != groups[row + lag]:
                continue
            first = cos[row] * cos[row + lag] + sin[row] * sin[row + lag]
            previous, current, order = 1.0, first, 1
            for place, harmonic in enumerate(harmonics):
                while order < harmonic:
                    previous, current, order = current, 2 * first * current - previous, order + 1
                sums[0, block[row], index * len(harmonics) + place] += current
                sums[1, block[row], index * len(harmonics) + place] += 1
            if index == len(lags) - 1:
                sums[0, block[row], -1] += cos[row] * sin[row + lag] - sin[row] * cos[row + lag]
                sums[1, block[row], -1] += 1
