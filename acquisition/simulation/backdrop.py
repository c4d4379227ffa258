"""A simulated background in flickering light and noise, on which animals are drawn and rubbed out again."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ...core.config.cameras import SimulatedSettings
from ...core.image import Image, ImageFormat
from ...core.jit import kernel

CYCLE_FRAMES = 7
"""Noise and flicker repeat after this many frames: drawing them afresh would take longer than a frame lasts."""
FLICKERS_PER_CYCLE = 2
NOISE_OFFSETS = 4096 * CYCLE_FRAMES
"""Every plane takes its noise from one long run of random numbers, beginning at one of this many places."""
PLANE_SHARES = 1, -0.08, 0.1
"""The background's luma and its two chroma planes, as shares of its brightness. This gives it a warm colour."""
SUBPIXEL_BITS = 4
SUBPIXELS = 2**SUBPIXEL_BITS
"""OpenCV draws between pixels if it is given coordinates as whole numbers of such parts of a pixel."""

Painter = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Draws on the planes in place. Returns the flat indices of the pixels that changed, and the values that they had."""


class Backdrop:
    """A cycle of noisy backgrounds. Only the pixels under the animals are ever changed, which keeps a frame cheap."""

    def __init__(self, settings: SimulatedSettings, background: np.ndarray, rng: np.random.Generator) -> None:
        """`background` is the empty scene in 8-bit grey levels."""
        self.format = ImageFormat(settings.width, settings.height, settings.bits, settings.colour)
        self.white = 2**settings.bits - 1
        self._cycle = self._noisy_cycle(settings, background, rng)
        self._images = [Image.of_planes(self.format, list(planes)) for planes in self._cycle]
        self._painted_index = 0
        self._covered_places = np.empty(0, np.int64)
        self._covered_values = np.empty(0, self.format.dtype)

    def painted(self, number: int, paint: Painter) -> Image:
        """Rub out the last frame's animals, and return this frame's picture. It is valid until the next is painted."""
        _restore(self._cycle[self._painted_index].reshape(-1), self._covered_places, self._covered_values)
        self._painted_index = number % CYCLE_FRAMES
        self._covered_places, self._covered_values = paint(self._cycle[self._painted_index])
        return self._images[self._painted_index]

    def _noisy_cycle(self, settings: SimulatedSettings, background: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The backgrounds of one cycle, by frame, plane, row and column."""
        grey_step = self.white / 255
        depth = cv2.CV_8U if settings.bits == 8 else cv2.CV_16U
        all_noise = rng.standard_normal(background.size + NOISE_OFFSETS, np.float32)
        cycle = np.empty((CYCLE_FRAMES, len(self.format.plane_shapes), *background.shape), self.format.dtype)
        for index, planes in enumerate(cycle):
            phase = 2 * FLICKERS_PER_CYCLE * math.pi * index / CYCLE_FRAMES
            light = grey_step * (1 + settings.flicker * math.sin(phase))
            for plane, share, zero_level in zip(planes, PLANE_SHARES, self.format.zero_levels, strict=False):
                offset = rng.integers(NOISE_OFFSETS)
                noise = all_noise[offset : offset + background.size].reshape(background.shape)
                noise = noise[rng.permutation(len(noise))]  # Or one frame's noise would be another's, shifted.
                cv2.addWeighted(
                    src1=background,
                    alpha=light * share,
                    src2=noise,
                    beta=grey_step * settings.noise,
                    gamma=zero_level,
                    dst=plane,
                    dtype=depth,
                )
        return np.minimum(cycle, self.white, out=cycle)


@kernel
def _restore(pixels: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    # Backwards, because a pixel under two animals is listed twice and its first entry is the background.
    for index in range(len(places) - 1, -1, -1):
        pixels[places[index]] = values[index]
