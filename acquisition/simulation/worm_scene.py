"""Pictures of simulated worms on a plate with uneven light, eggs, specks and old tracks."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...behaviour.crawl import Crawler, CrawlModel
from ...behaviour.posture import POINTS
from ...core.config.arena import Arena
from ...core.config.cameras import SimulatedSettings
from ...core.image import Image
from ...core.jit import kernel
from .backdrop import Backdrop
from .scene import Scene, counts_to_simulate

WORM_LENGTH_MM = 1.0
_ALONG = np.linspace(0, 1, POINTS)
RADII_BL = np.interp(
    _ALONG, (0, 0.02, 0.08, 0.25, 0.55, 0.8, 0.93, 1), (0.008, 0.02, 0.029, 0.038, 0.04, 0.032, 0.019, 0.007)
)
_OPACITY = np.interp(_ALONG, (0, 0.12, 0.18, 0.45, 0.85, 1), (0.62, 0.62, 0.85, 1, 0.85, 0.7))
"""The pharynx is clearer than the gut."""


class WormScene(Scene):
    name = "simulated worms"
    demo_duration_s = 60
    model_type = CrawlModel

    def __init__(
        self, settings: SimulatedSettings, arenas: Sequence[Arena], count: int | None, model: CrawlModel | None = None
    ) -> None:
        model = model or CrawlModel(irregularity=settings.irregularity, forward_s=settings.forward_s)
        seeds = np.random.SeedSequence(settings.seed)
        counts = counts_to_simulate(arenas, count, settings.worms)
        self._length_px = settings.worm_length_px or min(settings.width, settings.height) / 6
        self.mm_per_px, self.arenas = WORM_LENGTH_MM / self._length_px, tuple(arenas)
        rng = np.random.default_rng(seeds.spawn(1)[0])
        self.backdrop = Backdrop(settings, paint_plate(settings, self._length_px, rng), rng)
        self.format = self.backdrop.format
        self._is_dark_field, self._fps = settings.dark_field, settings.fps
        self._crawlers = [
            Crawler(model, seed, arena.outline_px() / self._length_px)
            for arena, count in zip(
                arenas or [Arena(rectangle_px=(0, 0, settings.width, settings.height))], counts, strict=True
            )
            for seed in seeds.spawn(count)
        ]
        self.truth_px = np.empty((0, POINTS, 2))
        """Each worm's centerline in the latest frame, head first."""
        self.true_states: list[int] = []

    def render(self, number: int) -> Image:
        poses = [crawler.at(number / self._fps) for crawler in self._crawlers]
        self.truth_px = np.array([line for line, _ in poses]).reshape(-1, POINTS, 2) * self._length_px
        self.true_states = [state for _, state in poses]
        body = self.truth_px, RADII_BL * self._length_px, self.backdrop.white, self._is_dark_field
        return self.backdrop.painted(number, lambda planes: _draw_worms(planes[0], *body))


def paint_plate(settings: SimulatedSettings, worm_px: float, rng: np.random.Generator) -> np.ndarray:
    """The empty plate in 8-bit grey levels."""
    size, area_bl = (settings.width, settings.height), settings.width * settings.height / worm_px**2
    clutter = np.zeros(size[::-1], np.uint8)
    along = np.linspace(0, 3, 90)
    for x, y, course in rng.uniform(0, (*size, 2 * math.pi), (min(round(area_bl / 4), 400), 3)):
        track = x + 1j * y + worm_px * along[1] * np.cumsum(np.exp(1j * (course + 0.75 * np.sin(9 * along))))
        points = (16 * np.column_stack([track.real, track.imag])).astype(np.int32)
        cv2.polylines(clutter, [points], False, (14,), max(1, round(0.04 * worm_px)), cv2.LINE_AA, 4)
    for x, y, degrees, scale in rng.uniform((0, 0, 0, 0.3), (*size, 180, 1), (min(round(area_bl), 2000), 4)):
        axes = round(0.4 * scale * worm_px), round(0.25 * scale * worm_px)
        cv2.ellipse(
            clutter, (round(16 * x), round(16 * y)), axes, degrees, 0, 360, (60 + 90 * scale,), -1, cv2.LINE_AA, 4
        )
    across, down = np.meshgrid(np.linspace(-1, 1, 40, dtype="f4"), np.linspace(-1, 1, 40, dtype="f4"))
    light = cv2.resize(1.05 - 0.12 * (across**2 + down**2) + 0.08 * across, size)
    opacity = cv2.GaussianBlur(clutter.astype(np.float32) / 255, (0, 0), 0.6)
    return light * (20 + 130 * opacity if settings.dark_field else 170 * (1 - 0.6 * opacity))


@kernel
def _draw_worms(
    luma: np.ndarray, lines_px: np.ndarray, radii_px: np.ndarray, white: int, is_dark_field: bool
) -> tuple[np.ndarray, np.ndarray]:
    (height, width), reach = luma.shape, radii_px.max() + 2
    most = len(lines_px) * int(2 * reach * (radii_px.max() / RADII_BL.max() + 2 * reach))
    places, values, count = np.empty(most, np.int64), np.empty(most, luma.dtype), 0
    for line in lines_px:
        left, top = math.floor(line[:, 0].min() - reach), math.floor(line[:, 1].min() - reach)
        shade = np.zeros(
            (int(line[:, 1].max() + reach) - top + 2, int(line[:, 0].max() + reach) - left + 2), np.float32
        )
        _shade(shade, line - np.array([left, top]), radii_px)
        for y in range(max(top, 0), min(top + len(shade), height)):
            for x in range(max(left, 0), min(left + shade.shape[1], width)):
                if shade[y - top, x - left] > 0:
                    places[count], values[count] = y * width + x, luma[y, x]
                    change = 0.5 * white if is_dark_field else -0.6 * luma[y, x]
                    luma[y, x], count = min(luma[y, x] + change * shade[y - top, x - left] + 0.5, white), count + 1
    return places[:count], values[:count]


@kernel
def _shade(shade: np.ndarray, line_px: np.ndarray, radii_px: np.ndarray) -> None:
    """How much of each pixel the body covers, times its opacity there, which is least at its flanks."""
    for link in range(POINTS - 1):
        x0, y0, x1, y1 = line_px[link, 0], line_px[link, 1], line_px[link + 1, 0], line_px[link + 1, 1]
        length, reach = math.hypot(x1 - x0, y1 - y0), max(radii_px[link], radii_px[link + 1]) + 0.7
        # The end discs are drawn back, so that the body ends at the line's tips.
        least = min(radii_px[0] / length, 1.0) if link == 0 else 0.0
        greatest = max(1 - radii_px[-1] / length, 0.0) if link == POINTS - 2 else 1.0
        for y in range(int(min(y0, y1) - reach), int(max(y0, y1) + reach) + 1):
            for x in range(int(min(x0, x1) - reach), int(max(x0, x1) + reach) + 1):
                share = min(max(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / length**2, least), greatest)
                distance = math.sqrt((x - x0 - share * (x1 - x0)) ** 2 + (y - y0 - share * (y1 - y0)) ** 2)
                radius = radii_px[link] + share * (radii_px[link + 1] - radii_px[link])
                cover = min(max((radius - distance) / 1.4 + 0.5, 0.0), 1.0)
                depth = 1 - 0.3 * min(distance / radius, 1.0) ** 2
                shade[y, x] = max(shade[y, x], cover * depth * _OPACITY[link])
