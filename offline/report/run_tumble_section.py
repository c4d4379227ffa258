"""The run-and-tumble part of a report: its figures, its tables, and what its template needs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..run_tumble.correction import CORRECTED
from ..run_tumble.ensemble import Ensemble
from ..run_tumble.estimates import SWEEP_SPEEDS, SWEEP_TURNS_DEG, SWEPT, Estimates
from . import fit_figures, inputs_section, path_figures
from .notes import grouped_notes

TEMPLATE = "run_tumble.html"
FIGURES = {
    "runs": path_figures.runs_figure,
    "maps": path_figures.maps_figure,
    "msd": path_figures.msd_figure,
    "distributions": fit_figures.distributions_figure,
    "methods": fit_figures.methods_figure,
    "sweep": fit_figures.sweep_figure,
    "correction": fit_figures.correction_figure,
    "simulation": path_figures.simulation_figure,
}
CHECKS = "runs", "maps", "sweep"
"""The figures that a study shows too."""
TABLES = "trials", "runs", "msd", "sweep", inputs_section.TABLE
QUANTITIES = (
    # The key, its name, its unit, and the paper's value for Anoplolepis gracilipes.
    ("speed_mm_s", "Running speed", "mm/s", "16.3"),
    ("speed_msd_mm_s", "Speed from the MSD", "mm/s", "12.5"),
    ("run_time_s", "Run time τ", "s", "1.27"),
    ("turn_kappa", "Turn concentration κ", "", "1.01"),
    ("wait_exponent", "Wait exponent α", "", "1.64"),
    ("rotational_diffusion_per_s", "Rotational diffusion", "1/s", "0.10"),
    ("persistence_direct_s", "Persistence time, direct", "s", "1.66"),
    ("persistence_discrete_s", "Persistence time, discrete", "s", "1.6 to 1.9"),
)


def figures(ensemble: Ensemble, names: Iterable[str] = FIGURES) -> dict[str, Figure]:
    """Those that the data allow."""
    drawn = {name: FIGURES[name](ensemble) for name in names} if ensemble.trials else {}
    return {name: figure for name, figure in drawn.items() if figure}


def tables(ensemble: Ensemble) -> dict[str, list[dict[str, Any]]]:
    grids = fit_figures.median_sweep(ensemble)
    return {
        "trials": [_trial_row(trial.entry) for trial in ensemble.trials],
        "runs": [
            {
                "trial": trial.entry["name"],
                "region": region,
                "run_time_s": run,
                "turn_after_rad": turn,
                "wait_after_s": wait,
            }
            for trial in ensemble.trials
            for region, events in trial.events.items()
            for run, turn, wait in np.transpose(events).tolist()
        ],
        "msd": [
            {"trial": trial.entry["name"], "lag_s": lag_s, "msd": msd, "unit": f"{trial.unit}^2"}
            for trial in ensemble.trials
            for lag_s, msd in zip(trial.msd.lag_s.tolist(), trial.msd.mean.tolist(), strict=True)
            if lag_s >= 1.99 * trial.interval_s and msd >= 0
        ],
        "sweep": [
            {"turn_threshold_deg": turn_deg, "speed_threshold_mm_s": share * ensemble.settings.speed_threshold_mm_s}
            | dict(zip(SWEPT, grids[:, row, column].tolist(), strict=True))
            for row, turn_deg in enumerate(SWEEP_TURNS_DEG.tolist())
            for column, share in enumerate(SWEEP_SPEEDS.tolist())
            if grids is not None
        ],
    }


def context(ensemble: Ensemble) -> dict[str, Any]:
    entries = [trial.entry for trial in ensemble.trials]
    return ensemble.results | {
        "title": "Run and tumble",
        "quantities": QUANTITIES,
        "notes": _notes(ensemble),
        "checks": [entry["corrected"]["check"] for entry in entries if entry["corrected"]["check"]],
        "example": path_figures.example(ensemble) if entries else None,
        "mapped": len(path_figures.comparable(ensemble)) if entries else 0,
    }


def _trial_row(entry: dict[str, Any]) -> dict[str, Any]:
    corrected, row = entry["corrected"], {"trial": entry["name"]}
    row |= {key: entry[key] for key in ("analysed_s", "centre_s", "runs", *Estimates._fields)}
    row |= {f"whole_arena_{key}": entry["whole_arena"][key] for key in Estimates._fields}
    for key in CORRECTED:
        low, high = corrected["intervals_95"][key] if corrected["intervals_95"] else (None, None)
        row |= {f"corrected_{key}": corrected[key], f"corrected_{key}_low": low, f"corrected_{key}_high": high}
    return row | {
        "model_p_value": corrected["check"] and corrected["check"]["p_value"],
        "notes": " ".join(entry["notes"]),
        **{key: entry["activity"].get(key) for key in ("mean_speed_mm_s", "mean_speed_px_s", "moving_share")},
        "missing": " ".join(entry.get("missing", ())),
    }


def _notes(ensemble: Ensemble) -> list[str]:
    notes = grouped_notes(ensemble.results)
    if suggested := ensemble.summary["suggested_settings"]:
        options = " ".join(f"--set {key}={value:.2g}" for key, value in suggested.items())
        notes.append(f"For an animal of this speed and size, run rigtrack report again with {options}")
    return notes
