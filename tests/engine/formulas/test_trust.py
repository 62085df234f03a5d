"""Standard errors, intervals and concerns."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from evoscope_engine.assessment import error_figures, trust_in, with_intervals
from evoscope_engine.assessment.standard_errors import standard_errors
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.categories import CategoryConstant
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.uniform(1, 10, (2, 200))
NOISE = RANDOM.normal(size=200)


def modelled(formula, y, columns=None, loss="squared", constants=None, **others):
    problem = Problem.from_columns(columns or {"x": X}, y, **others)
    tree = parse_formula(formula, [*problem.inputs, *(constants or ())])
    return Model.scored(tree, problem, loss=loss, constants=constants), problem


@pytest.mark.parametrize("weighting", ["none", "given", "relative"])
def test_standard_errors_are_those_of_weighted_least_squares(weighting):
    y = 3 * X**0.7 * (1 + 0.05 * NOISE)
    sigma = {"none": None, "given": X, "relative": y}[weighting]
    (a, b), covariance = optimize.curve_fit(lambda x, a, b: a * x**b, X, y, sigma=sigma)
    loss, weights = "relative" if weighting == "relative" else "squared", X**-2 if sigma is X else None

    found = standard_errors(*modelled(f"{a}*x^{b}", y, loss=loss, weights=weights))

    assert [constant.value for constant in found] == [a, b]
    assert [constant.standard_error for constant in found] == approx(np.diag(covariance) ** 0.5, rel=1e-4)


def test_each_level_has_its_own_standard_error():
    kind = np.array(["a"] * 190 + ["b"] * 10)
    means = {level: float(NOISE[kind == level].mean() + 5) for level in "ab"}
    found = standard_errors(
        *modelled("c1", NOISE + 5, {"kind": kind}, constants={"c1": CategoryConstant("kind", means)})
    )
    assert [(each.name, each.level) for each in found] == [("c1", "a"), ("c1", "b")]
    assert found[1].standard_error / found[0].standard_error == approx(19**0.5)


@pytest.mark.parametrize(
    ("formula", "fixed"),
    [
        ("2*x + 1", [True, True]),
        ("2.01*x + 1.1 + 0.001*z", [True, True, False]),
        ("1.3*(1.54*x) + 1.01", [False, False, True]),
        ("(2.01*x + 1.02)/(1 + 0.00001*z)", [True, True, False]),
    ],
)
def test_a_constant_that_the_data_do_not_fix_is_marked(formula, fixed):
    found = standard_errors(*modelled(formula, 2 * X + 1 + 0.3 * NOISE, {"x": X, "z": Z}))
    assert [constant.fixed for constant in found] == fixed


def test_with_even_normal_noise_intervals_are_those_of_the_textbook():
    x, y = X[:150], (2 * X + 1 + NOISE)[:150]
    line = stats.linregress(x, y)
    model = with_intervals(*modelled(f"{line.slope}*x + {line.intercept}", y, {"x": x}))
    new = np.array([5.0, 100.0])
    noise = np.std(y - line.slope * x - line.intercept, ddof=2)
    leverage = 1 / 150 + (new - x.mean()) ** 2 / (150 * x.var())

    low, high = model.predict_interval({"x": new}, 0.9)

    assert (high - low) / 2 == approx(stats.t.ppf(0.95, 148) * noise * np.sqrt(1 + leverage), rel=0.1)


NOISES = {
    "growing": lambda x, random: 0.1 * x * random.normal(size=len(x)),
    "shrinking": lambda x, random: 3 / x * random.normal(size=len(x)),
    "skewed": lambda x, random: random.exponential(size=len(x)) - 1,
    "outliers": lambda x, random: random.standard_t(2, size=len(x)),
}


@pytest.mark.parametrize("noise", NOISES)
def test_intervals_cover_their_share_at_both_ends_of_the_range(noise):
    random = np.random.default_rng(1)
    x, new = random.uniform(1, 10, 1000), random.uniform(1, 10, 6000)
    model = with_intervals(*modelled("2*x + 1", 2 * x + 1 + NOISES[noise](x, random), {"x": x}))
    y = 2 * new + 1 + NOISES[noise](new, random)

    for level in (0.5, 0.9):
        low, high = Model.from_json(json.dumps(model.to_json())).predict_interval({"x": new}, level)
        inside = (low <= y) & (y <= high)
        assert [inside[new < 4].mean(), inside[new > 7].mean()] == approx([level] * 2, abs=0.06)


def test_relative_intervals_stay_relative_over_decades():
    T = np.linspace(280, 600, 40)
    k = 1e9 * np.exp(-12000 / T) * (1 + 0.02 * NOISE[:40])
    model = with_intervals(*modelled("1e9*exp(-12000/T)", k, {"T": T}, "relative"))
    new = {"T": [270, 400, 610]}
    assert model.predict_interval(new)[1] / model.predict(new) == approx([1.035] * 3, abs=0.012)


def test_intervals_of_exact_constant_and_unusable_cases():
    exact, problem = modelled("2*x", 2 * X)
    np.testing.assert_array_equal(with_intervals(exact, problem).predict_interval({"x": [3]}), [[6], [6]])
    low, high = with_intervals(*modelled("0.01", NOISE)).predict_interval({"other": [1, 2]})
    assert (low, high) == (approx([-1.65] * 2, abs=0.3), approx([1.65] * 2, abs=0.3))
    with pytest.raises(InputError, match="no intervals"):
        exact.predict_interval({"x": [3]})
    with pytest.raises(InputError, match="share from"):
        with_intervals(exact, problem).predict_interval({"x": [3]}, 90)


def doubts(*arguments, train_rows=150, **others):
    model, problem = modelled(*arguments, train_rows=train_rows, **others)
    found = trust_in(model, problem).concerns
    return {concern.kind: concern.message for concern in found}


def test_a_sound_formula_raises_no_concern():
    assert doubts("x*z", X * Z + NOISE, {"x": X, "z": Z}) == {} == doubts("2*x + 1", 2 * X + 1)


def test_each_concern_is_put_in_words():
    both = {"x": X, "z": Z}
    assert "no better than linear regression" in doubts("x + z", X + Z + NOISE, both)["linear"]
    late = np.where(np.arange(200) < 150, 0.1, 90) * NOISE
    assert "far above the training error" in doubts("x*z", X * Z + late, both)["overfitted"]
    xor = {"a": [0, 1, 1, 0], "b": [1, 0, 1, 0]}
    assert "too few rows to tell" in doubts("1 - a*b", [1, 1, 0, 0], xor, train_rows=3)["few_rows"]
    assert "untested" in doubts("x*z", X * Z, both, train_rows=200)
    second = both | {"y in feet": X * Z * 3.28}
    assert "“y in feet” alone" in doubts('"y in feet"/3.28', X * Z, second)["given_away"]
    bent = both | {"share": 1 / (1 + np.exp(-X * Z / 5))}
    assert "given_away" in doubts("5*log(share/(1 - share))", X * Z, bent)


def test_the_error_is_also_given_in_the_measure_of_the_loss():
    y = np.exp(X) * (1 + 0.02 * NOISE)
    (relative,) = error_figures(*modelled("exp(x)", y, loss="relative"))
    (weighted,) = error_figures(*modelled("exp(x)", y, weights=Z))

    assert relative.model.error == approx(np.sqrt(np.mean((np.exp(X) / y - 1) ** 2)))
    assert weighted.model.error == approx(np.sqrt(np.average((np.exp(X) - y) ** 2, weights=Z)))
    line = np.polyval(np.polyfit(X, y, 1, w=np.sqrt(Z)), X)
    assert weighted.linear.rmse == approx(np.sqrt(np.mean((line - y) ** 2)))
