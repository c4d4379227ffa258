"""Laying views of one place on top of each other, at a size that suits the animals."""

import math
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...core.recording.stills import shrunk
from .backdrop import Differences, differences
from .views import View

MOST_CANVAS_AREA = 3
"""In pictures. A view that would make a canvas larger begins the next."""
MARGIN_BL = 0.2
"""Legs, blur and the error of a good position reach this far beyond a body, in body lengths."""
SMOOTHING_PX = 0.8
"""This is about half the width of the thinnest animal that can be tracked."""
LEAST_CHROMA_CHANGE = 0.4
"""As a share of the change in luma."""
_FRACTION_BITS = 4
"""OpenCV draws to a sixteenth of a pixel."""
_POINTS_WIDTH_BL = 0.25
"""A keypoint model gives no width."""


class _Shape(NamedTuple):
    """A tracked body, in a canvas's pixels."""

    centre: list[float]
    length: float
    width: float
    angle_deg: float
    points: np.ndarray

    def paint(self, picture: np.ndarray, value: int, has_margin: bool) -> None:
        """Paint the body along its points if it has any, and else as an ellipse."""
        extra = 2 * (MARGIN_BL * self.length + 1) if has_margin else 0
        if len(self.points) > 1:
            line = (self.points * (1 << _FRACTION_BITS)).astype(np.int32)
            cv2.polylines(picture, [line], False, value, round(self.width + extra), shift=_FRACTION_BITS)
        else:
            cv2.ellipse(picture, (self.centre, (self.length + extra, self.width + extra), self.angle_deg), value, -1)


class Canvas:
    """Views in common coordinates. Its arrays are indexed by view, row and column."""

    def __init__(self, views: Sequence[View], size_px: tuple[int, int], shrinkage: int) -> None:
        """`size_px` is the camera's width and height."""
        self.views = views
        self.shrinkage = shrinkage
        self._picture_size = size_px[0] // shrinkage, size_px[1] // shrinkage
        corner_px, extent_px = _bounds(views, size_px)
        self.shape = round(extent_px[1]) // shrinkage, round(extent_px[0]) // shrinkage
        self.from_scene = _shrinking(shrinkage) @ _shift(-corner_px)
        self.bodies = np.zeros((len(views), *self.shape), np.uint16)
        """Each tracked body, as its index among its view's animals plus one."""
        self.is_near_body = np.zeros(self.bodies.shape, bool)
        self.is_scene = np.array([not view.is_scene_gone for view in views])
        """For each view, whether the backdrop is taken from it."""
        if not self.is_scene.any():
            self.is_scene[:] = True
        whole = np.ones(self._picture_size[::-1], np.uint8)
        self.is_seen = np.array([self._laid(view, whole, cv2.BORDER_CONSTANT) > 0 for view in views])
        self.places = [transformed(self.from_scene @ view.to_scene, _places_px(view)) for view in views]
        """For each view, its animals' x and y on the canvas."""
        self._shapes = [self._shapes_in(view, places) for view, places in zip(views, self.places, strict=True)]
        for bodies, is_near_body, shapes in zip(self.bodies, self.is_near_body, self._shapes, strict=True):
            for number, shape in enumerate(shapes, start=1):
                shape.paint(bodies, number, has_margin=False)
                shape.paint(is_near_body.view(np.uint8), 1, has_margin=True)

    def differences(self, resting: Container[int], cell_px: float) -> Differences:
        """Each pixel's difference from the backdrop, in the plane in which that is largest.

        The backdrop is not taken from under the `resting` tracks, even in views where the tracker has missed them.
        """
        is_hidden = self.is_near_body | ~self.is_seen | self._resting_places(resting)
        each_plane = []
        for plane in self._telling_planes():
            pictures = np.array([self._picture(view, plane) for view in self.views])
            each_plane.append(
                differences(pictures, is_hidden, self.is_scene, cell_px / self.shrinkage, is_luma=plane == 0)
            )
        found, *others = each_plane
        for other in others:
            is_larger = other.levels > found.levels
            for kept, rival in zip(found, other, strict=True):
                np.copyto(kept, rival, where=is_larger)
        np.copyto(found.levels, 0, where=~self.is_seen)
        return found

    def _telling_planes(self) -> list[int]:
        """Luma, and any chroma plane that changes about as much. Most footage needs only a third of the work so."""
        planes = max(len(view.still.jpegs) for view in self.views)
        if planes == 1:
            return [0]
        views = [view for view, is_scene in zip(self.views, self.is_scene, strict=True) if is_scene]
        fullest = max(range(len(views)), key=lambda index: len(views[index].animals))
        pair = views[fullest], views[(fullest + len(views) // 2) % len(views)]
        changes = []
        for plane in range(planes):
            change = cv2.subtract(*(self._picture(view, plane) for view in pair), dtype=cv2.CV_16S)
            changes.append(int(np.ptp(change)))
        return [plane for plane in range(planes) if changes[plane] >= LEAST_CHROMA_CHANGE * changes[0]]

    def _picture(self, view: View, plane: int) -> np.ndarray:
        picture = cv2.GaussianBlur(shrunk(view.still.plane(plane), *self._picture_size), (3, 3), SMOOTHING_PX)
        return self._laid(view, picture, cv2.BORDER_REPLICATE)

    def _laid(self, view: View, picture: np.ndarray, border: int) -> np.ndarray:
        transform = self.from_scene @ view.to_scene @ np.linalg.inv(_shrinking(self.shrinkage))
        if picture.shape == self.shape and np.allclose(transform, np.eye(3)):
            return picture
        return cv2.warpAffine(picture, transform[:2], self.shape[::-1], borderMode=border)

    def _resting_places(self, resting: Container[int]) -> np.ndarray:
        covered = np.zeros(self.shape, np.uint8)
        shapes = {}
        for view, own_shapes in zip(self.views, self._shapes, strict=True):
            shapes.update(zip(view.animals["track"].tolist(), own_shapes, strict=True))
        for track, shape in shapes.items():
            if track in resting:
                shape.paint(covered, 1, has_margin=True)
        return covered.view(bool)

    def _shapes_in(self, view: View, places: np.ndarray) -> list[_Shape]:
        transform = self.from_scene @ view.to_scene
        animals = view.animals
        lengths = np.maximum(animals["length_px"] / self.shrinkage, 1).tolist()
        widths = np.maximum(widths_px(animals) / self.shrinkage, 1).tolist()
        angles_deg = np.degrees(animals["heading_rad"] + math.atan2(transform[1, 0], transform[0, 0])).tolist()
        lines = [line[np.isfinite(line[:, 0])] for line in transformed(transform, view.points_px)]
        return [_Shape(*fields) for fields in zip(places.tolist(), lengths, widths, angles_deg, lines, strict=True)]


def canvases(views: Sequence[View], size_px: tuple[int, int], shrinkage: int) -> Iterator[Canvas]:
    """One canvas for a scene that stays, and a new one whenever a view that follows an animal has gone far."""
    group: list[View] = []
    for view in views:
        if np.prod(_bounds([*group, view], size_px)[1]) > MOST_CANVAS_AREA * np.prod(size_px) and group:
            yield Canvas(group, size_px, shrinkage)
            group = []
        group.append(view)
    yield Canvas(group, size_px, shrinkage)


def widths_px(animals: np.ndarray) -> np.ndarray:
    return np.where(animals["width_px"] > 0, animals["width_px"], _POINTS_WIDTH_BL * animals["length_px"])


def transformed(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ transform[:2, :2].T + transform[:2, 2]


def _places_px(view: View) -> np.ndarray:
    return np.column_stack([view.animals["x_px"], view.animals["y_px"]])


def _bounds(views: Sequence[View], size_px: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The top left corner of all that the views show of the scene, and its width and height."""
    corners = np.array([(0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 1)]) * (*size_px, 1)
    in_scene = np.array([view.to_scene[:2] for view in views]) @ corners.T
    least = in_scene.min(axis=(0, 2))
    return least, in_scene.max(axis=(0, 2)) - least


def _shift(by: np.ndarray) -> np.ndarray:
    return np.array([(1, 0, by[0]), (0, 1, by[1]), (0, 0, 1)])


def _shrinking(shrinkage: int) -> np.ndarray:
    """From a picture's pixels to those of a smaller copy. Coordinates are of pixels' centres."""
    offset = (1 / shrinkage - 1) / 2
    return np.array([(1 / shrinkage, 0, offset), (0, 1 / shrinkage, offset), (0, 0, 1)])
