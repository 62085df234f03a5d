import json
from dataclasses import asdict, astuple

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from evoscope_engine.assessment import (
    effect_curves,
    error_figures,
    importances,
    outside_ranges,
    sampled_predictions,
)
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem

X = np.random.default_rng(0).uniform(-1, 1, (6000, 3))
X[:, 2] = X[:, 2] > 0
Y = 3 * X[:, 0] + X[:, 1] ** 2 + 0.1 * X[:, 2]
PROBLEM = Problem.from_arrays(X, Y, inputs="abc", train_rows=4000)


def model_of(text, problem=PROBLEM):
    return Model.scored(parse_formula(text, "abc"), problem)


def reference(predicted, actual):
    scores = (metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error)
    return pytest.approx([score(actual, predicted) for score in scores])


def test_errors_and_baseline_match_scikit_learn():
    figures = error_figures(model_of("3*a"), PROBLEM, np.arange(3000, 4000))
    linear = LinearRegression().fit(X[: PROBLEM.train_rows], Y[: PROBLEM.train_rows])

    assert [part.part for part in figures] == ["training", "validation", "test"]
    for part, rows in zip(figures, np.split(np.arange(6000), [3000, 4000]), strict=True):
        assert astuple(part.model)[:3] == reference(3 * X[rows, 0], Y[rows])
        assert astuple(part.linear)[:3] == reference(linear.predict(X[rows]), Y[rows])


def test_the_baseline_ignores_offsets_scales_and_constant_columns():
    moved = np.column_stack([X[:, 0] * 100 + 1.7e9, X[:, 1] * 1e-12, X[:, 2], np.full(6000, 0.1)])
    problem = Problem.from_arrays(moved, Y * 1e25, inputs="abcd", train_rows=4000)

    r2 = [error_figures(model_of("c", each), each)[-1].linear.r2 for each in (problem, PROBLEM)]

    assert r2[0] == pytest.approx(r2[1], abs=1e-8)


@pytest.mark.parametrize("text", ["log(a) + b", "1/c", "exp(700*a)", "2"])
@pytest.mark.filterwarnings("error")
def test_every_result_is_strict_json(text):
    for assess in (error_figures, sampled_predictions, effect_curves, importances):
        json.dumps([asdict(entry) for entry in assess(model_of(text), PROBLEM)], allow_nan=False)


def test_undefined_rows_are_counted():
    training = error_figures(model_of("log(a)"), PROBLEM)[0]

    assert training.undefined_rows == np.sum(X[:4000, 0] <= 0)
    assert astuple(training.model) == (None,) * 4


def test_sampled_predictions_are_bounded_and_keep_the_worst_row():
    y = Y.copy()
    y[4321] += 50

    test = sampled_predictions(model_of("3*a"), PROBLEM.with_target(y), points=100)[-1]

    assert (test.total_rows, len(set(test.rows))) == (2000, 100)
    assert 4321 in test.rows
    assert test.residuals == pytest.approx(y[test.rows] - 3 * X[test.rows, 0])


def test_effect_curves_recover_additive_terms():
    a, b, c = effect_curves(model_of("3*a + b^2 + 0.1*c"), PROBLEM)

    assert (a.x[0], a.x[-1]) == (X[:4000, 0].min(), X[:4000, 0].max())
    assert np.diff(a.mean) == pytest.approx(3 * np.diff(a.x))
    assert np.diff(b.mean) == pytest.approx(np.diff(np.square(b.x)))
    assert c.x == [0, 1]
    assert np.all(np.less(a.low, a.mean) & np.less(a.mean, a.high))


def test_importance_is_twice_the_share_of_variance_for_additive_terms():
    model = model_of("0.1*c + b^2 + 3*a")

    ranked = importances(model, PROBLEM)

    shares = np.var([3 * X[:, 0], X[:, 1] ** 2, 0.1 * X[:, 2]], axis=1) / Y.var()
    assert [(entry.input, entry.part) for entry in ranked] == [(name, "test") for name in "abc"]
    assert [entry.r2_loss for entry in ranked] == pytest.approx(2 * shares, rel=0.1)
    assert ranked == importances(model, PROBLEM)


def test_rows_outside_the_training_ranges_are_marked_per_input():
    model = model_of("a + c")

    outside = outside_ranges(model, {"c": [0, 1, 2, np.nan], "a": [-3, 0, 0, 0], "b": [9] * 4})

    assert {name: np.flatnonzero(rows).tolist() for name, rows in outside.items()} == {"a": [0], "c": [2]}
