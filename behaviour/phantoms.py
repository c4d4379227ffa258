"""Telling which of a recording's tracks were no animals, once it is known that they never showed life."""

import numpy as np
import pyarrow as pa

from ..core.config.examples import Example
from ..core.recording.reader import Recording
from ..core.tracks import Flag

LEAST_PRESENCE = 0.5
"""A still animal stays in view, so a still track in under this share of the frames that show the scene is none."""


def phantom_rows(tracks: pa.Table, recording: Recording) -> np.ndarray:
    """Which rows of the recording's `tracks` are of a track that never showed life, and that nothing vouches for.

    A count, a keypoint model and a user's example vouch for a track. So does a heap, in which no animal can prove
    itself. A track that stays in view is kept too, though unconfirmed, because it may be a paralysed animal.
    """
    track = tracks["track"].to_numpy()
    if recording.manifest.skeleton or not len(track):
        return np.zeros(len(track), bool)
    flags = tracks["flags"].to_numpy()
    presence = np.bincount(track)
    is_animal = np.bincount(track, flags & Flag.UNCONFIRMED == 0) > 0
    if is_animal[presence > 0].all():
        return np.zeros(len(track), bool)
    is_animal |= presence >= LEAST_PRESENCE * _frames_with_scene(recording)
    is_animal |= np.bincount(track, flags & Flag.TOUCHING > 0) > presence / 2
    is_counted = np.array([bool(count) for count in recording.manifest.recorded_rig.counts])
    is_animal[track[is_counted[tracks["arena"].to_numpy()]]] = True
    for given in recording.manifest.rig.get("tracking", {}).get("examples", ()):
        is_animal[track[_rows_at(tracks, Example.model_validate(given))]] = True
    return ~is_animal[track]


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
