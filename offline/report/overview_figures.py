"""The figures of a recording's overview. Each returns a Matplotlib figure, for a report or a page to show."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ...core.image import decode_jpeg
from ...core.overlay import track_colour
from ...core.recording.columns import points_of, rows_with, to_rows
from ...core.tracks import REASON_TEXT
from ..motion.still_animals import expected_animals
from ..overview import Overview, animals_per_frame, tracked_frames
from .style import BLUE, ORANGE, RED, WIDTH_IN, new_figure, tidy

MAX_POINTS = 200_000
"""Longer trajectories are thinned for drawing."""
MAX_LABELLED, MAX_CURVES = 40, 7
TIME_BINS, CELLS = 400, 48


def trajectory_figure(overview: Overview) -> Figure:
    figure, axes, scale = _arena_axes(overview)
    stride = 1 + len(overview.recording.tracks) // MAX_POINTS
    lines, colours = [], []
    for trajectory in overview.trajectories:
        points = np.column_stack([trajectory.x_px, trajectory.y_px]) * scale
        stretches = [part[::stride] for part in np.split(points, trajectory.stretch_starts) if len(part) > 1]
        lines += stretches
        colours += [_colour(trajectory.track)] * len(stretches)
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.9), autolim=False)
    if lines:  # On a plate that moved, a track may leave the picture that is shown.
        low, high = (
            np.min([line.min(axis=0) for line in lines], axis=0),
            np.max([line.max(axis=0) for line in lines], axis=0),
        )
        (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
        axes.set(xlim=(min(left, low[0]), max(right, high[0])), ylim=(max(bottom, high[1]), min(top, low[1])))
    starts = np.array([(one.x_px[0], one.y_px[0]) for one in overview.trajectories]).reshape(-1, 2) * scale
    axes.scatter(*starts.T, s=22, c=[_colour(one.track) for one in overview.trajectories], edgecolors="white", zorder=3)
    if len(starts) <= MAX_LABELLED:
        plate = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 1}
        for trajectory, start in zip(overview.trajectories, starts, strict=True):
            axes.annotate(str(trajectory.track), start, (5, 5), textcoords="offset points", fontsize=8, bbox=plate)
    return figure


def rejection_figure(overview: Overview) -> Figure:
    figure, axes, scale = _arena_axes(overview)
    rejected = overview.recording.rejected
    rejected = rejected.take(np.arange(0, len(rejected), 1 + len(rejected) // 5000))
    x, y, reasons = (rejected[name].to_numpy() for name in ("x_px", "y_px", "reason"))
    for index, reason in enumerate(REASON_TEXT):
        if (chosen := reasons == reason).any():
            label = reason.replace("_", " ")
            axes.plot(
                x[chosen] * scale,
                y[chosen] * scale,
                "x+s^vdo*"[index],
                color=_colour((1, 4, 2, 3, 6, 0, 5, 3)[index]),
                mfc="none",
                ms=5,
                label=label,
            )
    figure.legend(loc="outside upper center", ncols=len(REASON_TEXT), frameon=False)
    return figure


def keypoints_figure(overview: Overview) -> Figure:
    """Poses from all over the recording, each turned to head to the right and drawn about its centre."""
    tracks, skeleton, (scale, unit) = overview.recording.tracks, overview.recording.manifest.skeleton, _unit(overview)
    assert skeleton
    some = tracks.take(np.arange(0, len(tracks), 1 + len(tracks) // 400))
    centres = some["x_px"].to_numpy() + 1j * some["y_px"].to_numpy()
    poses = (
        scale * (points_of(some) @ (1, 1j) - centres[:, None]) * np.exp(-1j * some["heading_rad"].to_numpy())[:, None]
    )
    figure = new_figure(3.2)
    shape, spread = figure.subplots(1, 2, width_ratios=(3, 2))
    limbs = [
        np.column_stack([pose[list(edge)].real, pose[list(edge)].imag])
        for pose in poses[:: 1 + len(poses) // 60]
        for edge in skeleton.edges
    ]
    shape.add_collection(LineCollection(limbs, colors="#c4cad0", linewidths=0.5, zorder=0))
    scores = to_rows(tracks["point_scores"].slice(0, MAX_POINTS))
    for node, name in enumerate(skeleton.names):
        shape.plot(poses[:, node].real, poses[:, node].imag, ".", color=_colour(node), ms=2.5, alpha=0.6)
        if len(own := scores[:, node][scores[:, node] > 0]):
            spread.hist(
                np.minimum(own, 1.2), 48, range=(0, 1.2), histtype="step", color=_colour(node), label=f" {name[:24]}"
            )
    shape.set(xlabel=f"Along the heading ({unit})", ylabel=f"Across ({unit})", aspect="equal", adjustable="datalim")
    shape.invert_yaxis()
    spread.set(xlabel="Score", ylabel="Keypoints")
    if len(skeleton.names) <= MAX_CURVES:
        for text in figure.legend(loc="outside upper center", ncols=MAX_CURVES, frameon=False).get_texts():
            text.set_parse_math(False)
    return tidy(figure)


def speed_figure(overview: Overview) -> Figure:
    figure = new_figure(3)
    in_time, spread = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    scale, unit = _unit(overview)
    edges = _time_bins(overview, 1 / 3)
    steps = [trajectory.steps[:3] for trajectory in overview.trajectories]
    pooled = tuple(np.concatenate(column) for column in zip(*steps, strict=True))
    curves = [
        (f"track {one.track}", _colour(one.track), own) for one, own in zip(overview.trajectories, steps, strict=True)
    ]
    for label, colour, (time_s, duration_s, length_px) in (
        curves if len(curves) <= MAX_CURVES else [("mean of all tracks", BLUE, pooled)]
    ):
        in_time.plot(
            _middles(edges), _binned(time_s, length_px * scale, edges, duration_s), color=colour, lw=1, label=label
        )
    speeds = pooled[2] * scale / pooled[1]
    top = max(1.1 * float(np.percentile(speeds, 99.5)), in_time.get_ylim()[1], 1e-9)
    spread.hist(
        speeds, 40, range=(0, top), weights=100 * pooled[1] / pooled[1].sum(), orientation="horizontal", color="0.45"
    )
    in_time.set(xlabel="Time (s)", ylabel=f"Speed ({unit}/s)", xlim=edges[[0, -1]], ylim=(0, top))
    spread.set(xlabel="Share of time (%)")
    figure.legend(loc="outside upper left", ncols=MAX_CURVES, frameon=False)
    return tidy(figure)


def occupation_figure(overview: Overview) -> Figure:
    figure, axes, scale = _arena_axes(overview)
    camera, stride = overview.recording.manifest.camera, 1 + len(overview.recording.tracks) // MAX_POINTS
    x, y = (
        np.concatenate([getattr(one, axis)[::stride] for one in overview.trajectories]) for axis in ("x_px", "y_px")
    )
    # On a plate that moved, a track may leave the picture.
    (left, top), (right, bottom) = (
        (min(x.min(), 0), min(y.min(), 0)),
        (max(x.max(), camera.width), max(y.max(), camera.height)),
    )
    cell_px = max(right - left, bottom - top) / CELLS
    edges = [np.arange(low, high + cell_px, cell_px) for low, high in ((top, bottom), (left, right))]
    share = 100 * np.histogram2d(y, x, edges)[0] / len(x)
    limits = np.array([edges[1][0], edges[1][-1], edges[0][-1], edges[0][0]]) * scale
    colours = LogNorm(share[share > 0].min(), 1.01 * share.max())
    image = axes.imshow(
        np.where(share > 0, share, np.nan), extent=tuple(limits), norm=colours, interpolation="none", alpha=0.85
    )
    figure.colorbar(image, ax=axes, label="Share of time (%)", shrink=0.8, format="%g").ax.yaxis.set_minor_formatter("")
    return figure


def runs_and_waits_figure(overview: Overview) -> Figure:
    """For calibrated ants, the share of each stretch of time in which each runs."""
    tracks = overview.recording.tracks
    edges, shown = _time_bins(overview, 0), [one.track for one in overview.trajectories[:MAX_LABELLED]]
    track, time_s, is_running, is_known = (
        tracks["track"].to_numpy(),
        tracks["time_s"].to_numpy(),
        *(rows_with(tracks["state"], *states) for states in (["run"], ["run", "wait"])),
    )
    shares = [_binned(time_s[rows], is_running[rows], edges) for rows in ((track == one) & is_known for one in shown)]
    figure = new_figure(1.15 + 0.2 * len(shown))
    axes, colours = figure.subplots(), LinearSegmentedColormap.from_list("state", [ORANGE, BLUE])
    axes.imshow(
        shares,
        colours,
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="none",
        extent=(0, edges[-1], len(shown) - 0.5, -0.5),
    )
    axes.set(xlabel="Time (s)", ylabel="Track", yticks=range(len(shown)), yticklabels=shown)
    keys = [Patch(color=BLUE, label="run"), Patch(color=ORANGE, label="wait")]
    figure.legend(handles=keys, loc="outside upper left", ncols=2, frameon=False)
    return figure


def quality_figure(overview: Overview) -> Figure:
    recording, quality = overview.recording, overview.results["quality"]
    is_live = quality["latency_median_ms"] is not None
    figure = new_figure(4.6 if is_live else 3.2)
    rows = figure.subplots(2 + is_live, 1, sharex=True)
    edges, frames = _time_bins(overview, 0), tracked_frames(recording)
    frame, time_s, latency_ms = (frames[name].to_numpy() for name in ("frame", "time_s", "latency_ms"))

    animals = animals_per_frame(recording)[frame]
    rows[0].plot(_middles(edges), _binned(time_s, animals, edges), color=BLUE, lw=1.2)
    if expected := expected_animals(recording):
        rows[0].axhline(expected, color="0.5", ls=":", lw=1)
    rows[0].set(ylabel="Animals\ntracked", ylim=(0, 1.15 * max(expected or 1, animals.max())))
    dropped = np.histogram(time_s, edges, weights=np.diff(frame, append=len(recording.frames)) - 1)[0]
    kinds = [kind for kind in ("dropped", "skipped", "lost") if quality[f"frames_{kind}"]]
    lost = " or\n".join(kinds) or "dropped"
    rows[1].stairs(dropped, edges, color=RED, lw=1.2, baseline=None)
    rows[1].set(ylabel=f"Frames\n{lost}", ylim=np.multiply((-0.1, 1.15), max(dropped.max(), 1)))
    for axes in rows[:2]:
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    if is_live:
        worst = np.full(len(edges) - 1, np.nan)
        np.fmax.at(worst, np.searchsorted(edges[1:-1], time_s), latency_ms)
        rows[2].plot(_middles(edges), worst, color=RED, lw=0.8, label="worst")
        rows[2].plot(_middles(edges), _binned(time_s, latency_ms, edges), color=BLUE, lw=1.2, label="mean")
        rows[2].set(ylabel="Latency\n(ms)", ylim=(0, 1.35 * np.nanmax(worst)))
        rows[2].legend(loc="upper right", ncols=2, frameon=False, borderpad=0)
    rows[-1].set(xlabel="Time (s)", xlim=edges[[0, -1]])
    figure.align_ylabels()
    return tidy(figure)


def _arena_axes(overview: Overview) -> tuple[Figure, Axes, float]:
    recording, (scale, unit) = overview.recording, _unit(overview)
    width, height = recording.manifest.camera.width, recording.manifest.camera.height
    figure = new_figure(min(0.9 * WIDTH_IN * height / width + 0.7, 8))
    axes = figure.subplots()
    left, right, bottom, top = (scale * (edge - 0.5) for edge in (0, width, height, 0))
    if (picture := decode_jpeg(recording.picture)) is not None:
        axes.imshow(picture, extent=(left, right, bottom, top), interpolation_stage="data")
    start = recording.last_details("start")
    outlines = [np.array([*outline, outline[0]]) * scale for outline in start.get("outlines_px", ())]
    axes.add_collection(LineCollection(outlines, colors="white", linewidths=0.7, linestyles="--"), autolim=False)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    return figure, axes, scale


def _unit(overview: Overview) -> tuple[float, str]:
    return (overview.mm_per_px, "mm") if overview.mm_per_px else (1.0, "px")


def _colour(track: int) -> str:
    return "#" + bytes(track_colour(track)).hex()


def _time_bins(overview: Overview, least_s: float) -> np.ndarray:
    quality = overview.results["quality"]
    duration_s = quality["duration_s"] or 1.0
    bins = int(duration_s / max(least_s, 2 / (quality["fps"] or 1)))
    return np.linspace(0, duration_s, min(max(bins, 2), TIME_BINS) + 1)


def _middles(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2


def _binned(time_s: np.ndarray, values: np.ndarray, edges: np.ndarray, per: np.ndarray | None = None) -> np.ndarray:
    """The sum of `values` in each bin, over the sum of `per` or else their number."""
    bins = np.searchsorted(edges[1:-1], time_s)
    total, count = (np.bincount(bins, weights, len(edges) - 1) for weights in (values, per))
    return total / np.where(count > 0, count, np.nan)
