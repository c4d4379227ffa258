"""A study: what each group's animals measure, and the tests between the groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..head_swing.group import WormGroup
from ..head_swing.histograms import GroupHistogram
from ..run_tumble.ensemble import Ensemble, median_interval
from .ant_groups import duration_classes
from .cautions import Pairing, cautions
from .comparisons import Difference, holm, t_test
from .design import Design, Group, design_of
from .measuring import ByAnimal, Measuring, Shorten, known
from .worm_groups import Reading, histograms_of, readings_of

UNLIKE_SCATTER = 1.5
"""Worms that were watched for times that differ by this factor scatter too differently for Student's test."""
SHARE_STEP = 0.01
"""Shares of time that are all 0 or all 1 in each group are taken to be known to this precision."""


class Test(NamedTuple):
    measure: str
    first: Group
    second: Group
    result: Difference
    p_adjusted: float
    pairing: Pairing


@dataclass(frozen=True)
class Study:
    design: Design
    measures: list[str]
    """Those that are compared: the analysis's own, and then those of activity."""
    by_animal: dict[str, ByAnimal]
    """By group's name."""
    shortened: dict[float, dict[str, ByAnimal]]
    """The same over only the first so many seconds, for the groups of ants that are compared over that time."""
    tests: list[Test]
    incomplete: dict[str, int]
    """By group's name, the number of animals whose inputs lack something."""
    region: str | None
    """For ants, where the paper's estimates are from: the "centre", or the "whole arena" if no centre is known."""
    common_segments: dict[str, int]
    histograms: dict[str, dict[str, GroupHistogram]]
    readings: dict[str, dict[str, Reading]]
    """These three are for worms: the first by kind of segment, and the others by group's name."""
    notes: list[str]

    def values(self, group: Group, measure: str, first_s: float | None = None) -> np.ndarray:
        by_animal = self.by_animal if first_s is None else self.shortened[first_s]
        return known(by_animal[group.name][measure])

    def describe(self, group: Group, measure: str) -> dict[str, Any]:
        values = self.values(group, measure)
        facts = {
            "animals": len(values),
            "mean": float(values.mean()) if len(values) else None,
            "standard_error": float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None,
            "median": float(np.median(values)) if len(values) else None,
            "median_interval_95": median_interval(values.tolist()),
        }
        reading = self.readings.get(group.name, {}).get(measure)
        return facts | ({"of_mean_histogram": reading and reading._asdict()} if self.readings else {})

    def test_row(self, test: Test) -> dict[str, Any]:
        row: dict[str, Any] = {"measure": test.measure, "within": test.first.stratum}
        for which, group in (("first", test.first), ("second", test.second)):
            values = self.values(group, test.measure, test.pairing.first_s)
            row |= {which: group.level, f"{which}_animals": len(values), f"{which}_mean": float(values.mean())}
        row |= test.result._asdict()
        return row | {
            "p_adjusted": test.p_adjusted,
            "test": "Student" if test.pairing.is_pooled else "Welch",
            "over_first_s": test.pairing.first_s,
            "incomplete_animals": self.incomplete[test.first.name] + self.incomplete[test.second.name],
        }

    @property
    def results(self) -> dict[str, Any]:
        """As under `study` in results.json."""
        design = self.design
        return {
            "by": [design.factor, *design.within],
            "control": design.control,
            "region": self.region,
            "common_segments": self.common_segments,
            "groups": [
                {"level": group.level, "within": group.stratum, "animals": len(group.animals)}
                | {"incomplete_animals": self.incomplete[group.name]}
                | {"measures": {measure: self.describe(group, measure) for measure in self.measures}}
                for group in design.groups
            ],
            "tests": list(map(self.test_row, self.tests)),
            "in_no_group": design.left_out,
            "notes": self.notes,
        }


def study_of(
    analysed: Ensemble | WormGroup,
    by: Sequence[str] = (),
    control: str | None = None,
    sheet_keys: Sequence[str] = (),
    shorten: Shorten | None = None,
) -> Study | None:
    """The groups come from the `metadata` of the trials' entries. None if there are none.

    Groups of ants that were watched for unlike times need `shorten`, and are not compared without it.
    """
    entries = [trial.entry for trial in analysed.trials]
    if (design := design_of(entries, by, control, sheet_keys)) is None:
        return None
    measuring = Measuring(analysed, design)
    by_animal = {group.name: measuring.of_group(group) for group in design.groups}
    usual_s = {group.name: measuring.usual_duration_s(group) for group in design.groups}
    steps = {"moving_share": SHARE_STEP}
    histograms = {}
    readings = {}
    if isinstance(analysed, WormGroup):
        pairings = _worm_pairings(design, usual_s)
        steps["sl2_5_peak_length"] = analysed.settings.bin_bl
        histograms = {group.name: histograms_of(analysed, group) for group in design.groups}
        readings = readings_of(analysed, design, histograms, by_animal)
    else:
        pairings = [pairing for pairing in _ant_pairings(design, usual_s) if shorten or pairing.first_s is None]
    shortened = _shortened(pairings, measuring, shorten) if shorten else {}
    found = []
    for pairing in pairings:
        values = by_animal if pairing.first_s is None else shortened[pairing.first_s]
        for measure in measuring.measures:
            first = known(values[pairing.first.name][measure])
            second = known(values[pairing.second.name][measure])
            if result := t_test(first, second, pairing.is_pooled, steps.get(measure, 0.0)):
                found.append(Test(measure, pairing.first, pairing.second, result, result.p_value, pairing))
    adjusted = holm([test.result.p_value for test in found])
    return Study(
        design=design,
        measures=measuring.measures,
        by_animal=by_animal,
        shortened=shortened,
        tests=[test._replace(p_adjusted=p) for test, p in zip(found, adjusted, strict=True)],
        incomplete={group.name: _count_incomplete(entries, group) for group in design.groups},
        region=measuring.region,
        common_segments=measuring.common_segments,
        histograms=histograms,
        readings=readings,
        notes=[*design.notes, *cautions(design, entries, measuring, by_animal, pairings)],
    )


def _worm_pairings(design: Design, usual_s: Mapping[str, float]) -> list[Pairing]:
    pairings = []
    for first, second in design.pairs:
        shorter_s, longer_s = sorted((usual_s[first.name], usual_s[second.name]))
        pairings.append(Pairing(first, second, is_pooled=longer_s <= UNLIKE_SCATTER * shorter_s, first_s=None))
    return pairings


def _ant_pairings(design: Design, usual_s: Mapping[str, float]) -> list[Pairing]:
    classes_s = duration_classes(usual_s)
    pairings = []
    for first, second in design.pairs:
        shorter_s, longer_s = sorted((classes_s[first.name], classes_s[second.name]))
        pairings.append(Pairing(first, second, is_pooled=False, first_s=shorter_s if shorter_s < longer_s else None))
    return pairings


def _shortened(pairings: list[Pairing], measuring: Measuring, shorten: Shorten) -> dict[float, dict[str, ByAnimal]]:
    groups: dict[float, dict[str, Group]] = {}
    for pairing in pairings:
        if pairing.first_s is not None:
            own = groups.setdefault(pairing.first_s, {})
            own |= {pairing.first.name: pairing.first, pairing.second.name: pairing.second}
    return {first_s: measuring.over_beginning(list(own.values()), first_s, shorten) for first_s, own in groups.items()}


def _count_incomplete(entries: list[dict[str, Any]], group: Group) -> int:
    return sum(any(entries[index].get("missing") for index in animal) for animal in group.animals)
