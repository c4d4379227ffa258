"""Each group's histograms, and its five measures as the worm paper plots them against age."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..head_swing.group import WormGroup
from ..head_swing.histograms import MEASURES, GroupHistogram, bin_centres, peak_of
from .design import Design, Group
from .facts import number_in

STUDIED_KINDS = "sl1", "sl2_5", "sl2_50"


class Reading(NamedTuple):
    value: float
    standard_error: float | None
    is_peak: bool
    """False where the histogram has no peak, and was read where that of the nearest age has one."""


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
    """By group's name and measure; the two others are by group's name too."""
    settings, places, readings = worms.settings, positions(design), {group.name: {} for group in design.groups}
    centres = bin_centres(settings.bin_bl).tolist()
    for course in courses(design).values():
        for measure, kind in MEASURES.items():
            known = [(places[age], group.name) for age, group in course if kind in histograms[group.name]]
            peaks = {name: peak_of(histograms[name][kind].mean, kind, settings) for _, name in known}
            for place, name in known:
                peaked = [(abs(other_place - place), other) for other_place, other in known if peaks[other].is_peak]
                length_bl = peaks[min(peaked, key=lambda pair: pair[0])[1] if peaked else name].length_bl
                own, is_peak = values[name][measure], peaks[name].is_peak
                if measure == "sl1_short_fraction" and len(own):
                    error = own.std(ddof=1) / np.sqrt(len(own)) if len(own) > 1 else np.nan
                    value, is_peak = own.mean(), True
                elif measure == "sl2_5_peak_length":
                    value, error = length_bl, np.nan
                else:
                    together = histograms[name][kind]
                    value, error = (one[centres.index(length_bl)] for one in (together.mean, together.standard_error))
                readings[name][measure] = Reading(float(value), float(error) if np.isfinite(error) else None, is_peak)
    return readings
