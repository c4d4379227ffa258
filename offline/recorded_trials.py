"""A recording's tracks as trials."""

from collections.abc import Container, Iterator

import numpy as np

from ..behaviour.walk import Walls
from ..core.recording.reader import Recording
from ..core.tracks import Flag
from .motion.kinematics import part_of, rows_by_track
from .motion.steadying import steadied
from .motion.still_animals import candidates_of, doubts_about
from .trial import Trial


def trials_of_recording(recording: Recording, mm_per_px: float | None = None) -> list[Trial]:
    """A trial for each track that counts as an animal. If the arena moved, positions are put back where it began."""
    candidates = candidates_of(recording, mm_per_px)
    animals = set(candidates) - set(doubts_about(candidates))
    return [trial for _, trial in rows_and_trials(recording, mm_per_px, animals)]


def rows_and_trials(
    recording: Recording, mm_per_px: float | None = None, still_tracks: Container[int] = ()
) -> Iterator[tuple[np.ndarray, Trial]]:
    """A trial for each track that moved and for the `still_tracks`, with the rows that it was made from.

    A track that moved may have sat on debris for a time, so it gives only the stretches in which it was seen to move.
    """
    tracks, scale = recording.tracks, mm_per_px or recording.manifest.mm_per_px
    track, arena, time_s, length, flags = (
        tracks[name].to_numpy() for name in ("track", "arena", "time_s", "length_px", "flags")
    )
    x, y, is_placed, _ = steadied(recording)
    walls = _walls_of(recording, scale or 1.0)
    for rows in rows_by_track(track, np.flatnonzero(is_placed)):
        is_confirmed = part_of(flags, rows) & Flag.UNCONFIRMED == 0
        if is_confirmed.any():
            rows = rows[is_confirmed]
        elif track[rows[0]] not in still_tracks:
            continue
        own = np.column_stack([part_of(x, rows), part_of(y, rows)])
        yield (
            rows,
            Trial(
                name=recording.track_name(int(track[rows[0]])),
                time_s=part_of(time_s, rows),
                xy=own * (scale or 1.0),
                walls=walls[arena[rows[0]]] if walls else None,
                unit="mm" if scale else "px",
                jumps=np.flatnonzero(flags[rows] & Flag.JUMPED),
                body_length=float(np.median(length[rows])) * (scale or 1.0) or None,
                track=int(track[rows[0]]),
            ),
        )


def _walls_of(recording: Recording, scale: float) -> list[Walls]:
    start = recording.last_details("start")
    walls = []
    for arena, outline in zip(recording.manifest.rig["arenas"], start.get("outlines_px", ()), strict=False):
        corners = np.array(outline) * scale
        x, y = corners.mean(axis=0).tolist()
        walls.append(
            Walls(circle_mm=(x, y, arena["circle_px"][2] * scale)) if arena["circle_px"] else Walls((corners,))
        )
    return walls
