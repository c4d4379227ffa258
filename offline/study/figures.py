"""The figure of every animal that each study has, and the colours and labels by which figures tell groups apart."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from ..figure_style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, tidy
from ..summaries import standard_error
from .design import Design, Group
from .study import Study

JOINED_P = 0.01
"""As in the worm paper, groups are joined unless they differ at this level."""
MOST_ROWS = 16
MOST_PANELS = 70
"""A figure with more rows or panels could not be read, and is left out."""
_COLOURS = "#000000", BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#8a7500", "#7b3fa0", "#999999"
_MARKERS = "osD^v"
_VIRIDIS_USED = 0.85
"""Its yellow end is too pale on white."""
_GOLDEN_RATIO = 0.618
"""Steps of this share of a band spread any number of dots evenly over it."""
_MANY_DOTS = 30

_PValues = Mapping[tuple[str, frozenset[str]], float]
"""By measure, and the names of the two groups."""


class Look(NamedTuple):
    colour: ColorType
    marker: str


def looks_of(names: Sequence[str], is_ordered: bool) -> dict[str, Look]:
    """A colour and a marker for each name. Names that have an order, as ages do, get a scale of colours."""
    looks = {}
    for index, name in enumerate(names):
        if is_ordered:
            looks[name] = Look(colormaps["viridis"](_VIRIDIS_USED * index / max(len(names) - 1, 1)), "o")
        else:
            cycle, place = divmod(index, len(_COLOURS))
            looks[name] = Look(_COLOURS[place], _MARKERS[cycle % len(_MARKERS)])
    return looks


def level_looks(design: Design) -> dict[str, Look]:
    return looks_of(design.levels, is_ordered=design.factor == "age")


def add_legend(figure: Figure, looks: Mapping[str, Look], **placing: Any) -> None:
    lines = [Line2D([], [], color=look.colour, marker=look.marker, ms=4) for look in looks.values()]
    figure.legend(lines, [as_label(name) for name in looks], frameon=False, **placing)


def as_label(text: str, most: int = 18) -> str:
    """A user's text, short enough for an axis, and never read as a formula."""
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-most // 2 + 1 :]}"
    return text.replace("$", r"\$")


def animals_figure(study: Study[Any], labels: Mapping[str, str]) -> Figure | None:
    """Every animal's value, in a panel for each measure and stratum, with the groups in the order of their means."""
    design = study.design
    panels = [(measure, stratum) for measure in study.measures for stratum in design.strata]
    if not 0 < len(panels) <= MOST_PANELS:
        return None
    columns = len(design.strata) if len(design.strata) in (2, 4) else min(3, len(panels))
    rows = math.ceil(len(panels) / columns)
    p_values = {
        (test.measure, frozenset((test.pairing.first.name, test.pairing.second.name))): test.result.p_value
        for test in study.tests
    }
    figure = new_figure(rows * (1.05 + 0.19 * len(design.levels)))
    figure.set_layout_engine("constrained", h_pad=0.09)
    last_axes: dict[str, Axes] = {}
    for number, (measure, stratum) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, sharex=last_axes.get(measure))
        last_axes[measure] = axes
        _draw_panel(axes, study, measure, stratum, p_values)
        axes.set_title(f"{labels[measure]}\n{as_label(design.title(stratum), 36)}".strip(), fontsize=9)
    return tidy(figure)


def _draw_panel(axes: Axes, study: Study[Any], measure: str, stratum: str, p_values: _PValues) -> None:
    design = study.design
    looks = level_looks(design)
    groups = [group for group in design.at(stratum) if len(study.values(group, measure))]
    if len(groups) > 2 and not design.control:
        groups.sort(key=lambda group: study.values(group, measure).mean())
    for row, group in enumerate(groups):
        _draw_animals(axes, study.values(group, measure), row, looks[group.level].colour)
    if not design.control:
        for lane, (first, last) in enumerate(_alike_runs(groups, measure, p_values)):
            x = 1.02 + 0.022 * lane  # Just beyond the panel's right edge, as a share of its width.
            beside = axes.get_yaxis_transform()
            axes.plot((x, x), (first - 0.2, last + 0.2), color=GREY, lw=1.5, transform=beside, clip_on=False)
    axes.set_yticks(range(len(groups)), [as_label(group.level) for group in groups], fontsize=8)
    axes.set_ylim(max(len(groups), 1) - 0.5, -0.5)
    axes.tick_params("x", labelsize=8)
    axes.locator_params("x", nbins=4)


def _draw_animals(axes: Axes, values: np.ndarray, row: int, colour: ColorType) -> None:
    """A dot for each value, in a band half a row high, and their mean with its standard error."""
    offsets = 0.5 * (np.arange(len(values)) * _GOLDEN_RATIO % 1 - 0.5)
    size = 4 if len(values) > _MANY_DOTS else 7
    axes.plot(values, row + offsets, ".", color=colour, alpha=0.7, ms=size, mew=0)
    axes.errorbar(float(values.mean()), row, xerr=standard_error(values), fmt="|", color="black", ms=9, lw=1.2)


def _alike_runs(groups: list[Group], measure: str, p_values: _PValues) -> list[tuple[int, int]]:
    """The first and last index of each longest run of neighbours of which every two were tested, and do not differ."""

    def are_alike(run: Sequence[Group]) -> bool:
        pairs = combinations((group.name for group in run), 2)
        return all(p_values.get((measure, frozenset(pair)), 0) >= JOINED_P for pair in pairs)

    runs = []
    covered_to = 0
    for first in range(len(groups)):
        last = first
        while last + 1 < len(groups) and are_alike(groups[first : last + 2]):
            last += 1
        if last > max(first, covered_to):
            runs.append((first, last))
            covered_to = last
    return runs
