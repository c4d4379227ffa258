"""A study: what each group's animals measure, and the tests between the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..head_swing.group import WormGroup
from ..head_swing.histograms import MEASURES, GroupHistogram
from ..run_tumble.correction import CORRECTED
from ..run_tumble.ensemble import Ensemble, median_interval
from ..run_tumble.estimates import Estimates
from .comparisons import Difference, holm, t_test
from .design import Design, Group, design_of
from .worm_groups import Reading, histograms_of, readings_of

FEW_ANIMALS = 5
UNLIKE_COUNTS = 1.5
"""Groups whose worms' numbers of segments differ by this factor have peaks that differ by chance alone."""


class Test(NamedTuple):
    measure: str
    first: Group
    second: Group
    result: Difference
    p_adjusted: float


@dataclass(frozen=True)
class Study:
    design: Design
    measures: list[str]
    by_animal: dict[str, dict[str, np.ndarray]]
    """By group's name and measure, a value for each of its animals; NaN for those that have none."""
    tests: list[Test]
    region: str | None
    """For ants, where the paper's estimates are from: the "centre", or the "whole arena" if no centre is known."""
    histograms: dict[str, dict[str, GroupHistogram]]
    readings: dict[str, dict[str, Reading]]
    """These two are for worms, by group's name."""
    notes: list[str]

    def values(self, group: Group, measure: str) -> np.ndarray:
        return _known(self.by_animal[group.name][measure])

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
            values = self.values(group, test.measure)
            row |= {which: group.level, f"{which}_animals": len(values), f"{which}_mean": float(values.mean())}
        return row | test.result._asdict() | {"p_adjusted": test.p_adjusted}

    @property
    def results(self) -> dict[str, Any]:
        """As under `study` in results.json."""
        design = self.design
        return {
            "by": [design.factor, *design.within],
            "control": design.control,
            "region": self.region,
            "groups": [
                {"level": group.level, "within": group.stratum, "animals": len(group.animals)}
                | {"measures": {measure: self.describe(group, measure) for measure in self.measures}}
                for group in design.groups
            ],
            "tests": list(map(self.test_row, self.tests)),
            "in_no_group": design.left_out,
            "notes": self.notes,
        }


def study_of(
    analysed: Ensemble | WormGroup, by: Sequence[str] = (), control: str | None = None, sheet_keys: Sequence[str] = ()
) -> Study | None:
    """The groups come from the `metadata` of the trials' entries. None if there are none."""
    entries = [trial.entry for trial in analysed.trials]
    if (design := design_of(entries, by, control, sheet_keys)) is None:
        return None
    worms = analysed if isinstance(analysed, WormGroup) else None
    region = None if worms else "centre" if any(entry["centre_s"] for entry in entries) else "whole arena"
    rows = [_measures(entry, region) for entry in entries]
    measures = [measure for measure in rows[0] if any(row[measure] is not None for row in rows)]
    by_animal = {
        group.name: {
            measure: np.array([_mean([rows[index][measure] for index in animal]) for animal in group.animals])
            for measure in rows[0]
        }
        for group in design.groups
    }
    values = {name: {measure: _known(one) for measure, one in own.items()} for name, own in by_animal.items()}
    found: list[tuple[str, Group, Group, Difference]] = []
    for first, second in _pairs(design):
        for measure in measures:
            step = worms.settings.bin_bl if worms and measure == "sl2_5_peak_length" else 0
            if result := t_test(values[first.name][measure], values[second.name][measure], bool(worms), step):
                found.append((measure, first, second, result))
    tests = [Test(*one, p) for one, p in zip(found, holm([one[3].p_value for one in found]), strict=True)]
    histograms = {group.name: histograms_of(worms, group) for group in design.groups} if worms else {}
    readings = readings_of(worms, design, histograms, values) if worms else {}
    notes = [*design.notes, *_cautions(design, entries, region)]
    return Study(design, measures, by_animal, tests, region, histograms, readings, notes)


def usual_segments(entries: list[dict[str, Any]], group: Group) -> float:
    return float(np.median([entries[index]["sl1_count"] for animal in group.animals for index in animal]))


def _pairs(design: Design) -> list[tuple[Group, Group]]:
    pairs = [pair for stratum in design.strata for pair in combinations(design.at(stratum), 2)]
    return [pair for pair in pairs if design.control in (None, pair[0].level)]


def _measures(entry: dict[str, Any], region: str | None) -> dict[str, float | None]:
    if region is None:
        return {measure: entry[measure] for measure in MEASURES}
    own = entry if region == "centre" else entry["whole_arena"]
    return {key: own[key] for key in Estimates._fields} | {
        f"corrected_{key}": entry["corrected"][key] for key in CORRECTED
    }


def _mean(values: list[float | None]) -> float:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else np.nan


def _known(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _cautions(design: Design, entries: list[dict[str, Any]], region: str | None) -> list[str]:
    """What a referee would ask."""
    notes, pairs = [], _pairs(design)
    if not pairs:
        notes.append(f"No two groups differ in {design.factor} alone, so nothing was tested.")
    if small := [group.name for group in design.groups if len(group.animals) < FEW_ANIMALS]:
        notes.append(f"These groups have under {FEW_ANIMALS} animals, so their tests can show little: {_some(small)}.")
    if shared := [group.name for group in design.groups if count_inputs(entries, group) < len(group.animals)]:
        notes.append(
            f"Animals of one recording share its plate, light and day, and the tests take them as "
            f"independent: {_some(shared)}."
        )
    if region == "whole arena":
        notes.append("No arena is known, so these estimates include the turns at the walls. Give --arena-mm.")
    counts = {group.name: usual_segments(entries, group) for group in design.groups} if region is None else {}
    unlike = [
        f"{one.level} and {other.level}" + f" at {design.title(one.stratum)}" * bool(one.stratum)
        for one, other in (pairs if counts else ())
        if max(counts[one.name], counts[other.name]) > UNLIKE_COUNTS * min(counts[one.name], counts[other.name])
    ]
    if unlike:
        notes.append(
            "A worm's highest bin is higher by chance when it has fewer segments. These pairs' numbers of segments "
            f"differ by over half, so trust their short fraction before their peak heights: {_some(unlike)}."
        )
    return notes


def count_inputs(entries: list[dict[str, Any]], group: Group) -> int:
    return len({entries[index].get("input", index) for animal in group.animals for index in animal})


def _some(names: list[str]) -> str:
    return "; ".join(names[:6]) + f"; and {len(names) - 6} more" * (len(names) > 6)
