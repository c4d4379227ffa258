"""The empty plate of the worms' scene: old tracks, eggs and specks in uneven light."""

import math

import cv2
import numpy as np

from ...core.config.cameras import SimulatedSettings
from .backdrop import SUBPIXEL_BITS, SUBPIXELS

# Sizes are in body lengths (bl) of a worm, and opacities run from 0 to 255.
PLATE_BL2_PER_TRACK = 4
MOST_TRACKS = 400
TRACK_LENGTH_BL = 3
TRACK_POINTS = 90
TRACK_WIDTH_BL = 0.04
TRACK_SWING_RAD = 0.75
TRACK_PHASE_RAD_PER_BL = 9
TRACK_OPACITY = 14
MOST_EGGS = 2000
EGG_HALF_AXES_BL = 0.025, 0.015625
EGG_SCALES = 0.3, 1
"""The smaller eggs are the specks. They are fainter too."""
EGG_BASE_OPACITY = 60
EGG_OPACITY_PER_SCALE = 90
BLUR_PX = 0.6

# Grey levels are 8-bit.
BRIGHT_FIELD_GREY = 170
ABSORPTION = 0.6
"""The share of the light that an opaque thing takes away in bright field."""
DARK_FIELD_GREY = 20
DARK_FIELD_SCATTER_GREY = 130

# The light is worked out on a coarse grid, which runs from -1 to 1 across the picture and down it.
LIGHT_GRID = 40
CENTRE_LIGHT = 1.05
VIGNETTING = 0.12
LIGHT_SLOPE = 0.08


def paint_plate(settings: SimulatedSettings, worm_length_px: float, rng: np.random.Generator) -> np.ndarray:
    """Return the scene without its worms, in 8-bit grey levels."""
    area_bl2 = settings.width * settings.height / worm_length_px**2
    clutter = np.zeros((settings.height, settings.width), np.uint8)
    if not settings.bare:
        _draw_old_tracks(clutter, min(round(area_bl2 / PLATE_BL2_PER_TRACK), MOST_TRACKS), worm_length_px, rng)
        _draw_eggs(clutter, min(round(area_bl2), MOST_EGGS), worm_length_px, rng)
    opacity = cv2.GaussianBlur(clutter.astype(np.float32) / 255, (0, 0), BLUR_PX)
    light = cv2.resize(_uneven_light(), (settings.width, settings.height))
    if settings.dark_field:
        return light * (DARK_FIELD_GREY + DARK_FIELD_SCATTER_GREY * opacity)
    return light * (BRIGHT_FIELD_GREY * (1 - ABSORPTION * opacity))


def _draw_old_tracks(clutter: np.ndarray, count: int, worm_length_px: float, rng: np.random.Generator) -> None:
    """Each track winds about a straight course. Its points are worked out as complex numbers, x + iy."""
    height, width = clutter.shape
    along_bl = np.linspace(0, TRACK_LENGTH_BL, TRACK_POINTS)
    step_px = worm_length_px * along_bl[1]
    swing_rad = TRACK_SWING_RAD * np.sin(TRACK_PHASE_RAD_PER_BL * along_bl)
    for x, y, course_rad in rng.uniform(0, (width, height, 2 * math.pi), (count, 3)):
        track = x + 1j * y + step_px * np.cumsum(np.exp(1j * (course_rad + swing_rad)))
        points = (SUBPIXELS * np.column_stack([track.real, track.imag])).astype(np.int32)
        cv2.polylines(
            clutter,
            [points],
            isClosed=False,
            color=(TRACK_OPACITY,),
            thickness=max(1, round(TRACK_WIDTH_BL * worm_length_px)),
            lineType=cv2.LINE_AA,
            shift=SUBPIXEL_BITS,
        )


def _draw_eggs(clutter: np.ndarray, count: int, worm_length_px: float, rng: np.random.Generator) -> None:
    height, width = clutter.shape
    lows, highs = zip((0, width), (0, height), (0, 180), EGG_SCALES, strict=True)
    for x, y, angle_deg, scale in rng.uniform(lows, highs, (count, len(lows))):
        cv2.ellipse(
            clutter,
            center=(round(SUBPIXELS * x), round(SUBPIXELS * y)),
            axes=[round(SUBPIXELS * axis_bl * scale * worm_length_px) for axis_bl in EGG_HALF_AXES_BL],
            angle=angle_deg,
            startAngle=0,
            endAngle=360,
            color=(EGG_BASE_OPACITY + EGG_OPACITY_PER_SCALE * scale,),
            thickness=cv2.FILLED,
            lineType=cv2.LINE_AA,
            shift=SUBPIXEL_BITS,
        )


def _uneven_light() -> np.ndarray:
    """A factor on the brightness: darker corners, and a slope to one side."""
    grid = np.linspace(-1, 1, LIGHT_GRID, dtype=np.float32)
    across, down = np.meshgrid(grid, grid)
    return CENTRE_LIGHT - VIGNETTING * (across**2 + down**2) + LIGHT_SLOPE * across
