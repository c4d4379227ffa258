"""The tracks of one input, whatever its kind, with the positions and the speeds that its report rests on."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..motion.kinematics import Steps
from ..motion.still_animals import Candidate
from ..pipeline.footprints import Footprint

TIME_ROUNDING_S = 1e-6
"""A step's ends are worked out from its middle, and may miss the times of their samples by this much."""


class Speeds(NamedTuple):
    """For each sample of a track. A sample that lies in no step has a speed of NaN and a weight of 0."""

    speed: np.ndarray
    weight_s: np.ndarray
    """The sample's share of its step's duration."""


class Pose(NamedTuple):
    """A track's keypoints, its centerline, or else its centre."""

    names: list[str]
    points: np.ndarray
    """As sample, point, and x or y."""
    scores: np.ndarray | None


@dataclass(frozen=True)
class LoadedTrack:
    """One animal, with a sample for each time at which it was seen. Lengths are in its input's `unit`."""

    label: str
    """As the pipeline knows it. It is empty for a file's only animal if the file does not name that."""
    time_s: np.ndarray
    frame: np.ndarray | None
    xy: np.ndarray
    """Rows of x and y, with the movement of the arena or the plate taken out. NaN where that is not known."""
    speeds: Speeds
    metadata: dict[str, str]
    pose: Pose | None = None
    """Only if it was asked for."""
    arena_name: str | None = None
    class_name: str | None = None
    verdict: str | None = None
    """How well its arena was tracked. None for another tracker's file."""
    measures: dict[str, np.ndarray] = field(default_factory=dict)
    """A recording's further columns, by their names in the table."""

    @property
    def name(self) -> str:
        return self.label or "0"


@dataclass(frozen=True)
class LoadedInput:
    name: str
    unit: str
    """Either "px" or "mm"."""
    mm_per_px: float | None
    tracks: list[LoadedTrack]
    """Without those that are excluded."""
    time_s: np.ndarray
    """Every time at which animals were looked for, as far as the input tells."""
    missing: list[str]
    """What the input lacks, in whole sentences."""
    notes: list[str]
    """What was assumed or left out, in whole sentences."""
    footprint: Footprint | None
    """Only if it was asked for."""
    candidates: dict[int, Candidate] = field(default_factory=dict)
    expected_animals: int | None = None

    def scale_to(self, unit: str) -> float | None:
        """What its lengths are multiplied by to be in the unit; None if they cannot be."""
        if unit == self.unit:
            return 1.0
        return self.mm_per_px if unit == "mm" else None


def speeds_at(time_s: np.ndarray, steps: Steps) -> Speeds:
    """Give each sample the speed of the step that it lies in.

    The weights of a step's samples add up to its duration. So the sum of speed times weight is the report's distance,
    and the weighted mean is the report's mean speed, even if some frames are missing.
    """
    starts_s = steps.middle_s - steps.duration_s / 2 - TIME_ROUNDING_S
    first_rows = np.searchsorted(time_s, starts_s)
    counts = np.searchsorted(time_s, starts_s + steps.duration_s) - first_rows
    step = np.repeat(np.arange(len(counts)), counts)
    earlier_samples = np.cumsum(counts) - counts
    rows = first_rows[step] + np.arange(len(step)) - earlier_samples[step]
    speed = np.full(len(time_s), np.nan)
    speed[rows] = (steps.length_px / steps.duration_s)[step]
    weight_s = np.zeros(len(time_s))
    weight_s[rows] = steps.duration_s[step] / counts[step]
    return Speeds(speed, weight_s)
