"""The training rows, divided into those that fit trees and those that choose among them."""

import numpy as np

from evoscope_engine.algorithms.fit.models import ModelMaker
from evoscope_engine.algorithms.fit.units import Units
from evoscope_engine.assessment.rows import at_most
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.streams import GOLDEN_GAMMA
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.scoring.optimiser import ANYWHERE, make_sample

# With fewer rows to fit, none is kept back.
MIN_FITTING_ROWS = 4
# Choosing is cheap beside fitting, so it can afford more rows.
VALIDATION_ROWS_PER_SAMPLE_ROW = 2


def split_rows(rows: int, validation_share: float) -> tuple[Ints, Ints]:
    """Return the fitting and the validation rows. Both are spread evenly, whatever the table's order.

    Multiples of the golden ratio fall into step with no period in the data, and need no random generator, so
    every version and every seed makes the same split.
    """
    order = np.argsort(np.arange(1, rows + 1, dtype=np.uint64) * GOLDEN_GAMMA)
    kept_back = max(0, min(round(validation_share * rows), rows - MIN_FITTING_ROWS))
    return np.sort(order[kept_back:]), np.sort(order[:kept_back])


class SplitEvaluator(Evaluator):
    """Scores trees on a sample of the fitting rows, so that a generation's work has a bound."""

    def __init__(
        self, problem: Problem, validation_share: float, sample_rows: int, allow_hazards: bool
    ) -> None:
        fitting, kept_back = split_rows(problem.train_rows, validation_share)
        fitting = at_most(sample_rows, fitting)
        validation = at_most(VALIDATION_ROWS_PER_SAMPLE_ROW * sample_rows, kept_back)
        X, y = problem.X, problem.y
        super().__init__(X[fitting], y[fitting])
        self.units = Units(X[: problem.train_rows])
        box = ANYWHERE if allow_hazards else self.units.box()
        self.sample = make_sample(self.units.features(X[fitting]), y[fitting], box=box)
        self.models = ModelMaker(problem, kept_back, self.units.ranges, self)
        self.validation_count = validation.size
        self._validation = Evaluator(X[validation], y[validation]) if validation.size else None
        self._validation_variance = (
            float(np.var(y[validation] / self.models.spread)) if validation.size else 0.0
        )

    def validation_errors(self, scored: Individuals) -> Floats:
        """Return each model's mean squared validation error, as a share of the target's variance."""
        if self._validation is None or not len(scored):
            return np.zeros(len(scored))
        scale, offset = np.array([self.scaling(scored, index) for index in range(len(scored))]).T[:, :, None]
        with np.errstate(all="ignore"):
            residuals = self._validation.outputs(scored.forest) * scale + (offset - self._validation.y)
            errors: Floats = np.square(residuals / self.models.spread).mean(axis=1)
        return np.where(np.isfinite(errors), errors, np.inf)

    def validation_r2(self, error: float) -> float:
        """Turn an error from `validation_errors` into R², or NaN where that is undefined."""
        return (
            1 - error / self._validation_variance if self._validation_variance and error < np.inf else np.nan
        )
