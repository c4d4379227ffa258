"""Which way round an animal is in each frame, given the whole of its track."""

import numpy as np

from ..core.jit import kernel


@kernel
def cheapest_flips(evidence: np.ndarray, stay: np.ndarray, switch: np.ndarray) -> np.ndarray:
    """Which frames to reverse: a Viterbi path through two states.

    Reversing a frame costs its `evidence`. Treating it like the frame before costs `stay`, and otherwise `switch`.
    """
    switched = np.zeros((len(evidence), 2), np.bool_)
    kept, turned = 0.0, 1e-6
    for row in range(1, len(evidence)):
        same, other = stay[row], switch[row]
        switched[row, 0], switched[row, 1] = turned + other < kept + same, kept + other < turned + same
        kept, turned = min(kept + same, turned + other), min(turned + same, kept + other) + evidence[row] + 1e-9
    is_reversed, state = np.empty(len(evidence), np.bool_), turned < kept
    for row in range(len(evidence) - 1, -1, -1):
        is_reversed[row] = state
        state ^= switched[row, int(state)]
    return is_reversed
