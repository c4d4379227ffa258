"""One animal's path in one experiment: what the analyses take."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..behaviour.walk import Walls

LONGEST_WATCHED_GAP_S = 1.0
"""A longer gap between samples counts as no more than this much time in which the animal was watched."""
_INTERVAL_SAMPLES = 20_000
"""The usual interval is taken from this many samples at the start, which is quick however long the trial is."""


@dataclass(frozen=True)
class Trial:
    """One animal's positions over time."""

    name: str
    time_s: np.ndarray
    """Rising, evenly or not. Where the animal was not seen there is no sample."""
    xy: np.ndarray
    """Rows of x and y, in `unit`."""
    walls: Walls | None = None
    """In `unit`. None if the arena is not known, and `Walls()` if there is none."""
    unit: str = "mm"
    """Either "mm" or "px". In pixels, only the maps and the MSD can be made."""
    jumps: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """The samples at which the track may have passed to another animal."""
    body_length: float | None = None
    track: int | None = None

    @property
    def interval_s(self) -> float:
        """The usual time between samples."""
        if len(self.time_s) < 2:
            return np.inf
        return float(np.median(np.diff(self.time_s[:_INTERVAL_SAMPLES])))

    @property
    def stays_in_place(self) -> bool:
        """Whether the animal never gets a body length from anywhere that it has been."""
        reach = max(np.ptp(self.xy[:, 0]), np.ptp(self.xy[:, 1]))
        return bool(reach <= (self.body_length or 0))

    def watched_s(self) -> np.ndarray:
        """For each sample, how long the animal has been watched up to it, without the long gaps."""
        intervals_s = np.diff(self.time_s, prepend=self.time_s[:1])
        return np.cumsum(np.minimum(intervals_s, max(LONGEST_WATCHED_GAP_S, self.interval_s)))

    def beginning(self, duration_s: float) -> "Trial":
        """The trial as it would be if it had ended once the animal had been watched for so long."""
        end = int(np.searchsorted(self.watched_s(), duration_s, "right"))
        return replace(self, time_s=self.time_s[:end], xy=self.xy[:end], jumps=self.jumps[self.jumps < end])


def body_centre(time_s: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean of an animal's keypoints, given as frame, keypoint, and x or y, with NaN for those that are missing.

    A plain mean would jump when one drops out. So each keypoint that is left gives the centre by its own offset from
    the centre, interpolated between the frames that have all keypoints. Keypoints that are never seen are ignored.
    """
    is_ever_seen = np.isfinite(points).all(axis=2).any(axis=0)
    points = points[:, is_ever_seen]
    is_complete_frame = np.isfinite(points.sum(axis=(1, 2)))
    if not points.size or not is_complete_frame.any():
        return np.full((len(points), 2), np.nan)
    centres = points - _offsets_from_centre(time_s, points, is_complete_frame)
    is_seen = np.isfinite(points).all(axis=2, keepdims=True)
    seen_count = is_seen.sum(axis=1)
    return np.where(is_seen, centres, 0).sum(axis=1) / np.where(seen_count > 0, seen_count, np.nan)


def _offsets_from_centre(time_s: np.ndarray, points: np.ndarray, is_complete_frame: np.ndarray) -> np.ndarray:
    """Each keypoint's offset from the mean of all, measured in the complete frames and interpolated in the others."""
    complete = points[is_complete_frame]
    complete_s = time_s[is_complete_frame]
    known_offsets = (complete - complete.mean(axis=1, keepdims=True)).reshape(len(complete), -1)
    offsets = [np.interp(time_s, complete_s, coordinate) for coordinate in known_offsets.T]
    return np.column_stack(offsets).reshape(points.shape)
