"""Interval arithmetic on a tree, for many boxes at once. NaN means "may be undefined or unbounded"."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from evoscope_engine.formulas.tree import Tree, fold, tree_inputs
from evoscope_engine.kernels.bounds import bound_boxes
from evoscope_engine.primitives.functions import Values
from evoscope_engine.primitives.steps import Steps

Bounds: TypeAlias = tuple[Values, Values]


def tree_bounds(tree: Tree, boxes: Mapping[str, Bounds]) -> Bounds:
    """Enclose a tree's values on each box."""
    return bounder(tree)(boxes)


def bounder(tree: Tree) -> Callable[[Mapping[str, Bounds]], Bounds]:
    """Return `tree_bounds` for one tree that is bounded many times."""
    places = {name: place for place, name in enumerate(tree_inputs(tree))}
    steps = Steps(len(places))

    def variable(name: str, weight: float) -> int:
        return steps.function("mul", steps.constant(weight), places[name])

    recipe = steps.recipe(fold(tree, steps.constant, variable, steps.function))
    return lambda boxes: _enclose(recipe, [boxes[name] for name in places])


def node_bounds(node: list[Any], *operands: Bounds) -> Bounds:
    """Enclose one function node, given bounds of its children."""
    steps = Steps(len(operands))
    # A product of two equal factors is a square, which is never negative.
    places = [0, 0] if len(operands) == 2 and node[1] == node[2] else range(len(operands))
    return _enclose(steps.recipe(steps.function(node[0], *places)), operands)


def _enclose(recipe: Values, arguments: Sequence[Bounds]) -> Bounds:
    shape = np.broadcast_shapes(*(np.shape(end) for ends in arguments for end in ends))
    boxes, results = np.empty((*shape, len(arguments), 2)), np.empty((2, *shape))
    for place, (low, high) in enumerate(arguments):
        boxes[..., place, 0], boxes[..., place, 1] = low, high
    spans, count = np.empty((len(arguments) + len(recipe), 2)), results.size // 2
    bound_boxes(recipe, boxes.reshape(count, len(arguments), 2), spans, results.reshape(2, count))
    return results[0], results[1]
