"""The estimator keeps out what is no measurement, as the reader of files does."""

import numpy as np
import pandas as pd
import pytest

from evoscope_engine import SymbolicRegressor

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.uniform(1, 10, (2, 40))
LINE = 2 * X + 1


def fitted(table, y, note, **settings):
    with pytest.warns(UserWarning, match=note):
        return SymbolicRegressor(max_evaluations=600, random_state=0, **settings).fit(table, y)


def coded(values):
    return np.where(np.arange(40) % 10 == 3, -999, values)


def test_a_code_in_the_target_or_an_input_is_missing():
    for x, y in ((X, coded(LINE)), (coded(X), LINE)):
        regressor = fitted(x[:, None], y, "-999 is taken as a code")
        assert regressor.predict(X[:, None]) == pytest.approx(LINE)
    assert np.isnan(regressor.predict([[-999]])).all()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("y_err", LINE / 20),
        ("sigma", LINE / 20),
        ("UDI", np.arange(40)),
        ("Reading", np.arange(40)),
        ("who", [f"P{n}" for n in range(40)]),
    ],
)
def test_a_column_that_measures_nothing_is_no_input(name, cells):
    regressor = fitted(pd.DataFrame({"x": X, name: cells}), LINE, f"“{name}” is not an input")
    assert regressor.model_.inputs == ("x",) and len(regressor.notes_) == 1


def test_closing_statistics_are_set_aside():
    x, y = (np.append(each, [each.mean(), each.std()]) for each in (X, LINE))
    assert fitted(x[:, None], y, "last 2 rows").predict(X[:, None]) == pytest.approx(LINE)


def test_screening_can_be_switched_off():
    regressor = SymbolicRegressor(max_evaluations=300, screen=False).fit(coded(X)[:, None], LINE)
    assert regressor.notes_ == [] and np.isfinite(regressor.predict([[-999]])).all()


def test_rows_with_a_blank_count_for_a_formula_without_that_column():
    table = pd.DataFrame({"x": X, "z": np.where(np.arange(40) % 3, Z, np.nan), "kind": ["a", "b"] * 20})
    regressor = SymbolicRegressor(max_evaluations=600, random_state=0).fit(table, LINE, sample_weight=Z)

    assert sum(part.rows for part in regressor.trust_.errors) == 40
    assert regressor.predict(table) == pytest.approx(LINE)
