"""The few pictures from which the scene is surveyed, brought into one position and one light."""

from typing import NamedTuple

import cv2
import numpy as np

from ....core.image import Image
from ...common.light import Light
from ...common.pictures import grey_step_of, median_of, noise_of, shrink, shrink_factor, smoothed
from ...common.registration import View, warp
from ...common.scene_motion import travel_px
from ..pixels import planes_of, project

WORKING_PIXELS = 1_300_000
"""Larger pictures are shrunk to look for animals, and measured at full size afterwards."""
BLANK_RANGE = 2
"""A picture whose luma spans no more grey levels than this is blank, as a camera's first frames often are."""
MIN_COLOUR_RANGE_STEPS = 4
"""Chroma that spans no more grey steps than this is only the rounding of a grey scene that was stored in colour."""
MIN_ALIGNED_MOVE_PX = 0.75
"""Aligning a picture blurs it, which does more harm than a smaller move."""
THUMBNAIL_PIXELS = 20_000
"""Pictures are compared at this size, at which noise and animals hardly count."""
OUTLIER_FACTOR = 3
MIN_OUTLIER_DISTANCE = 2.0
"""A picture is damaged if it differs from the typical one by this factor more than most do, and by this many levels."""
MAX_SMOOTHING_PASSES = 3
"""More would blur small animals away."""
NOISE_BANDS = 8
NOISE_BAND_ROWS = 16
"""Noise is measured in bands spread over the picture, each tall enough to be smoothed."""
NOISE_OFFSET_PX = 4
"""In a single picture, noise is measured between pixels this far apart, since nearer ones share it."""
MIN_NOISE_STEPS = 0.3
"""The noise of rounding to whole grey levels."""


class ProjectedSamples(NamedTuple):
    """The samples at full size, in the background's units."""

    stack: np.ndarray
    median: np.ndarray
    noise: list[float]
    """By the number of smoothing passes. It is measured, since compression's does not average out as a sensor's."""


class Samples:
    """Pictures of one scene in one position and, through their gains, in one light. The last is the reference."""

    def __init__(self, images: list[Image]) -> None:
        self.images = images
        self.reference = images[-1]
        light = Light.of(self.reference)
        self.gains = [light.gains(image)[0] for image in images]
        self.grey_step = grey_step_of(self.reference)
        self.factor = shrink_factor(self.reference.planes[0].shape, WORKING_PIXELS)

    @classmethod
    def choose(cls, images: list[Image]) -> "Samples | None":
        """Leave out blank and damaged pictures, and align those in which the arena had moved. None if all are blank."""
        images = [image for image in images if _range_of(image.planes[0]) > BLANK_RANGE]
        if not images:
            return None
        views = [View(image) for image in images]
        anchor = _anchor(views)
        for index, image in enumerate(images):
            transform = None if views[index] is anchor else anchor.transform_to(views[index])
            if transform is None:
                continue
            if travel_px(transform, image.format.width, image.format.height) > MIN_ALIGNED_MOVE_PX:
                images[index] = _aligned(image, transform)
                views[index] = View(images[index])
        _, distances = _most_typical(views)
        is_sound = distances <= max(OUTLIER_FACTOR * np.median(distances), MIN_OUTLIER_DISTANCE)
        return cls([images[index] for index in np.flatnonzero(is_sound)])

    def small_stacks(self) -> np.ndarray:
        """The samples by plane, sample, row and column: shrunk by `factor`, with black at zero.

        Cb and Cr are left out if they show no colour.
        """
        size = self.reference.format
        rows = size.height // self.factor
        columns = size.width // self.factor
        stacks = np.empty((3 if self._has_colour() else 1, len(self.images), rows, columns), np.float32)
        for index, (image, gains) in enumerate(zip(self.images, self.gains, strict=True)):
            for stack, plane, zero in zip(stacks, image.planes, size.zero_levels, strict=False):
                is_full_size = plane.shape == (size.height, size.width)
                small = shrink(plane, self.factor) if is_full_size else cv2.resize(plane, (columns, rows))
                np.subtract(small, np.float32(zero), out=stack[index])
                stack[index] /= gains[:: self.factor][:rows, None]
        return stacks

    def projected(self, projection: np.ndarray) -> ProjectedSamples:
        size = self.reference.format
        stack: np.ndarray = np.empty((len(self.images), size.height, size.width), np.float32)
        for image, gains, out in zip(self.images, self.gains, stack, strict=True):
            project(planes_of(image), gains, projection, out)
        return ProjectedSamples(stack, median_of(stack), self._noise_by_smoothing(stack))

    def _has_colour(self) -> bool:
        least_range = MIN_COLOUR_RANGE_STEPS * self.grey_step
        return any(_range_of(plane) > least_range for image in self.images for plane in image.planes[1:])

    def _noise_by_smoothing(self, stack: np.ndarray) -> list[float]:
        """The worst noise between the reference and the older half of the samples. Nearer ones may share theirs."""
        count, height, _ = stack.shape
        in_band = np.arange(height) % max(height // NOISE_BANDS, NOISE_BAND_ROWS) < NOISE_BAND_ROWS
        if count == 1:
            differences = stack[:, in_band, NOISE_OFFSET_PX:] - stack[:, in_band, :-NOISE_OFFSET_PX]
        else:
            differences = stack[-1, in_band] - stack[: count // 2, in_band]
        least = MIN_NOISE_STEPS * self.grey_step
        return [
            max(noise_of(smoothed(difference, passes), least) for difference in differences)
            for passes in range(MAX_SMOOTHING_PASSES + 1)
        ]


def _range_of(plane: np.ndarray) -> float:
    lowest, highest, _, _ = cv2.minMaxLoc(plane)
    return highest - lowest


def _anchor(views: list[View]) -> View:
    """The last view that shows the same scene as most of them, in whatever position."""
    typical, distances = _most_typical(views)
    are_usual = distances <= np.median(distances)
    return next(
        view
        for view, is_usual in zip(views[::-1], are_usual[::-1], strict=True)
        if is_usual or typical.transform_to(view) is not None
    )


def _most_typical(views: list[View]) -> tuple[View, np.ndarray]:
    """The view that is most like the others, and each view's mean difference from it."""
    thumbnails = np.array(
        [shrink(view.picture, shrink_factor(view.picture.shape, THUMBNAIL_PIXELS)) for view in views], np.float32
    )
    distances = np.array([np.abs(thumbnails - thumbnail).mean(axis=(1, 2)) for thumbnail in thumbnails])
    typical = int(np.median(distances, axis=1).argmin())
    return views[typical], distances[typical]


def _aligned(image: Image, transform: np.ndarray) -> Image:
    """The image with a move undone. The transform is scaled for chroma planes that are smaller than the picture."""
    inverse = cv2.invertAffineTransform(transform)
    planes = []
    for plane in image.planes:
        scale = np.divide(plane.shape[::-1], (image.format.width, image.format.height))
        planes.append(warp(plane, scale[:, None] * inverse / np.append(scale, 1)))
    return Image.of_planes(image.format, planes)
