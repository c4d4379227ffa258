"""Which of a frame's poses are animals."""

import math

import numpy as np

from ...core.jit import Records, kernel, lean_kernel
from ...core.tracks import Reason
from .poses import Poses

SAME_PLACE_BL = 0.15
"""Two poses whose nodes are within this share of a body length of each other are of one animal."""
TRACK_REACH_BL = 0.5
TRACK_BONUS = 1.25
"""The pose nearest to a track, if in reach, counts this many times its score. So a rival must be plainly better."""
_DUPLICATE = Reason.DUPLICATE.value
_OVER_COUNT = Reason.OVER_COUNT.value


@kernel
def rejection_reasons(
    poses: Poses, arenas: np.ndarray, counts: np.ndarray, tracks: Records, length_px: float
) -> np.ndarray:
    """For each pose the `Reason` to reject it, or 0. `arenas` has each pose's, and `counts` each arena's or 0."""
    order = np.argsort(-_favoured_scores(poses, tracks, length_px))
    reasons = np.zeros(len(order), np.int32)
    kept = np.zeros(len(counts), np.int64)
    for rank, index in enumerate(order):
        for better in order[:rank]:
            if not reasons[better] and _repeats(poses.peaks[index], poses.peaks[better], SAME_PLACE_BL * length_px):
                reasons[index] = _DUPLICATE
        arena = arenas[index]
        if not reasons[index] and arena >= 0:
            kept[arena] += 1
            if 0 < counts[arena] < kept[arena]:
                reasons[index] = _OVER_COUNT
    return reasons


@kernel
def _favoured_scores(poses: Poses, tracks: Records, length_px: float) -> np.ndarray:
    """The poses' scores, with the bonus for those that continue a confirmed track."""
    scores = poses.scores.copy()
    for track in tracks:
        if track["id"] < 0:
            continue
        nearest = -1
        least_px = TRACK_REACH_BL * length_px
        for index in range(len(scores)):
            distance_px = math.hypot(poses.anchors[index, 0] - track["x"], poses.anchors[index, 1] - track["y"])
            if distance_px < least_px:
                nearest = index
                least_px = distance_px
        if nearest >= 0:
            scores[nearest] = TRACK_BONUS * poses.scores[nearest]
    return scores


@lean_kernel
def _repeats(pose: np.ndarray, other: np.ndarray, near_px: float) -> bool:
    """Whether most of a pose's nodes lie on the other's."""
    seen = same = 0
    for node in range(len(pose)):
        if math.isfinite(pose[node, 0]):
            seen += 1
        if (pose[node, 0] - other[node, 0]) ** 2 + (pose[node, 1] - other[node, 1]) ** 2 < near_px**2:
            same += 1
    return 2 * same > seen
