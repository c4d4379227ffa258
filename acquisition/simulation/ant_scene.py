"""Pictures of simulated ants on a floor with uneven light, dust, reflections, flicker and noise."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...behaviour.walk import Walker, WalkModel, Walls
from ...core.config.arena import Arena, label_arenas
from ...core.config.cameras import SimulatedSettings
from ...core.image import Image
from ...core.jit import kernel, lean_kernel
from .backdrop import Backdrop
from .scene import Scene, counts_to_simulate

ANT_LENGTH_MM = 5.0
ARENA_MM = 210.0, 150.0
"""The ant paper's arena, which fills `ARENA_SHARE` of the picture and so sets the scale."""
ARENA_SHARE = 0.9
CHUNK_FRAMES = 64

KEYPOINTS = "head", "thorax", "abdomen"
_BODY = np.array([(0.36, 0.14, 0.11), (0.10, 0.20, 0.085), (-0.26, 0.24, 0.14)])
"""Head, thorax and abdomen, in body lengths: the centre along the body, the half length and the half width."""
_BODY[:, 0] -= np.average(_BODY[:, 0], weights=_BODY[:, 1] * _BODY[:, 2])
_GREY_ANT = (-0.62,)
_ORANGE_ANT = (-0.04, -0.14, 0.12)
"""What an ant adds to each plane, as a share of the floor's brightness. The orange one hardly shows in grey."""


class AntScene(Scene):
    """With no arenas it has the paper's."""

    name = "simulated ants"
    demo_keypoint_model = "simulated_ant"
    model_type = WalkModel

    def __init__(
        self, settings: SimulatedSettings, arenas: Sequence[Arena], count: int | None, model: WalkModel | None = None
    ) -> None:
        model = model or WalkModel()
        seeds = np.random.SeedSequence(settings.seed)
        counts = counts_to_simulate(arenas, count, settings.ants)
        self.mm_per_px = max(ARENA_MM[0] / settings.width, ARENA_MM[1] / settings.height) / ARENA_SHARE
        width, height = (side_mm / self.mm_per_px for side_mm in ARENA_MM)
        left, top = (settings.width - 1 - width) / 2, (settings.height - 1 - height) / 2
        self.arenas = tuple(arenas) or (Arena(rectangle_px=(left, top, width, height)),)
        self._length_px, self._fps = ANT_LENGTH_MM / self.mm_per_px, settings.fps
        self._tint = np.array(_ORANGE_ANT if settings.colour else _GREY_ANT)
        rng = np.random.default_rng(seeds.spawn(1)[0])
        self.backdrop = Backdrop(settings, _paint_floor(settings, self.arenas, self._length_px, rng), rng)
        self.format = self.backdrop.format
        self._walkers = [
            Walker(model, _walls(arena, self.mm_per_px), seed)
            for arena, count in zip(self.arenas, counts, strict=True)
            for seed in seeds.spawn(count)
        ]
        self._chunk_end, self._poses_px = 0, np.empty((CHUNK_FRAMES, len(self._walkers), 3))
        self.truth_px = np.empty((0, 3))
        """A row of x, y and heading for each ant in the latest frame."""

    @property
    def true_keypoints_px(self) -> np.ndarray:
        """The middles of each ant's `KEYPOINTS` in the latest frame, as ant, keypoint, and x or y."""
        axes = np.column_stack([np.cos(self.truth_px[:, 2]), np.sin(self.truth_px[:, 2])])
        return self.truth_px[:, None, :2] + self._length_px * _BODY[:, :1] * axes[:, None]

    def render(self, number: int) -> Image:
        while number >= self._chunk_end:
            for index, walker in enumerate(self._walkers):
                walk = walker.advance(np.full(CHUNK_FRAMES, 1 / self._fps))
                self._poses_px[:, index].T[:] = walk.x_mm, walk.y_mm, walk.heading_rad
            self._poses_px[..., :2] /= self.mm_per_px
            self._chunk_end += CHUNK_FRAMES
        self.truth_px = self._poses_px[number % CHUNK_FRAMES].copy()
        ants = self.truth_px, _BODY * self._length_px, self._tint, self.backdrop.white
        return self.backdrop.painted(number, lambda planes: _draw_ants(planes, *ants))


def _walls(arena: Arena, mm_per_px: float) -> Walls:
    if arena.circle_px:
        x, y, radius = (value * mm_per_px for value in arena.circle_px)
        return Walls(circle_mm=(x, y, radius))
    return Walls(polygons_mm=(arena.outline_px() * mm_per_px,))


def _paint_floor(
    size: SimulatedSettings, arenas: Sequence[Arena], ant_px: float, rng: np.random.Generator
) -> np.ndarray:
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
