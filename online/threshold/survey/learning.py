"""A survey from start to end: a few pictures in, a scene out."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....core.config.rig import TrackingSettings
from ....core.image import Image
from ...common.examples import PointedAnimal
from ...common.regions import dilate
from ...common.registration import View
from ..appearance import Appearance, projection_of
from ..scene import Scene
from .background import background_without_animals
from .candidates import Candidates
from .moving import find_moving
from .samples import Samples
from .sizing import measure_appearance
from .still import MAX_UNCOUNTED, StillSearch

REVIEW_FACTOR = 1.3
"""A review whose threshold and area are within this factor of what is known is not worth disturbing the tracks for."""
WALL_MARGINS_ACROSS = 100
"""Animals at a wall lean over it, so arenas are widened by this fraction of the picture's shorter side."""


def survey(
    images: list[Image],
    settings: TrackingSettings,
    *,
    arenas: np.ndarray,
    counts: np.ndarray,
    known: Appearance | None,
    is_review: bool,
    pointed: Sequence[PointedAnimal] = (),
) -> Scene | None:
    """Learn the animals and the background from a few pictures. None if they add nothing to what is `known`.

    `arenas` has each pixel's arena, or -1 outside them all, and `counts` each arena's count, or 0 if it has none.
    """
    samples = Samples.choose(images)
    if samples is None:
        return None
    reference = samples.reference
    for candidates in _searches(samples, settings, arenas, counts, may_be_still=known is None):
        if candidates is None:
            continue
        projected = samples.projected(projection_of(candidates.weights, reference.format))
        appearance = measure_appearance(candidates.enlarged(samples.factor), projected, settings, int(counts.sum()))
        if appearance is None:
            continue
        if is_review and known and appearance.resembles(known, REVIEW_FACTOR):
            return None
        projection = appearance.projection(reference.format)
        return Scene.of(
            reference,
            view=View(reference),
            gain=1.0,
            projected=projected.stack[-1],
            background=background_without_animals(projected, projection, appearance, arenas, counts),
            appearance=appearance,
        )
    return None


def _searches(
    samples: Samples, settings: TrackingSettings, arenas: np.ndarray, counts: np.ndarray, may_be_still: bool
) -> Iterator[Candidates | None]:
    """What moves in the shrunk samples, and then, if that is asked for and allowed, what stands out but lies still."""
    stacks = samples.small_stacks()
    factor = samples.factor
    _, _, height, width = stacks.shape
    in_arena = arenas[factor // 2 :: factor, factor // 2 :: factor][:height, :width] >= 0
    in_arena = dilate(in_arena, min(in_arena.shape) / WALL_MARGINS_ACROSS)
    yield find_moving(stacks, in_arena, samples.grey_step, settings.polarity)
    if may_be_still:
        most_animals = int(np.where(counts > 0, counts, MAX_UNCOUNTED).sum())
        area_px = settings.area_px / factor**2 if settings.area_px else None
        yield StillSearch(in_arena, settings, most_animals, area_px).find(stacks[:, -1], samples.grey_step)
