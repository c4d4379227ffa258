"""The search for the model whose simulations, put through the whole pipeline, have the statistics of a trial.

The search works on a vector of five parameters: log τ, log(κ + 0.5), log(D + 0.05), the logit of the share of waits
that are long enough to be fitted, and the waits' exponent. The offsets let κ and D reach 0.
"""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ...behaviour.walk import WalkModel, Walls
from ...core.config.run_tumble import RunTumbleSettings
from ..trial import Trial
from . import fits, moments
from .cleaning import centre, clean
from .estimates import running_speed_mm_s
from .runs import Runs, discretise
from .simulation import simulate, tracking_noise_mm

REPLICATE_S = 1200.0
"""The longest single simulation. Longer times are made of several."""
THREADS = 2

_OFFSETS = np.array([0.0, 0.5, 0.05])
_LOWEST = np.array([math.log(0.05), math.log(0.5), math.log(0.05), -7.0, 1.02])
_HIGHEST = np.array([math.log(300), math.log(50), math.log(10), 5.0, 5.0])
_PROBE = np.array([0.2, 0.25, 0.25, 0.5, 0.15])
"""Slopes are measured this far to either side of the parameters."""
_LONGEST_STEP = 3 * _PROBE
_PRIOR_WIDTHS = np.array([5.0, 5.0, 5.0, 4.0, 1.0])
"""A step is damped as if by a prior this wide, which matters only for what the data say nothing about."""
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=len(_PROBE))))
_HALF_OF_CORNERS = _CORNERS[_CORNERS.prod(axis=1) > 0]
"""A half-fraction factorial design, which still separates the slopes of all five parameters."""

# The first guess is about right for the paper's ants.
_SEEN_SHARE_OF_TUMBLES = 0.65
_FIRST_KAPPA = 1.2
_FIRST_DIFFUSION_PER_RUN = 0.15
_FIRST_WAIT_EXPONENT = 1.6

_LEAST_EVENTS = 10
"""A statistic that rests on fewer events in the trial is left out."""
_LONGEST_WAIT_RANGE = 5, 600
"""The model's longest wait is the trial's, kept within these multiples of the shortest fitted wait."""
_SPEED_CHANGE_RANGE = 0.8, 1.25
"""One step changes the model's speed by no more than these factors."""
_RELATIVE_RIDGE = 0.01
_ABSOLUTE_RIDGE = 1e-7
"""These are added to the covariance's diagonal, since some statistics say nearly the same and make it singular."""
_THINNING_SLACK = 0.01
"""With this, a camera at a whole multiple of the step's rate is thinned by that multiple whatever the rounding."""
_LONGEST_COUNTED_GAP_S = 1
"""A longer gap counts as only this much towards the length of a simulation."""
_GAP_EXCESS_S = 10
"""A simulation shortens long gaps to this much over the longest that is filled, because nothing in them is seen."""
_ENOUGH_SHARE = 0.95
"""Simulations that fall this little short of the time asked for are not followed by another."""


class _Effort(NamedTuple):
    """How much is simulated for each Gauss-Newton step, and for how many steps at most."""

    centre_s: float
    """The time simulated at the parameters themselves."""
    corners: np.ndarray
    corner_s: float
    """The signs of the probes around the parameters, and the time simulated at each."""
    most_steps: int


_ROUGH = _Effort(centre_s=4 * REPLICATE_S, corners=_HALF_OF_CORNERS, corner_s=REPLICATE_S / 2, most_steps=8)
_FINE = _Effort(centre_s=24 * REPLICATE_S, corners=_CORNERS, corner_s=2 * REPLICATE_S, most_steps=3)


@dataclass(frozen=True)
class Fit:
    """Where a Gauss-Newton step has led."""

    parameters: np.ndarray
    errors: np.ndarray
    """The standard errors of the parameters."""
    has_settled: bool
    """Whether the step left the parameters about where the slopes hold, or within their errors."""
    residuals: np.ndarray
    """The trial's statistics less the model's."""
    covariance: np.ndarray
    """The covariance of the residuals."""


class _Simulated(NamedTuple):
    sums: np.ndarray
    """As from `moments.moment_sums`."""
    speed_mm_s: float
    """The running speed as the pipeline measures it."""


class ModelSearch:
    """Fits the model to one trial, by simulating it in the trial's arena, at its timestamps and with its noise."""

    def __init__(self, trial: Trial, walls: Walls, runs: Runs, settings: RunTumbleSettings, seed: int) -> None:
        self._walls = walls
        self._runs = runs
        self._settings = settings
        self._seeds = np.random.SeedSequence(seed)
        self._usual_run_s = float(runs.run_times_s.mean())
        self._observed = moments.moment_sums(runs, self._usual_run_s, settings)
        self._is_used = moments.event_counts(self._observed) >= _LEAST_EVENTS
        self.statistics = list(itertools.compress(moments.STATISTICS, self._is_used))
        """The statistics that are compared, in the order of a fit's residuals."""
        self._observed_speed_mm_s = running_speed_mm_s(runs)
        self._model_speed_mm_s = self._observed_speed_mm_s
        wait_range_s = np.multiply(_LONGEST_WAIT_RANGE, settings.wait_fit_min_s)
        self._max_wait_s = float(np.clip(runs.waits_s.max(initial=0), *wait_range_s))
        self.noise_mm = tracking_noise_mm(trial)

        # Samples within a step are averaged anyway, so fewer of them with less noise come to the same.
        thinning = max(1, int(settings.step_s / trial.interval_s + _THINNING_SLACK))
        self._time_s = trial.time_s[::thinning]
        self._thinned_noise_mm = self.noise_mm / math.sqrt(thinning)
        intervals_s = np.diff(self._time_s, prepend=self._time_s[0])
        self._watched_s = np.cumsum(np.minimum(intervals_s, _LONGEST_COUNTED_GAP_S))

    def run(self) -> Fit:
        """Take rough steps until the parameters are near, and then fine ones for the answer."""
        fit = self._step_from(self._first_guess(), _ROUGH)
        for effort in (_ROUGH, _FINE):
            for _ in range(effort.most_steps):
                fit = self._step_from(fit.parameters, effort)
                if fit.has_settled:
                    break
        return fit

    def model(self, parameters: np.ndarray) -> WalkModel:
        """The model that a vector of parameters stands for, once they are put within their bounds."""
        parameters = _bounded(parameters)
        run_time_s, kappa, diffusion_per_s = np.maximum(np.exp(parameters[:3]) - _OFFSETS, 0).tolist()
        wait_logit, wait_exponent = parameters[3:].tolist()
        # The power law goes on below the fitted waits, as far as it takes to leave them their share.
        power = 1 - wait_exponent
        at_longest = self._max_wait_s**power
        at_shortest = at_longest + (self._settings.wait_fit_min_s**power - at_longest) / float(expit(wait_logit))
        return WalkModel(
            speed_mm_s=self._model_speed_mm_s,
            run_time_s=run_time_s,
            turn_kappa=kappa,
            rotational_diffusion_per_s=diffusion_per_s,
            wait_exponent=1 - power,
            min_wait_s=at_shortest ** (1 / power),
            max_wait_s=self._max_wait_s,
        )

    def _first_guess(self) -> np.ndarray:
        waits_s = self._runs.waits_s
        fitted_count = len(fits.fitted_waits_s(waits_s, self._settings))
        fitted_share = (fitted_count + 1) / (len(waits_s) + 2)  # Laplace's rule keeps it from 0 and 1.
        exponent = np.nan_to_num(fits.quick_wait_exponent(waits_s, self._settings), nan=_FIRST_WAIT_EXPONENT)
        run_time_s = _SEEN_SHARE_OF_TUMBLES * self._usual_run_s
        diffusion_per_s = _FIRST_DIFFUSION_PER_RUN / self._usual_run_s
        logarithms = np.log(np.array([run_time_s, _FIRST_KAPPA, diffusion_per_s]) + _OFFSETS)
        return _bounded(np.array([*logarithms, logit(_SEEN_SHARE_OF_TUMBLES * fitted_share), exponent]))

    def _step_from(self, parameters: np.ndarray, effort: _Effort) -> Fit:
        """Take one Gauss-Newton step."""
        (simulated,) = self._simulate([parameters], effort.centre_s)
        jacobian = self._jacobian(parameters, effort)
        self._match_speed(simulated.speed_mm_s)
        covariance = self._covariance_of_differences(simulated.sums)
        differences = self._statistics_of(self._observed) - self._statistics_of(simulated.sums)

        weights = np.linalg.inv(covariance)
        parameter_covariance = np.linalg.inv(jacobian.T @ weights @ jacobian + np.diag(_PRIOR_WIDTHS**-2.0))
        errors = np.sqrt(np.diag(parameter_covariance))
        full_step = parameter_covariance @ jacobian.T @ weights @ differences
        moved = _bounded(parameters + np.clip(full_step, -_LONGEST_STEP, _LONGEST_STEP))
        step = moved - parameters
        return Fit(
            parameters=moved,
            errors=errors,
            has_settled=bool(np.max(np.abs(step) / np.maximum(_PROBE, errors)) < 1),
            residuals=differences - jacobian @ step,
            covariance=covariance,
        )

    def _statistics_of(self, sums: np.ndarray) -> np.ndarray:
        return moments.ratios(sums)[self._is_used]

    def _jacobian(self, parameters: np.ndarray, effort: _Effort) -> np.ndarray:
        """The slope of each statistic against each parameter, by regression over probes around the parameters.

        Noise in the slopes would pass for information, so every probe varies all the parameters and serves them all.
        """
        probes = _bounded(parameters + effort.corners * _PROBE)
        simulations = self._simulate(list(probes), effort.corner_s)
        responses = np.array([self._statistics_of(simulated.sums) for simulated in simulations])
        slopes, *_ = np.linalg.lstsq(probes - probes.mean(axis=0), responses - responses.mean(axis=0))
        return slopes.T

    def _match_speed(self, simulated_speed_mm_s: float) -> None:
        """Adjust the model's speed. Smoothing and turns make the measured speed a little low, there as in the trial."""
        if simulated_speed_mm_s > 0:
            least, most = _SPEED_CHANGE_RANGE
            self._model_speed_mm_s *= min(max(self._observed_speed_mm_s / simulated_speed_mm_s, least), most)

    def _covariance_of_differences(self, simulated_sums: np.ndarray) -> np.ndarray:
        """The covariance of the trial's statistics less a simulation's.

        The trial scatters as a simulation with its number of runs would, and the simulation adds its own scatter.
        """
        size_ratio = moments.run_count(simulated_sums) / moments.run_count(self._observed)
        covariance = moments.covariance(simulated_sums) * (1 + size_ratio)
        covariance = covariance[np.ix_(self._is_used, self._is_used)]
        block_count = simulated_sums.shape[1]
        covariance *= 1 + 2 * len(covariance) / block_count  # Weights estimated from few blocks flatter the fit.
        covariance += np.diag(_RELATIVE_RIDGE * np.diag(covariance) + _ABSOLUTE_RIDGE)
        return covariance

    def _simulate(self, parameter_sets: list[np.ndarray], total_s: float) -> list[_Simulated]:
        """Simulate each set of parameters for about `total_s`, in replicates that run side by side."""
        sample_count = int(np.searchsorted(self._watched_s, min(total_s, REPLICATE_S), "right"))
        replicate_count = math.ceil(_ENOUGH_SHARE * total_s / self._watched_s[sample_count - 1])
        with ThreadPoolExecutor(THREADS) as pool:
            jobs_by_set = []
            for parameters in parameter_sets:
                model = self.model(parameters)
                seeds = self._seeds.spawn(replicate_count)
                jobs = [pool.submit(self._replicate, model, sample_count, seed, seed is seeds[-1]) for seed in seeds]
                jobs_by_set.append(jobs)
            return [_pooled([job.result() for job in jobs]) for jobs in jobs_by_set]

    def _replicate(
        self, model: WalkModel, sample_count: int, seed: np.random.SeedSequence, measures_speed: bool
    ) -> _Simulated:
        """Simulate the model at a random stretch of the trial's timestamps, and put it through the pipeline."""
        settings = self._settings
        first = int(seed.generate_state(1)[0]) % (len(self._time_s) - sample_count + 1)
        intervals_s = np.diff(self._time_s[first : first + sample_count], prepend=self._time_s[first])
        time_s = np.cumsum(np.minimum(intervals_s, settings.max_gap_s + _GAP_EXCESS_S))
        trial = simulate(model, time_s, self._walls, self._thinned_noise_mm, seed)
        runs = discretise(centre(clean(trial, settings), self._walls, settings), settings)
        speed_mm_s = running_speed_mm_s(runs) if measures_speed else math.nan
        return _Simulated(moments.moment_sums(runs, self._usual_run_s, settings), speed_mm_s)


def _bounded(parameters: np.ndarray) -> np.ndarray:
    return np.clip(parameters, _LOWEST, _HIGHEST)


def _pooled(replicates: list[_Simulated]) -> _Simulated:
    """The blocks of all the replicates, with the speed of the last. One replicate measures that well enough."""
    sums = np.concatenate([replicate.sums for replicate in replicates], axis=1)
    return _Simulated(sums, replicates[-1].speed_mm_s)
