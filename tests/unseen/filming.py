"""A scene's video, and the truth about it."""

from typing import NamedTuple

import av
import cv2
import numpy as np

from . import arena
from .bodies import Body
from .motion import Wall, poses_of

_NOISE_MARGIN_PX = 97
"""Each frame takes its noise from one field that is this much larger than the picture. The rows are shuffled, or the
noise would slide as a whole."""


class Truth(NamedTuple):
    """Each array but the lengths has a row for each frame and a column for each animal."""

    places: np.ndarray
    """The centroid of the body, as x + iy."""
    is_whole: np.ndarray
    """Whether all of the body is in view. Only then must it be tracked."""
    is_seen: np.ndarray
    """Whether any of it is in view. Only then may it be tracked."""
    travel_bl: np.ndarray
    """How far it has moved so far while in view."""
    lengths_px: np.ndarray


def film(recipe, path):
    """Write the scene as H.264, and return its truth."""
    rng = recipe.random("filming")
    bodies = [Body(recipe, length_px, rng) for length_px in recipe.lengths_px]
    poses = poses_of(recipe)
    is_covered = _covered_frames(recipe, rng)
    shakes = rng.normal(0, recipe.shake_px, (recipe.frames, 2)) @ (1, 1j)
    options = {"crf": str(recipe.crf), "preset": "veryfast", "g": str(rng.choice([12, 60, 250])), "threads": "1"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=recipe.fps, options=options)
        stream.width = recipe.width
        stream.height = recipe.height
        for picture in _pictures(recipe, bodies, poses, is_covered, shakes):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24" if recipe.is_colour else "gray")))
        container.mux(stream.encode())
    return _truth(recipe, bodies, poses, is_covered, shakes)


def _covered_frames(recipe, rng):
    """A cover comes before the late movers start, so that they are seen to move."""
    share = np.arange(recipe.frames) / recipe.frames
    start = rng.uniform(0.15, 0.3)
    return (share > start) & (share < start + rng.uniform(0.1, 0.3)) & (recipe.cover != "none")


def _pictures(recipe, bodies, poses, is_covered, shakes):
    rng = recipe.random("noise")
    background = arena.background_of(recipe)
    cover = arena.cover_of(recipe)
    illumination = arena.illumination_of(recipe)
    _, colour = arena.colours_of(recipe)
    height, width, channels = background.shape
    field = rng.standard_normal((height + _NOISE_MARGIN_PX, width + _NOISE_MARGIN_PX, channels), np.float32)
    field *= recipe.noise
    for number, gain in enumerate(arena.gains_of(recipe).tolist()):
        if is_covered[number]:
            sway_px = round(6 + 6 * np.sin(number / recipe.fps))
            picture = cover[sway_px : sway_px + height, sway_px : sway_px + width].copy()
        else:
            picture = background.copy()
            _paint_animals(picture, recipe, bodies, poses[number], colour)
        picture *= illumination
        if recipe.shake_px:
            shift = np.array([[1, 0, shakes[number].real], [0, 1, shakes[number].imag]])
            picture = cv2.warpAffine(picture, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
        picture = cv2.GaussianBlur(picture, (0, 0), recipe.blur_px)
        left = rng.integers(_NOISE_MARGIN_PX)
        noise = field[rng.permutation(len(field))[:height], left : left + width]
        yield cv2.addWeighted(picture, gain, noise, 1, 0, dtype=cv2.CV_8U)


def _paint_animals(picture, recipe, bodies, poses, colour):
    wall = Wall(recipe)
    for body, (spine, travel_bl) in zip(bodies, poses, strict=True):
        if recipe.shadow:
            opacity, left, top = body.opacity(spine + body.length_px * (0.12 + 0.15j), travel_bl)
            soft = cv2.GaussianBlur(opacity, (0, 0), body.length_px / 30)
            _blend(picture, recipe.shadow * soft, left, top, colour)
        if recipe.reflection and wall.clearance_px(spine.mean()) < 1.5 * body.length_px:
            opacity, left, top = body.opacity(wall.mirrored(spine), travel_bl)
            nearness = np.clip(3 - 2 * wall.clearance_px(spine.mean()) / body.length_px, 0, 1)
            _blend(picture, recipe.reflection * nearness * opacity, left, top, colour)
    for body, pose in zip(bodies, poses, strict=True):
        _blend(picture, *body.opacity(*pose), colour)


def _blend(picture, opacity, left, top, colour):
    """Paint the part of a patch that lies in the picture."""
    opacity = opacity[max(-top, 0) :, max(-left, 0) :]
    top = max(top, 0)
    left = max(left, 0)
    under = picture[top : top + opacity.shape[0], left : left + opacity.shape[1]]
    under += opacity[: under.shape[0], : under.shape[1], None] * (colour - under)


def _truth(recipe, bodies, poses, is_covered, shakes):
    spines = np.array([[pose.spine for pose in frame] for frame in poses]) + shakes[:, None, None]
    places = np.array([[body.centre(spine) for body, spine in zip(bodies, frame, strict=True)] for frame in spines])
    lengths_px = np.array(recipe.lengths_px)
    inside_x_px = np.minimum(spines.real, recipe.width - 1 - spines.real)
    inside_y_px = np.minimum(spines.imag, recipe.height - 1 - spines.imag)
    inside_px = np.minimum(inside_x_px, inside_y_px)
    half_widths_px = recipe.width_bl * lengths_px / 2
    is_whole = (inside_px.min(axis=2) > half_widths_px) & ~is_covered[:, None]
    is_seen = (inside_px.max(axis=2) > -half_widths_px) & ~is_covered[:, None]
    steps_bl = np.diff([[pose.travel_bl for pose in frame] for frame in poses], axis=0)
    travel_bl = np.cumsum(np.vstack([np.zeros(len(bodies)), steps_bl]) * is_whole, axis=0)
    return Truth(places, is_whole, is_seen, travel_bl, lengths_px)
