"""What can be said of a track only once it has ended."""

import math

import numpy as np
import pyarrow as pa

from ..core.jit import kernel
from ..core.recording.journal import to_arrow
from ..core.recording.reader import LoggedEvent
from ..core.tracks import ROUND, Flag

FLIP_COST_LENGTHS = 0.7
"""An animal is taken to back up this far rather than to have swapped head and tail between two frames."""


def settle(tracks: pa.Table, events: list[LoggedEvent]) -> pa.Table:
    """Remove guesses that proved to be debris, confirm those that later moved, and put each head at the right end."""
    if not len(tracks):
        return tracks
    order = np.argsort(tracks["track"].to_numpy(), kind="stable")
    track, frame, x, y, length, width, heading, flags = (
        tracks[name].to_numpy()[order]
        for name in ("track", "frame", "x_px", "y_px", "length_px", "width_px", "heading_rad", "flags")
    )
    # A stretch follows one and the same thing.
    is_start = (np.diff(track, prepend=-1) != 0) | (flags & Flag.JUMPED > 0)
    stretch = np.cumsum(is_start) - 1
    is_confirmed = np.bincount(stretch, flags & Flag.UNCONFIRMED == 0) > 0
    is_kept = np.ones(len(is_confirmed), bool)
    key = (track.astype(np.int64) << 40) + frame
    for event in events:
        if event.kind == "track_withdrawn":
            after = int(np.searchsorted(key, (event.details["track"] << 40) + event.frame))
            if after and track[after - 1] == event.details["track"] and not is_confirmed[stretch[after - 1]]:
                resumes = after < len(track) and track[after] == track[after - 1]
                is_same = resumes and math.hypot(x[after] - x[after - 1], y[after] - y[after - 1]) < length[after]
                is_kept[stretch[after - 1]] = is_same

    flags[is_confirmed[stretch]] &= ~Flag.UNCONFIRMED.value
    is_start |= flags & Flag.DISTURBED > 0
    heading[_backwards(x, y, heading, length, is_start) & (length >= ROUND * width)] += np.pi
    heading = (heading + np.float32(np.pi)) % np.float32(2 * np.pi) - np.float32(np.pi)
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    for name, values in (("flags", flags), ("heading_rad", heading)):
        tracks = tracks.set_column(tracks.column_names.index(name), name, to_arrow(values[back]))
    return tracks if is_kept.all() else tracks.take(to_arrow(np.flatnonzero(is_kept[stretch][back])))


@kernel
def _backwards(
    x: np.ndarray, y: np.ndarray, heading: np.ndarray, length: np.ndarray, is_start: np.ndarray
) -> np.ndarray:
    """Which headings to reverse so that animals go head first and seldom flip: a Viterbi path through two states."""
    switched = np.zeros((len(x), 2), np.bool_)
    kept, turned = 0.0, 1e-6
    for row in range(1, len(x)):
        # After a quarter turn either end may be the head, so flipping costs nothing.
        alignment = 0.0 if is_start[row] else math.cos(heading[row] - heading[row - 1])
        stay, switch = FLIP_COST_LENGTHS * max(-alignment, 0) ** 4, FLIP_COST_LENGTHS * max(alignment, 0) ** 4
        forward = (x[row] - x[row - 1]) * math.cos(heading[row]) + (y[row] - y[row - 1]) * math.sin(heading[row])
        forward = 0.0 if is_start[row] else min(max(forward / length[row], -0.5), 0.5)
        switched[row, 0], switched[row, 1] = turned + switch < kept + stay, kept + switch < turned + stay
        kept, turned = min(kept + stay, turned + switch), min(turned + stay, kept + switch) + forward + 1e-9
    is_backwards, state = np.empty(len(x), np.bool_), turned < kept
    for row in range(len(x) - 1, -1, -1):
        is_backwards[row] = state
        state ^= switched[row, int(state)]
    return is_backwards
