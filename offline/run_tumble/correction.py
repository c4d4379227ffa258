"""Removing the discretiser's bias by indirect inference.

The model is simulated in the trial's arena, at its timestamps and with its noise, and goes through the same cleaning,
crop and discretiser. Its parameters are adjusted by Gauss-Newton steps until its statistics match the trial's.
"""

import itertools
import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit, logit

from ...behaviour.walk import WalkModel, Walls
from ...core.config.run_tumble import RunTumbleSettings
from ..trial import Trial
from . import fits, moments
from .cleaning import DEFAULTS, centre, clean
from .estimates import MIN_RUNS, running_speed_mm_s
from .runs import Runs, discretise
from .simulation import simulate, tracking_noise_mm

CORRECTED = "run_time_s", "turn_kappa", "rotational_diffusion_per_s"
REPLICATE_S = 1200.0
THREADS = 2
MISFIT_P_VALUE = 1e-3
MAX_INTERVAL_RATIO, MAX_KAPPA = 5.0, 10.0
"""If τ's interval spans more than the first, or κ's reaches the second, tumbles are not identified."""

# The parameters as searched: log τ, log(κ + 0.5), log(D + 0.05), the logit of the share of waits that are long
# enough to be fitted, and the waits' exponent. The offsets let κ and D reach 0.
_OFFSETS = np.array([0.0, 0.5, 0.05])
_LOWEST = np.array([math.log(0.05), math.log(0.5), math.log(0.05), -7.0, 1.02])
_HIGHEST = np.array([math.log(300), math.log(50), math.log(10), 5.0, 5.0])
_PROBE = np.array([0.2, 0.25, 0.25, 0.5, 0.15])
"""Slopes are measured this far to either side."""
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=len(_PROBE))))
_HALF_OF_CORNERS = _CORNERS[_CORNERS.prod(axis=1) > 0]
_ROUGH, _FINE = (4 * REPLICATE_S, _HALF_OF_CORNERS, REPLICATE_S / 2), (24 * REPLICATE_S, _CORNERS, 2 * REPLICATE_S)
"""The arguments of `step_from`, for getting near and for the answer."""
_FREEDOM = np.array([5.0, 5.0, 5.0, 4.0, 1.0])
"""A step is damped as if by a prior this wide, which matters only for what the data say nothing about."""


@dataclass(frozen=True)
class Correction:
    model: WalkModel
    noise_mm: float
    intervals: dict[str, tuple[float, float]]
    """95% intervals of the `CORRECTED` parameters. They are widened if the model fits worse than chance allows."""
    chi_squared: float
    degrees_of_freedom: int
    p_value: float
    """Of the trial's statistics under the fitted model. No real animal follows a model exactly, so a long trial may
    have a small one."""
    misfit: str | None
    """What the model misses by too much to be said to describe the animal, or None."""
    doubt: str | None
    """Why the values should not be used even if the model fits, or None."""


def correct(
    trial: Trial, settings: RunTumbleSettings = DEFAULTS, seed: int | None = None, runs: Runs | None = None
) -> Correction | None:
    """Fit the model through the whole pipeline. None if the arena is unknown, or there are under `MIN_RUNS` runs.

    The seed is taken from the data unless given, so a trial always gives the same answer. `runs` are those of the
    centre, if they are at hand.
    """
    if trial.walls is None:
        return None
    runs = runs or discretise(centre(clean(trial, settings), trial.walls, settings), settings)
    if len(runs.rows) < MIN_RUNS:
        return None
    twin = _Twin(trial, trial.walls, runs, settings, zlib.crc32(trial.xy[:1000].tobytes()) if seed is None else seed)
    step = twin.step_from(twin.first_guess(), *_ROUGH)
    for effort, most_steps in ((_ROUGH, 8), (_FINE, 3)):
        for _ in range(most_steps):
            if (step := twin.step_from(step.place, *effort)).is_small:
                break
    return _conclude(twin, step)


@dataclass(frozen=True)
class _Step:
    place: np.ndarray
    is_small: bool
    """Whether the parameters stayed about where the slopes hold, or within their errors."""
    errors: np.ndarray
    residuals: np.ndarray
    covariance: np.ndarray
    """Of the residuals."""


class _Twin:
    """Simulates one trial."""

    def __init__(self, trial: Trial, walls: Walls, runs: Runs, settings: RunTumbleSettings, seed: int) -> None:
        self._walls, self._settings, self._runs = walls, settings, runs
        self._seeds = np.random.SeedSequence(seed)
        self._usual_run_s = float(runs.run_times_s.mean())
        self._observed = moments.moment_sums(runs, self._usual_run_s, settings)
        self.is_used = self._observed[1].sum(axis=0) >= 10
        self._speed_mm_s = self._observed_speed_mm_s = running_speed_mm_s(runs)
        self._max_wait_s = float(
            np.clip(runs.waits_s.max(initial=0), 5 * settings.wait_fit_min_s, 600 * settings.wait_fit_min_s)
        )
        self.noise_mm = tracking_noise_mm(trial)
        # Samples within a step are averaged anyway, so fewer of them with less noise come to the same.
        thinning = max(1, int(settings.step_s / trial.interval_s + 0.01))
        self._time_s, self._thinned_noise_mm = trial.time_s[::thinning], self.noise_mm / math.sqrt(thinning)
        self._followed_s = np.cumsum(np.minimum(np.diff(self._time_s, prepend=self._time_s[0]), 1))

    def first_guess(self) -> np.ndarray:
        waits_s = self._runs.waits_s
        share = (len(fits.fitted_waits_s(waits_s, self._settings)) + 1) / (len(waits_s) + 2)
        exponent = np.nan_to_num(fits.quick_wait_exponent(waits_s, self._settings), nan=1.6)
        guess = np.log(np.array([0.65 * self._usual_run_s, 1.2, 0.15 / self._usual_run_s]) + _OFFSETS)
        return np.clip([*guess, logit(0.65 * share), exponent], _LOWEST, _HIGHEST)

    def model(self, place: np.ndarray) -> WalkModel:
        run_time_s, kappa, diffusion_per_s = np.maximum(np.exp(place[:3]) - _OFFSETS, 0).tolist()
        power, high = 1 - float(place[4]), self._max_wait_s ** (1 - float(place[4]))
        # The power law goes on below the fitted waits, as far as it takes to leave them their share.
        min_wait_s = (high + (self._settings.wait_fit_min_s**power - high) / float(expit(place[3]))) ** (1 / power)
        return WalkModel(self._speed_mm_s, run_time_s, kappa, diffusion_per_s, 1 - power, min_wait_s, self._max_wait_s)

    def step_from(self, place: np.ndarray, centre_s: float, signs: np.ndarray, probe_s: float) -> _Step:
        """One Gauss-Newton step, from `centre_s` of simulation at `place` and `probe_s` at each corner in `signs`."""
        ((sums, speed_mm_s),) = self._simulate([place], centre_s)
        # Noise in the slopes would pass for information, so every probe varies all the parameters and serves them all.
        probes = np.clip(place + signs * _PROBE, _LOWEST, _HIGHEST)
        responses = np.array([moments.ratios(own)[self.is_used] for own, _ in self._simulate(list(probes), probe_s)])
        jacobian = np.linalg.lstsq(probes - probes.mean(axis=0), responses - responses.mean(axis=0))[0].T
        if speed_mm_s > 0:  # Smoothing and turns make the measured speed a little low, there as here.
            self._speed_mm_s *= min(max(self._observed_speed_mm_s / speed_mm_s, 0.8), 1.25)

        # The trial scatters as a simulation with its number of runs would, and the simulation adds its own scatter.
        covariance = moments.covariance(sums) * (1 + moments.run_count(sums) / moments.run_count(self._observed))
        covariance = covariance[np.ix_(self.is_used, self.is_used)]
        covariance *= 1 + 2 * len(covariance) / sums.shape[1]  # Weights estimated from few blocks flatter the fit.
        covariance += np.diag(0.01 * np.diag(covariance) + 1e-7)
        gap = (moments.ratios(self._observed) - moments.ratios(sums))[self.is_used]
        weights = np.linalg.inv(covariance)
        spread = np.linalg.inv(jacobian.T @ weights @ jacobian + np.diag(_FREEDOM**-2.0))
        step, errors = spread @ jacobian.T @ weights @ gap, np.sqrt(np.diag(spread))
        moved = np.clip(place + np.clip(step, -3 * _PROBE, 3 * _PROBE), _LOWEST, _HIGHEST)
        reach = float(np.max(np.abs(moved - place) / np.maximum(_PROBE, errors)))
        return _Step(moved, reach < 1, errors, gap - jacobian @ (moved - place), covariance)

    def _simulate(self, places: list[np.ndarray], total_s: float) -> list[tuple[np.ndarray, float]]:
        """For each place, the statistics' sums over replicates of about `total_s` in all, and the last one's speed."""
        length = int(np.searchsorted(self._followed_s, min(total_s, REPLICATE_S), "right"))
        count, settings = math.ceil(0.95 * total_s / self._followed_s[length - 1]), self._settings

        def replicate(index: int, seed: np.random.SeedSequence) -> tuple[np.ndarray, float]:
            first = int(seed.generate_state(1)[0]) % (len(self._time_s) - length + 1)
            intervals_s = np.diff(self._time_s[first : first + length], prepend=self._time_s[first])
            time_s = np.cumsum(np.minimum(intervals_s, settings.max_gap_s + 10))  # Skips long gaps.
            trial = simulate(self.model(places[index // count]), time_s, self._walls, self._thinned_noise_mm, seed)
            runs = discretise(centre(clean(trial, settings), self._walls, settings), settings)
            speed_mm_s = running_speed_mm_s(runs) if index % count == count - 1 else math.nan
            return moments.moment_sums(runs, self._usual_run_s, settings), speed_mm_s

        with ThreadPoolExecutor(THREADS) as pool:
            done = list(pool.map(replicate, itertools.count(), self._seeds.spawn(count * len(places))))
        groups = (done[first : first + count] for first in range(0, len(done), count))
        return [(np.concatenate([sums for sums, _ in group], axis=1), group[-1][1]) for group in groups]


def _conclude(twin: _Twin, fit: _Step) -> Correction:
    freedom = max(len(fit.residuals) - len(fit.place), 1)
    chi_squared = float(fit.residuals @ np.linalg.solve(fit.covariance, fit.residuals))
    p_value = float(chdtrc(freedom, chi_squared))
    names, allowances = zip(
        *(one for one, is_used in zip(moments.STATISTICS, twin.is_used, strict=True) if is_used), strict=True
    )
    lenient = fit.covariance + np.diag(np.square(allowances))
    is_misfit = chdtrc(freedom, fit.residuals @ np.linalg.solve(lenient, fit.residuals)) < MISFIT_P_VALUE
    worst = names[int(np.argmax(np.abs(fit.residuals) / np.sqrt(np.diag(lenient))))]

    margin = 1.96 * fit.errors * math.sqrt(max(chi_squared / freedom, 1))
    low, high = (twin.model(np.clip(fit.place + sign * margin, _LOWEST, _HIGHEST)) for sign in (-1, 1))
    intervals = {name: (getattr(low, name), getattr(high, name)) for name in CORRECTED}
    doubt = None
    if not fit.is_small:
        doubt = "The fit of the model through the pipeline did not settle."
    elif high.run_time_s > MAX_INTERVAL_RATIO * low.run_time_s or high.turn_kappa > MAX_KAPPA:
        doubt = "The data cannot tell frequent small turns from rare large ones, or from diffusion."
    # A model that cannot be pinned down gets no allowance.
    misfit = worst if is_misfit or (doubt and p_value < MISFIT_P_VALUE) else None
    return Correction(twin.model(fit.place), twin.noise_mm, intervals, chi_squared, freedom, p_value, misfit, doubt)
