"""Things in the samples that may be animals, and what the searches for moving and for still ones share."""

from typing import NamedTuple

import cv2
import numpy as np

from ...common.regions import Region
from ..appearance import BRIGHT, DARK, Weights

MIN_SIGNAL = 8.0
"""How far a candidate must stand out, in standard deviations of the blurred noise. Millions of pixels reach about 5."""
MIN_NOISE_STEPS = 0.5
"""In grey steps. Clean or compressed footage shows no noise, but still changes by a level here and there."""
MAX_BOX_SHARE = 1 / 4
"""A region whose box covers more of the picture is a hand, a shadow or the apparatus."""
MIN_CHROMA_SHARE = 0.7
"""Colour is used when the animals differ from the background in chroma by more than this share of their luma."""
IN_MEDIAN = -1
"""The `sample` of a candidate that lies in the median of the samples, rather than in one of them."""


class Candidate(NamedTuple):
    sample: int
    x: int
    y: int
    """Its strongest pixel."""
    size_px: int
    """The longer side of its box."""
    weight: float
    """How much it counts as evidence, against the others of its search."""
    colour: np.ndarray
    """How it differs from the background in each plane."""


class Candidates(NamedTuple):
    weights: Weights
    """The colour that they share."""
    found: list[Candidate]

    def enlarged(self, factor: int) -> "Candidates":
        """The candidates in pictures of full size, if they were found in ones shrunk by `factor`."""
        middle = factor // 2
        found = [
            one._replace(x=one.x * factor + middle, y=one.y * factor + middle, size_px=one.size_px * factor)
            for one in self.found
        ]
        return Candidates(self.weights, found)


def may_be_whole_animal(region: Region, picture: np.ndarray) -> bool:
    """Whether a region is neither cut by the picture's edge nor too large for the picture."""
    return not region.touches_edge(picture.shape) and region.mask.size <= MAX_BOX_SHARE * picture.size


def weights_for(colour: np.ndarray, noise: np.ndarray, polarity: str | None) -> Weights:
    """The weights that show animals of a colour, given each plane's noise.

    That is luma alone where it will do, since it is sharper and quicker. Otherwise it is the mix with the best ratio of
    signal to noise.
    """
    chroma = colour[1:]
    is_luma_enough = polarity != "colour" and np.linalg.norm(chroma) <= MIN_CHROMA_SHARE * abs(colour[0])
    if is_luma_enough or not chroma.any():
        return BRIGHT if colour[0] > 0 else DARK
    mix = colour / noise**2
    luma, blue, red = (mix / np.linalg.norm(mix)).tolist()
    return luma, blue, red


def blurred(picture: np.ndarray) -> np.ndarray:
    """The picture with less noise, in which animals of a few pixels still show."""
    return cv2.GaussianBlur(picture, (5, 5), 1.0)


def peak_within(picture: np.ndarray, mask: np.ndarray) -> tuple[float, tuple[int, int]]:
    """The highest value of a picture within a mask, and its x and y."""
    _, highest, _, (x, y) = cv2.minMaxLoc(picture, mask.view(np.uint8))
    return highest, (x, y)
