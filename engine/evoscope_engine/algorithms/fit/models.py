"""From finished forms to models: refitted on all training rows, rounded, and scored."""

import contextlib
import math
from collections.abc import Container
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from evoscope_engine.algorithms.fit.hazards import Screen
from evoscope_engine.algorithms.fit.laws.algebra import plain
from evoscope_engine.algorithms.fit.laws.finishing import finished
from evoscope_engine.algorithms.fit.laws.fitting import LOOSELY, NEARLY_EXACT, Fit, Rows
from evoscope_engine.algorithms.fit.laws.forms import Form, variables_of, with_numbers
from evoscope_engine.algorithms.fit.laws.prices import SIMPLE_EXPONENTS, simple_scales
from evoscope_engine.algorithms.fit.laws.trees import Writing, written
from evoscope_engine.algorithms.fit.laws.variables import Variables
from evoscope_engine.assessment.rows import at_most
from evoscope_engine.forests import forest_from_json
from evoscope_engine.formulas.categories import CategoryConstant
from evoscope_engine.formulas.scores import Loss, finite_or_none, root_mean_square
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator

# Of a longer table, only the model that a finished search has chosen is refitted on every row.
REFITTED_ROWS = 20_000
# With this many times the rows that the search had, its snapping is reconsidered.
MORE_EVIDENCE = 1.4
TRIALS, TOLERANCE = 60, 1e-11
FEWEST_DIGITS, FULL_DIGITS = 6, 16
REMEMBERED = 200


class ModelMaker:
    """A front is asked for several times a second and changes little, so models are remembered."""

    def __init__(
        self, problem: Problem, validation_rows: Ints, variables: Variables, loss: Loss, screen: Screen | None
    ) -> None:
        self._problem, self._validation_rows = problem, validation_rows
        self._variables, self._loss, self._screen = variables, loss, screen
        self._spread = _spread(problem.y[: problem.train_rows]) or 1.0
        self._known: dict[tuple[Form, bool], Model] = {}

    def of(self, form: Form, limit: int, searched_rows: int, final: bool = False) -> Model:
        """`searched_rows` is how many rows the form was finished on."""
        key = form, final and self._problem.train_rows > REFITTED_ROWS
        if key not in self._known:
            if len(self._known) >= REMEMBERED:
                del self._known[next(iter(self._known))]
            writing = written(form, self._variables, limit)
            with contextlib.suppress(ArithmeticError), np.errstate(all="ignore"):
                refitted = written(self._refitted(form, searched_rows, key[1]), self._variables, limit)
                if self._screen is None or self._screen.price(refitted, 0) < math.inf:
                    writing = refitted
            self._known[key] = self._scored(writing)
        return self._known[key]

    def _refitted(self, form: Form, searched_rows: int, every_row: bool) -> Form:
        used = variables_of(form)
        problem = self._problem.rows_for({self._variables.names[variable] for variable in used})
        training = np.arange(problem.train_rows)
        rows = Rows(
            self._variables,
            problem,
            training if every_row else at_most(REFITTED_ROWS, training),
            self._loss,
            used,
        )
        if rows.count > MORE_EVIDENCE * searched_rows:
            loose = Fit(form, rows, LOOSELY)
            loose.improve(TRIALS)
            form = finished(loose.form(), rows).form
        fit = Fit(form, rows)
        if not (error := fit.improve(TRIALS, TOLERANCE)) < math.inf:
            raise ArithmeticError
        form = plain(fit.form(), self._variables.unsigned)
        # Rounding may cost about what the noise in the numbers has gained.
        allowed = error * (1 + min((2 * len(fit.roles) + 4) / rows.count, 0.5))
        exact = error < NEARLY_EXACT
        for digits in range(FEWEST_DIGITS, FULL_DIGITS):
            short = with_numbers(
                form,
                partial(_rounded, digits, exact, simple_scales()),
                partial(_rounded, digits, exact, SIMPLE_EXPONENTS),
            )
            if rows.solver.error_of(rows.residuals(short)) <= allowed:
                return plain(short, self._variables.unsigned)
        return form

    def _scored(self, writing: Writing) -> Model:
        problem, constants = self._problem, {}
        for name, table in writing.tables.items():
            column = self._variables.names[table.variable]
            values = zip(problem.categories[column], table.values, strict=True)
            constants[name] = CategoryConstant(column, dict(sorted(values)))
        if constants or problem.partial is not None or len(problem.y) <= REFITTED_ROWS:
            return Model.scored(
                writing.tree, problem, self._validation_rows, constants=constants, loss=self._loss
            )
        # NumPy would take seconds for a front on a million rows. Over the spread, squares stay in range.
        forest = forest_from_json([["div", writing.tree, self._spread]], problem.inputs)
        with np.errstate(all="ignore"):
            r2 = {
                part: finite_or_none(1 + evaluator.score(forest).quality[0] / variance)
                for part, (evaluator, variance) in self._parts.items()
            }
        model = Model.unscored(writing.tree, problem, loss=self._loss)
        return replace(
            model, train_r2=r2.get("training"), validation_r2=r2.get("validation"), test_r2=r2.get("test")
        )

    @cached_property
    def _parts(self) -> dict[str, tuple[Evaluator, float]]:
        X, y = self._problem.X, self._problem.y / self._spread
        return {
            part: (Evaluator(X[rows], y[rows], errors=True), _spread(y[rows]) ** 2)
            for part, rows in self._problem.parts(self._validation_rows).items()
            if np.ptp(y[rows]) > 0
        }


def _rounded(digits: int, exact: bool, simple: Container[float], number: float) -> float:
    """A whole number claims to be exact, so an estimate keeps a decimal."""
    short = float(f"{number:.{digits}g}")
    if short.is_integer() and not exact:
        short = number if (short := round(number, 1)).is_integer() else short
    return number if number in simple else short


def _spread(y: Floats) -> float:
    return root_mean_square(y - y.mean())
