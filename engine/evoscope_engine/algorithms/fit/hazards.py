"""How a formula behaves where the data are, between their rows and just beyond them."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from evoscope_engine.algorithms.fit.laws.trees import Writing
from evoscope_engine.algorithms.fit.laws.variables import Variables
from evoscope_engine.algorithms.fit.units import MARGIN, widened
from evoscope_engine.assessment.rows import at_most
from evoscope_engine.forests import forest_from_json
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.formulas.tree import Tree, subtrees, tree_inputs
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.kernels.screening import is_safe
from evoscope_engine.primitives import portable
from evoscope_engine.problems.problem import Problem

SCREENED_ROWS = 4096
# Each input is pushed this share of its range beyond either end, in its outermost rows and in some others.
BEYOND, OUTERMOST_ROWS, OTHER_ROWS = 0.06, 3, 5
# New rows fall further outside a short table, so the share grows by this over its number of rows.
BEYOND_ROWS = 3.0
# In nats, for any table and for each of its rows: a pole that only the data's shape avoids, and a leap.
POLE_PRICE, POLE_PRICE_PER_ROW = 6.0, 0.03
LEAP_PRICE, LEAP_PRICE_PER_ROW = 3.0, 0.01
# A pole within this share of a range beyond the data costs half as much.
FAR_MARGIN = 0.25
# A leap is harmless up to this share of the target's spread; being undefined counts as so many times that.
HARMLESS_LEAP, UNDEFINED_LEAP = 0.7, 50.0
# The price grows with a leap's logarithm, and once that exceeds this, with its square.
STEEP = 3.0


class Screen:
    def __init__(self, problem: Problem, variables: Variables) -> None:
        self._problem, self._variables = problem, variables
        X, y = problem.X[: problem.train_rows], problem.y[: problem.train_rows]
        rows = at_most(SCREENED_ROWS, np.arange(len(X)))
        rows = np.union1d(rows, np.concatenate([X.argmin(axis=0), X.argmax(axis=0)]))
        self._columns = dict(zip(problem.inputs, X[rows].T, strict=True))
        self._spread = root_mean_square(y - y.mean()) or 1.0
        self._pushes: dict[str, tuple[np.ndarray, Floats]] = {}

    @np.errstate(all="ignore")
    def price(self, writing: Writing, rows: float) -> float:
        """Return the nats by which a formula must fit better to be worth its risks; infinite for a true pole.

        A formula may fail within the inputs' ranges and yet be sound, as 1/(a - b) is if a exceeds b.
        Part of each price grows with `rows`, so that it keeps its weight against small gains in fit.
        """
        tree, columns = writing.tree, self._columns_for(writing)
        price = (LEAP_PRICE + LEAP_PRICE_PER_ROW * rows) * self._leap(tree, columns)
        if not columns:
            return price
        ends = np.array([(values.min(), values.max()) for values in columns.values()])
        forest, varies = (
            forest_from_json([tree], list(columns)),
            np.array([name in self._columns for name in columns]),
        )
        if is_safe(forest, widened(ends, FAR_MARGIN * varies)):
            return price
        pole_price = POLE_PRICE + POLE_PRICE_PER_ROW * rows
        if is_safe(forest, widened(ends, MARGIN * varies)):
            return price + pole_price / 2
        if not np.isfinite(evaluate_tree(tree, columns, portable=True)).all():
            return math.inf
        if any(self._crosses_zero(part, columns, writing) for part in _divisors(tree)):
            return math.inf
        return price + pole_price

    def _columns_for(self, writing: Writing) -> dict[str, Floats]:
        columns = {}
        for name in tree_inputs(writing.tree):
            if table := writing.tables.get(name):
                codes = self._columns[self._variables.names[table.variable]].astype(np.intp)
                columns[name] = np.array(table.values)[codes]
            else:
                columns[name] = self._columns[name]
        return columns

    def _crosses_zero(self, part: Tree, columns: Mapping[str, Floats], writing: Writing) -> bool:
        """With one input there is no shape to the data, so the gaps between the rows count as well."""
        names = tree_inputs(part)
        if len(names) == 1 and names[0] in writing.tables:
            return False
        if len(names) == 1:
            return bool(find_hazards(["div", 1.0, part], {names[0]: self._problem.range_of(names[0])}))
        values = evaluate_tree(part, columns, portable=True)
        return not (values.min() > 0 or values.max() < 0)

    def _leap(self, tree: Tree, columns: Mapping[str, Floats]) -> float:
        """Measure how far the formula moves from the edge of the data to just beyond it."""
        pushed = {name: self._pushed(name) for name in columns if name in self._columns}
        if not pushed:
            return 0.0
        points = {
            name: np.concatenate(
                [own if name == other else values[rows] for other, (rows, own) in pushed.items()]
            )
            for name, values in columns.items()
        }
        values = evaluate_tree(tree, points, portable=True)
        leaps = np.abs(values[::2] - values[1::2]) / self._spread
        leap = float(np.nan_to_num(leaps / HARMLESS_LEAP, nan=UNDEFINED_LEAP).max())
        size = float(portable.log(max(leap, 1.0)))
        # An exponential spike can gain much on a few stray rows, so its price must outgrow any such gain.
        return size * max(size / STEEP, 1.0)

    def _pushed(self, name: str) -> tuple[np.ndarray, Floats]:
        """Return some rows, each twice, and this input's value there: at one of its ends, then beyond."""
        if name not in self._pushes:
            order = np.argsort(self._columns[name], kind="stable")
            others = order[np.linspace(0, order.size - 1, OTHER_ROWS + 2).astype(np.intp)[1:-1]]
            rows = np.concatenate([order[:OUTERMOST_ROWS], others, order[-OUTERMOST_ROWS:], others])
            ends = np.array([self._problem.range_of(name)])
            pairs = np.concatenate([ends, widened(ends, BEYOND + BEYOND_ROWS / order.size)]).T
            self._pushes[name] = np.repeat(rows, 2), np.repeat(pairs, rows.size // 2, axis=0).ravel()
        return self._pushes[name]


def _divisors(tree: Tree) -> Iterator[Tree]:
    """Yield the parts at whose zeros the tree has a pole."""
    for node in subtrees(tree):
        if not isinstance(node, list):
            continue
        if node[0] in ("div", "protected_div", "inv", "log", "protected_log"):
            yield from _factors(node[-1])
        elif node[0] == "pow" and not tree_inputs(node[2]) and evaluate_tree(node[2], {})[0] < 0:
            yield from _factors(node[1])
        elif node[0] == "tan":
            yield ["cos", node[1]]


def _factors(tree: Tree) -> Iterator[Tree]:
    if isinstance(tree, list) and tree[0] in ("mul", "div", "square", "sqrt", "abs", "pow", "neg"):
        for factor in tree[1 : 3 if tree[0] == "mul" else 2]:
            yield from _factors(factor)
    elif tree_inputs(tree):
        yield tree
