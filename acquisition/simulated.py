"""A camera that films simulated ants and knows where they truly are."""

import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np

from ..behaviour.walk import Walker, WalkModel, Walls
from ..core.arena import Arena
from ..core.config import SimulatedSettings
from ..core.frame import CameraInfo, Frame
from .ant_scene import AntScene
from .pacing import Pacer

ARENA_MM = 210.0, 150.0
"""The ant paper's arena, which fills `ARENA_SHARE` of the picture and so sets the scale."""
ARENA_SHARE = 0.9
CHUNK_FRAMES = 64


class SimulatedCamera:
    """Films `count` ants in each arena; with no arenas, in the paper's. A seed gives the same film every time."""

    def __init__(
        self,
        settings: SimulatedSettings,
        arenas: Sequence[Arena] = (),
        count: int | None = None,
        *,
        model: WalkModel | None = None,
        paced: bool = True,
    ) -> None:
        mm_per_px = max(ARENA_MM[0] / settings.width, ARENA_MM[1] / settings.height) / ARENA_SHARE
        width, height = (side_mm / mm_per_px for side_mm in ARENA_MM)
        left, top = (settings.width - 1 - width) / 2, (settings.height - 1 - height) / 2
        arenas = tuple(arenas) or (Arena(rectangle_px=(left, top, width, height)),)
        seeds = np.random.SeedSequence(settings.seed)
        self._scene = AntScene(settings, arenas, mm_per_px, np.random.default_rng(seeds.spawn(1)[0]))
        self._walkers = [
            Walker(model or WalkModel(), _walls(arena, mm_per_px), seed)
            for arena in arenas
            for seed in seeds.spawn(settings.ants if settings.ants is not None else arena.count or count or 1)
        ]
        self._paced, self._fps, self._mm_per_px = paced, settings.fps, mm_per_px
        self._chunk_end = 0
        self._poses_px = np.empty((CHUNK_FRAMES, len(self._walkers), 3))
        self.info = CameraInfo("simulated ants", self._scene.format, settings.fps, "camera", mm_per_px, arenas)
        self.truth_px = self._poses_at(0)
        """A row of x, y and heading for each ant in the latest frame."""
        self._scene.render(0, self.truth_px)  # Compiles the drawing before the clock starts.

    def frames(self) -> Iterator[Frame]:
        pacer = Pacer()
        for number in itertools.count():
            time_s = number / self._fps
            if self._paced and pacer.is_overdue(time_s):
                continue
            self.truth_px = self._poses_at(number)
            image = self._scene.render(number, self.truth_px)
            if self._paced:
                pacer.wait_for(time_s)
            yield Frame(number, time_s, time.perf_counter_ns(), image)

    def close(self) -> None:
        """There is no device to release."""

    def _poses_at(self, number: int) -> np.ndarray:
        while number >= self._chunk_end:
            for index, walker in enumerate(self._walkers):
                walk = walker.advance(np.full(CHUNK_FRAMES, 1 / self._fps))
                self._poses_px[:, index].T[:] = walk.x_mm, walk.y_mm, walk.heading_rad
            self._poses_px[..., :2] /= self._mm_per_px
            self._chunk_end += CHUNK_FRAMES
        return self._poses_px[number % CHUNK_FRAMES].copy()


def _walls(arena: Arena, mm_per_px: float) -> Walls:
    if arena.circle_px:
        x, y, radius = (value * mm_per_px for value in arena.circle_px)
        return Walls(circle_mm=(x, y, radius))
    return Walls(polygons_mm=(arena.outline_px() * mm_per_px,))
