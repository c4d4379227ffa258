"""Tests between two groups, on one value for each animal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, stdtr, stdtrit


class Difference(NamedTuple):
    """Of the second group's mean from the first's."""

    difference: float
    low: float
    high: float
    """Its 95% interval."""
    hedges_g: float
    t: float
    degrees_of_freedom: float
    p_value: float


def t_test(first: np.ndarray, second: np.ndarray, is_pooled: bool, step: float = 0.0) -> Difference | None:
    """Student's if `is_pooled`, else Welch's. None if a group has under two values, or nothing varies.

    Values on a grid of `step` may all be alike in each group, and then vary as much as the rounding hides.
    """
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2:
        return None
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    if not (np.ptp(first) or np.ptp(second)):
        variances[:] = step**2 / 12
    freedom = float(sizes.sum() - 2)
    if not (pooled := float((sizes - 1) @ variances / freedom)):
        return None
    difference, parts = float(second.mean() - first.mean()), (pooled if is_pooled else variances) / sizes
    unbiased = math.exp(gammaln(freedom / 2) - gammaln((freedom - 1) / 2)) / math.sqrt(freedom / 2)
    hedges_g, error = unbiased * difference / math.sqrt(pooled), math.sqrt(parts.sum())
    freedom = freedom if is_pooled else float(parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum())
    t, margin = difference / error, float(stdtrit(freedom, 0.975)) * error
    return Difference(
        difference, difference - margin, difference + margin, hedges_g, t, freedom, float(2 * stdtr(freedom, -abs(t)))
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is at most the level, however they are related."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.minimum(np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1)), 1)
    return adjusted.tolist()
