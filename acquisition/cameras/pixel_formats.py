"""GenICam's pixel formats, and turning a camera's bytes into pictures."""

import math
import re
from typing import NamedTuple

import numpy as np

from ...core.errors import RigtrackError
from ...core.image import Image, ImageFormat
from ..ring import CACHE_LINE_BYTES
from .colour_planes import split_422, split_interleaved, split_mosaic
from .unpacking import PACKINGS, Packing

_NAME = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGBa?|BGRa?)(8|10|12|14|16)(p|Packed|)", re.IGNORECASE)
_INTERLEAVED = "RGB", "BGR", "RGBa", "BGRa"
_FAMILIES = "Mono", "BayerRG", "BayerGR", "BayerGB", "BayerBG", *_INTERLEAVED
_FAMILY_OF_422 = {
    "yuv422_8": "YUYV",
    "ycbcr422_8": "YUYV",
    "yuv422_yuyv_packed": "YUYV",
    "yuv422_8_uyvy": "UYVY",
    "ycbcr422_8_cbycry": "UYVY",
    "yuv422packed": "UYVY",
}
"""The formats in which two pixels share their colour, under their standard names and GigE Vision's older ones."""


class PixelFormat(NamedTuple):
    family: str
    """Mono, a mosaic such as BayerRG, or the order of a pixel's samples: RGB, BGRa, YUYV and so on."""
    bits: int
    packing: Packing | None = None
    """None if each sample has one or two bytes to itself."""

    @classmethod
    def named(cls, name: str) -> "PixelFormat":
        """The format with this name, in any letter case."""
        if name.lower() in _FAMILY_OF_422:
            return cls(_FAMILY_OF_422[name.lower()], 8)
        if parts := _NAME.fullmatch(name):
            family = next(known for known in _FAMILIES if known.lower() == parts[1].lower())
            bits = int(parts[2])
            ending = "Packed" if parts[3].lower() == "packed" else parts[3].lower()
            # In GigE Vision's older names for RGB, Packed says only that a pixel's samples lie side by side.
            if not ending or (ending == "Packed" and family in _INTERLEAVED):
                return cls(family, bits)
            if packing := PACKINGS.get(f"{bits}{ending}"):
                return cls(family, bits, packing)
        raise RigtrackError(
            f"The pixel format {name} cannot be read. Set camera.pixel_format to a Mono, Bayer, RGB or BGR format of 8 "
            "to 16 bits, or to YUV422_8."
        )

    @property
    def is_mosaic(self) -> bool:
        return self.family.startswith("Bayer")

    @property
    def is_422(self) -> bool:
        return self.family in _FAMILY_OF_422.values()

    @property
    def samples_per_pixel(self) -> int:
        if self.family in _INTERLEAVED:
            return len(self.family)
        return 2 if self.is_422 else 1

    def bytes_for(self, pixels: int) -> int:
        samples = pixels * self.samples_per_pixel
        if self.packing:
            return self.packing.bytes_for(samples)
        return samples if self.bits == 8 else 2 * samples

    def image_format(self, width: int, height: int) -> ImageFormat:
        """The pictures that are made from it. Their chroma is no finer than the camera's own."""
        shift_x = 1 if self.is_mosaic or self.is_422 else 0
        shift_y = 1 if self.is_mosaic else 0
        if width % 2**shift_x or height % 2**shift_y:
            raise RigtrackError(
                f"Pixels in {self.family} come in pairs, and {width}×{height} px would split one. Give an even "
                "camera.width and camera.height."
            )
        return ImageFormat(width, height, self.bits, self.family != "Mono", shift_x, shift_y)


class Converter:
    """Turns one camera's buffers into pictures. Making one compiles all that it needs, so no frame waits for that."""

    def __init__(self, pixel_format: PixelFormat, width: int, height: int, padding_bytes: int = 0) -> None:
        """Each row is followed by `padding_bytes`. Without any, a packed row may begin in the middle of a byte."""
        self.format = pixel_format.image_format(width, height)
        self.format.check_size()
        self._pixel_format = pixel_format
        if padding_bytes:
            self._runs = height
            self._run_bytes = pixel_format.bytes_for(width)
        else:
            self._runs = 1
            self._run_bytes = pixel_format.bytes_for(width * height)
        self._pitch_bytes = self._run_bytes + padding_bytes
        self.frame_bytes = self._runs * self._pitch_bytes
        self._unpacked = _aligned((height, width * pixel_format.samples_per_pixel), np.dtype(np.uint16))
        self._planes = [_aligned(shape, self.format.dtype) for shape in self.format.plane_shapes]
        self._image = Image.of_planes(self.format, self._planes)
        self.convert(np.zeros(self.frame_bytes, np.uint8))

    def convert(self, buffer: np.ndarray) -> Image:
        """The picture at the start of these bytes. It is valid until the next call, or until the bytes change."""
        pixel_format = self._pixel_format
        samples = self._samples(buffer)
        if pixel_format.family == "Mono":
            return Image.of_planes(self.format, [samples])
        if pixel_format.is_mosaic:
            split_mosaic(samples, pixel_format.family.removeprefix("Bayer"), pixel_format.bits, self._planes)
        elif pixel_format.is_422:
            split_422(samples, pixel_format.family, self._planes)
        else:
            split_interleaved(samples, pixel_format.family, pixel_format.bits, self._planes)
        return self._image

    def _samples(self, buffer: np.ndarray) -> np.ndarray:
        """The samples by row, without padding. The kernels get only read-only input, so each compiles once."""
        if len(buffer) < self.frame_bytes:
            raise RigtrackError(
                f"The camera sends {len(buffer):,} bytes for a picture that takes {self.frame_bytes:,}. Turn its "
                "compression off, or try another camera.pixel_format."
            )
        runs = buffer[: self.frame_bytes].reshape(self._runs, self._pitch_bytes)[:, : self._run_bytes]
        runs.setflags(write=False)
        if packing := self._pixel_format.packing:
            for run, unpacked in zip(runs, self._unpacked.reshape(self._runs, -1), strict=True):
                packing.unpack(run, unpacked)
            samples = self._unpacked.view()
        else:
            samples = np.ascontiguousarray(runs).view(self.format.dtype).reshape(self._unpacked.shape)
        samples.setflags(write=False)
        return samples


def _aligned(shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """An empty array that begins on a line of the processor's cache, so that no vector is written across two."""
    memory = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % CACHE_LINE_BYTES)
