"""Score a formula that the user types, after fitting its free constants."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.assessment.least_squares import fitted_constants
from evoscope_engine.assessment.rows import at_most
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.categories import CategoryConstant
from evoscope_engine.formulas.parser import combined, parse_formula
from evoscope_engine.formulas.scores import Loss, error_factors
from evoscope_engine.formulas.text import formula_text, name_text
from evoscope_engine.formulas.tree import Tree, rebuilt, tree_inputs, tree_size, variable_parts
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem

MAX_CONSTANTS = 60
MAX_FITTED_NODES = 300
MAX_FITTED_ROWS = 20_000


@dataclass(frozen=True)
class FittedFormula:
    """`constants` holds the value found for each of c1, c2, ...; the model has them filled in.

    Those that depend on a category are the model's own `constants`.
    """

    model: Model
    constants: dict[str, float]


def fit_formula(
    text: str,
    problem: Problem,
    validation_rows: ArrayLike | None = None,
    refit_numbers: bool = False,
    loss: Loss = "squared",
    aliases: Mapping[str, str] | None = None,
) -> FittedFormula:
    """Fit c1, c2, ... on the training rows, and with `refit_numbers` the formula's own numbers too.

    c1[material] has a value for each level of that category. A formula with nothing to fit is scored exactly
    as typed, with no scale or offset added. `aliases` maps other names for columns to their own.
    """
    tree, by_category = parse_typed(text, problem.inputs, problem.target, aliases)
    _check_categories(tree, by_category, problem.categories)
    free = sorted(set(tree_inputs(tree)) - set(problem.inputs), key=lambda name: (len(name), name))
    starts = dict.fromkeys(free, 1.0)
    prefix = "#" * (1 + max(map(len, problem.inputs)))
    if refit_numbers and tree_size(tree) <= MAX_FITTED_NODES:
        tree = _numbers_freed(tree, starts, prefix)
    if not starts and not refit_numbers:
        return FittedFormula(Model.scored(tree, problem, validation_rows, loss=loss), {})
    further = sum(len(problem.categories[column]) - 1 for column in by_category.values())
    if len(starts) + further > MAX_CONSTANTS or tree_size(tree) > MAX_FITTED_NODES:
        raise InputError(
            f"A formula to fit may have at most {MAX_CONSTANTS} constants and {MAX_FITTED_NODES} nodes.",
            "formula",
        )
    usable = problem.rows_for({*tree_inputs(tree), *by_category.values()})
    found, constants = _fitted(tree, starts, by_category, usable, validation_rows, loss, prefix)

    def leaf(name: str, weight: float) -> Tree:
        return weight * found[name] if name in found else {name: weight}

    fitted = rebuilt(tree, variable=leaf, function=combined)
    model = Model.scored(fitted, problem, validation_rows, constants=constants, loss=loss)
    return FittedFormula(model, {name: found[name] for name in free if name in found})


def parse_typed(
    text: str, inputs: Collection[str], target: str, aliases: Mapping[str, str] | None = None
) -> tuple[Tree, dict[str, str]]:
    """Parse a formula with free constants. Also return the column of each that is written c1[column]."""
    names = {alias: name for alias, name in (aliases or {}).items() if name in inputs}
    names |= {name: name for name in inputs}
    if not text.lstrip(' "“').startswith(target):
        target = next((alias for alias, name in (aliases or {}).items() if name == target), target)
    spellings = {each: names[name] for name in names for each in (name, name_text(name), f"“{name}”")}
    choices = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    by_category: dict[str, str] = {}

    def bare(match: re.Match[str]) -> str:
        if by_category.setdefault(match[1], spellings[match[2]]) != spellings[match[2]]:
            raise InputError(f"{match[1]} can depend on only one category.", "formula")
        # Blanks keep the positions that errors are reported at.
        return match[1].ljust(len(match[0]))

    if "[" in text:
        text = re.sub(rf"\b(c\d+)\s*\[\s*({choices})\s*\]", bare, text)
    tree = parse_formula(text, names, free_constants=True, target=target)
    return rebuilt(tree, variable=lambda name, weight: {names.get(name, name): weight}), by_category


def typed_text(model: Model) -> str:
    """Write a model as `fit_formula` reads it. Its constants of a category are left to be fitted again."""
    typed = {name: f"{name}[{name_text(constant.column)}]" for name, constant in model.constants.items()}
    # Quoted names are matched too, so that nothing inside one is replaced.
    return re.sub(r'"(?:[^"]|"")*"|\w+', lambda word: typed.get(word[0], word[0]), formula_text(model.tree))


def _check_categories(tree: Tree, by_category: Mapping[str, str], categories: Collection[str]) -> None:
    for name, column in by_category.items():
        if column not in categories:
            raise InputError(f"“{column}” is no category, so {name} cannot depend on it.", "formula")
    for name in tree_inputs(tree):
        if name in categories:
            raise InputError(
                f"“{name}” holds names. Write c1[{name_text(name)}] for a constant that depends on them.",
                "formula",
            )


def _fitted(
    tree: Tree,
    starts: Mapping[str, float],
    by_category: Mapping[str, str],
    problem: Problem,
    validation_rows: ArrayLike | None,
    loss: Loss,
    prefix: str,
) -> tuple[dict[str, float], dict[str, CategoryConstant]]:
    """Fit one value for each constant, and from there one for each level of those that have a category."""
    rows = at_most(MAX_FITTED_ROWS, problem.parts(validation_rows)["training"])
    coded = problem.coded_columns()
    columns = {name: coded[name][rows] for name in tree_inputs(tree) if name in coded}
    y = problem.y[rows]
    factors = error_factors(y, None if problem.weights is None else problem.weights[rows], loss)
    if not np.isfinite(factors).all():
        raise InputError("Errors cannot be relative to a target that is 0 in some rows.", "formula")

    def solved(tree: Tree, starts: Mapping[str, float]) -> dict[str, float]:
        if (found := fitted_constants(tree, starts, columns, y, factors, loss == "absolute")) is None:
            raise InputError(
                "The formula is undefined on some training rows for every value of its constants that was "
                "tried. Look for a division by zero, or a logarithm, root or power of a negative number.",
                "formula",
            )
        return found

    found = solved(tree, starts)
    if not by_category:
        return found, {}
    sums: dict[str, Tree] = {}
    for name, column in by_category.items():
        terms: list[Tree] = []
        for code, level in enumerate(problem.categories[column]):
            found[f"{prefix}{name} {level}"] = found[name]
            columns[f"{prefix}{name}={level}"] = (coded[column][rows] == code).astype(np.float64)
            terms.append(["mul", {f"{prefix}{name} {level}": 1.0}, {f"{prefix}{name}={level}": 1.0}])
        sums[name] = reduce(lambda left, right: ["add", left, right], terms)
        del found[name]
    found = solved(rebuilt(tree, variable=lambda n, w: ["mul", w, sums[n]] if n in sums else {n: w}), found)
    return found, {
        name: CategoryConstant(
            column, {level: found[f"{prefix}{name} {level}"] for level in sorted(problem.categories[column])}
        )
        for name, column in by_category.items()
    }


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
