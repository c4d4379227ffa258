"""Simulated worms on a plate with no edge, under a view that a stage moves."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...behaviour.crawl import Crawler, CrawlModel
from ...core.config.arena import Arena
from ...core.config.cameras import SimulatedSettings
from ...core.image import Image
from .worm_plate import paint_plate
from .worm_scene import WormScene


class FollowedWormScene(WormScene):
    """The worms start in the middle of the view. The light stays with the camera, and any specks with the plate."""

    def __init__(
        self, settings: SimulatedSettings, arenas: Sequence[Arena], count: int | None, model: CrawlModel | None = None
    ) -> None:
        bare = settings.model_copy(update={"bare": True})
        super().__init__(bare, arenas, count, model)
        model = model or CrawlModel(irregularity=settings.irregularity, forward_s=settings.forward_s)
        seeds = np.random.SeedSequence(settings.seed).spawn(len(self._crawlers))
        self._crawlers = [Crawler(model, seed) for seed in seeds]
        first_line_bl, _ = self._crawlers[0].at(0)
        middle_px = np.array([settings.width, settings.height]) / 2
        self._first_origin_px = first_line_bl.mean(axis=0) * self._length_px - middle_px
        self._specks = None
        """A factor on the bare plate's brightness, which repeats over the plate."""
        if not settings.bare:
            rng = np.random.default_rng(settings.seed)
            self._specks = paint_plate(settings, self._length_px, rng) / paint_plate(bare, self._length_px, rng)
        self.move_view(0j)

    def move_view(self, view_mm: complex) -> None:
        """Put the view this far from where it started."""
        self.origin_px = self._first_origin_px + np.array([view_mm.real, view_mm.imag]) / self.mm_per_px

    def render(self, number: int) -> Image:
        image = super().render(number)
        if self._specks is None:
            return image
        shift = np.column_stack([np.eye(2), -self.origin_px])
        size = self.format.width, self.format.height
        specks = cv2.warpAffine(self._specks, shift, size, borderMode=cv2.BORDER_WRAP)
        luma = np.minimum(image.planes[0] * specks + 0.5, self._backdrop.white).astype(self.format.dtype)
        return Image.of_planes(self.format, [luma, *image.planes[1:]])
