"""Positions with the moves of the arena or the camera taken out."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...core.recording.events import LoggedEvent
from ...core.recording.reader import Recording
from ...core.tracks import Flag

MEASURING_S = 0.25
"""Live, a picture that keeps moving is measured at least this often."""


class Steadied(NamedTuple):
    """For each row of a recording's tracks."""

    x_px: np.ndarray
    y_px: np.ndarray
    """Where it would be in the picture as that lay at the start."""
    is_placed: np.ndarray
    """Between a move and its measurement, positions belong to neither the old place nor the new."""
    is_doubtful: np.ndarray
    """Something other than a measured move has disturbed the step to it."""


def transforms_after(events: list[LoggedEvent]) -> np.ndarray:
    """From the first picture to the picture after none, one, two and so on of these events, each as 3×3."""
    steps = (np.vstack([event.details.get("transform", np.eye(2, 3)), (0, 0, 1)]) for event in events)
    return np.array(list(accumulate(steps, lambda sofar, step: step @ sofar, initial=np.eye(3))))


def steadied(recording: Recording) -> Steadied:
    x, y, time_s, flags = (recording.tracks[name].to_numpy() for name in ("x_px", "y_px", "time_s", "flags"))
    is_disturbed = flags & Flag.DISTURBED > 0
    changes = [event for event in recording.events if event.kind in ("scene_moved", "scene_changed")]
    if not changes:
        return Steadied(x, y, ~is_disturbed, is_disturbed)
    back = np.linalg.inv(transforms_after(changes))
    seen_s = np.array([-np.inf, *(event.time_s - event.details.get("age_s", 0) for event in changes)])
    latest = np.searchsorted(seen_s, time_s + 1e-6) - 1
    is_measured = time_s < seen_s[latest] + 1e-6
    moved_s = np.array(
        [
            *(own_s if one.kind == "scene_moved" else np.inf for own_s, one in zip(seen_s[1:], changes, strict=True)),
            np.inf,
        ]
    )
    is_explained = moved_s[latest - is_measured] - time_s < MEASURING_S
    x, y = (row[0][latest] * x + row[1][latest] * y + row[2][latest] for row in np.moveaxis(back, 0, 2)[:2])
    return Steadied(x, y, is_measured | ~is_disturbed, is_disturbed & ~is_explained)
