"""Noticing in microseconds that the scene has moved, and then finding by how much."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ...core.image import Image
from ...core.jit import kernel
from .pictures import shrink, shrink_factor

CELLS = 7
"""Each of CELLS × CELLS parts of the picture gives at most one landmark of each kind."""
MIN_LANDMARKS = 8
CHANGED_SHARE = 0.4
MIN_FEATURES = 10
LEAST_MOVE_PX = 0.5
"""A smaller move gets no event of its own."""
_SPANS = (0, 2), (2, 0), (0, 8), (8, 0)
"""Rows and columns between a landmark's two pixels: for sharp edges and for soft ones, across and down."""


class Landmarks(NamedTuple):
    """Pairs of pixels on either side of the scene's strongest edges."""

    places: np.ndarray
    """Rows of y, x, and the other pixel's y and x."""
    steps: np.ndarray
    """The difference in luma between the two."""
    kinds: np.ndarray

    @classmethod
    def of(cls, image: Image, gain: float, grey_level: float, is_animal: np.ndarray) -> "Landmarks":
        luma = image.planes[0]
        # Of a million pixels of plain noise, the strongest steps are seven standard deviations.
        noise = float(np.median(np.abs(np.diff(luma[::16].astype(np.float32))))) / gain
        least_step = max(16 * grey_level, 12 * noise)
        stride = shrink_factor(luma.shape, 300_000)
        height, width = ((side - 8) // stride // CELLS for side in luma.shape)
        if not height or not width:
            return cls(np.empty((0, 4), np.int64), np.empty(0), np.empty(0, np.int64))

        def grid(picture: np.ndarray, dy: int = 0, dx: int = 0) -> np.ndarray:
            cells = picture[dy::stride, dx::stride][: CELLS * height, : CELLS * width]
            return cells.reshape(CELLS, height, CELLS, width).swapaxes(1, 2).reshape(CELLS * CELLS, -1)

        here, cell, found = grid(luma).astype(np.float32), np.arange(CELLS * CELLS), []
        for kind, (dy, dx) in enumerate(_SPANS):
            steps = (grid(luma, dy, dx) - here) * ~(grid(is_animal) | grid(is_animal, dy, dx)) / gain
            best = np.abs(steps).argmax(axis=1)
            y, x = stride * (cell // CELLS * height + best // width), stride * (cell % CELLS * width + best % width)
            rows = np.column_stack([y, x, y + dy, x + dx, steps[cell, best], np.full(len(cell), kind)])
            found.append(rows[np.abs(rows[:, 4]) >= least_step])
        rows = np.vstack(found)
        return cls(rows[:, :4].astype(np.int64, order="C"), rows[:, 4].copy(), rows[:, 5].astype(np.int64))

    @property
    def are_enough(self) -> bool:
        return bool(np.bincount(self.kinds, minlength=1).max() >= MIN_LANDMARKS)

    def have_moved(self, image: Image, gains: np.ndarray) -> bool:
        return _have_moved(image.buffers[0], gains, self)


@kernel
def _have_moved(luma: np.ndarray, gains: np.ndarray, marks: Landmarks) -> bool:
    changed, total = np.zeros(len(_SPANS)), np.zeros(len(_SPANS))
    for index in range(len(marks.steps)):
        y, x, other_y, other_x = (
            marks.places[index, 0],
            marks.places[index, 1],
            marks.places[index, 2],
            marks.places[index, 3],
        )
        step = (float(luma[other_y, other_x]) - float(luma[y, x])) / gains[y]
        changed[marks.kinds[index]] += abs(step - marks.steps[index]) > 0.5 * abs(marks.steps[index])
        total[marks.kinds[index]] += 1
    return bool(np.any((total >= MIN_LANDMARKS) & (changed > CHANGED_SHARE * total)))


class View:
    """A small picture of the scene, to which others can be registered."""

    def __init__(self, image: Image, is_animal: np.ndarray | None = None) -> None:
        self._factor = shrink_factor(image.planes[0].shape, 500_000)
        small = shrink(image.planes[0], self._factor)
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(small))
        black = image.format.zero_levels[0]
        scale = 200 / max(mean - black + 2 * deviation, 1)
        self.picture = cv2.convertScaleAbs(small, alpha=scale, beta=-black * scale)
        self._corners: np.ndarray | None = None
        self._last_shift = np.zeros(2, np.float32)
        """The guess that last led to a transform. A scene that keeps moving is still near it."""
        self._is_floor = None if is_animal is None else shrink((~is_animal).view(np.uint8), self._factor)

    def transform_to(self, other: "View") -> np.ndarray | None:
        """The 2×3 shift, turn and zoom that takes this view's pixels to the other's, if the scene agrees on one."""
        if self._corners is None:
            spacing = max(self.picture.shape) / 40
            corners = cv2.goodFeaturesToTrack(self.picture, 150, 0.01, spacing, mask=self._is_floor, blockSize=5)
            self._corners = np.empty((0, 1, 2), np.float32) if corners is None else corners
        if len(self._corners) < MIN_FEATURES:
            return None
        for guess in self._guesses(other):
            if (transform := self._fit(self._corners, other, guess)) is not None:
                self._last_shift = guess
                return transform
        return None

    def _guesses(self, other: "View") -> Iterator[np.ndarray]:
        """The last shift, then the one that best overlays the detail, since optical flow loses specks that move far."""
        yield self._last_shift
        factor = shrink_factor(self.picture.shape, 60_000)
        ours, theirs = (detail_of(view.picture, factor) for view in (self, other))
        yield factor * next(overlaying_shifts(ours, theirs, min(ours.shape) // 3)).round()
        if self._last_shift.any():
            yield np.zeros(2, np.float32)

    def _fit(self, corners: np.ndarray, other: "View", guess: np.ndarray) -> np.ndarray | None:
        moved, is_found, _ = cv2.calcOpticalFlowPyrLK(
            self.picture, other.picture, corners, corners + guess, maxLevel=2, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
        )
        before, after = ((points[is_found.ravel() > 0, 0] + 0.5) * self._factor - 0.5 for points in (corners, moved))
        if len(before) < MIN_FEATURES:
            return None
        transform, agrees = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=0.5 * self._factor)
        agreeing = before[agrees.ravel() > 0] if transform is not None else before[:0]
        if len(agreeing) < max(MIN_FEATURES, len(corners) // 5):
            return None
        # Corners that are all in one place belong to an animal.
        return transform if agreeing.std(axis=0).max() > 0.12 * self._factor * min(self.picture.shape) else None


def detail_of(picture: np.ndarray, factor: int) -> np.ndarray:
    """The picture shrunk, and without its uneven light."""
    small = shrink(picture, factor).astype(np.float32)
    return small - cv2.blur(small, (9, 9))


def overlaying_shifts(ours: np.ndarray, theirs: np.ndarray, reach: int) -> Iterator[np.ndarray]:
    """The x and y, up to `reach`, that take one picture's detail to another's, the likeliest first."""
    likeness = cv2.matchTemplate(np.pad(theirs, reach + 1), ours, cv2.TM_CCORR)
    while True:
        x, y = cv2.minMaxLoc(likeness[1:-1, 1:-1])[3]
        near = likeness[y : y + 3, x : x + 3]
        across, down = ((c - a) / max(4 * b - 2 * a - 2 * c, 1e-9) for a, b, c in (near[1], near[:, 1]))
        yield np.array([x + across - reach, y + down - reach], np.float32)
        cv2.circle(likeness, (x + 1, y + 1), 4, (0.0,), -1)


def travel_px(transform: np.ndarray, width: int, height: int) -> float:
    """The farthest that a transform takes any pixel."""
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)])
    return float(np.linalg.norm(corners @ transform[:, :2].T + transform[:, 2] - corners, axis=1).max())


def warp(picture: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(
        picture, transform, picture.shape[::-1], flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
