"""What the animals look like."""

from typing import NamedTuple

import numpy as np

from ...core.appearance import SurveyedAppearance
from ...core.image import ImageFormat
from ..linking.records import Build

Weights = tuple[float, float, float]
"""The unit vector over luma, Cb and Cr along which an animal exceeds the floor. Pictures are projected on it."""


class Appearance(NamedTuple):
    weights: Weights
    threshold: float
    smoothing_px: int
    """The radius of the box filter that brings the noise well under the threshold."""
    build: Build
    """Its strength is the mean contrast of an animal's pixels."""
    usual_floor: float
    """The brightness of the floor on which dark animals have that contrast."""
    max_lift: float
    """How far their contrast may be scaled up on a dimmer floor, before its noise nears the threshold."""
    seen_moving: bool
    """False for a guess from the look of things that lay still."""

    def resembles(self, other: "Appearance", factor: float) -> bool:
        """Whether it has much the same colour, and a threshold and an area within `factor` of the other's."""
        ratios = np.array([self.threshold / other.threshold, self.build.area_px / other.build.area_px])
        return bool(np.dot(self.weights, other.weights) > 0.7 and np.all(np.abs(np.log(ratios)) < np.log(factor)))

    def describe(self) -> SurveyedAppearance:
        """In the terms of the rig file."""
        return SurveyedAppearance(
            polarity=polarity_of(self.weights),
            threshold=round(self.threshold, 1),
            area_px=round(self.build.area_px, 1),
            length_px=round(self.build.length_px, 1),
            seen_moving=self.seen_moving,
        )


def polarity_of(weights: Weights) -> str:
    return "colour" if any(weights[1:]) else "bright" if weights[0] > 0 else "dark"


def channel_of(weights: Weights, image_format: ImageFormat, appearance: Appearance | None = None) -> np.ndarray:
    """A projection as kernels take it. Only dark animals are lifted: an infinite usual floor holds the lift at 1."""
    black = np.dot(weights, image_format.zero_levels)
    lift = (
        (appearance.usual_floor, appearance.max_lift) if appearance and polarity_of(weights) == "dark" else (np.inf, 1)
    )
    return np.array([*weights, black, image_format.chroma_shift_x, image_format.chroma_shift_y, *lift], np.float32)
