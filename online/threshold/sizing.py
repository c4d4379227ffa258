"""Measuring sighted animals at full size, to choose the threshold and learn their build."""

import math
from typing import NamedTuple

import numpy as np

from ...core.config.rig import TrackingSettings
from ..common.pictures import connected, dilate, local_floor, pixel_rows, smoothed, widen
from ..linking.records import Build
from .appearance import Appearance
from .bodies import build_of
from .sightings import Sighting, Sightings

THRESHOLD_SHARE = 0.4
"""The threshold is this share of an animal's contrast, unless noise forces it higher."""
MAX_MEASURED = 40
MAX_LIFT = 1.8


class Specimen(NamedTuple):
    place: tuple[int, int, int]
    """Its sample, and roughly its centre."""
    contrast: float
    floor: float
    build: Build


def size_up(
    sightings: Sightings,
    stack: np.ndarray,
    median: np.ndarray,
    noise: list[float],
    settings: TrackingSettings,
    count: int,
) -> Appearance | None:
    """Sightings in the median itself, whose `sample` is -1, are of animals that lay still. `count` may be 0."""
    found = _fair_sample(sightings.found)
    is_moving = found[0].sample >= 0
    floor = median if is_moving else local_floor(median, 4 * max(one.size for one in found))
    pictures = [stack[one.sample] if is_moving else median for one in found]

    def measure(smoothing: int, threshold: float | None) -> list[Specimen]:
        least = 4 * noise[smoothing]
        changed, whole = (
            [
                s
                for one, picture in zip(found, pictures, strict=True)
                if (s := _specimen(one, picture, floor, is_flat, smoothing, threshold, least))
            ]
            for is_flat in (False, True)
        )
        # An animal that has moved less than its length differs from the median in a fringe only, of any size. Taken
        # against the floor's level it is whole, unless it runs into clutter. The true size is the steadier one.
        is_fringe = len(whole) >= 0.6 * len(found) and (not changed or _scatter(whole) <= _scatter(changed))
        return _apart(_of_given_size(whole if is_fringe else changed, settings.area_px), count)

    if not (specimens := measure(1, settings.threshold)):
        return None
    threshold = settings.threshold or THRESHOLD_SHARE * float(np.median([one.contrast for one in specimens]))
    smoothing = next(
        (passes for passes, sigma in enumerate(noise) if threshold >= 6 * sigma or sigma < 1.2 * noise[-1])
    )
    threshold = settings.threshold or max(threshold, 4 * noise[smoothing])
    if not (specimens := measure(smoothing, threshold)):
        return None
    build = Build(*np.median(np.array([one.build for one in specimens]), axis=0).tolist())
    if settings.area_px:
        zoom = (settings.area_px / build.area_px) ** 0.5
        build = Build(settings.area_px, zoom * build.length_px, zoom * build.width_px, build.strength)
    if build.area_px < 3:
        return None
    usual_floor = float(np.median([one.floor for one in specimens]))
    max_lift = min(max(threshold / (6 * noise[smoothing]), 1.0), MAX_LIFT)
    return Appearance(sightings.weights, threshold, smoothing, build, usual_floor, max_lift, is_moving)


def _specimen(
    seen: Sighting,
    picture: np.ndarray,
    floor: np.ndarray,
    is_flat: bool,
    smoothing: int,
    threshold: float | None,
    least: float,
) -> Specimen | None:
    """The blob at a sighting, against the floor or, if `is_flat`, against its level there. None if it has no end."""
    spot = slice(seen.y, seen.y + 1), slice(seen.x, seen.x + 1)
    near = widen(spot, 1 + seen.size // 3, picture.shape)
    change = smoothed(picture[near] - floor[near], max(smoothing, 1))
    level = np.median(floor[near][change >= change.max() / 2]) if change.max() > least else None
    y, x = np.add(np.unravel_index(change.argmax(), change.shape), (near[0].start, near[1].start))
    radius = 2 * seen.size + 8
    while level is not None and radius <= 2 * min(picture.shape):
        box = widen(spot, radius, picture.shape)
        contrast = smoothed(picture[box] - (level if is_flat else floor[box]), smoothing)
        mask, cutoff, peak = _climb(contrast, int(y - box[0].start), int(x - box[1].start), threshold, least)
        if not mask.any():
            return None
        if not (mask[0].any() or mask[-1].any() or mask[:, 0].any() or mask[:, -1].any()):
            rows = pixel_rows(mask, contrast)
            place = seen.sample, box[1].start + int(rows[:, 0].mean()), box[0].start + int(rows[:, 1].mean())
            return Specimen(place, peak, abs(float(level)), build_of(rows, cutoff))
        if mask.sum() > picture.size / 16 or radius > min(picture.shape) / 4:
            break
        radius *= 3
    return None


def _climb(
    contrast: np.ndarray, y: int, x: int, threshold: float | None, least: float
) -> tuple[np.ndarray, float, float]:
    """From what may be a leg to the body: its mask, the cutoff that gave that, and its contrast."""
    cutoff, peak, mask = 0.0, float(contrast[y, x]), np.empty(0)
    for _ in range(3):
        if abs((wanted := threshold or max(THRESHOLD_SHARE * peak, least)) - cutoff) < 0.1 * cutoff:
            break
        cutoff, mask = wanted, _joined(contrast > wanted, y, x)
        if mask.any():
            peak = float(np.percentile(contrast[mask], 90))
            y, x = divmod(int((contrast * mask).argmax()), mask.shape[1])
    return mask, cutoff, peak


def _joined(mask: np.ndarray, y: int, x: int) -> np.ndarray:
    """The blob at a pixel, with the pieces that only a gap narrow for its size divides from it."""
    piece = connected(mask, x, y)
    radius_px = round(piece.sum() ** 0.5 / 14)
    return mask & connected(dilate(mask, radius_px), x, y) if radius_px else piece


def _of_given_size(specimens: list[Specimen], area_px: float | None) -> list[Specimen]:
    return [one for one in specimens if area_px and 0.4 < one.build.area_px / area_px < 2.5] or specimens


def _apart(specimens: list[Specimen], count: int) -> list[Specimen]:
    """Animals that mostly touch would be measured as one, so prefer the samples that show the full count."""
    distinct: dict[int, list[Specimen]] = {}
    for one in specimens:
        others = distinct.setdefault(one.place[0], [])
        if all(math.dist(one.place, other.place) > one.build.width_px / 2 for other in others):
            others.append(one)
    full = [one for sample in distinct.values() if len(sample) == count for one in sample]
    return full if count > 1 and full else specimens


def _fair_sample(found: list[Sighting]) -> list[Sighting]:
    """Sightings of all sizes, but for the lightest, which together have a tenth of the weight: legs and specks."""
    found = sorted(found, key=lambda one: -one.weight)
    shares = np.cumsum([one.weight for one in found]) / sum(one.weight for one in found)
    last = int(np.searchsorted(shares, 0.9))
    return [found[index] for index in np.linspace(0, last, min(last + 1, MAX_MEASURED)).round().astype(int)]


def _scatter(specimens: list[Specimen]) -> float:
    areas = np.log([one.build.area_px for one in specimens])
    return float(np.minimum(np.abs(areas - np.median(areas)), 1).mean())
