"""Run-and-tumble figures of the estimates: the distributions, the two methods, the thresholds and the correction."""

import numpy as np
import scipy  # Its stats module is slow to load, and this way loads only when it is first used.
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from ..figure_style import BLUE, GREEN, GREY, RED, bin_middles, new_figure, tidy
from .analysis import CENTRE, WHOLE_ARENA
from .correction import CORRECTED
from .ensemble import Ensemble, pooled_events
from .estimates import SWEEP_SPEEDS, SWEEP_TURNS_DEG, SWEPT

LABELS = {
    "run_time_s": "Run time τ (s)",
    "turn_kappa": "Turn concentration κ",
    "wait_exponent": "Wait exponent α",
    "rotational_diffusion_per_s": "Rotational diffusion (1/s)",
}
FEWEST_RUNS_DRAWN = 10
_RUN_BINS = 20
_WAIT_EDGES = 20
_MANY_TRIALS = 30
_ROUNDING_S = 1e-9
"""Times are whole numbers of steps, and one that equals a bound must not fall foul of rounding."""


def plot_density(
    axes: Axes,
    values: np.ndarray,
    edges: np.ndarray,
    colour: ColorType,
    *,
    marker: str = "o",
    label: str | None = None,
    is_joined: bool = False,
) -> None:
    """A histogram as points. Unless they are joined, empty bins are left out, which suits a logarithmic axis."""
    counts, _ = np.histogram(values, edges)
    density = counts / max(len(values), 1) / np.diff(edges)
    middles = bin_middles(edges)
    if not is_joined:
        middles = middles[density > 0]
        density = density[density > 0]
    axes.plot(middles, density, marker=marker, ls="-" if is_joined else "", color=colour, ms=3.5, lw=0.8, label=label)


def plot_turns(
    axes: Axes,
    turns_rad: np.ndarray,
    colour: ColorType,
    *,
    marker: str = "o",
    label: str | None = None,
    most_bins: int = 37,
) -> None:
    """The density of turn angles. The number of bins grows with the data, and is odd so that one is centred on 0."""
    turns_deg = np.degrees(turns_rad[np.isfinite(turns_rad)])
    bins_each_side = int(np.clip(np.sqrt(len(turns_deg)) / 2, 4, most_bins // 2))
    bins = 2 * bins_each_side + 1
    plot_density(axes, turns_deg, np.linspace(-180, 180, bins + 1), colour, marker=marker, label=label, is_joined=True)
    axes.set(xlabel="Turn angle (°)", ylabel="Density (1/°)", xticks=range(-180, 181, 90))


def plot_waits(axes: Axes, waits_s: np.ndarray, edges_s: np.ndarray, colour: ColorType, marker: str = "o") -> None:
    plot_density(axes, waits_s[waits_s > 0], edges_s, colour, marker=marker)


def wait_edges(waits_s: np.ndarray, step_s: float) -> np.ndarray:
    """Edges of bins that grow geometrically. Times are whole steps, so bins end halfway between steps."""
    longest_steps = np.nanmax(waits_s, initial=1) / step_s
    steps = np.unique(np.geomspace(1, longest_steps + 1, _WAIT_EDGES).round())
    return (steps - 0.5) * step_s


def distributions_figure(ensemble: Ensemble) -> Figure | None:
    """The turns, runs and waits of all trials, with the distributions that the median estimates describe."""
    whole = pooled_events(ensemble.trials, WHOLE_ARENA)
    centre = pooled_events(ensemble.trials, CENTRE)
    if len(whole.run_times_s) < FEWEST_RUNS_DRAWN:
        return None
    figure = new_figure(3.3)
    turns, runs, waits = figure.subplots(1, 3)
    longest_run_s = whole.run_times_s.max()
    run_edges_s = np.linspace(0, longest_run_s, _RUN_BINS + 1)
    wait_edges_s = wait_edges(whole.wait_after_s, ensemble.settings.step_s)
    for region, events, colour, marker in ((WHOLE_ARENA, whole, BLUE, "s"), (CENTRE, centre, GREEN, "o")):
        if len(events.run_times_s):
            plot_turns(turns, events.turn_after_rad, colour, marker=marker, label=region)
            plot_density(runs, events.run_times_s, run_edges_s, colour, marker=marker)
            plot_waits(waits, events.wait_after_s, wait_edges_s, colour, marker)
    runs.set(xlabel="Run time (s)", ylabel="Density (1/s)", yscale="log")
    waits.set(xlabel="Wait time (s)", ylabel="Density (1/s)")
    if waits.dataLim.y1 > 0:
        waits.set(xscale="log", yscale="log")
        waits.xaxis.set_minor_formatter("")  # Over a short range they would run into one another.
    turns.set_ylim(0, 1.1 * turns.get_ylim()[1])

    summary = ensemble.overall
    if summary.turn_kappa is not None:
        angle_rad = np.linspace(-np.pi, np.pi, 200)
        per_degree = scipy.stats.vonmises.pdf(angle_rad, summary.turn_kappa) * np.pi / 180
        _plot_fit(turns, np.degrees(angle_rad), per_degree, "fit to the centre")
    if summary.run_time_s:
        time_s = np.array([ensemble.settings.run_fit_min_s, longest_run_s])
        _plot_fit(runs, time_s, scipy.stats.expon.pdf(time_s, loc=time_s[0], scale=summary.run_time_s))
    if summary.wait_exponent:
        time_s = np.array([ensemble.settings.wait_fit_min_s, np.nanmax(whole.wait_after_s, initial=1)])
        _plot_power_law(waits, time_s, summary.wait_exponent, centre.wait_after_s)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return tidy(figure)


def _plot_fit(axes: Axes, x: np.ndarray, density: np.ndarray, label: str | None = None) -> None:
    axes.plot(x, density, color="black", ls="--", lw=1.2, scaley=False, label=label)


def _plot_power_law(axes: Axes, time_s: np.ndarray, exponent: float, waits_s: np.ndarray) -> None:
    """The law holds from the first of the times on, so it is scaled by the share of waits that are so long."""
    shortest_s = time_s[0]
    share = np.mean(waits_s[waits_s > 0] >= shortest_s - _ROUNDING_S)
    _plot_fit(axes, time_s, share * scipy.stats.pareto.pdf(time_s, exponent - 1, scale=shortest_s))
    axes.axvline(shortest_s, color=GREY, ls=":", lw=1)


def methods_figure(ensemble: Ensemble) -> Figure | None:
    """Each trial's persistence time and speed, as two methods give them."""
    if ensemble.overall.persistence_discrete_s is None:
        return None
    figure = new_figure(3.2)
    panels = {
        "Persistence time (s)": {"direct": "persistence_direct_s", "discrete": "persistence_discrete_s"},
        "Speed (mm/s)": {"direct": "speed_mm_s", "from the MSD": "speed_msd_mm_s"},
    }
    estimates = [trial.result.centre for trial in ensemble.trials]
    for axes, (label, keys) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        values = np.array([[getattr(one, key) for one in estimates] for key in keys.values()], float)
        medians = np.array([getattr(ensemble.overall, key) for key in keys.values()], float)
        axes.plot((0, 1), values, color=BLUE, marker="o", ms=4, lw=0.6, alpha=0.6)
        axes.plot((0, 1), medians, "_", color=RED, ms=40, mew=2)
        axes.set(xticks=(0, 1), xticklabels=list(keys), xlim=(-0.5, 1.5))
        axes.set(ylabel=label, ylim=(0, 1.1 * np.nanmax(values)))
    return tidy(figure)


def median_sweep(ensemble: Ensemble) -> np.ndarray | None:
    """The median over trials of each swept estimate at each pair of thresholds. None if no trial was swept."""
    grids = [trial.sweep for trial in ensemble.trials if trial.sweep is not None]
    if not grids:
        return None
    return np.ma.median(np.ma.masked_invalid(grids), axis=0).filled(np.nan)


def sweep_figure(ensemble: Ensemble) -> Figure | None:
    """How the estimates depend on the two thresholds."""
    grids = median_sweep(ensemble)
    if grids is None:
        return None
    figure = new_figure(3.3)
    speeds = [f"{speed:.2g}" for speed in SWEEP_SPEEDS * ensemble.settings.speed_threshold_mm_s]
    panels = figure.subplots(1, len(SWEPT), sharey=True)
    for axes, key, grid in zip(panels, SWEPT, grids, strict=True):
        axes.imshow(grid, origin="lower", cmap="Blues", alpha=0.55, aspect="auto", interpolation="none")
        for (row, column), value in np.ndenumerate(grid):
            text = f"{value:.2f}" if np.isfinite(value) else ""
            axes.text(column, row, text, ha="center", va="center", fontsize=8)
        axes.set(title=LABELS[key], xlabel="Speed threshold (mm/s)", xticks=range(len(speeds)), xticklabels=speeds)
    turns_deg = SWEEP_TURNS_DEG.astype(int)
    panels[0].set(ylabel="Turn threshold (°)", yticks=range(len(turns_deg)), yticklabels=turns_deg)
    return figure


def correction_figure(ensemble: Ensemble) -> Figure | None:
    """Each trial's estimates before and after the bias correction."""
    corrections = {number: trial.correction for number, trial in enumerate(ensemble.trials, 1) if trial.correction}
    if not corrections:
        return None
    numbers = list(corrections)
    size = 5 if len(numbers) < _MANY_TRIALS else 2
    figure = new_figure(3.1)
    for axes, key in zip(figure.subplots(1, len(CORRECTED)), CORRECTED, strict=True):
        low, high = np.array([correction.intervals[key] for correction in corrections.values()]).T
        corrected = [getattr(correction.model, key) for correction in corrections.values()]
        biased = np.array([getattr(ensemble.trials[number - 1].result.centre, key) for number in numbers], float)
        axes.vlines(numbers, low, high, GREEN, lw=size / 4)
        axes.plot(numbers, corrected, "o", color=GREEN, ms=size, label="corrected, with 95% interval")
        axes.plot(numbers, biased, "s", color=GREY, mfc="none", ms=size, label="the paper's estimate")
        axes.set(xlabel="Trial", xlim=(0.3, numbers[-1] + 0.7))
        axes.set(ylabel=LABELS[key], ylim=(0, 1.1 * np.nanmax([*high, *biased])))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return tidy(figure)
