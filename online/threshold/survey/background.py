"""The background: the scene with its animals taken out, even those that never left their place.

The median of the samples holds any animal that rested for half of them. Where some sample shows what lies under such an
animal, that is used. Otherwise the animal is filled in from its surroundings: if it has stirred, or else if it looks
like the other animals and its arena lacks one.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...common.pictures import MEDIAN_BLUR_SIDE, enlarge, shrink, smoothed
from ...common.regions import Region, dilate, pixel_rows, regions
from ..appearance import Appearance
from ..bodies import ROUND_UP_FROM, body_size_of
from ..pixels import contrast_of
from .samples import ProjectedSamples

MAX_REGIONS = 10_000
"""Far more than any real scene has. It bounds the time on a picture of noise."""

# The surroundings, which are the picture without whatever is as small as animals.
SURROUND_POINTS_PER_WIDTH = 5
MIN_SURROUND_POINTS = 8
"""They are worked out on a grid with this many points across an animal, and at least so many across the picture."""
LEVELLED_RADIUS_WIDTHS = 1.2
LEVELLED_RADIUS_PX = 2
"""What fits within this radius, two animals side by side with their blur, is levelled."""
HALOS_PER_WIDTH = 6
"""Legs and blur reach beyond a blob by this fraction of its width."""

# Using the samples that show what lies under an animal. All are shares of the threshold.
UNCOVERED_DROP = 0.75
"""A pixel that is lower than the median by this in some sample may have had an animal on it."""
BARE_TOLERANCE = 0.5
"""The samples within this of the lowest show the pixel bare. Their mean has less noise than the lowest alone."""
MIN_CORRECTION = 1 / 8
"""A smaller difference is noise, so there the median stays."""

# Filling in animals that no sample shows away.
MIN_AREA_ANIMALS = 0.4
MAX_HEAP_ANIMALS = 6
"""The least and the most animals' area that a blob may have to be taken for animals. The most bounds its length too."""
SHOWING_SHARE = 0.8
"""A blob of which this share stands out from the background needs no more filling in."""
STIRRED_THRESHOLDS = 1.25
"""A pixel has stirred if some sample is lower than the last by this many thresholds, which noise does not cause."""
SURELY_STIRRED_SHARE = 0.25
SLIGHTLY_STIRRED_SHARE = 0.05
"""With the first share of its pixels stirred a blob is alive. With the second it must also resemble the animals."""
MAX_UNLIKENESS = 0.45
"""How far a thing that never moved may differ from the animals, as a log ratio. 0.7 is a factor of two."""
STIRRED_LEEWAY = 2
COUNTED_LEEWAY = 1.5
UNCOUNTED_LEEWAY = 0.8
"""Factors on that. Stirring, or a count that lacks an animal, is evidence, so the likeness need not be as close."""
FAINTNESS_WEIGHT = 1.5
"""Stains are fainter than animals, so a lack of contrast counts for more than a wrong size."""


class _RestingBlob(NamedTuple):
    """Something that stands out from its surroundings, but not yet from the background."""

    region: Region
    arena: int
    unlikeness: float
    stirred_share: float
    showing_animals: float
    """How many animals' area of it stands out from the background already."""


def background_without_animals(
    samples: ProjectedSamples, projection: np.ndarray, appearance: Appearance, arenas: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """`arenas` has each pixel's arena, or -1 outside them all, and `counts` each arena's count, or 0 if it has none."""
    surroundings = without_small_things(samples.median, appearance.body_size.width_px)
    background = samples.median.copy()
    _uncover(background, samples.stack, surroundings, appearance)

    reference = samples.stack[-1]
    local_contrast = smoothed(contrast_of(reference, surroundings, projection), appearance.smoothing_px)
    contrast = smoothed(contrast_of(reference, background, projection), appearance.smoothing_px)
    is_showing = contrast > appearance.threshold
    vacancies = _vacancies(is_showing, appearance, arenas, counts)

    still = []
    for blob in _resting_blobs(samples.stack, local_contrast, is_showing, appearance, arenas):
        if _has_stirred(blob):
            _fill_in(background, blob.region, surroundings, appearance)
            if blob.showing_animals < ROUND_UP_FROM:  # Otherwise it has been counted already.
                vacancies[blob.arena] -= 1
        elif not blob.region.touches_edge(background.shape):
            still.append(blob)
    for blob in sorted(still, key=lambda blob: blob.unlikeness):
        leeway = COUNTED_LEEWAY if counts[blob.arena] else UNCOUNTED_LEEWAY
        if vacancies[blob.arena] > 0 and blob.unlikeness < MAX_UNLIKENESS * leeway:
            _fill_in(background, blob.region, surroundings, appearance)
            vacancies[blob.arena] -= 1
    return background


def without_small_things(picture: np.ndarray, width_px: float) -> np.ndarray:
    """Level whatever is under about two animals wide. Unlike a wide median, this keeps tubes, wells and edges."""
    factor = max(1, min(round(width_px / SURROUND_POINTS_PER_WIDTH), min(picture.shape) // MIN_SURROUND_POINTS))
    side = 2 * round((LEVELLED_RADIUS_WIDTHS * width_px + LEVELLED_RADIUS_PX) / factor) + 1
    small = cv2.medianBlur(shrink(picture, factor), MEDIAN_BLUR_SIDE)
    opened = cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return enlarge(opened, factor, picture.shape)


def halo_px(appearance: Appearance) -> int:
    """How far an animal's blurred edge reaches beyond its blob."""
    return 1 + appearance.smoothing_px + round(appearance.body_size.width_px / HALOS_PER_WIDTH)


def _uncover(background: np.ndarray, stack: np.ndarray, surroundings: np.ndarray, appearance: Appearance) -> None:
    """Use the samples that are lower than the median by an animal's contrast, and more like the surroundings."""
    threshold = appearance.threshold
    halo = halo_px(appearance)
    drop = smoothed(background - stack.min(axis=0), 1)
    drop -= np.median(drop[::8, ::8])  # Noise alone puts the lowest sample under the median.
    for region in regions(drop > UNCOVERED_DROP * threshold, MAX_REGIONS):
        box, mask = region.widened(halo, background.shape)
        pictures = stack[:, *box]
        median = background[box]
        is_bare = pictures <= pictures.min(axis=0) + BARE_TOLERANCE * threshold
        bare = np.where(is_bare, pictures, 0).sum(axis=0) / is_bare.sum(axis=0)
        if np.abs(bare - surroundings[box])[mask].mean() < np.abs(median - surroundings[box])[mask].mean():
            np.copyto(median, bare, where=dilate(mask, halo) & (bare < median - MIN_CORRECTION * threshold))


def _vacancies(is_showing: np.ndarray, appearance: Appearance, arenas: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each arena, its count less the animals that stand out already. One without a count always has room."""
    vacancies = np.where(counts > 0, counts, np.iinfo(np.int32).max)
    for region in regions(is_showing, MAX_REGIONS):
        animals = int(region.mask.sum() / appearance.body_size.area_px + (1 - ROUND_UP_FROM))
        if animals and (arena := _arena_of(region, arenas)) >= 0:
            vacancies[arena] -= animals
    return vacancies


def _resting_blobs(
    stack: np.ndarray, local_contrast: np.ndarray, is_showing: np.ndarray, appearance: Appearance, arenas: np.ndarray
) -> list[_RestingBlob]:
    """The blobs of the last sample that have the size of a few animals, and that the background still holds."""
    typical = appearance.body_size
    blobs = []
    for region in regions(local_contrast > appearance.threshold, MAX_REGIONS):
        box, mask = region
        arena = _arena_of(region, arenas)
        animals = mask.sum() / typical.area_px
        is_too_long = max(mask.shape) > MAX_HEAP_ANIMALS * typical.length_px
        if arena < 0 or is_too_long or not MIN_AREA_ANIMALS < animals < MAX_HEAP_ANIMALS:
            continue
        showing_share = is_showing[box][mask].mean()
        if showing_share > SHOWING_SHARE:
            continue
        has_stirred = stack[-1][box] - stack[:, *box].min(axis=0) > STIRRED_THRESHOLDS * appearance.threshold
        blob = _RestingBlob(
            region=region,
            arena=arena,
            unlikeness=_unlikeness(pixel_rows(mask, local_contrast[box]), appearance),
            stirred_share=has_stirred[mask].mean(),
            showing_animals=showing_share * animals,
        )
        blobs.append(blob)
    return blobs


def _unlikeness(pixels: np.ndarray, appearance: Appearance) -> float:
    """The largest log ratio between a blob and a typical animal: in area, length, width or lack of contrast."""
    typical = appearance.body_size
    own = body_size_of(pixels, appearance.threshold)
    ratios = own.area_px / typical.area_px, own.length_px / typical.length_px, own.width_px / typical.width_px
    return max(np.abs(np.log(ratios)).max(), FAINTNESS_WEIGHT * np.log(typical.strength / own.strength))


def _has_stirred(blob: _RestingBlob) -> bool:
    if blob.stirred_share > SURELY_STIRRED_SHARE:
        return True
    return blob.stirred_share > SLIGHTLY_STIRRED_SHARE and blob.unlikeness < STIRRED_LEEWAY * MAX_UNLIKENESS


def _fill_in(background: np.ndarray, region: Region, surroundings: np.ndarray, appearance: Appearance) -> None:
    """Lower the background to the surroundings, under a region and its halo."""
    box, mask = region.widened(halo_px(appearance), background.shape)
    is_covered = dilate(mask, halo_px(appearance))
    np.copyto(background[box], surroundings[box], where=is_covered & (surroundings[box] < background[box]))


def _arena_of(region: Region, arenas: np.ndarray) -> int:
    """The arena at a region's middle, or else any that its box meets, since an animal may lean over the wall."""
    rows, columns = region.box
    middle = arenas[(rows.start + rows.stop) // 2, (columns.start + columns.stop) // 2]
    return int(middle if middle >= 0 else arenas[region.box].max())
