"""Histograms of segment lengths, and the five measures that are read from them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.head_swing_settings import HeadSwingSettings

LONGEST_BL = 2.0
"""Longer segments count towards the total, but have no bin."""
KINDS = "sl1", "sl1_midpoint", "sl2_5", "sl2_50"
MEASURES = {
    # The kind of segment that each is read from.
    "sl1_peak": "sl1",
    "sl1_short_fraction": "sl1",
    "sl2_5_peak": "sl2_5",
    "sl2_5_peak_length": "sl2_5",
    "sl2_50_peak": "sl2_50",
}


class Peak(NamedTuple):
    height: float
    length_bl: float
    is_peak: bool
    """Whether it is higher than both neighbours, and not just the highest bin in its range."""


class GroupHistogram(NamedTuple):
    pooled: np.ndarray
    """Of all the worms' segments together."""
    mean: np.ndarray
    """Of the worms' own histograms."""
    standard_error: np.ndarray
    """NaN for a single worm."""
    worms: int

    @classmethod
    def of(cls, lengths: Sequence[np.ndarray], bin_width: float) -> "GroupHistogram":
        own = np.array([histogram(one, bin_width) for one in lengths])
        error = own.std(axis=0, ddof=1) / np.sqrt(len(own)) if len(own) > 1 else np.full(own.shape[1], np.nan)
        return cls(histogram(np.concatenate(lengths), bin_width), own.mean(axis=0), error, len(own))


def bin_centres(bin_width: float) -> np.ndarray:
    return ((np.arange(round(LONGEST_BL / bin_width)) + 0.5) * bin_width).round(9)


def histogram(lengths: np.ndarray, bin_width: float) -> np.ndarray:
    """The share of the segments in each bin."""
    bins = len(bin_centres(bin_width))
    return np.bincount(np.minimum(lengths / bin_width, bins).astype(np.int64), minlength=bins + 1)[:bins] / len(lengths)


def peak_range_bl(kind: str, settings: HeadSwingSettings) -> tuple[float, float]:
    return {
        "sl2_5": (settings.near_peak_from_bl, settings.near_peak_to_bl),
        "sl2_50": (settings.far_peak_from_bl, settings.far_peak_to_bl),
    }.get(kind, (settings.short_bl, LONGEST_BL))


def peak_of(shares: np.ndarray, kind: str, settings: HeadSwingSettings) -> Peak:
    """The highest bin whose centre is in the kind's range; of equal ones the first."""
    centres, (least, most) = bin_centres(settings.bin_bl), peak_range_bl(kind, settings)
    best = int(np.argmax(np.where((centres >= least) & (centres <= most), shares, -1)))
    padded = np.pad(shares, 1)
    return Peak(float(shares[best]), float(centres[best]), bool(shares[best] > max(padded[best], padded[best + 2])))


def five_measures(lengths: Mapping[str, np.ndarray], settings: HeadSwingSettings) -> dict[str, float | None]:
    """One worm's, from its segments of each kind. None for those that rest on too few."""
    measures: dict[str, float | None] = dict.fromkeys(MEASURES)
    for kind in dict.fromkeys(MEASURES.values()):
        if len(lengths[kind]) >= settings.min_segments:
            peak = peak_of(histogram(lengths[kind], settings.bin_bl), kind, settings)
            measures[f"{kind}_peak"] = peak.height
            if kind == "sl1":
                measures["sl1_short_fraction"] = float(np.mean(lengths[kind] < settings.short_bl))
            elif kind == "sl2_5" and peak.height:
                measures["sl2_5_peak_length"] = peak.length_bl
    return measures
