"""Rank tests between samples: Kruskal-Wallis, and Mann-Whitney with Holm's correction and A12."""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evoscope_engine.statistics.location import Numbers

LEVEL = 0.05
# Mann-Whitney is exact up to 50 values against 50, and for 8 against any number.
EXACT_PAIRS = 2500
EXACT_SMALLER = 8


class PairTest(NamedTuple):
    """`a12` is the chance that a value of the first sample exceeds one of the second; ties count half."""

    first: int
    second: int
    u: float
    p: float
    p_holm: float
    a12: float
    significant: bool


def kruskal_wallis(samples: Sequence[Numbers]) -> tuple[float, float]:
    """Return H and p. SciPy has no answer where all values are equal; nothing differs there."""
    from scipy.stats import kruskal

    if len(np.unique(np.concatenate(samples))) == 1:
        return 0.0, 1.0
    statistic, p = kruskal(*samples)
    return float(statistic), float(p)


def holm(p_values: Sequence[float]) -> Numbers:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def pair_tests(samples: Sequence[Numbers]) -> list[PairTest]:
    """Two-sided tests of all pairs, corrected as one family."""
    pairs = list(itertools.combinations(range(len(samples)), 2))
    results = [_mann_whitney(samples[first], samples[second]) for first, second in pairs]
    enough = can_differ([len(sample) for sample in samples])
    tests = []
    for (first, second), (u, p), p_holm in zip(pairs, results, holm([p for _, p in results]), strict=True):
        sizes = len(samples[first]), len(samples[second])
        # With ties p is approximate, and tiny samples can then get a p that no exact test would give.
        significant = enough and p_holm < LEVEL and _smallest_p(*sizes) < LEVEL
        tests.append(PairTest(first, second, u, p, float(p_holm), u / math.prod(sizes), bool(significant)))
    return tests


def can_differ(sizes: Sequence[int]) -> bool:
    """Whether samples of these sizes could give any significant pair, if they did not overlap at all."""
    return len(sizes) > 1 and _smallest_p(*sorted(sizes)[-2:]) * math.comb(len(sizes), 2) < LEVEL


def seeds_needed(samples: int) -> int:
    """The fewest values in each of so many samples with which a pair can differ."""
    return next(size for size in itertools.count(2) if can_differ([size] * samples))


def effect_size(a12: float) -> str:
    """Vargha and Delaney's thresholds."""
    strength = max(a12, 1 - a12)
    named = (("large", 0.71), ("medium", 0.64), ("small", 0.56))
    return next((name for name, threshold in named if strength >= threshold), "negligible")


def _mann_whitney(first: Numbers, second: Numbers) -> tuple[float, float]:
    """Return U and the two-sided p. SciPy gives the same, but takes seconds for the pairs of a suite."""
    ordered = np.sort(second)
    u = float((np.searchsorted(ordered, first, "left") + np.searchsorted(ordered, first, "right")).sum()) / 2
    ties = np.unique(np.concatenate([first, second]), return_counts=True)[1].astype(float)
    return u, _p_value(u, len(first), len(second), float((ties**3 - ties).sum()))


def _smallest_p(first: int, second: int) -> float:
    return _p_value(0, first, second, 0)


def _p_value(u: float, first: int, second: int, tie_term: float) -> float:
    """Exact without ties; with them, or for large samples, the normal approximation with both corrections."""
    pairs, size = first * second, first + second
    lower = min(u, pairs - u)
    if not tie_term and (pairs <= EXACT_PAIRS or min(first, second) <= EXACT_SMALLER):
        return min(1.0, 2 * _null_distribution(*sorted((first, second)))[int(lower)])
    variance = pairs / 12 * (size + 1 - tie_term / (size * (size - 1)))
    return min(1.0, math.erfc((pairs / 2 - lower - 0.5) / math.sqrt(2 * variance))) if variance > 0 else 1.0


@lru_cache(maxsize=256)
def _null_distribution(smaller: int, larger: int) -> list[float]:
    """Return P(U <= u) up to the middle. The orders with each U are a Gaussian binomial's coefficients."""
    orders = [1] + [0] * (smaller * larger // 2)
    for step in range(1, smaller + 1):
        for u in reversed(range(larger + step, len(orders))):
            orders[u] -= orders[u - larger - step]
        for u in range(step, len(orders)):
            orders[u] += orders[u - step]
    total = math.comb(smaller + larger, smaller)
    return [count / total for count in itertools.accumulate(orders)]
