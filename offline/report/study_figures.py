"""The figures that compare groups. Each returns a Matplotlib figure, or None if the data do not allow it."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..head_swing.group import WormGroup
from ..head_swing.histograms import MEASURES, bin_centres, peak_range_bl
from ..run_tumble.correlations import pool
from ..run_tumble.ensemble import Ensemble, pooled_events
from ..study.design import Group
from ..study.study import Study
from ..study.worm_groups import STUDIED_KINDS, courses, positions
from .fit_figures import plot_density, plot_turns, wait_edges
from .style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, tidy
from .worm_figures import draw_mean, titles

JOINED_P = 0.01
"""As in the worm paper, groups are joined unless they differ at this level."""
MOST_ROWS, MOST_PANELS = 16, 70
_COLOURS = "#000000", BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#8a7500", "#7b3fa0", "#999999"
_MARKERS = "osD^v"

Looks = dict[str, tuple[Any, str]]
"""A colour and a marker for each name."""


def animals_figure(study: Study, labels: Mapping[str, str]) -> Figure | None:
    """Every animal's value, with the groups in the order of their means."""
    design, looks = study.design, _looks(study.design.levels, study.design.factor == "age")
    panels = [(measure, stratum) for measure in study.measures for stratum in design.strata]
    if not 0 < len(panels) <= MOST_PANELS:
        return None
    across = len(design.strata) if len(design.strata) in (2, 4) else min(3, len(panels))
    rows, p_values = (
        -(-len(panels) // across),
        {(one.measure, one.first.name, one.second.name): one.result.p_value for one in study.tests},
    )
    figure, shared = new_figure(rows * (1.05 + 0.19 * len(design.levels))), {}
    figure.set_layout_engine("constrained", h_pad=0.09)
    for index, (measure, stratum) in enumerate(panels):
        axes = figure.add_subplot(rows, across, index + 1, sharex=shared.get(measure))
        shared[measure] = axes
        groups = [group for group in design.at(stratum) if len(study.values(group, measure))]
        if len(groups) > 2 and not design.control:
            groups.sort(key=lambda group: study.values(group, measure).mean())
        for row, group in enumerate(groups):
            values, facts, colour = study.values(group, measure), study.describe(group, measure), looks[group.level][0]
            axes.plot(
                values,
                row + 0.5 * (np.arange(len(values)) * 0.618 % 1 - 0.5),
                ".",
                color=colour,
                alpha=0.7,
                ms=4 if len(values) > 30 else 7,
                mew=0,
            )
            axes.errorbar(facts["mean"], row, xerr=facts["standard_error"], fmt="|", color="black", ms=9, lw=1.2)
        runs = [] if design.control else _alike_runs(groups, measure, p_values)
        for lane, (first, last) in enumerate(runs):
            x = 1.02 + 0.022 * lane
            axes.plot(
                (x, x),
                (first - 0.2, last + 0.2),
                color=GREY,
                lw=1.5,
                transform=axes.get_yaxis_transform(),
                clip_on=False,
            )
        axes.set_yticks(range(len(groups)), [_plain(group.level) for group in groups], fontsize=8)
        axes.set_ylim(max(len(groups), 1) - 0.5, -0.5)
        axes.tick_params("x", labelsize=8)
        axes.locator_params("x", nbins=4)
        axes.set_title(f"{labels[measure]}\n{_plain(design.title(stratum), 36)}".strip(), fontsize=9)
    return tidy(figure)


def histograms_by_level(study: Study, worms: WormGroup) -> Figure | None:
    design = study.design
    rows = {design.title(stratum): design.at(stratum) for stratum in design.strata}
    return _histograms(study, worms, rows, "level", _looks(design.levels, design.factor == "age"), design.factor)


def histograms_by_stratum(study: Study, worms: WormGroup) -> Figure | None:
    design = study.design
    rows = {level: [group for group in design.groups if group.level == level] for level in design.levels}
    looks, title = _looks(design.strata, design.within == ("age",)), ", ".join(design.within)
    return _histograms(study, worms, rows, "stratum", looks, title) if len(design.strata) > 1 else None


def ages_figure(study: Study, labels: Mapping[str, str]) -> Figure | None:
    design, places = study.design, positions(study.design)
    if len(places) < 2 or not any(study.readings.values()):
        return None
    figure, looks = new_figure(5.8), _looks(list(series := courses(design)), is_ordered=False)
    spread = 0.25 * min(np.diff(sorted(set(places.values()))), default=1)
    for index, measure in enumerate(MEASURES):
        axes = figure.add_subplot(2, 3, index + 1)
        for turn, (name, course) in enumerate(series.items()):
            (colour, marker), shift = looks[name], spread * (turn - (len(series) - 1) / 2) / len(series)
            known = [
                (places[age] + shift, one) for age, group in course if (one := study.readings[group.name].get(measure))
            ]
            axes.plot([x for x, _ in known], [one.value for _, one in known], color=colour, lw=1)
            for x, one in known:
                face = colour if one.is_peak else "white"
                axes.errorbar(x, one.value, one.standard_error, fmt=marker, color=colour, mfc=face, ms=4, lw=0.9)
        axes.set_xticks(list(places.values()), list(map(_plain, places)), fontsize=9)
        axes.set_xlabel(_plain(design.factor if design.factor == "age" else ", ".join(design.within)).capitalize())
        axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
        axes.set_title(labels[measure], fontsize=10)
    if len(series) > 1:
        figure.legend(
            *_keys(looks), loc="center", bbox_to_anchor=(0.85, 0.26), ncols=1 + len(looks) // 12, frameon=False
        )
    return tidy(figure)


def distributions_figure(study: Study, ants: Ensemble) -> Figure | None:
    """Each group's turns, runs, waits and MSD, pooled over its animals."""
    design, settings, region = study.design, ants.settings, study.region or "centre"
    trials = {group.name: [ants.trials[index] for index in group.trials] for group in design.groups}
    every = pooled_events(ants.trials, region)
    if len(every.run_times_s) < 10 or len(design.strata) > MOST_ROWS:
        return None
    figure, looks = new_figure(2.5 * len(design.strata) + 0.5), _looks(design.levels, design.factor == "age")
    run_edges, waits_s = (
        np.linspace(0, np.percentile(every.run_times_s, 99.9), 19),
        wait_edges(every.wait_after_s, settings.step_s),
    )
    panels = figure.subplots(len(design.strata), 4, squeeze=False, sharex="col", sharey="col")
    for stratum, (turns, runs, waits, msd) in zip(design.strata, panels, strict=True):
        for group in design.at(stratum):
            colour, events = looks[group.level][0], pooled_events(trials[group.name], region)
            if len(events.run_times_s):
                plot_turns(turns, events.turn_after_rad, colour, None, "", most_bins=19)
                plot_density(runs, events.run_times_s, run_edges, colour, None, "o")
                plot_density(waits, events.wait_after_s[events.wait_after_s > 0], waits_s, colour, None, "o")
            if curves := [one.msd for one in trials[group.name] if one.unit == "mm"]:
                msd.loglog((curve := pool(curves)).lag_s, curve.mean, color=colour, lw=1.2)
        turns.set(xticks=(-180, 0, 180))
        turns.set_title(_plain(design.title(stratum), 40), fontsize=10, loc="left")
        runs.set(xlabel="Run time (s)", ylabel="Density (1/s)", yscale="log")
        waits.set(
            xlabel="Wait time (s)", **({"xscale": "log", "yscale": "log"} if np.any(every.wait_after_s > 0) else {})
        )
        waits.xaxis.set_minor_formatter("")
        msd.set(xlabel="Lag (s)", ylabel="MSD (mm²)")
    panels[0, 0].set_ylim(bottom=0)
    figure.legend(*_keys(looks), loc="outside upper center", ncols=min(len(looks), 5), frameon=False)
    return tidy(figure)


def _histograms(
    study: Study, worms: WormGroup, rows: Mapping[str, list[Group]], key: str, looks: Looks, title: str
) -> Figure | None:
    if not any(study.histograms.values()) or len(rows) > MOST_ROWS:
        return None
    figure, settings = new_figure((2.4 if len(rows) < 4 else 1.4) * len(rows) + 1.1), worms.settings
    panels = figure.subplots(len(rows), len(STUDIED_KINDS), squeeze=False, sharex="col", sharey="col")
    for (name, groups), row in zip(rows.items(), panels, strict=True):
        for kind, axes in zip(STUDIED_KINDS, row, strict=True):
            least, most = peak_range_bl(kind, settings)
            axes.axvspan(*((0, least) if kind == "sl1" else (least, most)), color="#f2f5f7", zorder=0)
            for group in (group for group in groups if kind in study.histograms[group.name]):
                together, colour = study.histograms[group.name][kind], looks[getattr(group, key)][0]
                draw_mean(axes, bin_centres(settings.bin_bl), together, colour, None, "-")
        row[0].set_ylabel(f"{_plain(name, 24)}\nShare of segments".strip(), fontsize=9)
    for kind, top, bottom in zip(STUDIED_KINDS, panels[0], panels[-1], strict=True):
        top.set_title(titles(worms)[kind], fontsize=10)
        bottom.set(xlabel="Length (body lengths)", xlim=(0, _reach_bl(study, kind, settings.bin_bl)), ylim=(0, None))
    figure.legend(
        *_keys(looks), title=_plain(title), loc="outside upper center", ncols=min(len(looks), 6), frameon=False
    )
    return tidy(figure)


def _reach_bl(study: Study, kind: str, bin_bl: float) -> float:
    """So far that nine tenths of every group's segments show."""
    ends = [np.searchsorted(np.cumsum(own[kind].mean), 0.9) for own in study.histograms.values() if kind in own]
    return min(max(0.4 if kind == "sl2_5" else 0.7, 1.15 * bin_bl * float(max(ends, default=0))), 2.0)


def _alike_runs(
    groups: list[Group], measure: str, p_values: Mapping[tuple[str, str, str], float]
) -> list[tuple[int, int]]:
    """The longest runs of neighbours of which every two were tested, and do not differ."""

    def are_alike(one: Group, other: Group) -> bool:
        return (
            p_values.get((measure, one.name, other.name), p_values.get((measure, other.name, one.name), 0)) >= JOINED_P
        )

    runs: list[tuple[int, int]] = []
    for first in range(len(groups)):
        last = first
        while last + 1 < len(groups) and all(are_alike(*pair) for pair in combinations(groups[first : last + 2], 2)):
            last += 1
        if last > max(first, runs[-1][1] if runs else 0):
            runs.append((first, last))
    return runs


def _looks(names: Sequence[str], is_ordered: bool) -> Looks:
    if is_ordered:
        return {
            name: (colormaps["viridis"](0.85 * index / max(len(names) - 1, 1)), "o") for index, name in enumerate(names)
        }
    return {
        name: (_COLOURS[index % len(_COLOURS)], _MARKERS[index // len(_COLOURS) % len(_MARKERS)])
        for index, name in enumerate(names)
    }


def _keys(looks: Looks) -> tuple[list[Line2D], list[str]]:
    return [Line2D([], [], color=colour, marker=marker, ms=4) for colour, marker in looks.values()], list(
        map(_plain, looks)
    )


def _plain(text: str, most: int = 18) -> str:
    """Short enough for an axis, and never read as a formula."""
    return (text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 + 1 :]}").replace("$", r"\$")
