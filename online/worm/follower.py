"""Carrying every worm from one frame to the next, and finding new ones."""

import itertools
import math
from collections import defaultdict
from typing import Protocol

import numpy as np

from ...core.jit import Record, Records, kernel
from ...core.tracks import Flag, Reason
from .blobs import SegmentedFrame
from .body import footprint
from .fitting import NODES, BodyPrior
from .segmentation import Segmentation
from .shape import Shape
from .untangling import Guess, Tangle
from .worm import Worm

MIN_BLOB_SIZE, LARGEST = 0.2, 8.0
"""The least and the greatest area of a blob that is looked at, in typical worms."""
FORGET_S = 1.0
SEARCH_INTERVAL_S = 0.15
"""A tangle is searched this often, and at once if the worm that is carried along fits it worse than it did."""
BIRTH_SEARCHES_PER_S = 20.0
"""So many tangles that hold no known worm are searched in a second, taking turns, since most are debris."""
MIN_QUALITY = 0.6

_INFERRED, _TOUCHING, _AT_EDGE = Flag.INFERRED.value, Flag.TOUCHING.value, Flag.AT_EDGE.value
_NO_CENTERLINE = Flag.NO_CENTERLINE.value


class TypicalWorm(Protocol):
    """What the survey has learnt about the worms."""

    @property
    def segmentation(self) -> Segmentation: ...

    @property
    def typical(self) -> BodyPrior: ...

    @property
    def area_px(self) -> float: ...

    def admits(self, shape: Shape) -> bool: ...


class Follower:
    def __init__(self) -> None:
        self.worms: list[Worm] = []
        self._tags, self._turn = itertools.count(1), 0
        self._searches = math.inf

    def afresh(self) -> "Follower":
        """One that knows no worm, and reuses no tag."""
        follower = Follower()
        follower._tags = self._tags
        return follower

    def step(
        self, picture: SegmentedFrame, looks: TypicalWorm, time_s: float, interval_s: float, shift_px: np.ndarray
    ) -> list[tuple[float, float, float, int]]:
        """Update `worms`, and return the x, y, area and reason of each blob that holds none."""
        self.worms = [worm for worm in self.worms if time_s - worm.seen_s <= FORGET_S + interval_s]
        loops, expected = picture.contours, [worm.expectation(time_s, shift_px) for worm in self.worms]
        tenants: defaultdict[int, list[tuple[float, Worm, BodyPrior]]] = defaultdict(list)
        for worm, expectation in zip(self.worms, expected, strict=True):
            reach_px = 0.15 * worm.length_px + 2 * worm.leash_px(time_s)
            least_px = MIN_BLOB_SIZE * footprint(expectation.body)[2]
            index, distance_px = _nearest_loop(expectation.body, reach_px, least_px, loops, picture.points)
            if index >= 0:  # A worm that was just seen has the first claim.
                is_stale = time_s - worm.seen_s > 1.5 * interval_s
                tenants[index].append((distance_px + is_stale * reach_px, worm, expectation))

        rejected, puzzles = [], []
        for index, area_px in enumerate(loops["area"].tolist()):
            loop, size = loops[index], area_px / looks.area_px
            if size > LARGEST or (size < MIN_BLOB_SIZE and index not in tenants):
                if size > 0:
                    rejected.append((loop["x"], loop["y"], area_px, Reason.TOO_LARGE if size > 1 else Reason.TOO_SMALL))
                continue
            known = [claim[1:] for claim in sorted(tenants.get(index, ()), key=lambda claim: claim[0])]
            if not self._settle(picture, loop, known, looks, time_s):
                puzzles.append((loop, [worm for worm, _ in known if worm.seen_s == time_s]))

        self._searches = min(self._searches + BIRTH_SEARCHES_PER_S * interval_s, 20 if interval_s == 0 else 4)
        for turn in range(self._turn, self._turn + len(puzzles)):
            loop, known = puzzles[turn % len(puzzles)]
            is_tried = self._searches >= 1 and loop["area"] > 0.6 * looks.area_px
            self._searches, self._turn = self._searches - is_tried, self._turn + is_tried
            if not (is_tried and self._find_in_tangle(picture, loop, known, looks, time_s)) and not known:
                rejected.append((loop["x"], loop["y"], loop["area"], Reason.WRONG_SHAPE))
        return rejected

    def _settle(
        self,
        picture: SegmentedFrame,
        loop: Record,
        known: list[tuple[Worm, BodyPrior]],
        looks: TypicalWorm,
        time_s: float,
    ) -> bool:
        """Fit the worms that are expected in a blob. False if it may hold another."""
        areas_px = list(itertools.accumulate(footprint(expectation.body)[2] for _, expectation in known))
        known = known[: max(1, sum(0.65 * area_px < loop["area"] for area_px in areas_px))]
        if len(known) < 2 and (shape := picture.traced(loop)):
            if not known:
                if not looks.admits(shape):
                    return False
                self.worms.append(Worm(next(self._tags), shape, time_s))
            worm = known[0][0] if known else self.worms[-1]
            shape = worm.facing(shape)
            if worm.learn(shape, time_s):
                worm.flags, worm.is_plain, worm.quality, worm.searched_s = 0, True, 1.0, -math.inf
                worm.take(shape, time_s)
                return True
        if known:
            self._untangle(picture, loop, known, time_s)
        return bool(known) and loop["area"] < areas_px[len(known) - 1] + 0.6 * looks.area_px

    def _untangle(
        self, picture: SegmentedFrame, loop: Record, known: list[tuple[Worm, BodyPrior]], time_s: float
    ) -> None:
        tangle = Tangle(picture, loop, known[0][0].length_px, known[0][0].radius_px)
        if len(known) == 1 and not loop["at_edge"]:  # The view may have moved with it.
            x, y, area_px = footprint(body := known[0][1].body)
            if 0.7 < loop["area"] / area_px < 1.3:
                body[:, :2] += loop["x"] - x, loop["y"] - y
        guesses = [tangle.carry(one.body, tangle.nobody, one, math.inf, 0) for _, one in known] if known[1:] else []
        for is_searching in (False, True):
            for index, (worm, expected) in enumerate(known):
                rivals, leash_px = _rivals(tangle, guesses, index), worm.leash_px(time_s)
                if not is_searching:
                    guesses[index : index + 1] = [tangle.carry(expected.body, rivals, expected, leash_px, 6)]
                    continue
                if len(known) > 1:
                    guesses[index] = tangle.carry(guesses[index].body, rivals, expected, leash_px, 2)
                is_due = guesses[index].cost > worm.cost + 1.5 or time_s - worm.searched_s >= SEARCH_INTERVAL_S
                if is_due and not tangle.is_plain(guesses[index], rivals, worm.radius_px):
                    guesses[index] = tangle.search(rivals, expected, leash_px, guesses[index])
                    worm.searched_s, worm.cost = time_s, guesses[index].cost
        for index, ((worm, _), guess) in enumerate(zip(known, guesses, strict=True)):
            self._adopt(picture, tangle, worm, guess, _rivals(tangle, guesses, index), time_s)

    def _adopt(
        self, picture: SegmentedFrame, tangle: Tangle, worm: Worm, guess: Guess, rivals: np.ndarray, time_s: float
    ) -> None:
        hidden = _share_beyond(guess.body, picture.view)
        support = np.count_nonzero(tangle.explained(guess.gaps, worm.radius_px) & (guess.gaps < rivals))
        if hidden > 0.6 or support * tangle.spacing_px < 0.3 * worm.length_px:
            return
        worm.quality = _quality(tangle, guess, rivals, worm.radius_px)
        is_fitted = worm.quality >= MIN_QUALITY and hidden <= 0.15
        if is_fitted or time_s - worm.fitted_s < 5 * FORGET_S or math.isinf(rivals[0]):
            worm.flags = _INFERRED if is_fitted else _NO_CENTERLINE
            worm.flags |= _TOUCHING * math.isfinite(rivals[0]) | _AT_EDGE * (hidden > 0)
            worm.is_plain = worm.flags == _INFERRED and tangle.is_plain(guess, rivals, worm.radius_px)
            worm.take(picture.measured(guess.body), time_s)

    def _find_in_tangle(
        self, picture: SegmentedFrame, loop: Record, known: list[Worm], looks: TypicalWorm, time_s: float
    ) -> bool:
        """Fit typical worms to what the known ones leave of a blob, and keep them if together they explain it."""
        tangle, typical = Tangle(picture, loop, looks.segmentation.length_px, looks.typical.radius_px), looks.typical
        guesses = [
            tangle.carry(worm.shape.body, tangle.nobody, typical._replace(body=worm.shape.body), math.inf, 0)
            for worm in known
        ]
        spare_px = loop["area"] - sum(footprint(guess.body)[2] for guess in guesses)
        for _ in range(min(round(spare_px / looks.area_px + 0.15), 4)):
            if (rivals := _rivals(tangle, guesses, -1)).max() > typical.radius_px:
                guesses.append(tangle.search(rivals, typical, math.inf, None))
        new = range(len(known), len(guesses))
        for index in new if len(new) > 1 else ():
            guesses[index] = tangle.search(_rivals(tangle, guesses, index), typical, math.inf, guesses[index])
        shapes = [picture.measured(guesses[index].body) for index in new]
        if not new or tangle.explained(_rivals(tangle, guesses, -1), typical.radius_px).mean() < 0.85:
            return False
        if not all(looks.admits(shape) and _share_beyond(shape.body, picture.view) < 0.1 for shape in shapes):
            return False
        if any(guesses[index].stray > 1 for index in new):
            return False
        for index, shape in zip(new, shapes, strict=True):
            self.worms.append(Worm(next(self._tags), shape, time_s))
            self.worms[-1].seen_s = -math.inf
            self._adopt(picture, tangle, self.worms[-1], guesses[index], _rivals(tangle, guesses, index), time_s)
        return True


def _rivals(tangle: Tangle, guesses: list[Guess], own: int) -> np.ndarray:
    """Each point's distance from the nearest of the other worms."""
    others = [guess.gaps for index, guess in enumerate(guesses) if index != own]
    return np.minimum.reduce(others) if others else tangle.nobody


def _quality(tangle: Tangle, guess: Guess, rivals: np.ndarray, radius_px: float) -> float:
    """The share of the rim beside the worm that it explains, less its share that lies off the blob."""
    is_own = (guess.gaps < rivals) & (guess.gaps < 1.5 * radius_px)
    explained = np.count_nonzero(tangle.explained(guess.gaps, radius_px) & is_own) / max(np.count_nonzero(is_own), 1)
    return max(explained - 2 * guess.stray / NODES, 0.0)


@kernel
def _share_beyond(body: np.ndarray, view: tuple[float, float, float, float]) -> float:
    """The share of a body that is out of view; a little if it only touches the edge."""
    beyond = 0.0
    for node in range(NODES):
        x, y = body[node, 0], body[node, 1]
        inside_px = min(x - view[0], y - view[1], view[2] - x, view[3] - y)
        beyond += 1.0 if inside_px < 0 else 0.01 * (inside_px < body[node, 2])
    return beyond / NODES


@kernel
def _nearest_loop(
    body: np.ndarray, reach_px: float, least_area_px: float, loops: Records, points: np.ndarray
) -> tuple[int, float]:
    """The blob whose outline is nearest to a body on average, and that distance; -1 if none is in reach."""
    best, least = -1, reach_px
    x, y = body[NODES // 2, 0], body[NODES // 2, 1]
    for index in range(len(loops)):
        loop = loops[index]
        outside = max(loop["left"] - x, x - loop["right"], loop["top"] - y, y - loop["bottom"])
        if loop["area"] < least_area_px or outside > 2 * reach_px:
            continue
        total = 0.0
        for node in range(2, NODES, 4):
            nearest = np.inf
            for point in range(loop["first"], loop["end"], 3):
                nearest = min(
                    nearest, (points[point, 0] - body[node, 0]) ** 2 + (points[point, 1] - body[node, 1]) ** 2
                )
            total += math.sqrt(nearest)
        if total / (NODES // 4) < least:
            best, least = index, total / (NODES // 4)
    return best, least
