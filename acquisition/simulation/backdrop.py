"""A simulated floor in flickering light and noise, on which animals are drawn and rubbed out again."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ...core.config.cameras import SimulatedSettings
from ...core.image import Image, ImageFormat
from ...core.jit import kernel

FLOORS = 7
"""Noise and flicker repeat after this many frames: drawing them afresh would take longer than a frame lasts."""

Painter = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Draws on the planes in place. Returns the flat indices of the pixels that changed, and the values that they had."""


class Backdrop:
    def __init__(self, settings: SimulatedSettings, floor: np.ndarray, rng: np.random.Generator) -> None:
        """`floor` is the empty scene in 8-bit grey levels."""
        self.format = ImageFormat(settings.width, settings.height, settings.bits, settings.colour)
        self.white = 2**settings.bits - 1
        level = self.white / 255
        noise = rng.standard_normal(floor.size + 4096 * FLOORS, np.float32)
        self._floors = np.empty((FLOORS, len(self.format.plane_shapes), *floor.shape), self.format.dtype)
        for index, planes in enumerate(self._floors):
            light = level * (1 + settings.flicker * math.sin(4 * math.pi * index / FLOORS))
            for plane, share, zero in zip(planes, (1, -0.08, 0.1), self.format.zero_levels, strict=False):
                grain = noise[rng.integers(4096 * FLOORS) :][: floor.size].reshape(floor.shape)
                grain = grain[rng.permutation(len(grain))]  # Or one frame's noise would be another's, shifted.
                depth = cv2.CV_8U if settings.bits == 8 else cv2.CV_16U
                cv2.addWeighted(floor, light * share, grain, level * settings.noise, zero, plane, depth)
        np.minimum(self._floors, self.white, out=self._floors)
        self._images = [Image.of_planes(self.format, list(planes)) for planes in self._floors]
        self._covered = 0, np.empty(0, np.int64), np.empty(0, self.format.dtype)

    def painted(self, number: int, paint: Painter) -> Image:
        """A frame's picture, which is valid until the next is painted."""
        index, places, values = self._covered
        _restore(self._floors[index].reshape(-1), places, values)
        index = number % FLOORS
        self._covered = index, *paint(self._floors[index])
        return self._images[index]


@kernel
def _restore(pixels: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    # Backwards, because a pixel under two animals is listed twice and its first entry is the floor.
    for index in range(len(places) - 1, -1, -1):
        pixels[places[index]] = values[index]
