"""A frame as a network sees it: in its colours, at its scale, and only the part that is asked for."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ...core.image import Image

RGB_PER_CHROMA = np.array([(0, 1.402), (-0.344136, -0.714136), (1.772, 0)], np.float32)
"""What a unit of blue and of red chroma adds to red, green and blue, by BT.601."""
VIDEO_LUMA_SPAN = 219
VIDEO_CHROMA_SPAN = 224
"""A video of limited range uses so many of the levels of 8 bits."""


class _Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class Canvas(NamedTuple):
    """A frame, zoomed so that its animals have the size that they had in the model's training frames.

    The zoomed picture is never made as a whole: `cut` computes the part that a network asks for.
    """

    image: Image
    zoom: float
    is_bgr: bool
    """Whether the model takes blue first."""

    def size(self, scale: float) -> tuple[int, int]:
        """The canvas's width and height for a network that shrinks its input by `scale`."""
        width = int(self.image.format.width * self.zoom * scale)
        height = int(self.image.format.height * self.zoom * scale)
        return max(width, 1), max(height, 1)

    def to_frame(self, points: np.ndarray) -> np.ndarray:
        """Points of the canvas as points of the frame. Whole numbers are the centres of pixels in both."""
        return points if self.zoom == 1 else (points + 0.5) / self.zoom - 0.5

    def from_frame(self, points_px: np.ndarray) -> np.ndarray:
        return points_px if self.zoom == 1 else (points_px + 0.5) * self.zoom - 0.5

    def cut(self, left: int, top: int, out: np.ndarray, *, scale: float = 1.0, is_antialiased: bool = False) -> None:
        """Fill `out`, as channel, row and column, with the scaled canvas from a corner on. Beyond the frame is 0.

        The zoom is always antialiased, and the scale only if the model was trained that way.
        """
        channels, rows, columns = out.shape
        width, height = self.size(scale)
        shown = _Box(max(left, 0), max(top, 0), min(left + columns, width), min(top + rows, height))
        if shown != (left, top, left + columns, top + rows):
            out[:] = 0
        if shown.right <= shown.left or shown.bottom <= shown.top:
            return
        factor = self.zoom * scale
        antialiased_factor = factor if is_antialiased else self.zoom
        source = self._source_box(shown, factor)
        for plane, target in zip(self._planes(source, channels), out, strict=True):
            if antialiased_factor < 1:
                plane = _antialiased(plane, antialiased_factor)
            if factor != 1:
                plane = _resized(plane, source, shown, factor)
            target[shown.top - top : shown.bottom - top, shown.left - left : shown.right - left] = plane

    def _source_box(self, shown: _Box, factor: float) -> _Box:
        """The box of the frame that a box of the scaled canvas is made from, with room for the filters."""
        margin = 0 if factor == 1 else math.ceil(1 / factor) + 1
        return _Box(
            max(math.floor(shown.left / factor) - margin, 0),
            max(math.floor(shown.top / factor) - margin, 0),
            min(math.ceil(shown.right / factor) + margin, self.image.format.width),
            min(math.ceil(shown.bottom / factor) + margin, self.image.format.height),
        )

    def _planes(self, box: _Box, channels: int) -> list[np.ndarray]:
        """A box of the frame in grey or in three colours, from 0 to 1."""
        image_format = self.image.format
        luma, *chroma = self.image.buffers
        grey = luma[box.top : box.bottom, box.left : box.right].astype(np.float32)
        grey -= image_format.zero_levels[0]
        grey /= self._span(VIDEO_LUMA_SPAN)
        planes = [grey] * channels
        if channels == 3 and chroma:
            rows = np.arange(box.top, box.bottom) >> image_format.chroma_shift_y
            columns = np.arange(box.left, box.right) >> image_format.chroma_shift_x
            neutral = np.float32(image_format.zero_levels[1])
            blue, red = ((plane[rows][:, columns] - neutral) / self._span(VIDEO_CHROMA_SPAN) for plane in chroma)
            planes = [grey + per_blue * blue + per_red * red for per_blue, per_red in RGB_PER_CHROMA]
            if self.is_bgr:
                planes.reverse()
        if image_format.video_range or chroma:
            for plane in planes:
                np.clip(plane, 0, 1, out=plane)
        return planes

    def _span(self, video_span: int) -> int:
        """How many levels of the frame's pixels make the whole range."""
        bits = self.image.format.bits
        return video_span * 2 ** (bits - 8) if self.image.format.video_range else 2**bits - 1


def _antialiased(plane: np.ndarray, factor: float) -> np.ndarray:
    """With the bilinear step that follows, this is the triangle filter of SLEAP's resizing."""
    reach = int(1 / factor)
    taps = np.maximum(1 - factor * np.abs(np.arange(-reach, reach + 1)), 0)
    taps /= taps.sum()
    return cv2.sepFilter2D(plane, -1, taps, taps)


def _resized(plane: np.ndarray, source: _Box, shown: _Box, factor: float) -> np.ndarray:
    """The `shown` box of the scaled canvas, interpolated from a plane that holds the `source` box of the frame."""
    to_frame = np.array([(1, 0, shown.left + 0.5), (0, 1, shown.top + 0.5)]) / factor
    to_plane = to_frame - [(0, 0, source.left + 0.5), (0, 0, source.top + 0.5)]
    size = (shown.right - shown.left, shown.bottom - shown.top)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, to_plane, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
