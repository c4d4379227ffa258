"""The run-and-tumble figure that compares a study's groups."""

import numpy as np
from matplotlib.figure import Figure

from ..figure_style import new_figure, tidy
from ..study.figures import MOST_ROWS, add_legend, as_label, level_looks
from ..study.study import Study
from .analysis import CENTRE
from .comparison import WalkComparison
from .correlations import pool
from .ensemble import Ensemble, pooled_events
from .fit_figures import FEWEST_RUNS_DRAWN, plot_density, plot_turns, plot_waits, wait_edges

_RUN_BINS = 18
_MOST_TURN_BINS = 19


def group_distributions_figure(study: Study[WalkComparison], ensemble: Ensemble) -> Figure | None:
    """Each group's turns, runs, waits and MSD, pooled over its animals, in a row for each stratum."""
    design = study.design
    region = study.comparison.region or CENTRE
    all_events = pooled_events(ensemble.trials, region)
    if len(all_events.run_times_s) < FEWEST_RUNS_DRAWN or len(design.strata) > MOST_ROWS:
        return None
    looks = level_looks(design)
    run_edges_s = np.linspace(0, np.percentile(all_events.run_times_s, 99.9), _RUN_BINS + 1)
    wait_edges_s = wait_edges(all_events.wait_after_s, ensemble.settings.step_s)
    figure = new_figure(2.5 * len(design.strata) + 0.5)
    panels = figure.subplots(len(design.strata), 4, squeeze=False, sharex="col", sharey="col")
    for stratum, (turns, runs, waits, msd) in zip(design.strata, panels, strict=True):
        for group in design.at(stratum):
            trials = [ensemble.trials[index] for index in group.trials]
            colour = looks[group.level].colour
            events = pooled_events(trials, region)
            if len(events.run_times_s):
                plot_turns(turns, events.turn_after_rad, colour, marker="", most_bins=_MOST_TURN_BINS)
                plot_density(runs, events.run_times_s, run_edges_s, colour)
                plot_waits(waits, events.wait_after_s, wait_edges_s, colour)
            if curves := [trial.msd for trial in trials if trial.unit == "mm"]:
                curve = pool(curves)
                msd.loglog(curve.lag_s, curve.mean, color=colour, lw=1.2)
        turns.set(xticks=(-180, 0, 180))
        turns.set_title(as_label(design.title(stratum), 40), fontsize=10, loc="left")
        runs.set(xlabel="Run time (s)", ylabel="Density (1/s)", yscale="log")
        waits.set(xlabel="Wait time (s)")
        if np.any(all_events.wait_after_s > 0):
            waits.set(xscale="log", yscale="log")
        waits.xaxis.set_minor_formatter("")
        msd.set(xlabel="Lag (s)", ylabel="MSD (mm²)")
    panels[0, 0].set_ylim(bottom=0)
    add_legend(figure, looks, loc="outside upper center", ncols=min(len(looks), 5))
    return tidy(figure)
