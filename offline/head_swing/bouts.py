"""The bouts in which a worm crawls one way, and the segments into which their traces are cut."""

from typing import NamedTuple

import numpy as np

from ...behaviour.gait import Gait
from ...behaviour.posture import POINTS
from ...core.config.head_swing import HeadSwingSettings
from ..worm_trial import WormTrial
from .crossings import Cut, arc_length, type_1, type_2

MID_BODY = "still"
"""The cut of two points that are close together at mid-body. That keeps to its track, so only jitter parts them."""
_MID_BODY_POINTS = 0.475, 0.525
SHOWN_BL = 3.5
"""So much of a head's trace is kept for the figure."""
_MOST_BODIES_SHOWN = 40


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


def rows_of_bouts(
    time_s: np.ndarray, is_good: np.ndarray, is_whole: np.ndarray, longest_gap_s: float
) -> list[np.ndarray]:
    """The samples of each bout. A sample that is not good ends a bout; one that is not whole counts as missing."""
    rows = np.flatnonzero(is_good & is_whole)
    if not len(rows):
        return []
    bad_samples_before = np.cumsum(~is_good & is_whole)[rows]
    is_break = (np.diff(time_s[rows]) > longest_gap_s) | (np.diff(bad_samples_before) > 0)
    return np.split(rows, np.flatnonzero(is_break) + 1)


def point_along(lines: np.ndarray, share: float) -> np.ndarray:
    """The trace of the point that is a share of the way from head to tail."""
    place = share * (POINTS - 1)
    index = min(int(place), POINTS - 2)
    return lines[:, index] + (place - index) * (lines[:, index + 1] - lines[:, index])


def cut_bout(lines_bl: np.ndarray, rows: np.ndarray, gait: Gait, settings: HeadSwingSettings) -> Bout:
    """Cut a bout's traces into segments of each kind. `lines_bl` are its centerlines, from the trial's `rows`."""
    sign = 1 if settings.direction == "forward" else -1
    reach_bl = settings.crossing_reach_bl

    def between_points(front: float, back: float) -> Cut:
        front_trace = point_along(lines_bl, front)
        back_trace = point_along(lines_bl, back)
        return type_2(front_trace, back_trace, sign * gait.travel_bl[rows], sign * (back - front), reach_bl)

    cuts = {
        "sl1": type_1(lines_bl[:, 0], settings.midline_reach_bl, reach_bl),
        "sl1_midpoint": type_1(point_along(lines_bl, 0.5), settings.midline_reach_bl, reach_bl),
        "sl2_5": between_points(0, settings.near_point_bl),
        "sl2_50": between_points(0, settings.far_point_bl),
        MID_BODY: between_points(*_MID_BODY_POINTS),
    }
    return Bout(rows, cuts)


def excerpt_of(trial: WormTrial, bouts: list[Bout], body_length: float) -> Excerpt:
    bout = max(bouts, key=lambda one: len(one.cuts["sl1"].lengths))
    head = bout.cuts["sl1"].trace
    first, last = _straightest_part(head)
    others = {}
    crossings = {}
    for kind, cut in bout.cuts.items():
        start, end = np.searchsorted(cut.other.place, cut.place[[first, last]])
        others[kind] = cut.other.xy[start:end].copy()
        start, end = np.searchsorted(cut.samples, (first, last))
        crossings[kind] = cut.crossings[start:end].copy()
    rows = bout.rows[first : last + 1]
    stride = len(rows) // _MOST_BODIES_SHOWN + 1
    return Excerpt(
        segments=len(bout.cuts["sl1"].lengths),
        start_s=float(trial.time_s[rows[0]]),
        head=head[first : last + 1].copy(),
        bodies=trial.lines[rows[::stride]] / body_length,
        others=others,
        crossings=crossings,
    )


def _straightest_part(trace: np.ndarray) -> tuple[int, int]:
    """The first and the last sample of the `SHOWN_BL` of a trace whose ends are farthest apart."""
    along = arc_length(trace)
    ends = np.minimum(np.searchsorted(along, along + SHOWN_BL), len(trace) - 1)
    first = int(np.argmax(np.linalg.norm(trace[ends] - trace, axis=1)))
    return first, int(ends[first])
