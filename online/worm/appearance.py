"""What the worms look like, as a survey has learnt it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.appearance import SurveyedAppearance
from ..linking.records import BodySize
from .body import BodyPrior, footprint, link_length_px, typical_prior
from .segmentation import Segmentation
from .shape import Shape

MIN_NEWCOMER_CONTRAST = 0.55
"""As a share of the typical contrast. Old tracks have a worm's shape, but are fainter."""
NEWCOMER_LENGTHS = 0.5, 2.0
"""In typical lengths, which allows for older and younger worms."""
NEWCOMER_SLENDERNESS = 0.7, 1.5
"""Length over width, as a multiple of the typical worm's. Worms of all ages have much the same proportions."""
SAME_SIZE_LOG_RATIO = 0.25
"""Two surveys whose lengths and widths are within about 28% have found the same worms."""
SAME_THRESHOLD_LOG_RATIO = 0.3
"""Two thresholds within about 35% give much the same outlines."""


class WormAppearance(NamedTuple):
    segmentation: Segmentation
    """How the worms are told from the background."""
    typical: BodyPrior
    """A typical worm, the same from either end, lying nowhere in particular."""
    area_px: float
    contrast: float
    seen_moving: bool

    @classmethod
    def of(cls, segmentation: Segmentation, shapes: Sequence[Shape], seen_moving: bool) -> "WormAppearance":
        """The median appearance of the shapes that were found with a segmentation."""
        radii_px = np.median([shape.body[::direction, 2] for shape in shapes for direction in (1, -1)], axis=0)
        typical = typical_prior(radii_px, _median([link_length_px(shape.body) for shape in shapes]))
        length_px = _median([shape.length_px for shape in shapes])
        return cls(
            segmentation=segmentation._replace(width_px=2 * typical.radius_px, length_px=length_px),
            typical=typical,
            area_px=_median([footprint(shape.body)[2] for shape in shapes]),
            contrast=_median([shape.contrast for shape in shapes]),
            seen_moving=seen_moving,
        )

    @property
    def body_size(self) -> BodySize:
        return BodySize(self.area_px, self.segmentation.length_px, self.segmentation.width_px, self.contrast)

    def admits(self, shape: Shape) -> bool:
        """Whether a newcomer could be one of these worms, if older or younger."""
        length = shape.length_px / self.segmentation.length_px
        width = 2 * shape.radius_px / self.segmentation.width_px
        return (
            shape.is_on_background
            and shape.contrast > MIN_NEWCOMER_CONTRAST * self.contrast
            and NEWCOMER_LENGTHS[0] < length < NEWCOMER_LENGTHS[1]
            and NEWCOMER_SLENDERNESS[0] < length / width < NEWCOMER_SLENDERNESS[1]
        )

    def scaled(self, grown: float, brightened: float, moves_threshold: bool) -> "WormAppearance":
        """The appearance of living worms that have grown and brightened by these factors."""
        old = self.segmentation
        segmentation = old._replace(
            threshold=old.threshold * brightened if moves_threshold else old.threshold,
            width_px=old.width_px * grown,
            length_px=old.length_px * grown,
        )
        typical = self.typical._replace(
            body=self.typical.body * grown,
            link_px=self.typical.link_px * grown,
            radius_px=self.typical.radius_px * grown,
        )
        return WormAppearance(
            segmentation=segmentation,
            typical=typical,
            area_px=self.area_px * grown**2,
            contrast=self.contrast * brightened,
            seen_moving=True,
        )

    def has_size_of(self, other: "WormAppearance") -> bool:
        """Whether the worms have the polarity of the other's, and much the same length and width."""
        ours = self.segmentation
        theirs = other.segmentation
        ratios = ours.length_px / theirs.length_px, ours.width_px / theirs.width_px
        return ours.is_dark == theirs.is_dark and all(abs(math.log(ratio)) < SAME_SIZE_LOG_RATIO for ratio in ratios)

    def resembles(self, other: "WormAppearance") -> bool:
        """Whether the worms have the size of the other's, and much the same threshold."""
        ratio = self.segmentation.threshold / other.segmentation.threshold
        return self.has_size_of(other) and abs(math.log(ratio)) < SAME_THRESHOLD_LOG_RATIO

    def describe(self) -> SurveyedAppearance:
        """The appearance in the terms of the rig file."""
        return SurveyedAppearance(
            polarity="dark" if self.segmentation.is_dark else "bright",
            threshold=round(self.segmentation.threshold, 1),
            area_px=round(self.area_px, 1),
            length_px=round(self.segmentation.length_px, 1),
            seen_moving=self.seen_moving,
        )


def _median(values: list[float]) -> float:
    return float(np.median(np.array(values, float)))
