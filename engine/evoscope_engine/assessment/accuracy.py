"""A model's errors on each part of the data, beside those of linear regression."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.assessment.rows import Rows, at_most, columns_at
from evoscope_engine.formulas.scores import (
    Loss,
    error_factors,
    finite_or_none,
    r_squared,
    root_mean_square,
    typical_error,
)
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

# The baseline is fitted on a sample of at most this many cells, which takes about a second.
MAX_BASELINE_CELLS = 5_000_000
_BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Errors:
    """`error` is in the measure that the model was fitted to; see `PartErrors.measure`."""

    r2: float | None
    rmse: float | None
    mae: float | None
    error: float | None


@dataclass(frozen=True)
class PartErrors:
    """One undefined prediction makes all the model's figures undefined: leaving it out would flatter it.

    `measure` is the model's loss, and `weighted` whether the rows count by their weights in it.
    """

    part: str
    rows: int
    undefined_rows: int
    model: Errors
    linear: Errors
    measure: Loss
    weighted: bool


@dataclass(frozen=True)
class Predictions:
    """A sample of one part. `rows` index the problem, and a residual is actual minus predicted."""

    part: str
    total_rows: int
    rows: list[int]
    actual: list[float]
    predicted: list[float | None]
    residuals: list[float | None]


def error_figures(
    model: Model, problem: Problem, validation_rows: ArrayLike | None = None
) -> list[PartErrors]:
    """Return the errors on the training, validation and test rows, for those parts that have any."""
    problem = problem.rows_for(model.inputs)
    parts = problem.parts(validation_rows)
    predicted = model.predict(problem.columns())
    linear = _linear_baseline(problem, model.loss)
    return [
        PartErrors(
            part=part,
            rows=len(rows),
            undefined_rows=int(np.sum(~np.isfinite(predicted[rows]))),
            model=_errors(predicted, problem, rows, model.loss),
            linear=_errors(linear, problem, rows, model.loss),
            measure=model.loss,
            weighted=problem.weights is not None,
        )
        for part, rows in parts.items()
    ]


@np.errstate(all="ignore")
def sampled_predictions(
    model: Model, problem: Problem, validation_rows: ArrayLike | None = None, points: int = 1000
) -> list[Predictions]:
    """Return at most `points` rows per part for plotting: a random sample, and always the worst errors."""
    problem, samples = problem.rows_for(model.inputs), []
    for part, rows in problem.parts(validation_rows).items():
        predicted = model.predict(columns_at(problem, rows, model.inputs))
        residuals = problem.y[rows] - predicted
        by_error = np.argsort(-np.where(np.isfinite(residuals), np.abs(residuals), 0), kind="stable")
        worst, others = np.split(by_error, [points // 100])
        shown = np.sort(np.concatenate([worst, at_most(points - len(worst), others)]))
        samples.append(
            Predictions(
                part=part,
                total_rows=len(rows),
                rows=rows[shown].tolist(),
                actual=problem.y[rows[shown]].tolist(),
                predicted=[finite_or_none(value) for value in predicted[shown]],
                residuals=[finite_or_none(value) for value in residuals[shown]],
            )
        )
    return samples


@np.errstate(all="ignore")
def _errors(all_predicted: Values, problem: Problem, rows: Rows, loss: Loss) -> Errors:
    predicted, actual = all_predicted[rows], problem.y[rows]
    weights = None if problem.weights is None else problem.weights[rows]
    return Errors(
        r2=r_squared(predicted, actual),
        rmse=finite_or_none(root_mean_square(actual - predicted)),
        mae=finite_or_none(float(np.mean(np.abs(actual - predicted)))),
        error=finite_or_none(typical_error(predicted, actual, weights, loss)),
    )


@np.errstate(all="ignore")
def _linear_baseline(problem: Problem, loss: Loss) -> Values:
    """Predict all rows by least squares on all inputs, weighted as the formula was, with an offset per level.

    The inputs are scaled and centred, for the sake of timestamps and of the largest floats.
    """
    width = len(problem.inputs) + sum(map(len, problem.categories.values()))
    rows = at_most(MAX_BASELINE_CELLS // width, np.arange(problem.train_rows))
    sizes = np.abs(problem.X[rows]).max(axis=0)
    sizes[sizes == 0] = 1
    centre, spans = (problem.X[rows] / sizes).mean(axis=0), np.ptp(problem.X[rows] / sizes, axis=0)
    spans[spans == 0] = np.inf
    levels = {problem.inputs.index(name): len(each) for name, each in problem.categories.items()}

    def terms(X: Values) -> Values:
        numbers = np.delete((X / sizes - centre) / spans, list(levels), axis=1)
        offsets = [X[:, [place]] == np.arange(1, count) for place, count in levels.items()]
        return np.column_stack([np.ones(len(X)), numbers, *offsets])

    y, weights = problem.y[rows], None if problem.weights is None else problem.weights[rows]
    factors = np.nan_to_num(error_factors(y, weights, "squared" if loss == "absolute" else loss), posinf=0)
    factors /= factors.max() or 1
    slopes = np.linalg.lstsq(terms(problem.X[rows]) * factors[:, None], (y - y.mean()) * factors)[0]
    blocks = np.split(problem.X, range(_BLOCK_ROWS, len(problem.X), _BLOCK_ROWS))
    predicted: Values = np.concatenate([terms(block) @ slopes for block in blocks]) + y.mean()
    return predicted
