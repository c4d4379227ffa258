"""A worm as it is measured in one frame."""

from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    """A fitted body with its centerline and its measures. The trunk is the middle half of the worm."""

    body: np.ndarray
    line: np.ndarray
    """The centerline: `POINTS` rows of x and y from tip to tip."""
    widths_px: np.ndarray
    """The width at each point of the centerline, at half the contrast."""
    length_px: float
    width_px: float
    """The median width of the trunk."""
    radius_px: float
    """The greatest radius, out to the threshold."""
    contrast: float
    """The median contrast of the trunk."""
    head_look: float
    """Positive if the first end is the blunter and clearer, as a head is; about ±0.3 for a plain case."""
    is_on_background: bool
    """False for the edge of something else, which has background on one side only."""

    def reversed(self) -> "Shape":
        """The same worm with its ends exchanged."""
        return self._replace(
            body=self.body[::-1].copy(),
            line=self.line[::-1].copy(),
            widths_px=self.widths_px[::-1].copy(),
            head_look=-self.head_look,
        )
