"""Means, medians and shares with their 95% intervals. A matrix is read by column, and NaN is left out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

TAIL = 0.025
_STAND_IN = 1e307


class Estimate(NamedTuple):
    centre: Numbers
    low: Numbers
    high: Numbers


def finite_stand_ins(values: Numbers) -> Numbers:
    """Replace infinities, which stand for the worst result, with numbers that sort alike and interpolate."""
    return np.clip(values, -_STAND_IN, _STAND_IN)


def without_stand_ins(estimates: Numbers) -> Numbers:
    """Make undefined each order statistic that is a stand-in, or was interpolated from one."""
    return np.where(np.abs(estimates) < _STAND_IN / 100, estimates, np.nan)


def mean_interval(values: Numbers) -> Estimate:
    """Student's interval, which takes at least two values."""
    from scipy.special import stdtrit

    defined = np.isfinite(values)
    count = defined.sum(axis=0)
    quantile = stdtrit(np.arange(-1.0, len(values)), 1 - TAIL)[count]
    with np.errstate(all="ignore"):
        mean = np.where(defined, values, 0).sum(axis=0) / count
        variance = (np.where(defined, values - mean, 0) ** 2).sum(axis=0) / (count - 1)
        half = quantile * np.sqrt(variance / count)
    return Estimate(mean, mean - half, mean + half)


def median_interval(values: Numbers) -> Estimate:
    """The narrowest pair of order statistics that holds the median with at least 95%; it takes six values."""
    from scipy.special import bdtr

    defined = np.isfinite(values)
    count = defined.sum(axis=0)
    # NaN sorts last, and the added row makes place -1 undefined in every column.
    padding = np.full((1, values.shape[1]), np.nan)
    ordered = np.sort(np.vstack([np.where(defined, values, np.nan), padding]), axis=0)
    sizes, of_column = np.unique(count, return_inverse=True)
    outside = np.array([np.sum(bdtr(np.arange(n), n, 0.5) <= TAIL) for n in sizes], dtype=int)[of_column]

    def at(places: NDArray[np.int64]) -> Numbers:
        return np.take_along_axis(ordered, places[None], axis=0).reshape(-1)

    median = at((count - 1) // 2) / 2 + at(count // 2) / 2
    return Estimate(median, at(outside - 1), at(np.where(outside, count - outside, -1)))


def share_interval(successes: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval."""
    from scipy.special import betaincinv

    failures = trials - successes
    low = betaincinv(successes, failures + 1, TAIL) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - TAIL) if failures else 1.0
    return float(low), float(high)
