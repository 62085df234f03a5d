"""The training rows, divided into those that fit formulas and those that help to choose among them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from evoscope_engine.algorithms.fit import losses
from evoscope_engine.algorithms.fit.hazards import Screen
from evoscope_engine.algorithms.fit.laws.finishing import Fitted
from evoscope_engine.algorithms.fit.laws.fitting import Rows
from evoscope_engine.algorithms.fit.laws.forms import variables_of
from evoscope_engine.algorithms.fit.laws.hints import Hints
from evoscope_engine.algorithms.fit.laws.prices import description_length, shape_share
from evoscope_engine.algorithms.fit.laws.variables import Variables
from evoscope_engine.algorithms.fit.models import ModelMaker
from evoscope_engine.algorithms.fit.units import Units
from evoscope_engine.assessment.rows import at_most
from evoscope_engine.formulas.scores import Loss, root_mean_square
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.marquardt import Sample
from evoscope_engine.kernels.streams import GOLDEN_GAMMA
from evoscope_engine.primitives import portable
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.scoring.optimiser import ANYWHERE, make_sample

# With fewer rows to fit, none is kept back.
MIN_FITTING_ROWS = 4
# Choosing is cheap beside fitting, so it can afford more rows.
VALIDATION_ROWS_PER_SAMPLE_ROW = 2
# The most rows on which the search for a law edits forms, and on which forms are finished.
LAW_ROWS, FINISHING_ROWS = 1024, 8192
# In the choice, a validation row counts as so many fitting rows.
VALIDATION_WEIGHT = 2.0
# Laplace errors of mean size b are as likely as normal ones whose variance is this times b².
LAPLACE = 2 * math.e / math.pi
# Huge terms that nearly cancel stand for something simpler. They pay for each factor of e beyond the first.
HARMLESS_CANCELLATION, CANCELLING_PRICE = 200.0, 3.0
# An input that some rows lack has to be worth them, in nats.
GAP_PRICE, GAP_PRICE_PER_ROW = 2.0, 0.1


def scattered(rows: Ints) -> Ints:
    """Reorder rows so that any first few are spread evenly, whatever the table's order.

    Multiples of the golden ratio fall into step with no period in the data, and need no random generator, so
    every version and every seed gives the same order.
    """
    return rows[np.argsort(np.arange(1, rows.size + 1, dtype=np.uint64) * GOLDEN_GAMMA, kind="stable")]


def split_rows(problem: Problem, validation_share: float) -> tuple[Ints, Ints]:
    """Return the fitting and the validation rows. Every level of a category has a fitting row."""
    rows = problem.train_rows
    order = scattered(np.arange(rows))
    kept_back = np.zeros(rows, np.bool_)
    kept_back[order[: max(0, min(round(validation_share * rows), rows - MIN_FITTING_ROWS))]] = True
    for name in problem.categories:
        codes = problem.coded_columns()[name][:rows]
        kept_back &= np.isin(codes, codes[~kept_back])
    return np.flatnonzero(~kept_back), np.flatnonzero(kept_back)


class SplitEvaluator(Evaluator):
    """Scores trees on a sample of the fitting rows, so that a generation's work has a bound.

    It also holds the other samples that the search works on. They follow from the problem and the settings.
    """

    def __init__(
        self,
        problem: Problem,
        functions: Sequence[str],
        loss: Loss | Literal["auto"],
        validation_share: float,
        sample_rows: int,
        allow_hazards: bool,
    ) -> None:
        fitting, self._kept_back = split_rows(problem, validation_share)
        self._fitting = at_most(sample_rows, fitting)
        self._validation = at_most(
            VALIDATION_ROWS_PER_SAMPLE_ROW * min(sample_rows, FINISHING_ROWS), self._kept_back
        )
        super().__init__(problem.X[self._fitting], problem.y[self._fitting])
        self._problem, self._asked_loss, self._allow_hazards = problem, loss, allow_hazards
        self.units = Units(problem.X[: problem.train_rows])
        self.variables = Variables(problem, self.units, functions)
        self.screen = None if allow_hazards else Screen(problem, self.variables)
        self.validation_count = self._validation.size

    @cached_property
    def loss(self) -> Loss:
        if self._asked_loss != "auto":
            return self._asked_loss
        return losses.likeliest_loss(self.variables, self._problem, scattered(self._fitting))

    @cached_property
    def sample(self) -> Sample:
        """The rows on which the islands fit their trees, always by weighted squares."""
        problem, factors = self._problem, None
        if self.loss == "absolute":
            trial = self._rows(scattered(self._fitting)[: losses.TRIAL_ROWS])
            factors = losses.outlier_factors(trial, self._rows(self._fitting))
        elif self.loss == "relative" or problem.weights is not None:
            factors = self._rows(self._fitting, only=()).solver.factors[: self.rows]
        box = ANYWHERE if self._allow_hazards else self.units.box()
        return make_sample(self.units.features(problem.X[self._fitting]), self.y, box=box, factors=factors)

    @cached_property
    def finishing(self) -> Rows:
        return self._rows(scattered(self._fitting)[:FINISHING_ROWS])

    @cached_property
    def hints(self) -> Hints:
        """Its rows are those of the search for a law."""
        return Hints(
            self.finishing if self.rows <= LAW_ROWS else self._rows(scattered(self._fitting)[:LAW_ROWS])
        )

    @cached_property
    def models(self) -> ModelMaker:
        return ModelMaker(self._problem, self._kept_back, self.variables, self.loss, self.screen)

    def judged(self, fitted: Fitted) -> tuple[float, float]:
        """Return a form's description length with the validation rows counted in, and their error."""
        solver, (residuals, cancellation) = self.finishing.solver, self.finishing.strains(fitted.form)
        error, validation_error = solver.error_of(residuals), 0.0
        weight = VALIDATION_WEIGHT * self.validation_count
        if weight:
            rows, factor = self._validating
            unseen = rows.residuals(fitted.form) * factor
            validation_error, residuals = solver.error_of(unseen), np.append(residuals, unseen)
            error = (error * solver.rows + validation_error * weight) / (solver.rows + weight)
        if not solver.absolute and 0 < (spread := root_mean_square(residuals)) < math.inf:
            # Where errors have heavy tails, a term that fits two outliers would otherwise seem a great gain.
            size = float(np.mean(np.abs(residuals))) / spread
            error *= min(1.0, LAPLACE * size * size)
        price = fitted.price._replace(nats=fitted.price.nats * shape_share(fitted.error, residuals.size))
        nats = description_length(max(error, self.finishing.exact), residuals.size, price)
        nats += CANCELLING_PRICE * portable.log(max(cancellation / HARMLESS_CANCELLATION, 1.0))
        if (partial := self._problem.partial) is not None:
            used = [self.units.sources[variable] for variable in variables_of(fitted.form)]
            lost = int(np.isnan(partial.X[: partial.train_rows, used]).any(axis=1).sum())
            nats += GAP_PRICE * (lost > 0) + GAP_PRICE_PER_ROW * min(lost, residuals.size)
        return nats, validation_error

    @cached_property
    def _validating(self) -> tuple[Rows, float]:
        """The validation rows, and what brings their residuals to the unit of the finishing rows'."""
        rows, factor = self._rows(self._validation), 1.0
        if (weights := self._problem.weights) is not None:
            # Weights count relative to their mean, which differs between the two sets of rows.
            weights = weights / weights[: self._problem.train_rows].max()
            factor = float(np.mean(weights[self._validation]) / np.mean(weights[self._fitting]))
            factor = factor if rows.solver.absolute else math.sqrt(factor)
        return rows, factor * self.finishing.solver.gain / rows.solver.gain

    def _rows(self, rows: Ints, only: Sequence[int] | None = None) -> Rows:
        return Rows(self.variables, self._problem, rows, self.loss, only)
