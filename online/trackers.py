"""What every tracker does, and how one is chosen."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Protocol

import numpy as np

from ..core.config.rig import Rig, TrackingSettings
from ..core.image import Image, ImageFormat
from ..core.tracks import Observation, Skeleton


class Tracker(Protocol):
    @property
    def skeleton(self) -> Skeleton | None:
        """What its points are called, if they are keypoints."""
        ...

    @property
    def outlines_px(self) -> list[np.ndarray]:
        """The arenas where they are now."""
        ...

    @property
    def appearance(self) -> dict[str, Any] | None:
        """What it has learnt about the animals."""
        ...

    @property
    def is_settled(self) -> bool:
        """Whether it sees all the animals it expects, or has tried a few times to find them."""
        ...

    def prime(self, images: list[Image]) -> None:
        """Learn from pictures spread over a file, so that tracking starts with its first frame."""
        ...

    def masker(self) -> Callable[[Image], tuple[np.ndarray, float]] | None:
        """A function for any thread, which gives the pixels of a frame that stand out and their mean contrast."""
        ...

    def retune(self, settings: TrackingSettings) -> None:
        """Take another polarity, threshold or area within a few frames, and keep the animals' identities."""
        ...

    def step(self, image: Image, time_s: float) -> Observation:
        """Track a frame, using only the past. Times rise."""
        ...


def open_tracker(rig: Rig, image_format: ImageFormat, worker: Executor | None) -> Tracker:
    """The rig's tracker, with its kernels loaded. With a `worker`, its slow jobs run there and no frame waits."""
    if rig.tracking.model:
        from .keypoints.tracker import KeypointTracker

        return KeypointTracker(image_format, rig.tracking, rig.arenas, worker)
    if rig.tracking.animal == "worm":
        from .worm.rehearsal import rehearse
        from .worm.tracker import WormTracker as Chosen
    else:
        from .threshold.rehearsal import rehearse
        from .threshold.tracker import ThresholdTracker as Chosen
    rehearse(image_format)
    return Chosen(image_format, rig.tracking, rig.arenas, worker)
