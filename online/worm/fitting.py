"""Fitting a worm to an outline by Gauss-Newton steps.

A body is a chain of `NODES` discs, as rows of x, y and radius. A rim has a column of x, y and outward normal for each
point of an outline and of its holes. Each point should lie on the surface of some body, and no disc outside. Costs are
in units of the worm's greatest radius, so they mean the same at any magnification.
"""

import math

import numpy as np
from numpy import float32

from ...core.jit import kernel, lean_kernel
from .body import NODES, BodyPrior

TOLERANCE = 0.35
"""A point of the rim that is further than this from the surface is more likely a speck's or another worm's."""
_BAND = 12
"""Unknowns are coupled over at most four nodes."""
SHARPEST_RAD = 0.42
"""A worm resists bending by more than this from one link to the next."""
_STIFFNESS, _SMOOTHNESS, _SMOOTH_RADII, _EVENNESS, _OUTSIDE, _DAMPING = 0.01, 0.08, 0.3, 5.0, 0.5, 0.02


@kernel
def fit(
    start: np.ndarray,
    rim: np.ndarray,
    rivals: np.ndarray,
    expected: BodyPrior,
    view: tuple[float, float, float, float],
    rounds: int,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The fitted body, how far outside it each point of the rim is, and what it costs for lying off the blob.

    `rivals` has each point's distance from the other worms. `view` is the left, top, right and bottom of the picture,
    beyond which nothing is known.
    """
    body, count, unit = start.copy(), rim.shape[1], expected.radius_px
    band, pull, slopes = np.empty((3 * NODES, _BAND)), np.empty(3 * NODES), np.zeros(_BAND)
    gaps, nearest, scratch = np.empty(count, float32), np.empty(count, np.int32), np.empty((3, NODES), float32)
    neighbours, stray = np.empty(NODES, np.int32), 0.0
    for turn in range(rounds + 1):
        band[:], pull[:] = 0.0, 0.0
        _pair_up(body, rim, gaps, nearest, scratch, neighbours)
        tolerance = unit * TOLERANCE * (1 + 3 * max(rounds - 2 - turn, 0) / rounds)
        _pull_to_rim(body, rim, rivals, nearest, tolerance, gaps, band, pull, slopes)
        stray = _pull_inside(body, rim, neighbours, view, unit, band, pull, slopes)
        if turn == rounds:
            break
        _hold_shape(body, expected, band, pull, slopes)
        _solve(band, pull)
        for node in range(NODES):
            size = math.sqrt(pull[3 * node] ** 2 + pull[3 * node + 1] ** 2)
            for column in range(3):
                body[node, column] -= pull[3 * node + column] * min(1.0, 1.5 * unit / max(size, 1e-9))
            body[node, 2] = max(body[node, 2], 0.1 * unit)
    return body, gaps, stray


@lean_kernel
def _pair_up(
    body: np.ndarray, rim: np.ndarray, gaps: np.ndarray, nearest: np.ndarray, scratch: np.ndarray, points: np.ndarray
) -> None:
    """Each point's nearest disc, and each disc's nearest point. Both inner loops vectorise."""
    gaps[:], scratch[2] = np.inf, np.inf
    for node in range(NODES):
        x, y, radius = float32(body[node, 0]), float32(body[node, 1]), float32(body[node, 2])
        scratch[0, node], scratch[1, node] = x, y
        for index in range(np.uint64(len(gaps))):
            gap = np.sqrt((rim[0, index] - x) ** 2 + (rim[1, index] - y) ** 2) - radius
            nearest[index] = np.int32(node) if gap < gaps[index] else nearest[index]
            gaps[index] = gap if gap < gaps[index] else gaps[index]
    for index in range(len(gaps)):
        x, y = rim[0, index], rim[1, index]
        for node in range(np.uint64(scratch.shape[1])):
            squared = (scratch[0, node] - x) ** 2 + (scratch[1, node] - y) ** 2
            points[node] = np.int32(index) if squared < scratch[2, node] else points[node]
            scratch[2, node] = squared if squared < scratch[2, node] else scratch[2, node]


@lean_kernel
def _pull_to_rim(
    body: np.ndarray,
    rim: np.ndarray,
    rivals: np.ndarray,
    nearest: np.ndarray,
    tolerance: float,
    gaps: np.ndarray,
    band: np.ndarray,
    pull: np.ndarray,
    slopes: np.ndarray,
) -> None:
    for index in range(len(gaps)):
        x, y, node = rim[0, index], rim[1, index], min(nearest[index], NODES - 2)
        share = _share_along(body, node, x, y)
        if share <= 0 and node > 0:
            node -= 1
            share = _share_along(body, node, x, y)
        dx = x - body[node, 0] - share * (body[node + 1, 0] - body[node, 0])
        dy = y - body[node, 1] - share * (body[node + 1, 1] - body[node, 1])
        distance = max(math.sqrt(dx * dx + dy * dy), 1e-6)
        gap = distance - body[node, 2] - share * (body[node + 1, 2] - body[node, 2])
        gaps[index] = gap
        facing = (dx * rim[2, index] + dy * rim[3, index]) / distance
        if facing < 0.2 or (gap > 0 and rivals[index] < gap):
            continue
        # A speck only ever adds to a blob, so a point within the body counts for more than one beyond it.
        doubt = 1 + (gap / tolerance) ** 2
        for side, part in enumerate((1 - share, share)):
            slopes[3 * side], slopes[3 * side + 1] = -part * dx / distance, -part * dy / distance
            slopes[3 * side + 2] = -part
        _add(band, pull, node, slopes, 6, gap, 1 / doubt**2 if gap > 0 else 1 / math.sqrt(doubt))


@lean_kernel
def _share_along(body: np.ndarray, node: int, x: float, y: float) -> float:
    dx, dy = body[node + 1, 0] - body[node, 0], body[node + 1, 1] - body[node, 1]
    return min(max(((x - body[node, 0]) * dx + (y - body[node, 1]) * dy) / max(dx * dx + dy * dy, 1e-12), 0.0), 1.0)


@lean_kernel
def _pull_inside(
    body: np.ndarray,
    rim: np.ndarray,
    points: np.ndarray,
    view: tuple[float, float, float, float],
    unit: float,
    band: np.ndarray,
    pull: np.ndarray,
    slopes: np.ndarray,
) -> float:
    stray = 0.0
    for node in range(NODES):
        x, y, index = body[node, 0], body[node, 1], points[node]
        dx, dy = x - rim[0, index], y - rim[1, index]
        if dx * rim[2, index] + dy * rim[3, index] > 0 and view[0] < x < view[2] and view[1] < y < view[3]:
            distance = max(math.sqrt(dx * dx + dy * dy), 1e-6)
            slopes[0], slopes[1] = dx / distance, dy / distance
            _add(band, pull, node, slopes, 2, distance + body[node, 2], _OUTSIDE)
            stray += min((distance + body[node, 2]) / unit, 1.5)
    return stray


@lean_kernel
def _hold_shape(body: np.ndarray, expected: BodyPrior, band: np.ndarray, pull: np.ndarray, slopes: np.ndarray) -> None:
    before_x = before_y = before = 0.0
    for node in range(NODES):
        x, y = _difference(body, node, 0, (1.0, -2.0, 1.0, 0.0)), _difference(body, node, 1, (1.0, -2.0, 1.0, 0.0))
        stiffness = (
            _STIFFNESS * expected.stiffness
            + 10 * max(1 - SHARPEST_RAD * expected.link_px / math.sqrt(x * x + y * y + 1e-12), 0.0) ** 2
        )
        for column in range(3):
            weight = expected.radii_weight if column == 2 else expected.place_weight
            band[3 * node + column, 0] += weight + _DAMPING
            pull[3 * node + column] += weight * (body[node, column] - expected.body[node, column])
            if node < NODES - 2:
                base = 0.0 if column < 2 else _difference(expected.body, node, column, (1.0, -2.0, 1.0, 0.0))
                weight = stiffness if column < 2 else _SMOOTH_RADII
                _add_difference(body, node, column, (1.0, -2.0, 1.0, 0.0), base, weight, band, pull)
            if node < NODES - 3 and column < 2:
                _add_difference(
                    body, node, column, (-1.0, 3.0, -3.0, 1.0), 0.0, _SMOOTHNESS * expected.stiffness, band, pull
                )
        if node == NODES - 1:
            break
        dx, dy = body[node + 1, 0] - body[node, 0], body[node + 1, 1] - body[node, 1]
        link = max(math.sqrt(dx * dx + dy * dy), 1e-6)
        dx, dy, slopes[:] = dx / link, dy / link, 0.0
        slopes[0], slopes[1], slopes[3], slopes[4] = -dx, -dy, dx, dy
        _add(band, pull, node, slopes, 5, link - expected.link_px, expected.length_weight)
        if node:
            slopes[0], slopes[1], slopes[3], slopes[4] = before_x, before_y, -before_x - dx, -before_y - dy
            slopes[6], slopes[7] = dx, dy
            _add(band, pull, node - 1, slopes, 8, link - before, _EVENNESS)
        before_x, before_y, before = dx, dy, link


@lean_kernel
def _difference(body: np.ndarray, node: int, column: int, stencil: tuple[float, float, float, float]) -> float:
    total = 0.0
    for offset in range(min(4, NODES - node)):
        total += stencil[offset] * body[node + offset, column]
    return total


@lean_kernel
def _add_difference(
    body: np.ndarray,
    node: int,
    column: int,
    stencil: tuple[float, float, float, float],
    base: float,
    weight: float,
    band: np.ndarray,
    pull: np.ndarray,
) -> None:
    residual = _difference(body, node, column, stencil) - base
    for one in range(min(4, NODES - node)):
        pull[3 * (node + one) + column] += weight * stencil[one] * residual
        for other in range(one, 4):
            band[3 * (node + one) + column, 3 * (other - one)] += weight * stencil[one] * stencil[other]


@lean_kernel
def _add(
    band: np.ndarray, pull: np.ndarray, node: int, slopes: np.ndarray, count: int, residual: float, weight: float
) -> None:
    """Add a squared residual to the normal equations. Row i of `band` starts on the diagonal."""
    for one in range(count):
        row, weighted = np.uint64(3 * node + one), weight * slopes[one]
        pull[row] += weighted * residual
        for other in range(one, count):
            band[row, np.uint64(other - one)] += weighted * slopes[np.uint64(other)]


@lean_kernel
def _solve(band: np.ndarray, pull: np.ndarray) -> None:
    """Gaussian elimination of a symmetric banded system, which leaves the solution in `pull`."""
    size = len(pull)
    for row in range(size):
        inverse = 1 / band[row, 0]
        for below in range(1, min(_BAND, size - row)):
            factor = band[row, below] * inverse
            pull[row + below] -= factor * pull[row]
            for column in range(np.uint64(below), np.uint64(_BAND)):
                band[np.uint64(row + below), column - np.uint64(below)] -= factor * band[np.uint64(row), column]
    for row in range(size - 1, -1, -1):
        total = pull[row]
        for below in range(1, min(_BAND, size - row)):
            total -= band[row, below] * pull[row + below]
        pull[row] = total / band[row, 0]


@kernel
def tip_to_tip(body: np.ndarray, skirt_px: float) -> np.ndarray:
    """The body with its end nodes moved out to the surface, which blur has put `skirt_px` too far out."""
    line = body.copy()
    for end, neck, trunk in ((0, 1, 2), (-1, -2, -3)):  # Its last bend goes on.
        dx = 2 * body[end, 0] - 3 * body[neck, 0] + body[trunk, 0]
        dy = 2 * body[end, 1] - 3 * body[neck, 1] + body[trunk, 1]
        reach = max((body[end, 2] - skirt_px) / max(math.sqrt(dx * dx + dy * dy), 1e-9), -0.5)
        line[end, 0], line[end, 1] = body[end, 0] + reach * dx, body[end, 1] + reach * dy
    return line


@kernel
def glided(body: np.ndarray, radii_px: np.ndarray, nodes: float, shift_px: np.ndarray) -> np.ndarray:
    """The body moved along its own track by so many nodes, and shifted, with other radii."""
    moved = np.empty((NODES, 3))
    for node in range(NODES):
        source = min(max(math.floor(node - nodes), 0), NODES - 2)
        for axis in range(2):
            step = body[source + 1, axis] - body[source, axis]
            moved[node, axis] = body[source, axis] + (node - nodes - source) * step + shift_px[axis]
        moved[node, 2] = radii_px[node]
    return moved
