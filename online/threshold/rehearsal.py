"""Running every kernel once before the first real frame, so that no frame waits for Numba."""

import cv2
import numpy as np

from ...core.config.rig import TrackingSettings
from ...core.image import Image, ImageFormat
from .tracker import ThresholdTracker


def rehearse(image_format: ImageFormat) -> None:
    """Track two made-up animals in small pictures of the camera's pixel type."""
    images = []
    for step in range(5):
        picture = np.full((96, 128), 150, image_format.dtype)
        for y in (30, 60):
            cv2.ellipse(picture, (20 + 18 * step, y), (7, 3), 0, 0, 360, (40,), -1)
        images.append(Image.of_grey(picture))
    tracker = ThresholdTracker(images[0].format, TrackingSettings())
    tracker.prime(images)
    for step, image in enumerate(images[:2]):
        tracker.step(image, step / 10)
