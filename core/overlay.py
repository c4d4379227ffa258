"""Drawing tracks on a picture, for every place that shows them."""

import math
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from .tracks import Flag

TRACK_COLOURS = (
    (0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0), (86, 180, 233), (240, 228, 66)
)  # fmt: skip
"""Okabe and Ito's, which colour-blind readers can tell apart."""
_OUTLINE, _REJECTED = (255, 255, 255), (220, 30, 30)
_ZONE, _MASK = (240, 228, 66), (190, 0, 170)
_BITS = 4
"""OpenCV takes sub-pixel coordinates as integers with this many binary places."""


def track_colour(track: int) -> tuple[int, int, int]:
    return TRACK_COLOURS[track % len(TRACK_COLOURS)]


class Overlay:
    """Draws in place on an RGB picture of any size, in the coordinates of the frame, which is `frame_width` wide."""

    def __init__(self, rgb: np.ndarray, frame_width: int) -> None:
        self.rgb = rgb
        self._scale = rgb.shape[1] / frame_width

    def outlines(self, outlines_px: Iterable[Sequence | np.ndarray]) -> None:
        cv2.polylines(self.rgb, [self._points(line) for line in outlines_px], True, _OUTLINE, 1, cv2.LINE_AA, _BITS)

    def zone(self, name: str, outline_px: Sequence | np.ndarray) -> None:
        cv2.polylines(self.rgb, [points := self._points(outline_px)], True, _ZONE, 1, cv2.LINE_AA, _BITS)
        x, y = (points[points[:, 1].argmin()] >> _BITS).tolist()
        cv2.putText(self.rgb, name[:40], (x + 3, y - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _ZONE, 1, cv2.LINE_AA)

    def mask(self, is_set: np.ndarray) -> None:
        """Tint the pixels of a mask of any size."""
        fitted = cv2.resize(is_set.astype(np.uint8), self.rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
        self.rgb[fitted] = self.rgb[fitted] // 4 + np.array(_MASK, np.uint8)

    def trail(self, track: int, points_px: Sequence | np.ndarray) -> None:
        cv2.polylines(self.rgb, [self._points(points_px)], False, track_colour(track), 1, cv2.LINE_AA, _BITS)

    def animals(self, columns: Mapping[str, Sequence] | np.ndarray) -> None:
        """A ring with a tick for the heading, labelled with the track; `+` if touching and `?` if unconfirmed."""
        names = "track", "x_px", "y_px", "area_px", "heading_rad", "flags"
        for track, x, y, area_px, heading, flags in zip(*(columns[name] for name in names), strict=True):
            colour, radius_px = track_colour(track), self._radius_px(area_px)
            tick = [(x + r * math.cos(heading), y + r * math.sin(heading)) for r in (radius_px, 1.5 * radius_px)]
            cv2.polylines(self.rgb, [self._points(tick)], False, colour, 1, cv2.LINE_AA, _BITS)
            marks = "+" * bool(flags & Flag.TOUCHING) + "?" * bool(flags & Flag.UNCONFIRMED)
            self._ring(x, y, radius_px, colour, f"{track}{marks}")

    def bodies(
        self,
        tracks: Sequence[int],
        x_px: Sequence[Sequence[float]],
        y_px: Sequence[Sequence[float]],
        edges: Sequence[tuple[int, int]] | None = None,
    ) -> None:
        """Each animal's centerline with a dot on its head or, given the `edges` that join them, its keypoints."""
        for track, x, y in zip(tracks, x_px, y_px, strict=True):
            points = np.column_stack([x, y])
            for line in [points] if edges is None else [points[list(edge)] for edge in edges]:
                if np.isfinite(line).all():
                    self.trail(track, line)
            dots = points[:1] if edges is None else points
            for dot in self._points(dots[np.isfinite(dots).all(axis=1)]).tolist():
                cv2.circle(self.rgb, dot, 2 << _BITS, track_colour(track), -1, cv2.LINE_AA, _BITS)

    def rejected(self, x_px: float, y_px: float, area_px: float, reason: str) -> None:
        self._ring(x_px, y_px, self._radius_px(area_px), _REJECTED, reason.replace("_", " "))

    def caption(self, text: str) -> None:
        """White on black, in the top-left corner."""
        (width, height), below = cv2.getTextSize(text := text[:200], cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
        self.rgb[: height + below + 6, : width + 8] //= 3
        cv2.putText(self.rgb, text, (4, height + 3), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _OUTLINE, 1, cv2.LINE_AA)

    def _ring(self, x: float, y: float, radius_px: float, colour: tuple[int, int, int], label: str) -> None:
        centre, corner = self._points([(x, y), (x + 0.8 * radius_px, y - 0.8 * radius_px)]).tolist()
        cv2.circle(self.rgb, centre, round(radius_px * self._scale * 2**_BITS), colour, 1, cv2.LINE_AA, _BITS)
        place = corner[0] >> _BITS, corner[1] >> _BITS
        cv2.putText(self.rgb, label, place, cv2.FONT_HERSHEY_SIMPLEX, 0.4, colour, 1, cv2.LINE_AA)

    def _radius_px(self, area_px: float) -> float:
        return max(1.3 * math.sqrt(area_px), 5 / self._scale)

    def _points(self, points_px: Sequence | np.ndarray) -> np.ndarray:
        return np.round(((np.asarray(points_px) + 0.5) * self._scale - 0.5) * 2**_BITS).astype(np.int32)
