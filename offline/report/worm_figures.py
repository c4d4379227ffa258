"""The figures of the head-swing analysis. Each returns a Matplotlib figure, or None if the data do not allow it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ...behaviour.gait import LONGEST_STEP_S, STATE_NAMES
from ..head_swing.analysis import POSTURES, Excerpt, WormAnalysis
from ..head_swing.group import WormGroup, segments_by_kind
from ..head_swing.histograms import GroupHistogram, bin_centres, histogram, peak_range_bl
from .style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, tidy

MOST_WORMS, TIME_BINS = 40, 1200
_STATE_COLOURS = "#ffffff", BLUE, ORANGE, "#c4cad0", RED


def example(group: WormGroup) -> tuple[WormAnalysis, Excerpt] | None:
    """From the bout with the most Type-1 segments."""
    excerpts = [(worm, worm.excerpt) for worm in group.trials if worm.excerpt]
    return max(excerpts, key=lambda pair: pair[1].segments, default=None)


def titles(group: WormGroup) -> dict[str, str]:
    near, far = (f"{100 * share:g}%" for share in (group.settings.near_point_bl, group.settings.far_point_bl))
    return {
        "sl1": "Type 1, head",
        "sl1_midpoint": "Type 1, midpoint",
        "sl1_mm": "Type 1, head, not normalised",
        "sl2_5": f"Type 2, {near} point",
        "sl2_50": f"Type 2, {far} point",
    }


def postures_figure(group: WormGroup) -> Figure | None:
    """A few of each worm's centerlines, to check its head by."""
    worms = sorted((worm for worm in group.trials if worm.entry["body_length"]), key=lambda w: -w.entry["observed_s"])[
        :4
    ]
    if not worms:
        return None
    figure = new_figure(0.3 + 0.95 * len(worms))
    axes = figure.subplots()
    for row, worm in enumerate(worms):
        chosen, lines = worm.posture_rows, worm.postures / worm.entry["body_length"]
        lines += np.column_stack([np.arange(len(chosen)), np.full(len(chosen), 1.15 * row)])[:, None] - lines.mean(
            axis=1, keepdims=True
        )
        colours = [_STATE_COLOURS[state] if state else GREY for state in worm.states[chosen].tolist()]
        axes.add_collection(LineCollection(list(lines), colors=colours, linewidths=3, capstyle="round"))
        axes.plot(*lines[:, 0].T, "o", color="black", ms=4)
        for column, time_s in enumerate(worm.time_s[chosen].tolist()):
            axes.text(column, 1.15 * row + 0.56, f"{time_s:.0f} s", ha="center", fontsize=7, color=GREY)
    axes.set(aspect="equal", xlim=(-0.55, POSTURES - 0.45), ylim=(1.15 * len(worms) - 0.5, -0.5), xticks=[])
    _name_rows(axes, worms, 1.15)
    axes.spines[:].set_visible(False)
    return figure


def states_figure(group: WormGroup) -> Figure | None:
    worms = [worm for worm in group.trials if worm.entry["observed_s"]][:MOST_WORMS]
    if not worms:
        return None
    figure = new_figure(1.2 + 0.2 * len(worms))
    in_time, shares = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    first_s, last_s = min(w.time_s[0] for w in worms), max(w.time_s[-1] for w in worms)
    at_s, rows = np.linspace(first_s, last_s, TIME_BINS), []
    for worm in worms:
        latest = np.searchsorted(worm.time_s, at_s, "right") - 1
        is_seen = (latest >= 0) & (at_s - worm.time_s[latest] < LONGEST_STEP_S)
        rows.append(worm.states[latest] * is_seen)
    extent = first_s, last_s, len(worms) - 0.5, -0.5
    in_time.imshow(
        rows, ListedColormap(_STATE_COLOURS), vmin=-0.5, vmax=4.5, aspect="auto", interpolation="none", extent=extent
    )
    in_time.hlines(np.arange(len(worms) + 1) - 0.5, first_s, last_s, "white", lw=2)
    left = np.zeros(len(worms))
    for name, colour in zip(STATE_NAMES[1:], _STATE_COLOURS[1:], strict=True):
        width = np.array([100 * worm.entry["state_s"][name] / worm.entry["observed_s"] for worm in worms])
        shares.barh(range(len(worms)), width, 0.85, left, color=colour)
        left += width
    in_time.set(xlabel="Time (s)", ylim=extent[2:])
    shares.set(xlabel="Share of time (%)", xlim=(0, 100))
    _name_rows(in_time, worms, 1)
    keys = [Patch(color=colour, label=name) for name, colour in zip(STATE_NAMES[1:], _STATE_COLOURS[1:], strict=True)]
    figure.legend(handles=keys, loc="outside upper center", ncols=4, frameon=False)
    return tidy(figure)


def _name_rows(axes: Axes, worms: list[WormAnalysis], pitch: float) -> None:
    names = [name if len(name := worm.entry["name"]) < 22 else f"…{name[-20:]}" for worm in worms]
    axes.set_yticks(
        pitch * np.arange(len(worms)) if len(worms) > 1 else [],
        names if len(worms) > 1 else [],
        fontsize=7,
        parse_math=False,
    )


def traces_figure(group: WormGroup) -> Figure | None:
    if (chosen := example(group)) is None:
        return None
    head = (excerpt := chosen[1]).head
    origin = head[0] @ (1, 1j)
    turn = np.exp(-1j * np.angle(head[-1] @ (1, 1j) - origin))

    def turned(xy: np.ndarray) -> np.ndarray:
        points = (xy @ (1, 1j) - origin) * turn
        return np.stack([points.real, points.imag], axis=-1)

    bodies, shown = turned(excerpt.bodies), turned(head)
    low, high = shown.min(axis=0) - 0.08, shown.max(axis=0) + 0.08
    figure = new_figure(3 * min(8.3 * (high - low)[1] / (high - low)[0] + 0.35, 2.6) + 0.5)
    rows = figure.subplots(3, 1, sharex=True)
    for axes, kind, colour in zip(rows, ("sl1", "sl2_5", "sl2_50"), (GREEN, BLUE, BLUE), strict=True):
        other, crossings = excerpt.others[kind], excerpt.crossings[kind]
        axes.add_collection(LineCollection(list(bodies), colors="#e3e6e9", linewidths=7))
        axes.plot(*turned(other).T, color=colour, lw=1.1)
        axes.plot(*shown.T, ".-", color=RED, lw=1, ms=2.5)
        axes.plot(*turned(crossings).T, "o", color="black", mfc="#f0e442", ms=4.5, mew=0.7)
        axes.set(aspect="equal", xlim=(low[0], high[0]), ylim=(high[1], low[1]))
        axes.set_title(titles(group)[kind], loc="left", fontsize=10)
    rows[-1].set_xlabel("Body lengths")
    return tidy(figure)


def histograms_figure(group: WormGroup) -> Figure | None:
    kinds = [kind for kind in ("sl1", "sl2_5", "sl2_50", "sl1_midpoint", "sl1_mm") if kind in group.histograms]
    if not kinds:
        return None
    rows, settings = -(-len(kinds) // 3), group.settings
    figure, segments = new_figure(2.6 * rows + 0.3), segments_by_kind(group.trials, settings)
    for index, kind in enumerate(kinds):
        axes = figure.add_subplot(rows, min(len(kinds), 3), index + 1)
        centres, together = bin_centres(settings.bin_bl), group.histograms[kind]
        for own in segments[kind][:MOST_WORMS] if together.worms > 1 else ():
            axes.plot(centres, histogram(own, settings.bin_bl), color="#c4cad0", lw=0.5)
        draw_mean(axes, centres, together, BLUE, "mean over worms ± SE" if together.worms > 1 else None)
        if together.worms > 1:
            axes.plot(centres, together.pooled, color="black", lw=0.9, ls=":", label="pooled")
        if peak := group.summary["group_peaks"].get(kind):
            least, most = peak_range_bl(kind, settings)
            axes.axvspan(*((0, least) if kind.startswith("sl1") else (least, most)), color="#f2f5f7", zorder=0)
            axes.plot(
                peak["highest_bin_bl"],
                peak["height"],
                "o",
                color=RED,
                mfc=RED if peak["is_peak"] else "white",
                clip_on=False,
            )
        pooled = np.concatenate(segments[kind])
        is_jitter = kind in group.summary["rests_on_jitter"]
        axes.set_title(f"{titles(group)[kind]}\n{len(pooled):,} segments{', rests on jitter' * is_jitter}", fontsize=10)
        unit, reach = "mm" if kind == "sl1_mm" else "body lengths", max(0.8, 1.2 * np.percentile(pooled, 90))
        axes.set(
            xlabel=f"Length ({unit})",
            xlim=(0, min(reach / (2 if kind == "sl2_5" and reach == 0.8 else 1), 2)),
            ylim=(0, None),
        )
        axes.set_ylabel("Share of segments" if index % 3 == 0 else "")
    if labelled := [axes for axes in figure.axes if axes.get_legend_handles_labels()[0]]:
        figure.legend(*labelled[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return tidy(figure)


def early_figure(group: WormGroup) -> Figure | None:
    settings, parts = group.settings, []
    for worm in group.trials:
        if worm.entry["early"] and worm.entry["early"]["sl1_peak"] is not None:
            lengths = worm.lengths["sl1"]
            parts.append((lengths[worm.starts_s["sl1"] < worm.time_s[0] + settings.early_s], lengths))
    if not parts:
        return None
    figure = new_figure(2.8)
    axes = figure.subplots()
    labels = f"first {settings.early_s / 60:g} minutes", "whole"
    for lengths, colour, label in zip(zip(*parts, strict=True), (ORANGE, BLUE), labels, strict=True):
        draw_mean(axes, bin_centres(settings.bin_bl), GroupHistogram.of(lengths, settings.bin_bl), colour, label)
    axes.set(xlabel="Type-1 length (body lengths)", ylabel="Share of segments", xlim=(0, 1), ylim=(0, None))
    axes.legend(frameon=False)
    return tidy(figure)


def draw_mean(
    axes: Axes, centres: np.ndarray, together: GroupHistogram, colour: str, label: str | None, line: str = ".-"
) -> None:
    axes.plot(centres, together.mean, line, color=colour, lw=1.3, ms=3.5, label=label)
    if together.worms > 1:
        low, high = together.mean - together.standard_error, together.mean + together.standard_error
        axes.fill_between(centres, low, high, color=colour, alpha=0.25, lw=0)
