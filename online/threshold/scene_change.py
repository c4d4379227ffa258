"""Carrying the scene over a change of the arena or the light, from a single frame and without a new survey."""

from typing import NamedTuple

import numpy as np

from ...core.image import Image
from ..common.pictures import local_median, smoothed
from ..common.regions import Region, dilate, discs_around, regions
from ..common.registration import View, warp
from ..common.scene_motion import transformed
from .appearance import Appearance
from .pixels import contrast_of, planes_of, project
from .scene import Scene
from .survey.background import MAX_HEAP_ANIMALS, MAX_REGIONS, halo_px, without_small_things

LIGHT_SPAN_BL = 4
"""A change that fills most of a square of this many body lengths is one of the light, and no animal."""
UNRELATED_SHARE = 0.1
"""If this share of the picture stands out, besides twice the known animals' area, it shows something else."""
KNOWN_REACH_BL = 0.7
"""Whatever stands out within this many body lengths of a known animal's centre is part of that animal."""
MIN_AREA_ANIMALS = 0.3
MAX_LENGTH_BL = 3
"""A blob elsewhere may be animals if it is no smaller than the first, and no longer than the second."""
SURROUND_WIDTHS = 3
SURROUND_PX = 8
"""The margin around such a blob that shows the background on all its sides."""


class SceneChange(NamedTuple):
    scene: Scene
    transform: np.ndarray | None
    """From the old scene, if one could be found."""
    is_related: bool
    """False for a picture of something else altogether, whose background has no animals taken out."""


def carry_over(old: Scene, image: Image, animals_px: np.ndarray) -> SceneChange:
    """The scene that a frame shows after a change. `animals_px` has the x and y of the animals in the old scene."""
    view = View(image)
    old_background = old.segmenter.background
    transform = old.view.transform_to(view)
    if transform is not None:
        old_background = warp(old_background, transform)
        animals_px = transformed(animals_px, transform)

    _, measured_gain = old.light.gains(image)
    gain = measured_gain or 1.0
    projection = old.segmenter.projection
    projected = np.empty_like(old_background)
    project(planes_of(image), np.full(len(projected), gain, np.float32), projection, projected)

    background = _background_after_change(projected, old_background, projection, old.appearance, animals_px)
    scene = Scene.of(
        image,
        view=view,
        gain=gain,
        projected=projected,
        background=projected if background is None else background,
        appearance=old.appearance,
    )
    return SceneChange(scene, transform, is_related=background is not None)


def _background_after_change(
    picture: np.ndarray, old: np.ndarray, projection: np.ndarray, appearance: Appearance, animals_px: np.ndarray
) -> np.ndarray | None:
    """The picture itself, except under the animals, where the `old` background serves in the new light.

    None if the picture is of something else altogether.
    """
    body = appearance.body_size
    change = picture - old
    change -= local_median(change, LIGHT_SPAN_BL * body.length_px)
    contrast = smoothed(contrast_of(picture, picture - change, projection), appearance.smoothing_px)
    stands_out = contrast > appearance.threshold
    if np.count_nonzero(stands_out) > UNRELATED_SHARE * stands_out.size + 2 * len(animals_px) * body.area_px:
        return None
    is_animal = stands_out & discs_around(animals_px, round(KNOWN_REACH_BL * body.length_px), picture.shape)
    for region in regions(stands_out, MAX_REGIONS):
        if _looks_like_animals(region, picture, appearance):
            is_animal[region.box] |= region.mask
    return np.where(dilate(is_animal, halo_px(appearance)), picture - change, picture)


def _looks_like_animals(region: Region, picture: np.ndarray, appearance: Appearance) -> bool:
    """Part of the edge of a hand or a shadow can have an animal's size too, but does not stand out on all sides."""
    body = appearance.body_size
    has_area = MIN_AREA_ANIMALS < region.mask.sum() / body.area_px < MAX_HEAP_ANIMALS
    if not has_area or max(region.mask.shape) >= MAX_LENGTH_BL * body.length_px:
        return False
    box, mask = region.widened(round(SURROUND_WIDTHS * body.width_px) + SURROUND_PX, picture.shape)
    above_surround = picture[box] - without_small_things(picture[box], body.width_px)
    return bool(above_surround[mask].mean() > appearance.threshold / 2)
