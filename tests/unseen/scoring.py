"""Comparing tracks with a scene's truth."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

FOUND_WITHIN_BL = 0.25
FALSE_BEYOND_BL = 0.5
"""A position is false if it is on no animal, or on one that has a nearer position."""
LEAST_FOUND = 0.95
MOST_FALSE = 0.02
_FAR_BL = 10


class Score(NamedTuple):
    found: float
    """The share of the true positions."""
    false: float
    """The share of the tracked positions."""
    is_missed: np.ndarray
    """For each frame and animal."""
    is_false: np.ndarray
    """For each tracked position."""

    @property
    def is_right(self):
        return self.found >= LEAST_FOUND and self.false < MOST_FALSE


def score(truth, frames, places, is_due=None):
    """Score positions, given as x + iy with their frames. `is_due` says when an animal must be found."""
    is_due = truth.is_whole if is_due is None else is_due
    is_missed = is_due.copy()
    is_false = np.ones(len(frames), bool)
    for frame in np.unique(frames):
        rows = np.flatnonzero(frames == frame)
        animals = np.flatnonzero(truth.is_seen[frame])
        errors_bl = np.abs(places[rows, None] - truth.places[frame, animals]) / truth.lengths_px[animals]
        # The part of an animal that is in view may lie far from its centroid.
        reach_bl = np.where(truth.is_whole[frame, animals], FALSE_BEYOND_BL, 2 * FALSE_BEYOND_BL)
        errors_bl[errors_bl > reach_bl] = _FAR_BL
        for row, column in zip(*linear_sum_assignment(errors_bl), strict=True):
            is_false[rows[row]] = errors_bl[row, column] == _FAR_BL
            if errors_bl[row, column] <= FOUND_WITHIN_BL:
                is_missed[frame, animals[column]] = False
    found = 1 - is_missed.sum() / max(is_due.sum(), 1)
    return Score(found, is_false.sum() / max(len(frames), 1), is_missed, is_false)
