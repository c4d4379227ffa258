"""Measuring the candidates at full size, to choose the threshold and the smoothing, and to learn the animals' size."""

import math

import numpy as np

from ....core.config.rig import TrackingSettings
from ...common.pictures import local_median
from ...linking.records import BodySize
from ..appearance import Appearance
from .candidates import IN_MEDIAN, Candidate, Candidates
from .samples import ProjectedSamples
from .specimens import THRESHOLD_SHARE, Specimen, SpecimenCutter

MIN_THRESHOLD_IN_NOISE = 4
"""In standard deviations of the smoothed noise. Below this, noise makes blobs in every frame."""
SAFE_THRESHOLD_IN_NOISE = 6
"""At this, noise makes next to none, so no more smoothing is needed."""
MIN_SMOOTHING_GAIN = 1.2
"""More smoothing is not worth its blur if even the most would lower the noise by less than this factor."""
MAX_BOOST = 1.8
"""However little noise there is, a dark animal's contrast is not scaled up by more, or shadows would show."""
MIN_AREA_PX = 3
"""What is smaller is a hot pixel or noise."""
MEASURED_WEIGHT_SHARE = 0.9
"""The lightest candidates, which together have the rest of the weight, are legs and specks."""
MAX_MEASURED = 40
"""Enough for a steady median."""
STILL_BACKGROUND_SIZES = 4
"""Under still animals, the background is a median over this many times their size, in which they disappear."""
MIN_WHOLE_SHARE = 0.6
"""If fewer of the candidates can be cut from a flat background, it is too cluttered to be taken for flat."""
GIVEN_AREA_RATIOS = 0.4, 2.5
"""Where an area is given, specimens this near to it are preferred."""


def measure_appearance(
    candidates: Candidates, samples: ProjectedSamples, settings: TrackingSettings, count: int
) -> Appearance | None:
    """The appearance of the candidates, or None if none can be measured. `count` is that of all arenas, and may be 0.

    They are measured twice: for their contrast, which gives the threshold, and then for their size at that threshold.
    """
    measurer = _Measurer(_fair_selection(candidates.found), samples, settings.area_px, count)
    specimens = measurer.specimens(smoothing_px=1, threshold=settings.threshold)
    if not specimens:
        return None
    threshold = settings.threshold or THRESHOLD_SHARE * float(np.median([one.contrast for one in specimens]))
    smoothing_px = _smoothing_for(threshold, samples.noise)
    noise = samples.noise[smoothing_px]
    threshold = settings.threshold or max(threshold, MIN_THRESHOLD_IN_NOISE * noise)

    specimens = measurer.specimens(smoothing_px, threshold)
    if not specimens:
        return None
    body_size = _typical_size(specimens, settings.area_px)
    if body_size.area_px < MIN_AREA_PX:
        return None
    return Appearance(
        weights=candidates.weights,
        threshold=threshold,
        smoothing_px=smoothing_px,
        body_size=body_size,
        usual_background=float(np.median([one.background for one in specimens])),
        max_boost=min(max(threshold / (SAFE_THRESHOLD_IN_NOISE * noise), 1.0), MAX_BOOST),
        seen_moving=measurer.are_moving,
    )


class _Measurer:
    """Measures the same candidates at one threshold or another."""

    def __init__(self, found: list[Candidate], samples: ProjectedSamples, area_px: float | None, count: int) -> None:
        self._found = found
        self._samples = samples
        self._area_px = area_px
        self._count = count
        self.are_moving = found[0].sample != IN_MEDIAN
        if self.are_moving:
            self._background = samples.median
            self._pictures = [samples.stack[one.sample] for one in found]
        else:
            self._background = local_median(samples.median, STILL_BACKGROUND_SIZES * max(one.size_px for one in found))
            self._pictures = [samples.median] * len(found)

    def specimens(self, smoothing_px: int, threshold: float | None) -> list[Specimen]:
        """The candidates that are best to learn from. Without a threshold, each is cut at a share of its own contrast.

        An animal that has moved less than its length differs from the median in a fringe only, of any size. Against a
        flat background it is whole, unless it runs into clutter. Both are tried, and the steadier size is the true one.
        """
        least_cutoff = MIN_THRESHOLD_IN_NOISE * self._samples.noise[smoothing_px]
        cutter = SpecimenCutter(self._background, smoothing_px, threshold, least_cutoff)
        against_median = self._cut_all(cutter, is_flat=False)
        against_flat = self._cut_all(cutter, is_flat=True)
        specimens = against_median
        is_flat_usable = len(against_flat) >= MIN_WHOLE_SHARE * len(self._found)
        if is_flat_usable and (not against_median or _scatter(against_flat) <= _scatter(against_median)):
            specimens = against_flat
        return _prefer_apart(_prefer_area(specimens, self._area_px), self._count)

    def _cut_all(self, cutter: SpecimenCutter, is_flat: bool) -> list[Specimen]:
        pairs = zip(self._found, self._pictures, strict=True)
        specimens = (cutter.cut(candidate, picture, is_flat) for candidate, picture in pairs)
        return [specimen for specimen in specimens if specimen]


def _fair_selection(found: list[Candidate]) -> list[Candidate]:
    """Candidates of all weights, except for the lightest."""
    found = sorted(found, key=lambda one: -one.weight)
    shares = np.cumsum([one.weight for one in found]) / sum(one.weight for one in found)
    last = int(np.searchsorted(shares, MEASURED_WEIGHT_SHARE))
    return [found[index] for index in np.linspace(0, last, min(last + 1, MAX_MEASURED)).round().astype(int)]


def _smoothing_for(threshold: float, noise_by_passes: list[float]) -> int:
    """The fewest smoothing passes that make the threshold safe, or else that get nearly all that smoothing can give."""
    return next(
        passes
        for passes, noise in enumerate(noise_by_passes)
        if threshold >= SAFE_THRESHOLD_IN_NOISE * noise or noise < MIN_SMOOTHING_GAIN * noise_by_passes[-1]
    )


def _typical_size(specimens: list[Specimen], given_area_px: float | None) -> BodySize:
    """The specimens' median size, scaled to the given area if there is one."""
    median = BodySize(*np.median(np.array([one.body_size for one in specimens]), axis=0).tolist())
    if not given_area_px:
        return median
    zoom = (given_area_px / median.area_px) ** 0.5
    return median._replace(area_px=given_area_px, length_px=zoom * median.length_px, width_px=zoom * median.width_px)


def _scatter(specimens: list[Specimen]) -> float:
    """How much the specimens' areas differ, as their mean log ratio to the median. An outlier counts for at most 1."""
    log_areas = np.log([one.body_size.area_px for one in specimens])
    return float(np.minimum(np.abs(log_areas - np.median(log_areas)), 1).mean())


def _prefer_area(specimens: list[Specimen], area_px: float | None) -> list[Specimen]:
    """The specimens of about the given area, or all of them if none is."""
    if not area_px:
        return specimens
    least, most = GIVEN_AREA_RATIOS
    return [one for one in specimens if least < one.body_size.area_px / area_px < most] or specimens


def _prefer_apart(specimens: list[Specimen], count: int) -> list[Specimen]:
    """Animals that mostly touch would be measured as one, so prefer the samples that show the full count."""
    if count < 2:
        return specimens
    distinct_by_sample: dict[int, list[Specimen]] = {}
    for one in specimens:
        others = distinct_by_sample.setdefault(one.sample, [])
        if all(math.dist(one.centre_px, other.centre_px) > one.body_size.width_px / 2 for other in others):
            others.append(one)
    apart = [one for distinct in distinct_by_sample.values() if len(distinct) == count for one in distinct]
    return apart or specimens
