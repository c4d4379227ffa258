"""The empty floor of the ants' scene: walls, dust and scratches in uneven light, with reflections."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.config.arena import Arena, label_arenas
from .backdrop import SUBPIXEL_BITS, SUBPIXELS

# Grey levels are 8-bit, and sizes are in body lengths (bl) of an ant.
FLOOR_GREY = 170
OUTSIDE_GREY = 135
WALL_GREY = 95
WALL_OUTER_WIDTH_BL = 1.7
WALL_INNER_WIDTH_BL = 1.3
DUST_SPECKS = 60
DUST_RADII_BL = 0.02, 0.07
DUST_GREYS = 60, 140
SCRATCHES = 6
SCRATCH_REACH_BL = 2
SCRATCH_GREY = 150

# The light is worked out on a coarse grid, which runs from -1 to 1 across the picture and down it.
LIGHT_GRID = 160, 100
CENTRE_LIGHT = 1.05
VIGNETTING = 0.15
LIGHT_SLOPE = 0.1
REFLECTIONS = 3
REFLECTION_REACH = 0.7
REFLECTION_LIGHT = 0.2
REFLECTION_HALF_WIDTH = 0.1
REFLECTION_HALF_HEIGHT = 0.06


def paint_floor(
    width: int, height: int, arenas: Sequence[Arena], ant_length_px: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the scene without its ants, in 8-bit grey levels."""
    floor = np.full((height, width), OUTSIDE_GREY, np.uint8)
    _draw_arenas(floor, arenas, ant_length_px)
    _draw_dust(floor, ant_length_px, rng)
    _draw_scratches(floor, ant_length_px, rng)
    return floor * cv2.resize(_uneven_light(rng), (width, height))


def _draw_arenas(floor: np.ndarray, arenas: Sequence[Arena], ant_length_px: float) -> None:
    height, width = floor.shape
    outlines = [arena.outline_px() for arena in arenas]
    corners = [outline.round().astype(np.int32) for outline in outlines]
    # Ants keep their centres inside the outline, so the wall is drawn beyond the reach of their heads: it is what
    # remains of a wide dark line under a narrower line of the floor's grey.
    for grey, width_bl in ((WALL_GREY, WALL_OUTER_WIDTH_BL), (FLOOR_GREY, WALL_INNER_WIDTH_BL)):
        thickness = max(1, round(width_bl * ant_length_px))
        cv2.polylines(floor, corners, isClosed=True, color=grey, thickness=thickness, lineType=cv2.LINE_AA)
    floor[label_arenas(outlines, width, height) >= 0] = FLOOR_GREY


def _draw_dust(floor: np.ndarray, ant_length_px: float, rng: np.random.Generator) -> None:
    height, width = floor.shape
    lows, highs = zip((0, width), (0, height), DUST_RADII_BL, DUST_GREYS, strict=True)
    for x, y, radius_bl, grey in rng.uniform(lows, highs, (DUST_SPECKS, len(lows))):
        centre = round(SUBPIXELS * x), round(SUBPIXELS * y)
        radius = round(SUBPIXELS * radius_bl * ant_length_px)
        cv2.circle(floor, centre, radius, grey, thickness=cv2.FILLED, lineType=cv2.LINE_AA, shift=SUBPIXEL_BITS)


def _draw_scratches(floor: np.ndarray, ant_length_px: float, rng: np.random.Generator) -> None:
    height, width = floor.shape
    reach_bl = -SCRATCH_REACH_BL, SCRATCH_REACH_BL
    lows, highs = zip((0, width), (0, height), reach_bl, reach_bl, strict=True)
    for x, y, right_bl, down_bl in rng.uniform(lows, highs, (SCRATCHES, len(lows))):
        end = round(x + right_bl * ant_length_px), round(y + down_bl * ant_length_px)
        cv2.line(floor, (round(x), round(y)), end, SCRATCH_GREY, thickness=1, lineType=cv2.LINE_AA)


def _uneven_light(rng: np.random.Generator) -> np.ndarray:
    """A factor on the brightness: darker corners, a slope to one side, and the reflections of rectangular lamps."""
    columns, rows = LIGHT_GRID
    across, down = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
    light = CENTRE_LIGHT - VIGNETTING * (across**2 + down**2) + LIGHT_SLOPE * across
    for x, y in rng.uniform(-REFLECTION_REACH, REFLECTION_REACH, (REFLECTIONS, 2)):
        falloff = ((across - x) / REFLECTION_HALF_WIDTH) ** 4 + ((down - y) / REFLECTION_HALF_HEIGHT) ** 4
        light += REFLECTION_LIGHT * np.exp(-falloff)
    return light.astype(np.float32)
