"""Giving a model prediction intervals, from its errors on the rows that it has."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoscope_engine.assessment.rows import at_most, columns_at
from evoscope_engine.assessment.scatter import fitted_scatter
from evoscope_engine.assessment.standard_errors import Linearised, fitted_leaves
from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.formulas.spread import LEVELS, Spread
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

MAX_ROWS = 5000
# With fewer rows the two tails are pooled.
_ROWS_FOR_SKEW = 200
# At this many rows beyond a limit, their quantile and Student's distribution count equally.
_TRUSTED_TAIL = 2
# The relative standard deviation of the size of a normal error.
_SIZE_VARIATION = math.sqrt(math.pi / 2 - 1)


@np.errstate(all="ignore")
def with_intervals(model: Model, problem: Problem, validation_rows: ArrayLike | None = None) -> Model:
    """Return the model with what `predict_interval` needs; without it if there are too few defined rows.

    Errors are divided by a fitted scatter, and the intervals reach to the quantiles of what remains.
    """
    problem = problem.rows_for(model.inputs)
    rows = at_most(MAX_ROWS, np.arange(len(problem.y)))
    rows = rows[np.isfinite(problem.y[rows] - model.predict(columns_at(problem, rows, model.inputs)))]
    trains = rows < problem.train_rows
    if trains.sum() < 2:
        return model
    columns = columns_at(problem, rows, model.inputs)
    predicted, variables = model.predict(columns), model.variables(columns)
    errors = problem.y[rows] - predicted
    scatter = fitted_scatter(errors, predicted, variables, model.loss == "relative")
    typical = scatter.at(predicted, variables)
    if not scatter.base:
        return replace(model, spread=Spread(scatter, [0.0] * len(LEVELS), [0.0] * len(LEVELS), [], []))

    leaves, slopes = fitted_leaves(model, columns)
    slopes = slopes if slopes.size else np.empty((len(rows), 0))
    # The errors of the constants are those of a fit with the weights that the search gave its rows.
    factors = np.ones(len(rows)) if problem.weights is None else np.sqrt(problem.weights[rows])
    factors = (factors / np.abs(problem.y[rows]) if model.loss == "relative" else factors)[trains]
    linear = Linearised(np.nan_to_num(slopes[trains] * factors[:, None]))
    root = linear.root @ np.linalg.qr(linear.basis * (factors * typical[trains])[:, None]).R.T
    spread = Spread(scatter, [], [], leaves, root.tolist() if root.size and np.isfinite(root).all() else [])

    scores = errors / spread.typical_errors(predicted, variables, slopes)
    leverage = np.square(linear.basis).sum(axis=1)
    # A fit leans towards its own rows. Those that it must pass through say nothing.
    scores[trains] = np.where(leverage < 0.99, (errors / typical)[trains] / np.sqrt(1 - leverage), np.nan)
    unseen = ~trains | np.isin(rows, np.asarray([] if validation_rows is None else validation_rows))
    scores, unseen = scores[np.isfinite(scores)], unseen[np.isfinite(scores)]
    if len(scores) < 2:
        return model
    scores[~unseen] *= _optimism(scores, unseen, model.size)
    below, above = _limits(scores, max(1, len(rows) - linear.rank))
    return replace(model, spread=replace(spread, below=below, above=above))


def _optimism(scores: Values, unseen: NDArray[np.bool_], nodes: int) -> float:
    """Return how much the search's own rows understate the errors, since it chose the form to suit them.

    The guess, that every other node costs a degree of freedom, is corrected by the rows that it did not see.
    """
    seen = int(np.sum(~unseen))
    guess = math.log1p(nodes / 2 / max(seen, 1))
    sizes = [float(np.abs(scores[part]).mean()) if part.any() else 0.0 for part in (unseen, ~unseen)]
    if not all(sizes):
        return math.exp(guess)
    noise = _SIZE_VARIATION**2 * (1 / seen + 1 / int(unseen.sum()))
    trust = guess**2 / (guess**2 + noise)
    return math.exp(max(0.0, guess + trust * (math.log(sizes[0] / sizes[1]) - guess)))


def _limits(scores: Values, freedom: int) -> tuple[list[float], list[float]]:
    """Return how far intervals reach below and above, by quantiles where there are rows enough for them."""
    from scipy.special import stdtrit

    levels = np.array(LEVELS)
    student = root_mean_square(scores) * stdtrit(freedom, (1 + levels) / 2)
    beyond = len(scores) * (1 - levels)
    trust = beyond / (beyond + _TRUSTED_TAIL)
    # Weibull's positions are those at which a new row falls short with just this probability.
    if len(scores) >= _ROWS_FOR_SKEW:
        sides = [np.quantile(sign * scores, (1 + levels) / 2, method="weibull") for sign in (-1, 1)]
    else:
        sides = [np.quantile(np.abs(scores), levels, method="weibull")] * 2
    # Past the last row a quantile can only fall short.
    blends = (np.where(beyond < 1, np.maximum(s, student), trust * s + (1 - trust) * student) for s in sides)
    below, above = (np.maximum.accumulate(np.maximum(blend, 0)).tolist() for blend in blends)
    return below, above
