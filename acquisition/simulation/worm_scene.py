"""Pictures of simulated worms that crawl, reverse, rest and coil."""

import math
from collections.abc import Sequence

import numpy as np

from ...behaviour.crawl import Crawler, CrawlModel
from ...behaviour.posture import POINTS
from ...core.config.arena import Arena
from ...core.config.cameras import SimulatedSettings
from ...core.image import Image
from ...core.jit import kernel
from .backdrop import Backdrop
from .scene import Scene, counts_to_simulate
from .worm_plate import paint_plate

WORM_LENGTH_MM = 1.0
WORM_LENGTHS_IN_PICTURE = 6
"""Along the picture's shorter side, unless the settings give a worm's length."""
_ALONG = np.linspace(0, 1, POINTS)
RADII_BL = np.interp(
    _ALONG, (0, 0.02, 0.08, 0.25, 0.55, 0.8, 0.93, 1), (0.008, 0.02, 0.029, 0.038, 0.04, 0.032, 0.019, 0.007)
)
"""The body's radius at each point of the centerline from the head, in body lengths."""
_OPACITY = np.interp(_ALONG, (0, 0.12, 0.18, 0.45, 0.85, 1), (0.62, 0.62, 0.85, 1, 0.85, 0.7))
"""At the same points. The pharynx is clearer than the gut."""
_FLANK_CLEARNESS = 0.3
"""The body is this much less opaque at its flanks, where it is thinner."""
_EDGE_BLUR_PX = 1.4
_BRIGHT_FIELD_ABSORPTION = 0.6
"""The share of the light that an opaque part of the body takes away."""
_DARK_FIELD_SCATTER = 0.5
"""The light that such a part adds, as a share of white."""


class WormScene(Scene):
    """Worms in the rig's arenas or, with none, all over the picture. `truth_px` has their centerlines, head first."""

    name = "simulated worms"
    demo_duration_s = 60
    model_type = CrawlModel

    def __init__(
        self, settings: SimulatedSettings, arenas: Sequence[Arena], count: int | None, model: CrawlModel | None = None
    ) -> None:
        self._length_px = settings.worm_length_px or min(settings.width, settings.height) / WORM_LENGTHS_IN_PICTURE
        self._radii_px = RADII_BL * self._length_px
        self._is_dark_field = settings.dark_field
        self._fps = settings.fps
        self.mm_per_px = WORM_LENGTH_MM / self._length_px
        self.arenas = tuple(arenas)

        seeds = np.random.SeedSequence(settings.seed)
        rng = np.random.default_rng(seeds.spawn(1)[0])
        self._backdrop = Backdrop(settings, paint_plate(settings, self._length_px, rng), rng)
        self.format = self._backdrop.format

        model = model or CrawlModel(irregularity=settings.irregularity, forward_s=settings.forward_s)
        regions = arenas or [Arena(rectangle_px=(0, 0, settings.width, settings.height))]
        self._crawlers = []
        for region, worms in zip(regions, counts_to_simulate(arenas, count, settings.worms), strict=True):
            outline_bl = region.outline_px() / self._length_px
            self._crawlers += [Crawler(model, seed, outline_bl) for seed in seeds.spawn(worms)]
        self.truth_px = np.empty((0, POINTS, 2))
        self.origin_px = np.zeros(2)
        """Where on the plate the picture's origin lies."""
        self.true_states: list[int] = []
        """What each worm is doing in the latest frame."""

    def render(self, number: int) -> Image:
        poses = [crawler.at(number / self._fps) for crawler in self._crawlers]
        centerlines_bl = np.array([centerline for centerline, _ in poses]).reshape(-1, POINTS, 2)
        self.truth_px = centerlines_bl * self._length_px - self.origin_px
        self.true_states = [state for _, state in poses]
        return self._backdrop.painted(number, self._paint)

    def _paint(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _draw_worms(planes[0], self.truth_px, self._radii_px, self._backdrop.white, self._is_dark_field)


@kernel
def _draw_worms(
    luma: np.ndarray, centerlines_px: np.ndarray, radii_px: np.ndarray, white: int, is_dark_field: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the worms on the picture. Return the flat indices of the pixels that changed, and their old values."""
    height, width = luma.shape
    reach = radii_px.max() + 2
    length_px = radii_px.max() / RADII_BL.max()
    most_changes = len(centerlines_px) * int(2 * reach * (length_px + 2 * reach))
    places = np.empty(most_changes, np.int64)
    old_values = np.empty(most_changes, luma.dtype)
    changes = 0
    for centerline in centerlines_px:
        left = math.floor(centerline[:, 0].min() - reach)
        top = math.floor(centerline[:, 1].min() - reach)
        columns = int(centerline[:, 0].max() + reach) - left + 2
        rows = int(centerline[:, 1].max() + reach) - top + 2
        opacity = np.zeros((rows, columns), np.float32)
        _fill_opacity(opacity, centerline - np.array([left, top]), radii_px)
        for y in range(max(top, 0), min(top + rows, height)):
            for x in range(max(left, 0), min(left + columns, width)):
                if opacity[y - top, x - left] > 0:
                    places[changes] = y * width + x
                    old_values[changes] = luma[y, x]
                    changes += 1
                    contrast = _DARK_FIELD_SCATTER * white if is_dark_field else -_BRIGHT_FIELD_ABSORPTION * luma[y, x]
                    rounded = luma[y, x] + contrast * opacity[y - top, x - left] + 0.5
                    luma[y, x] = min(rounded, white)
    return places[:changes], old_values[:changes]


@kernel
def _fill_opacity(opacity: np.ndarray, centerline_px: np.ndarray, radii_px: np.ndarray) -> None:
    """Give each pixel the share of it that one worm covers, times the body's opacity there.

    The body is a chain of segments with round ends, one between each two points of the centerline.
    """
    for segment in range(POINTS - 1):
        x0 = centerline_px[segment, 0]
        y0 = centerline_px[segment, 1]
        x1 = centerline_px[segment + 1, 0]
        y1 = centerline_px[segment + 1, 1]
        length = math.hypot(x1 - x0, y1 - y0)
        reach = max(radii_px[segment], radii_px[segment + 1]) + _EDGE_BLUR_PX / 2
        # The first and the last segment stop at the disc that just reaches the line's tip, so that the body ends there.
        least_share = 0.0
        greatest_share = 1.0
        if segment == 0:
            least_share = min(radii_px[0] / (length + radii_px[0] - radii_px[1]), 1.0)
        if segment == POINTS - 2:
            greatest_share = max(1 - radii_px[-1] / (length + radii_px[-1] - radii_px[-2]), 0.0)
        for y in range(int(min(y0, y1) - reach), int(max(y0, y1) + reach) + 1):
            for x in range(int(min(x0, x1) - reach), int(max(x0, x1) + reach) + 1):
                # The segment's nearest point to the pixel, as a share of the way along it.
                share = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / length**2
                share = min(max(share, least_share), greatest_share)
                distance = math.sqrt((x - x0 - share * (x1 - x0)) ** 2 + (y - y0 - share * (y1 - y0)) ** 2)
                radius = radii_px[segment] + share * (radii_px[segment + 1] - radii_px[segment])
                cover = min(max((radius - distance) / _EDGE_BLUR_PX + 0.5, 0.0), 1.0)
                thickness = 1 - _FLANK_CLEARNESS * min(distance / radius, 1.0) ** 2
                opacity[y, x] = max(opacity[y, x], cover * thickness * _OPACITY[segment])
