"""What every animal's simulated scene must provide."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from ...core.config.arena import Arena, counts_of
from ...core.config.cameras import SimulatedSettings
from ...core.image import Image, ImageFormat


class Scene(Protocol):
    """Animals that move and are drawn frame by frame. A subclass inherits the defaults that are given here."""

    name: ClassVar[str]
    """The camera's name in a recording."""
    demo_duration_s: ClassVar[float] = 30
    """For how long `rigtrack demo` records, unless it is told."""
    demo_keypoint_model: ClassVar[str | None] = None
    """The folder in `rigtrack.online.keypoints` of a model that was trained on this scene."""
    model_type: ClassVar[type | None] = None
    """The class of the models of behaviour that the scene takes, if it takes any."""

    format: ImageFormat
    mm_per_px: float
    arenas: tuple[Arena, ...]
    """The arenas that were given or, without any, those that the scene has chosen."""
    truth_px: np.ndarray
    """Where each animal is in the latest frame, with one animal along the first axis."""

    def __init__(
        self, settings: SimulatedSettings, arenas: Sequence[Arena], count: int | None, model: Any = None
    ) -> None:
        """Place `count` animals in each arena that has no count of its own. One seed always gives the same pixels."""
        ...

    def render(self, number: int) -> Image:
        """Draw a frame, which is valid until the next is drawn. Numbers never fall, but may be skipped."""
        ...

    def move_view(self, view_mm: complex) -> None:
        """Put the view this far from where it started, as x + iy. Only a scene that is made for a stage can."""
        raise NotImplementedError


def counts_to_simulate(arenas: Sequence[Arena], count: int | None, override: int | None = None) -> list[int]:
    """The number of animals in each arena: `override` if given, else the number that the tracker expects, else 1."""
    expected = counts_of(arenas, count)
    if override is not None:
        return [override] * len(expected)
    return [number or 1 for number in expected]
