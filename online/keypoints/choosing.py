"""Which of a frame's poses are animals."""

import math

import numpy as np

from ...core.jit import Records, kernel, lean_kernel
from ...core.tracks import Reason
from .poses import Poses

SAME_PLACE = 0.15
"""Two poses whose nodes are this share of a body length apart are of one animal."""
LOYALTY = 1.25
"""A pose that continues a track counts this many times its score, so that a rival must be plainly better."""
_DUPLICATE, _OVER_COUNT = Reason.DUPLICATE.value, Reason.OVER_COUNT.value


@kernel
def refusals(poses: Poses, arenas: np.ndarray, counts: np.ndarray, tracks: Records, length_px: float) -> np.ndarray:
    """For each pose the reason to turn it down, or 0. `counts` is 0 for an arena without one."""
    merits = poses.merits.copy()
    for track in tracks:
        best, least = -1, length_px / 2
        for index in range(len(merits) if track["id"] >= 0 else 0):
            distance = math.hypot(poses.anchors[index, 0] - track["x"], poses.anchors[index, 1] - track["y"])
            if distance < least:
                best, least = index, distance
        if best >= 0:
            merits[best] = LOYALTY * poses.merits[best]
    reasons, taken, order = np.zeros(len(merits), np.int32), np.zeros(len(counts), np.int64), np.argsort(-merits)
    for rank, index in enumerate(order):
        for better in order[:rank]:
            if not reasons[better] and _repeats(poses.peaks[index], poses.peaks[better], SAME_PLACE * length_px):
                reasons[index] = _DUPLICATE
        if not reasons[index] and arenas[index] >= 0:
            taken[arenas[index]] += 1
            reasons[index] = _OVER_COUNT * (0 < counts[arenas[index]] < taken[arenas[index]])
    return reasons


@lean_kernel
def _repeats(pose: np.ndarray, other: np.ndarray, near_px: float) -> bool:
    """Whether most of a pose's nodes lie on the other's."""
    seen = same = 0
    for node in range(len(pose)):
        seen += math.isfinite(pose[node, 0])
        same += (pose[node, 0] - other[node, 0]) ** 2 + (pose[node, 1] - other[node, 1]) ** 2 < near_px**2
    return 2 * same > seen
