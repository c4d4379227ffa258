"""The first search for animals, before anything is known about them: what differs between the samples."""

import cv2
import numpy as np

from ...common.pictures import local_median, median_of, noise_of
from ...common.regions import Region, dilate, regions
from ..appearance import BRIGHT, DARK, Weights
from .candidates import (
    IN_MEDIAN,
    MIN_NOISE_STEPS,
    MIN_SIGNAL,
    Candidate,
    Candidates,
    blurred,
    may_be_whole_animal,
    peak_within,
    weights_for,
)

JITTER_PX = 0.25
"""Vibration and compression change a pixel as much as a shift by this would."""
OUTLINE_SIGNAL_SHARE = 0.6
OUTLINE_PEAK_SHARE = 0.2
"""A region's outline lies at the first share of `MIN_SIGNAL`, or at the second of the sample's strongest signal if that
is higher. So faint animals are whole, while the shadows and reflections of plain ones are left out."""
MAX_REGIONS_PER_SAMPLE = 40
"""This many are enough to learn from, however large the colony is."""
MIN_SHARE_IN_SAMPLE = 0.3
"""A region in which less of the signal comes from the sample is only the place that an animal has left."""
ABSENT_PIXEL_WEIGHT = 0.01
"""A pixel where the animal is only in the median is chosen as its place only if there is hardly any other."""
SAME_COLOUR_COSINE = 0.5
"""Candidates whose colours are within 60° of each other vote for the same weights."""
AGREEING_COSINE = 0.3
"""A candidate is kept if its colour is within about 70° of the weights that won."""
MIN_SAMPLES_WITH_ANIMALS = 2
"""What shows in only one sample may be a flash or damage to that frame."""


def find_moving(stacks: np.ndarray, in_arena: np.ndarray, grey_step: float, polarity: str | None) -> Candidates | None:
    """Find what differs between the samples, and keep what has the colour that most of it shares.

    `stacks` is by plane, sample, row and column. Returns None if too few samples show anything.
    """
    count = stacks.shape[1]
    if count < 2:
        return None
    changes = _Changes(stacks, grey_step)
    found = changes.candidates(in_arena)
    weights = _shared_weights(found, changes.noise, polarity)
    if weights is None:
        return None
    found = [one for one in found if one.sample != IN_MEDIAN and _agrees(one.colour, weights)]
    samples_with_animals = len({one.sample for one in found})
    if samples_with_animals < min(MIN_SAMPLES_WITH_ANIMALS, count - 1):  # One sample may be the median itself.
        return None
    return Candidates(weights, found)


class _Changes:
    """How each sample differs from the median of them all."""

    def __init__(self, stacks: np.ndarray, grey_step: float) -> None:
        self._stacks = stacks
        self._medians = np.array([median_of(stack) for stack in stacks])
        middle = (stacks.shape[1] - 1) // 2
        least = MIN_NOISE_STEPS * grey_step
        self.noise = np.array([noise_of(blurred(stack[-1] - stack[middle]), least) for stack in stacks])
        """That of each plane."""
        self._tolerances = [
            (MIN_SIGNAL * sigma + JITTER_PX * _slope(median)) / MIN_SIGNAL
            for sigma, median in zip(self.noise, self._medians, strict=True)
        ]
        """The noise of each plane's pixels, raised at edges so that jitter just stays under `MIN_SIGNAL`."""

    def candidates(self, in_arena: np.ndarray) -> list[Candidate]:
        """The candidates of all samples. Those of one sample share a weight, which is its strongest signal."""
        found = []
        times_changed = np.zeros(in_arena.shape, np.uint8)
        for sample in range(self._stacks.shape[1]):
            signal = self._signal(sample)
            peak, _ = peak_within(signal, in_arena)
            if peak < MIN_SIGNAL:
                continue
            has_changed = signal > max(OUTLINE_SIGNAL_SHARE * MIN_SIGNAL, OUTLINE_PEAK_SHARE * peak)
            np.add(times_changed, 1, out=times_changed, where=has_changed)
            own = [self._candidate(sample, signal, region) for region in regions(has_changed, MAX_REGIONS_PER_SAMPLE)]
            own = [one for one in own if one and in_arena[one.y, one.x]]
            total = sum(one.weight for one in own)
            found += [one._replace(weight=one.weight / total * peak) for one in own]
        # A blinking lamp or a clock in the picture changes in one place, while an animal gets about.
        return [one._replace(weight=one.weight / times_changed[one.y, one.x]) for one in found]

    def _signal(self, sample: int) -> np.ndarray:
        """Each pixel's distance from the median over all planes, in its tolerances, without broad changes of light."""
        shape = self._medians.shape[1:]
        squared = np.zeros(shape, np.float32)
        for stack, median, tolerance in zip(self._stacks, self._medians, self._tolerances, strict=True):
            change = blurred(stack[sample] - median)
            change -= local_median(change, min(shape) / 2)
            cv2.accumulateSquare(cv2.divide(change, tolerance), squared)
        return cv2.sqrt(squared)

    def _candidate(self, sample: int, signal: np.ndarray, region: Region) -> Candidate | None:
        """In each pixel of a region the animal is in the sample or in the median, whichever is less like the surround.

        The colour is a mean over all the pixels, so that bright legs and a dark abdomen cancel, and what the whole
        body shares remains.
        """
        box, mask = region
        strengths = signal[box][mask]
        if not may_be_whole_animal(region, signal) or strengths.max() < MIN_SIGNAL:
            return None
        surround = self._surround(region)
        if surround is None:
            return None
        in_sample = self._stacks[:, sample][:, *box][:, mask]
        in_median = self._medians[:, *box][:, mask]
        is_in_sample = self._distance(in_sample, surround) > self._distance(in_median, surround)
        colour = ((in_sample - in_median) * np.where(is_in_sample, 1, -1)).mean(axis=1)
        preference = np.where(is_in_sample, 1 + ABSENT_PIXEL_WEIGHT, ABSENT_PIXEL_WEIGHT)
        row, column = np.argwhere(mask)[(strengths * preference).argmax()]
        is_mostly_here = strengths[is_in_sample].sum() > MIN_SHARE_IN_SAMPLE * strengths.sum()
        return Candidate(
            sample=sample if is_mostly_here else IN_MEDIAN,
            x=int(box[1].start + column),
            y=int(box[0].start + row),
            size_px=max(mask.shape),
            weight=float(strengths.sum()),
            colour=colour,
        )

    def _surround(self, region: Region) -> np.ndarray | None:
        """The background's value in each plane, within a quarter of a region's size around it."""
        box, mask = region.widened(2 + max(region.mask.shape) // 4, self._medians.shape[1:])
        is_around = ~dilate(mask, 1)
        if not is_around.any():
            return None
        return np.median(self._medians[:, *box][:, is_around], axis=1)

    def _distance(self, values: np.ndarray, surround: np.ndarray) -> np.ndarray:
        """How far some pixels, by plane and pixel, are from the surround, in standard deviations of the noise."""
        return np.abs((values - surround[:, None]) / self.noise[:, None]).sum(axis=0)


def _shared_weights(found: list[Candidate], noise: np.ndarray, polarity: str | None) -> Weights | None:
    """The weights of a given polarity, or else those for the colour that the greatest weight of candidates shares."""
    if polarity == "bright":
        return BRIGHT
    if polarity == "dark":
        return DARK
    if not found:
        return None
    colours = np.array([one.colour for one in found])
    votes = np.array([one.weight for one in found])
    directions = colours / np.maximum(np.linalg.norm(colours, axis=1, keepdims=True), 1e-6)
    are_alike = (directions @ directions.T > SAME_COLOUR_COSINE) | np.eye(len(found), dtype=bool)
    is_winner = are_alike[(are_alike @ votes).argmax()]
    colour = np.average(directions[is_winner], axis=0, weights=votes[is_winner] + 1e-9)
    return weights_for(colour, noise, polarity)


def _agrees(colour: np.ndarray, weights: Weights) -> bool:
    return bool(np.dot(colour, weights[: len(colour)]) > AGREEING_COSINE * np.linalg.norm(colour))


def _slope(picture: np.ndarray) -> np.ndarray:
    """The range of values within a pixel's distance, per pixel of distance."""
    return cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / 2
