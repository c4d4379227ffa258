"""Telling a worm's head from its tail, live and in hindsight.

There are three cues, and any two outvote the third: the head looks blunter and clearer, it swings more, and it leads
more often. So a worm that mostly backs or rests is told right, and so is one whose head is marked.
"""

import math

import numpy as np

from .flips import cheapest_flips
from .posture import STEP_S, Steps, length_of, mismatches, neighbour_mismatches, step_rows, steps_between

_PLAIN = np.array([0.12, 0.12, 0.4])
"""The mean of each cue at which it is convincing."""
_PATIENCE_S = np.array([0.5, 4.0, 1.5])
"""How long each must be watched to count for half."""
_VOTES = np.array([1.0, 1.0, 0.7])
MEMORY_S, DOUBTFUL_MEMORY_S = 30.0, (0.7, 5.0)
"""How long the live cues are averaged over, and what is left of that after a tangle: one in which the shape changed
abruptly, and any other."""


def _cues(look: np.ndarray | float, steps: Steps) -> np.ndarray:
    """Each from -1 to 1, and positive if the first end is the head."""
    swing = (steps.head_rad - steps.tail_rad) / (steps.head_rad + steps.tail_rad + 0.05)
    return np.array([np.minimum(np.maximum(look, -0.4), 0.4), swing, np.tanh(steps.glide_bl / STEP_S / 0.05)])


def _vote(means: np.ndarray) -> float:
    return float(np.tanh(means / _PLAIN) @ _VOTES)


class LiveHead:
    def __init__(self, line: np.ndarray, time_s: float) -> None:
        self.speed_bl_s = 0.0
        """Along its own track, head first."""
        self.confidence = 0.5
        self._line, self._time_s = line, time_s
        self._sums, self._seen_s, self._is_tangled = np.zeros(3), 0.0, False

    def turns_round(self, line: np.ndarray, look: float, time_s: float) -> bool:
        """Take a frame's line, and say whether it is now thought to be tail first. `look` is NaN in a tangle."""
        interval_s = time_s - self._time_s
        if 0 < interval_s < 0.9 * STEP_S:
            return False
        steps = Steps(*steps_between(self._line[None], line[None])[0].tolist())
        is_abrupt = mismatches(self._line, line)[0] > (0.03 + 0.2 * interval_s) * length_of(line)
        self._line, self._time_s = line, time_s
        self.speed_bl_s = steps.glide_bl / interval_s if 0 < interval_s < 1 else 0.0
        was_tangled, self._is_tangled = self._is_tangled, math.isnan(look)
        if was_tangled or self._is_tangled or interval_s > 1:
            kept = min(1.0, DOUBTFUL_MEMORY_S[not (is_abrupt or interval_s > 1)] / (self._seen_s + 1e-9))
            self._sums, self._seen_s = kept * self._sums, kept * self._seen_s
        if not math.isnan(look):
            weight_s, kept = min(max(interval_s, STEP_S), 1.0), math.exp(-interval_s / MEMORY_S)
            self._sums, self._seen_s = kept * self._sums + weight_s * _cues(look, steps), kept * self._seen_s + weight_s
        vote = _vote(self._sums / (self._seen_s + _PATIENCE_S))
        is_wrong = vote < -0.25 or (vote < 0 and not interval_s)
        if is_wrong:
            self._line, self._sums, self.speed_bl_s, vote = line[::-1].copy(), -self._sums, -self.speed_bl_s, -vote
        self.confidence = _confidence(vote)
        return is_wrong


def _confidence(vote: float) -> float:
    return 1 / (1 + math.exp(-2 * vote))


def settle_heads(
    time_s: np.ndarray, lines: np.ndarray, look: np.ndarray, is_doubtful: np.ndarray
) -> tuple[np.ndarray, float]:
    """Which of one worm's lines are tail first, and the confidence in that.

    The ends change places only where the shape allows it, most cheaply in frames that are doubtful. `look` may be NaN.
    """
    if len(lines) < 2:
        return np.zeros(len(lines), bool), 0.5
    interval_s, look = np.diff(time_s, prepend=2 * time_s[0] - time_s[1]), np.nan_to_num(look)
    same_bl, turned_bl = neighbour_mismatches(lines).T
    stay, switch = (np.log1p((bl / (0.02 + 0.15 * interval_s)) ** 2) for bl in (same_bl, turned_bl))
    firmness = np.where(is_doubtful | np.roll(is_doubtful, 1), 0.7, 1.5)

    rows = step_rows(time_s)
    steps, weight_s = Steps(*steps_between(lines[rows[:-1]], lines[rows[1:]]).T), np.diff(time_s[rows])
    cues = np.zeros((3, len(lines)))
    cues[:, rows[1:]] = _cues(look[rows[1:]], steps) * np.where((weight_s < 1) & ~is_doubtful[rows[1:]], weight_s, 0)
    is_backwards = cheapest_flips(np.array([2.5, 1, 0.4]) @ cues, firmness * stay, firmness * switch)
    vote = _vote(cues @ np.where(is_backwards, -1, 1) / (weight_s[weight_s < 1].sum() + _PATIENCE_S))
    return is_backwards ^ (vote < 0), _confidence(abs(vote))
