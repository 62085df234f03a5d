"""Exact derivatives of a tree with respect to some of its variables, carried up from the leaves."""

from collections.abc import Collection, Mapping
from typing import TypeAlias

import numpy as np

from evoscope_engine.formulas.tree import Tree, fold
from evoscope_engine.primitives.functions import Values, computed, function_named

Gradient: TypeAlias = dict[str, Values]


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
        result = function_named(name).apply(*arguments)
        gradient: Gradient = {}
        for rule, (_, inner) in zip(function_named(name).slopes, operands, strict=True):
            if inner:
                partial = computed(rule, a=arguments[0], b=arguments[-1], y=result, s=np.asarray(1.0))
                gradient |= {key: gradient.get(key, 0.0) + partial * slope for key, slope in inner.items()}
        return result, gradient

    with np.errstate(all="ignore"):
        return fold(tree, constant, variable, function)
