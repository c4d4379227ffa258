"""A camera that shows simulated animals, and knows where they truly are."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from ..core.config.arena import Arena
from ..core.config.cameras import SimulatedSettings
from ..core.config.rig import Rig
from ..core.frame import CameraInfo, Frame
from ..core.image import Image
from .cameras.pixel_formats import PixelFormat
from .pacing import Pacer
from .protocols import Device
from .simulation.scenes import STAGE_SCENES, scene_of_animal, scene_of_model
from .simulation.sensor import Sensor


class SimulatedCamera:
    """Shows `count` animals in each arena. One seed always gives the same frames.

    The scene is that of `animal` or, without one, that of the `model` of behaviour, such as worms for a `CrawlModel`.
    Unless the camera is `paced`, frames come as fast as they are asked for.
    """

    def __init__(
        self,
        settings: SimulatedSettings,
        arenas: Sequence[Arena] = (),
        count: int | None = None,
        *,
        animal: str | None = None,
        model: object | None = None,
        paced: bool = True,
        is_on_stage: bool = False,
    ) -> None:
        scene_type = scene_of_animal(animal) if animal else scene_of_model(model)
        pixel_format = PixelFormat.named(settings.pixel_format) if settings.pixel_format else None
        self._sensor = None
        if pixel_format:
            settings = settings.model_copy(update={"bits": pixel_format.bits})
            self._sensor = Sensor(pixel_format, settings.width, settings.height)
        if is_on_stage:
            scene_type = STAGE_SCENES[animal or ""]
        self.view_mm_at: Callable[[float], complex] | None = None
        """A simulated stage sets this: the view's place by the host's clock, or by the camera's if it is not paced."""
        self.scene = scene_type(settings, arenas, count, model)
        self._paced = paced
        self._fps = settings.fps
        self._exposure = settings.exposure
        self.info = CameraInfo(
            name=self.scene.name,
            format=self._sensor.format if self._sensor else self.scene.format,
            fps=settings.fps,
            clock="camera",
            mm_per_px=self.scene.mm_per_px,
            arenas=self.scene.arenas,
        )
        self._picture(0)  # Compiles the drawing before the clock starts.

    @classmethod
    def open(cls, rig: Rig) -> Self:
        assert isinstance(rig.camera, SimulatedSettings)
        return cls(
            rig.camera, rig.arenas, rig.tracking.count, animal=rig.tracking.animal, is_on_stage=rig.stage is not None
        )

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        return []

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
            if self.view_mm_at:  # The stage may move until the frame is due, so the frame cannot be drawn before.
                if self._paced:
                    pacer.wait_for(time_s)
                self.scene.move_view(self.view_mm_at(pacer.due_s(time_s) if self._paced else time_s))
            image = self._picture(number)
            if self._paced:
                pacer.wait_for(time_s)
            yield Frame(number, time_s, time.perf_counter_ns(), image)

    def close(self) -> None:
        """There is no device to release."""

    def _picture(self, number: int) -> Image:
        image = self.scene.render(number)
        if self._exposure != 1:
            image = _exposed(image, self._exposure)
        return self._sensor.take(image) if self._sensor else image


def _exposed(image: Image, exposure: float) -> Image:
    """The picture with its brightness multiplied by `exposure`, and clipped at white."""
    white = 2**image.format.bits - 1
    luma = np.minimum(cv2.multiply(image.planes[0], (exposure,)), white)
    return Image.of_planes(image.format, [luma, *image.planes[1:]])
