"""Learning what the worms look like, by trying every size, polarity and threshold for the one that shows most worms."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...behaviour.posture import mismatches
from ...core.config.rig import TrackingSettings
from ...core.image import Image
from ..common.pictures import grey_level, spread
from .appearance import WormAppearance
from .blobs import SegmentedFrame
from .body import footprint
from .outlines import MAX_POINTS
from .segmentation import LocalBackground, Segmentation
from .shape import Shape

LENGTHS_PX = 36.0, 80.0, 180.0, 400.0, 900.0
THRESHOLD_SHARE = 1 / 3
"""Of a worm's contrast. It is low because both ends are pale."""
FAINTEST = 0.1
"""The least contrast of a worm, as a share of the floor's brightness. Old tracks mostly have less."""
MOST_TRACED = 60
STILL_WEIGHT = 0.02
"""A hair or a scratch can look more like a worm than the worm does, but keeps its shape."""


class _Find(NamedTuple):
    weight: float
    segmentation: Segmentation
    shapes: list[Shape]
    seen_moving: bool


def survey(images: Sequence[Image], settings: TrackingSettings, arenas: np.ndarray) -> WormAppearance | None:
    """None if no picture shows a worm that is free of tangles."""
    points = np.empty((MAX_POINTS, 2))

    def look(lens: Segmentation, pictures: Sequence[Image]) -> _Find:
        return _weigh(lens, [list(_worms_in(image, lens, points, arenas, settings.area_px)) for image in pictures])

    groups = math.ceil(len(images) / 3)
    finds: list[_Find] = []
    for first in range(groups):  # Three pictures that are far apart in time mostly do.
        few = images[first::groups]
        finds += [find for lens in _lenses(few[-1], settings) if (find := look(lens, few)).shapes]
        if any(find.seen_moving for find in finds):
            break
    if not finds:
        return None
    best = max(finds, key=lambda find: find.weight)
    for _ in range(2):
        looks = WormAppearance.of(best.segmentation, best.shapes, False)
        threshold = settings.threshold or THRESHOLD_SHARE * looks.contrast
        again = look(_focused(looks.segmentation._replace(threshold=threshold), _noise(images[-1])), images)
        best = again if again.shapes else best
    return WormAppearance.of(best.segmentation, best.shapes, best.seen_moving)


def _lenses(image: Image, settings: TrackingSettings) -> Iterator[Segmentation]:
    luma, noise = image.planes[0], _noise(image)
    for length_px in LENGTHS_PX:
        if length_px > 2 * max(luma.shape):
            return
        floor, step = LocalBackground.of(image, length_px), max(1, round(length_px / 24))
        small = cv2.blur(luma[::step, ::step].astype(np.float32), (2, 2))
        relief = small - floor.black - cv2.resize(floor.levels, small.shape[::-1])
        usual = max(float(np.median(floor.levels)), 1.0)
        for polarity, top in (("dark", -relief.min()), ("bright", relief.max())):
            for threshold in [settings.threshold] if settings.threshold else top * np.array([0.4, 0.22, 0.1]):
                if settings.polarity in (None, polarity) and threshold > max(0.6 * noise, 2 * grey_level(image)):
                    yield _focused(
                        Segmentation(polarity == "dark", float(threshold), usual, 1, 1, length_px / 12, length_px),
                        noise,
                    )


def _focused(lens: Segmentation, noise: float) -> Segmentation:
    """Outlines need some six points across a worm, and means that bring the noise well under the threshold."""
    pitch_px = max(1, int(lens.width_px / 6.5))
    side_px = min(math.ceil(7 * noise / lens.threshold), round(0.6 * lens.width_px))
    return lens._replace(pitch_px=pitch_px, side_px=max(side_px, pitch_px, 1 + (lens.width_px > 6)))


def _noise(image: Image) -> float:
    rows = image.planes[0][:: image.format.height // 64 + 1].astype(np.float32)
    return spread(rows[:, 2:] - rows[:, :-2], 0.3 * grey_level(image))


def _worms_in(
    image: Image, lens: Segmentation, points: np.ndarray, arenas: np.ndarray, area_px: float | None
) -> Iterator[Shape]:
    picture = SegmentedFrame(image, lens, points, lens.length_px**2 / 100)
    loops = picture.contours
    loops = loops[(loops["area"] > 0) & (np.abs(np.log(loops["perimeter"] / 2 / lens.length_px)) < 0.7)]
    loops = loops[loops["perimeter"] > 45]
    if area_px:
        loops = loops[np.abs(np.log(loops["area"] / area_px)) < 0.7]
    for loop in loops[np.argsort(-loops["area"])[:MOST_TRACED]]:
        if (
            (shape := picture.traced(loop))
            and shape.is_on_background
            and arenas[int(loop["y"]), int(loop["x"])] >= 0
            and shape.contrast > FAINTEST * lens.usual_background
        ):
            yield shape


def _weigh(lens: Segmentation, found: list[list[Shape]]) -> _Find:
    """The worms that are like the weightiest, and their weight. Old tracks are many, but faint."""
    shapes, weights, has_moved = [], [], []
    for index, own in enumerate(found):
        later = found[(index + len(found) // 2) % len(found)]
        for shape in own:
            has_moved.append(all(min(mismatches(shape.line, one.line)) > 0.01 * shape.length_px for one in later))
            weights.append(footprint(shape.body)[2] * shape.contrast**2 * (1 if has_moved[-1] else STILL_WEIGHT))
            shapes.append(shape)
    if not shapes:
        return _Find(0.0, lens, [], False)
    sizes = np.log([(shape.length_px, shape.contrast) for shape in shapes])
    is_like = np.abs(sizes[:, None] - sizes).max(axis=2) < 0.35
    group = np.flatnonzero(is_like[np.argmax(is_like @ weights)]).tolist()
    return _Find(sum(weights[i] for i in group), lens, [shapes[i] for i in group], any(has_moved[i] for i in group))
