"""The head-swing analysis of one worm."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...behaviour.gait import BACKWARD, FORWARD, LONGEST_STEP_S, STATE_NAMES, Gait, gait_of
from ...behaviour.posture import POINTS, step_rows
from ...core.config.head_swing import HeadSwingSettings
from ..motion.activity_measures import crawling_activity
from ..worm_trial import WormTrial
from .crossings import Cut, arc_length, type_1, type_2
from .histograms import KINDS, MEASURES, five_measures

DEFAULTS = HeadSwingSettings()
KEYS = "sl1_count", "sl1_median", *MEASURES
KIND_NAMES = {"sl1": "Type-1", "sl1_midpoint": "midpoint Type-1", "sl2_5": "near Type-2", "sl2_50": "far Type-2"}
JITTER_HEIGHTS, JITTER_SHARE = 2.5, 1 / 3
"""A histogram rests on jitter if that share of its segments are no higher than so many times the jitter."""
JITTER_RATE_HZ = 9.0
"""From this frame rate on, the head's jitter can be told from its movement."""
SURE_HEAD = 0.8
MISSHAPEN = 0.25
"""A centerline whose length is off the usual by more than this share is taken for a tracking error."""
SHOWN_BL, POSTURES = 3.5, 10
"""So much of a head's trace is kept for the figures, and so many centerlines."""
_NO_LINES = "It has no centerline of three or more points."


class Bout(NamedTuple):
    rows: np.ndarray
    """The trial's samples that make its traces."""
    cuts: dict[str, Cut]
    """By kind of segment, in body lengths."""


class Excerpt(NamedTuple):
    """The straightest part of the bout with the most Type-1 segments, in body lengths, for a figure."""

    segments: int
    start_s: float
    head: np.ndarray
    bodies: np.ndarray
    others: dict[str, np.ndarray]
    crossings: dict[str, np.ndarray]
    """By kind, the curve that the head's trace is cut by, and where."""


@dataclass(frozen=True)
class WormAnalysis:
    """It keeps few of the centerlines, so that many can be held."""

    time_s: np.ndarray
    states: np.ndarray
    posture_rows: np.ndarray
    postures: np.ndarray
    """A few samples from all over the track, and their centerlines."""
    excerpt: Excerpt | None
    lengths: dict[str, np.ndarray]
    """The segments of each kind, in body lengths."""
    starts_s: dict[str, np.ndarray]
    entry: dict[str, Any]
    """As in results.json."""


def analyse(trial: WormTrial, settings: HeadSwingSettings = DEFAULTS) -> WormAnalysis:
    """What the data cannot support is None in the entry, with its key under `reasons`."""
    time_s, gait = trial.time_s, gait_of(trial.time_s, trial.lines, settings)
    interval_s = float(np.median(np.diff(time_s))) if len(time_s) > 1 else 0.0
    is_whole = np.abs(gait.length / np.median(gait.length) - 1) < MISSHAPEN if len(time_s) else np.zeros(0, bool)
    body_length = float(gait.length[is_whole].mean()) if is_whole.any() else None
    is_wanted = gait.states == (FORWARD if settings.direction == "forward" else BACKWARD)
    is_placed = trial.is_placed & ~gait.is_adrift
    runs = _runs(time_s, is_wanted & is_placed & trial.is_usable, is_whole, settings.max_gap_s + 1.2 * interval_s)
    sampled = [rows[step_rows(time_s[rows], 1 / settings.rate_hz)] for rows in runs]
    bouts = [_bout(trial.lines[rows] / body_length, rows, gait, settings) for rows in sampled if len(rows) > 2]

    def joined(kind: str, field: str) -> np.ndarray:
        return np.concatenate([[], *(getattr(bout.cuts[kind], field) for bout in bouts)])

    lengths = {kind: joined(kind, "lengths") for kind in KINDS}
    starts_s = {
        kind: np.concatenate([[], *(time_s[b.rows[b.cuts[kind].samples[:-1]]] for b in bouts)]) for kind in KINDS
    }
    spans_s = np.minimum(np.diff(time_s, append=time_s[-1:] + interval_s), settings.max_gap_s + interval_s)
    jitter_bl = _jitter_bl(trial, runs, joined("still", "separations"), interval_s, body_length)
    early = {kind: lengths[kind][starts_s[kind] < time_s[:1].sum() + settings.early_s] for kind in KINDS}
    entry: dict[str, Any] = {
        "name": trial.name,
        "track": trial.track,
        "sl1_count": len(lengths["sl1"]),
        "sl1_median": float(np.median(lengths["sl1"])) if len(lengths["sl1"]) else None,
        **five_measures(lengths, settings),
        "segments": {kind: len(lengths[kind]) for kind in KINDS},
        "bouts": len(bouts),
        "body_length": body_length,
        "unit": trial.unit,
        "head_confidence": trial.head_confidence,
        "observed_s": float(spans_s.sum()),
        "state_s": {
            name or "unknown": float(spans_s[gait.states == code].sum()) for code, name in enumerate(STATE_NAMES)
        },
        "analysed_s": float(sum(time_s[bout.rows[-1]] - time_s[bout.rows[0]] for bout in bouts)),
        "unplaced_s": float(spans_s[is_wanted & ~is_placed].sum()),
        "unusable_s": float(spans_s[is_wanted & is_placed & ~(trial.is_usable & is_whole)].sum()),
        "activity": crawling_activity(time_s, gait, spans_s),
        "jitter_bl": jitter_bl,
        "jitter_share": {
            kind: float(np.mean(joined(kind, "heights") < JITTER_HEIGHTS * jitter_bl))
            if jitter_bl and len(lengths[kind])
            else None
            for kind in KINDS
        },
        "early": five_measures(early, settings)
        if np.ptp(time_s if len(time_s) else 0) > 1.1 * settings.early_s
        else None,
    }
    entry["rests_on_jitter"] = [
        kind
        for kind, share in entry["jitter_share"].items()
        if len(lengths[kind]) >= settings.min_segments and (share or 0) > JITTER_SHARE
    ]
    entry["reasons"] = {key: _reason(key, entry, interval_s, settings) for key in KEYS if entry[key] is None}
    entry["notes"] = _notes(entry, interval_s, settings)
    shown = np.unique(np.linspace(0, len(time_s) - 1, POSTURES * bool(len(time_s))).astype(int))
    excerpt = _excerpt(trial, bouts, body_length) if body_length and len(lengths["sl1"]) else None
    return WormAnalysis(time_s, gait.states, shown, trial.lines[shown], excerpt, lengths, starts_s, entry)


def _excerpt(trial: WormTrial, bouts: list[Bout], body_length: float) -> Excerpt:
    bout = max(bouts, key=lambda one: len(one.cuts["sl1"].lengths))
    along = arc_length(head := bout.cuts["sl1"].trace)
    ends = np.minimum(np.searchsorted(along, along + SHOWN_BL), len(head) - 1)
    first = int(np.argmax(np.linalg.norm(head[ends] - head, axis=1)))
    last, others, crossings = int(ends[first]), {}, {}
    for kind, cut in bout.cuts.items():
        others[kind] = cut.other.xy[slice(*np.searchsorted(cut.other.place, cut.place[[first, last]]))].copy()
        crossings[kind] = cut.crossings[slice(*np.searchsorted(cut.samples, (first, last)))].copy()
    rows = bout.rows[first : last + 1]
    bodies, start_s = trial.lines[rows[:: len(rows) // 40 + 1]] / body_length, float(trial.time_s[rows[0]])
    return Excerpt(len(bout.cuts["sl1"].lengths), start_s, head[first : last + 1].copy(), bodies, others, crossings)


def _runs(time_s: np.ndarray, is_good: np.ndarray, is_whole: np.ndarray, longest_s: float) -> list[np.ndarray]:
    """The samples of each bout. One that is not good ends a bout; one that is not whole counts as missing."""
    rows = np.flatnonzero(is_good & is_whole)
    interruptions = np.cumsum(~is_good & is_whole)[rows]
    return (
        np.split(rows, np.flatnonzero((np.diff(time_s[rows]) > longest_s) | (np.diff(interruptions) > 0)) + 1)
        if len(rows)
        else []
    )


def point_along(lines: np.ndarray, share: float) -> np.ndarray:
    """The trace of the point that is a share of the way from head to tail."""
    index = min(int(share * (POINTS - 1)), POINTS - 2)
    return lines[:, index] + (share * (POINTS - 1) - index) * (lines[:, index + 1] - lines[:, index])


def _bout(lines_bl: np.ndarray, rows: np.ndarray, gait: Gait, settings: HeadSwingSettings) -> Bout:
    way, reach_bl = 1 if settings.direction == "forward" else -1, settings.crossing_reach_bl

    def against(first: float, second: float) -> Cut:
        traces = point_along(lines_bl, first), point_along(lines_bl, second)
        return type_2(*traces, way * gait.travel_bl[rows], way * (second - first), reach_bl)

    cuts = {
        "sl1": type_1(lines_bl[:, 0], settings.midline_reach_bl, reach_bl),
        "sl1_midpoint": type_1(point_along(lines_bl, 0.5), settings.midline_reach_bl, reach_bl),
        "sl2_5": against(0, settings.near_point_bl),
        "sl2_50": against(0, settings.far_point_bl),
        "still": against(0.475, 0.525),  # Mid-body keeps to its track, so whatever parts these two is jitter.
    }
    return Bout(rows, cuts)


def _jitter_bl(
    trial: WormTrial, runs: list[np.ndarray], separations_bl: np.ndarray, interval_s: float, body_length: float | None
) -> float | None:
    """How far apart two traces of the very same track would be measured, as a standard deviation.

    A tip is less sure than mid-body. A fast camera shows by how much: no movement has fourth differences like jitter's.
    """
    if not len(separations_bl) or not body_length:
        return None
    jitter_bl = float(np.median(separations_bl)) / 0.6745
    if interval_s * JITTER_RATE_HZ <= 1 and (runs := [rows for rows in runs if len(rows) > 4]):
        sideways = []
        for rows in runs:
            tip, neck = (trial.lines[rows, index] @ (1, 1j) for index in (0, 3))
            sideways.append((np.diff(tip, 4) * np.exp(-1j * np.angle(tip - neck)[2:-2])).imag)
        tip_bl = float(np.median(np.abs(np.concatenate(sideways)))) / 0.6745 / np.sqrt(70) / body_length
        jitter_bl = float(np.hypot(jitter_bl, tip_bl))
    return jitter_bl


def _reason(key: str, entry: dict[str, Any], interval_s: float, settings: HeadSwingSettings) -> str:
    kind = MEASURES.get(key, "sl1")
    if entry["body_length"] is None:
        return _NO_LINES
    if interval_s > LONGEST_STEP_S:
        return f"Its frames are {interval_s:.2g} s apart, too far to tell which way it crawls. Film at 3 Hz or more."
    if entry["segments"][kind] >= settings.min_segments and entry[f"{kind}_peak"]:
        return f"Its {KIND_NAMES[kind]} histogram rises all the way to its end, and so has no peak."
    if entry["segments"][kind] >= settings.min_segments:
        return f"No {KIND_NAMES[kind]} segment is in the range of the peak."
    return (
        f"Its {entry['analysed_s']:.0f} s of {settings.direction} crawling gave {entry['segments'][kind]} "
        f"{KIND_NAMES[kind]} segments, and a histogram takes {settings.min_segments}."
    )


def _notes(entry: dict[str, Any], interval_s: float, settings: HeadSwingSettings) -> list[str]:
    """Whatever a reader must know before quoting a number."""
    notes = list(
        dict.fromkeys(
            reason
            for key, reason in entry["reasons"].items()
            if "sl1_peak" not in entry["reasons"] or key == "sl1_peak"
        )
    )
    if entry["unplaced_s"] >= 0.5:
        notes.append(
            f"{entry['unplaced_s']:.0f} s of {settings.direction} crawling are left out, because the view moved and "
            "it is not known how far. Give the stage's positions with --stage."
        )
    if entry["unusable_s"] > 0.1 * entry["observed_s"]:
        notes.append(
            f"{entry['unusable_s']:.0f} s of {settings.direction} crawling are left out, because it touched another "
            "worm or the picture's edge, or its centerline had the wrong length."
        )
    if entry["body_length"] and (entry["head_confidence"] or 1) < SURE_HEAD:
        notes.append(
            f"Its head is uncertain (confidence {entry['head_confidence']:.2f}). Check it in the figure, and if need "
            "be flip it with rigtrack edit, or give head in the WCON file."
        )
    if 1.1 / settings.rate_hz < interval_s <= LONGEST_STEP_S:
        notes.append(
            f"It was filmed at {1 / interval_s:.2g} Hz, under the {settings.rate_hz:g} Hz of the analysis, so its "
            "traces lack the quickest swings. Compare it only with worms at the same rate."
        )
    return notes + [
        f"Its {KIND_NAMES[kind]} histogram rests on jitter. Tracking, and the corners cut at {settings.rate_hz:g} Hz, "
        f"part two traces of one track by {entry['jitter_bl']:.4f} body lengths, and that could account for "
        f"{entry['jitter_share'][kind]:.0%} of the segments."
        for kind in entry["rests_on_jitter"]
        if kind != "sl1_midpoint"
    ]
