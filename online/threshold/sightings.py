"""A first look for animals, before anything is known about them: what moves, or else what stands out."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.animals import ANIMALS
from ...core.config.rig import TrackingSettings
from ..common.pictures import dilate, local_floor, median_of, pixel_rows, placed, regions, spread, touches_edge, widen
from .appearance import Weights, polarity_of
from .bodies import build_of

MIN_SIGNAL = 8.0
"""In standard deviations of the blurred noise."""
JITTER_PX = 0.25
"""Vibration and compression change a pixel as much as a shift by this would."""
MIN_LEAD = 2.0
"""Still things pass for animals only if they have this many times the mass of the next."""
MAX_FRAME_SHARE = 1 / 8
MAX_GUESSED = 200
"""The most still animals that are looked for where there is no count."""


class Sighting(NamedTuple):
    sample: int
    x: int
    y: int
    """Its strongest pixel."""
    size: int
    weight: float
    colour: np.ndarray
    """How it differs from the floor in each plane."""


class Sightings(NamedTuple):
    weights: Weights
    found: list[Sighting]


def sight_moving(
    stacks: np.ndarray, in_arena: np.ndarray, level: float, settings: TrackingSettings
) -> Sightings | None:
    """Find what differs between the samples, and take the colour that most of it shares."""
    _, count, height, width = stacks.shape
    medians = np.array([median_of(stack) for stack in stacks])
    noise = np.array([spread(_blur(stack[-1] - stack[(count - 1) // 2]), 0.5 * level) for stack in stacks])
    tolerances = [
        (MIN_SIGNAL * sigma + JITTER_PX * _slope(median)) / MIN_SIGNAL
        for sigma, median in zip(noise, medians, strict=True)
    ]
    found, visits = [], np.zeros((height, width), np.uint8)
    for sample in range(count):
        signal = np.zeros((height, width), np.float32)
        for stack, median, tolerance in zip(stacks, medians, tolerances, strict=True):
            change = _blur(stack[sample] - median)
            change -= local_floor(change, min(height, width) / 2)
            cv2.accumulateSquare(cv2.divide(change, tolerance), signal)
        signal = cv2.sqrt(signal)
        peak = cv2.minMaxLoc(signal, in_arena.view(np.uint8))[1]
        if peak < MIN_SIGNAL:
            continue
        mask = signal > max(0.6 * MIN_SIGNAL, 0.2 * peak)
        visits += mask
        seen = [_moving(stacks[:, sample], medians, signal, noise, sample, *part) for part in regions(mask, 40)]
        seen = [one for one in seen if one and in_arena[one.y, one.x]]
        total = sum(one.weight for one in seen)
        found += [one._replace(weight=one.weight / total * peak) for one in seen]
    # A blinking lamp or a clock in the picture changes in one place; an animal gets about.
    found = [one._replace(weight=one.weight / visits[one.y, one.x]) for one in found]
    if (weights := _shared_colour(found, noise, settings)) is None:
        return None
    found = [one for one in found if one.sample >= 0 and _agrees(one.colour, weights)]
    return Sightings(weights, found) if len({one.sample for one in found}) >= min(2, count - 1) > 0 else None


def sight_still(
    picture: np.ndarray,
    in_arena: np.ndarray,
    level: float,
    settings: TrackingSettings,
    most: int,
    area_px: float | None,
) -> Sightings | None:
    """Find up to `most` like blobs that far outweigh all others of their colour. `picture` is plane, row, column."""
    blurred = np.array([_blur(plane) for plane in picture])
    noise = np.array([spread(plane[:, 4:] - plane[:, :-4], 0.5 * level) for plane in blurred])
    best, best_merit = None, 0.0
    for span_px in (min(in_arena.shape) / 1.5, min(in_arena.shape) / 6):
        relief = np.array([plane - local_floor(plane, span_px) for plane in blurred])
        colours = [np.eye(len(relief))[0], -np.eye(len(relief))[0]]
        if len(relief) > 1:
            x, y = cv2.minMaxLoc(cv2.magnitude(relief[1], relief[2]), in_arena.view(np.uint8))[3]
            colours.append(relief[:, y, x] * (0, 1, 1))
        for colour in colours:
            weights = _weights(colour, noise, None)
            if not colour.any() or settings.polarity not in (None, polarity_of(weights)):
                continue
            contrast = np.tensordot(np.array(weights[: len(relief)], np.float32), relief, 1)
            sigma = float(np.linalg.norm(weights[: len(relief)] * noise))
            peak = cv2.minMaxLoc(contrast, in_arena.view(np.uint8))[1]
            for cutoff in (peak / 2, peak / 3.5):
                if cutoff > 0.4 * MIN_SIGNAL * sigma:
                    found, lead = _leaders(contrast, cutoff, in_arena, settings, most, area_px)
                    signal = min((one.colour[0] for one in found), default=0) / sigma
                    # What is large for the picture is more likely part of the apparatus.
                    bulk = max([1, *(20 * one.size / min(in_arena.shape) for one in found)])
                    merit = signal * min(lead, 10) * (2 if len(found) == most else 1) / bulk
                    if signal > MIN_SIGNAL and merit > 1.2 * best_merit:
                        best, best_merit = Sightings(weights, found), merit
    return best


def _moving(
    picture: np.ndarray,
    medians: np.ndarray,
    signal: np.ndarray,
    noise: np.ndarray,
    sample: int,
    box: tuple[slice, slice],
    mask: np.ndarray,
) -> Sighting | None:
    """In each pixel the animal is in the sample or in the median, whichever is less like the floor around.

    If it is hardly in the sample at all, `sample` is -1. The colour is a mean over all the pixels, so that bright legs
    and a dark abdomen cancel, and what the whole body shares remains.
    """
    strengths = signal[box] * mask
    if touches_edge(box, signal.shape) or mask.size > 2 * MAX_FRAME_SHARE * signal.size or strengths.max() < MIN_SIGNAL:
        return None
    around = widen(box, 2 + max(mask.shape) // 4, signal.shape)
    ring = ~dilate(placed(mask, box, around), 1)
    if not ring.any():
        return None
    floor = np.median(medians[:, *around][:, ring], axis=1)[:, None]
    now, usual, strengths = picture[:, *box][:, mask], medians[:, *box][:, mask], strengths[mask]
    is_here = np.abs((now - floor) / noise[:, None]).sum(axis=0) > np.abs((usual - floor) / noise[:, None]).sum(axis=0)
    colour = ((now - usual) * np.where(is_here, 1, -1)).mean(axis=1)
    y, x = np.argwhere(mask)[(strengths * (is_here + 0.01)).argmax()] + (box[0].start, box[1].start)
    is_in_sample = strengths[is_here].sum() > 0.3 * strengths.sum()
    return Sighting(sample if is_in_sample else -1, int(x), int(y), max(mask.shape), float(strengths.sum()), colour)


def _leaders(
    contrast: np.ndarray,
    cutoff: float,
    in_arena: np.ndarray,
    settings: TrackingSettings,
    most: int,
    area_px: float | None,
) -> tuple[list[Sighting], float]:
    """The heaviest blobs above a cutoff, if alike, shaped like animals and well ahead of the rest; and their lead."""
    blobs = []
    for box, mask in regions(contrast > cutoff, 2 * most + 60):
        values = contrast[box] * mask
        y, x = np.unravel_index(values.argmax(), mask.shape)
        y, x = box[0].start + int(y), box[1].start + int(x)
        if touches_edge(box, contrast.shape) or mask.size > 2 * MAX_FRAME_SHARE * contrast.size or not in_arena[y, x]:
            continue
        build = build_of(pixel_rows(mask, contrast[box]), cutoff)
        if build.length_px < 12 * build.width_px and (area_px is None or 0.3 < build.area_px / area_px < 3):
            # Dust is round and small, and only a count can rule it out.
            may_be_round = ANIMALS[settings.animal].may_be_round and (most < MAX_GUESSED or build.area_px >= 80)
            is_shaped = build.area_px >= 12 and (may_be_round or build.length_px > 1.6 * build.width_px)
            sighting = Sighting(-1, x, y, max(mask.shape), float(values.sum()), values.max(keepdims=True)[0])
            blobs.append((sighting, is_shaped and values.max() > 1.4 * cutoff))
    blobs.sort(key=lambda blob: -blob[0].weight)
    masses = [sighting.weight for sighting, _ in blobs] + [6 * cutoff]
    for count in range(1, min(most, len(blobs)) + 1):
        if not blobs[count - 1][1] or masses[count - 1] < masses[0] / 3:
            break
        if masses[count - 1] >= MIN_LEAD * masses[count]:
            return [sighting for sighting, _ in blobs[:count]], masses[count - 1] / masses[count]
    return [], 0.0


def _shared_colour(found: list[Sighting], noise: np.ndarray, settings: TrackingSettings) -> Weights | None:
    if settings.polarity in ("dark", "bright"):
        return (1.0 if settings.polarity == "bright" else -1.0), 0.0, 0.0
    if not found:
        return None
    colours, weights = np.array([one.colour for one in found]), np.array([one.weight for one in found])
    directions = colours / np.maximum(np.linalg.norm(colours, axis=1, keepdims=True), 1e-6)
    agreement = (directions @ directions.T > 0.5) | np.eye(len(found), dtype=bool)
    friends = agreement[(agreement @ weights).argmax()]
    return _weights(np.average(directions[friends], axis=0, weights=weights[friends] + 1e-9), noise, settings.polarity)


def _weights(colour: np.ndarray, noise: np.ndarray, polarity: str | None) -> Weights:
    """Luma alone where it will do, since it is sharper and quicker. Else the mix that best beats the noise."""
    if (
        len(colour) == 1
        or not colour[1:].any()
        or (polarity != "colour" and np.linalg.norm(colour[1:]) <= 0.7 * abs(colour[0]))
    ):
        return (1.0 if colour[0] > 0 else -1.0), 0.0, 0.0
    mix = colour / noise**2
    luma, blue, red = (mix / np.linalg.norm(mix)).tolist()
    return luma, blue, red


def _agrees(colour: np.ndarray, weights: Weights) -> bool:
    return bool(np.dot(colour, weights[: len(colour)]) > 0.3 * np.linalg.norm(colour))


def _blur(picture: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(picture, (5, 5), 1.0)


def _slope(picture: np.ndarray) -> np.ndarray:
    """The range of values within a pixel's distance, per pixel of distance."""
    return cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / 2
