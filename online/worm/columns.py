"""Worms as the linker takes them, and as a frame's observation reports them."""

import math

import numpy as np

from ...behaviour.posture import POINTS
from ...core.tracks import Flag
from ..linking.records import ADRIFT, ALIVE, DETECTION
from .body import footprint
from .worm import Worm

_NO_CENTERLINE = Flag.NO_CENTERLINE.value


def detections_of(worms: list[Worm]) -> np.ndarray:
    """A record of dtype `DETECTION` for each worm."""
    return np.array([_detection(worm) for worm in worms], DETECTION)


def _detection(worm: Worm) -> tuple:
    """The linker is told that the scene is adrift, so that only a change of shape counts as a sign of life."""
    x, y, area_px = footprint(worm.shape.body)
    flags = worm.flags | ADRIFT
    if worm.is_alive:
        flags |= ALIVE
    reach = 0
    angle = 0
    return x, y, reach, angle, worm.length_px, 2 * worm.radius_px, area_px, worm.contrast, flags, worm.tag


def write_measures(worms: list[Worm], animals: np.ndarray) -> None:
    """Replace the linker's measures in `animals` with those of the worms' centerlines."""
    animals["length_px"] = [worm.shape.length_px for worm in worms]
    animals["width_px"] = [worm.shape.width_px for worm in worms]
    animals["heading_rad"] = [_heading_rad(worm.shape.line) for worm in worms]
    animals["confidence"] = [worm.quality for worm in worms]


def _heading_rad(line: np.ndarray) -> float:
    """The direction from tail to head."""
    dx, dy = (line[0] - line[-1]).tolist()
    return math.atan2(dy, dx)


def body_columns(worms: list[Worm]) -> dict[str, np.ndarray]:
    """The worms' `BODY_COLUMNS`. The points of a worm that no centerline fits are NaN."""
    lists = np.full((3, len(worms), POINTS), np.nan, np.float32)
    for index, worm in enumerate(worms):
        if not worm.flags & _NO_CENTERLINE:
            lists[:2, index] = worm.shape.line.T
            lists[2, index] = worm.shape.widths_px
    return {
        "points_x_px": lists[0],
        "points_y_px": lists[1],
        "widths_px": lists[2],
        "head_confidence": np.array([worm.head.confidence for worm in worms], np.float32),
        "head_look": np.array([worm.head_look for worm in worms], np.float32),
    }
