"""What each input does to a model's prediction, and how much the model relies on it."""

from dataclasses import dataclass

import numpy as np

from evoscope_engine.assessment.rows import at_most, columns_at
from evoscope_engine.formulas.scores import finite_or_none, r_squared
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

EFFECT_ROWS = 200
IMPORTANCE_ROWS = 5000
SHUFFLES = 5
# Fewer test rows than this say too little, and the training rows are used.
_FEWEST_TEST_ROWS = 20


@dataclass(frozen=True)
class EffectCurve:
    """Predictions with one input set to each of `x`, over sample rows: their mean, 10th and 90th percentile.

    The mean is the partial dependence. Rows on which the model is undefined are left out.
    """

    input: str
    x: list[float] | list[str]
    mean: list[float | None]
    low: list[float | None]
    high: list[float | None]


@dataclass(frozen=True)
class Importance:
    """The mean loss of R² on `part` when one input is shuffled, and its standard deviation over shuffles."""

    input: str
    r2_loss: float | None
    deviation: float | None
    part: str


@np.errstate(all="ignore")
def effect_curves(model: Model, problem: Problem, points: int = 41, seed: int = 0) -> list[EffectCurve]:
    """Sweep each input over its training range, or over its values if there are no more than `points`."""
    problem = problem.rows_for(model.inputs)
    rows = at_most(EFFECT_ROWS, np.arange(problem.train_rows), seed)
    sample = columns_at(problem, rows, model.inputs)
    columns = problem.columns()
    curves = []
    for name in model.inputs:
        x = np.unique(columns[name][: problem.train_rows])
        if len(x) > points and name not in model.categories:
            # Not linspace: the width of a range can overflow.
            shares = np.linspace(0, 1, points)
            x = np.clip(x[0] * (1 - shares) + x[-1] * shares, x[0], x[-1])
        swept = {other: np.tile(values, len(x)) for other, values in sample.items()}
        predicted = model.predict(swept | {name: np.repeat(x, len(rows))}).reshape(len(x), -1)
        mean, low, high = map(list, zip(*map(_summary, predicted), strict=True))
        curves.append(EffectCurve(name, x.tolist(), mean, low, high))
    return curves


def importances(model: Model, problem: Problem, seed: int = 0) -> list[Importance]:
    """Rank the model's inputs by permutation importance, on the test rows if there are enough."""
    problem = problem.rows_for(model.inputs)
    parts = problem.parts()
    part = "test" if len(parts.get("test", ())) >= _FEWEST_TEST_ROWS else "training"
    rows = at_most(IMPORTANCE_ROWS, parts[part], seed)
    sample, actual = columns_at(problem, rows, model.inputs), problem.y[rows]
    intact = model.predict(sample)
    random = np.random.default_rng(seed)
    ranked = []
    for name in model.inputs:
        shuffled = (model.predict(sample | {name: random.permutation(sample[name])}) for _ in range(SHUFFLES))
        losses = np.array([_r2_loss(intact, predicted, actual) for predicted in shuffled])
        with np.errstate(all="ignore"):
            ranked.append(Importance(name, finite_or_none(losses.mean()), finite_or_none(losses.std()), part))
    return sorted(ranked, key=lambda entry: np.inf if entry.r2_loss is None else -entry.r2_loss)


def _r2_loss(intact: Values, shuffled: Values, actual: Values) -> float:
    # Shuffling makes new combinations, on which a sound model can be undefined; compare on the others.
    defined = np.isfinite(intact) & np.isfinite(shuffled)
    before, after = (r_squared(predicted[defined], actual[defined]) for predicted in (intact, shuffled))
    return np.nan if before is None or after is None else before - after


@np.errstate(all="ignore")
def _summary(predicted: Values) -> list[float | None]:
    defined = predicted[np.isfinite(predicted)]
    if not defined.size:
        return [None] * 3
    return [finite_or_none(value) for value in (defined.mean(), *np.percentile(defined, [10, 90]))]
