"""Whole-picture operations for the slow side of the tracker, which surveys the scene."""

import math

import cv2
import numpy as np

from ...core.image import Image
from ...core.jit import long_kernel


def grey_level(image: Image) -> float:
    """The step of an 8-bit picture of the same scene. A deep camera often uses only part of its range."""
    if image.format.bits <= 8:
        return 1.0
    return max(1.0, float(np.percentile(image.planes[0][::8, ::8], 99.9)) / 255)


def shrink(picture: np.ndarray, factor: int) -> np.ndarray:
    """Means over blocks. Block `i` is centred on `(i + 0.5) * factor - 0.5`, and a ragged edge is left out."""
    if factor == 1:
        return picture
    rows, columns = picture.shape[0] // factor, picture.shape[1] // factor
    return cv2.resize(picture[: rows * factor, : columns * factor], (columns, rows), interpolation=cv2.INTER_AREA)


def enlarge(small: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `shrink`."""
    large = cv2.resize(small, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    return cv2.copyMakeBorder(large, 0, shape[0] - len(large), 0, shape[1] - large.shape[1], cv2.BORDER_REPLICATE)


def shrink_factor(shape: tuple[int, ...], most_pixels: float) -> int:
    return max(1, min(math.ceil(math.sqrt(shape[0] * shape[1] / most_pixels)), min(shape[:2]) // 16))


def local_floor(picture: np.ndarray, span_px: float) -> np.ndarray:
    """The median over squares of `span_px`, in which whatever is under 0.4 of that long disappears."""
    height, width = picture.shape
    factor = max(1, min(round(span_px / 5), height // 3, width // 3))
    floor = cv2.medianBlur(np.pad(shrink(picture, factor), 2, "reflect"), 5)[2:-2, 2:-2]
    return enlarge(floor, factor, picture.shape)


def smoothed(picture: np.ndarray, passes: int) -> np.ndarray:
    """As the tracker smooths its windows: 3×3 means, so many times over."""
    for _ in range(passes):
        picture = cv2.blur(picture, (3, 3), borderType=cv2.BORDER_REPLICATE)
    return picture


def spread(residuals: np.ndarray, least: float) -> float:
    """The standard deviation of the noise in differences between two pictures, as it is in one; at least `least`.

    Compression leaves most pixels unchanged, so a high quantile is used, unless animals cover so much as to set it.
    """
    flat = residuals.reshape(-1)
    low, high = np.percentile(np.abs(flat[:: len(flat) // 20_000 | 1]), (50, 85)) / (0.674, 1.44) / math.sqrt(2)
    return float(max(min(high, 2 * low + 3 * least), least))


def regions(mask: np.ndarray, most: int) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    """The largest connected parts of a mask, each as its bounding box and its mask within that."""
    contours, nesting = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = [contours[index] for index in np.flatnonzero(nesting[0, :, 3] < 0).tolist()] if contours else []
    found = []
    for contour in sorted(outer, key=len, reverse=True)[:most]:
        left, top, width, height = cv2.boundingRect(contour)
        box = slice(top, top + height), slice(left, left + width)
        found.append((box, connected(mask[box], contour[0, 0, 0] - left, contour[0, 0, 1] - top)))
    return found


def connected(mask: np.ndarray, x: int, y: int) -> np.ndarray:
    """The part of a mask that is connected to a pixel."""
    filled = mask.astype(np.uint8)
    if filled[y, x]:
        cv2.floodFill(filled, None, (int(x), int(y)), (2,), flags=8)
    return filled == 2


def widen(box: tuple[slice, slice], margin: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
    rows, columns = (slice(max(s.start - margin, 0), min(s.stop + margin, n)) for s, n in zip(box, shape, strict=True))
    return rows, columns


def placed(mask: np.ndarray, box: tuple[slice, slice], wider: tuple[slice, slice]) -> np.ndarray:
    """A box's mask within a wider box."""
    margins = [(inner.start - outer.start, outer.stop - inner.stop) for inner, outer in zip(box, wider, strict=True)]
    return cv2.copyMakeBorder(mask.view(np.uint8), *margins[0], *margins[1], cv2.BORDER_CONSTANT).view(bool)


def dilate(mask: np.ndarray, radius_px: float) -> np.ndarray:
    side = 2 * max(1, round(radius_px)) + 1
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)


def touches_edge(box: tuple[slice, slice], shape: tuple[int, ...]) -> bool:
    return any(side.start == 0 or side.stop == size for side, size in zip(box, shape, strict=True))


def pixel_rows(mask: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Rows of x, y and contrast."""
    rows, columns = np.nonzero(mask)
    return np.column_stack([columns, rows, contrast[mask]]).astype(np.float32)


@long_kernel
def median_of(stack: np.ndarray) -> np.ndarray:
    """Each pixel's median over a few pictures. Sorting whole rows at once is some 20 times faster than NumPy."""
    count, height, width = stack.shape
    median, rows = np.empty((height, width), np.float32), np.empty((count, width), np.float32)
    for y in range(height):
        for index in range(count):
            for x in range(width):
                rows[index, x] = stack[index, y, x]
        for sweep in range(count):
            for index in range(sweep % 2, count - 1, 2):
                lower, upper = rows[index], rows[index + 1]
                for x in range(width):
                    lower[x], upper[x] = min(lower[x], upper[x]), max(lower[x], upper[x])
        for x in range(width):
            median[y, x] = rows[count // 2, x]
    return median
