import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from evoscope_engine import Model, SymbolicRegressor
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import parse_formula

REPEATED_ROWS = "A repeated row counts as new evidence and may be a validation row; a weight does neither."


@parametrize_with_checks(
    [SymbolicRegressor(max_evaluations=150)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": REPEATED_ROWS},
)
def test_follows_the_conventions_of_scikit_learn(estimator, check):
    check(estimator)


def test_awkward_column_names_stay_distinct_variables():
    names = ["N", "E", "lambda", "log", "yield_%", "T (°C)", "a b", "a_b"]
    frame = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (80, 8)), columns=names)
    y = (frame @ np.arange(1.0, 9.0)).rename("out")

    regressor = SymbolicRegressor(max_evaluations=9000, random_state=0).fit(frame, y)

    assert regressor.model_.inputs == tuple(names) and regressor.model_.target == "out"
    assert regressor.predict(frame) == pytest.approx(y)
    assert evaluate_tree(parse_formula(regressor.formula_, names), frame) == pytest.approx(y)
    saved = Model.from_json(regressor.model_.to_json())
    assert np.array_equal(saved.predict(frame[names[::-1]]), regressor.predict(frame))


def test_a_time_limit_ends_the_search():
    X = np.random.default_rng(0).uniform(-1, 1, (50, 2))

    regressor = SymbolicRegressor(max_seconds=1e-9).fit(X, X[:, 0])

    assert regressor.model_ in regressor.front_ and regressor.predict(X).shape == (50,)


def test_a_constant_target_gives_that_constant():
    assert SymbolicRegressor().fit([[1], [2], [3]], [5, 5, 5]).predict([[0], [9]]).tolist() == [5, 5]


def test_needs_nothing_of_the_service():
    code = "import sys; from evoscope_engine import SymbolicRegressor; sys.exit('evoscope' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
