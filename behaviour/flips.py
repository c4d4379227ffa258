"""Which way round an animal is in each frame, given the whole of its track."""

import numpy as np

from ..core.jit import kernel

_KEPT, _REVERSED = range(2)
_COST_OF_STARTING_REVERSED = 1e-6
_COST_OF_REVERSING = 1e-9
"""These tiny costs break ties, so that frames about which nothing is known stay as they are."""


@kernel
def cheapest_flips(evidence: np.ndarray, stay: np.ndarray, switch: np.ndarray) -> np.ndarray:
    """Return which frames to reverse, by the Viterbi path through the two states of kept and reversed.

    Reversing a frame costs its `evidence`. Treating it like the frame before costs `stay`, and otherwise `switch`.
    """
    came_by_switch = np.zeros((len(evidence), 2), np.bool_)
    kept_cost = 0.0
    reversed_cost = _COST_OF_STARTING_REVERSED
    for row in range(1, len(evidence)):
        stay_kept = kept_cost + stay[row]
        switch_to_kept = reversed_cost + switch[row]
        stay_reversed = reversed_cost + stay[row]
        switch_to_reversed = kept_cost + switch[row]
        came_by_switch[row, _KEPT] = switch_to_kept < stay_kept
        came_by_switch[row, _REVERSED] = switch_to_reversed < stay_reversed
        kept_cost = min(stay_kept, switch_to_kept)
        reversed_cost = min(stay_reversed, switch_to_reversed) + evidence[row] + _COST_OF_REVERSING

    flips = np.empty(len(evidence), np.bool_)
    is_reversed = reversed_cost < kept_cost
    for row in range(len(evidence) - 1, -1, -1):
        flips[row] = is_reversed
        if came_by_switch[row, _REVERSED if is_reversed else _KEPT]:
            is_reversed = not is_reversed
    return flips
