"""Many trials together. Each animal counts once: the summary is the median over trials."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.special import bdtr

from ...core.config.run_tumble import RunTumbleSettings
from ..summaries import Analysed, included, medians
from ..trial import Trial
from . import fits
from .analysis import Events, TrialAnalysis, analyse
from .cleaning import DEFAULTS
from .correction import CORRECTED
from .estimates import Estimates

MAX_THREADS = 4
"""About half of a trial's time holds the interpreter's lock, so more would gain nothing."""


class Ensemble(Analysed[TrialAnalysis, RunTumbleSettings]):
    """The run-and-tumble analysis of several trials."""


def analyse_trials(
    trials: Sequence[Trial], settings: RunTumbleSettings = DEFAULTS, exclude: Mapping[str, str] | None = None
) -> Ensemble:
    """Analyse each trial, apart from those that `exclude` names with a reason, and sum them up."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        analysed = list(pool.map(lambda trial: analyse(trial, settings), included(trials, exclude or {})))
    return sum_up_trials(analysed, settings, dict(exclude or {}))


def sum_up_trials(analysed: list[TrialAnalysis], settings: RunTumbleSettings, excluded: dict[str, str]) -> Ensemble:
    entries = [trial.entry for trial in analysed]
    summary = medians(entries, Estimates._fields)
    waits_s = pooled_events(analysed, "centre").wait_after_s
    summary |= {
        "wait_alternatives": summary["wait_exponent"] and fits.compare_wait_models(waits_s, settings),
        "whole_arena": medians([entry["whole_arena"] for entry in entries], Estimates._fields),
        "corrected": _corrected([entry["corrected"] for entry in entries]),
        "suggested_settings": _suggested_settings([entry["suggested_settings"] for entry in entries]),
    }
    return Ensemble(analysed, excluded, settings, summary)


def pooled_events(trials: Iterable[TrialAnalysis], region: str) -> Events:
    found = [trial.events[region] for trial in trials if region in trial.events]
    return Events(*map(np.concatenate, zip(Events(*np.empty((3, 0))), *found, strict=True)))


def median_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """An interval that holds the population's median at least 95% of the time, whatever its distribution. That
    takes six animals."""
    ranks = np.flatnonzero(bdtr(np.arange(len(values)), len(values), 0.5) <= 0.025)
    return (sorted(values)[ranks[-1]], sorted(values)[-1 - ranks[-1]]) if len(ranks) else None


def _corrected(entries: list[dict[str, Any]]) -> dict[str, Any]:
    """One trial's interval is that of its estimate. Several trials' is that of the median animal."""
    fitted = [entry for entry in entries if entry["model"]]
    intervals = {key: median_interval([entry[key] for entry in fitted]) for key in CORRECTED}
    if len(fitted) == 1:
        intervals = fitted[0]["intervals_95"]
    model = _median_of_dicts([entry["model"] for entry in fitted])
    return medians(entries, CORRECTED) | {
        "intervals_95": intervals if all(intervals.values()) else None,
        "model": model,
    }


def _suggested_settings(suggestions: list[dict[str, float] | None]) -> dict[str, float] | None:
    """One set of thresholds serves all trials, so a slow minority, such as a drugged group, does not change them."""
    if 2 * suggestions.count(None) >= len(suggestions):
        return None
    return _median_of_dicts(suggestions)


def _median_of_dicts(dicts: list[dict[str, float] | None]) -> dict[str, float] | None:
    given = [one for one in dicts if one]
    return {key: float(np.median([one[key] for one in given])) for key in given[0]} if given else None
