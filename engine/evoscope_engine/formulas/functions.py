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
    description: str
    commutative: bool = False
    searchable: bool = True


def protected_div(numerator: Values, denominator: Values) -> Values:
    return np.where(np.abs(denominator) < NEAR_ZERO, 1.0, np.divide(numerator, denominator))


def protected_log(value: Values) -> Values:
    return np.where(np.abs(value) < NEAR_ZERO, 0.0, np.log(np.abs(value)))


FUNCTIONS: dict[str, Function] = {
    "add": Function(2, np.add, "a + b", commutative=True),
    "sub": Function(2, np.subtract, "a − b"),
    "mul": Function(2, np.multiply, "a × b", commutative=True),
    "div": Function(2, np.divide, "a / b"),
    "exp": Function(1, np.exp, "e to the power of a"),
    "log": Function(1, np.log, "natural logarithm"),
    "sin": Function(1, np.sin, "sine, in radians"),
    "cos": Function(1, np.cos, "cosine, in radians"),
    "tanh": Function(1, np.tanh, "hyperbolic tangent"),
    "sqrt": Function(1, np.sqrt, "square root"),
    "square": Function(1, np.square, "a²"),
    "abs": Function(1, np.abs, "magnitude"),
    "protected_div": Function(2, protected_div, "a / b, or 1 where b is near zero"),
    "protected_log": Function(1, protected_log, "log |a|, or 0 where a is near zero"),
    "pow": Function(2, np.power, "a to the power of b", searchable=False),
}
