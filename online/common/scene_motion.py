"""A move of the whole scene across the picture, as every tracker reports it, however it was measured."""

from dataclasses import dataclass

import numpy as np

from ...core.tracks import Event
from ..linking.linker import Linker

MIN_REPORTED_MOVE_PX = 0.5
"""A smaller move is within the error of its measurement, and gets no event of its own."""


@dataclass(frozen=True)
class SceneMotion:
    transform: np.ndarray
    """The 2×3 shift, turn and zoom that takes a place in the picture before the move to its place after."""
    since_s: float
    """The time of the first frame that showed the move. Live, the measurement arrives some frames later."""

    @classmethod
    def of_shift(cls, x_px: float, y_px: float, since_s: float) -> "SceneMotion":
        return cls(np.array([(1, 0, x_px), (0, 1, y_px)]), since_s)

    def after(self, earlier: "SceneMotion") -> "SceneMotion":
        """An earlier move and this one together, at the time of this one."""
        return SceneMotion((as_square(self.transform) @ as_square(earlier.transform))[:2], self.since_s)

    def is_worth_reporting(self, width: int, height: int) -> bool:
        """Whether the move shows anywhere in a picture of this size."""
        return travel_px(self.transform, width, height) >= MIN_REPORTED_MOVE_PX

    def apply_to(self, linker: Linker) -> None:
        """Move the linker's arenas and tracks along with the scene."""
        linker.move(self.transform, self.since_s)

    def event(self, now_s: float) -> Event:
        """The `scene_moved` event, for the frame at `now_s`."""
        return Event("scene_moved", {"transform": self.transform.round(6).tolist(), "age_s": now_s - self.since_s})


def as_square(transform: np.ndarray) -> np.ndarray:
    """A 2×3 transform as the 3×3 matrix that can be multiplied with others."""
    return np.vstack([transform, (0, 0, 1)])


def transformed(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Rows of x and y, taken through a 2×3 transform."""
    return points @ transform[:, :2].T + transform[:, 2]


def travel_px(transform: np.ndarray, width: int, height: int) -> float:
    """The farthest that a 2×3 transform takes any pixel of a picture."""
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)])
    return float(np.linalg.norm(transformed(corners, transform) - corners, axis=1).max())
