"""The times during which the scene was covered, replaced or taken away."""

import math
from typing import NamedTuple

import numpy as np

from ...core.recording.reader import Recording


class Absence(NamedTuple):
    start_s: float
    end_s: float
    """The time of the first frame with the scene back, or infinity if it never came back."""


def absences_of(recording: Recording) -> list[Absence]:
    absences = []
    start_s = None
    for event in recording.events:
        if event.kind == "scene_gone" and start_s is None:
            start_s = event.time_s
        elif event.kind == "scene_back" and start_s is not None:
            absences.append(Absence(start_s, event.time_s))
            start_s = None
    if start_s is not None:
        absences.append(Absence(start_s, math.inf))
    return absences


def is_during(absences: list[Absence], time_s: np.ndarray) -> np.ndarray:
    """Which of these times fall into an absence."""
    return np.searchsorted(np.ravel(absences), time_s, "right") % 2 == 1
