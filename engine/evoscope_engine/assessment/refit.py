"""Score a formula that the user types, after fitting its free constants."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from evoscope_engine.assessment.least_squares import fitted_constants
from evoscope_engine.assessment.rows import at_most, columns_at
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.parser import combined, parse_formula
from evoscope_engine.formulas.tree import Tree, rebuilt, tree_inputs, tree_size, variable_parts
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem

MAX_CONSTANTS = 60
MAX_FITTED_NODES = 300
MAX_FITTED_ROWS = 20_000


@dataclass(frozen=True)
class FittedFormula:
    """`constants` holds the value found for each of c1, c2, ...; the model has them filled in."""

    model: Model
    constants: dict[str, float]


def fit_formula(
    text: str, problem: Problem, validation_rows: ArrayLike | None = None, refit_numbers: bool = False
) -> FittedFormula:
    """Fit c1, c2, ... on the training rows, and with `refit_numbers` the formula's own numbers too.

    A formula with nothing to fit is scored exactly as typed, with no scale or offset added.
    """
    tree = parse_formula(text, problem.inputs, free_constants=True)
    free = sorted(set(tree_inputs(tree)) - set(problem.inputs), key=lambda name: (len(name), name))
    starts = dict.fromkeys(free, 1.0)
    if refit_numbers and tree_size(tree) <= MAX_FITTED_NODES:
        tree = _numbers_freed(tree, starts, prefix="#" * (1 + max(map(len, problem.inputs))))
    if not starts and not refit_numbers:
        return FittedFormula(Model.scored(tree, problem, validation_rows), {})
    if len(starts) > MAX_CONSTANTS or tree_size(tree) > MAX_FITTED_NODES:
        raise InputError(
            f"A formula to fit may have at most {MAX_CONSTANTS} constants and {MAX_FITTED_NODES} nodes.",
            "formula",
        )
    rows = at_most(MAX_FITTED_ROWS, problem.parts(validation_rows)["training"])
    found = fitted_constants(tree, starts, columns_at(problem, rows, tree_inputs(tree)), problem.y[rows])
    if found is None:
        raise InputError(
            "The formula is undefined on some training rows for every value of its constants that was tried. "
            "Look for a division by zero, or a logarithm, root or power of a negative number.",
            "formula",
        )

    def leaf(name: str, weight: float) -> Tree:
        return weight * found[name] if name in found else {name: weight}

    fitted = rebuilt(tree, variable=leaf, function=combined)
    return FittedFormula(Model.scored(fitted, problem, validation_rows), {name: found[name] for name in free})


def _numbers_freed(tree: Tree, starts: dict[str, float], prefix: str) -> Tree:
    """Replace typed numbers by new constants, which are added to `starts`. `prefix` begins no input's name.

    Whole exponents and bare minus signs belong to a formula's shape, and stay.
    """
    if isinstance(tree, dict):
        name, weight = variable_parts(tree)
        if abs(weight) == 1 or name in starts:
            return tree
        return ["mul", _numbers_freed(weight, starts, prefix), {name: 1.0}]
    if not isinstance(tree, list):
        name = f"{prefix}{len(starts)}"
        starts[name] = tree
        return {name: 1.0}
    if tree[0] == "pow" and isinstance(tree[2], float) and tree[2].is_integer():
        return ["pow", _numbers_freed(tree[1], starts, prefix), tree[2]]
    if tree[:2] == ["mul", -1.0]:
        return ["mul", -1.0, _numbers_freed(tree[2], starts, prefix)]
    return [tree[0], *[_numbers_freed(child, starts, prefix) for child in tree[1:]]]
