"""Where a trace crosses another curve, and the lengths of trace between. All lengths are in body lengths."""

import math
from typing import NamedTuple

import numpy as np

from ...core.jit import kernel, lean_kernel

FINE_BL = 0.002
"""A trace is resampled at this spacing, a tenth of a histogram's bin, before it is averaged."""
_MIDLINE_STRIDE = 5
"""The average is smooth, so only one of this many of its points is kept."""
_TINY = 1e-30

Vector = tuple[float, float]


class Curve(NamedTuple):
    """A line on the plate, as rows of x and y."""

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
    """The length of the trace between successive crossings."""
    samples: np.ndarray
    """The sample of the trace after which each crossing lies."""
    heights: np.ndarray
    """The greatest distance between the trace and the other curve within each segment."""
    separations: np.ndarray
    """How far each sample of the trace between the first crossing and the last is from the other curve."""


def arc_length(xy: np.ndarray) -> np.ndarray:
    """The length of a line up to each of its points."""
    return np.append(0, np.cumsum(np.hypot(*np.diff(xy, axis=0).T)))


def quasi_midline(trace: Curve, reach_bl: float) -> Curve:
    """The moving average over ±`reach_bl` of a trace whose places are arc lengths. It stops that short of the ends."""
    half_window = max(1, round(reach_bl / FINE_BL))
    window = 2 * half_window + 1
    fine_places = np.arange(0, trace.place[-1], FINE_BL)
    start = trace.xy[0]  # Summing from here keeps the rounding errors small.
    fine_xy = _interpolated(fine_places, trace.place, trace.xy - start)
    sums = np.vstack([(0, 0), np.cumsum(fine_xy, axis=0)])
    means = (sums[window:] - sums[:-window]) / window + start
    places = fine_places[half_window : half_window + len(means)]
    return Curve(means[::_MIDLINE_STRIDE].copy(), places[::_MIDLINE_STRIDE].copy())


def type_1(xy: np.ndarray, midline_reach_bl: float = 0.25, crossing_reach_bl: float = 0.25) -> Cut:
    """Cut a trace, given as rows of x and y, by its own quasi-midline."""
    trace = Curve(np.ascontiguousarray(xy), arc_length(xy))
    return cut(trace, quasi_midline(trace, midline_reach_bl), crossing_reach_bl)


def type_2(
    head: np.ndarray, point: np.ndarray, travel_bl: np.ndarray, lag_bl: float, crossing_reach_bl: float = 0.25
) -> Cut:
    """Cut the head's trace by that of a point which follows `lag_bl` behind. `travel_bl` is the way come so far."""
    place = np.maximum.accumulate(travel_bl)
    head_trace = Curve(np.ascontiguousarray(head), place)
    point_trace = Curve(np.ascontiguousarray(point), place - lag_bl)
    return cut(head_trace, point_trace, crossing_reach_bl)


def cut(trace: Curve, other: Curve, reach_bl: float) -> Cut:
    """Cut a trace into segments where it crosses another curve.

    Only parts whose places are within `reach_bl` can cross, so an old track that is met again is no crossing.
    """
    first_links = np.maximum(np.searchsorted(other.place, trace.place[:-1] - reach_bl) - 1, 0)
    end_links = np.minimum(np.searchsorted(other.place, trace.place[1:] + reach_bl, "right"), len(other.place) - 1)
    fractional_samples, distances = _intersect(trace.xy, other.xy, first_links, end_links)
    fractional_samples.sort()
    samples_before = fractional_samples.astype(np.int64)

    all_samples = np.arange(len(trace.xy))
    inner_samples = all_samples[:0]
    if len(samples_before):
        inner_samples = all_samples[samples_before[0] + 1 : samples_before[-1] + 1]
    lengths = np.diff(np.interp(fractional_samples, all_samples, arc_length(trace.xy)))
    heights = np.zeros(len(lengths))
    segment_of_sample = np.searchsorted(samples_before, inner_samples) - 1
    np.maximum.at(heights, segment_of_sample, distances[inner_samples])
    return Cut(
        trace=trace.xy,
        place=trace.place,
        other=other,
        crossings=_interpolated(fractional_samples, all_samples, trace.xy),
        lengths=lengths,
        samples=samples_before,
        heights=heights,
        separations=distances[inner_samples],
    )


def _interpolated(wanted: np.ndarray, known: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Rows of x and y at the `wanted` positions along a line whose points are at the `known` ones."""
    return np.column_stack([np.interp(wanted, known, coordinate) for coordinate in xy.T])


@kernel
def _intersect(
    trace: np.ndarray, other: np.ndarray, first_links: np.ndarray, end_links: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compare each link `i` of a trace with the links `first_links[i]` up to `end_links[i]` of another line.

    Returns the fractional samples of the trace at which they cross, and each sample's distance from those links.
    """
    crossings = []
    distances = np.full(len(trace), np.inf)
    for link in range(len(trace) - 1):
        vector = _vector(trace, link, trace, link + 1)
        least_squared_distance = np.inf
        for other_link in range(first_links[link], end_links[link]):
            offset = _vector(trace, link, other, other_link)
            other_vector = _vector(other, other_link, other, other_link + 1)
            fraction = _crossing_fraction(vector, offset, other_vector)
            if fraction >= 0:
                crossings.append(link + fraction)
            least_squared_distance = min(least_squared_distance, _squared_distance_to_link(offset, other_vector))
        distances[link] = math.sqrt(least_squared_distance)
    return np.array(crossings), distances


@lean_kernel
def _vector(from_line: np.ndarray, from_row: int, to_line: np.ndarray, to_row: int) -> Vector:
    return to_line[to_row, 0] - from_line[from_row, 0], to_line[to_row, 1] - from_line[from_row, 1]


@lean_kernel
def _crossing_fraction(link: Vector, offset: Vector, other_link: Vector) -> float:
    """How far along a link it crosses another, which starts at `offset` from its start. Returns -1 if they miss."""
    determinant = _cross(link, other_link)
    if determinant == 0:
        return -1.0
    fraction = _cross(offset, other_link) / determinant
    if 0 <= fraction < 1 and 0 <= _cross(offset, link) / determinant < 1:
        return fraction
    return -1.0


@lean_kernel
def _cross(first: Vector, second: Vector) -> float:
    return first[0] * second[1] - first[1] * second[0]


@lean_kernel
def _squared_distance_to_link(offset: Vector, link: Vector) -> float:
    """The squared distance from a point to a link that starts at `offset` from it."""
    x, y = offset
    dx, dy = link
    fraction = min(max(-(x * dx + y * dy) / max(dx * dx + dy * dy, _TINY), 0.0), 1.0)
    return (x + fraction * dx) ** 2 + (y + fraction * dy) ** 2
