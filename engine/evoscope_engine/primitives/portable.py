"""Mathematics that gives the same bits on every processor, for whatever steers a search.

NumPy's and the C library's transcendental functions, and all of BLAS, round as the processor suits them.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.kernels.forest import DIV
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.opcodes import apply_opcode
from evoscope_engine.primitives.expressions import interpret
from evoscope_engine.primitives.functions import Values, function_named
from evoscope_engine.primitives.steps import OPCODES

# A column is redundant if less than this share of its length is left beside the earlier ones.
_REDUNDANT = 1e-11


def apply(name: str, *arguments: ArrayLike) -> Values:
    """Apply any registered function as the evaluator does. Arguments broadcast."""
    function = function_named(name)
    operands = [np.asarray(argument, np.float64) for argument in arguments]
    if function.body is not None:
        return interpret(function.body, {"a": operands[0], "b": operands[-1]}, np.asarray, apply)
    if OPCODES[name] <= DIV:
        with np.errstate(all="ignore"):
            return function.apply(*operands)
    first, last = np.broadcast_arrays(operands[0], operands[-1])
    pair = np.ones((2, -(-first.size // WIDTH) * WIDTH))
    pair[0, : first.size], pair[1, : first.size] = first.ravel(), last.ravel()
    apply_opcode(OPCODES[name], pair)
    return pair[0, : first.size].reshape(first.shape)[()]


def _of_floats_or_arrays(name: str, *arguments: Any) -> Any:
    if not (isinstance(arguments[0], float) and isinstance(arguments[-1], float)):
        return apply(name, *arguments)
    pair = np.empty((2, WIDTH))
    pair[0], pair[1] = arguments[0], arguments[-1]
    apply_opcode(OPCODES[name], pair)
    return pair.item(0)


exp, log, power, sin, cos = (
    partial(_of_floats_or_arrays, name) for name in ("exp", "log", "pow", "sin", "cos")
)


def dot(left: Values, right: Values) -> Any:
    """Return `left @ right`, for vectors and matrices."""
    if right.ndim == 1:
        return np.multiply(left, right, order="C").sum(axis=-1)
    return np.stack([dot(left, column) for column in right.T], axis=-1)


def least_squares(matrix: Values, target: Values) -> Values:
    """Return the weights of the columns that best give the target; a redundant column gets 0.

    This is modified Gram-Schmidt with the target as a last column, which is backward stable (Björck, 1967).
    """
    columns = np.array([*matrix.T, target], np.float64)
    scales = np.abs(columns).max(axis=1)
    scales[scales == 0] = 1
    columns /= scales[:, None]
    count, squares = len(columns) - 1, np.square(columns).sum(axis=1)
    shares, weights = np.zeros((count, count + 1)), np.zeros(count)
    for k, column in enumerate(columns[:count]):
        square = dot(column, column)
        if math.sqrt(square) > _REDUNDANT * math.sqrt(squares[k]):
            shares[k, k + 1 :] = dot(columns[k + 1 :], column) / square
            columns[k + 1 :] -= shares[k, k + 1 :, None] * column
    for k in reversed(range(count)):
        weights[k] = shares[k, count] - dot(shares[k, :count], weights)
    result: Values = weights * scales[count] / scales[:count]
    return result
