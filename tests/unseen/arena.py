"""Painting what surrounds the animals, and the light that falls on it all."""

import cv2
import numpy as np

from .motion import Wall

_LUMA = np.array([0.299, 0.587, 0.114])


def colours_of(recipe):
    """The background's colour and the animals', with one channel or three."""
    rng = recipe.random("colours")
    contrast = {"dark": -recipe.contrast, "bright": recipe.contrast, "colour": 0}[recipe.polarity]
    if not recipe.is_colour:
        return np.float32([recipe.level]), np.float32([recipe.level + contrast])
    background = recipe.level * (1 + 0.2 * _hue(rng))
    hue_contrast = recipe.contrast * (1.4 if recipe.polarity == "colour" else 0.3)
    return np.float32(background), np.float32(background + contrast + hue_contrast * _hue(rng))


def background_of(recipe):
    """The arena without its animals, under even light."""
    rng = recipe.random("background")
    colour, animals_colour = colours_of(recipe)
    length_px = np.median(recipe.lengths_px)
    grain = pattern(rng, recipe, max(1, length_px * rng.uniform(0.05, 0.5)))
    smears = pattern(rng, recipe, rng.uniform(15, 60)) * rng.uniform(0, 0.03)
    picture = colour * (1 + smears + grain * recipe.texture / recipe.level)[..., None]
    debris = _debris(rng, recipe, length_px)[..., None]
    picture += debris * (animals_colour - picture)
    if recipe.rim != "none":
        picture *= _rim(rng, recipe)[..., None]
    return picture.astype(np.float32)


def cover_of(recipe):
    """What the camera sees while the arena is hidden, somewhat larger than the picture so that it can sway."""
    rng = recipe.random("cover")
    colour, _ = colours_of(recipe)
    if recipe.cover == "dark":
        shade = np.full((recipe.height, recipe.width), 0.01)
    elif recipe.cover == "lid":
        shade = rng.choice([0.45, 1.5]) * (1 + 0.05 * pattern(rng, recipe, 40))
    else:
        stones = np.tanh(2 * pattern(rng, recipe, rng.uniform(3, 12)))
        shade = 120 / recipe.level * (1 + 0.5 * stones + 0.15 * pattern(rng, recipe, 1.5))
    return cv2.resize(np.float32(shade), None, fx=1.1, fy=1.1)[..., None] * colour


def illumination_of(recipe):
    """A lamp that is brightest somewhere in the picture."""
    rng = recipe.random("illumination")
    offsets = _places(recipe) - complex(recipe.width * rng.random(), recipe.height * rng.random())
    distance = np.abs(offsets) / np.abs(offsets).max()
    return np.float32(1 - recipe.unevenness * distance**2)[..., None]


def gains_of(recipe):
    """The lamp's brightness in each frame."""
    rng = recipe.random("gains")
    share = np.arange(recipe.frames) / recipe.frames
    gains = 1 + recipe.flicker * np.sin(rng.uniform(0.5, 3) * np.arange(recipe.frames))
    change = rng.uniform(-0.3, 0.15)
    if recipe.light_change == "drift":
        return gains * (1 + change * share)
    if recipe.light_change == "step":
        return gains * np.where(share > rng.uniform(0.2, 0.8), 1 + change, 1)
    return gains


def pattern(rng, recipe, grain_px):
    """Smooth random values with a standard deviation of 1."""
    cells = rng.normal(size=(int(recipe.height / grain_px / 2) + 3, int(recipe.width / grain_px / 2) + 3))
    smooth = cv2.resize(cells, (recipe.width, recipe.height), interpolation=cv2.INTER_CUBIC)
    return (smooth - smooth.mean()) / smooth.std()


def _debris(rng, recipe, length_px):
    """The opacity of specks, hairs and scratches. Most specks are small, and a few are as large as an animal."""
    opacity = np.zeros((recipe.height, recipe.width), np.uint8)
    body_width_px = length_px * recipe.width_bl
    body_radius_px = np.sqrt(length_px * body_width_px) / 2
    for _ in range(recipe.specks):
        radius_px = max(0.6, body_radius_px * (rng.uniform(0.5, 1) if rng.random() < 0.06 else rng.uniform(0.05, 0.3)))
        centre = rng.uniform(0, (recipe.width, recipe.height))
        box = centre, 2 * radius_px * np.array([rng.uniform(1, 1.5), rng.uniform(0.6, 1)]), rng.uniform(0, 180)
        cv2.ellipse(opacity, box, rng.uniform(60, 255), -1, cv2.LINE_AA)
    for _ in range(rng.integers(0, 4) if recipe.specks else 0):
        directions_rad = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.25, 12))
        steps = np.column_stack([np.cos(directions_rad), np.sin(directions_rad)]) * length_px * rng.uniform(0.07, 0.25)
        hair = rng.uniform(0, (recipe.width, recipe.height)) + np.cumsum(steps, axis=0)
        thickness = max(1, round(length_px * rng.uniform(0.01, 0.05)))
        cv2.polylines(opacity, [np.int32(hair)], False, rng.uniform(60, 220), thickness, cv2.LINE_AA)
    return opacity / 255


def _rim(rng, recipe):
    """The brightness of the rim and of what lies beyond it, as a share of the arena's."""
    beyond_px = -Wall(recipe).clearance_px(_places(recipe))
    thickness_px = rng.uniform(2, 8)
    rim = rng.choice([0.35, 0.6, 1.4])
    outside = rng.uniform(0.8, 1.1) if recipe.reflection else rng.uniform(0.2, 1.2)
    shade = np.interp(beyond_px, [0, 1.5, thickness_px, thickness_px + 2], [1, rim, rim, outside])
    return shade * (1 + 0.12 * pattern(rng, recipe, 6) * np.clip(beyond_px, 0, 1))


def _hue(rng):
    """A change of colour of unit size that leaves the brightness as it is."""
    change = rng.normal(size=3)
    change -= _LUMA @ change
    return change / np.linalg.norm(change)


def _places(recipe):
    return np.arange(recipe.width) + 1j * np.arange(recipe.height)[:, None]
