"""The search for animals where nothing moves: a few like blobs that far outweigh all others of their colour.

Several scales, colours and cutoffs are tried, and the most convincing result is kept. A blob's mass is the sum of its
contrast.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ....core.animals import ANIMALS
from ....core.config.rig import TrackingSettings
from ...common.pictures import local_median, noise_of
from ...common.regions import Region, pixel_rows, regions
from ...linking.records import BodySize
from ..appearance import Weights, polarity_of
from ..bodies import body_size_of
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
from .samples import NOISE_OFFSET_PX

MAX_UNCOUNTED = 200
"""The most still animals that are looked for in an arena that has no count."""

# What is tried.
SPANS_ACROSS = 1.5, 6
"""The background is a median over these fractions of the picture's shorter side: for large animals, and for small."""
PEAK_IN_CUTOFFS = 2, 3.5
"""Blobs are cut at these fractions of the highest contrast. The second serves when that belongs to something else."""
MIN_CUTOFF_SIGNAL_SHARE = 0.4
"""A cutoff under this share of `MIN_SIGNAL` would make blobs of the noise."""
SPARE_REGIONS = 60
"""Besides two for each animal, so many regions are measured, since the longest outlines are often the apparatus."""

# What may be an animal.
MAX_ELONGATION = 12
"""A blob of more widths in length is an edge or a scratch."""
GIVEN_AREA_RATIOS = 0.3, 3
"""How far a blob may be from a given area. The range is wide, because the cutoff is only a guess."""
MIN_AREA_PX = 12
"""A smaller blob has no shape to judge."""
MIN_ROUND_AREA_PX = 80
"""Dust is round and small, so a round blob under this area needs a count to pass for an animal."""
MIN_ELONGATION = 1.6
"""A blob of fewer widths in length is round."""
MIN_PEAK_IN_CUTOFFS = 1.4
"""A blob that barely exceeds the cutoff is only the top of something larger."""

# What convinces.
MAX_MASS_RATIO = 3
"""Animals of one kind differ in mass by no more than this."""
MIN_LEAD = 2.0
"""Still things pass for animals only if the lightest has this many times the mass of the next thing."""
SPECK_AREA_PX = 6
"""Where there is no next thing, the lead is measured from a speck of this area at the cutoff."""
MAX_USEFUL_LEAD = 10
"""A greater lead is no more convincing."""
FULL_COUNT_BONUS = 2
"""Finding just as many blobs as there should be animals makes a result this much more convincing."""
ANIMALS_ACROSS = 20
"""What is larger than this fraction of the picture is more likely part of the apparatus, in step with its size."""
MIN_IMPROVEMENT = 1.2
"""A later result must be this much more convincing, since the earlier scales and colours are the likelier ones."""


class _Blob(NamedTuple):
    candidate: Candidate
    is_animal_shaped: bool


class _Result(NamedTuple):
    candidates: Candidates
    merit: float


@dataclass(frozen=True)
class StillSearch:
    in_arena: np.ndarray
    settings: TrackingSettings
    most_animals: int
    area_px: float | None
    """The given area of an animal, at the size of the searched picture."""

    def find(self, picture: np.ndarray, grey_step: float) -> Candidates | None:
        """The most convincing still animals in a picture, which is by plane, row and column. None if there are none."""
        planes = np.array([blurred(plane) for plane in picture])
        differences = planes[:, :, NOISE_OFFSET_PX:] - planes[:, :, :-NOISE_OFFSET_PX]
        noise = np.array([noise_of(difference, MIN_NOISE_STEPS * grey_step) for difference in differences])
        best = None
        best_merit = 0.0
        for spans_across in SPANS_ACROSS:
            span_px = min(self.in_arena.shape) / spans_across
            contrasts = np.array([plane - local_median(plane, span_px) for plane in planes])
            for weights in self._weights_to_try(contrasts, noise):
                for result in self._results(contrasts, noise, weights):
                    if result.merit > MIN_IMPROVEMENT * best_merit:
                        best, best_merit = result
        return best

    def _weights_to_try(self, contrasts: np.ndarray, noise: np.ndarray) -> Iterator[Weights]:
        """Bright, dark, and the hue of the most colourful spot, as far as a given polarity allows."""
        bright = np.eye(len(contrasts))[0]
        colours = [bright, -bright]
        if len(contrasts) > 1:
            _, (x, y) = peak_within(cv2.magnitude(contrasts[1], contrasts[2]), self.in_arena)
            colours.append(contrasts[:, y, x] * (0, 1, 1))
        for colour in colours:
            weights = weights_for(colour, noise, polarity=None)
            if colour.any() and self.settings.polarity in (None, polarity_of(weights)):
                yield weights

    def _results(self, contrasts: np.ndarray, noise: np.ndarray, weights: Weights) -> Iterator[_Result]:
        """For each cutoff, the blobs of this colour that lead all others, if they stand well out of the noise."""
        plane_weights = weights[: len(contrasts)]
        contrast = np.tensordot(np.array(plane_weights, np.float32), contrasts, 1)
        sigma = float(np.linalg.norm(plane_weights * noise))
        peak, _ = peak_within(contrast, self.in_arena)
        for peak_in_cutoffs in PEAK_IN_CUTOFFS:
            cutoff = peak / peak_in_cutoffs
            if cutoff <= MIN_CUTOFF_SIGNAL_SHARE * MIN_SIGNAL * sigma:
                continue
            found, lead = self._leaders(contrast, cutoff)
            signal = min((one.colour[0] for one in found), default=0) / sigma
            if signal > MIN_SIGNAL:
                yield _Result(Candidates(weights, found), self._merit(found, signal, lead))

    def _merit(self, found: list[Candidate], signal: float, lead: float) -> float:
        merit = signal * min(lead, MAX_USEFUL_LEAD)
        if len(found) == self.most_animals:
            merit *= FULL_COUNT_BONUS
        largest_px = max(one.size_px for one in found)
        return merit / max(1, ANIMALS_ACROSS * largest_px / min(self.in_arena.shape))

    def _leaders(self, contrast: np.ndarray, cutoff: float) -> tuple[list[Candidate], float]:
        """The heaviest blobs over a cutoff, if they are alike, shaped like animals and well ahead of the rest.

        Also returns their lead: the mass of the lightest of them over that of the next blob.
        """
        found = regions(contrast > cutoff, 2 * self.most_animals + SPARE_REGIONS)
        measured = (self._blob(region, contrast, cutoff) for region in found)
        blobs = sorted((blob for blob in measured if blob), key=lambda blob: -blob.candidate.weight)
        masses = [blob.candidate.weight for blob in blobs] + [SPECK_AREA_PX * cutoff]
        for last, blob in enumerate(blobs[: self.most_animals]):
            if not blob.is_animal_shaped or masses[last] < masses[0] / MAX_MASS_RATIO:
                break
            if masses[last] >= MIN_LEAD * masses[last + 1]:
                return [leader.candidate for leader in blobs[: last + 1]], masses[last] / masses[last + 1]
        return [], 0.0

    def _blob(self, region: Region, contrast: np.ndarray, cutoff: float) -> _Blob | None:
        """None for a region that could neither be an animal nor be confused with one."""
        box, mask = region
        values = np.where(mask, contrast[box], 0)
        row, column = np.unravel_index(values.argmax(), mask.shape)
        x = box[1].start + int(column)
        y = box[0].start + int(row)
        if not may_be_whole_animal(region, contrast) or not self.in_arena[y, x]:
            return None
        body = body_size_of(pixel_rows(mask, contrast[box]), cutoff)
        if body.length_px >= MAX_ELONGATION * body.width_px:
            return None
        if self.area_px is not None and not GIVEN_AREA_RATIOS[0] < body.area_px / self.area_px < GIVEN_AREA_RATIOS[1]:
            return None
        peak = values.max()
        candidate = Candidate(
            sample=IN_MEDIAN, x=x, y=y, size_px=max(mask.shape), weight=float(values.sum()), colour=np.array([peak])
        )
        return _Blob(candidate, self._is_animal_shaped(body) and peak > MIN_PEAK_IN_CUTOFFS * cutoff)

    def _is_animal_shaped(self, body: BodySize) -> bool:
        if body.area_px < MIN_AREA_PX:
            return False
        if body.length_px > MIN_ELONGATION * body.width_px:
            return True
        is_counted = self.most_animals < MAX_UNCOUNTED
        return ANIMALS[self.settings.animal].may_be_round and (is_counted or body.area_px >= MIN_ROUND_AREA_PX)
