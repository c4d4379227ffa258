"""Pictures of worms through a model of a microscope, which shares nothing with the product's simulator.

The body is everything within a radius of the centerline, measured at right angles to it, so it ends exactly at the
line's tips. Its light is spread over the pixels, blurred, made noisy and compressed.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.image import Image
from rigtrack.online.worm.tracker import WormTracker

PLATE_LEVEL = 180
SURVEYED_FRAMES = 6
SAMPLES_PER_PX = 2.5


@dataclass(frozen=True)
class Optics:
    widths_long: float = 13
    """The worm's length, in its greatest width."""
    nose_share: float = 0.2
    """The front is half of an ellipse that is this share of the length long. The rear tapers to a point."""
    density: float = 3.0
    """The optical depth through the widest part. A clear worm, of under 1, is darkest where it is thickest."""
    contrast: float = 90
    blur_px: float = 0.6
    """The standard deviation of the lens's blur. The pixels add 0.4 px."""
    noise: float = 2.5
    jpeg_quality: int | None = 90

    def picture(self, line_px, side_px, rng):
        """A square picture of a dark worm along a centerline, which is given head first."""
        cover = np.minimum(self._cover(line_px, side_px), 1)
        light = PLATE_LEVEL - self.contrast * cv2.GaussianBlur(cover, (0, 0), self.blur_px)
        light += self.noise * rng.standard_normal(light.shape, np.float32)
        picture = np.clip(light.round(), 0, 255).astype(np.uint8)
        if self.jpeg_quality is None:
            return picture
        _, packed = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality))
        return cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)

    def tracked(self, lines_px, fps, seed=0):
        """Film a worm in a view that follows it, and return the tracker's centerlines on the plate, NaN where none."""
        rng = np.random.default_rng(seed)
        side_px = round(1.5 * np.ptp(lines_px, axis=1).max()) + 16
        origins_px = np.floor((lines_px.min(axis=1) + lines_px.max(axis=1) - side_px) / 2)[:, None]
        images = [Image.of_grey(self.picture(line, side_px, rng)) for line in lines_px - origins_px]
        tracker = WormTracker(images[0].format, TrackingSettings(animal="worm", count=1))
        tracker.prime(images[:: len(images) // SURVEYED_FRAMES])
        found_px = np.full(lines_px.shape, np.nan)
        for frame, image in enumerate(images):
            observation = tracker.step(image, frame / fps)
            if len(observation.animals):
                found_px[frame] = np.column_stack([observation.body[f"points_{axis}_px"][0] for axis in "xy"])
        return found_px + origins_px

    def _cover(self, line_px, side_px):
        """The share of each pixel's light that the worm takes. Points are complex numbers."""
        knots = line_px @ (1, 1j)
        length_px = np.abs(np.diff(knots)).sum()
        radius_px = length_px / self.widths_long / 2
        along = _middles(round(SAMPLES_PER_PX * length_px))[:, None]
        across = 2 * _middles(round(SAMPLES_PER_PX * 2 * radius_px) + 2) - 1
        curve = CubicSpline(np.linspace(0, 1, len(knots)), knots)
        tangent = curve(along, 1)
        bend_per_px = (curve(along, 2) / tangent).imag / np.abs(tangent)
        front = np.minimum(along / self.nose_share, 1)
        rear = np.minimum((1 - along) / 0.3, 1)
        girth = np.sqrt(front * (2 - front)) * (rear * (2 - rear)) ** 0.7
        sideways_px = radius_px * girth * across
        places = curve(along) + 1j * sideways_px * tangent / np.abs(tangent)
        areas_px = np.abs(tangent) * 2 * radius_px * girth * np.maximum(1 - bend_per_px * sideways_px, 0) / places.size
        opacity = np.expm1(-self.density * girth * np.sqrt(1 - across**2)) / np.expm1(-self.density)
        return _spread(places.ravel(), (areas_px * opacity).ravel(), side_px)


def _middles(count):
    return (np.arange(count) + 0.5) / count


def _spread(places, amounts, side_px):
    """Share each amount among the four pixels around its place."""
    right, left = np.modf(places.real)
    lower, top = np.modf(places.imag)
    corners = (top * side_px + left).astype(int)
    total = np.zeros(side_px**2)
    for down, row_share in enumerate((1 - lower, lower)):
        for across, column_share in enumerate((1 - right, right)):
            total += np.bincount(corners + down * side_px + across, amounts * row_share * column_share, len(total))
    return total.reshape(side_px, side_px).astype(np.float32)
