"""The head-swing figures that compare a study's groups. Each is None if the data do not allow it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..figure_style import new_figure, tidy
from ..study.comparison import Reading
from ..study.design import Group
from ..study.figures import MOST_ROWS, Look, add_legend, as_label, level_looks, looks_of
from ..study.study import Study
from .comparison import STUDIED_KINDS, WormComparison, age_positions, age_series
from .figures import draw_mean, shade_range
from .group import WormGroup
from .histograms import LONGEST_BL, MEASURES, bin_centres
from .labels import kind_titles, measure_labels

_SHOWN_SHARE = 0.9
"""A histogram's axis reaches so far that this share of every group's segments show."""
_LEAST_REACH_BL = {"sl1": 0.7, "sl2_5": 0.4, "sl2_50": 0.7}
_SERIES_SPREAD = 0.25
"""The strains at one age are set side by side, over this share of the smallest step between ages."""

_Rows = Mapping[str, Mapping[str, Group]]
"""By the title of each row of panels, its groups by the name of their look."""


def histograms_by_level(study: Study[WormComparison], worms: WormGroup) -> Figure | None:
    """A row of histograms for each stratum, with a colour for each level."""
    design = study.design
    rows = {design.title(stratum): {group.level: group for group in design.at(stratum)} for stratum in design.strata}
    return _histograms_figure(study, worms, rows, level_looks(design), design.factor)


def histograms_by_stratum(study: Study[WormComparison], worms: WormGroup) -> Figure | None:
    """A row of histograms for each level, with a colour for each stratum."""
    design = study.design
    if len(design.strata) < 2:
        return None
    rows = {level: {one.stratum: one for one in design.groups if one.level == level} for level in design.levels}
    looks = looks_of(design.strata, is_ordered=design.within == ("age",))
    return _histograms_figure(study, worms, rows, looks, ", ".join(design.within))


def ages_figure(study: Study[WormComparison], worms: WormGroup) -> Figure | None:
    """The five measures against age, with a line for each strain."""
    design = study.design
    places = age_positions(design)
    if len(places) < 2 or not any(study.readings.values()):
        return None
    all_series = age_series(design)
    looks = looks_of(list(all_series), is_ordered=False)
    labels = measure_labels(worms.settings)
    axis_name = design.factor if design.factor == "age" else ", ".join(design.within)
    spread = _SERIES_SPREAD * min(np.diff(sorted(set(places.values()))), default=1)
    figure = new_figure(5.8)
    for number, measure in enumerate(MEASURES, 1):
        axes = figure.add_subplot(2, 3, number)
        for turn, (name, series) in enumerate(all_series.items()):
            shift = spread * (turn - (len(all_series) - 1) / 2) / len(all_series)
            points = [
                (places[age] + shift, study.readings[group.name][measure])
                for age, group in series
                if measure in study.readings[group.name]
            ]
            _draw_readings(axes, points, looks[name])
        axes.set_xticks(list(places.values()), [as_label(age) for age in places], fontsize=9)
        axes.set_xlabel(as_label(axis_name).capitalize())
        axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
        axes.set_title(labels[measure], fontsize=10)
    if len(all_series) > 1:  # The legend takes the place of the sixth panel.
        add_legend(figure, looks, loc="center", bbox_to_anchor=(0.85, 0.26), ncols=1 + len(looks) // 12)
    return tidy(figure)


def _draw_readings(axes: Axes, points: list[tuple[float, Reading]], look: Look) -> None:
    """A line through readings at their places. The symbol of one that is no peak is open."""
    axes.plot([x for x, _ in points], [reading.value for _, reading in points], color=look.colour, lw=1)
    for x, reading in points:
        face = look.colour if reading.is_peak else "white"
        error = reading.standard_error
        axes.errorbar(x, reading.value, error, fmt=look.marker, color=look.colour, mfc=face, ms=4, lw=0.9)


def _histograms_figure(
    study: Study[WormComparison], worms: WormGroup, rows: _Rows, looks: Mapping[str, Look], legend_title: str
) -> Figure | None:
    histograms = study.comparison.histograms
    if not any(histograms.values()) or len(rows) > MOST_ROWS:
        return None
    settings = worms.settings
    centres = bin_centres(settings.bin_bl)
    row_height_in = 2.4 if len(rows) < 4 else 1.4
    figure = new_figure(row_height_in * len(rows) + 1.1)
    panels = figure.subplots(len(rows), len(STUDIED_KINDS), squeeze=False, sharex="col", sharey="col")
    for (title, groups), row in zip(rows.items(), panels, strict=True):
        for kind, axes in zip(STUDIED_KINDS, row, strict=True):
            shade_range(axes, kind, settings)
            for name, group in groups.items():
                if kind in histograms[group.name]:
                    draw_mean(axes, centres, histograms[group.name][kind], looks[name].colour, line="-")
        row[0].set_ylabel(f"{as_label(title, 24)}\nShare of segments".strip(), fontsize=9)
    for kind, top, bottom in zip(STUDIED_KINDS, panels[0], panels[-1], strict=True):
        top.set_title(kind_titles(settings)[kind], fontsize=10)
        reach_bl = _reach_bl(study.comparison, kind, settings.bin_bl)
        bottom.set(xlabel="Length (body lengths)", xlim=(0, reach_bl), ylim=(0, None))
    add_legend(figure, looks, title=as_label(legend_title), loc="outside upper center", ncols=min(len(looks), 6))
    return tidy(figure)


def _reach_bl(comparison: WormComparison, kind: str, bin_bl: float) -> float:
    """The end of the axis of one kind's histograms."""
    means = [own[kind].mean for own in comparison.histograms.values() if kind in own]
    last_bin = max((np.searchsorted(np.cumsum(mean), _SHOWN_SHARE) for mean in means), default=0)
    return min(max(_LEAST_REACH_BL[kind], 1.15 * bin_bl * float(last_bin)), LONGEST_BL)
