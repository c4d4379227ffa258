"""Run-and-tumble figures of where animals went: the path, the maps, the MSD, and the model's walk beside them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from ...behaviour.walk import WalkModel, Walls
from ..run_tumble import fits
from ..run_tumble.analysis import TrialAnalysis
from ..run_tumble.cleaning import clean, whole_arena
from ..run_tumble.correlations import Curve, mean_squared_displacement, pool
from ..run_tumble.ensemble import Ensemble, pooled_events
from ..run_tumble.runs import Runs, discretise
from ..run_tumble.simulation import simulate
from .fit_figures import plot_turns
from .style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, tidy

MIN_LAGS_OF_DATA = 3
"""The MSD is drawn only at lags that fit into the data this many times."""
SIMULATED_TRIALS, SIMULATED_S = 10, 1200


def example(ensemble: Ensemble) -> TrialAnalysis:
    """The first of the trials of which most is known."""
    return max(
        ensemble.trials, key=lambda one: (one.correction is not None, len(one.events), len(one.excerpt.segments.xy))
    )


def comparable(ensemble: Ensemble) -> list[TrialAnalysis]:
    """The trials whose maps can be added to the example's: those in arenas of its shape and size."""
    first = example(ensemble)
    if first.walls is None or first.walls.extent_mm is None:
        return [first]
    return [
        one
        for one in ensemble.trials
        if one.walls is not None
        and (one.unit, one.maps.moving_s.shape) == (first.unit, first.maps.moving_s.shape)
        and [len(corners) for corners in one.walls.polygons_mm] == [len(corners) for corners in first.walls.polygons_mm]
        and np.allclose(np.ptp(one.extent, axis=0), np.ptp(first.extent, axis=0), rtol=0.05)
    ]


def runs_figure(ensemble: Ensemble) -> Figure | None:
    trial, figure = example(ensemble), new_figure(5.2)
    if not len(trial.excerpt.segments.xy):
        return None
    axes = figure.subplots()
    _plot_path(axes, trial.excerpt, trial, GREY if trial.events else BLUE)
    if trial.events:
        xy, rows = trial.excerpt.segments.xy, trial.excerpt.rows
        axes.add_collection(LineCollection(list(xy[rows]), colors=BLUE, linewidths=1.4, label="run, end to end"))
        is_long = fits.is_fitted_wait(trial.excerpt.wait_after_s, ensemble.settings)
        sizes = 14 + 30 * np.sqrt(trial.excerpt.wait_after_s[is_long])
        x, y = xy[rows[is_long, 1]].T
        axes.scatter(x, y, sizes, ORANGE, edgecolors="white", zorder=3, label="wait")
        figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def maps_figure(ensemble: Ensemble) -> Figure | None:
    trial, trials = example(ensemble), comparable(ensemble)
    occupation_s, moving_s, along_x_s = np.sum([one.maps for one in trials], axis=0)
    if not occupation_s.any() or not np.ptp(trial.extent, axis=0).all():
        return None
    figure = new_figure(3.4)
    figure.set_layout_engine("compressed")
    (left, top), (right, bottom) = trial.extent
    share = 100 * np.where(occupation_s > 0, occupation_s, np.nan) / occupation_s.sum()
    panels = [
        (share, "Share of time (%)", {"norm": LogNorm(np.nanmin(share), 1.01 * np.nanmax(share)), "cmap": "viridis"})
    ]
    if trial.events:
        colours = LinearSegmentedColormap.from_list("axis", [ORANGE, "#f0f0f0", BLUE])
        along = 100 * along_x_s / np.where(moving_s > 0, moving_s, np.nan)
        panels.append((along, "Heading along x (% of moving time)", {"cmap": colours, "vmin": 0, "vmax": 100}))
    for axes, (values, label, look) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        image = axes.imshow(values, extent=(left, right, bottom, top), interpolation="none", **look)
        figure.colorbar(image, ax=axes, label=label, shrink=0.8, format="%g").ax.yaxis.set_minor_formatter("")
        axes.set(xlabel=f"x ({trial.unit})", ylabel=f"y ({trial.unit})")
    return figure


def pooled_msd(ensemble: Ensemble) -> Curve:
    """Over the trials in the example's unit, from two of the slowest camera's frames."""
    trials = [one for one in ensemble.trials if one.unit == example(ensemble).unit]
    curve = pool([one.msd for one in trials])
    interval_s = max((one.interval_s for one in trials if one.msd.pairs.any()), default=0)
    is_sound = curve.pairs * ensemble.settings.step_s >= MIN_LAGS_OF_DATA * curve.lag_s
    return Curve(*(column[(curve.lag_s >= 1.99 * interval_s) & is_sound] for column in curve))


def msd_figure(ensemble: Ensemble) -> Figure | None:
    pooled, unit = pooled_msd(ensemble), example(ensemble).unit
    if len(pooled.lag_s) < 3 or not np.all(pooled.mean > 0):
        return None
    figure = new_figure(3.8)
    axes = figure.subplots()
    curves = [np.column_stack([one.msd.lag_s, one.msd.mean]) for one in ensemble.trials if one.unit == unit]
    if len(curves) > 1:
        axes.add_collection(LineCollection(curves, colors=GREY, linewidths=0.6, alpha=0.5, label="each trial"))
    axes.loglog(pooled.lag_s, pooled.mean, color="black", lw=2, label="pooled" if len(curves) > 1 else "measured")
    if speed := ensemble.summary["speed_msd_mm_s"]:
        lag_s = pooled.lag_s[pooled.lag_s <= 2 * ensemble.settings.ballistic_max_lag_s]
        axes.plot(lag_s, (speed * lag_s) ** 2, color=RED, ls="--", label="v²t²")
    # A regime lasts until the local slope first falls halfway to the next one's.
    slope = np.minimum.accumulate(np.gradient(np.log(pooled.mean), np.log(pooled.lag_s)))
    edges = [pooled.lag_s[0], *(np.interp(-level, -slope, pooled.lag_s) for level in (1.5, 0.5)), pooled.lag_s[-1]]
    for start, end, name, colour in zip(
        edges, edges[1:], ("ballistic", "diffusive", "confined"), (BLUE, ORANGE, GREY), strict=False
    ):
        if end > 1.3 * start and slope[0] > 1.5:
            axes.axvspan(start, end, color=colour, alpha=0.12, lw=0)
            axes.text(np.sqrt(start * end), 0.04, name, ha="center", transform=axes.get_xaxis_transform())
    axes.set(xlabel="Lag (s)", ylabel=f"Mean squared displacement ({unit}²)", xlim=pooled.lag_s[[0, -1]])
    axes.legend(frameon=False, loc="upper left")
    return tidy(figure)


def simulation_figure(ensemble: Ensemble) -> Figure | None:
    trial, settings, fitted = example(ensemble), ensemble.settings, ensemble.summary["corrected"]["model"]
    if fitted is None or trial.walls is None:
        return None
    model, time_s = WalkModel(*(fitted[key] for key in WalkModel._fields)), np.arange(0, SIMULATED_S, settings.step_s)

    def simulated(walls: Walls) -> list[Runs]:
        trials = (simulate(model, time_s, walls, fitted["noise_mm"], seed) for seed in range(SIMULATED_TRIALS))
        return [discretise(whole_arena(clean(one, settings), settings), settings) for one in trials]

    figure, walks = new_figure(6.6), simulated(trial.walls)
    (seen, made), (turns, msd) = figure.subplots(2, 2)
    _plot_path(seen, trial.excerpt, trial, "black")
    segments = walks[0].segments
    excerpt = segments.where(np.arange(len(segments.xy)) < len(trial.excerpt.segments.xy), 0)
    _plot_path(made, discretise(excerpt, settings), trial, GREEN)
    seen.set_title("Measured")
    made.set_title("Simulated")
    plot_turns(turns, pooled_events(ensemble.trials, "whole arena").turn_after_rad, "black", "measured")
    plot_turns(turns, np.concatenate([walk.turns_rad for walk in walks]), GREEN, "simulated")
    measured = pooled_msd(ensemble)
    msd.loglog(measured.lag_s, measured.mean, color="black", label="measured")
    models = [("simulated", walks, "-")] + (
        [("simulated, no walls", simulated(Walls()), "--")] if trial.walls.extent_mm is not None else []
    )
    for label, many, dashes in models:
        curve = pool([mean_squared_displacement(walk.segments, settings.msd_max_lag_s) for walk in many])
        msd.loglog(curve.lag_s, curve.mean, color=GREEN, ls=dashes, label=label)
    msd.set(xlabel="Lag (s)", ylabel="Mean squared displacement (mm²)")
    turns.set_ylim(0, 1.35 * turns.get_ylim()[1])
    turns.legend(frameon=False, ncols=2, loc="upper center")
    msd.legend(frameon=False)
    return tidy(figure)


def _plot_path(axes: Axes, runs: Runs, trial: TrialAnalysis, colour: str) -> None:
    parts = np.split(runs.segments.xy, runs.segments.bounds[1:-1])
    axes.add_collection(LineCollection([part[::2] for part in parts], colors=colour, linewidths=0.7, label="path"))
    if trial.walls:
        circle = [Circle(trial.walls.circle_mm[:2], trial.walls.circle_mm[2])] if trial.walls.circle_mm else []
        for wall in [*circle, *map(Polygon, trial.walls.polygons_mm)]:
            axes.add_patch(wall).set(fill=False, edgecolor="black", linewidth=0.6, linestyle=":")
    axes.autoscale_view()
    axes.invert_yaxis()
    axes.set(aspect="equal", xlabel=f"x ({trial.unit})", ylabel=f"y ({trial.unit})")
