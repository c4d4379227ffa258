"""The background: the scene with its animals taken out, even those that never left their place."""

import cv2
import numpy as np

from ..common.pictures import (
    dilate,
    enlarge,
    local_floor,
    pixel_rows,
    placed,
    regions,
    shrink,
    smoothed,
    touches_edge,
    widen,
)
from .appearance import Appearance
from .bodies import build_of
from .pixels import contrast_of

MAX_HEAP = 6
"""The most animals' area that a blob may have and still be taken for animals."""
MAX_REGIONS = 10_000
UNRELATED_SHARE = 0.1
MAX_UNLIKENESS = 0.45
"""How far a thing that never moved may differ from the animals. 0.7 is a factor of two."""


def empty_floor(
    stack: np.ndarray,
    median: np.ndarray,
    channel: np.ndarray,
    appearance: Appearance,
    arenas: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """The median holds any animal that rested for half of the samples. Where a sample shows the floor under it, take
    that; otherwise fill in from around it, if it has stirred, or looks like the animals and its arena lacks one."""
    build, threshold, smoothing = appearance.build, appearance.threshold, appearance.smoothing_px
    around = _without_small_things(median, build.width_px)
    background = median.copy()
    _uncover(background, stack, around, appearance)

    relief = smoothed(contrast_of(stack[-1], around, channel), smoothing)
    showing = smoothed(contrast_of(stack[-1], background, channel), smoothing) > threshold
    vacancies = np.where(counts > 0, counts, np.iinfo(np.int32).max)
    for box, mask in regions(showing, MAX_REGIONS):
        if (animals := int(mask.sum() / build.area_px + 0.4)) and (arena := _arena_of(box, arenas)) >= 0:
            vacancies[arena] -= animals

    still = []
    for box, mask in regions(relief > threshold, MAX_REGIONS):
        arena, size = _arena_of(box, arenas), mask.sum() / build.area_px
        if arena < 0 or not 0.4 < size < MAX_HEAP or max(mask.shape) > MAX_HEAP * build.length_px:
            continue
        if showing[box][mask].mean() > 0.8:
            continue
        own = build_of(pixel_rows(mask, relief[box]), threshold)
        ratios = np.abs(np.log(np.divide(own, build)))
        unlikeness = max(ratios[:3].max(), 1.5 * np.log(build.strength / own.strength))
        stirring = (stack[-1][box] - stack[:, *box].min(axis=0) > 1.25 * threshold)[mask].mean()
        if stirring > 0.25 or (stirring > 0.05 and unlikeness < 2 * MAX_UNLIKENESS):
            _fill_in(background, box, mask, around, appearance)
            vacancies[arena] -= showing[box][mask].mean() * size < 0.6
        elif not touches_edge(box, median.shape):
            still.append((unlikeness, arena, box, mask))
    for unlikeness, arena, box, mask in sorted(still, key=lambda blob: blob[0]):
        # A count is evidence that the animal is there, so the likeness need not be as close.
        if vacancies[arena] > 0 and unlikeness < MAX_UNLIKENESS * (1.5 if counts[arena] else 0.8):
            _fill_in(background, box, mask, around, appearance)
            vacancies[arena] -= 1
    return background


def floor_after_change(
    picture: np.ndarray, old: np.ndarray, channel: np.ndarray, appearance: Appearance, places: np.ndarray
) -> np.ndarray | None:
    """A new background from one picture, given the old one moved into place, and rows of x and y of known animals.

    None if the picture is of something else altogether.
    """
    build, threshold, smoothing = appearance.build, appearance.threshold, appearance.smoothing_px
    change = picture - old
    change -= local_floor(change, 4 * build.length_px)
    showing = smoothed(contrast_of(picture, picture - change, channel), smoothing) > threshold
    if np.count_nonzero(showing) > UNRELATED_SHARE * showing.size + 2 * len(places) * build.area_px:
        return None
    known = np.zeros(picture.shape, np.uint8)
    for x, y in places.round().clip(-1e6, 1e6).astype(int).tolist():
        cv2.circle(known, (x, y), round(0.7 * build.length_px), (1,), -1)
    is_animal = known.view(bool) & showing
    for box, mask in regions(showing, MAX_REGIONS):
        if 0.3 < mask.sum() / build.area_px < MAX_HEAP and max(mask.shape) < 3 * build.length_px:
            # Part of the edge of a hand or a shadow can be this size too, but does not stand out on all sides.
            wider = widen(box, round(3 * build.width_px) + 8, picture.shape)
            relief = picture[wider] - _without_small_things(picture[wider], build.width_px)
            if relief[placed(mask, box, wider)].mean() > threshold / 2:
                is_animal[box] |= mask
    return picture - change * dilate(is_animal, _halo_px(appearance))


def _without_small_things(picture: np.ndarray, width_px: float) -> np.ndarray:
    """Level whatever is under about two animals wide. Unlike a wide median, this keeps tubes, wells and edges."""
    factor = max(1, min(round(width_px / 5), min(picture.shape) // 8))
    side = 2 * round((1.2 * width_px + 2) / factor) + 1
    small = cv2.medianBlur(shrink(picture, factor), 5)
    return enlarge(cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)), factor, picture.shape)


def _uncover(background: np.ndarray, stack: np.ndarray, around: np.ndarray, appearance: Appearance) -> None:
    """Where some samples are lower than the median by an animal's contrast, and more like the floor, use those."""
    threshold = appearance.threshold
    drop = smoothed(background - stack.min(axis=0), 1)
    drop -= np.median(drop[::8, ::8])
    for box, mask in regions(drop > 0.75 * threshold, MAX_REGIONS):
        wider = widen(box, _halo_px(appearance), background.shape)
        mask = placed(mask, box, wider)
        pictures, usual = stack[:, *wider], background[wider]
        is_bare = pictures <= pictures.min(axis=0) + threshold / 2
        bare = (pictures * is_bare).sum(axis=0) / is_bare.sum(axis=0)
        if np.abs(bare - around[wider])[mask].mean() < np.abs(usual - around[wider])[mask].mean():
            np.copyto(usual, bare, where=dilate(mask, _halo_px(appearance)) & (bare < usual - threshold / 8))


def _fill_in(
    background: np.ndarray, box: tuple[slice, slice], mask: np.ndarray, around: np.ndarray, appearance: Appearance
) -> None:
    wider = widen(box, _halo_px(appearance), background.shape)
    covered = dilate(placed(mask, box, wider), _halo_px(appearance))
    np.copyto(background[wider], around[wider], where=covered & (around[wider] < background[wider]))


def _halo_px(appearance: Appearance) -> int:
    """How far an animal's blurred edge reaches beyond its blob."""
    return 1 + appearance.smoothing_px + round(appearance.build.width_px / 6)


def _arena_of(box: tuple[slice, slice], arenas: np.ndarray) -> int:
    """An animal against the wall may have its middle outside."""
    rows, columns = box
    middle = arenas[(rows.start + rows.stop) // 2, (columns.start + columns.stop) // 2]
    return int(middle if middle >= 0 else arenas[box].max())
