"""Each group's histograms, and its five measures as the worm paper plots them against age."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.config.head_swing import HeadSwingSettings
from ..head_swing.analysis import WormAnalysis
from ..head_swing.group import WormGroup
from ..head_swing.histograms import MEASURES, PEAK_MEASURES, GroupHistogram, Peak, bin_centres, peak_in_samples, peak_of
from ..metadata import number_in
from .design import Design, Group

STUDIED_KINDS = "sl1", "sl2_5", "sl2_50"


class Reading(NamedTuple):
    value: float
    standard_error: float | None
    is_peak: bool
    """False where the histogram has no peak in the range. A height is then read where the nearest age has one."""


def common_segments(worms: Sequence[WormAnalysis], settings: HeadSwingSettings) -> dict[str, int]:
    """By kind, the fewest segments of any worm that has enough for a histogram."""
    common = {}
    for kind in STUDIED_KINDS:
        counts = (len(worm.lengths[kind]) for worm in worms)
        common[kind] = min((count for count in counts if count >= settings.min_segments), default=settings.min_segments)
    return common


def comparable_measures(
    worm: WormAnalysis, common: Mapping[str, int], settings: HeadSwingSettings
) -> dict[str, float | None]:
    """A worm's five measures, with the peaks taken from samples of the common number of segments."""
    measures = {measure: worm.entry[measure] for measure in MEASURES}
    for measure in PEAK_MEASURES:
        kind = MEASURES[measure]
        measures[measure] = peak_in_samples(measure, worm.lengths[kind], common[kind], settings)
    return measures


def histograms_of(worms: WormGroup, group: Group) -> dict[str, GroupHistogram]:
    settings, found = worms.settings, {}
    for kind in STUDIED_KINDS:
        each = (np.concatenate([worms.trials[index].lengths[kind] for index in animal]) for animal in group.animals)
        if lengths := [own for own in each if len(own) >= settings.min_segments]:
            found[kind] = GroupHistogram.of(lengths, settings.bin_bl)
    return found


def courses(design: Design) -> dict[str, list[tuple[str, Group]]]:
    """Each strain's groups from its youngest age, with that age."""
    if design.factor == "age":
        return {stratum: [(group.level, group) for group in design.at(stratum)] for stratum in design.strata}
    return {level: [(one.stratum, one) for one in design.groups if one.level == level] for level in design.levels}


def positions(design: Design) -> dict[str, float]:
    """Where each age lies on an axis: at its number if all have one after the same word, and else in its turn."""
    ages = design.levels if design.factor == "age" else design.strata
    numbers = [number_in(age.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz ")) for age in ages]
    is_scale = None not in numbers and len({age.rstrip("0123456789. ") for age in ages}) == 1
    return {age: (numbers[index] or 0.0) if is_scale else index for index, age in enumerate(ages)}


def readings_of(
    worms: WormGroup,
    design: Design,
    histograms: Mapping[str, Mapping[str, GroupHistogram]],
    values: Mapping[str, Mapping[str, np.ndarray]],
) -> dict[str, dict[str, Reading]]:
    """By group's name and measure; `histograms` and `values` are by group's name too."""
    places = positions(design)
    readings: dict[str, dict[str, Reading]] = {group.name: {} for group in design.groups}
    for course in courses(design).values():
        for measure, kind in MEASURES.items():
            known = {group.name: places[age] for age, group in course if kind in histograms[group.name]}
            peaks = {name: peak_of(histograms[name][kind].mean, kind, worms.settings) for name in known}
            peaked = [name for name in known if peaks[name].is_peak]
            for name, place in known.items():
                nearest = peaks[min(peaked, key=lambda other: abs(known[other] - place), default=name)]
                if measure == "sl1_short_fraction":
                    reading = _mean_reading(values[name][measure])
                elif measure == "sl2_5_peak_length":
                    reading = _length_reading(peaks[name], nearest)
                else:
                    reading = _height_reading(histograms[name][kind], peaks[name], nearest, worms.settings.bin_bl)
                if reading:
                    readings[name][measure] = reading
    return readings


def _mean_reading(values: np.ndarray) -> Reading | None:
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    error = float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
    return Reading(float(values.mean()), error, is_peak=True)


def _length_reading(own: Peak, nearest: Peak) -> Reading | None:
    length_bl = own.length_bl or nearest.length_bl
    return Reading(length_bl, None, own.is_peak) if length_bl else None


def _height_reading(histogram: GroupHistogram, own: Peak, nearest: Peak, bin_bl: float) -> Reading:
    index = bin_centres(bin_bl).tolist().index(nearest.highest_bin_bl)
    error = float(histogram.standard_error[index])
    return Reading(float(histogram.mean[index]), error if np.isfinite(error) else None, own.is_peak)
