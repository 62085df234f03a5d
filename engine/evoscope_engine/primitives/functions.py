"""The functions that a formula may use. These NumPy definitions are the reference for every other form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[np.float64]

# The protected functions treat anything of a smaller magnitude as zero.
NEAR_ZERO = 1e-9


@dataclass(frozen=True)
class Function:
    arity: int
    apply: Callable[..., Values]
    searchable: bool = True


def protected_div(numerator: Values, denominator: Values) -> Values:
    return np.where(np.abs(denominator) < NEAR_ZERO, 1.0, np.divide(numerator, denominator))


def protected_log(value: Values) -> Values:
    return np.where(np.abs(value) < NEAR_ZERO, 0.0, np.log(np.abs(value)))


FUNCTIONS: dict[str, Function] = {
    "add": Function(2, np.add),
    "sub": Function(2, np.subtract),
    "mul": Function(2, np.multiply),
    "div": Function(2, np.divide),
    "exp": Function(1, np.exp),
    "log": Function(1, np.log),
    "sin": Function(1, np.sin),
    "cos": Function(1, np.cos),
    "tanh": Function(1, np.tanh),
    "sqrt": Function(1, np.sqrt),
    "square": Function(1, np.square),
    "abs": Function(1, np.abs),
    "protected_div": Function(2, protected_div),
    "protected_log": Function(1, protected_log),
    "pow": Function(2, np.power, searchable=False),
}
