"""A camera that films simulated ants or worms, and knows where they truly are."""

import itertools
import time
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ..behaviour.crawl import CrawlModel
from ..behaviour.walk import WalkModel
from ..core.config.arena import Arena, counts_of
from ..core.config.cameras import SimulatedSettings
from ..core.frame import CameraInfo, Frame
from ..core.image import Image
from .pacing import Pacer
from .simulation.ant_scene import AntScene
from .simulation.worm_scene import WormScene


class SimulatedCamera:
    """Films `count` animals in each arena: worms if `model` is theirs, else ants. A seed always gives the same film."""

    def __init__(
        self,
        settings: SimulatedSettings,
        arenas: Sequence[Arena] = (),
        count: int | None = None,
        *,
        model: WalkModel | CrawlModel | None = None,
        paced: bool = True,
    ) -> None:
        seeds, given = (
            np.random.SeedSequence(settings.seed),
            settings.worms if isinstance(model, CrawlModel) else settings.ants,
        )
        counts = [(own or 1) if given is None else given for own in counts_of(arenas, count)]
        self.scene = scene = (
            WormScene(settings, arenas, counts, seeds, model)
            if isinstance(model, CrawlModel)
            else AntScene(settings, arenas, counts, seeds, model or WalkModel())
        )
        self._paced, self._fps, self._exposure = paced, settings.fps, settings.exposure
        self.info = CameraInfo(scene.name, scene.backdrop.format, settings.fps, "camera", scene.mm_per_px, scene.arenas)
        scene.render(0)  # Compiles the drawing before the clock starts.

    @property
    def truth_px(self) -> np.ndarray:
        """For the latest frame: each ant's x, y and heading, or each worm's centerline."""
        return self.scene.truth_px

    def frames(self) -> Iterator[Frame]:
        pacer = Pacer()
        for number in itertools.count():
            time_s = number / self._fps
            if self._paced and pacer.is_overdue(time_s):
                continue
            image = self.scene.render(number)
            if self._exposure != 1:
                luma = np.minimum(cv2.multiply(image.planes[0], (self._exposure,)), 2**image.format.bits - 1)
                image = Image.of_planes(image.format, [luma, *image.planes[1:]])
            if self._paced:
                pacer.wait_for(time_s)
            yield Frame(number, time_s, time.perf_counter_ns(), image)

    def close(self) -> None:
        """There is no device to release."""
