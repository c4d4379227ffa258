"""How a film's stored pictures become the ones that a player shows, which are the ones that are tracked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import cv2
import numpy as np

from ..image import Image, ImageFormat

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Presentation:
    """The steps from a stored picture to a shown one, in the order in which they are taken.

    A recording keeps them in `camera.features`. One that has none there is in the pixels of the stored picture.
    """

    is_interlaced: bool = False
    """The two fields show different moments, so the upper one is kept and the other is filled in from it."""
    pixel_aspect: float = 1.0
    """A stored pixel's width over its height. The picture's width is scaled by it, and its height stays."""
    is_mirrored: bool = False
    """Left and right are exchanged."""
    rotation_deg: int = 0
    """Clockwise: 0, 90, 180 or 270."""

    @classmethod
    def of_features(cls, features: Mapping[str, Any]) -> Presentation:
        return cls(**{field.name: features[field.name] for field in fields(cls) if field.name in features})

    @classmethod
    def is_in(cls, features: Mapping[str, Any]) -> bool:
        return all(field.name in features for field in fields(cls))

    def features(self) -> dict[str, Any]:
        return asdict(self)

    def shown_format(self, stored: ImageFormat) -> ImageFormat:
        stretched = self._stretched(stored)
        if self.rotation_deg not in (90, 270):
            return stretched
        return stretched._replace(
            width=stretched.height,
            height=stretched.width,
            chroma_shift_x=stretched.chroma_shift_y,
            chroma_shift_y=stretched.chroma_shift_x,
        )

    def apply(self, image: Image) -> Image:
        if self == AS_STORED:
            return image
        shapes = self._stretched(image.format).plane_shapes
        planes = [self._shown_plane(plane, columns) for plane, (_, columns) in zip(image.planes, shapes, strict=True)]
        return Image.of_planes(self.shown_format(image.format), planes)

    def _stretched(self, stored: ImageFormat) -> ImageFormat:
        return stored._replace(width=round(stored.width * self.pixel_aspect))

    def _shown_plane(self, plane: np.ndarray, columns: int) -> np.ndarray:
        if self.is_interlaced:
            plane = plane.copy()
            keep_upper_field(plane)
        if columns != plane.shape[1]:
            interpolation = cv2.INTER_LINEAR if columns > plane.shape[1] else cv2.INTER_AREA
            plane = cv2.resize(plane, (columns, len(plane)), interpolation=interpolation)
        if self.is_mirrored:
            plane = cv2.flip(plane, 1)
        if self.rotation_deg in _ROTATIONS:
            plane = cv2.rotate(plane, _ROTATIONS[self.rotation_deg])
        return plane


AS_STORED = Presentation()


def keep_upper_field(picture: np.ndarray) -> None:
    """Replace each row of the lower field by the mean of its neighbours, in place."""
    picture[1:-1:2] = cv2.addWeighted(picture[:-2:2], 0.5, picture[2::2], 0.5, 0)
    if len(picture) % 2 == 0:
        picture[-1] = picture[-2]
