"""The centerline of a worm that touches itself, another or a speck: the best of several fitted guesses."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.jit import Record, kernel, lean_kernel
from .blobs import RIM_POINTS, SegmentedFrame
from .fitting import NODES, SHARPEST_RAD, TOLERANCE, BodyPrior, fit, glided
from .growing import Chart, chart_of, grow
from .tracing import sharpness_of

MOST_TIPS = 3
TIP_SHARPNESS = 0.6


class Guess(NamedTuple):
    cost: float
    """About the length of rim that it leaves unexplained, in radii, and more for an unlikely shape or move."""
    body: np.ndarray
    gaps: np.ndarray
    stray: float


class Tangle:
    """A blob with its holes, ready for worms to be fitted to it."""

    def __init__(self, picture: SegmentedFrame, loop: Record, length_px: float, radius_px: float) -> None:
        self.spacing_px, self._radius_px, self._view = 2 * length_px / RIM_POINTS, radius_px, picture.view
        rims = picture.boundaries(loop, self.spacing_px)
        self._outline, self.rim = rims[0], np.hstack(rims)
        self._kept = np.arange(self.rim.shape[1])
        if loop["at_edge"]:
            (left, top, right, bottom), (x, y) = picture.view, self.rim[:2]
            if len(kept := np.flatnonzero((left < x) & (x < right) & (top < y) & (y < bottom))):
                self._kept, self.rim = kept, self.rim[:, kept].copy()
        self.nobody = np.full(self.rim.shape[1], np.inf, np.float32)

    def carry(self, start: np.ndarray, rivals: np.ndarray, expected: BodyPrior, leash_px: float, rounds: int) -> Guess:
        """Fit from a start, and put it the way round that is nearer to what was expected."""
        body, gaps, stray = fit(start, self.rim, rivals, expected, self._view, rounds)
        cost, is_reversed = _cost(body, gaps, rivals, expected, self.spacing_px, leash_px)
        return Guess(cost + stray, body[::-1].copy() if is_reversed else body, gaps, stray)

    def search(self, rivals: np.ndarray, expected: BodyPrior, leash_px: float, carried: Guess | None) -> Guess:
        """Grow bodies from each tip that is in sight, and from where the worm's ends were, and try it glided."""
        is_free = rivals > TOLERANCE * expected.radius_px
        tips = self._tips[is_free[self._tips]][:MOST_TIPS]
        seeds = [
            (*point, expected, np.inf) for point in (self.rim[:2, tips] - expected.body[0, 2] * self.rim[2:, tips]).T
        ]
        if carried:
            backwards = expected._replace(body=expected.body[::-1].copy())
            seeds += [(*carried.body[0, :2], expected, leash_px), (*carried.body[-1, :2], backwards, leash_px)]
        elif len(seeds) < 2:  # A ring shows no tip, so try all round it.
            free = np.flatnonzero(is_free)
            around = self.rim[:, free[:: len(free) // 6 + 1]]
            seeds += [(*point, expected, np.inf) for point in (around[:2] - 0.6 * expected.radius_px * around[2:]).T]
        guesses, loose = [carried] if carried else [], expected._replace(place_weight=0.0)
        for nodes in (-3.0, 3.0) if carried else ():
            guesses.append(
                self.carry(
                    glided(guesses[0].body, expected.body[:, 2].copy(), nodes, np.zeros(2)), rivals, loose, leash_px, 4
                )
            )
        for x, y, wanted, leash in seeds:
            for body in grow(float(x), float(y), self._chart, self.rim, is_free, wanted, leash, 2):
                guesses.append(self.carry(_facing(body, expected.body), rivals, loose, leash_px, 3))
        best = min(guesses, key=lambda guess: guess.cost)
        return best if best is carried else self.carry(best.body, rivals, loose, leash_px, 3)

    def is_plain(self, guess: Guess, rivals: np.ndarray, radius_px: float) -> bool:
        """Whether a body is outlined all along, and nothing is left over that could be part of it."""
        return not guess.stray and _is_plain(guess.gaps, rivals, self.rim, guess.body, radius_px)

    def explained(self, gaps: np.ndarray, radius_px: float) -> np.ndarray:
        return np.abs(gaps) < TOLERANCE * radius_px

    @cached_property
    def _chart(self) -> Chart:
        return chart_of(self.rim, self._radius_px)

    @cached_property
    def _tips(self) -> np.ndarray:
        """Points of the rim, the sharpest first."""
        sharpness = np.zeros(self._kept[-1] + 1 + self._outline.shape[1])
        span = max(2, round(1.5 * self._radius_px / self.spacing_px))
        sharpness[: self._outline.shape[1]] = sharpness_of(self._outline, span)
        return _peaks(sharpness[self._kept], span)


@kernel
def _peaks(sharpness: np.ndarray, span: int) -> np.ndarray:
    peaks, count = np.empty(len(sharpness), np.int64), 0
    while sharpness.max() > TIP_SHARPNESS:
        peaks[count] = np.argmax(sharpness)
        sharpness[max(peaks[count] - span, 0) : peaks[count] + span + 1] = 0
        count += 1
    return peaks[:count]


@kernel
def _is_plain(gaps: np.ndarray, rivals: np.ndarray, rim: np.ndarray, body: np.ndarray, radius_px: float) -> bool:
    for index in range(len(gaps)):
        if gaps[index] < -TOLERANCE * radius_px or min(gaps[index], rivals[index]) > 2.5 * radius_px:
            return False
    unseen = 0
    for node in range(NODES):
        is_seen, reach = False, body[node, 2] + TOLERANCE * radius_px
        for index in range(len(gaps)):
            is_seen |= (rim[0, index] - body[node, 0]) ** 2 + (rim[1, index] - body[node, 1]) ** 2 < reach**2
        unseen += not is_seen
        if 0 < node < NODES - 1:
            x, y = (
                body[node - 1, 0] - 2 * body[node, 0] + body[node + 1, 0],
                body[node - 1, 1] - 2 * body[node, 1] + body[node + 1, 1],
            )
            if x * x + y * y > SHARPEST_RAD**2 * (
                (body[node, 0] - body[node - 1, 0]) ** 2 + (body[node, 1] - body[node - 1, 1]) ** 2
            ):
                return False
        for other in range(node - NODES // 4):
            if (body[node, 0] - body[other, 0]) ** 2 + (body[node, 1] - body[other, 1]) ** 2 < (2.3 * radius_px) ** 2:
                return False
    return unseen == 0


@kernel
def _facing(body: np.ndarray, expected: np.ndarray) -> np.ndarray:
    same = turned = 0.0
    for node in range(NODES):
        for axis in range(2):
            same += (body[node, axis] - expected[node, axis]) ** 2
            turned += (body[-1 - node, axis] - expected[node, axis]) ** 2
    return body if same <= turned else body[::-1].copy()


@kernel
def _cost(
    body: np.ndarray, gaps: np.ndarray, rivals: np.ndarray, expected: BodyPrior, spacing_px: float, leash_px: float
) -> tuple[float, bool]:
    unit, misfit, strain = expected.radius_px, 0.0, 0.0
    for index in range(len(gaps)):
        gap = min(gaps[index], max(rivals[index], 0.0)) / (TOLERANCE * unit)
        misfit += gap * gap / (1 + gap * gap) if gap > 0 else 2 * (math.sqrt(1 + gap * gap) - 1)
    length = 0.0
    for node in range(NODES):
        x, y = body[node, 0], body[node, 1]
        if node == 0:
            continue
        dx, dy = x - body[node - 1, 0], y - body[node - 1, 1]
        length += math.sqrt(dx * dx + dy * dy)
        if node < NODES - 1:
            u, v = body[node + 1, 0] - x, body[node + 1, 1] - y
            bend = abs(math.atan2(dx * v - dy * u, dx * u + dy * v))
            strain += 0.5 * bend**2 + 6 * max(bend - 0.4, 0.0) ** 2
        overlap = 0.0
        for other in range(node - 6):
            apart = math.sqrt((x - body[other, 0]) ** 2 + (y - body[other, 1]) ** 2)
            overlap = max(overlap, 1 - apart / (0.7 * (body[node, 2] + body[other, 2])))
        strain += 0.3 * overlap
    strain += (length / (NODES - 1) / expected.link_px - 1) ** 2 / 0.05**2
    same, turned = _surprise(body, expected.body, leash_px, 1), _surprise(body, expected.body, leash_px, -1)
    return misfit * spacing_px / unit + strain + min(same, turned), turned < same


@lean_kernel
def _surprise(body: np.ndarray, expected: np.ndarray, leash_px: float, way: int) -> float:
    """The cost of not being where it was expected. With an end hidden its glide is unknown, so that costs little."""
    least = np.inf
    for glide in range(-4, 5, 2):
        total = 1.0
        for node in range(4, NODES - 4, 3):
            own = node if way > 0 else NODES - 1 - node
            dx, dy = body[own, 0] - expected[node + glide, 0], body[own, 1] - expected[node + glide, 1]
            total *= 1 + (dx * dx + dy * dy) / leash_px**2
        least = min(least, 0.5 * math.log(total) + 0.2 * abs(glide))
    return least
