"""Pictures of simulated ants on a floor with uneven light, dust, reflections, flicker and noise."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..core.arena import Arena, label_arenas
from ..core.config import SimulatedSettings
from ..core.image import Image, ImageFormat
from ..core.jit import kernel, lean_kernel

ANT_LENGTH_MM = 5.0
FLOORS = 7
"""Noise and flicker repeat after this many frames: drawing them afresh would take longer than a frame lasts."""

_BODY = np.array([(0.36, 0.14, 0.11), (0.10, 0.20, 0.085), (-0.26, 0.24, 0.14)])
"""Head, thorax and abdomen, in body lengths: the centre along the body, the half length and the half width."""
_BODY[:, 0] -= np.average(_BODY[:, 0], weights=_BODY[:, 1] * _BODY[:, 2])
_GREY_ANT = (-0.62,)
_ORANGE_ANT = (-0.04, -0.14, 0.12)
"""What an ant adds to each plane, as a share of the floor's brightness. The orange one hardly shows in grey."""


class AntScene:
    def __init__(
        self, settings: SimulatedSettings, arenas: Sequence[Arena], mm_per_px: float, rng: np.random.Generator
    ) -> None:
        self.format = ImageFormat(settings.width, settings.height, settings.bits, settings.colour)
        self._length_px = ANT_LENGTH_MM / mm_per_px
        self._tint = np.array(_ORANGE_ANT if settings.colour else _GREY_ANT)
        self._white = 2**settings.bits - 1
        floor = _paint_floor(self.format, arenas, self._length_px, rng)
        level = self._white / 255
        noise = rng.standard_normal(floor.size + 4096 * FLOORS, np.float32)
        self._floors = np.empty((FLOORS, len(self._tint), *floor.shape), self.format.dtype)
        for index, planes in enumerate(self._floors):
            light = level * (1 + settings.flicker * math.sin(4 * math.pi * index / FLOORS))
            for plane, share, zero in zip(planes, (1, -0.08, 0.1), self.format.zero_levels, strict=False):
                grain = noise[rng.integers(4096 * FLOORS) :][: floor.size].reshape(floor.shape)
                depth = cv2.CV_8U if settings.bits == 8 else cv2.CV_16U
                cv2.addWeighted(floor, light * share, grain, level * settings.noise, zero, plane, depth)
        np.minimum(self._floors, self._white, out=self._floors)
        self._images = [Image.of_planes(self.format, list(planes)) for planes in self._floors]
        self._covered = 0, np.empty(0, np.int64), np.empty(0, self.format.dtype)

    def render(self, number: int, poses_px: np.ndarray) -> Image:
        """The picture with an ant at each row of x, y and heading. It is valid until the next is rendered."""
        index, places, values = self._covered
        _restore(self._floors[index].reshape(-1), places, values)
        index = number % FLOORS
        covered = _draw_ants(self._floors[index], poses_px, _BODY * self._length_px, self._tint, self._white)
        self._covered = index, *covered
        return self._images[index]


def _paint_floor(size: ImageFormat, arenas: Sequence[Arena], ant_px: float, rng: np.random.Generator) -> np.ndarray:
    """The empty scene in 8-bit grey levels."""
    width, height = size.width, size.height
    outlines = [arena.outline_px() for arena in arenas]
    # Ants keep their centres inside the outline, so the wall is drawn beyond the reach of their heads.
    floor, corners = np.full((height, width), 135, np.uint8), [outline.round().astype(np.int32) for outline in outlines]
    for level, reach_px in ((95, 1.7 * ant_px), (170, 1.3 * ant_px)):
        cv2.polylines(floor, corners, True, level, max(1, round(reach_px)), cv2.LINE_AA)
    floor[label_arenas(outlines, width, height) >= 0] = 170
    for x, y, radius, level in rng.uniform((0, 0, 0.02, 60), (width, height, 0.07, 140), (60, 4)):
        cv2.circle(floor, (round(16 * x), round(16 * y)), round(16 * radius * ant_px), level, -1, cv2.LINE_AA, 4)
    for x, y, dx, dy in rng.uniform((0, 0, -2, -2), (width, height, 2, 2), (6, 4)):
        cv2.line(floor, (round(x), round(y)), (round(x + dx * ant_px), round(y + dy * ant_px)), 150, 1, cv2.LINE_AA)

    across, down = np.meshgrid(np.linspace(-1, 1, 160), np.linspace(-1, 1, 100))
    light = 1.05 - 0.15 * (across**2 + down**2) + 0.1 * across
    for x, y in rng.uniform(-0.7, 0.7, (3, 2)):
        light += 0.2 * np.exp(-(((across - x) / 0.1) ** 4) - ((down - y) / 0.06) ** 4)
    return floor * cv2.resize(light.astype(np.float32), (width, height))


@kernel
def _draw_ants(
    planes: np.ndarray, poses_px: np.ndarray, body_px: np.ndarray, tint: np.ndarray, white: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw in place. Returns the flat indices of the pixels that changed, and the values that they had."""
    _, height, width = planes.shape
    reach = np.max(np.abs(body_px[:, 0]) + body_px[:, 1]) + 1
    half_width = np.max(body_px[:, 2]) + 1
    most = len(poses_px) * len(planes) * int((2 * reach + 2) * (2 * half_width + 2))
    places, values, count = np.empty(most, np.int64), np.empty(most, planes.dtype), 0
    for ant in range(len(poses_px)):
        ant_x, ant_y, cos, sin = poses_px[ant, 0], poses_px[ant, 1], np.cos(poses_px[ant, 2]), np.sin(poses_px[ant, 2])
        for y in range(max(0, int(ant_y - reach)), min(height, int(ant_y + reach) + 1)):
            for x in range(max(0, int(ant_x - reach)), min(width, int(ant_x + reach) + 1)):
                along, across = (x - ant_x) * cos + (y - ant_y) * sin, (y - ant_y) * cos - (x - ant_x) * sin
                cover = _cover(along, across, body_px) if abs(across) < half_width else 0.0
                if cover > 0:
                    light = cover * planes[0, y, x]
                    for plane in range(len(planes)):
                        places[count], values[count] = (plane * height + y) * width + x, planes[plane, y, x]
                        count += 1
                        planes[plane, y, x] = min(max(planes[plane, y, x] + tint[plane] * light + 0.5, 0), white)
    return places[:count], values[:count]


@lean_kernel
def _cover(along: float, across: float, body_px: np.ndarray) -> float:
    """The share of a pixel that the body covers, from the pixel's distance to the nearest ellipse."""
    cover = 0.0
    for part in range(len(body_px)):
        if abs(along - body_px[part, 0]) > body_px[part, 1] + 0.5 or abs(across) > body_px[part, 2] + 0.5:
            continue
        u, v = (along - body_px[part, 0]) / body_px[part, 1], across / body_px[part, 2]
        radius = math.sqrt(u * u + v * v)
        slope = math.sqrt((u / body_px[part, 1]) ** 2 + (v / body_px[part, 2]) ** 2)
        cover = max(cover, 0.5 + (1 - radius) * radius / slope if radius > 0.1 else 1.0)
    return min(cover, 1.0)


@kernel
def _restore(pixels: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    # Backwards, because a pixel under two ants is listed twice and its first entry is the floor.
    for index in range(len(places) - 1, -1, -1):
        pixels[places[index]] = values[index]
