"""A colour camera's samples as luma and chroma planes, in one pass and without making an RGB picture on the way.

The sums are of whole numbers, and fit into a type twice as wide as a sample, which the kernels call `wide`. They cast
to that type at every step: Numba would otherwise count in 64 bits, and take several times as long.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.jit import lean_kernel

_Cast = Callable[[Any], Any]

_SHIFT = 6
"""Weights are in 64ths. They are close to BT.601's, and keep grey exact and every chroma within its range."""
_GREEN_IN_LUMA = 37


class _Weights(NamedTuple):
    """Of red, or of blue."""

    in_luma: int
    in_chroma: int
    """The factor on its difference from the luma."""


_RED = _Weights(in_luma=19, in_chroma=45)
_BLUE = _Weights(in_luma=8, in_chroma=36)


class _Colours(NamedTuple):
    """The weights of red and blue, in the order in which a kernel meets the two."""

    first: _Weights
    second: _Weights
    neutral: int
    """The chroma of grey."""


def split_mosaic(mosaic: np.ndarray, pattern: str, bits: int, planes: list[np.ndarray]) -> None:
    """Fill a luma plane, and chroma planes of half its width and height, from a Bayer mosaic with even sides.

    `pattern` names the first two pixels, such as RG. Each pixel's missing colours are interpolated bilinearly.
    """
    luma, blue, red = planes
    is_green_first = pattern.startswith("G")
    is_red_in_even_columns = pattern in ("RG", "GB")
    colours, first, second = _in_order(is_red_in_even_columns, bits, blue, red)
    pair_type = f"<u{2 * mosaic.itemsize}"
    _split_mosaic(mosaic.view(pair_type), is_green_first, colours, luma.view(pair_type), first, second)


def split_interleaved(samples: np.ndarray, order: str, bits: int, planes: list[np.ndarray]) -> None:
    """Fill three planes of full size from pixels whose samples are in an `order` such as RGB or BGRa."""
    luma, blue, red = (plane.reshape(-1) for plane in planes)
    colours, first, second = _in_order(order.startswith("R"), bits, blue, red)
    split = _split_fours if order.endswith("a") else _split_threes
    split(samples.reshape(-1), colours, (luma, first, second), _wide_type(bits))


def split_422(samples: np.ndarray, order: str, planes: list[np.ndarray]) -> None:
    """Fill a luma plane, and chroma planes of half its width, from samples in the `order` YUYV or UYVY."""
    luma, blue, red = (plane.reshape(-1) for plane in planes)
    luma_shift = 8 * order.index("Y")
    _split_422(samples.reshape(-1).view("<u2"), luma_shift, luma, blue, red)


def _in_order(
    is_red_first: bool, bits: int, blue: np.ndarray, red: np.ndarray
) -> tuple[_Colours, np.ndarray, np.ndarray]:
    """The weights, and the chroma planes of the first colour and the second."""
    wide = _wide_type(bits)
    neutral = wide(1 << (bits - 1))
    of_red = _Weights(*map(wide, _RED))
    of_blue = _Weights(*map(wide, _BLUE))
    if is_red_first:
        return _Colours(of_red, of_blue, neutral), red, blue
    return _Colours(of_blue, of_red, neutral), blue, red


def _wide_type(bits: int) -> _Cast:
    return np.uint16 if bits == 8 else np.uint32


@lean_kernel
def _rounded(total: int, shift: int, wide: _Cast) -> int:
    """Divide by `2 ** shift`."""
    return wide(wide(total + (1 << (shift - 1))) >> shift)


@lean_kernel
def _luma(first: int, green: int, second: int, colours: _Colours, shift: int, wide: _Cast) -> int:
    weighted = colours.first.in_luma * first + _GREEN_IN_LUMA * green + colours.second.in_luma * second
    return _rounded(weighted, shift, wide)


@lean_kernel
def _chroma(difference: int, weights: _Weights, neutral: int, shift: int, wide: _Cast) -> int:
    return _rounded(wide(weights.in_chroma * wide(difference)) + wide(neutral << shift), shift, wide)


@lean_kernel
def _split_threes(samples: np.ndarray, colours: _Colours, results: tuple[np.ndarray, ...], wide: _Cast) -> None:
    for pixel in range(len(samples) // 3):
        _split_pixel(samples, 3 * pixel, pixel, colours, results, wide)


@lean_kernel
def _split_fours(samples: np.ndarray, colours: _Colours, results: tuple[np.ndarray, ...], wide: _Cast) -> None:
    for pixel in range(len(samples) // 4):
        _split_pixel(samples, 4 * pixel, pixel, colours, results, wide)


@lean_kernel
def _split_pixel(
    samples: np.ndarray, at: int, pixel: int, colours: _Colours, results: tuple[np.ndarray, ...], wide: _Cast
) -> None:
    luma, first, second = results
    first_level = wide(samples[at])
    second_level = wide(samples[at + 2])
    level = _luma(first_level, samples[at + 1], second_level, colours, _SHIFT, wide)
    luma[pixel] = level
    first[pixel] = _chroma(first_level - level, colours.first, colours.neutral, _SHIFT, wide)
    second[pixel] = _chroma(second_level - level, colours.second, colours.neutral, _SHIFT, wide)


@lean_kernel
def _split_422(pixels: np.ndarray, luma_shift: int, luma: np.ndarray, blue: np.ndarray, red: np.ndarray) -> None:
    luma_shift &= 8  # It is 0 or 8. Knowing that, the compiler shifts in 16 bits.
    chroma_shift = luma_shift ^ 8
    for pair in range(len(blue)):
        left = pixels[2 * pair]
        right = pixels[2 * pair + 1]
        luma[2 * pair] = left >> luma_shift
        luma[2 * pair + 1] = right >> luma_shift
        blue[pair] = left >> chroma_shift
        red[pair] = right >> chroma_shift


@lean_kernel
def _split_mosaic(
    pairs: np.ndarray, is_green_first: bool, colours: _Colours, luma: np.ndarray, first: np.ndarray, second: np.ndarray
) -> None:
    """Each element of `pairs` and of `luma` holds two neighbours in a row. The mosaic is mirrored at its edges."""
    last_row = len(pairs) - 1
    last = pairs.shape[1] - 1
    for y in range(len(first)):
        above = abs(2 * y - 1)
        below = last_row - abs(last_row - 2 * y - 2)
        # Read from the bottom up, a cell that begins with green begins with its first colour.
        order = (below, 2 * y + 1, 2 * y, above) if is_green_first else (above, 2 * y, 2 * y + 1, below)
        rows = pairs[order[0]], pairs[order[1]], pairs[order[2]], pairs[order[3]]
        results = luma[order[1]], luma[order[2]], first[y], second[y]
        _split_cell(rows, 0, 0, 1, colours, results)
        for x in range(last - 1):
            _split_cell(rows, x, x + 1, x + 2, colours, results)
        _split_cell(rows, last - 1, last, last, colours, results)


@lean_kernel
def _split_cell(
    rows: tuple[np.ndarray, ...], left: int, x: int, right: int, colours: _Colours, results: tuple[np.ndarray, ...]
) -> None:
    """Convert the 2 × 2 pixels in brackets, where f is the first colour, g is green and s is the second colour.

    above    s00  g01 s02
    top      g10 [f11 g12] f13
    bottom   s20 [g21 s22] g23
    below         f31 g32  f33
    """
    above, top, bottom, below = rows
    top_luma, bottom_luma, first, second = results
    wide = top.dtype.type
    half = np.iinfo(first.dtype).bits
    low = (1 << half) - 1
    s00 = wide(above[left] >> half)
    g01 = wide(above[x] & low)
    s02 = wide(above[x] >> half)
    g10 = wide(top[left] >> half)
    f11 = wide(top[x] & low)
    g12 = wide(top[x] >> half)
    f13 = wide(top[right] & low)
    s20 = wide(bottom[left] >> half)
    g21 = wide(bottom[x] & low)
    s22 = wide(bottom[x] >> half)
    g23 = wide(bottom[right] & low)
    f31 = wide(below[x] & low)
    g32 = wide(below[x] >> half)
    f33 = wide(below[right] & low)

    shift = _SHIFT + 2  # Each colour at each pixel is a sum of four samples.
    y11 = _luma(4 * f11, g01 + g10 + g12 + g21, s00 + s02 + s20 + s22, colours, shift, wide)
    y12 = _luma(2 * (f11 + f13), 4 * g12, 2 * (s02 + s22), colours, shift, wide)
    y21 = _luma(2 * (f11 + f31), 4 * g21, 2 * (s20 + s22), colours, shift, wide)
    y22 = _luma(f11 + f13 + f31 + f33, g12 + g21 + g23 + g32, 4 * s22, colours, shift, wide)
    top_luma[x] = y11 | y12 << half
    bottom_luma[x] = y21 | y22 << half

    # The colours are taken at the cell's centre, so that an edge between two greys gets no coloured fringe.
    luma_sum = wide(y11 + y12 + y21 + y22)
    first_sum = wide(9 * f11 + 3 * (f13 + f31) + f33) >> 2
    second_sum = wide(9 * s22 + 3 * (s02 + s20) + s00) >> 2
    first[x] = _chroma(first_sum - luma_sum, colours.first, colours.neutral, shift, wide)
    second[x] = _chroma(second_sum - luma_sum, colours.second, colours.neutral, shift, wide)
