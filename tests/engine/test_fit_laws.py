"""The search finds laws, and writes them as a person would."""

import numpy as np
import pytest

from evoscope_engine import FitGP, Problem, Search
from evoscope_engine.algorithms.fit.laws.factoring import factored
from evoscope_engine.algorithms.fit.laws.finishing import finished
from evoscope_engine.algorithms.fit.laws.trees import Writing, read, written
from evoscope_engine.assessment.recovery import has_right_form
from evoscope_engine.forests import forest_to_json
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import rebuilt, tree_functions
from evoscope_engine.kernels.growth import random_trees
from evoscope_engine.scoring.threads import cores

NAMES = ("a", "b", "c")
X = np.random.default_rng(0).uniform(1, 3, (300, 3))
COLUMNS = dict(zip(NAMES, X.T, strict=True))
NOISE = np.random.default_rng(1).normal(0, 1, 300)


def law(formula, noise=0.0, inputs=X):
    truth = parse_formula(formula, NAMES)
    y = evaluate_tree(truth, dict(zip(NAMES, inputs.T, strict=True)))
    y = y + noise * np.sqrt(np.mean(y**2)) * NOISE
    return Problem.from_arrays(inputs, y, inputs=NAMES, truth=truth)


def searched(problem, evaluations=30_000, **settings):
    search = Search(problem, FitGP(max_evaluations=evaluations, similarity_every=0, **settings), 1)
    list(search)
    return search


def form_of(tree, variables):
    def feature(name, weight):
        return {str(NAMES.index(name)): weight * variables.units.scales[NAMES.index(name)]}

    return read(rebuilt(tree, variable=feature), variables)


@pytest.mark.parametrize(
    ("clumsy", "noise", "plain"),
    [
        ("0.0487563*exp(0.8*log(0.39095*a)) + 8.12508e-10", 0, "0.023*a^0.8"),
        ("2.37111*a*sqrt(0.177868*a)", 0, "a^1.5"),
        ("1.00000000007*a - 1.000000000006*a*exp(-0.9999999997*b/c)", 0, "a*(1 - exp(-b/c))"),
        ("0.3*a*b*sqrt(11.11 + 11.11*c^2/b^2)", 0, "a*sqrt(b^2 + c^2)"),
        ("a/sqrt(1/b^2 - 0.05/c^2)", 0, "a*b/sqrt(1 - 0.05*b^2/c^2)"),
        ("a/sqrt(b/a + c/a)", 0, "a^1.5/sqrt(b + c)"),
        ("a*c^3/sqrt(c^2 - 0.05*b^2)", 0, "a*c^2/sqrt(1 - 0.05*b^2/c^2)"),
        ("0.0796*a/b/b", 0, "a/(4*pi*b^2)"),
        ("a*b*(log(c) - log(b))", 0, "a*b*log(c/b)"),
        ("2.37*log(a) + 2.37*log(b + c)", 0, "2.37*log(a*(b + c))"),
        ("3.02*log(c) - 2.97*log(b)", 0.01, "3*log(c/b)"),
        ("2.37*log(a) - 2.31*log(b)", 0, "2.37*log(a) - 2.31*log(b)"),
        ("2000000 - 2000000*cos(0.001*a)", 0.01, "a^2"),
        ("2.01*sin(a + 1.57) - 0.99", 0.01, "2*cos(a) - 1"),
        ("1.002*a*exp(-1.99*b/c) - 0.000138", 0.01, "a*exp(-2*b/c)"),
    ],
)
def test_finishing_drops_merges_snaps_and_collects(clumsy, noise, plain):
    rows = FitGP(loss="squared").evaluator(law(plain, noise))

    done = finished(form_of(parse_formula(clumsy, NAMES), rows.variables), rows.finishing)

    assert formula_text(written(done.form, rows.variables).tree, digits=10) == plain


@pytest.mark.parametrize("functions", [FitGP().functions, ("add", "mul", "div", "sqrt", "sin", "abs", "max")])
def test_reading_factoring_and_writing_keep_a_trees_values_and_functions(functions):
    algorithm = FitGP(functions=functions, max_length=15)
    variables, compared = algorithm.evaluator(law("a")).variables, 0
    for tree in forest_to_json(random_trees(algorithm.grammar(3), False, 5, 300), NAMES):
        expected = evaluate_tree(tree, COLUMNS)
        nudged = evaluate_tree(tree, {name: values * (1 + 1e-13) for name, values in COLUMNS.items()})
        if not np.allclose(nudged, expected, rtol=1e-9, atol=0) or not np.isfinite(expected).all():
            continue
        try:
            with np.errstate(all="ignore"):
                again = written(factored(form_of(tree, variables), variables), variables).tree
        except ArithmeticError:
            continue
        compared += 1
        assert evaluate_tree(again, COLUMNS) == pytest.approx(expected, rel=1e-6, abs=1e-9), formula_text(
            tree
        )
        assert tree_functions(again) <= set(functions)
    assert compared > 100


@pytest.mark.parametrize(
    "formula", ["3*cos(a) - 1", "a*b*log(c/b)", "a*sqrt(b^2 + c^2)", "a + 1.7*b^0.37", "a*(1 - exp(-b/c))"]
)
def test_an_exact_law_is_found_by_default_and_ends_the_search(formula):
    search = searched(law(formula))

    assert search.model().formula == formula and "exactly" in search.stop_reason


def test_a_noisy_law_keeps_no_needless_number():
    problem = law("2.71*a*exp(-1.37/b)", noise=0.01)

    model = searched(problem, 2500).model()

    assert has_right_form(model.tree, problem.truth, dict.fromkeys(NAMES, (1, 3)))


def test_a_pole_that_the_data_keep_clear_of_needs_no_permission():
    inputs = np.column_stack([X[:, 1] + X[:, 0] / 4, X[:, 1:]])

    assert searched(law("1/(a - b)", inputs=inputs)).model().formula == "1/(a - b)"


def test_one_stray_row_at_the_edge_earns_no_term_that_explodes_beyond_it():
    problem = law("2*a + b", noise=0.03)
    problem.y[X[:, 2].argmin()] += 4

    model = searched(problem, 6000).model()

    assert model.predict({"a": [2.0], "b": [2.0], "c": [0.9]}) == pytest.approx([6], abs=0.3)


def test_the_price_of_a_leap_has_no_ceiling():
    screen = FitGP().evaluator(law("2*a + b")).screen
    spikes = [Writing(parse_formula(f"2*a + b + exp({rate}*(1 - c))", NAMES), {}) for rate in (1, 60, 300)]

    gentle, steep, explosive = (screen.price(spike, rows=0) for spike in spikes)

    assert gentle == 0 and steep > 30 and explosive > 1000


def test_a_small_noisy_table_is_fitted_about_as_well_as_by_a_linear_model():
    random = np.random.default_rng(3)
    inputs = random.lognormal(0, 0.5, (440, 6))
    y = inputs @ [1, -1, 0.5, 0.3, 0, 0] + random.normal(0, 0.7, 440)
    design = np.column_stack([inputs, np.ones(440)])
    errors = design[40:] @ np.linalg.lstsq(design[:40], y[:40])[0] - y[40:]

    model = searched(Problem.from_arrays(inputs, y, train_rows=40), 10_000).model()

    assert model.test_r2 > 1 - np.mean(errors**2) / y[40:].var() - 0.1


@pytest.mark.parametrize("scale", [1e-160, 1e-307, 5e307])
def test_inputs_at_the_ends_of_float64_give_a_finite_model(scale):
    search = searched(Problem.from_arrays(X[:60, :2] * scale, X[:60, 0] * X[:60, 1]), 1500)

    assert search.model().train_r2 > 1 - 1e-12
    assert all(model.train_r2 is not None for model in search.front())


def test_the_number_of_cores_changes_nothing():
    problem = law("sin(a*b) + abs(c - 2)", noise=0.2)
    fronts = []
    for count in (1, 3):
        with cores(count):
            fronts.append(searched(problem, 2500, population_size=400).front())

    assert fronts[0] == fronts[1]
