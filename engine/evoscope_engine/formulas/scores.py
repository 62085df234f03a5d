"""Error figures of predictions. They hold at any scale of the target, and an undefined figure is None."""

import math
from typing import Literal, TypeAlias

import numpy as np

from evoscope_engine.primitives.functions import Values

# What a formula's constants minimise: squared errors, squared errors as shares of the target, or their sizes.
Loss: TypeAlias = Literal["squared", "relative", "absolute"]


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


@np.errstate(all="ignore")
def error_factors(actual: Values, weights: Values | None, loss: Loss) -> Values:
    """Return what each row's error is multiplied by before the loss takes its square or its size.

    The weights count relative to their mean, so that errors keep the target's unit.
    """
    shares: Values = np.ones(len(actual)) if weights is None else weights / weights.max()
    shares /= shares.mean()
    if loss == "absolute":
        return shares
    factors: Values = np.sqrt(shares)
    return factors / np.abs(actual) if loss == "relative" else factors


@np.errstate(all="ignore")
def typical_error(predicted: Values, actual: Values, weights: Values | None, loss: Loss) -> float:
    """Return the error in the loss's own measure: a weighted root mean square, or a weighted mean size."""
    errors = (actual - predicted) * error_factors(actual, weights, loss)
    return float(np.mean(np.abs(errors))) if loss == "absolute" else root_mean_square(errors)
