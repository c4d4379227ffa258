"""The few pictures from which the scene is surveyed."""

import math

import cv2
import numpy as np

from ...core.image import Image
from ..threshold.pixels import planes_of, project
from .light import Light
from .pictures import grey_level, median_of, shrink, shrink_factor, smoothed, spread
from .shift import View, travel_px, warp

HISTORY_SIZE = 9
SAMPLE_INTERVAL_S = 0.08
MAX_SMOOTHING = 3
WORKING_PIXELS = 1_300_000
"""Larger pictures are shrunk to look for animals, and measured at full size afterwards."""


class History:
    """Past pictures whose spacing grows with their age, so that both quick and slow animals have moved among them."""

    def __init__(self) -> None:
        self._times_s: list[float] = []
        self.images: list[Image] = []

    def offer(self, image: Image, time_s: float) -> None:
        if self._times_s and time_s - self._times_s[-1] < SAMPLE_INTERVAL_S:
            return
        self._times_s.append(time_s)
        self.images.append(image.copy())
        if len(self.images) > HISTORY_SIZE:
            ages = np.log(time_s - np.array(self._times_s) + 4 * SAMPLE_INTERVAL_S)
            spare = 0 if ages[0] > math.log(120) else 1 + int(np.argmin(ages[:-2] - ages[2:]))
            del self._times_s[spare], self.images[spare]

    def clear(self) -> None:
        self._times_s, self.images = [], []


class Samples:
    """Pictures of one scene in one position and, through their gains, in one light. The last is the reference."""

    def __init__(self, images: list[Image]) -> None:
        self.images = images
        self.reference = images[-1]
        self.light = Light.of(self.reference)
        self.gains = [self.light.gains(image)[0] for image in images]
        self.level = grey_level(self.reference)
        self.factor = shrink_factor(self.reference.planes[0].shape, WORKING_PIXELS)

    @classmethod
    def choose(cls, images: list[Image]) -> "Samples | None":
        """Leave out blank and damaged pictures, and align those in which the arena had moved."""
        images = [image for image in images if np.ptp(cv2.minMaxLoc(image.planes[0])[:2]) > 2]
        if not images:
            return None
        views = [View(image) for image in images]
        anchor = _anchor(views)
        for index, view in enumerate(views):
            transform = anchor.transform_to(view) if view is not anchor else None
            if transform is not None and travel_px(transform, *images[index].format[:2]) > 0.75:
                images[index] = _aligned(images[index], transform)
                views[index] = View(images[index])
        oddness = _oddness(views)[1]
        return cls([images[index] for index in np.flatnonzero(oddness <= max(3 * np.median(oddness), 2.0))])

    def small_stacks(self) -> np.ndarray:
        """Plane, sample, row, column: shrunk by `factor`, with black at zero. Planes with no colour are left out."""
        size = self.reference.format
        rows, columns = size.height // self.factor, size.width // self.factor
        has_colour = size.colour and any(
            np.ptp(cv2.minMaxLoc(plane)[:2]) > 4 * self.level for image in self.images for plane in image.planes[1:]
        )
        stacks = np.empty((3 if has_colour else 1, len(self.images), rows, columns), np.float32)
        for index, (image, gains) in enumerate(zip(self.images, self.gains, strict=True)):
            for stack, plane, zero in zip(stacks, image.planes, size.zero_levels, strict=False):
                is_full = plane.shape == (size.height, size.width)
                small = shrink(plane, self.factor) if is_full else cv2.resize(plane, (columns, rows))
                np.subtract(small, np.float32(zero), out=stack[index])
                stack[index] /= gains[:: self.factor][:rows, None]
        return stacks

    def projected(self, channel: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[float]]:
        """The pictures at full size in the background's units, their median, and the noise that remains after each
        number of smoothing passes. That is measured, since compression's noise does not average out as a sensor's."""
        stack: np.ndarray = np.empty(
            (len(self.images), self.reference.format.height, self.reference.format.width), np.float32
        )
        for image, gains, out in zip(self.images, self.gains, stack, strict=True):
            project(planes_of(image), gains, channel, out)
        bands = np.arange(stack.shape[1]) % max(stack.shape[1] // 8, 16) < 16
        changes = stack[-1, bands] - stack[: max(len(stack) // 2, 1), bands]
        if len(stack) == 1:
            changes = stack[:, bands, 4:] - stack[:, bands, :-4]
        noise = [
            max(spread(smoothed(one, passes), 0.3 * self.level) for one in changes)
            for passes in range(MAX_SMOOTHING + 1)
        ]
        return stack, median_of(stack), noise


def _anchor(views: list[View]) -> View:
    """The last view that shows the same scene as most of them, in whatever position."""
    typical, oddness = _oddness(views)
    usual = oddness <= np.median(oddness)
    return next(
        view
        for view, is_usual in zip(views[::-1], usual[::-1], strict=True)
        if is_usual or typical.transform_to(view) is not None
    )


def _oddness(views: list[View]) -> tuple[View, np.ndarray]:
    """The most typical view, and how far each is from it."""
    smalls = np.array([shrink(view.picture, shrink_factor(view.picture.shape, 20_000)) for view in views], np.float32)
    distances = np.array([np.abs(smalls - small).mean(axis=(1, 2)) for small in smalls])
    typical = int(np.median(distances, axis=1).argmin())
    return views[typical], distances[typical]


def _aligned(image: Image, transform: np.ndarray) -> Image:
    back, planes = cv2.invertAffineTransform(transform), []
    for plane in image.planes:
        scale = np.divide(plane.shape[::-1], image.format[:2])
        planes.append(warp(plane, scale[:, None] * back / np.append(scale, 1)))
    return Image.of_planes(image.format, planes)
