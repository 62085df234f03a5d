"""Whether a formula is the law behind its data, and no mere imitation of it.

A formula has the right form if, with its non-integer numbers refitted to clean rows from wider ranges, it is
exact and none of those numbers vanishes. So noise in a constant is forgiven, but a needless term is not.
"""

import numpy as np

from evoscope_engine.assessment.least_squares import numbers_named, refined_constants
from evoscope_engine.formulas.derivatives import values_and_gradient
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.formulas.tree import Ranges, Tree, tree_inputs, tree_size
from evoscope_engine.primitives.functions import Values

WIDENING = 0.3
EXACT = 1e-7
# A number has vanished if doubling it would change the formula's values by less than this share.
VANISHED = 1e-6
ROWS, FEWEST_ROWS = 400, 40
# Fitting takes too long beyond this, and no law is as long.
MAX_NODES = 300


@np.errstate(all="ignore")
def has_right_form(tree: Tree, truth: Tree, ranges: Ranges) -> bool:
    """Judge a model's tree by the true formula. `ranges` holds each input's range in the training rows.

    A number that was mere rounding residue to begin with, such as an offset of 1e-17, may vanish.
    """
    if tree_size(tree) > MAX_NODES:
        return False
    columns, target = _clean_rows(truth, ranges, dict.fromkeys(tree_inputs(truth) + tree_inputs(tree)))
    if target.size < FEWEST_ROWS:
        return False
    # Errors are relative, so that the rows beside a pole do not outweigh all others.
    factors = 1 / (np.abs(target) + (np.median(np.abs(target)) or 1.0))
    named, starts = numbers_named(tree, columns, keep=_is_whole)

    def error_and_vanished(constants: dict[str, float]) -> tuple[float, set[str]]:
        variables = columns | {name: np.asarray(value) for name, value in constants.items()}
        values, slopes = values_and_gradient(named, variables, constants)
        effects = {name: np.nan_to_num(slopes[name] * value * factors) for name, value in constants.items()}
        vanished = {name for name, effect in effects.items() if root_mean_square(effect) < VANISHED}
        return root_mean_square((values - target) * factors), vanished

    error, residue = error_and_vanished(starts)
    if error < EXACT:
        return True
    # A noisy constant can move the edge of the domain a little, so the fit starts where the tree is defined.
    defined = np.isfinite(evaluate_tree(tree, columns)) & np.isfinite(target)
    if defined.sum() < FEWEST_ROWS:
        return False
    inside = {name: values[defined] for name, values in columns.items()}
    error, vanished = error_and_vanished(
        refined_constants(named, starts, inside, target[defined], factors[defined])
    )
    return error < EXACT and vanished <= residue


def _is_whole(number: float) -> bool:
    """A float this large has no fraction, whatever it stands for."""
    return number.is_integer() and abs(number) < 2**52


def _clean_rows(truth: Tree, ranges: Ranges, names: dict[str, None]) -> tuple[dict[str, Values], Values]:
    """Draw rows from the widened ranges, and keep those where the truth is defined."""
    random = np.random.default_rng(0)
    columns = {name: random.uniform(*_widened(*ranges[name]), ROWS) for name in names or ranges}
    target = evaluate_tree(truth, columns)
    defined = np.isfinite(target)
    return {name: values[defined] for name, values in columns.items()}, target[defined]


def _widened(low: float, high: float) -> tuple[float, float]:
    """An input that keeps its sign in the data keeps it here."""
    margin = WIDENING / 2 * (high - low)
    return (
        max(low - margin, low / 4) if low >= 0 else low - margin,
        min(high + margin, high / 4) if high <= 0 else high + margin,
    )
