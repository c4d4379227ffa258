"""Running every kernel once before the first real frame, so that no frame waits for Numba."""

import cv2
import numpy as np

from ...core.config.rig import TrackingSettings
from ...core.image import Image, ImageFormat
from ..common.scene_watch import SceneWatch
from .tracker import ThresholdTracker

_PICTURES = 5
_BACKGROUND_LEVEL = 150
_ANIMAL_LEVEL = 40
_FPS = 10


def rehearse(image_format: ImageFormat) -> None:
    """Track two made-up animals in small pictures of the camera's pixel type."""
    images = [_two_animals(20 + 18 * number, image_format.dtype) for number in range(_PICTURES)]
    tracker = ThresholdTracker(images[0].format, TrackingSettings())
    tracker.prime(images)
    for number, image in enumerate(images[:2]):
        tracker.step(image, number / _FPS)
    SceneWatch.rehearse(images[0])


def _two_animals(x_px: int, dtype: np.dtype) -> Image:
    picture = np.full((96, 128), _BACKGROUND_LEVEL, dtype)
    for y_px in (30, 60):
        cv2.ellipse(picture, ((x_px, y_px), (14, 6), 0), (_ANIMAL_LEVEL,), cv2.FILLED)
    return Image.of_grey(picture)
