"""Where a trace crosses another curve, and the lengths of trace between. All lengths are in body lengths."""

import math
from typing import NamedTuple

import numpy as np

from ...core.jit import kernel

FINE_BL = 0.002
_MIDLINE_EVERY = 5


class Curve(NamedTuple):
    xy: np.ndarray
    place: np.ndarray
    """How far along the worm's path each point is. It never falls."""


class Cut(NamedTuple):
    """A trace, cut into segments by another curve."""

    trace: np.ndarray
    place: np.ndarray
    other: Curve
    crossings: np.ndarray
    """Rows of x and y."""
    lengths: np.ndarray
    """Of the trace between successive crossings."""
    samples: np.ndarray
    """The sample of the trace after which each crossing lies."""
    heights: np.ndarray
    """How far the two are apart within each segment, at most."""
    separations: np.ndarray
    """How far each sample of the trace between the first crossing and the last is from the other curve."""


def arc_length(xy: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(np.hypot(*np.diff(xy, axis=0).T)))


def quasi_midline(trace: Curve, reach_bl: float) -> Curve:
    """The moving average over ±`reach_bl` of a trace whose places are arc lengths. It stops that short of the ends."""
    half = max(1, round(reach_bl / FINE_BL))
    along = np.arange(0, trace.place[-1], FINE_BL)
    fine = np.column_stack([np.interp(along, trace.place, axis) for axis in (trace.xy - trace.xy[0]).T])
    sums = np.vstack([(0, 0), np.cumsum(fine, axis=0)])
    means = (sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1) + trace.xy[0]
    return Curve(means[::_MIDLINE_EVERY].copy(), along[half : half + len(means) : _MIDLINE_EVERY].copy())


def type_1(xy: np.ndarray, midline_reach_bl: float = 0.25, crossing_reach_bl: float = 0.25) -> Cut:
    """A trace, as rows of x and y, cut by its own quasi-midline."""
    trace = Curve(np.ascontiguousarray(xy), arc_length(xy))
    return cut(trace, quasi_midline(trace, midline_reach_bl), crossing_reach_bl)


def type_2(
    head: np.ndarray, point: np.ndarray, travel_bl: np.ndarray, lag_bl: float, crossing_reach_bl: float = 0.25
) -> Cut:
    """The head's trace, cut by that of a point which follows `lag_bl` behind. `travel_bl` is the way come so far."""
    place = np.maximum.accumulate(travel_bl)
    return cut(
        Curve(np.ascontiguousarray(head), place), Curve(np.ascontiguousarray(point), place - lag_bl), crossing_reach_bl
    )


def cut(trace: Curve, other: Curve, reach_bl: float) -> Cut:
    """Only parts whose places are within `reach_bl` can cross, so an old track that is met again is no crossing."""
    first = np.maximum(np.searchsorted(other.place, trace.place[:-1] - reach_bl) - 1, 0)
    end = np.minimum(np.searchsorted(other.place, trace.place[1:] + reach_bl, "right"), len(other.place) - 1)
    found, distances = _intersect(trace.xy, other.xy, first, end)
    found.sort()
    samples, starts = np.arange(len(trace.xy)), found.astype(np.int64)
    crossings = np.column_stack([np.interp(found, samples, axis) for axis in trace.xy.T])
    within = samples[starts[0] + 1 : starts[-1] + 1] if len(found) else samples[:0]
    heights = np.zeros(max(len(found) - 1, 0))
    np.maximum.at(heights, np.searchsorted(starts, within) - 1, distances[within])
    lengths = np.diff(np.interp(found, samples, arc_length(trace.xy)))
    return Cut(*trace, other, crossings, lengths, starts, heights, distances[within])


@kernel
def _intersect(one: np.ndarray, other: np.ndarray, first: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fractional samples of one line at which it crosses links `first` to `end` of the other, and its distances."""
    found, distances = [0.0][:0], np.full(len(one), np.inf)
    for link in range(len(one) - 1):
        x, y = one[link, 0], one[link, 1]
        dx, dy, nearest = one[link + 1, 0] - x, one[link + 1, 1] - y, np.inf
        for rival in range(first[link], end[link]):
            u, v = other[rival, 0] - x, other[rival, 1] - y
            du, dv = other[rival + 1, 0] - other[rival, 0], other[rival + 1, 1] - other[rival, 1]
            turn = dx * dv - dy * du
            if turn != 0 and 0 <= (u * dv - v * du) / turn < 1 and 0 <= (u * dy - v * dx) / turn < 1:
                found.append(link + (u * dv - v * du) / turn)
            share = min(max(-(u * du + v * dv) / max(du * du + dv * dv, 1e-30), 0.0), 1.0)
            nearest = min(nearest, (u + share * du) ** 2 + (v + share * dv) ** 2)
        distances[link] = math.sqrt(nearest)
    return np.array(found), distances
