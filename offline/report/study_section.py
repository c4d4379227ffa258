"""The part of a report that compares groups: its figures, its tables, and what its template needs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from matplotlib.figure import Figure

from ..analyses import analysis_with
from ..analysis import Row
from ..motion.activity_measures import COMPARED_ACTIVITY
from ..results import AnalysedAnimal, AnyAnalysed
from ..study.cautions import count_inputs
from ..study.comparison import ByAnimal
from ..study.design import Group
from ..study.figures import animals_figure
from ..study.results import GroupResult, HistogramReading, MeasureSummary, TestResult
from ..study.study import Study
from ..verdict.judgement import VERDICTS, Verdict
from ..wording import some_of
from .notes import names_by_reason

FIGURES = ("animals",)
TABLES = "animals", "animals_shortened", "groups", "tests"
"""Every study can have these, and its analysis may add others."""
MOST_NAMES_IN_NO_GROUP = 10


class _ShownGroup(NamedTuple):
    """A group's `GroupResult`, and what else the page says of it."""

    level: str
    within: str
    animals: int
    incomplete_animals: int
    measures: dict[str, MeasureSummary]
    inputs: int
    minutes: float
    trials: list[int]


def figures(study: Study[Any], analysed: AnyAnalysed) -> dict[str, Figure]:
    """Those that the data allow."""
    section = analysis_with(analysed.settings).section
    drawn = {"animals": animals_figure(study, section.labels(analysed))}
    drawn |= {name: draw(study, analysed) for name, draw in section.study_figures.items()}
    return {name: figure for name, figure in drawn.items() if figure}


def tables(study: Study[Any], analysed: AnyAnalysed) -> dict[str, list[Row]]:
    section = analysis_with(analysed.settings).section
    return {
        "animals": _whole_animal_rows(study, analysed.trials),
        "animals_shortened": _shortened_animal_rows(study, analysed.trials),
        "groups": [_group_row(group, measure) for group in study.results.groups for measure in study.measures],
        "tests": [msgspec.structs.asdict(test) for test in study.results.tests],
        **{name: rows_of(study, analysed) for name, rows_of in section.study_tables.items()},
    }


def context(study: Study[Any], analysed: AnyAnalysed) -> dict[str, object]:
    design = study.design
    results = study.results
    groups = [
        _ShownGroup(
            **msgspec.structs.asdict(result),
            inputs=count_inputs(analysed.trials, group),
            minutes=float(np.median(study.values(group, "watched_s"))) / 60,
            trials=group.trials,
        )
        for result, group in zip(results.groups, design.groups, strict=True)
    ]
    left_out = [
        f"In no group: {some_of(names, MOST_NAMES_IN_NO_GROUP)}. {reason}"
        for reason, names in names_by_reason(design.left_out).items()
    ]
    return {
        "design": design,
        "comparison": study.comparison,
        "by": results.by,
        "groups": groups,
        "animals": sum(group.animals for group in groups),
        "measures": study.measures,
        "own_measures": [measure for measure in study.measures if measure not in COMPARED_ACTIVITY],
        "activity_measures": [measure for measure in study.measures if measure in COMPARED_ACTIVITY],
        "labels": analysis_with(analysed.settings).section.labels(analysed),
        "tests": results.tests,
        "pairs": _tests_by_pair(results.tests),
        "notes": [*left_out, *study.notes],
    }


def _tests_by_pair(tests: Sequence[TestResult]) -> dict[str, dict[tuple[str, str], dict[str, TestResult]]]:
    """The tests by stratum, by their two levels, and by measure."""
    pairs = defaultdict(lambda: defaultdict(dict))
    for test in tests:
        pairs[test.within][test.first, test.second][test.measure] = test
    return dict(pairs)


def _group_row(group: GroupResult, measure: str) -> Row:
    summary = group.measures[measure]
    low, high = summary.median_interval_95 or (None, None)
    row: Row = {
        "group": group.level,
        "within": group.within,
        "measure": measure,
        "animals": summary.animals,
        "mean": summary.mean,
        "standard_error": summary.standard_error,
        "median": summary.median,
        "median_low": low,
        "median_high": high,
    }
    reading = summary.of_mean_histogram
    if reading is not msgspec.UNSET:
        for key in HistogramReading.__struct_fields__:
            row[f"histogram_{key}"] = getattr(reading, key) if reading else None
    row["incomplete_animals"] = group.incomplete_animals
    return row


def _whole_animal_rows(study: Study[Any], trials: Sequence[AnalysedAnimal]) -> list[Row]:
    """A row for each animal, with the compared measures and all of its activity."""
    activity = [key for index in study.design.trials for key in trials[index].result.activity.measures]
    columns = list(dict.fromkeys([*study.measures, *activity]))
    rows = []
    for group in study.design.groups:
        rows += _animal_rows(group, trials, study.by_animal[group.name], columns)
    return rows


def _shortened_animal_rows(study: Study[Any], trials: Sequence[AnalysedAnimal]) -> list[Row]:
    """A row for each animal and each duration over which its group is compared with another."""
    rows = []
    for group in study.design.groups:
        for first_s, by_group in study.shortened.items():
            if group.name in by_group:
                own_rows = _animal_rows(group, trials, by_group[group.name], study.measures)
                rows += [{"over_first_s": first_s, **row} for row in own_rows]
    return rows


def _animal_rows(group: Group, trials: Sequence[AnalysedAnimal], values: ByAnimal, columns: list[str]) -> list[Row]:
    rows = []
    for place, indices in enumerate(group.animals):
        own = [trials[index] for index in indices]
        row: Row = {"group": group.level, "within": group.stratum, "trials": "; ".join(trial.name for trial in own)}
        for column in columns:
            row[column] = float(values[column][place])
        row["missing"] = " ".join(sentence for trial in own for sentence in trial.provenance.missing)
        verdicts: list[Verdict] = [trial.provenance.verdict for trial in own if trial.provenance.verdict]
        row["verdict"] = max(verdicts, key=VERDICTS.index, default=None)
        reasons = dict.fromkeys(reason for trial in own for reason in trial.provenance.verdict_reasons)
        row["verdict_reasons"] = " ".join(reasons)
        rows.append(row)
    return rows
