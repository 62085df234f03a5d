"""How closely the data fix a formula's constants."""

import math
from dataclasses import dataclass

import numpy as np

from evoscope_engine.assessment.rows import at_most, columns_at
from evoscope_engine.formulas.scores import error_factors, finite_or_none, root_mean_square
from evoscope_engine.formulas.tree import Tree, tree_numbers
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

MAX_ROWS = 20_000
MAX_CONSTANTS = 300
# A direction in which the fit changes less than this, beside the one in which it changes most, is free.
_FREE = 1e-10
# For normal errors, the median's standard error over that of the mean, times σ over the median size.
_MEDIAN_FACTOR = math.sqrt(math.pi / 2) / 0.6745


@dataclass(frozen=True)
class Constant:
    """A number of the formula, or with a `name` and a `level`, one value of a category's constant.

    The data do not fix it if other constants can make up for it, which leaves it no standard error, or if it
    is within two standard errors of 0.
    """

    value: float
    standard_error: float | None
    fixed: bool
    name: str | None = None
    level: str | None = None


class Linearised:
    """The slopes of rows against constants, taken apart so that redundant constants do no harm."""

    def __init__(self, slopes: Values) -> None:
        sizes = np.abs(slopes).max(axis=0, initial=0)
        sizes[sizes == 0] = 1
        left, singular, right = np.linalg.svd(slopes / sizes, full_matrices=False)
        self.rank = int(np.sum(singular > _FREE * singular.max(initial=0)))
        self.basis: Values = left[:, : self.rank]
        # Times its transpose, this is the inverse of slopesᵀ·slopes.
        self.root: Values = right[: self.rank].T / singular[: self.rank] / sizes[:, None]
        self.free = np.square(right[: self.rank]).sum(axis=0) < 1 - 1e-6


@np.errstate(all="ignore")
def standard_errors(model: Model, problem: Problem) -> list[Constant]:
    """Return the constants in the formula's order, with the errors of least squares on the training rows.

    They take the formula's form for granted, and the size of the noise from its residuals.
    """
    problem = problem.rows_for(model.inputs)
    rows = at_most(MAX_ROWS, np.arange(problem.train_rows))
    columns, actual = columns_at(problem, rows, model.inputs), problem.y[rows]
    weights = None if problem.weights is None else problem.weights[rows]
    factors = error_factors(actual, weights, "squared" if model.loss == "absolute" else model.loss)
    residuals = (actual - model.predict(columns)) * factors
    if not np.isfinite(residuals).all():
        return []
    leaves, slopes = fitted_leaves(model, columns)
    if not slopes.size:
        return []
    linear = Linearised(np.nan_to_num(slopes * factors[:, None]))
    spare = len(rows) - linear.rank
    noise = root_mean_square(residuals)
    if model.loss == "absolute":
        # The fit passes through as many rows as it has constants.
        noise = _MEDIAN_FACTOR * float(np.median(np.sort(np.abs(residuals))[-max(spare, 1) :]))
    noise *= math.sqrt(len(rows) / spare * len(rows) / problem.train_rows) if spare else math.nan
    errors = np.where(linear.free, np.nan, noise * np.hypot.reduce(linear.root, axis=1, initial=0.0))
    numbers = tree_numbers(model.tree)
    entries: list[tuple[float, str | None, str | None]] = [(numbers[leaf], None, None) for leaf in leaves]
    entries += [(v, name, level) for name, c in model.constants.items() for level, v in c.values.items()]
    return [
        # A level's constant may well be 0 when those of the other levels are not.
        Constant(value, finite_or_none(error), bool(2 * error <= _size(model, value, name)), name, level)
        for (value, name, level), error in zip(entries, errors.tolist(), strict=True)
    ]


def _size(model: Model, value: float, name: str | None) -> float:
    return abs(value) if name is None else max(map(abs, model.constants[name].values.values()))


def fitted_leaves(model: Model, columns: dict[str, np.ndarray]) -> tuple[list[int], Values]:
    """Return the places of the numbers that count as fitted, and `Model.slopes` for them.

    A round number counts unless others can make up for it, as they can for the 1 in a/(1 + b*x).
    """
    numbers = tree_numbers(model.tree)
    leaves = [leaf for leaf, shaping in enumerate(_shaping(model.tree)) if not shaping]
    levels = sum(len(constant.values) for constant in model.constants.values())
    if len(leaves) + levels > MAX_CONSTANTS:
        return [], np.empty((0, 0))
    slopes = model.slopes(columns, leaves)
    sample = slopes[:: 1 + len(slopes) // 2000]
    places = list(range(slopes.shape[1]))
    round_ones = [place for place, leaf in enumerate(leaves) if (12 * numbers[leaf]).is_integer()]
    rank = Linearised(sample).rank if round_ones else 0
    for place in sorted(round_ones, key=lambda place: abs(numbers[leaves[place]]) != 1):
        fewer = [other for other in places if other != place]
        if rank < len(places) and Linearised(sample[:, fewer]).rank == rank:
            places = fewer
    return [leaves[place] for place in places if place < len(leaves)], slopes[:, places]


def _shaping(tree: Tree) -> list[bool]:
    """Mark the numbers that belong to a formula's shape: bare signs and whole exponents."""
    if isinstance(tree, dict):
        return [abs(*tree.values()) == 1]
    if not isinstance(tree, list):
        return [False]
    if tree[0] == "pow" and isinstance(tree[2], float) and tree[2].is_integer():
        return [*_shaping(tree[1]), True]
    if tree[0] in ("mul", "div") and tree[1] in (1.0, -1.0):
        return [True, *_shaping(tree[2])]
    return [mark for child in tree[1:] for mark in _shaping(child)]
