"""The head-swing part of a report: its figures, its tables, and what its template needs."""

from typing import Any

from matplotlib.figure import Figure

from ..head_swing.analysis import KEYS
from ..head_swing.group import WormGroup
from ..head_swing.histograms import bin_centres
from . import worm_figures
from .notes import grouped_notes

TEMPLATE = "head_swing.html"
FIGURES = {
    "traces": worm_figures.traces_figure,
    "histograms": worm_figures.histograms_figure,
    "early": worm_figures.early_figure,
    "states": worm_figures.states_figure,
    "postures": worm_figures.postures_figure,
}
TABLES = "trials", "segments", "histograms"


def figures(group: WormGroup) -> dict[str, Figure]:
    """Those that the data allow."""
    return {name: figure for name, draw in FIGURES.items() if (figure := draw(group))}


def tables(group: WormGroup) -> dict[str, list[dict[str, Any]]]:
    centres = bin_centres(group.settings.bin_bl).tolist()
    return {
        "trials": [_trial_row(worm.entry) for worm in group.trials],
        "segments": [
            {"trial": worm.trial.name, "kind": kind, "start_s": start_s, "length_bl": length_bl}
            for worm in group.trials
            for kind, lengths in worm.lengths.items()
            for start_s, length_bl in zip(worm.starts_s[kind].tolist(), lengths.tolist(), strict=True)
        ],
        "histograms": [
            {
                "kind": kind,
                "length": centre,
                "pooled": pooled,
                "mean": mean,
                "standard_error": error,
                "worms": one.worms,
            }
            for kind, one in group.histograms.items()
            for centre, pooled, mean, error in zip(centres, *(column.tolist() for column in one[:3]), strict=True)
        ],
    }


def context(group: WormGroup) -> dict[str, Any]:
    titles, example = worm_figures.titles(group), worm_figures.example(group)
    near, far = (titles[kind].removesuffix(" point") for kind in ("sl2_5", "sl2_50"))
    return group.results | {
        "title": "Head swing",
        "quantities": (
            ("sl1_peak", "Type 1: peak height", "periodicity", "sl1"),
            ("sl1_short_fraction", f"Type 1: share under {group.settings.short_bl:g}", "irregularity", "sl1"),
            ("sl2_5_peak", f"{near}: peak height", "small head movements", "sl2_5"),
            ("sl2_5_peak_length", f"{near}: length at the peak", "their size; the paper has 0.06 to 0.10", "sl2_5"),
            ("sl2_50_peak", f"{far}: peak height", "the head against the body's wave", "sl2_50"),
            ("sl1_median", "Type 1: median length", "half a wave, along the trace", "sl1"),
        ),
        "notes": grouped_notes(group.results),
        "example": example
        and {"name": example[0].trial.name, "start_s": example[0].trial.time_s[example[1].rows[example[2].start]]},
        "most_worms": worm_figures.MOST_WORMS,
    }


def _trial_row(entry: dict[str, Any]) -> dict[str, Any]:
    keys = *KEYS, "body_length", "unit", "head_confidence", "jitter_bl", "observed_s", "analysed_s", "unplaced_s"
    row = {"trial": entry["name"]} | {key: entry[key] for key in keys}
    row |= {f"{state}_s": time_s for state, time_s in entry["state_s"].items()}
    return row | {"notes": " ".join(entry["notes"])}
