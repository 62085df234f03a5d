"""What a population's outputs say: its quality and phenotypic similarity. It needs no kernel."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.formulas.scores import r_squared
from evoscope_engine.problems.problem import MAX_MAGNITUDE, MIN_RELATIVE_SPREAD

Array = NDArray[Any]

# Qualities are ranked to these digits, or a mere multiple of the best tree would often count as a gain.
DIGITS = 12
# Trees standardised at a time, so that each pass over them stays in the processor's cache.
_BLOCK = 16
# float32 is twice as fast, and its rounding averages out once there are many pairs.
_MIN_TREES_FOR_SINGLES = 200


@dataclass(frozen=True, eq=False)
class Behaviour:
    """`spread` is each output's standard deviation: NaN if invalid, 0 if constant.

    `directions` has a row for each tree, and the product of two rows is the correlation of their outputs.
    `test_r2` is that of the best tree, after scaling it on the training rows; None without test rows.
    """

    quality: Array
    spread: Array
    similarity: float
    test_r2: float | None = None
    directions: Array | None = None


def behaviour_of(outputs: Array, y: Array, train_rows: int, directions: bool = True) -> Behaviour:
    """`outputs` has a row for each tree, over the training rows or over all rows."""
    trees = len(outputs)
    standard = np.empty((trees, train_rows), np.float32 if trees >= _MIN_TREES_FOR_SINGLES else np.float64)
    quality, spread = np.empty(trees), np.empty(trees)
    (target,), _ = _standardised(y[None, :train_rows])
    for first in range(0, trees, _BLOCK):
        block = slice(first, first + _BLOCK)
        unit, spread[block] = _standardised(outputs[block, :train_rows])
        standard[block], quality[block] = unit, np.minimum(np.vecdot(unit, target) ** 2, 1)
    # The sum of all squared correlations is ‖ZZᵀ‖² = ‖ZᵀZ‖², so the smaller product serves.
    gram = (standard @ standard.T if trees <= train_rows else standard.T @ standard).astype(np.float64)
    varying, constant = np.count_nonzero(spread > 0), int(np.count_nonzero(spread == 0))
    # The trace is the number of varying outputs but for rounding, which this ratio cancels.
    total = np.vdot(gram, gram) * (varying / gram.trace()) ** 2 if varying else 0.0
    alike = (total - varying) / 2 + math.comb(constant, 2)
    return Behaviour(
        quality,
        spread,
        float(np.clip(alike / math.comb(trees, 2), 0, 1)) if trees > 1 else math.nan,
        _test_r2(outputs[quality.round(DIGITS).argmax()], y, train_rows)
        if outputs.shape[1] > train_rows
        else None,
        _narrowed(standard) if directions else None,
    )


def scaling(output: Array, y: Array) -> tuple[float, float]:
    """Return the scale and offset that take one output nearest to `y`."""
    (own, target), (spread, target_spread) = _standardised(np.array([output, y]))
    if not spread > 0:
        return 0.0, float(y.mean())
    scale = float(own @ target * target_spread / spread)
    return scale, float(y.mean() - scale * output.mean(dtype=np.float64))


def _standardised(outputs: Array) -> tuple[Array, Array]:
    """Return rows centred and of length 1, or 0 where they do not vary; and their spreads."""
    with np.errstate(all="ignore"):
        peak = np.abs(outputs).max(axis=1).astype(np.float64)
        valid = peak <= MAX_MAGNITUDE
        # Dividing by a power of two is exact, and keeps the squares within range.
        gain = np.ldexp(1.0, -np.frexp(np.maximum(peak, 1 / MAX_MAGNITUDE))[1])
        centred = outputs * gain[:, None]
        centred -= centred.mean(axis=1, keepdims=True)
        length = np.sqrt(np.vecdot(centred, centred))
        spread = length / gain / math.sqrt(outputs.shape[1])
        varies = valid & (spread > MIN_RELATIVE_SPREAD * peak) & (peak >= 1 / MAX_MAGNITUDE)
        centred *= 1 / length[:, None]
    centred[~varies] = 0
    return centred, np.where(varies, spread, np.where(valid, 0.0, np.nan))


def _test_r2(output: Array, y: Array, train_rows: int) -> float:
    scale, offset = scaling(output[:train_rows], y[:train_rows])
    with np.errstate(all="ignore"):
        predicted = scale * output[train_rows:].astype(np.float64) if scale else np.zeros(len(y) - train_rows)
    score = r_squared(predicted + offset, y[train_rows:])
    return math.nan if score is None else score


def _narrowed(standard: Array) -> Array:
    """Return rows with the same products, in no more columns than their rank, by pivoted Cholesky."""
    from scipy.linalg.lapack import dpstrf

    if len(standard) >= standard.shape[1]:
        return standard.astype(np.float32)
    precise = standard.astype(np.float64)
    factor, order, rank, _ = dpstrf(precise @ precise.T, tol=1e-9, lower=True)
    return np.asarray(np.tril(factor)[np.argsort(order), : max(rank, 1)], np.float32)
