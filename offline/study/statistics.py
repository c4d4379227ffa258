"""Tests between two groups, on one value for each animal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its special module loads when it is first used, in a fraction of the time that scipy.stats takes.


class Difference(NamedTuple):
    """The second group's mean less the first's."""

    difference: float
    low: float
    high: float
    """Its 95% interval, widened by the allowance."""
    allowance: float
    """How much of a difference, either way, the method of measuring can cause. Only the rest is tested."""
    hedges_g: float
    t: float
    degrees_of_freedom: float
    p_value: float


def t_test(
    first: np.ndarray, second: np.ndarray, is_pooled: bool, step: float = 0.0, allowance: float = 0.0
) -> Difference | None:
    """Student's test if `is_pooled`, else Welch's. None if a group has under two values, or nothing varies.

    Values on a grid of `step` may all be alike in each group, and then vary as much as the rounding hides.
    """
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2:
        return None
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    if not (np.ptp(first) or np.ptp(second)):
        variances[:] = step**2 / 12  # The variance of an error that is uniform within one step.
    pooled_freedom = float(sizes.sum() - 2)
    pooled_variance = float((sizes - 1) @ variances / pooled_freedom)
    if not pooled_variance:
        return None
    if is_pooled:
        squared_errors = pooled_variance / sizes
        freedom = pooled_freedom
    else:
        squared_errors = variances / sizes
        freedom = float(squared_errors.sum() ** 2 / (squared_errors**2 / (sizes - 1)).sum())
    error = math.sqrt(squared_errors.sum())
    margin = float(scipy.special.stdtrit(freedom, 0.975)) * error + allowance
    difference = float(second.mean() - first.mean())
    t = math.copysign(max(abs(difference) - allowance, 0.0), difference) / error
    return Difference(
        difference=difference,
        low=difference - margin,
        high=difference + margin,
        allowance=allowance,
        hedges_g=_small_sample_factor(pooled_freedom) * difference / math.sqrt(pooled_variance),
        t=t,
        degrees_of_freedom=freedom,
        p_value=_two_sided(t, freedom),
    )


def paired_p_value(changes: np.ndarray) -> float:
    """The p-value of Student's paired test, from each animal's change. The changes must not all be alike."""
    error = changes.std(ddof=1) / math.sqrt(len(changes))
    return _two_sided(changes.mean() / error, len(changes) - 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding is at most the level, however the tests are related."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    in_order = np.maximum.accumulate(np.take(p_values, order) * tests_left)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum(in_order, 1)
    return adjusted.tolist()


def _two_sided(t: float, freedom: float) -> float:
    return 2 * float(scipy.special.stdtr(freedom, -abs(t)))


def _small_sample_factor(freedom: float) -> float:
    """Hedges' exact factor, which takes the bias out of a difference in pooled standard deviations."""
    log_ratio = scipy.special.gammaln(freedom / 2) - scipy.special.gammaln((freedom - 1) / 2)
    return math.exp(log_ratio) / math.sqrt(freedom / 2)
