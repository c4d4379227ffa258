"""Parts of the picture: arenas, which hold animals, and zones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from ..errors import RigtrackError
from .settings import Count, Settings

CIRCLE_CORNERS = 180

Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]


class Region(Settings):
    """One rectangle, circle or polygon, in pixels."""

    rectangle_px: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    """Left, top, width and height."""
    circle_px: tuple[Coordinate, Coordinate, Coordinate] | None = None
    """The centre's x and y, and the radius."""
    polygon_px: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=3, max_length=1000)] | None = None
    """The corners' x and y, in order."""

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        shapes = [shape for shape in (self.rectangle_px, self.circle_px, self.polygon_px) if shape is not None]
        if len(shapes) != 1:
            raise ValueError("give exactly one of rectangle_px, circle_px and polygon_px")
        sizes = (self.rectangle_px or self.circle_px or ())[2:]
        if min(sizes, default=1) <= 0 or cv2.contourArea(self.outline_px().astype(np.float32)) < 1:
            raise ValueError("the shape is empty: a width, height or radius is positive, and corners go in order")
        return self

    def outline_px(self) -> np.ndarray:
        """The corners as rows of x and y. A circle is given as a polygon."""
        if self.rectangle_px:
            left, top, width, height = self.rectangle_px
            return np.array([(left, top), (left + width, top), (left + width, top + height), (left, top + height)])
        if self.circle_px:
            x, y, radius = self.circle_px
            angle = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
            return np.column_stack([x + radius * np.cos(angle), y + radius * np.sin(angle)])
        return np.array(self.polygon_px, float)


class Arena(Region):
    name: str | None = None
    count: Count | None = None
    """Animals in this arena, if that differs from `tracking.count`."""


class Zone(Region):
    """A region whose entering and leaving are events."""

    name: Annotated[str, Field(min_length=1, max_length=200)]


def counts_of(arenas: Sequence[Arena], count: int | None) -> list[int | None]:
    """The animals in each arena: its own count, else the rig's. With no arenas the whole picture is one."""
    return [arena.count or count for arena in arenas] or [count]


def label_arenas(outlines_px: Sequence[np.ndarray], width: int, height: int) -> np.ndarray:
    """For each pixel the index of its arena, or -1. With no outlines the whole picture is arena 0."""
    labels = np.full((height, width), -1 if len(outlines_px) else 0, np.int16)
    for index, outline in enumerate(outlines_px):
        cv2.fillPoly(labels, [np.round(outline).astype(np.int32)], index)
    return labels


def check_arenas(arenas: Sequence[Arena], width: int, height: int) -> None:
    """Refuse an arena in which no animal could ever be seen."""
    labels = label_arenas([arena.outline_px() for arena in arenas], width, height)
    bins = len(arenas) + 1  # The first counts the pixels outside every arena.
    pixel_counts = cv2.calcHist([(labels + 1).view(np.uint16)], [0], None, [bins], [0, bins]).ravel()[1:]
    unseen = [arena.name or f"number {index + 1}" for index, arena in enumerate(arenas) if not pixel_counts[index]]
    if unseen:
        raise RigtrackError(
            f"Arena {', '.join(unseen)} lies outside the {width}×{height} px picture or under another arena. "
            "Move it, or remove it."
        )
