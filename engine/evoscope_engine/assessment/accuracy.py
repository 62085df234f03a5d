"""A model's errors on each part of the data, beside those of linear regression."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.assessment.rows import Rows, at_most, columns_at
from evoscope_engine.formulas.scores import finite_or_none, r_squared, root_mean_square
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

# The baseline is fitted on a sample of at most this many cells, which takes about a second.
MAX_BASELINE_CELLS = 5_000_000
_BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Errors:
    r2: float | None
    rmse: float | None
    mae: float | None


@dataclass(frozen=True)
class PartErrors:
    """One undefined prediction makes all the model's figures undefined: leaving it out would flatter it."""

    part: str
    rows: int
    undefined_rows: int
    model: Errors
    linear: Errors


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
    parts = problem.parts(validation_rows)
    predicted = model.predict(problem.columns())
    linear = _linear_baseline(problem, parts["training"])
    return [
        PartErrors(
            part=part,
            rows=len(rows),
            undefined_rows=int(np.sum(~np.isfinite(predicted[rows]))),
            model=_errors(predicted[rows], problem.y[rows]),
            linear=_errors(linear[rows], problem.y[rows]),
        )
        for part, rows in parts.items()
    ]


def sampled_predictions(
    model: Model, problem: Problem, validation_rows: ArrayLike | None = None, points: int = 1000
) -> list[Predictions]:
    """Return at most `points` rows per part for plotting: a random sample, and always the worst errors."""
    samples = []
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
def _errors(predicted: Values, actual: Values) -> Errors:
    residuals = actual - predicted
    return Errors(
        r2=r_squared(predicted, actual),
        rmse=finite_or_none(root_mean_square(residuals)),
        mae=finite_or_none(float(np.mean(np.abs(residuals)))),
    )


def _linear_baseline(problem: Problem, training: Rows) -> Values:
    """Predict all rows by least squares on all inputs, centred and scaled for the sake of timestamps."""
    rows = at_most(MAX_BASELINE_CELLS // len(problem.inputs), training)
    X, y = problem.X[rows], problem.y[rows]
    centre, width = X.mean(axis=0), np.ptp(X, axis=0)
    width[width == 0] = np.inf
    weights = np.linalg.lstsq((X - centre) / width, y - y.mean())[0] / width
    blocks = np.split(problem.X, range(_BLOCK_ROWS, len(problem.X), _BLOCK_ROWS))
    predicted: Values = np.concatenate([(block - centre) @ weights for block in blocks]) + y.mean()
    return predicted
