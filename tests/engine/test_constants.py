"""Constant optimisation, against NumPy's and SciPy's least squares."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import least_squares

from evoscope_engine import AlpsGP, OffspringSelectionGP, Problem, Search, StandardGP
from evoscope_engine.forests import forest_from_json, forest_to_json
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.kernels.forest import take_trees
from evoscope_engine.kernels.growth import random_trees
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.scoring.optimiser import make_sample, with_fitted_constants

NAMES = ("a", "b")
# Neither whole lanes nor whole blocks.
X = np.random.default_rng(0).uniform(0.5, 2, (301, 2))
COLUMNS = dict(zip(NAMES, X.T, strict=True))
NOISE = np.random.default_rng(1).normal(0, 0.01, len(X))
SEARCHABLE = tuple(FUNCTIONS)


def values(formula):
    return evaluate_tree(parse_formula(formula, NAMES), COLUMNS)


def fitted(formula, y, iterations=40, columns=X.T, **sample):
    forest = forest_from_json([parse_formula(formula, NAMES)], NAMES)
    forest, errors = with_fitted_constants(forest, make_sample(columns, y, **sample), iterations)
    return forest_to_json(forest, NAMES)[0], errors[0]


def error_of(tree, y, scaled):
    output = evaluate_tree(tree, COLUMNS)
    if not scaled:
        return np.mean((output - y) ** 2)
    return 1 - np.corrcoef(output, y)[0, 1] ** 2 if output.std() > 1e-9 * np.abs(output).max() else 1.0


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize(
    "template",
    [
        "exp({}*a) - {}*b*log(a + {})",
        "{}*a/(b + {}) - sqrt({}*a + b*b)",
        "sin({}*a + {}) + {}*cos(b)",
        "a*cos({}*b) - tanh({}*a - {})",
        "square({}*a - {}) - abs(b - {})",
        "{}*protected_div(a, b + {}) + protected_log(a - 3*{})",
    ],
)
def test_reaches_the_optimum_that_scipy_finds(template, scaled):
    y = values(template.format(1.3, 0.7, 1.1)) + NOISE
    start = (1.1, 0.9, 1.0)

    def residuals(numbers):
        return values(template.format(*(f"({float(number)!r})" for number in numbers))) - y

    reference = np.mean(least_squares(residuals, start).fun ** 2) / (y.var() if scaled else 1)
    tree, error = fitted(template.format(*start), y, scaled=scaled)

    # Our tree also has a weight on each variable, so it may do a little better.
    assert 0.9 * reference < error < 1.002 * reference
    assert error == pytest.approx(error_of(tree, y, scaled), rel=1e-5)


def test_terms_get_their_least_squares_weights_without_a_step():
    y = values("3*a - 2*a*b + 5/b + 4*exp(a) + 7") + NOISE
    basis = np.column_stack([np.ones(len(X)), *map(values, ["a", "a*b", "1/b", "exp(a)"])])
    expected = basis @ np.linalg.lstsq(basis, y)[0]

    tree, _ = fitted("a + a*b - 1/b + exp(a)", y, iterations=0)

    output = evaluate_tree(tree, COLUMNS)
    assert np.polyval(np.polyfit(output, y, 1), output) == pytest.approx(expected, rel=1e-8)


def test_a_root_is_fitted_where_its_input_is_zero():
    columns = np.vstack([np.linspace(0, 2, 101), np.linspace(0, 3, 101) ** 2])

    assert fitted("sqrt(a + b)", np.sqrt(5 * columns[0] + columns[1]), columns=columns)[1] < 1e-10


@pytest.mark.parametrize("scaled", [True, False])
def test_random_trees_keep_their_shape_and_get_no_worse(scaled):
    y = values("a*b + exp(a/2)") + NOISE
    forest = random_trees(StandardGP(functions=SEARCHABLE, max_length=25).grammar(2), False, 7, 400)
    sample = make_sample(X.T, y, scaled)

    better, errors = with_fitted_constants(forest, sample, 5)

    assert np.array_equal(better.symbols, forest.symbols) and np.isfinite(better.values).all()
    valid = np.flatnonzero(np.isfinite(errors))
    with np.errstate(all="ignore"):
        before, after = (
            np.array([error_of(tree, y, scaled) for tree in forest_to_json(take_trees(trees, valid), NAMES)])
            for trees in (forest, better)
        )
    # With every function, most random trees are undefined or constant. Enough must remain to show something.
    assert valid.size > 100 and np.sum(after < 0.9 * before) > 20
    # The exceptions are outputs that vary by less than rounding in the normal equations can resolve.
    assert np.mean(after <= before * (1 + 1e-6)) > 0.98
    alone, _ = with_fitted_constants(take_trees(forest, valid[::-7].copy()), sample, 5)
    assert np.array_equal(alone.values, take_trees(better, valid[::-7].copy()).values)


def test_what_passes_the_quick_screen_has_no_hazard():
    box = np.array([[-1.0, 2.0], [0.0, 3.0]])
    forest = random_trees(StandardGP(functions=SEARCHABLE, max_length=12).grammar(2), False, 3, 400)

    better, errors = with_fitted_constants(forest, make_sample(X.T, values("a/b"), box=box), 3)

    passed = forest_to_json(take_trees(better, np.flatnonzero(np.isfinite(errors))), NAMES)
    assert 100 < len(passed) < 350
    assert not [tree for tree in passed if find_hazards(tree, dict(zip(NAMES, box.tolist(), strict=True)))]


@pytest.mark.parametrize("algorithm", [StandardGP, OffspringSelectionGP, AlpsGP])
def test_any_algorithm_can_optimise_constants_and_still_resume_exactly(algorithm):
    problem = Problem.from_arrays(X, values("exp(-1.7*a) + 0.23*b"))
    plain = algorithm(population_size=40, generations=4, max_length=15)
    settings = plain.changed(constant_iterations=5)
    search = Search(problem, settings, seed=1)
    search.step()
    resumed = Search.resume(problem, settings, search.checkpoint())

    qualities = [record.best_quality for record in search]

    assert [record.best_quality for record in resumed] == qualities
    assert 1 - qualities[-1] < (1 - list(Search(problem, plain, seed=1))[-1].best_quality) / 5


@pytest.mark.parametrize(
    "settings", [{"weighted_variables": False}, {"fixed_constants": [1]}, {"max_length": 0}]
)
def test_optimisation_is_refused_where_it_cannot_work(settings):
    with pytest.raises(ValidationError, match=r"(?i)optimis"):
        StandardGP(constant_iterations=3, **settings)


def test_without_a_free_scale_a_weight_under_a_square_sets_its_terms_size():
    _, error = fitted("square(1.1*a) + 0.9*b", values("square(1.7*a) + 0.4*b"), scaled=False)

    assert error < 1e-10
