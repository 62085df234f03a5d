"""Exact derivatives of a tree with respect to some of its variables, carried up from the leaves."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeAlias

import numpy as np

from evoscope_engine.formulas.tree import Tree, fold
from evoscope_engine.primitives.functions import FUNCTIONS, NEAR_ZERO, Values

Gradient: TypeAlias = dict[str, Values]

# Given a function's result and arguments, its partial derivative for each argument.
_PARTIALS: dict[str, Callable[..., tuple[Values | float, ...]]] = {
    "add": lambda _, a, b: (1.0, 1.0),
    "sub": lambda _, a, b: (1.0, -1.0),
    "mul": lambda _, a, b: (b, a),
    "div": lambda result, a, b: (1 / b, -result / b),
    "exp": lambda result, a: (result,),
    "log": lambda _, a: (1 / a,),
    "sin": lambda _, a: (np.cos(a),),
    "cos": lambda _, a: (-np.sin(a),),
    "tanh": lambda result, a: (1 - result * result,),
    "sqrt": lambda result, a: (0.5 / result,),
    "square": lambda _, a: (2 * a,),
    "abs": lambda _, a: (np.sign(a),),
    "protected_div": lambda result, a, b: (_reciprocal(b), -result * _reciprocal(b)),
    "protected_log": lambda _, a: (_reciprocal(a),),
    "pow": lambda result, a, b: (b * np.power(a, b - 1), np.where(result == 0, 0.0, result * np.log(a))),
}


def _reciprocal(value: Values) -> Values:
    return np.where(np.abs(value) < NEAR_ZERO, 0.0, 1 / value)


def values_and_gradient(
    tree: Tree, variables: Mapping[str, Values], wanted: Collection[str]
) -> tuple[Values, Gradient]:
    """Evaluate a tree and its derivative for each `wanted` variable in it. Shapes broadcast."""

    def constant(value: float) -> tuple[Values, Gradient]:
        return np.asarray(value), {}

    def variable(name: str, weight: float) -> tuple[Values, Gradient]:
        return weight * variables[name], {name: np.asarray(weight)} if name in wanted else {}

    def function(name: str, *operands: tuple[Values, Gradient]) -> tuple[Values, Gradient]:
        arguments = [values for values, _ in operands]
        result = FUNCTIONS[name].apply(*arguments)
        gradient: Gradient = {}
        if any(inner for _, inner in operands):
            for partial, (_, inner) in zip(_PARTIALS[name](result, *arguments), operands, strict=True):
                gradient |= {key: gradient.get(key, 0.0) + partial * slope for key, slope in inner.items()}
        return result, gradient

    with np.errstate(all="ignore"):
        return fold(tree, constant, variable, function)
