"""All that the tracker knows about the picture, and the two slow jobs that work it out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...core.config.rig import TrackingSettings
from ...core.image import Image
from ..common.light import Light
from ..common.pictures import dilate
from ..common.samples import Samples
from ..common.shift import Landmarks, View, warp
from .appearance import Appearance, channel_of
from .floor import empty_floor, floor_after_change
from .pixels import Sight, contrast_of, planes_of, project
from .sightings import MAX_GUESSED, sight_moving, sight_still
from .sizing import size_up


@dataclass(frozen=True)
class Scene:
    appearance: Appearance
    sight: Sight
    """Its background changes as frames are tracked."""
    light: Light
    landmarks: Landmarks
    view: View

    @classmethod
    def of(
        cls, image: Image, view: View, gain: float, picture: np.ndarray, background: np.ndarray, appearance: Appearance
    ) -> Scene:
        """`picture` is the projection of `image`, whose light is `gain` times the background's."""
        channel, light = channel_of(appearance.weights, image.format, appearance), Light.of(image, gain)
        is_animal = dilate(picture > background + appearance.threshold, appearance.build.length_px / 2)
        landmarks = Landmarks.of(image, gain, light.level, is_animal)
        sight = Sight.of(channel, background, appearance.threshold, appearance.smoothing_px)
        return cls(appearance, sight, light, landmarks, view)

    def mask(self, image: Image) -> tuple[np.ndarray, float]:
        """The pixels that are over the threshold, and their mean contrast."""
        sight, picture = self.sight, np.empty_like(self.sight.background)
        project(planes_of(image), self.light.gains(image)[0], sight.channel, picture)
        contrast = cv2.blur(contrast_of(picture, sight.background, sight.channel), (2 * sight.smoothing_px + 1,) * 2)
        mask = contrast > sight.threshold
        return mask, float(contrast[mask].mean()) if mask.any() else 0.0


def survey(
    images: list[Image],
    settings: TrackingSettings,
    arenas: np.ndarray,
    counts: np.ndarray,
    known: Appearance | None,
    is_review: bool,
) -> Scene | None:
    """Learn the animals and the floor from a few pictures. None if they add nothing to what is `known`.

    Still things are taken for animals only while nothing is known. A review keeps what is known unless it is well off.
    """
    if (samples := Samples.choose(images)) is None:
        return None
    stacks, factor = samples.small_stacks(), samples.factor
    in_arena = arenas[factor // 2 :: factor, factor // 2 :: factor][: stacks.shape[2], : stacks.shape[3]] >= 0
    in_arena = dilate(in_arena, min(in_arena.shape) / 100)  # Animals at a wall lean over it.
    most = int(np.where(counts > 0, counts, MAX_GUESSED).sum())
    area_px = settings.area_px and settings.area_px / factor**2
    looks = [lambda: sight_moving(stacks, in_arena, samples.level, settings)]
    if known is None:
        looks.append(lambda: sight_still(stacks[:, -1], in_arena, samples.level, settings, most, area_px))
    for sightings in filter(None, (look() for look in looks)):
        found = [
            one._replace(x=one.x * factor + factor // 2, y=one.y * factor + factor // 2, size=one.size * factor)
            for one in sightings.found
        ]
        stack, median, noise = samples.projected(channel_of(sightings.weights, samples.reference.format))
        if appearance := size_up(sightings._replace(found=found), stack, median, noise, settings, int(counts.sum())):
            if is_review and known and appearance.resembles(known, 1.3):
                return None
            channel = channel_of(appearance.weights, samples.reference.format, appearance)
            background = empty_floor(stack, median, channel, appearance, arenas, counts)
            return Scene.of(samples.reference, View(samples.reference), 1.0, stack[-1], background, appearance)
    return None


class Change(NamedTuple):
    scene: Scene
    transform: np.ndarray | None
    """From the old scene, if one could be found."""
    is_related: bool
    """False for a picture of something else altogether, whose scene has no animals taken out."""


def carry_over(old: Scene, image: Image, places: np.ndarray) -> Change:
    """Follow a change of the arena or the light. `places` has the x and y of the animals in the old scene."""
    view, background = View(image), old.sight.background
    if (transform := old.view.transform_to(view)) is not None:
        background, places = warp(background, transform), places @ transform[:, :2].T + transform[:, 2]
    gain = old.light.gains(image)[1] or 1.0
    picture = np.empty_like(background)
    project(planes_of(image), np.full(len(picture), gain, np.float32), old.sight.channel, picture)
    floor = floor_after_change(picture, background, old.sight.channel, old.appearance, places)
    scene = Scene.of(image, view, gain, picture, picture if floor is None else floor, old.appearance)
    return Change(scene, transform, floor is not None)
