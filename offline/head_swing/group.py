"""Many worms together. Each counts once: the summary is the median over worms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.config.head_swing import HeadSwingSettings
from ..summaries import Analysed, included, medians
from ..worm_trial import WormTrial
from .analysis import DEFAULTS, JITTER_SHARE, KEYS, WormAnalysis, analyse
from .histograms import KINDS, MEASURES, PEAK_MEASURES, GroupHistogram, peak_in_samples, peak_of


@dataclass(frozen=True)
class WormGroup(Analysed[WormAnalysis, HeadSwingSettings]):
    histograms: dict[str, GroupHistogram]
    """By kind of segment, over the worms that have enough; `sl1_mm` is Type 1 in millimetres, not normalised."""


def analyse_worms(
    trials: Sequence[WormTrial], settings: HeadSwingSettings = DEFAULTS, exclude: Mapping[str, str] | None = None
) -> WormGroup:
    """Analyse each worm, apart from those that `exclude` names with a reason, and sum them up."""
    worms = [analyse(trial, settings) for trial in included(trials, exclude or {})]
    return sum_up_worms(worms, settings, dict(exclude or {}))


def sum_up_worms(worms: list[WormAnalysis], settings: HeadSwingSettings, excluded: dict[str, str]) -> WormGroup:
    entries = [worm.entry for worm in worms]
    histograms = {
        kind: GroupHistogram.of(own, settings.bin_bl) for kind, own in segments_by_kind(worms, settings).items() if own
    }
    peaks = {
        kind: peak_of(histograms[kind].mean, kind, settings)._asdict() if kind in histograms else None for kind in KINDS
    }
    summary = medians(entries, KEYS) | {
        "group_peaks": peaks,
        "rests_on_jitter": [
            kind
            for kind in KINDS
            if kind in histograms
            and sum(kind in entry["rests_on_jitter"] for entry in entries) > JITTER_SHARE * histograms[kind].worms
        ],
        "state_share": _state_shares(entries),
        "early": _early(worms, settings),
    }
    return WormGroup(worms, excluded, settings, summary, histograms)


def segments_by_kind(worms: Sequence[WormAnalysis], settings: HeadSwingSettings) -> dict[str, list[np.ndarray]]:
    """The lengths of each worm that has enough."""
    found = {kind: [worm.lengths[kind] for worm in worms] for kind in KINDS}
    found["sl1_mm"] = [
        w.lengths["sl1"] * w.entry["body_length"] for w in worms if w.entry["bouts"] and w.entry["unit"] == "mm"
    ]
    return {kind: [own for own in lengths if len(own) >= settings.min_segments] for kind, lengths in found.items()}


def _state_shares(entries: list[dict[str, Any]]) -> dict[str, float] | None:
    """The mean over worms, so that the shares add up to 1."""
    seen = [entry for entry in entries if entry["observed_s"]]
    if not seen:
        return None
    return {
        state: float(np.mean([one["state_s"][state] / one["observed_s"] for one in seen]))
        for state in seen[0]["state_s"]
    }


def _early(worms: list[WormAnalysis], settings: HeadSwingSettings) -> dict[str, Any] | None:
    """Each measure's mean over the worms that were watched for longer, from the early part and from the whole. The
    test is paired, since one is part of the other."""
    longer = [worm for worm in worms if worm.entry["early"]]
    if not longer:
        return None
    from scipy.special import stdtr

    compared = {}
    for key in MEASURES:
        each = [(worm.entry["early"][key], _of_whole(worm, key, settings)) for worm in longer]
        pairs = np.array([pair for pair in each if None not in pair])
        if len(pairs):
            changes = (pairs[:, 0] - pairs[:, 1]).round(9)
            error = changes.std(ddof=1) / np.sqrt(len(pairs)) if np.ptp(changes) else 0
            p_value = float(2 * stdtr(len(pairs) - 1, -abs(changes.mean() / error))) if error else None
            early, whole = pairs.mean(axis=0).tolist()
            compared[key] = {"early": early, "whole": whole, "worms": len(pairs), "p_value": p_value}
    return compared


def _of_whole(worm: WormAnalysis, measure: str, settings: HeadSwingSettings) -> float | None:
    """A measure of the whole recording. A peak is taken from samples of as many segments as the early part has."""
    if measure not in PEAK_MEASURES:
        return worm.entry[measure]
    kind = MEASURES[measure]
    early_count = int(np.count_nonzero(worm.starts_s[kind] < worm.time_s[0] + settings.early_s))
    return peak_in_samples(measure, worm.lengths[kind], max(early_count, settings.min_segments), settings)
