"""Interval arithmetic, for many boxes at once.

Rounding is monotonic, so applying the evaluator's own float64 operations to the ends of an interval encloses
every value that it can compute inside. No outward rounding is needed, and sqrt(x - 1) is provably safe from
x = 1. Bounds that are not finite mean "may be undefined or unbounded here", and spread to all parents.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from evoscope_engine.formulas.tree import Tree, variable_parts
from evoscope_engine.primitives.functions import FUNCTIONS, NEAR_ZERO, Values

Bounds: TypeAlias = tuple[Values, Values]


def tree_bounds(tree: Tree, boxes: Mapping[str, Bounds]) -> Bounds:
    """Enclose a tree's values on each box. The caller silences NumPy's floating-point warnings."""
    if isinstance(tree, dict):
        name, weight = variable_parts(tree)
        return _checked(_hull(weight * boxes[name][0], weight * boxes[name][1]))
    if not isinstance(tree, list):
        return np.asarray(float(tree)), np.asarray(float(tree))
    return node_bounds(tree, *[tree_bounds(child, boxes) for child in tree[1:]])


def node_bounds(node: list[Any], *operands: Bounds) -> Bounds:
    """Enclose one function node, given bounds of its children."""
    if node[0] == "mul" and node[1] == node[2]:
        return _checked(_square(operands[0]))
    # 0 * NaN carries an undefined operand through rules, such as the sine's, that would forget it.
    taint = sum(0 * low for low, _ in operands)
    low, high = _RULES[node[0]](*operands)
    return _checked((low + taint, high))


def _checked(bounds: Bounds) -> Bounds:
    taint = 0 * bounds[0] + 0 * bounds[1]
    return bounds[0] + taint, bounds[1] + taint


def _hull(*values: Values) -> Bounds:
    return reduce(np.minimum, values), reduce(np.maximum, values)


def _undefined_where(condition: np.ndarray, bounds: Bounds) -> Bounds:
    return np.where(condition, np.nan, bounds[0]), bounds[1]


def _holds_zero(a: Bounds) -> np.ndarray:
    return (a[0] <= 0) & (a[1] >= 0)


def _monotonic(name: str) -> Callable[[Bounds], Bounds]:
    return lambda a: (FUNCTIONS[name].apply(a[0]), FUNCTIONS[name].apply(a[1]))


def _corners(name: str, a: Bounds, b: Bounds) -> Bounds:
    return _hull(*[FUNCTIONS[name].apply(left, right) for left in a for right in b])


def _abs(a: Bounds) -> Bounds:
    low, high = _hull(np.abs(a[0]), np.abs(a[1]))
    return np.where(_holds_zero(a), 0.0, low), high


def _square(a: Bounds) -> Bounds:
    return _monotonic("square")(_abs(a))


def _div(a: Bounds, b: Bounds) -> Bounds:
    return _undefined_where(_holds_zero(b), _corners("div", a, b))


def _wave(name: str, peak: float) -> Callable[[Bounds], Bounds]:
    def rule(a: Bounds) -> Bounds:
        first, last = (a[0] - peak) / (2 * np.pi), (a[1] - peak) / (2 * np.pi)
        # Counting turns rounds, so a peak that is only just outside counts as inside.
        slack = 1e-15 * (1 + np.abs(first) + np.abs(last))
        has_peak, has_trough = (np.floor(last + slack - at) >= first - slack - at for at in (0, 0.5))
        low, high = _hull(*_monotonic(name)(a))
        return np.where(has_trough, -1.0, low), np.where(has_peak, 1.0, high)

    return rule


def _protected_div(a: Bounds, b: Bounds) -> Bounds:
    """The quotient is defined at zero, but still spikes beside it, so that counts as unbounded."""
    nearest, farthest = _abs(b)
    low, high = _div(a, b)
    low = np.where(nearest < NEAR_ZERO, np.minimum(low, 1), low)
    high = np.where(nearest < NEAR_ZERO, np.maximum(high, 1), high)
    always_protected = farthest == 0
    return np.where(always_protected, 1.0, low), np.where(always_protected, 1.0, high)


def _protected_log(a: Bounds) -> Bounds:
    nearest, farthest = _abs(a)
    low, high = np.log(np.maximum(nearest, NEAR_ZERO)), np.log(np.maximum(farthest, NEAR_ZERO))
    return low, np.where(nearest < NEAR_ZERO, np.maximum(high, 0), high)


def _pow(a: Bounds, b: Bounds) -> Bounds:
    whole = (b[0] == b[1]) & (b[0] == np.round(b[0]))
    low, high = _corners("pow", a, b)
    low = np.where(_holds_zero(a) & (b[1] > 0), np.minimum(low, 0), low)
    return _undefined_where((~whole & (a[0] < 0)) | (_holds_zero(a) & (b[0] < 0)), (low, high))


_RULES: dict[str, Callable[..., Bounds]] = {
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "sub": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "mul": lambda a, b: _corners("mul", a, b),
    "div": _div,
    **{name: _monotonic(name) for name in ("exp", "log", "tanh", "sqrt")},
    "sin": _wave("sin", np.pi / 2),
    "cos": _wave("cos", 0.0),
    "square": _square,
    "abs": _abs,
    "protected_div": _protected_div,
    "protected_log": _protected_log,
    "pow": _pow,
}
