"""What can be said of a track only once it has ended."""

import math

import numpy as np
import pyarrow as pa

from ..core.recording.columns import points_of, to_arrow, to_rows, with_columns
from ..core.recording.events import LoggedEvent
from ..core.tracks import LIST_COLUMNS, ROUND, Flag
from .flips import cheapest_flips
from .heads import settle_heads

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
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    tracks = with_columns(tracks, flags=flags[back])
    if tracks["head_confidence"].null_count == 0:
        tracks = _with_worms_head_first(tracks, np.split(order, np.flatnonzero(is_start)[1:]))
    elif tracks["point_scores"].null_count:  # A keypoint model names the head itself.
        is_backwards = _backwards(x, y, heading, length, is_start | (flags & Flag.DISTURBED > 0))
        tracks = turned_round(tracks, (is_backwards & (length >= ROUND * width))[back])
    return tracks if is_kept.all() else tracks.take(to_arrow(np.flatnonzero(is_kept[stretch][back])))


def turned_round(tracks: pa.Table, is_chosen: np.ndarray) -> pa.Table:
    """The table with head and tail exchanged in some rows."""
    heading = tracks["heading_rad"].to_numpy()
    tracks = with_columns(tracks, heading_rad=heading - np.copysign(np.float32(np.pi), heading) * is_chosen)
    if tracks["head_look"].null_count == 0:
        tracks = with_columns(
            tracks, head_look=np.where(is_chosen, -1, 1).astype("f4") * tracks["head_look"].to_numpy()
        )
    for name in LIST_COLUMNS:
        if tracks[name].null_count < len(tracks) and is_chosen.any():
            rows = to_rows(tracks[name])
            rows[is_chosen] = rows[is_chosen, ::-1]
            tracks = with_columns(tracks, **{name: rows})
    return tracks


def _with_worms_head_first(tracks: pa.Table, stretches: list[np.ndarray]) -> pa.Table:
    time_s, look, flags = (tracks[name].to_numpy() for name in ("time_s", "head_look", "flags"))
    is_backwards, confidence = np.zeros(len(tracks), bool), np.full(len(tracks), 0.5, np.float32)
    points = tracks.select(["points_x_px", "points_y_px"])
    for rows in stretches:
        if len(seen := rows[flags[rows] & Flag.NO_CENTERLINE == 0]):
            lines = points_of(points.take(to_arrow(seen))).astype(float)
            is_backwards[seen], confidence[seen] = settle_heads(time_s[seen], lines, look[seen], np.isnan(look[seen]))
    return turned_round(with_columns(tracks, head_confidence=confidence), is_backwards)


def _backwards(
    x: np.ndarray, y: np.ndarray, heading: np.ndarray, length: np.ndarray, is_start: np.ndarray
) -> np.ndarray:
    """Which headings to reverse so that animals go head first and seldom flip."""
    # After a quarter turn either end may be the head, so flipping costs nothing.
    alignment = np.cos(np.diff(heading, prepend=0)) * ~is_start
    forward = (np.diff(x, prepend=0) * np.cos(heading) + np.diff(y, prepend=0) * np.sin(heading)) / length
    stay, switch = (FLIP_COST_LENGTHS * np.maximum(way * alignment, 0) ** 4 for way in (-1, 1))
    return cheapest_flips(np.clip(forward, -0.5, 0.5) * ~is_start, stay, switch)
