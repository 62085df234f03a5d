import numpy as np
import pytest

from evoscope_engine.assessment import fit_formula
from evoscope_engine.assessment.refit import typed_text
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.derivatives import values_and_gradient
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import FormulaError
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.problems.problem import Problem

a, b, seconds = np.random.default_rng(0).uniform([0.5, 0.5, 0], [3, 3, 1e5], (120, 3)).T
kelvin = 250 + 50 * a


def problem_for(y, inputs=("a", "b", "t", "T")):
    return Problem.from_arrays(
        np.column_stack([a, b, seconds + 1.7e9, kelvin]), y, inputs=inputs, train_rows=90
    )


@pytest.mark.parametrize(
    ("text", "y", "constants"),
    [
        ("c1*a + c2*b", 2 * a + 3 * b, [2, 3]),
        ("c1*(a*b + c2)", 1e-6 * (a * b + 4), [1e-6, 4]),
        ("c1*a*b", 1e25 * a * b, [1e25]),
        ("c1*t + c2", 1e-3 * seconds, [1e-3, -1.7e6]),
        ("c1*exp(c2*a) + c3", 5e4 * np.exp(-1.3 * a) + 7, [5e4, -1.3, 7]),
        ("c1*a^c2*b^c3", 4 * a**1.5 * b**-0.7, [4, 1.5, -0.7]),
        ("c1*exp(-c2/T)", 1e9 * np.exp(-6000 / kelvin), [1e9, 6000]),
        ("c1*a/(c2 + a)", 8 * a / (0.4 + a), [8, 0.4]),
        ("c1*log(T - c2)", 2 * np.log(kelvin - 200), [2, 200]),
        ("c1/(1 + exp(c2*(t - c3)))", 3 / (1 + np.exp(-1e-4 * (seconds - 4e4))), [3, -1e-4, 1.7e9 + 4e4]),
        ("c1*a + c1*b", 2 * (a + b), [2]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("error")
def test_free_constants_are_recovered(text, y, constants):
    fitted = fit_formula(text, problem_for(y))

    assert list(fitted.constants.values()) == pytest.approx(constants, rel=1e-6)
    assert fitted.model.test_r2 == pytest.approx(1, abs=1e-9)


def test_test_and_validation_rows_never_influence_the_fit():
    y = 2 * a + 3 * b
    y[80:] += 100

    fitted = fit_formula("c1*a + c2*b", problem_for(y), validation_rows=np.arange(80, 90))

    assert fitted.model.tree == ["add", {"a": pytest.approx(2)}, {"b": pytest.approx(3)}]
    assert fitted.model.validation_r2 < 0


def test_numbers_stay_as_typed_unless_asked():
    problem = problem_for(2 * a**3 - np.exp(0.7 * b))

    typed = fit_formula("1.5*a^3 - exp(0.5*b)", problem).model
    refitted = fit_formula("1.5*a^3 - exp(0.5*b)", problem, refit_numbers=True).model

    assert typed.formula == "1.5*a^3 - exp(0.5*b)"
    assert refitted.tree == [
        "sub",
        ["mul", pytest.approx(2), ["pow", {"a": 1}, 3]],
        ["exp", {"b": pytest.approx(0.7)}],
    ]
    assert fit_formula("a + b", problem, refit_numbers=True).model.formula == "a + b"


def test_a_column_called_c1_is_not_a_constant():
    fitted = fit_formula("c2*c1", problem_for(2 * a, inputs=["c1", "b", "t", "T"]))

    assert fitted.constants == {"c2": pytest.approx(2)}


def test_a_typo_gets_its_position():
    with pytest.raises(FormulaError) as caught:
        fit_formula("c1*a + c2*bb", problem_for(a))

    assert caught.value.position == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [("c1*log(-a) + exp(c2)", "undefined"), ("+".join(f"c{n}" for n in range(61)), "at most 60")],
    ids=["undefined", "too many"],
)
def test_formulas_that_cannot_be_fitted_say_why(text, message):
    with pytest.raises(InputError, match=message):
        fit_formula(text, problem_for(a))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_match_finite_differences(name):
    tree = [name, *[{"a": 0.7}, ["add", {"a": 1.0}, {"b": 1.0}]][: FUNCTIONS[name].arity]]
    above, below = (evaluate_tree(tree, {"a": a + step, "b": b}) for step in (1e-6, -1e-6))

    _, gradient = values_and_gradient(tree, {"a": a, "b": b}, ["a"])

    np.testing.assert_allclose(gradient["a"], (above - below) / 2e-6, rtol=1e-6, atol=1e-8)


def test_weights_and_relative_errors_give_weighted_least_squares():
    y = 2 * a + 1 + np.random.default_rng(1).normal(0, 0.2, 120)
    weighted = fit_formula("c1*x1 + c2", Problem.from_arrays(a, y, weights=b))
    relative = fit_formula("c1*x1 + c2", Problem.from_arrays(a, y), loss="relative")

    assert list(weighted.constants.values()) == pytest.approx(np.polyfit(a, y, 1, w=np.sqrt(b)))
    assert list(relative.constants.values()) == pytest.approx(np.polyfit(a, y, 1, w=1 / y))


def test_a_constant_can_depend_on_a_category():
    kind = np.resize(["oak", "steel", "tin"], 120)
    problem = Problem.from_columns({"a": a, "the kind": kind}, 4 * np.exp(np.resize([1, -2, 0.5], 120) * a))

    fitted = fit_formula("c1*exp(c2[the kind]*a)", problem)

    assert fitted.constants == {"c1": pytest.approx(4)}
    assert fitted.model.constants["c2"].values == pytest.approx({"oak": 1, "steel": -2, "tin": 0.5})
    assert fit_formula(typed_text(fitted.model), problem).model.train_r2 == pytest.approx(1)
    with pytest.raises(InputError, match=r"Write c1\["):
        fit_formula('c1*"the kind"', problem)
    with pytest.raises(InputError, match="no category"):
        fit_formula("c1[a]", problem)
