"""Numbers as text, and rounding a formula for display without changing what it says."""

import math

import numpy as np

from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.tree import (
    Ranges,
    Tree,
    tree_inputs,
    tree_numbers,
    variable_parts,
    with_numbers,
)
from evoscope_engine.primitives.functions import Values

FULL_DIGITS = 17
_SAMPLE_POINTS = 64
# Past this many numbers they all share one precision, as trying each alone takes quadratic time.
_MOST_NUMBERS_TRIED = 60


def number_text(value: float) -> str:
    """Return the shortest text that reads back as exactly this number."""
    mantissa, _, exponent = repr(float(value)).partition("e")
    return mantissa.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def rounded(tree: Tree, digits: int, ranges: Ranges | None = None) -> Tree:
    """Round to `digits` significant digits, or to more where large numbers nearly cancel.

    With the inputs' ranges, the need for more digits is measured on the formula's values. Without them it is
    judged from its shape: an offset that dwarfs the factors beside it keeps digits down to their scale.
    """
    measured = _rounded_by_effect(tree, digits, ranges) if ranges else None
    return _rounded_by_shape(tree, digits, digits) if measured is None else measured


def _significant(value: float, digits: int) -> float:
    short = float(f"{value:.{min(digits, FULL_DIGITS)}g}")
    return short if math.isfinite(short) and abs(value) != math.pi else value


def _between(low: float, high: float, shares: Values) -> Values:
    # The range's width itself may overflow.
    return (1 - shares) * low + shares * high


def _rounded_by_effect(tree: Tree, digits: int, ranges: Ranges) -> Tree | None:
    if not set(tree_inputs(tree)) <= set(ranges):
        return None
    random = np.random.default_rng(0)
    points = {name: _between(*ranges[name], random.random(_SAMPLE_POINTS)) for name in tree_inputs(tree)}
    exact = evaluate_tree(tree, points)
    defined = np.isfinite(exact)
    if defined.sum() < _SAMPLE_POINTS / 4:
        return None
    numbers = tree_numbers(tree)

    def with_digits(precisions: list[int]) -> Tree:
        return with_numbers(tree, map(_significant, numbers, precisions))

    @np.errstate(all="ignore")
    def faithful(precisions: list[int]) -> bool:
        # Quantiles, so that a point beside a pole decides nothing. Four digits allow 0.5% of the spread.
        errors = np.abs(evaluate_tree(with_digits(precisions), points) - exact)[defined]
        low, high = np.percentile(exact[defined], [10, 90])
        return bool(np.percentile(errors, 90) <= 50 * 10.0**-digits * (high - low))

    enough = next(
        (each for each in range(digits, FULL_DIGITS) if faithful([each] * len(numbers))), FULL_DIGITS
    )
    precisions = [enough] * len(numbers)
    if enough > digits and len(numbers) <= _MOST_NUMBERS_TRIED:
        for place in range(len(numbers)):
            trial = [*precisions[:place], digits, *precisions[place + 1 :]]
            precisions = trial if faithful(trial) else precisions
    return with_digits(precisions)


def _rounded_by_shape(tree: Tree, digits: int, needed: int, in_sum: bool = False) -> Tree:
    if not isinstance(tree, list):
        return with_numbers(tree, [_significant(tree_numbers(tree)[0], needed)])
    is_sum = tree[0] in {"add", "sub"}
    if is_sum and not in_sum:
        needed = max(needed, _digits_for_offset(tree, digits))
    elif not is_sum and tree[0] not in {"mul", "div"}:
        needed = digits
    return [tree[0], *[_rounded_by_shape(child, digits, needed, is_sum) for child in tree[1:]]]


def _digits_for_offset(total: Tree, digits: int) -> int:
    terms = _terms(total)
    offset = max((abs(term) for term in terms if isinstance(term, int | float)), default=0)
    scale = max((_factor(term) for term in terms if isinstance(term, dict | list)), default=0)
    if not 0 < 1000 * scale < offset:
        return digits
    return digits - 2 + math.ceil(math.log10(offset) - math.log10(scale))


def _terms(tree: Tree) -> list[Tree]:
    if isinstance(tree, list) and tree[0] in {"add", "sub"}:
        return _terms(tree[1]) + _terms(tree[2])
    return [tree]


def _factor(term: Tree) -> float:
    """Return the magnitude of a term's numerical factor."""
    if not isinstance(term, list):
        return abs(variable_parts(term)[1] if isinstance(term, dict) else term)
    if term[0] == "mul":
        return _factor(term[1]) * _factor(term[2])
    return _factor(term[1]) / (_factor(term[2]) or 1.0) if term[0] == "div" else 1.0
