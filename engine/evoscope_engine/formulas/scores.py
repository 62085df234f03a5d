"""Error figures of predictions. They hold at any scale of the target, and an undefined figure is None."""

import math

import numpy as np

from evoscope_engine.primitives.functions import Values


def root_mean_square(values: Values) -> float:
    """Divide by the largest magnitude first, so that squares neither overflow nor vanish."""
    largest = float(np.max(np.abs(values)))
    if largest == 0 or not math.isfinite(largest):
        return largest
    return largest * math.sqrt(np.mean(np.square(values / largest)))


def finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def r_squared(predicted: Values, actual: Values) -> float | None:
    """Return 1 - SSE/SST; None without rows, for a constant target, or if a prediction is undefined."""
    if actual.size == 0 or actual.min() == actual.max():
        return None
    with np.errstate(all="ignore"):
        ratio = np.divide(root_mean_square(predicted - actual), root_mean_square(actual - actual.mean()))
        return finite_or_none(1 - ratio * ratio)
