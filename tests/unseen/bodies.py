"""Painting an animal: a tube of changing width about its spine, with its legs, wings or tail."""

import cv2
import numpy as np

from .motion import LINKS

_ALONG = np.linspace(0, 1, LINKS + 1)
_SUBPIXEL_BITS = 4
_OPAQUE = 255
_WORM = np.clip(np.minimum(_ALONG / 0.1, (1 - _ALONG) / 0.2), 0.03, 1) ** 0.5
_OVAL = np.sqrt(1 - (2 * _ALONG - 1) ** 2)
PROFILES = {
    "oval": _OVAL,
    "round": _OVAL,
    "fly": _OVAL,
    "ant": np.interp(_ALONG, [0, 0.1, 0.22, 0.36, 0.54, 0.66, 0.8, 0.93, 1], [0, 0.8, 0.3, 0.65, 0.2, 0.8, 1, 0.7, 0]),
    "mouse": np.interp(_ALONG, [0, 0.2, 0.35, 0.7, 0.9, 1], [0.05, 0.65, 0.7, 1, 0.7, 0.1]),
    "fish": np.interp(_ALONG, [0, 0.08, 0.3, 0.65, 1], [0.2, 0.85, 1, 0.45, 0.12]),
}
"""A body's width from head to tail, as a share of the greatest. Worms have a profile in common."""


class Body:
    def __init__(self, recipe, length_px, rng):
        self.length_px = length_px
        self._shape = recipe.shape
        self._radii_px = PROFILES.get(recipe.shape, _WORM) * recipe.width_bl * length_px / 2
        self._opacity = _OPAQUE * rng.uniform(0.85, 1) * np.ones((2, LINKS))
        """Of each link's flanks, and of its middle."""
        if recipe.is_textured:
            self._opacity *= [rng.uniform(0.7, 1, LINKS), rng.uniform(0.35, 1, LINKS)]
        if recipe.is_worm:
            self._opacity *= 0.6 + 0.4 * _WORM[:-1]
        self._is_textured = recipe.is_textured
        self._zoom = 4 if length_px < 40 else 2

    def centre(self, spine):
        """The centroid of the body without its appendages."""
        return np.average(spine, weights=self._radii_px)

    def opacity(self, spine, travel_bl):
        """A patch that is 0 where the animal is not, and the column and row of its top left corner."""
        margin_px = self.length_px * {"mouse": 0.9, "ant": 0.5, "fly": 0.4}.get(self._shape, 0) + self._radii_px.max()
        left = int(np.floor(spine.real.min() - margin_px)) - 1
        top = int(np.floor(spine.imag.min() - margin_px)) - 1
        width = int(spine.real.max() + margin_px) + 3 - left
        height = int(spine.imag.max() + margin_px) + 3 - top
        canvas = np.zeros((height * self._zoom, width * self._zoom), np.uint8)
        spine = (spine - complex(left, top) + 0.5 + 0.5j) * self._zoom - 0.5 - 0.5j
        self._paint_appendages(canvas, spine, travel_bl)
        # OpenCV fills the pixels on a polygon's edge too, which adds half a pixel to each side.
        radii = np.maximum(self._radii_px * self._zoom - 0.5, 0)
        _paint_tube(canvas, spine, radii, self._opacity[0])
        if self._is_textured:
            _paint_tube(canvas, spine, radii / 2, self._opacity[1])
        patch = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
        return patch * np.float32(1 / _OPAQUE), left, top

    def _paint_appendages(self, canvas, spine, travel_bl):
        forwards = spine[0] - spine[-1]
        length = abs(forwards)
        if self._shape == "ant":
            for number, angle_rad in enumerate((0.8, -1.6, 2.4, -0.8, 1.6, -2.4)):
                swing_rad = 0.3 * np.sin(9 * travel_bl + np.pi * (number // 3))
                knee = spine[9] + 0.27 * forwards * np.exp(1j * (angle_rad + swing_rad))
                foot = knee + 0.27 * forwards * np.exp(1j * (1.2 * angle_rad + swing_rad))
                _paint_line(canvas, [spine[9], knee, foot], 0.035 * length, 0.75)
            for side in (1j, -1j):
                _paint_line(canvas, [spine[1], spine[1] + 0.3 * forwards * np.exp(0.7 * side)], 0.02 * length, 0.7)
        elif self._shape == "fly":
            for side in (1j, -1j):
                wing = -forwards * np.exp(side * (0.3 + 0.2 * np.sin(travel_bl)))
                _paint_line(canvas, [spine[9], spine[9] + 0.7 * wing], 0.25 * length, 0.35)
        elif self._shape == "mouse":
            bends_rad = 0.15 * np.arange(8) * np.sin(1.3 * travel_bl)
            tail = spine[-2] - np.r_[0, np.cumsum(0.1 * forwards * np.exp(1j * bends_rad))]
            _paint_line(canvas, tail, 0.045 * length, 0.6)


def _paint_tube(canvas, spine, radii, opacities):
    tangents = np.gradient(spine)
    sideways = 1j * radii * tangents / np.abs(tangents)
    left = spine + sideways
    right = spine - sideways
    quadrilaterals = _fixed_point(np.column_stack([left[:-1], left[1:], right[1:], right[:-1]]))
    for corners, opacity in zip(quadrilaterals, opacities.tolist(), strict=True):
        cv2.fillConvexPoly(canvas, corners, opacity, cv2.LINE_8, _SUBPIXEL_BITS)


def _paint_line(canvas, places, thickness, opacity):
    corners = _fixed_point(np.array(places))
    cv2.polylines(canvas, [corners], False, opacity * _OPAQUE, max(1, round(thickness)), cv2.LINE_8, _SUBPIXEL_BITS)


def _fixed_point(places):
    return np.round(np.stack([places.real, places.imag], axis=-1) * 2**_SUBPIXEL_BITS).astype(np.int32)
