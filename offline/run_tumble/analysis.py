"""The whole analysis of one trial."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...behaviour.walk import Walls
from ...core.config.run_tumble import RunTumbleSettings
from ..motion.activity_measures import walking_activity
from ..trial import Trial
from . import fits
from .cleaning import DEFAULTS, centre, clean, whole_arena
from .correction import CORRECTED, Correction, correct
from .correlations import Curve, mean_squared_displacement
from .estimates import MIN_RUNS, MIN_WAITS, Estimates, estimate, sweep
from .maps import Maps, maps
from .runs import Runs, discretise
from .suitability import suggest_settings, trouble_with_arena, troubles_with_path

MODEL_FREE = "speed_mm_s", "speed_msd_mm_s", "persistence_direct_s"
"""These mean something even for an animal that the model does not describe."""
EXCERPT_S = 120.0
FEW_RUNS = 150
UNEVEN_SPEED = 0.3
"""The interquartile range of the running speeds, over their median."""


class Events(NamedTuple):
    run_times_s: np.ndarray
    turn_after_rad: np.ndarray
    wait_after_s: np.ndarray

    @classmethod
    def of(cls, runs: Runs) -> "Events":
        return cls(runs.run_times_s, runs.turn_after_rad, runs.wait_after_s)


@dataclass(frozen=True)
class TrialAnalysis:
    """Small whatever the trial's length, so that many can be held."""

    entry: dict[str, Any]
    """As in results.json."""
    unit: str
    walls: Walls | None
    interval_s: float
    extent: np.ndarray
    excerpt: Runs
    maps: Maps
    msd: Curve
    events: dict[str, Events]
    """Under "whole arena" and "centre", where each could be had."""
    sweep: np.ndarray | None
    correction: Correction | None
    """None unless its values may be used."""


def analyse(trial: Trial, settings: RunTumbleSettings = DEFAULTS, is_quick: bool = False) -> TrialAnalysis:
    """Everything for one animal. A value that the data cannot support is None, with its key under `reasons`.

    `is_quick` leaves out the bias correction, the model's check and the sweep, as for a trial that is still running.
    """
    if trial.walls is None and not settings.wall_margin_mm:
        trial = replace(trial, walls=Walls())
    segments = clean(trial, settings)
    everything, long_enough = discretise(segments, settings), whole_arena(segments, settings)
    whole = everything if long_enough is segments else discretise(long_enough, settings)
    path_troubles = list(troubles_with_path(trial, everything, whole, settings))
    path_trouble, arena_trouble = " ".join(path_troubles), trouble_with_arena(trial, settings)
    walls = None if arena_trouble else trial.walls
    events = {} if path_trouble else {"whole arena": Events.of(whole)}
    inner = correction = None
    if walls is not None and not path_trouble:
        inner = discretise(centre(segments, walls, settings), settings)
        events["centre"] = Events.of(inner)
        correction = None if is_quick else correct(trial, settings, runs=inner)
    misfit = (
        correction and correction.misfit and f"The model does not describe this animal: it misses {correction.misfit}."
    )
    trouble = path_trouble or arena_trouble or _too_few(inner, "in the centre")
    headline = _values(inner, trouble, misfit, settings)
    doubt = trouble or misfit or (correction and correction.doubt)
    has_waits = inner is not None and headline["wait_exponent"] is not None
    entry = {
        "name": trial.name,
        "track": trial.track,
        "analysed_s": whole.segments.duration_s,
        "centre_s": inner and inner.segments.duration_s,
        "runs": inner and len(inner.rows),
        **headline,
        "wait_alternatives": fits.compare_wait_models(inner.waits_s, settings) if inner and has_waits else None,
        "whole_arena": _values(whole, path_trouble or _too_few(whole, "in all"), misfit, settings),
        "corrected": _corrected(correction, doubt),
        "activity": walking_activity(trial, everything),
        "suggested_settings": suggest_settings(trial, everything, settings),
    }
    notes = [*path_troubles, arena_trouble, *headline["reasons"].values(), doubt, *_cautions(inner, correction)]
    entry["notes"] = list(dict.fromkeys(filter(None, notes)))

    extent = walls.extent_mm if walls else None
    if extent is None:
        extent = np.array([trial.xy.min(axis=0), trial.xy.max(axis=0)])
    shown = (everything if path_trouble else whole).segments
    return TrialAnalysis(
        entry,
        trial.unit,
        walls,
        trial.interval_s,
        extent,
        discretise(shown.where(np.arange(len(shown.xy)) < EXCERPT_S / settings.step_s, 0), settings),
        maps(everything, extent),
        mean_squared_displacement(whole.segments, settings.msd_max_lag_s),
        events,
        sweep(inner.segments, settings) if inner and not (trouble or misfit or is_quick) else None,
        None if doubt else correction,
    )


def _too_few(runs: Runs | None, where: str) -> str | None:
    if runs is None or len(runs.rows) >= MIN_RUNS:
        return None
    return f"There are too few runs {where}: {len(runs.rows)}, and {MIN_RUNS} are needed. Record for longer."


def _values(runs: Runs | None, trouble: str | None, misfit: str | None, settings: RunTumbleSettings) -> dict[str, Any]:
    if trouble or runs is None:
        return dict.fromkeys(Estimates._fields) | {"reasons": dict.fromkeys(Estimates._fields, trouble)}
    values, reasons = estimate(runs, settings)._asdict(), {}
    for key, value in values.items():
        if misfit and key not in MODEL_FREE:
            reasons[key] = misfit
        elif not math.isfinite(value):
            few_waits = f"There are fewer than {MIN_WAITS} waits of {settings.wait_fit_min_s:g} s or more."
            reasons[key] = few_waits if key == "wait_exponent" else "There are too few turns, or no decay, to fit."
    return values | dict.fromkeys(reasons) | {"reasons": reasons}


def _cautions(inner: Runs | None, correction: Correction | None) -> list[str]:
    """For values that are given, but should be quoted with care."""
    if inner is None or correction is None or correction.misfit:
        return []
    cautions = []
    if (count := len(inner.rows)) < FEW_RUNS:
        cautions.append(f"The estimates rest on only {count} runs, so even τ is uncertain by {2 / count**0.5:.0%}.")
    low, middle, high = np.percentile(inner.speed_mm_s[inner.is_moving], (25, 50, 75))
    if high - low > UNEVEN_SPEED * middle and not correction.doubt:
        cautions.append("Its running speed varies and the model's does not, so the intervals may be too narrow.")
    return cautions


def _corrected(correction: Correction | None, doubt: str | None) -> dict[str, Any]:
    check = correction and {
        "chi_squared": correction.chi_squared,
        "degrees_of_freedom": correction.degrees_of_freedom,
        "p_value": correction.p_value,
        "describes": correction.misfit is None,
    }
    if doubt or correction is None:
        nothing = dict.fromkeys([*CORRECTED, "intervals_95", "model"])
        return nothing | {"check": check, "reasons": dict.fromkeys(CORRECTED, doubt)}
    values = {key: getattr(correction.model, key) for key in CORRECTED}
    model = correction.model._asdict() | {"noise_mm": correction.noise_mm}
    return values | {"intervals_95": correction.intervals, "model": model, "check": check, "reasons": {}}
