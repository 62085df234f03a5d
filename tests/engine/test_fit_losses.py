"""Weights, losses and categories in the search for a formula, against independent fits."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from evoscope_engine import FitGP, Problem, Search, SymbolicRegressor
from evoscope_engine.assessment.recovery import has_right_form
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.tree import tree_numbers

x, z = np.random.default_rng(0).uniform(1, 5, (2, 120))
NOISE = np.random.default_rng(1).normal(0, 1, 120)
MATERIAL = np.resize(["steel", "oak", "glass"], 120)


def found(columns, y, weights=None, evaluations=2500, **settings):
    problem = Problem.from_columns(columns, y, weights=weights)
    search = Search(problem, FitGP(max_evaluations=evaluations, similarity_every=0, **settings), 1)
    list(search)
    return search.model()


def test_weights_give_the_constants_of_weighted_least_squares_on_all_rows():
    scatter = np.resize([0.05, 3.0, 3.0], 120)
    y = 2 * x + 7 + scatter * NOISE

    model = found({"x": x, "z": z}, y, weights=scatter**-2)

    assert tree_numbers(model.tree) == pytest.approx(np.polyfit(x, y, 1, w=1 / scatter), rel=1e-5)
    assert model.loss == "squared"


def test_errors_that_grow_with_a_target_over_many_decades_are_noticed():
    kelvin = np.linspace(280, 600, 40)
    rate = 1e9 * np.exp(-12_000 / kelvin)

    model = found({"T": kelvin}, rate * (1 + 0.02 * NOISE[:40]), evaluations=5000)

    assert model.loss == "relative" and model.predict({"T": kelvin}) == pytest.approx(rate, rel=0.03)
    assert has_right_form(model.tree, parse_formula("1e9*exp(-12000/T)", ["T"]), model.ranges)


def test_even_errors_on_a_target_over_many_decades_stay_squared():
    assert found({"x": x}, x**4 + 0.2 * NOISE).loss == "squared"


def test_relative_errors_are_refused_where_the_target_is_zero():
    with pytest.raises(InputError, match="is 0 in some rows") as refusal:
        found({"x": x}, x - x[0], loss="relative")

    assert refusal.value.field == "loss"


def test_absolute_errors_give_the_least_absolute_deviations_despite_outliers():
    y = 2.137 * x + 7.431 + 0.05 * NOISE
    y[::12] += 500
    design, each = np.column_stack([x, np.ones(120)]), np.eye(120)
    program = linprog(
        [0, 0, *[1] * 240],
        A_eq=np.hstack([design, each, -each]),
        b_eq=y,
        bounds=[(None, None)] * 2 + [(0, None)] * 240,
    )

    model = found({"x": x, "z": z}, y, evaluations=900, loss="absolute")

    assert tree_numbers(model.tree) == pytest.approx(program.x[:2], rel=1e-3)


@pytest.mark.parametrize(
    ("law", "formula"),
    [
        (lambda c: c * x * z**2, "c1*x*z^2"),
        (lambda c: 3 * x + c, "3*x + c1"),
        (lambda c: z * x**c, "z*x^c1"),
    ],
)
def test_only_the_constant_that_needs_it_depends_on_a_category(law, formula):
    values = {"glass": 0.83, "oak": 1.57, "steel": 2.19}
    columns = {"x": x, "z": z, "material": MATERIAL, "batch": np.resize(["a", "b"], 120)}

    model = found(columns, law(np.array([values[name] for name in MATERIAL])), evaluations=8000)

    assert model.formula == formula and model.constants["c1"].column == "material"
    assert model.constants["c1"].values == pytest.approx(values, rel=1e-9)


def test_a_decay_by_category_is_not_imitated_by_huge_terms_that_cancel():
    rates = np.resize([0.1, 0.5, 0.25], 120)

    model = found({"x": 2 * x, "material": MATERIAL}, 10 * np.exp(-2 * rates * x) + 0.03 * NOISE)

    assert max(map(abs, tree_numbers(model.tree))) < 1e4 and model.train_r2 > 0.999


def test_the_estimator_takes_text_and_weights_and_gives_intervals():
    frame = pd.DataFrame({"x": x, "coated": x > z})
    y = np.where(x > z, 3.31, 1.43) * x + 0.1 * NOISE
    y[0] = 1e6

    regressor = SymbolicRegressor(max_evaluations=2500, random_state=0)
    low, high = regressor.fit(frame, y, sample_weight=np.arange(120) > 0).predict_interval(frame, 0.9)

    assert regressor.formula_ == "c1*x"
    assert regressor.model_.constants["c1"].values == pytest.approx({"TRUE": 3.31, "FALSE": 1.43}, rel=0.01)
    assert 0.85 <= np.mean((low < y) & (y < high)) <= 0.96
    with pytest.raises(InputError, match="maybe"):
        regressor.predict(frame.assign(coated="maybe"))
