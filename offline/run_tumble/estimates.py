"""The paper's estimates for one set of runs, and how they depend on the thresholds."""

import math
from typing import NamedTuple

import numpy as np

from ...core.config.run_tumble import RunTumbleSettings
from . import fits
from .cleaning import DEFAULTS, Segments
from .correlations import ballistic_speed_mm_s, decay_rate_per_s, persistence_curve, within_run_curve
from .runs import Runs, discretise

MIN_RUNS, MIN_WAITS = 50, 15
"""With fewer, an estimate is uncertain by a third or more, the model cannot be checked, and nothing is given."""
SWEEP_TURNS_DEG = np.linspace(40, 90, 6)
SWEEP_SPEEDS = np.linspace(0, 2, 6)
"""In units of the speed threshold: 0 to 10 mm/s by default."""
SWEPT = "run_time_s", "turn_kappa", "wait_exponent"


class Estimates(NamedTuple):
    """NaN where there is too little to go on."""

    speed_mm_s: float
    speed_msd_mm_s: float
    run_time_s: float
    turn_kappa: float
    wait_exponent: float
    rotational_diffusion_per_s: float
    persistence_direct_s: float
    persistence_discrete_s: float


def running_speed_mm_s(runs: Runs) -> float:
    """The median of the speeds above the threshold."""
    return float(np.median(runs.speed_mm_s[runs.is_moving])) if runs.is_moving.any() else math.nan


def estimate(runs: Runs, settings: RunTumbleSettings = DEFAULTS) -> Estimates:
    """Every estimate of the paper, pooled over the segments. They are biased; see `correction.correct`."""
    if len(runs.rows) < MIN_RUNS:
        return Estimates(*[math.nan] * len(Estimates._fields))
    run_time_s, kappa, exponent = _distributions(runs, settings)
    diffusion_per_s = max(decay_rate_per_s(within_run_curve(runs, settings)), 0.0)
    forgetting_per_s = decay_rate_per_s(persistence_curve(runs, settings))
    return Estimates(
        running_speed_mm_s(runs),
        ballistic_speed_mm_s(runs.segments, settings),
        run_time_s,
        kappa,
        fits.fit_wait_exponent(runs.waits_s, settings) if math.isfinite(exponent) else math.nan,
        diffusion_per_s,
        1 / forgetting_per_s if forgetting_per_s > 0 else math.nan,
        fits.discrete_persistence_s(run_time_s, kappa, diffusion_per_s),
    )


def sweep(segments: Segments, settings: RunTumbleSettings = DEFAULTS) -> np.ndarray:
    """The `SWEPT` estimates, by estimate, `SWEEP_TURNS_DEG` and `SWEEP_SPEEDS`."""
    grid = np.empty((len(SWEPT), len(SWEEP_TURNS_DEG), len(SWEEP_SPEEDS)))
    for row, column in np.ndindex(grid.shape[1:]):
        speed_mm_s = float(SWEEP_SPEEDS[column] * settings.speed_threshold_mm_s)
        varied = settings.model_copy(
            update={"turn_threshold_deg": SWEEP_TURNS_DEG[row], "speed_threshold_mm_s": speed_mm_s}
        )
        grid[:, row, column] = _distributions(discretise(segments, varied), varied)
    return grid


def _distributions(runs: Runs, settings: RunTumbleSettings) -> tuple[float, float, float]:
    waits_s = fits.fitted_waits_s(runs.waits_s, settings)
    return (
        fits.fit_run_time_s(runs.run_times_s, settings) if len(runs.rows) >= MIN_RUNS else math.nan,
        fits.fit_turn_kappa(runs.turns_rad) if len(runs.turns_rad) >= MIN_RUNS / 2 else math.nan,
        fits.quick_wait_exponent(waits_s, settings) if len(waits_s) >= MIN_WAITS else math.nan,
    )
