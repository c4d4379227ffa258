"""Simulated trials, and the tracking noise to give them."""

import math

import numpy as np

from ...behaviour.walk import Walker, WalkModel, Walls
from ..trial import Trial

_CHUNK = 500_000


def simulate(
    model: WalkModel, time_s: np.ndarray, walls: Walls, noise_mm: float = 0.0, seed: int | np.random.SeedSequence = 0
) -> Trial:
    """One animal seen at the given times, with Gaussian noise on each coordinate. It starts at a random place."""
    walk = Walker(model, walls, seed).advance(np.diff(time_s, prepend=time_s[0]))
    xy = np.column_stack([walk.x_mm, walk.y_mm])
    if noise_mm:
        xy += noise_mm * np.random.default_rng(seed).standard_normal(xy.shape)
    return Trial("simulated", time_s, xy, walls)


def tracking_noise_mm(trial: Trial) -> float:
    """The standard deviation of a sample, from how far it lies off the line through its neighbours.

    Only the part along that line counts, since the part across it is also the animal's turning. Noise that is
    correlated from frame to frame, as a swaying body gives, is underestimated.
    """
    starts = range(0, len(trial.xy) - 2, _CHUNK)
    parts = [
        _offsets(trial.time_s[first : first + _CHUNK + 2], trial.xy[first : first + _CHUNK + 2]) for first in starts
    ]
    return float(np.median(np.concatenate(parts), overwrite_input=True)) / 0.6745 if parts else math.nan


def _offsets(time_s: np.ndarray, xy: np.ndarray) -> np.ndarray:
    chord = xy[2:] - xy[:-2]
    length = np.hypot(*chord.T)
    share = (time_s[1:-1] - time_s[:-2]) / (time_s[2:] - time_s[:-2])
    offset = ((xy[1:-1] - xy[:-2] - share[:, None] * chord) * chord).sum(axis=1)
    return np.abs(offset / np.maximum(length, 1e-12)) / np.sqrt(1 + share**2 + (1 - share) ** 2)
