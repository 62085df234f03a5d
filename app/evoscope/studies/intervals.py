"""A measured value with its 95% interval, as results.json holds it."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from evoscope_engine.statistics.location import Estimate, Numbers, mean_interval, median_interval


class Measured(TypedDict):
    """NaN where there are too few values."""

    value: float
    low: float
    high: float


def mean_of(values: Sequence[float] | Numbers) -> Measured:
    return _measured(mean_interval(_column(values)))


def median_of(values: Sequence[float] | Numbers) -> Measured:
    return _measured(median_interval(_column(values)))


def _column(values: Sequence[float] | Numbers) -> Numbers:
    return np.array(values, dtype=np.float64).reshape(-1, 1)


def _measured(estimate: Estimate) -> Measured:
    value, low, high = (float(each[0]) for each in estimate)
    return {"value": value, "low": low, "high": high}
