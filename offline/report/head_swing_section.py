"""The head-swing part of a report: its figures, its tables, and what its template needs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..head_swing.analysis import KEYS
from ..head_swing.group import WormGroup
from ..head_swing.histograms import GroupHistogram, bin_centres
from . import inputs_section, worm_figures
from .notes import grouped_notes

TEMPLATE = "head_swing.html"
FIGURES = {
    "traces": worm_figures.traces_figure,
    "histograms": worm_figures.histograms_figure,
    "early": worm_figures.early_figure,
    "states": worm_figures.states_figure,
    "postures": worm_figures.postures_figure,
}
CHECKS = "traces", "early"
"""The figures that a study shows too."""
TABLES = "trials", "segments", "histograms", inputs_section.TABLE


def figures(group: WormGroup, names: Iterable[str] = FIGURES) -> dict[str, Figure]:
    """Those that the data allow."""
    return {name: figure for name in names if (figure := FIGURES[name](group))}


def tables(group: WormGroup) -> dict[str, list[dict[str, Any]]]:
    return {
        "trials": [_trial_row(worm.entry) for worm in group.trials],
        "segments": [
            {"trial": worm.entry["name"], "kind": kind, "start_s": start_s, "length_bl": length_bl}
            for worm in group.trials
            for kind, lengths in worm.lengths.items()
            for start_s, length_bl in zip(worm.starts_s[kind].tolist(), lengths.tolist(), strict=True)
        ],
        "histograms": histogram_rows(group.histograms, bin_centres(group.settings.bin_bl)),
    }


def histogram_rows(histograms: Mapping[str, GroupHistogram], centres: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "length": centre, "pooled": pooled, "mean": mean, "standard_error": error, "worms": one.worms}
        for kind, one in histograms.items()
        for centre, pooled, mean, error in np.column_stack([centres, *one[:3]]).tolist()
    ]


def quantities(group: WormGroup) -> tuple[tuple[str, str, str, str], ...]:
    """Each one's key, name, meaning and kind of segment."""
    near, far = (worm_figures.titles(group)[kind].removesuffix(" point") for kind in ("sl2_5", "sl2_50"))
    return (
        ("sl1_peak", "Type 1: peak height", "periodicity", "sl1"),
        ("sl1_short_fraction", f"Type 1: share under {group.settings.short_bl:g}", "irregularity", "sl1"),
        ("sl2_5_peak", f"{near}: peak height", "small head movements", "sl2_5"),
        ("sl2_5_peak_length", f"{near}: length at the peak", "their size; the paper has 0.06 to 0.10", "sl2_5"),
        ("sl2_50_peak", f"{far}: peak height", "the head against the body's wave", "sl2_50"),
        ("sl1_median", "Type 1: median length", "half a wave, along the trace", "sl1"),
    )


def context(group: WormGroup) -> dict[str, Any]:
    example = worm_figures.example(group)
    return group.results | {
        "title": "Head swing",
        "quantities": quantities(group),
        "notes": grouped_notes(group.results),
        "example": example and {"name": example[0].entry["name"], "start_s": example[1].start_s},
        "most_worms": worm_figures.MOST_WORMS,
    }


def _trial_row(entry: dict[str, Any]) -> dict[str, Any]:
    keys = *KEYS, "body_length", "unit", "head_confidence", "jitter_bl", "observed_s", "analysed_s", "unplaced_s"
    row = {"trial": entry["name"]} | {key: entry[key] for key in keys}
    row |= {f"{state}_s": time_s for state, time_s in entry["state_s"].items()}
    row["notes"] = " ".join(entry["notes"])
    row |= {key: entry["activity"][key] for key in ("mean_speed_bl_s", "moving_share")}
    row["missing"] = " ".join(entry.get("missing", ()))
    return row
