"""How much of a worm's segments may be the tracker's jitter, and no movement."""

import numpy as np

from ..worm_trial import WormTrial

JITTER_HEIGHTS = 2.5
JITTER_SHARE = 1 / 3
"""A histogram rests on jitter if this share of its segments are no higher than `JITTER_HEIGHTS` times the jitter."""
JITTER_RATE_HZ = 9.0
"""From this frame rate on, the head's jitter can be told from its movement."""
_MEDIAN_DEVIATIONS = 0.6745
"""The median size of a normal error, in standard deviations."""
_ORDER = 4
"""No movement has differences of this order like jitter's."""
_VARIANCE_GAIN = 70
"""Fourth differences multiply the variance of independent errors by 1 + 16 + 36 + 16 + 1."""
_NECK_POINT = 3


def jitter_bl(
    trial: WormTrial, bout_rows: list[np.ndarray], separations_bl: np.ndarray, interval_s: float, body_length: float
) -> float:
    """How far apart two traces of the very same track would be measured, as a standard deviation.

    `separations_bl` are those of two traces at mid-body. The head's tip is less sure, and a fast camera shows how much.
    """
    mid_body_bl = float(np.median(separations_bl)) / _MEDIAN_DEVIATIONS
    long_enough = [rows for rows in bout_rows if len(rows) > _ORDER]
    if interval_s * JITTER_RATE_HZ > 1 or not long_enough:
        return mid_body_bl
    sideways = np.concatenate([_sideways_differences(trial, rows) for rows in long_enough])
    tip_bl = float(np.median(np.abs(sideways))) / _MEDIAN_DEVIATIONS / np.sqrt(_VARIANCE_GAIN) / body_length
    return float(np.hypot(mid_body_bl, tip_bl))


def jitter_share(heights_bl: np.ndarray, jitter: float | None) -> float | None:
    """The share of segments that are so flat that jitter could account for them."""
    if not (jitter and len(heights_bl)):
        return None
    return float(np.mean(heights_bl < JITTER_HEIGHTS * jitter))


def _sideways_differences(trial: WormTrial, rows: np.ndarray) -> np.ndarray:
    """The part of the tip's fourth differences that is across the head's direction. Points are complex numbers."""
    tip = trial.lines[rows, 0] @ (1, 1j)
    neck = trial.lines[rows, _NECK_POINT] @ (1, 1j)
    heading_rad = np.angle(tip - neck)[_ORDER // 2 : -_ORDER // 2]
    return (np.diff(tip, _ORDER) * np.exp(-1j * heading_rad)).imag
