"""Run-and-tumble figures of the estimates: the distributions, the two methods, the thresholds and the correction."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import i0e

from ..run_tumble.correction import CORRECTED
from ..run_tumble.ensemble import Ensemble, pooled_events
from ..run_tumble.estimates import SWEEP_SPEEDS, SWEEP_TURNS_DEG, SWEPT
from .style import BLUE, GREEN, GREY, RED, new_figure, tidy

LABELS = {
    "run_time_s": "Run time τ (s)",
    "turn_kappa": "Turn concentration κ",
    "wait_exponent": "Wait exponent α",
    "rotational_diffusion_per_s": "Rotational diffusion (1/s)",
}
_REGIONS = ("whole arena", BLUE, "s"), ("centre", GREEN, "o")


def plot_turns(
    axes: Axes, turns_rad: np.ndarray, colour: str, label: str | None, marker: str = "o", most_bins: int = 37
) -> None:
    turns_deg = np.degrees(turns_rad[np.isfinite(turns_rad)])
    bins = 2 * int(np.clip(np.sqrt(len(turns_deg)) / 2, 4, most_bins // 2)) + 1
    plot_density(axes, turns_deg, np.linspace(-180, 180, bins + 1), colour, label, marker, "-")
    axes.set(xlabel="Turn angle (°)", ylabel="Density (1/°)", xticks=range(-180, 181, 90))


def wait_edges(waits_s: np.ndarray, step_s: float) -> np.ndarray:
    """Times are whole steps, so bins end halfway between steps."""
    return (np.unique(np.geomspace(1, np.nanmax(waits_s, initial=1) / step_s + 1, 20).round()) - 0.5) * step_s


def distributions_figure(ensemble: Ensemble) -> Figure | None:
    settings, summary = ensemble.settings, ensemble.summary
    pooled = {region: pooled_events(ensemble.trials, region) for region, _, _ in _REGIONS}
    if len(pooled["whole arena"].run_times_s) < 10:
        return None
    figure = new_figure(3.3)
    turns, runs, waits = figure.subplots(1, 3)
    longest_run_s, waits_s = pooled["whole arena"].run_times_s.max(), pooled["whole arena"].wait_after_s
    longest_wait_s, edges_s = np.nanmax(waits_s, initial=1), wait_edges(waits_s, settings.step_s)
    for region, colour, marker in _REGIONS:
        if len((events := pooled[region]).run_times_s):
            plot_turns(turns, events.turn_after_rad, colour, region, marker)
            plot_density(runs, events.run_times_s, np.linspace(0, longest_run_s, 21), colour, None, marker)
            plot_density(waits, events.wait_after_s[events.wait_after_s > 0], edges_s, colour, None, marker)
    fit = {"color": "black", "ls": "--", "lw": 1.2, "scaley": False}
    runs.set(xlabel="Run time (s)", ylabel="Density (1/s)", yscale="log")
    waits.set(xlabel="Wait time (s)", ylabel="Density (1/s)")
    if waits.dataLim.y1 > 0:
        waits.set(xscale="log", yscale="log")
        waits.xaxis.set_minor_formatter("")  # Over a short range they would run into one another.
    turns.set_ylim(0, 1.1 * turns.get_ylim()[1])
    if (kappa := summary["turn_kappa"]) is not None:
        angle = np.linspace(-np.pi, np.pi, 200)
        turns.plot(
            np.degrees(angle),
            np.exp(kappa * (np.cos(angle) - 1)) / (360 * i0e(kappa)),
            label="fit to the centre",
            **fit,
        )
    if tau_s := summary["run_time_s"]:
        time_s = np.array([settings.run_fit_min_s, longest_run_s])
        runs.plot(time_s, np.exp((time_s[0] - time_s) / tau_s) / tau_s, **fit)
    if alpha := summary["wait_exponent"]:
        low_s, centre_s = settings.wait_fit_min_s, pooled["centre"].wait_after_s
        time_s, share = np.array([low_s, longest_wait_s]), np.mean(centre_s[centre_s > 0] >= low_s - 1e-9)
        waits.plot(time_s, share * (alpha - 1) / low_s * (time_s / low_s) ** -alpha, **fit)
        waits.axvline(low_s, color=GREY, ls=":", lw=1)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return tidy(figure)


def methods_figure(ensemble: Ensemble) -> Figure | None:
    if ensemble.summary["persistence_discrete_s"] is None:
        return None
    figure = new_figure(3.2)
    panels = (
        ("Persistence time (s)", {"direct": "persistence_direct_s", "discrete": "persistence_discrete_s"}),
        ("Speed (mm/s)", {"direct": "speed_mm_s", "from the MSD": "speed_msd_mm_s"}),
    )
    for axes, (label, keys) in zip(figure.subplots(1, 2), panels, strict=True):
        values = np.array([[trial.entry[key] for trial in ensemble.trials] for key in keys.values()], float)
        axes.plot((0, 1), values, color=BLUE, marker="o", ms=4, lw=0.6, alpha=0.6)
        axes.plot(
            (0, 1), np.array([ensemble.summary[key] for key in keys.values()], float), "_", color=RED, ms=40, mew=2
        )
        axes.set(
            xticks=(0, 1), xticklabels=list(keys), xlim=(-0.5, 1.5), ylabel=label, ylim=(0, 1.1 * np.nanmax(values))
        )
    return tidy(figure)


def median_sweep(ensemble: Ensemble) -> np.ndarray | None:
    grids = [trial.sweep for trial in ensemble.trials if trial.sweep is not None]
    return np.ma.median(np.ma.masked_invalid(grids), axis=0).filled(np.nan) if grids else None


def sweep_figure(ensemble: Ensemble) -> Figure | None:
    if (grids := median_sweep(ensemble)) is None:
        return None
    figure = new_figure(3.3)
    speeds = [f"{speed:.2g}" for speed in SWEEP_SPEEDS * ensemble.settings.speed_threshold_mm_s]
    panels = figure.subplots(1, len(SWEPT), sharey=True)
    for axes, key, grid in zip(panels, SWEPT, grids, strict=True):
        axes.imshow(grid, origin="lower", cmap="Blues", alpha=0.55, aspect="auto", interpolation="none")
        for (row, column), value in np.ndenumerate(grid):
            axes.text(column, row, f"{value:.2f}" if np.isfinite(value) else "", ha="center", va="center", fontsize=8)
        axes.set(title=LABELS[key], xlabel="Speed threshold (mm/s)", xticks=range(len(speeds)), xticklabels=speeds)
    panels[0].set(
        ylabel="Turn threshold (°)", yticks=range(len(SWEEP_TURNS_DEG)), yticklabels=SWEEP_TURNS_DEG.astype(int)
    )
    return figure


def correction_figure(ensemble: Ensemble) -> Figure | None:
    trials = [(number, trial) for number, trial in enumerate(ensemble.trials, 1) if trial.correction]
    if not trials:
        return None
    figure, numbers = new_figure(3.1), [number for number, _ in trials]
    for axes, key in zip(figure.subplots(1, len(CORRECTED)), CORRECTED, strict=True):
        entries = [trial.entry["corrected"] for _, trial in trials]
        low, high = np.array([entry["intervals_95"][key] for entry in entries]).T
        size = 5 if len(trials) < 30 else 2
        axes.vlines(numbers, low, high, GREEN, lw=size / 4)
        axes.plot(
            numbers, [entry[key] for entry in entries], "o", color=GREEN, ms=size, label="corrected, with 95% interval"
        )
        plain = np.array([trial.entry[key] for _, trial in trials], float)
        axes.plot(numbers, plain, "s", color=GREY, mfc="none", ms=size, label="the paper's estimate")
        axes.set(
            xlabel="Trial",
            ylabel=LABELS[key],
            xlim=(0.3, numbers[-1] + 0.7),
            ylim=(0, 1.1 * np.nanmax([*high, *plain])),
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return tidy(figure)


def plot_density(
    axes: Axes, values: np.ndarray, edges: np.ndarray, colour: str, label: str | None, marker: str, line: str = ""
) -> None:
    density = np.histogram(values, edges)[0] / max(len(values), 1) / np.diff(edges)
    is_shown = (density > 0) | bool(line)
    middles = (edges[:-1] + edges[1:]) / 2
    axes.plot(middles[is_shown], density[is_shown], marker=marker, ls=line, color=colour, ms=3.5, lw=0.8, label=label)
