"""A frame as a network sees it: in its colours, at its scale, and only the part that is asked for."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ...core.image import Image

_TO_RGB = np.array([(1, 0, 1.402), (1, -0.344136, -0.714136), (1, 1.772, 0)], np.float32)


class Canvas(NamedTuple):
    image: Image
    zoom: float
    """From the frame to the size at which the model's training frames showed the animals."""
    is_bgr: bool

    def size(self, scale: float) -> tuple[int, int]:
        """Its width and height for a network that shrinks its input by `scale`."""
        return max(int(self.image.format.width * self.zoom * scale), 1), max(
            int(self.image.format.height * self.zoom * scale), 1
        )

    def to_frame(self, points: np.ndarray) -> np.ndarray:
        return points if self.zoom == 1 else (points + 0.5) / self.zoom - 0.5

    def from_frame(self, points_px: np.ndarray) -> np.ndarray:
        return points_px if self.zoom == 1 else (points_px + 0.5) * self.zoom - 0.5

    def cut(self, left: int, top: int, scale: float, is_antialiased: bool, out: np.ndarray) -> None:
        """Fill `out`, as channel, row and column, with the scaled canvas from a corner on. Beyond the frame is 0."""
        (width, height), factor, size = self.size(scale), self.zoom * scale, self.image.format
        x0, y0, x1, y1 = max(left, 0), max(top, 0), min(left + out.shape[2], width), min(top + out.shape[1], height)
        if (x1 - x0, y1 - y0) != out.shape[:0:-1]:
            out[:] = 0
        if x1 <= x0 or y1 <= y0:
            return
        margin = 0 if factor == 1 else math.ceil(1 / factor) + 1
        u0, v0 = (max(math.floor(edge / factor) - margin, 0) for edge in (x0, y0))
        u1, v1 = min(math.ceil(x1 / factor) + margin, size.width), min(math.ceil(y1 / factor) + margin, size.height)
        blur = factor if is_antialiased else self.zoom
        for plane, target in zip(self._planes(u0, v0, u1, v1, len(out)), out, strict=True):
            if blur < 1:  # With the bilinear step that follows, this is the triangle filter of SLEAP's resizing.
                taps = np.maximum(1 - blur * np.abs(np.arange(-int(1 / blur), int(1 / blur) + 1)), 0)
                plane = cv2.sepFilter2D(plane, -1, taps / taps.sum(), taps / taps.sum())
            if factor != 1:
                back = np.array([(1, 0, x0 + 0.5), (0, 1, y0 + 0.5)]) / factor - [(0, 0, u0 + 0.5), (0, 0, v0 + 0.5)]
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                plane = cv2.warpAffine(plane, back, (x1 - x0, y1 - y0), flags=flags, borderMode=cv2.BORDER_REPLICATE)
            target[y0 - top : y1 - top, x0 - left : x1 - left] = plane

    def _planes(self, left: int, top: int, right: int, bottom: int, channels: int) -> list[np.ndarray]:
        """A box of the frame in grey or in three colours, from 0 to 1."""
        size, (luma, *chroma) = self.image.format, self.image.buffers
        level = 2 ** (size.bits - 8)
        spans = (219 * level, 224 * level) if size.video_range else (2**size.bits - 1,) * 2
        grey = luma[top:bottom, left:right].astype(np.float32)
        grey -= size.zero_levels[0]
        grey /= spans[0]
        planes = [grey] * channels
        if channels == 3 and chroma:
            rows, columns = np.arange(top, bottom) >> size.chroma_shift_y, np.arange(left, right) >> size.chroma_shift_x
            blue, red = ((plane[rows][:, columns] - np.float32(size.zero_levels[1])) / spans[1] for plane in chroma)
            planes = [grey + b * blue + r * red for _, b, r in _TO_RGB[:: -1 if self.is_bgr else 1]]
        return [np.clip(plane, 0, 1, out=plane) for plane in planes] if size.video_range or chroma else planes
