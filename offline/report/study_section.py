"""The part of a report that compares groups: its figures, its tables, and what its template needs."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..head_swing.group import WormGroup
from ..head_swing.histograms import bin_centres
from ..motion.activity_measures import COMPARED_ACTIVITY
from ..run_tumble.ensemble import Ensemble
from ..study.cautions import count_inputs
from ..study.design import Entry, Group
from ..study.measuring import ByAnimal
from ..study.study import Study
from . import head_swing_section, run_tumble_section, study_figures

FIGURES = "group_histograms", "group_histograms_within", "ages", "group_distributions", "animals"
TABLES = "animals", "groups", "tests", "group_histograms", "animals_shortened"


def figures(study: Study, analysed: Ensemble | WormGroup) -> dict[str, Figure]:
    drawn = {"animals": study_figures.animals_figure(study, _all_labels(analysed))}
    if isinstance(analysed, WormGroup):
        drawn["group_histograms"] = study_figures.histograms_by_level(study, analysed)
        drawn["group_histograms_within"] = study_figures.histograms_by_stratum(study, analysed)
        drawn["ages"] = study_figures.ages_figure(study, labels(analysed))
    else:
        drawn["group_distributions"] = study_figures.distributions_figure(study, analysed)
    return {name: figure for name, figure in drawn.items() if figure}


def labels(analysed: Ensemble | WormGroup) -> dict[str, str]:
    if isinstance(analysed, WormGroup):
        return {key: name for key, name, _, _ in head_swing_section.quantities(analysed)}
    names = {key: name + f" ({unit})" * bool(unit) for key, name, unit, _ in run_tumble_section.QUANTITIES}
    return names | {f"corrected_{key}": f"Corrected {name[0].lower()}{name[1:]}" for key, name in names.items()}


def tables(study: Study, analysed: Ensemble | WormGroup) -> dict[str, list[dict[str, Any]]]:
    found: defaultdict[str, list[dict[str, Any]]] = defaultdict(list, tests=list(map(study.test_row, study.tests)))
    entries = [trial.entry for trial in analysed.trials]
    activity = (key for group in study.design.groups for index in group.trials for key in entries[index]["activity"])
    columns = list(dict.fromkeys([*study.measures, *activity]))
    for group in study.design.groups:
        which = {"group": group.level, "within": group.stratum}
        found["animals"] += _animal_rows(group, entries, study.by_animal[group.name], columns)
        for first_s, by_animal in study.shortened.items():
            if group.name in by_animal:
                rows = _animal_rows(group, entries, by_animal[group.name], study.measures)
                found["animals_shortened"] += [{"over_first_s": first_s} | row for row in rows]
        for measure in study.measures:
            facts = study.describe(group, measure)
            low, high = facts.pop("median_interval_95") or (None, None)
            facts |= {"median_low": low, "median_high": high}
            if "of_mean_histogram" in facts:
                reading = facts.pop("of_mean_histogram") or {}
                facts |= {f"histogram_{key}": reading.get(key) for key in ("value", "standard_error", "is_peak")}
            facts["incomplete_animals"] = study.incomplete[group.name]
            found["groups"].append(which | {"measure": measure} | facts)
        if isinstance(analysed, WormGroup):
            rows = head_swing_section.histogram_rows(
                study.histograms[group.name], bin_centres(analysed.settings.bin_bl)
            )
            found["group_histograms"] += [which | row for row in rows]
    return found


def context(study: Study, analysed: Ensemble | WormGroup) -> dict[str, Any]:
    design, entries, is_worms = study.design, [one.entry for one in analysed.trials], isinstance(analysed, WormGroup)
    results, pairs = study.results, defaultdict(lambda: defaultdict(dict))
    for row in results["tests"]:
        pairs[row["within"]][row["first"], row["second"]][row["measure"]] = row
    for row, group in zip(results["groups"], design.groups, strict=True):
        row["inputs"] = count_inputs(entries, group)
        row["minutes"] = float(np.median(study.values(group, "watched_s"))) / 60
        if is_worms:
            row["segments"] = float(np.median([entries[index]["sl1_count"] for index in group.trials]))
    by_reason = defaultdict(list)
    for name, reason in design.left_out.items():
        by_reason[reason].append(name)
    left_out = [
        f"In no group: {'; '.join(names[:10])}{f'; and {len(names) - 10} more' * (len(names) > 10)}. {reason}"
        for reason, names in by_reason.items()
    ]
    return results | {
        "design": design,
        "is_worms": is_worms,
        "animals": sum(len(group.animals) for group in design.groups),
        "measures": study.measures,
        "own_measures": [measure for measure in study.measures if measure not in COMPARED_ACTIVITY],
        "activity_measures": [measure for measure in study.measures if measure in COMPARED_ACTIVITY],
        "labels": _all_labels(analysed),
        "pairs": pairs,
        "levels_at": {stratum: [group.level for group in design.at(stratum)] for stratum in design.strata},
        "notes": [*left_out, *study.notes],
    }


def _all_labels(analysed: Ensemble | WormGroup) -> dict[str, str]:
    """The names of the analysis's measures, and of those of activity."""
    if isinstance(analysed, WormGroup):
        activity = {"mean_speed_bl_s": "Mean speed (body lengths/s)", "moving_share": "Share of time crawling"}
    else:
        activity = {
            "mean_speed_mm_s": "Mean speed with rests (mm/s)",
            "mean_speed_px_s": "Mean speed with rests (px/s)",
            "moving_share": f"Share of time over {analysed.settings.speed_threshold_mm_s:g} mm/s",
        }
    return labels(analysed) | activity


def _animal_rows(group: Group, entries: list[Entry], by_animal: ByAnimal, columns: list[str]) -> list[dict[str, Any]]:
    rows = []
    for place, animal in enumerate(group.animals):
        own = [entries[index] for index in animal]
        row: dict[str, Any] = {"group": group.level, "within": group.stratum}
        row["trials"] = "; ".join(entry["name"] for entry in own)
        row |= {column: float(by_animal[column][place]) for column in columns}
        row["missing"] = " ".join(sentence for entry in own for sentence in entry.get("missing", ()))
        rows.append(row)
    return rows
