"""Finding how a stage's moves show in the picture, from the jumps that they give the animal. Bare agar will do.

An animal's velocity changes little from frame to frame, while a stage starts and stops at once. So the changes in the
animal's velocity across the picture are regressed on those in the stage's, and its own crawling drops out.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ...acquisition.stages.link import Readings

LAGS_S = np.arange(0, 0.3, 0.002)
"""The times from a frame's exposure to its arrival that are tried."""
EQUAL_FIT = 1.05
"""Lags whose residuals are within this factor fit equally well, as all do that put no frame inside a move."""
LEAST_CHANGES = 4
LAG_DOUBT_S = 0.01
RESTING_PX = 0.2
"""A frame was exposed at rest if the stage moved by less than this within that doubt about its time."""
LEAST_NOISE_PX = 0.1
KEPT_FRAMES = 240
"""This bounds the time of a fit, which holds up a frame, to a few milliseconds."""


@dataclass(frozen=True)
class StageGeometry:
    """Places are x + iy. The view moves over the plate by `x_px` for each millimetre along the stage's x."""

    x_px: complex
    y_px: complex
    lag_s: float
    """From a frame's exposure to its earliest possible arrival."""
    error: float
    """The standard error of the less certain axis, as a share of its length."""

    @property
    def mm_per_px(self) -> float:
        return abs((self.x_px.conjugate() * self.y_px).imag) ** -0.5

    def to_px(self, move_mm: complex) -> complex:
        return move_mm.real * self.x_px + move_mm.imag * self.y_px

    def to_mm(self, move_px: complex) -> complex:
        area = (self.x_px.conjugate() * self.y_px).imag
        return complex((move_px.conjugate() * self.y_px).imag, (self.x_px.conjugate() * move_px).imag) / area


class StageCalibration:
    """Gathers an animal's places while the stage moves to and fro."""

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=KEPT_FRAMES)
        self._places_px: deque[complex] = deque(maxlen=KEPT_FRAMES)
        self._stage_mm: deque[np.ndarray] = deque(maxlen=KEPT_FRAMES)
        """Where the stage was at each frame's exposure, for each of the lags."""

    def add(self, time_s: float, place_px: complex | None, readings: Readings) -> None:
        """Note a frame by its time on the host's clock. The place is None unless it is the same animal, whole."""
        self._times_s.append(time_s)
        self._places_px.append(complex(np.nan) if place_px is None else place_px)
        self._stage_mm.append(np.interp(time_s - LAGS_S, readings.time_s, readings.place_mm))

    def geometry(self) -> StageGeometry | None:
        """The best fit so far, or None until the animal has been seen through moves along both axes.

        Frames that were exposed during a move show the lag. They are then left out, since a small error in the lag
        would put them in the wrong place, and so bias the scale.
        """
        times_s = np.array(self._times_s)
        places_px = np.array(self._places_px)
        stage_mm = np.array(self._stage_mm).T
        rough = _fit(times_s, places_px, stage_mm, LAGS_S)
        if rough is None:
            return None
        near_mm = stage_mm[np.abs(LAGS_S - rough.lag_s) <= LAG_DOUBT_S]
        is_at_rest = np.abs(near_mm[0] - near_mm[-1]) < RESTING_PX * rough.mm_per_px
        resting_mm = near_mm[:1, is_at_rest]
        return _fit(times_s[is_at_rest], places_px[is_at_rest], resting_mm, np.array([rough.lag_s]))


def _fit(times_s: np.ndarray, places_px: np.ndarray, stage_mm: np.ndarray, lags_s: np.ndarray) -> StageGeometry | None:
    """Least squares for each lag, which is a row of `stage_mm`. The middle one of the best lags is taken."""
    if len(times_s) < LEAST_CHANGES:
        return None
    seen_px = _velocity_changes(places_px, times_s)
    is_seen = np.isfinite(seen_px)
    seen_px = seen_px[is_seen]
    changes_mm = _velocity_changes(stage_mm, times_s)[:, is_seen]
    if len(seen_px) < LEAST_CHANGES:
        return None
    regressors_mm = np.stack([np.real(changes_mm), np.imag(changes_mm)], axis=2)
    inverses = np.linalg.pinv(regressors_mm)
    axes_px = inverses @ -seen_px
    residuals_px = seen_px + (regressors_mm @ axes_px[:, :, None])[:, :, 0]
    noises_px = np.sqrt(np.sum(np.abs(residuals_px) ** 2, axis=1) / (len(seen_px) - 2))
    best = np.flatnonzero(noises_px <= EQUAL_FIT * noises_px.min())
    lag = best[len(best) // 2]
    x_px, y_px = axes_px[lag].tolist()
    if np.linalg.matrix_rank(regressors_mm[lag]) < 2 or not (x_px.conjugate() * y_px).imag:
        return None
    errors_px = max(noises_px[lag], LEAST_NOISE_PX) * np.linalg.norm(inverses[lag], axis=1)
    return StageGeometry(x_px, y_px, lag_s=float(lags_s[lag]), error=float(np.max(errors_px / np.abs(axes_px[lag]))))


def _velocity_changes(places: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """The changes in the velocity of places along the last axis, as distances in a usual interval."""
    intervals_s = np.diff(times_s)
    return np.diff(np.diff(places) / intervals_s) * np.median(intervals_s)
