"""Learning what the worms look like, by trying every size, polarity and threshold for the one that shows most worms."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...behaviour.posture import mismatches
from ...core.config.rig import TrackingSettings
from ...core.image import Image
from ..common.examples import PointedAnimal
from ..common.pictures import grey_step_of, noise_of
from .appearance import WormAppearance
from .blobs import SegmentedFrame
from .body import footprint
from .outlines import MAX_POINTS
from .segmentation import LocalBackground, Segmentation
from .shape import Shape

# The segmentations that are tried.
TRIED_LENGTHS_PX = 36.0, 80.0, 180.0, 400.0, 900.0
"""Each finds worms within a factor of two of it, so together they leave no gap."""
TRIED_THRESHOLD_SHARES = 0.4, 0.22, 0.1
"""Of the highest contrast in the picture, which may be a worm's or that of something far darker."""
LENGTH_IN_WIDTHS = 12
"""A worm's proportions, until they have been measured."""
PEAK_SAMPLES_PER_LENGTH = 24
"""The highest contrast is sought on a grid with two points across a worm."""
MIN_THRESHOLD_IN_NOISE = 0.6
MIN_THRESHOLD_IN_GREY_STEPS = 2
"""Below either of these, no smoothing that leaves a worm its shape gives a clean outline."""
PICTURES_PER_TRIAL = 3
"""Three pictures that are far apart in time mostly show a worm that is free of tangles, and that it moves."""

# The segmentation that is kept.
THRESHOLD_SHARE = 1 / 3
"""Of a worm's contrast. It is low because both ends are pale."""
REFINEMENTS = 2
"""A worm's size and contrast depend on the threshold, and the threshold on them, so both are measured again."""
GRID_POINTS_PER_WIDTH = 6.5
"""Outlines need some six points across a worm. More would only be slower."""
THRESHOLD_IN_NOISE = 7
"""Pixels are averaged until the threshold is this many standard deviations of the noise that remains."""
MAX_SMOOTHING_WIDTHS = 0.6
"""A wider mean would blur the worm's tips away."""
MIN_SMOOTHED_WIDTH_PX = 6
"""Wider worms are smoothed over at least 2×2 pixels, which costs them no shape."""
NOISE_ROWS = 64
MIN_NOISE_IN_GREY_STEPS = 0.3
"""The noise of rounding to whole grey levels."""

# What passes for a worm.
MIN_AREA_IN_SQUARED_LENGTHS = 100
"""A contour's area must exceed the squared length divided by this. That of a worm of half the length just does."""
MAX_LOG_SIZE_RATIO = 0.7
"""Half of a contour's perimeter is within a factor of two of the tried length, as is its area of a given one."""
MIN_PERIMETER_PX = 45
"""A shorter outline has too few points to tell a worm from a speck."""
MAX_TRACED = 60
"""Only the largest contours of a picture are traced, which bounds the time on a plate full of old tracks."""
MIN_CONTRAST_SHARE = 0.1
"""The least contrast of a worm, as a share of the background's brightness. Old tracks mostly have less."""

# How the worms that a segmentation shows are weighed.
MIN_MOVE_BL = 0.01
"""A shape has moved if no centerline of another picture lies within this many body lengths of its own."""
STILL_WEIGHT = 0.02
"""A hair or a scratch can look more like a worm than the worm does, but keeps its shape."""
ALIKE_LOG_RATIO = 0.35
"""Shapes whose lengths and contrasts are within about 40% are of one kind."""


class _Trial(NamedTuple):
    """The worms that one segmentation shows."""

    weight: float
    segmentation: Segmentation
    shapes: list[Shape]
    seen_moving: bool


def survey(
    images: Sequence[Image], settings: TrackingSettings, arenas: np.ndarray, pointed: Sequence[PointedAnimal] = ()
) -> WormAppearance | None:
    """Learn the worms' appearance from a few pictures. None if no picture shows a worm that is free of tangles.

    `arenas` has each pixel's arena, or -1 outside them all.
    """
    finder = _WormFinder(arenas, settings.area_px)
    trials = _try_segmentations(images, settings, finder)
    if not trials:
        return None
    best = max(trials, key=lambda trial: trial.weight)
    noise = _noise(images[-1])
    for _ in range(REFINEMENTS):
        appearance = WormAppearance.of(best.segmentation, best.shapes, seen_moving=False)
        threshold = settings.threshold or THRESHOLD_SHARE * appearance.contrast
        refined = finder.trial(_with_grid(appearance.segmentation._replace(threshold=threshold), noise), images)
        if refined.shapes:
            best = refined
    return WormAppearance.of(best.segmentation, best.shapes, best.seen_moving)


class _WormFinder:
    """Finds the shapes that could be worms, in the arenas and of the given area, if there is one."""

    def __init__(self, arenas: np.ndarray, area_px: float | None) -> None:
        self._arenas = arenas
        self._area_px = area_px
        self._contour_points = np.empty((MAX_POINTS, 2))

    def trial(self, segmentation: Segmentation, images: Sequence[Image]) -> _Trial:
        return _weigh(segmentation, [list(self._shapes_in(image, segmentation)) for image in images])

    def _shapes_in(self, image: Image, segmentation: Segmentation) -> Iterator[Shape]:
        min_area_px = segmentation.length_px**2 / MIN_AREA_IN_SQUARED_LENGTHS
        frame = SegmentedFrame(image, segmentation, self._contour_points, min_area_px)
        for contour in self._of_a_worms_size(frame.contours, segmentation.length_px):
            shape = frame.traced(contour)
            if not shape or not shape.is_on_background:
                continue
            is_in_arena = self._arenas[int(contour["y"]), int(contour["x"])] >= 0
            if is_in_arena and shape.contrast > MIN_CONTRAST_SHARE * segmentation.usual_background:
                yield shape

    def _of_a_worms_size(self, contours: np.ndarray, length_px: float) -> np.ndarray:
        """The outer contours that are worth tracing, the largest first."""
        has_length = np.abs(np.log(contours["perimeter"] / 2 / length_px)) < MAX_LOG_SIZE_RATIO
        contours = contours[(contours["area"] > 0) & has_length & (contours["perimeter"] > MIN_PERIMETER_PX)]
        if self._area_px:
            contours = contours[np.abs(np.log(contours["area"] / self._area_px)) < MAX_LOG_SIZE_RATIO]
        return contours[np.argsort(-contours["area"])[:MAX_TRACED]]


def _try_segmentations(images: Sequence[Image], settings: TrackingSettings, finder: _WormFinder) -> list[_Trial]:
    """The trials that show any worm. Further pictures are tried only until some worm is seen to move."""
    groups = math.ceil(len(images) / PICTURES_PER_TRIAL)
    trials: list[_Trial] = []
    for first in range(groups):
        group = images[first::groups]
        for segmentation in _segmentations(group[-1], settings):
            trial = finder.trial(segmentation, group)
            if trial.shapes:
                trials.append(trial)
        if any(trial.seen_moving for trial in trials):
            break
    return trials


def _segmentations(image: Image, settings: TrackingSettings) -> Iterator[Segmentation]:
    """Every length, polarity and threshold that the picture and the settings allow."""
    noise = _noise(image)
    least_threshold = max(MIN_THRESHOLD_IN_NOISE * noise, MIN_THRESHOLD_IN_GREY_STEPS * grey_step_of(image))
    for length_px in TRIED_LENGTHS_PX:
        if length_px > 2 * max(image.format.width, image.format.height):
            return
        background = LocalBackground.of(image, length_px)
        usual_background = max(float(np.median(background.levels)), 1.0)
        for polarity, peak in _highest_contrasts(image, background, length_px).items():
            if settings.polarity not in (None, polarity):
                continue
            thresholds = [settings.threshold] if settings.threshold else peak * np.array(TRIED_THRESHOLD_SHARES)
            for threshold in thresholds:
                if threshold > least_threshold:
                    segmentation = Segmentation(
                        is_dark=polarity == "dark",
                        threshold=float(threshold),
                        usual_background=usual_background,
                        pitch_px=1,
                        side_px=1,
                        width_px=length_px / LENGTH_IN_WIDTHS,
                        length_px=length_px,
                    )
                    yield _with_grid(segmentation, noise)


def _highest_contrasts(image: Image, background: LocalBackground, length_px: float) -> dict[str, float]:
    """By polarity, how far anything as wide as a worm of this length stands out from the background."""
    step = max(1, round(length_px / PEAK_SAMPLES_PER_LENGTH))
    small = cv2.blur(image.planes[0][::step, ::step].astype(np.float32), (2, 2))
    contrast = small - background.black - cv2.resize(background.levels, small.shape[::-1])
    return {"dark": -contrast.min(), "bright": contrast.max()}


def _with_grid(segmentation: Segmentation, noise: float) -> Segmentation:
    """The segmentation with the pitch and smoothing that suit its width, its threshold and the noise."""
    width_px = segmentation.width_px
    pitch_px = max(1, int(width_px / GRID_POINTS_PER_WIDTH))
    side_for_noise_px = math.ceil(THRESHOLD_IN_NOISE * noise / segmentation.threshold)
    side_px = min(side_for_noise_px, round(MAX_SMOOTHING_WIDTHS * width_px))
    least_side_px = 2 if width_px > MIN_SMOOTHED_WIDTH_PX else 1
    return segmentation._replace(pitch_px=pitch_px, side_px=max(side_px, pitch_px, least_side_px))


def _noise(image: Image) -> float:
    """The standard deviation of a picture's noise, from pixels that are two columns apart."""
    rows = image.planes[0][:: image.format.height // NOISE_ROWS + 1].astype(np.float32)
    return noise_of(rows[:, 2:] - rows[:, :-2], least=MIN_NOISE_IN_GREY_STEPS * grey_step_of(image))


def _weigh(segmentation: Segmentation, shapes_by_picture: list[list[Shape]]) -> _Trial:
    """Keep the kind of shape that weighs most. Old tracks are many but faint, so contrast counts squared."""
    shapes = []
    weights = []
    moves = []
    pictures = len(shapes_by_picture)
    for index, own in enumerate(shapes_by_picture):
        at_another_time = shapes_by_picture[(index + pictures // 2) % pictures]
        for shape in own:
            has_moved = _has_moved(shape, at_another_time)
            _, _, area_px = footprint(shape.body)
            weight = area_px * shape.contrast**2
            shapes.append(shape)
            weights.append(weight if has_moved else weight * STILL_WEIGHT)
            moves.append(has_moved)
    if not shapes:
        return _Trial(weight=0.0, segmentation=segmentation, shapes=[], seen_moving=False)
    log_sizes = np.log([(shape.length_px, shape.contrast) for shape in shapes])
    are_alike = np.abs(log_sizes[:, None] - log_sizes).max(axis=2) < ALIKE_LOG_RATIO
    kind = np.flatnonzero(are_alike[np.argmax(are_alike @ weights)]).tolist()
    return _Trial(
        weight=sum(weights[index] for index in kind),
        segmentation=segmentation,
        shapes=[shapes[index] for index in kind],
        seen_moving=any(moves[index] for index in kind),
    )


def _has_moved(shape: Shape, at_another_time: list[Shape]) -> bool:
    return all(min(mismatches(shape.line, other.line)) > MIN_MOVE_BL * shape.length_px for other in at_another_time)
