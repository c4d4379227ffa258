"""Checking the stills against the tracks: what lies under each track, and what moves where there is none."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...core.config.arena import label_arenas
from ...core.tracks import Flag
from .backdrop import LEAST_SAMPLES, Differences
from .canvas import Canvas, canvases, transformed, widths_px
from .patches import STRAY, Patches, body_contrasts
from .views import View

OUTLINE_CONTRAST = 0.3
NOISE_MULTIPLE = 5
"""A pixel stands out if it has that share of the animals' contrast, and this multiple of its still's noise."""
LEAST_NOISE = 0.5
"""In grey levels. Compression can leave a picture with no noise at all, but not without errors of rounding."""
WORKING_WIDTH_PX = 3
LEAST_WORKING_SIDE_PX = 240
"""Stills are halved for as long as the animals stay that wide, and the picture large enough to show smaller ones."""
LARGE_PICTURE_PIXELS = 900_000
LEAST_WORKING_LENGTH_PX = 6
"""A larger picture is halved even if the animals are thin, for as long as they stay this long."""
MOST_PIXELS = 12_000_000
FEWEST_VIEWS = 12
"""Of large stills only so many are used that they have that many pixels, but no fewer than this."""
_CELLS_A_SIDE = 16
"""The light may differ between at most so many cells along the picture."""
_UPPER_QUARTILE_OF_NOISE = 1.15
"""Of its absolute values, in standard deviations."""


class Scene(NamedTuple):
    """What is known of a recording besides its views."""

    size_px: tuple[int, int]
    outlines_px: Sequence[np.ndarray]
    """The arenas, in the first picture."""
    resting: Collection[int]
    """The tracks that never left their place."""
    left_out: Collection[int]
    """The tracks that count as no animal. They explain motion, but are not checked themselves."""


class Evidence(NamedTuple):
    sightings: np.ndarray
    """Of dtype `SIGHTING`."""
    strays: np.ndarray
    """Of dtype `STRAY`."""
    contrast: float
    """That of a typical tracked animal, in grey levels."""


def examine(views: Sequence[View], scene: Scene) -> Evidence:
    """Measure some views, of which there must be at least one."""
    calm = [view for view in views if not np.any(view.animals["flags"] & Flag.DISTURBED)]
    if len(calm) >= len(views) / 2:  # While the camera is being knocked, where the picture lies is not known.
        views = calm
    animals = np.concatenate([view.animals for view in views])
    animals = animals[~np.isin(animals["track"], list(scene.left_out))]
    shrinkage = _shrinkage(animals, scene.size_px)
    most_views = max(MOST_PIXELS * shrinkage**2 // math.prod(scene.size_px), FEWEST_VIEWS)
    views = [views[index] for index in np.linspace(0, len(views) - 1, min(most_views, len(views))).round().astype(int)]
    cell_px = max(scene.size_px) / _CELLS_A_SIDE
    if len(animals):
        cell_px = max(cell_px, float(np.percentile(animals["length_px"], 90)))
    laid = {canvas: canvas.differences(scene.resting, cell_px) for canvas in canvases(views, scene.size_px, shrinkage)}
    contrasts = {
        canvas: [body_contrasts(canvas, found, index) for index in range(len(canvas.views))]
        for canvas, found in laid.items()
    }
    contrast = _typical_contrast(views, np.concatenate([one for each in contrasts.values() for one in each]), scene)

    sightings = []
    strays = [np.empty(0, STRAY)]
    for canvas, found in laid.items():
        outlines = [transformed(canvas.from_scene, outline) for outline in scene.outlines_px]
        arenas = label_arenas(outlines, *canvas.shape[::-1])
        is_known = canvas.is_seen.sum(axis=0, dtype=np.uint8) > LEAST_SAMPLES
        noises = [_noise(canvas, found, index) for index in range(len(canvas.views))]
        constancy = _constancy(canvas, found, max(OUTLINE_CONTRAST * contrast, NOISE_MULTIPLE * np.median(noises) / 2))
        for index, noise in enumerate(noises):
            patches = Patches(canvas, found, index, max(OUTLINE_CONTRAST * contrast, NOISE_MULTIPLE * noise))
            sightings.append(patches.sightings(contrasts[canvas][index], noise, constancy))
            own = patches.strays(arenas, _inside(canvas.is_seen[index] & is_known), constancy)
            # Where the tracker says that the scene is gone, it is believed if any of the backdrop has gone too.
            if not canvas.views[index].is_scene_gone or own["is_new"].all():
                strays.append(own)
    seen = np.concatenate(sightings)
    return Evidence(seen[~np.isin(seen["track"], list(scene.left_out))], np.concatenate(strays), contrast)


def _shrinkage(animals: np.ndarray, size_px: tuple[int, int]) -> int:
    most = min(max(size_px) / LEAST_WORKING_SIDE_PX, min(size_px) / _CELLS_A_SIDE)
    if len(animals):
        by_width = float(np.percentile(widths_px(animals), 20)) / WORKING_WIDTH_PX
        by_length = float(np.percentile(animals["length_px"], 20)) / LEAST_WORKING_LENGTH_PX
        by_cost = math.sqrt(math.prod(size_px) / LARGE_PICTURE_PIXELS) * 2
        most = min(most, max(by_width, min(by_length, by_cost)))
    return 1 << int(math.log2(max(most, 1)))


def _typical_contrast(views: Sequence[View], contrasts: np.ndarray, scene: Scene) -> float:
    """The median over the animals that moved, or else over those that rested."""
    track = np.concatenate([view.animals["track"] for view in views])
    is_animal = ~np.isin(track, list(scene.left_out))
    for is_chosen in (is_animal & ~np.isin(track, list(scene.resting)), is_animal):
        if is_chosen.any():
            return float(np.median(contrasts[is_chosen]))
    return 0.0


def _noise(canvas: Canvas, found: Differences, index: int) -> float:
    """The standard deviation of a still about the backdrop. It is high if the still shows some other scene."""
    is_bare = canvas.is_seen[index] & ~canvas.is_near_body[index]
    counts = cv2.calcHist([found.levels[index][::2]], [0], is_bare[::2].view(np.uint8), [256], [0, 256]).cumsum()
    quartile = np.interp(0.75 * counts[-1], counts, np.arange(256) + 0.5) if counts[-1] else 0.0
    return max(float(quartile) / _UPPER_QUARTILE_OF_NOISE, LEAST_NOISE)


def _constancy(canvas: Canvas, found: Differences, threshold: float) -> np.ndarray:
    """For each pixel, the share of the stills of the scene in which it stands out. It is 0 if there are too few."""
    seen = canvas.is_seen[canvas.is_scene].sum(axis=0, dtype=np.uint8)
    standing = (found.levels[canvas.is_scene] > int(threshold)).sum(axis=0, dtype=np.uint8)
    return np.where(seen > LEAST_SAMPLES, standing / np.maximum(seen, 1), 0)


def _inside(is_seen: np.ndarray) -> np.ndarray:
    """Without the pixels along the edge."""
    square = np.ones((5, 5), np.uint8)
    return cv2.erode(is_seen.view(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=0).view(bool)
