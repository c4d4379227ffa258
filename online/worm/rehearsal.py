"""Running every kernel once before the first real frame, so that no frame waits for Numba."""

import cv2
import numpy as np

from ...core.config.rig import TrackingSettings
from ...core.image import Image, ImageFormat
from .tracker import WormTracker


def rehearse(image_format: ImageFormat) -> None:
    """Track a made-up worm that curls into a ring, in small pictures of the camera's pixel type."""
    images = []
    for radius_px, degrees in ((19, 170), (13, 250), (9, 360), (9, 360)):
        picture = np.full((96, 96), 150, image_format.dtype)
        picture[8:10, 8::16] = picture[86:88, 8::16] = 100
        cv2.ellipse(picture, (48, 48), (radius_px, radius_px), 0, 0, degrees, (40,), 4)
        images.append(Image.of_grey(cv2.GaussianBlur(picture, (5, 5), 1)))
    tracker = WormTracker(images[0].format, TrackingSettings(animal="worm", polarity="dark", threshold=40))
    tracker.prime(images[:2])
    for step, image in enumerate(images):
        tracker.step(image, step / 5)
