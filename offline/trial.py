"""One animal's path in one experiment: what the analyses take."""

from dataclasses import dataclass, field

import numpy as np

from ..behaviour.walk import Walls


@dataclass(frozen=True)
class Trial:
    name: str
    time_s: np.ndarray
    """Rising, evenly or not. Where the animal was not seen there is no sample."""
    xy: np.ndarray
    """Rows of x and y, in `unit`."""
    walls: Walls | None = None
    """In `unit`. None if the arena is not known, and `Walls()` if there is none."""
    unit: str = "mm"
    """Or "px", for which only maps and the MSD can be made."""
    jumps: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """The samples at which it may have become another animal."""
    body_length: float | None = None
    track: int | None = None

    @property
    def interval_s(self) -> float:
        """The usual time between samples."""
        return float(np.median(np.diff(self.time_s[:20_000]))) if len(self.time_s) > 1 else np.inf


def body_centre(time_s: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean of an animal's keypoints, given as frame, keypoint, and x or y, with NaN for those that are missing.

    A plain mean would jump when one drops out. So each that is left stands for the centre less its own offset from it,
    interpolated between the frames that have all keypoints. Keypoints that are never seen are ignored.
    """
    points = points[:, np.isfinite(points).all(axis=2).any(axis=0)]
    is_seen = np.isfinite(points).all(axis=2, keepdims=True)
    is_whole = np.isfinite(points.sum(axis=(1, 2)))
    if not points.size or not is_whole.any():
        return np.full((len(points), 2), np.nan)
    offsets = (points[is_whole] - points[is_whole].mean(axis=1, keepdims=True)).reshape(is_whole.sum(), -1)
    offsets = np.column_stack([np.interp(time_s, time_s[is_whole], one) for one in offsets.T]).reshape(points.shape)
    count = is_seen.sum(axis=1)
    return np.where(is_seen, points - offsets, 0).sum(axis=1) / np.where(count > 0, count, np.nan)
