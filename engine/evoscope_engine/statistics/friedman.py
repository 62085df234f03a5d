"""Ranks over several problems, after Demšar (2006): Friedman's test and Nemenyi's critical difference."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from evoscope_engine.statistics.location import Numbers
from evoscope_engine.statistics.ranks import LEVEL


def rank_rows(scores: Numbers) -> Numbers:
    """Rank each row of (problems, algorithms). The highest score is 1, and ties share their mean rank."""
    from scipy.stats import rankdata

    return np.asarray(rankdata(-scores, axis=1), dtype=np.float64)


def friedman(ranks: Numbers) -> tuple[float, float]:
    """Return chi-squared, corrected for ties, and p. Unlike SciPy's, it takes two algorithms too."""
    from scipy.special import chdtrc

    algorithms = ranks.shape[1]
    centred = ranks - (algorithms + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = (algorithms - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return float(statistic), float(chdtrc(algorithms - 1, statistic))


def critical_difference(algorithms: int, problems: int) -> float:
    """Return how far apart two mean ranks must lie to differ, with all pairs tested."""
    return _nemenyi_quantile(algorithms) * math.sqrt(algorithms * (algorithms + 1) / (6 * problems))


def cliques(ascending: Sequence[float], difference: float) -> list[tuple[int, int]]:
    """Return the first and last place of each longest stretch of mean ranks in which no two differ."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ascending):
        last = int(np.searchsorted(ascending, rank + difference, side="left")) - 1
        if last > max(first, found[-1][1] if found else 0):
            found.append((first, last))
    return found


@cache
def _nemenyi_quantile(algorithms: int) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(1 - LEVEL, algorithms, np.inf)) / math.sqrt(2)
