"""Sorting a survey's pictures by the scene that they show, and bringing those of one scene into one position."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from ....core.image import Image
from ...common.examples import PointedAnimal
from ...common.light import Light
from ...common.pictures import range_of, shrink, shrink_factor
from ...common.registration import View, warp
from ...common.scene_motion import transformed, travel_px
from .samples import Click, Samples
from .sightings import blurred

BLANK_RANGE = 2
"""A picture whose luma spans no more grey levels than this is blank, as a camera's first frames often are."""
MIN_ALIGNED_MOVE_PX = 0.75
"""Aligning a picture blurs it, which does more harm than a smaller move."""
THUMBNAIL_PIXELS = 5_000
"""Pictures are compared at this size, at which noise hardly counts."""
SAME_SCENE_SHARE = 0.05
"""Two pictures show one scene if three quarters of their pixels agree within this share of the brightness, or within
three times as much as the most alike pictures do."""
MIN_SCENE_SHARE = 1 / 4
"""A scene that fewer of the pictures show is surveyed only if it is the commonest."""


def scenes_in(images: list[Image], pointed: Sequence[PointedAnimal]) -> list[Samples]:
    """The samples of each scene that a fair share of the pictures show, that of the last picture first.

    Blank and damaged pictures are left out. The pictures of the examples join the samples, and if the first of them
    shows one of the scenes, that is the only one.
    """
    images = [image for image in images if range_of(image.planes[0]) > BLANK_RANGE]
    if not images:
        return []
    views = [View(image) for image in images]
    unsorted = list(range(len(images)))
    scenes: list[tuple[View, list[Image]]] = []
    while len(unsorted) > max((len(scene) for _, scene in scenes), default=0) or _is_fair_share(unsorted, images):
        anchor = unsorted[-1]
        aligned = [_aligned(images[index], _move(views[anchor], views[index], images[index])) for index in unsorted]
        is_same = _show_last_scene(aligned)
        scenes.append((views[anchor], [image for image, same in zip(aligned, is_same, strict=True) if same]))
        unsorted = [index for index, same in zip(unsorted, is_same, strict=True) if not same]
    fair = [(view, scene) for view, scene in scenes if _is_fair_share(scene, images)]
    found = [_with_examples(scene, view, pointed) for view, scene in fair or [max(scenes, key=lambda one: len(one[1]))]]
    if pointed and len(found) > 1:
        return [samples for samples in found if _show_last_scene(samples.images)[0]][:1] or found
    return found


def _is_fair_share(some: Sequence[object], images: list[Image]) -> bool:
    return len(some) >= MIN_SCENE_SHARE * len(images)


def _with_examples(scene: list[Image], view: View, pointed: Sequence[PointedAnimal]) -> Samples:
    """The samples of a scene, after the pictures of the examples."""
    pictures: list[Image] = []
    clicks: list[Click] = []
    for image in {id(one.image): one.image for one in pointed}.values():
        undoing = _move(view, View(image), image)
        for one in pointed:
            if one.image is image:
                place = np.array([[one.x_px, one.y_px]])
                x_px, y_px = (place if undoing is None else transformed(place, undoing))[0].tolist()
                clicks.append(Click(len(pictures), x_px, y_px, one))
        pictures.append(_aligned(image, undoing))
    return Samples(pictures + scene, clicks)


def _move(anchor: View, view: View, image: Image) -> np.ndarray | None:
    """The transform that takes an image, with this view, back to the anchor. None if none is worth making."""
    transform = None if view is anchor else anchor.transform_to(view)
    if transform is None or travel_px(transform, image.format.width, image.format.height) <= MIN_ALIGNED_MOVE_PX:
        return None
    undoing = cv2.invertAffineTransform(transform)
    factor = image.format.width // view.picture.shape[1]
    moved_back = warp(view.picture, undoing / (1, 1, factor))
    # Corners on animals or on noise can agree on a move that the scene's plainest marks deny.
    return undoing if _mismatch(anchor.picture, moved_back) < _mismatch(anchor.picture, view.picture) else None


def _mismatch(picture: np.ndarray, other: np.ndarray) -> float:
    """How much two views differ, by a measure that a few plain marks set rather than the noise."""
    squared = cv2.pow(blurred(cv2.subtract(picture, other, dtype=cv2.CV_32F)), 2)
    return cv2.norm(squared)


def _aligned(image: Image, transform: np.ndarray | None) -> Image:
    """The image taken through a transform, which is scaled for chroma planes that are smaller than the picture."""
    if transform is None:
        return image
    planes = []
    for plane in image.planes:
        scale = np.divide(plane.shape[::-1], (image.format.width, image.format.height))
        planes.append(warp(plane, scale[:, None] * transform / np.append(scale, 1)))
    return Image.of_planes(image.format, planes)


def _show_last_scene(images: list[Image]) -> np.ndarray:
    """Which pictures are linked to the last by a chain of pictures that are alike, apart from their light."""
    light = Light.of(images[-1])
    factor = shrink_factor(images[-1].planes[0].shape, THUMBNAIL_PIXELS)
    thumbnails = []
    for image in images:
        small = shrink(image.planes[0], factor) - np.float32(light.black)
        gains, _ = light.gains(image)
        thumbnails.append((small / gains[factor // 2 :: factor][: len(small), None]).reshape(-1))
    rank = len(thumbnails[-1]) * 3 // 4
    distances = np.array([np.partition(np.abs(thumbnails - one), rank)[:, rank] for one in thumbnails])
    brightness = float(thumbnails[-1].mean() + 2 * thumbnails[-1].std())
    nearest = np.sort(distances, axis=1)[:, min(1, len(images) - 1)]
    limit = SAME_SCENE_SHARE * brightness
    if len(images) > 2:
        limit = max(limit, min(3 * float(np.percentile(nearest, 25)), 3 * limit))
    _, labels = connected_components(distances <= limit, directed=False)
    return labels == labels[-1]
