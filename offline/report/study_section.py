"""The part of a report that compares groups: its figures, its tables, and what its template needs."""

from collections import defaultdict
from typing import Any

from matplotlib.figure import Figure

from ..head_swing.group import WormGroup
from ..head_swing.histograms import bin_centres
from ..run_tumble.ensemble import Ensemble
from ..study.study import Study, count_inputs, usual_segments
from . import head_swing_section, run_tumble_section, study_figures

FIGURES = "group_histograms", "group_histograms_within", "ages", "group_distributions", "animals"
TABLES = "animals", "groups", "tests", "group_histograms"


def figures(study: Study, analysed: Ensemble | WormGroup) -> dict[str, Figure]:
    drawn = {"animals": study_figures.animals_figure(study, labels(analysed))}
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
    for group in study.design.groups:
        which = {"group": group.level, "within": group.stratum}
        for place, animal in enumerate(group.animals):
            values = {measure: float(study.by_animal[group.name][measure][place]) for measure in study.measures}
            names = "; ".join(analysed.trials[index].entry["name"] for index in animal)
            found["animals"].append(which | {"trials": names} | values)
        for measure in study.measures:
            facts = study.describe(group, measure)
            low, high = facts.pop("median_interval_95") or (None, None)
            facts |= {"median_low": low, "median_high": high}
            if "of_mean_histogram" in facts:
                reading = facts.pop("of_mean_histogram") or {}
                facts |= {f"histogram_{key}": reading.get(key) for key in ("value", "standard_error", "is_peak")}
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
        row |= {"inputs": count_inputs(entries, group), "segments": is_worms and usual_segments(entries, group)}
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
        "labels": labels(analysed),
        "pairs": pairs,
        "levels_at": {stratum: [group.level for group in design.at(stratum)] for stratum in design.strata},
        "notes": [*left_out, *study.notes],
    }
