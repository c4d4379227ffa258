"""Histograms of segment lengths, and the five measures that are read from them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.config.head_swing import HeadSwingSettings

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
PEAK_MEASURES = "sl1_peak", "sl2_5_peak", "sl2_5_peak_length", "sl2_50_peak"
"""The measures that depend on how many segments a histogram has."""
MOST_SAMPLES = 500
"""Samples of a worm's segments overlap, so more of them would add work and no precision."""


class Peak(NamedTuple):
    height: float
    """That of the highest bin in the range."""
    highest_bin_bl: float
    length_bl: float | None
    """The top of the slope that this bin is on, which may lie outside the range. None if the slope has no top."""
    is_peak: bool
    """Whether the highest bin is higher than both neighbours, and not just the highest in its range."""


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
    return np.bincount(_bin_of(lengths, bin_width), minlength=bins + 1)[:bins] / len(lengths)


def peak_range_bl(kind: str, settings: HeadSwingSettings) -> tuple[float, float]:
    return {
        "sl2_5": (settings.near_peak_from_bl, settings.near_peak_to_bl),
        "sl2_50": (settings.far_peak_from_bl, settings.far_peak_to_bl),
    }.get(kind, (settings.short_bl, LONGEST_BL))


def peak_of(shares: np.ndarray, kind: str, settings: HeadSwingSettings) -> Peak:
    """The highest bin whose centre is in the kind's range; of equal ones the first."""
    centres = bin_centres(settings.bin_bl)
    first, last = _bins_in_range(kind, settings)
    best = first + int(np.argmax(shares[first : last + 1]))
    padded = np.pad(shares, 1)
    length_bl = float(_peak_lengths_bl(shares[None], kind, settings)[0])
    return Peak(
        height=float(shares[best]),
        highest_bin_bl=float(centres[best]),
        length_bl=length_bl if np.isfinite(length_bl) else None,
        is_peak=bool(shares[best] > max(padded[best], padded[best + 2]) and length_bl == centres[best]),
    )


def five_measures(lengths: Mapping[str, np.ndarray], settings: HeadSwingSettings) -> dict[str, float | None]:
    """One worm's, from its segments of each kind. None for those that rest on too few."""
    measures: dict[str, float | None] = dict.fromkeys(MEASURES)
    for kind in dict.fromkeys(MEASURES.values()):
        if len(lengths[kind]) >= settings.min_segments:
            peak = peak_of(histogram(lengths[kind], settings.bin_bl), kind, settings)
            measures[f"{kind}_peak"] = peak.height
            if kind == "sl1":
                measures["sl1_short_fraction"] = float(np.mean(lengths[kind] < settings.short_bl))
            elif kind == "sl2_5":
                measures["sl2_5_peak_length"] = peak.length_bl
    return measures


def peak_in_samples(measure: str, lengths: np.ndarray, size: int, settings: HeadSwingSettings) -> float | None:
    """One of the `PEAK_MEASURES`, as its mean over a worm's samples of `size` successive segments.

    The highest bin of few segments is high by chance. The expectation of this mean is the same however many segments
    the worm has. The samples are successive because neighbouring segments are alike, which raises a short recording's
    peak further than a random draw from a long one would show. None if there is no such sample, or none has a peak.
    """
    if len(lengths) < size:
        return None
    kind = MEASURES[measure]
    shares = _histograms_of_samples(lengths, size, settings.bin_bl)
    if measure == "sl2_5_peak_length":
        lengths_bl = _peak_lengths_bl(shares, kind, settings)
        known_bl = lengths_bl[np.isfinite(lengths_bl)]
        return round(float(known_bl.mean()), 9) if len(known_bl) else None
    first, last = _bins_in_range(kind, settings)
    return float(shares[:, first : last + 1].max(axis=1).mean())


def _bin_of(lengths: np.ndarray, bin_width: float) -> np.ndarray:
    """Segments beyond the last bin get the number after it."""
    return np.minimum(lengths / bin_width, len(bin_centres(bin_width))).astype(np.int64)


def _bins_in_range(kind: str, settings: HeadSwingSettings) -> tuple[int, int]:
    """The first and the last bin in which the kind's peak is sought."""
    centres = bin_centres(settings.bin_bl)
    least_bl, most_bl = peak_range_bl(kind, settings)
    inside = np.flatnonzero((centres >= least_bl) & (centres <= most_bl))
    return int(inside[0]), int(inside[-1])


def _histograms_of_samples(lengths: np.ndarray, size: int, bin_width: float) -> np.ndarray:
    """A row for each sample of `size` successive segments, with the samples evenly spread over all segments."""
    bins = len(bin_centres(bin_width))
    starts = np.arange(0, len(lengths) - size + 1, 1 + (len(lengths) - size) // MOST_SAMPLES)
    # In this order the segments of one bin lie together, so that two searches count those in any sample.
    keys = np.sort(_bin_of(lengths, bin_width) * len(lengths) + np.arange(len(lengths)))
    first_keys = np.arange(bins)[:, None] * len(lengths) + starts
    counts = np.searchsorted(keys, first_keys + size) - np.searchsorted(keys, first_keys)
    return counts.T / size


def _peak_lengths_bl(shares: np.ndarray, kind: str, settings: HeadSwingSettings) -> np.ndarray:
    """For each row of histograms, the centre of the highest bin in the range, or of the top beyond the range's edge
    if the histogram still rises there. NaN if the range is empty, or the rise goes on to the histogram's end."""
    first, last = _bins_in_range(kind, settings)
    rows = np.arange(len(shares))
    top = first + shares[:, first : last + 1].argmax(axis=1)
    height = shares[rows, top]
    for edge, step in ((first, -1), (last, 1)):
        beyond = edge + step * _steps_to_top(shares[:, edge::step])
        is_higher = (shares[:, edge] == height) & (shares[rows, beyond] > shares[rows, top])
        top = np.where(is_higher, beyond, top)
    is_outside = (top < first) | (top > last)
    is_at_end = (top == 0) | (top == shares.shape[1] - 1)
    has_top = (height > 0) & ~(is_outside & is_at_end)
    return np.where(has_top, bin_centres(settings.bin_bl)[top], np.nan)


def _steps_to_top(shares: np.ndarray) -> np.ndarray:
    """For each row, the first column that is as high as the row gets before it first falls."""
    has_fallen = np.logical_or.accumulate(np.diff(shares, axis=1, prepend=0) < 0, axis=1)
    return np.where(has_fallen, -1, shares).argmax(axis=1)
