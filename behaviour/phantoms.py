"""Telling which of a recording's tracks were no animals, once it is known that they never showed life."""

import numpy as np
import pyarrow as pa

from ..core.config.examples import Example
from ..core.recording.reader import Recording
from ..core.tracks import Flag

LEAST_PRESENCE = 0.5
"""A still animal stays in view, so a still track in under this share of the frames that show the scene is none."""
FAIR_TRAVEL_LENGTHS = 2
"""Once an animal has gone this far, whatever lies beside it has had its chance to move."""


def phantom_rows(tracks: pa.Table, recording: Recording) -> np.ndarray:
    """Which rows of the recording's `tracks` are of a track that never showed life, and that nothing vouches for.

    A count, a keypoint model and a user's example vouch for a track. So does a heap, in which no animal can prove
    itself. A track that stays in view is also kept if a worm's body fits it, or if nothing else got anywhere either.
    """
    track = tracks["track"].to_numpy()
    if recording.manifest.skeleton or not len(track):
        return np.zeros(len(track), bool)
    flags = tracks["flags"].to_numpy()
    presence = np.bincount(track)
    is_animal = np.bincount(track, flags & Flag.UNCONFIRMED == 0) > 0
    if is_animal[presence > 0].all():
        return np.zeros(len(track), bool)
    if recording.manifest.recorded_rig.animal.has_centerline or not _has_any_travelled(tracks, is_animal):
        is_animal |= presence >= LEAST_PRESENCE * _frames_with_scene(recording)
    is_animal |= np.bincount(track, flags & Flag.TOUCHING > 0) > presence / 2
    is_counted = np.array([bool(count) for count in recording.manifest.recorded_rig.counts])
    is_animal[track[is_counted[tracks["arena"].to_numpy()]]] = True
    for given in recording.manifest.rig.get("tracking", {}).get("examples", ()):
        is_animal[track[_rows_at(tracks, Example.model_validate(given))]] = True
    return ~is_animal[track]


def _has_any_travelled(tracks: pa.Table, is_confirmed: np.ndarray) -> bool:
    """Whether any of the tracks that are confirmed came far from where it began."""
    track = tracks["track"].to_numpy()
    numbers, first_rows = np.unique(track, return_index=True)
    start_rows = first_rows[np.searchsorted(numbers, track)]
    x_px = tracks["x_px"].to_numpy()
    y_px = tracks["y_px"].to_numpy()
    travel_px = np.hypot(x_px - x_px[start_rows], y_px - y_px[start_rows])
    return bool(np.any(is_confirmed[track] & (travel_px > FAIR_TRAVEL_LENGTHS * tracks["length_px"].to_numpy())))


def _frames_with_scene(recording: Recording) -> int:
    """How many frames were tracked while the scene was in view."""
    is_shown = ~np.isnan(recording.frames["time_s"].to_numpy())
    for event in recording.events:
        if event.kind in ("scene_gone", "scene_back"):
            is_shown[event.frame :] = event.kind == "scene_back"
    return min(int(is_shown.sum()), recording.manifest.frames_seen - recording.manifest.frames_skipped)


def _rows_at(tracks: pa.Table, example: Example) -> np.ndarray:
    """Which rows lie within their own length of an example. What never moved lies there in any of its frames."""
    distance_px = np.hypot(tracks["x_px"].to_numpy() - example.x_px, tracks["y_px"].to_numpy() - example.y_px)
    return distance_px < tracks["length_px"].to_numpy()
