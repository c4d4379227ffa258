"""A simulated scene as the bytes that a GenICam camera would send of it."""

import cv2
import numpy as np

from ...core.image import Image
from ...core.jit import lean_kernel
from ..cameras.pixel_formats import Converter, PixelFormat

_CHROMA_WEIGHTS = {"R": (0.0, 1.402), "G": (-0.344136, -0.714136), "B": (1.772, 0.0)}
"""Each colour is the luma plus these shares of Cb and Cr, by BT.601."""
_LOWER_ROW = {"RG": "GB", "GR": "BG", "GB": "RG", "BG": "GR"}
"""Of a Bayer cell, by its upper row."""


class Sensor:
    """Sends each picture in a pixel format, and converts it as it would a real camera's."""

    def __init__(self, pixel_format: PixelFormat, width: int, height: int) -> None:
        self._pixel_format = pixel_format
        self._converter = Converter(pixel_format, width, height)
        self.format = self._converter.format

    def take(self, scene: Image) -> Image:
        return self._converter.convert(sent_bytes(scene, self._pixel_format))


def sent_bytes(image: Image, pixel_format: PixelFormat) -> np.ndarray:
    """A picture in a format of the same bit depth. Any chroma planes must be of the picture's full size."""
    samples = _samples(image, pixel_format).reshape(-1)
    packing = pixel_format.packing
    if packing is None:
        return samples.view(np.uint8)
    if missing := -len(samples) % packing.group_samples:
        samples = np.pad(samples, (0, missing))
    samples.setflags(write=False)
    packed = np.empty(packing.bytes_for(len(samples)), np.uint8)
    if packing.is_gige:
        _pack_gige(samples, pixel_format.bits - 8, packed)
    elif pixel_format.bits == 12:
        _pack_12p(samples, packed)
    else:
        _pack_fours(samples, pixel_format.bits, packed)
    return packed


def _samples(image: Image, pixel_format: PixelFormat) -> np.ndarray:
    """The samples in the order in which they are sent."""
    family = pixel_format.family
    luma, *chroma = image.planes
    if family == "Mono" or (pixel_format.is_mosaic and not chroma):  # Grey is the same through every filter.
        return luma
    if pixel_format.is_mosaic:
        upper = family.removeprefix("Bayer")
        return _filtered(image, upper + _LOWER_ROW[upper])
    if pixel_format.is_422:
        shared = np.full_like(luma, image.format.zero_levels[1])
        for column, plane in enumerate(chroma):
            shared[:, column::2] = cv2.addWeighted(plane[:, ::2], 0.5, plane[:, 1::2], 0.5, 0)
        return cv2.merge([luma, shared] if family == "YUYV" else [shared, luma])
    colours = [_filtered(image, 4 * letter) if chroma else luma for letter in family.removesuffix("a")]
    if family.endswith("a"):
        colours.append(np.full_like(luma, 2**pixel_format.bits - 1))
    return cv2.merge(colours)


def _filtered(image: Image, cell: str) -> np.ndarray:
    """A colour picture as seen through filters that repeat every 2 × 2 pixels. `cell` names the four, row by row."""
    luma, blue, red = image.planes
    cell_weights = np.array([_CHROMA_WEIGHTS[letter] for letter in cell], np.float32).reshape(2, 2, 2)
    columns = np.arange(image.format.width) % 2
    weights = np.ascontiguousarray(cell_weights[:, columns].transpose(0, 2, 1))
    filtered = np.empty_like(luma)
    _mix(luma, blue, red, weights, np.float32(image.format.zero_levels[1]), filtered)
    return filtered


@lean_kernel
def _mix(
    luma: np.ndarray, blue: np.ndarray, red: np.ndarray, weights: np.ndarray, neutral: np.float32, mixed: np.ndarray
) -> None:
    """`weights` is by even or odd row, by Cb or Cr, and by column."""
    white = neutral + neutral - np.float32(1)
    for y in range(len(luma)):
        of_blue = weights[y % 2, 0]
        of_red = weights[y % 2, 1]
        for x in range(luma.shape[1]):
            level = luma[y, x] + of_blue[x] * (blue[y, x] - neutral) + of_red[x] * (red[y, x] - neutral)
            mixed[y, x] = np.int32(min(max(level, np.float32(0)), white) + np.float32(0.5))


@lean_kernel
def _pack_12p(samples: np.ndarray, packed: np.ndarray) -> None:
    for group in range(len(samples) // 2):
        bits = samples[2 * group] | samples[2 * group + 1] << 12
        for byte in range(3):
            packed[3 * group + byte] = bits >> 8 * byte


@lean_kernel
def _pack_fours(samples: np.ndarray, depth: int, packed: np.ndarray) -> None:
    """Four samples of 10 or 14 bits fill whole bytes."""
    group_bytes = depth // 2
    for group in range(len(samples) // 4):
        bits = 0
        for sample in range(4):
            bits |= samples[4 * group + sample] << depth * sample
        for byte in range(group_bytes):
            packed[group_bytes * group + byte] = bits >> 8 * byte


@lean_kernel
def _pack_gige(samples: np.ndarray, low_bits: int, packed: np.ndarray) -> None:
    low = (1 << low_bits) - 1
    for group in range(len(samples) // 2):
        first = samples[2 * group]
        second = samples[2 * group + 1]
        packed[3 * group] = first >> low_bits
        packed[3 * group + 1] = first & low | (second & low) << 4
        packed[3 * group + 2] = second >> low_bits
