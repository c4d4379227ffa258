"""Removing the discretiser's bias by indirect inference.

The model is simulated in the trial's arena, at its timestamps and with its noise, and goes through the same cleaning,
crop and discretiser. Its parameters are adjusted until its statistics match the trial's. `indirect_inference` does that
search, and this module judges the result.
"""

import math
import zlib
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ...behaviour.walk import WalkModel
from ...core.config.run_tumble import RunTumbleSettings
from ..trial import Trial
from .cleaning import DEFAULTS, centre, clean
from .estimates import MIN_RUNS
from .indirect_inference import Fit, ModelSearch
from .runs import Runs, discretise

CORRECTED = "run_time_s", "turn_kappa", "rotational_diffusion_per_s"
MISFIT_P_VALUE = 1e-3
MAX_INTERVAL_RATIO = 5.0
MAX_KAPPA = 10.0
"""If τ's interval spans more than that ratio, or κ's reaches this value, tumbles are not identified."""

_ERRORS_FOR_95_PERCENT = 1.96
_SEED_SAMPLES = 1000
"""The default seed is a checksum of this many of the trial's first positions."""


@dataclass(frozen=True)
class Correction:
    """The model that was fitted to a trial through the pipeline, and how well it fits."""

    model: WalkModel
    noise_mm: float
    intervals: dict[str, tuple[float, float]]
    """95% intervals of the `CORRECTED` parameters. They are widened if the model fits worse than chance allows."""
    chi_squared: float
    degrees_of_freedom: int
    p_value: float
    """The p-value of the trial's statistics under the fitted model. No real animal follows a model exactly, so a long
    trial may have a small one."""
    misfit: str | None
    """What the model misses by too much to be said to describe the animal, or None."""
    doubt: str | None
    """Why the values should not be used even if the model fits, or None."""


def correct(
    trial: Trial, settings: RunTumbleSettings = DEFAULTS, seed: int | None = None, runs: Runs | None = None
) -> Correction | None:
    """Fit the model through the whole pipeline. Returns None if the arena is unknown or there are too few runs.

    The seed is taken from the data unless given, so a trial always gives the same answer. `runs` are those of the
    centre, if they are at hand.
    """
    if trial.walls is None:
        return None
    if runs is None:
        runs = discretise(centre(clean(trial, settings), trial.walls, settings), settings)
    if len(runs.rows) < MIN_RUNS:
        return None
    if seed is None:
        seed = zlib.crc32(trial.xy[:_SEED_SAMPLES].tobytes())
    search = ModelSearch(trial, trial.walls, runs, settings, seed)
    return _judge(search, search.run())


def _judge(search: ModelSearch, fit: Fit) -> Correction:
    """Give a fit its intervals, and test whether its model describes the trial."""
    degrees_of_freedom = max(len(fit.residuals) - len(fit.parameters), 1)
    chi_squared, p_value = _chi_squared_test(fit.residuals, fit.covariance, degrees_of_freedom)

    margins = _ERRORS_FOR_95_PERCENT * fit.errors * math.sqrt(max(chi_squared / degrees_of_freedom, 1))
    low = search.model(fit.parameters - margins)
    high = search.model(fit.parameters + margins)
    doubt = _doubt(fit, low, high)

    allowances = [statistic.allowance for statistic in search.statistics]
    lenient_covariance = fit.covariance + np.diag(np.square(allowances))
    _, lenient_p_value = _chi_squared_test(fit.residuals, lenient_covariance, degrees_of_freedom)
    misfit = None
    # A model that cannot be pinned down gets no allowance.
    if lenient_p_value < MISFIT_P_VALUE or (doubt and p_value < MISFIT_P_VALUE):
        worst = int(np.argmax(np.abs(fit.residuals) / np.sqrt(np.diag(lenient_covariance))))
        misfit = search.statistics[worst].subject

    return Correction(
        model=search.model(fit.parameters),
        noise_mm=search.noise_mm,
        intervals={name: (getattr(low, name), getattr(high, name)) for name in CORRECTED},
        chi_squared=chi_squared,
        degrees_of_freedom=degrees_of_freedom,
        p_value=p_value,
        misfit=misfit,
        doubt=doubt,
    )


def _chi_squared_test(residuals: np.ndarray, covariance: np.ndarray, degrees_of_freedom: int) -> tuple[float, float]:
    """The χ² of some residuals, and its p-value."""
    chi_squared = float(residuals @ np.linalg.solve(covariance, residuals))
    # This is the function behind scipy.stats.chi2.sf. Importing scipy.stats would cost each worker a third of a second.
    return chi_squared, float(chdtrc(degrees_of_freedom, chi_squared))


def _doubt(fit: Fit, low: WalkModel, high: WalkModel) -> str | None:
    """Why a fit should not be used, given the models at the ends of its intervals, or None."""
    if not fit.has_settled:
        return "The fit of the model through the pipeline did not settle."
    if high.run_time_s > MAX_INTERVAL_RATIO * low.run_time_s or high.turn_kappa > MAX_KAPPA:
        return "The data cannot tell frequent small turns from rare large ones, or from diffusion."
    return None
