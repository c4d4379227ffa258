"""What a model finds in a frame, and how loose peaks and class probabilities become animals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..linking.assignment import assign

MIN_LINE_SCORE = 0.25
ArenaOf = Callable[[np.ndarray], np.ndarray]
"""The arena of each row of x and y."""


class Poses(NamedTuple):
    """An entry for each animal."""

    peaks: np.ndarray
    """As animal, node, and x, y or score. A node that is missing is NaN, NaN and 0."""
    anchors: np.ndarray
    """Rows of x and y: what the centroid network marks, or else the mean of the nodes."""
    merits: np.ndarray
    """The centroid network's score, or else the mean of the nodes'."""
    classes: np.ndarray
    """Each one's probability of being of each class; no columns for a model without classes."""

    @classmethod
    def of(cls, peaks: np.ndarray, centroids: np.ndarray | None = None, classes: np.ndarray | None = None) -> "Poses":
        """`centroids` has rows of x, y and score."""
        peaks, classes = peaks.astype(float), np.empty((len(peaks), 0)) if classes is None else classes
        if centroids is not None:
            return cls(peaks, centroids[:, :2].astype(float), centroids[:, 2].astype(float), classes)
        is_seen = np.isfinite(peaks[..., :1])
        centres = np.where(is_seen, peaks[..., :2], 0).sum(axis=1) / np.maximum(is_seen.sum(axis=1), 1)
        return cls(peaks, centres, peaks[..., 2].mean(axis=1), classes)

    def decided(self, arena_of: ArenaOf) -> "Poses":
        """As SLEAP has it: each class goes to one animal of each arena, and then those with no node are left out."""
        poses = self
        if classes := self.classes.shape[1]:
            _, rows, kinds = np.array(matched_by_arena(arena_of(self.anchors), self.classes), np.int64).reshape(-1, 3).T
            poses = self.chosen(rows)._replace(classes=np.eye(classes)[kinds])
        has_node = np.isfinite(poses.peaks[..., 0]).any(axis=1)
        return poses if has_node.all() else poses.chosen(np.flatnonzero(has_node))

    def chosen(self, which: np.ndarray) -> "Poses":
        return Poses(*(field[which] for field in self))

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "Poses":
        peaks = np.concatenate([move(self.peaks[..., :2]), self.peaks[..., 2:]], axis=2)
        return Poses(peaks, move(self.anchors), self.merits, self.classes)


def best_pairs(scores: np.ndarray) -> list[tuple[int, int]]:
    """The rows and columns of the one-to-one matching of greatest total score."""
    rows, columns = scores.shape
    if not scores.size:
        return []
    costs = (scores.max() - scores).astype(float).ravel()
    choice = assign(np.arange(rows + 1) * columns, np.tile(np.arange(columns), rows), costs, columns, 1e6)
    return [(row, column) for row, column in enumerate(choice.tolist()) if column >= 0]


def join_limbs(peaks: Sequence[np.ndarray], edges: Sequence[tuple[int, int]], scores: Sequence[np.ndarray]) -> Poses:
    """Bottom-up. `peaks` has each node's rows of x, y and score; `scores` each edge's, by source and destination."""
    limbs = [
        (own[one, other], (source, one), (destination, other))
        for (source, destination), own in zip(edges, scores, strict=True)
        for one, other in best_pairs(own)
        if own[one, other] >= MIN_LINE_SCORE
    ]
    owners: dict[tuple[int, int], dict[int, int]] = {}
    """For a node's peak, the peak of each node of its animal."""
    for _, *ends in sorted(limbs, reverse=True):
        first, second = (owners.get(end, {end[0]: end[1]}) for end in ends)
        if not first.keys() & second.keys():  # Else they are joined already, or would have a node twice.
            joined = first | second
            owners |= dict.fromkeys(joined.items(), joined)
    animals = list({id(animal): animal for animal in owners.values()}.values())
    found = _blank(len(animals), len(peaks))
    for pose, animal in zip(found, animals, strict=True):
        for node, index in animal.items():
            pose[node] = peaks[node][index]
    return Poses.of(found)


def join_classes(peaks: Sequence[np.ndarray], probabilities: Sequence[np.ndarray], arena_of: ArenaOf) -> Poses:
    """Multi-class bottom-up: each class is one animal in each arena, and a peak goes only to its own likeliest."""
    classes, animals = probabilities[0].shape[1], {}
    for node, (own, chances) in enumerate(zip(peaks, probabilities, strict=True)):
        for arena, index, kind in matched_by_arena(arena_of(own[:, :2]), chances):
            if chances[index, kind] >= chances[index].max():
                animals.setdefault((arena, kind), _blank(1, len(peaks))[0])[node] = own[index]
    found = np.array(list(animals.values())).reshape(-1, len(peaks), 3)
    return Poses.of(found, None, np.eye(classes)[[kind for _, kind in animals]])


def matched_by_arena(arenas: np.ndarray, probabilities: np.ndarray) -> list[tuple[int, int, int]]:
    """The arena, row and class of each row that gets a class, when each class is given once in each arena."""
    members = {arena: np.flatnonzero(arenas == arena) for arena in np.unique(arenas).tolist()}
    return [
        (arena, int(rows[row]), kind)
        for arena, rows in members.items()
        for row, kind in best_pairs(probabilities[rows])
    ]


def _blank(animals: int, nodes: int) -> np.ndarray:
    return np.tile((np.nan, np.nan, 0.0), (animals, nodes, 1))
