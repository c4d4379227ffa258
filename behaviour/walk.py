"""The run-and-tumble model of a walking ant (doi:10.1371/journal.pcbi.1014069), in continuous time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.errors import RigtrackError
from ..core.jit import lean_kernel, long_kernel

MAX_STEP_S = 1 / 50
"""Longer intervals are walked in parts, so that curves and walls do not depend on the rate of observation."""

_X, _Y, _HEADING, _RUN_LEFT_S, _WAIT_LEFT_S = range(5)


class WalkModel(NamedTuple):
    """Defaults are the paper's medians."""

    speed_mm_s: float = 16.3
    run_time_s: float = 1.27
    """The mean of the exponential run times."""
    turn_kappa: float = 1.01
    """The concentration of the von Mises turn angles."""
    rotational_diffusion_per_s: float = 0.10
    wait_exponent: float = 1.64
    min_wait_s: float = 1 / 60
    max_wait_s: float = 60.0
    """A power law with an exponent under 2 has no mean unless it is bounded."""


@dataclass(frozen=True)
class Walls:
    """Where an animal can walk: inside a circle, inside polygons, or anywhere."""

    polygons_mm: tuple[np.ndarray, ...] = ()
    """Rows of x and y. The first is the outer wall, and the others are obstacles inside it."""
    circle_mm: tuple[float, float, float] | None = None
    """The centre's x and y, and the radius."""

    def as_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of x0, y0, x1, y1 for the straight walls, and the circle, whose radius is 0 if there is none."""
        edges = [np.hstack([corners, np.roll(corners, -1, axis=0)]) for corners in self.polygons_mm]
        return np.vstack([np.empty((0, 4)), *edges], dtype=float), np.array(self.circle_mm or (0, 0, 0), float)

    @property
    def extent_mm(self) -> np.ndarray | None:
        """The lowest and the highest x and y, as two rows. None if there are no walls."""
        if self.circle_mm:
            return np.add(self.circle_mm[:2], np.array([[-1], [1]]) * self.circle_mm[2])
        return (
            np.array([self.polygons_mm[0].min(axis=0), self.polygons_mm[0].max(axis=0)]) if self.polygons_mm else None
        )

    def clearance_mm(self, xy_mm: np.ndarray) -> np.ndarray:
        """How far each row of x and y is from the nearest wall: negative beyond it, and infinite with none."""
        return _clearance(np.ascontiguousarray(xy_mm, float), *self.as_arrays())

    def random_point_mm(self, rng: np.random.Generator) -> np.ndarray:
        edges, circle = self.as_arrays()
        if (extent := self.extent_mm) is None:
            return np.zeros(2)
        for point in (rng.uniform(*extent) for _ in range(10_000)):
            if _is_inside(point[0], point[1], edges, circle):
                return point
        raise RigtrackError("The walls leave no room to walk. Check the arena's outline and its obstacles.")


class Walk(NamedTuple):
    x_mm: np.ndarray
    y_mm: np.ndarray
    heading_rad: np.ndarray
    moving: np.ndarray


class Walker:
    """One animal, which walks on for as long as it is asked to."""

    def __init__(self, model: WalkModel, walls: Walls, seed: int | np.random.SeedSequence) -> None:
        self._model = WalkModel(*map(float, model))
        self._edges, self._circle = walls.as_arrays()
        # Tumbles have a generator of their own, so a seed gives the same runs, turns and waits at every rate.
        self._tumbles, self._wobble = np.random.default_rng(seed).spawn(2)
        start = walls.random_point_mm(self._tumbles)
        heading, run_s = self._tumbles.uniform(-np.pi, np.pi), self._tumbles.exponential(model.run_time_s)
        self._state = np.array([*start, heading, run_s, 0.0])

    def advance(self, intervals_s: np.ndarray) -> Walk:
        """Where the animal is after each of the successive intervals."""
        intervals_s = np.ascontiguousarray(intervals_s, float)
        rows = _walk(self._state, intervals_s, self._model, self._edges, self._circle, self._tumbles, self._wobble)
        return Walk(rows[0], rows[1], rows[2], rows[3] > 0)


@long_kernel
def _walk(
    state: np.ndarray,
    intervals_s: np.ndarray,
    model: WalkModel,
    edges: np.ndarray,
    circle: np.ndarray,
    tumbles: np.random.Generator,
    wobble: np.random.Generator,
) -> np.ndarray:
    x, y, heading, run_s, wait_s = state[_X], state[_Y], state[_HEADING], state[_RUN_LEFT_S], state[_WAIT_LEFT_S]
    rows = np.empty((4, len(intervals_s)))
    for index in range(len(intervals_s)):
        left_s = intervals_s[index]
        while left_s > 0:
            if wait_s > 0:
                step_s = min(left_s, wait_s)
                wait_s -= step_s
            else:
                step_s = min(left_s, run_s, MAX_STEP_S)
                run_s -= step_s
                heading += math.sqrt(2 * model.rotational_diffusion_per_s * step_s) * wobble.standard_normal()
                step_mm = model.speed_mm_s * step_s
                x, y = x + step_mm * math.cos(heading), y + step_mm * math.sin(heading)
                if not _is_inside(x, y, edges, circle):
                    x, y, heading = _meet_wall(x, y, heading, step_mm, edges, circle)
                if run_s <= 0:
                    heading += _von_mises(model.turn_kappa, tumbles)
                    wait_s = _power_law(model.wait_exponent, model.min_wait_s, model.max_wait_s, tumbles.random())
                    run_s = model.run_time_s * tumbles.standard_exponential()
            left_s -= step_s
        rows[0, index], rows[1, index] = x, y
        rows[2, index], rows[3, index] = (heading + math.pi) % (2 * math.pi) - math.pi, wait_s <= 0
    state[_X], state[_Y], state[_HEADING], state[_RUN_LEFT_S], state[_WAIT_LEFT_S] = x, y, heading, run_s, wait_s
    return rows


@long_kernel
def _von_mises(kappa: float, rng: np.random.Generator) -> float:
    """By rejection from a uniform angle; Numba's generators have no such method."""
    while True:
        angle = math.pi * (2 * rng.random() - 1)
        if rng.random() <= math.exp(kappa * (math.cos(angle) - 1)):
            return angle


@lean_kernel
def _power_law(exponent: float, low: float, high: float, quantile: float) -> float:
    power = 1 - exponent
    if high <= low:
        return high
    if abs(power) < 1e-9:
        return low * (high / low) ** quantile
    return (low**power + quantile * (high**power - low**power)) ** (1 / power)


@lean_kernel
def _is_inside(x: float, y: float, edges: np.ndarray, circle: np.ndarray) -> bool:
    if circle[2] > 0:
        return (x - circle[0]) ** 2 + (y - circle[1]) ** 2 <= circle[2] ** 2
    inside = len(edges) == 0
    for index in range(len(edges)):
        x0, y0, x1, y1 = edges[index, 0], edges[index, 1], edges[index, 2], edges[index, 3]
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return inside


@long_kernel
def _clearance(xy: np.ndarray, edges: np.ndarray, circle: np.ndarray) -> np.ndarray:
    clearance = np.full(len(xy), np.inf)
    for row in range(len(xy) if len(edges) or circle[2] else 0):
        x, y = xy[row, 0], xy[row, 1]
        wall_x, wall_y, _, _ = _nearest_wall(x, y, edges, circle)
        clearance[row] = math.sqrt((x - wall_x) ** 2 + (y - wall_y) ** 2) * (
            1 if _is_inside(x, y, edges, circle) else -1
        )
    return clearance


@lean_kernel
def _nearest_wall(x: float, y: float, edges: np.ndarray, circle: np.ndarray) -> tuple[float, float, float, float]:
    """The nearest point on a wall, and a vector along the wall there."""
    if circle[2] > 0:
        dx, dy = x - circle[0] + 1e-12, y - circle[1]
        scale = circle[2] / math.sqrt(dx * dx + dy * dy)
        return circle[0] + scale * dx, circle[1] + scale * dy, -dy, dx
    least, wall_x, wall_y, wall_dx, wall_dy = np.inf, x, y, 1.0, 0.0
    for index in range(len(edges)):
        x0, y0 = edges[index, 0], edges[index, 1]
        dx, dy = edges[index, 2] - x0, edges[index, 3] - y0
        along = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 0.0), 1.0)
        squared = (x0 + along * dx - x) ** 2 + (y0 + along * dy - y) ** 2
        # Beyond a corner two walls are equally near, and the one that counts is the one that was crossed.
        squared -= 1e-6 * ((x - x0) * dy - (y - y0) * dx) ** 2 / (dx * dx + dy * dy)
        if squared < least:
            least, wall_x, wall_y, wall_dx, wall_dy = squared, x0 + along * dx, y0 + along * dy, dx, dy
    return wall_x, wall_y, wall_dx, wall_dy


@lean_kernel
def _meet_wall(
    x: float, y: float, heading: float, step_mm: float, edges: np.ndarray, circle: np.ndarray
) -> tuple[float, float, float]:
    """Remove the part of a step that went into a wall, and turn to the nearer tangent that is open."""
    wall_x, wall_y, wall_dx, wall_dy = _nearest_wall(x, y, edges, circle)
    tangent = math.atan2(wall_dy, wall_dx)
    if math.cos(heading - tangent) < 0:
        tangent += math.pi
    ahead_x, ahead_y = wall_x + step_mm * math.cos(tangent), wall_y + step_mm * math.sin(tangent)
    if math.cos(heading - tangent) < 0.5 and not _is_inside(ahead_x, ahead_y, edges, circle):
        # It came along one wall into a corner, and the nearer tangent of the other leads straight back into the first.
        stop_x, stop_y, _, _ = _nearest_wall(ahead_x, ahead_y, edges, circle)
        if math.hypot(ahead_x - stop_x, ahead_y - stop_y) > step_mm / 2:
            tangent += math.pi
    return wall_x, wall_y, tangent
