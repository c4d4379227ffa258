"""The connected parts of masks, and the boxes around them."""

from typing import NamedTuple

import cv2
import numpy as np

Box = tuple[slice, slice]
"""Rows and columns, so that `picture[box]` is the part of a picture within it."""


class Region(NamedTuple):
    box: Box
    mask: np.ndarray
    """Which pixels of the box belong to the region."""

    @property
    def centre_px(self) -> tuple[float, float]:
        """The x and y of the middle of the box."""
        rows, columns = self.box
        return (columns.start + columns.stop - 1) / 2, (rows.start + rows.stop - 1) / 2

    def widened(self, margin: int, shape: tuple[int, ...]) -> "Region":
        """The same pixels in a box that is wider on all sides, as far as a picture of this shape allows."""
        rows, columns = self.box
        wider_rows, wider_columns = widen(self.box, margin, shape)
        mask = cv2.copyMakeBorder(
            self.mask.view(np.uint8),
            top=rows.start - wider_rows.start,
            bottom=wider_rows.stop - rows.stop,
            left=columns.start - wider_columns.start,
            right=wider_columns.stop - columns.stop,
            borderType=cv2.BORDER_CONSTANT,
        )
        return Region((wider_rows, wider_columns), mask.view(bool))

    def trimmed(self) -> "Region":
        """The same pixels in the smallest box."""
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        rows, columns = self.box
        trimmed_rows = slice(rows.start + top, rows.start + top + height)
        trimmed_columns = slice(columns.start + left, columns.start + left + width)
        return Region((trimmed_rows, trimmed_columns), self.mask[top : top + height, left : left + width])

    def enlarged(self, factor: int) -> "Region":
        """The region in a picture of full size, if it was found in one that was shrunk by `factor`."""
        rows, columns = (slice(side.start * factor, side.stop * factor) for side in self.box)
        return Region((rows, columns), self.mask.repeat(factor, axis=0).repeat(factor, axis=1))

    def overlaps(self, other: "Region") -> bool:
        """Whether the boxes of two regions share a pixel."""
        sides = zip(self.box, other.box, strict=True)
        return all(ours.start < theirs.stop and theirs.start < ours.stop for ours, theirs in sides)

    def touches_edge(self, shape: tuple[int, ...]) -> bool:
        """Whether the region reaches the edge of a picture of this shape."""
        return any(side.start == 0 or side.stop == size for side, size in zip(self.box, shape, strict=True))


def regions(mask: np.ndarray, most: int) -> list[Region]:
    """Up to `most` connected parts of a mask, those with the longest outlines first."""
    contours, hierarchy = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return []
    parents = hierarchy[0, :, 3]
    outlines = [contours[index] for index in np.flatnonzero(parents < 0).tolist()]  # The other contours are holes.
    found = []
    for outline in sorted(outlines, key=len, reverse=True)[:most]:
        left, top, width, height = cv2.boundingRect(outline)
        box = slice(top, top + height), slice(left, left + width)
        found.append(Region(box, connected(mask[box], x=outline[0, 0, 0] - left, y=outline[0, 0, 1] - top)))
    return found


def connected(mask: np.ndarray, x: int, y: int) -> np.ndarray:
    """The part of a mask that is connected to a pixel, by sides or corners."""
    filled_value = 2
    filled = mask.astype(np.uint8)
    if filled[y, x]:
        cv2.floodFill(filled, None, (int(x), int(y)), (filled_value,), flags=8)
    return filled == filled_value


def widen(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    """The box with a margin on all sides, as far as a picture of this shape allows."""
    rows, columns = box
    height, width = shape
    return (
        slice(max(rows.start - margin, 0), min(rows.stop + margin, height)),
        slice(max(columns.start - margin, 0), min(columns.stop + margin, width)),
    )


def dilate(mask: np.ndarray, radius_px: float) -> np.ndarray:
    """The mask grown by a square of this radius, and by at least one pixel."""
    side = 2 * max(1, round(radius_px)) + 1
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)


def erode(mask: np.ndarray, radius_px: float) -> np.ndarray:
    """The mask shrunk by a square of this radius, and by at least one pixel."""
    return ~dilate(~mask, radius_px)


def pixel_rows(mask: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """A row of x, y and contrast for each pixel of a mask."""
    rows, columns = np.nonzero(mask)
    return np.column_stack([columns, rows, contrast[mask]]).astype(np.float32)


def discs_around(places_px: np.ndarray, radius_px: int, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of this shape with a disc around each row of x and y."""
    far_px = 1e6  # A lost track lies farther outside the picture than OpenCV can draw.
    mask = np.zeros(shape, np.uint8)
    for x, y in places_px.round().clip(-far_px, far_px).astype(int).tolist():
        cv2.circle(mask, (x, y), radius_px, (1,), cv2.FILLED)
    return mask.view(bool)
