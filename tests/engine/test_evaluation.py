import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from evoscope_engine import Population, Problem, Search, StandardGP
from evoscope_engine.forests import forest_from_json
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.scoring import evaluation
from evoscope_engine.scoring.evaluation import Evaluator
from tests.engine import definitions
from tests.engine.definitions import quick, small_problem, trees

X1, X2 = {"x1": 1.0}, {"x2": 1.0}
SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 2.2e-308, 1.7e308, -1.7e308, 1e-9, 9e-10]
EDGES = [709.78, 709.79, -708.4, -745.1, -745.2, 1 + 2e-16, 1 - 1e-16, np.pi, np.pi / 2, 19.0, 25.0]


def outputs(population, X):
    evaluator = Evaluator(X, np.zeros(len(X)))
    return evaluator.outputs(forest_from_json(population, ["x1", "x2", "x3"][: X.shape[1]]))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_are_within_a_few_ulp_of_numpy(name):
    random = np.random.default_rng(1)
    count = 20_000
    first = np.concatenate(
        [
            random.uniform(-2, 2, count),
            random.uniform(-750, 750, count),
            random.uniform(-1e6, 1e6, count),
            1 + random.normal(0, 1e-6, count),
            np.arange(count) * (np.pi / 2),
            np.sort(10.0 ** random.uniform(-323, 308, count)) * random.choice([-1, 1], count),
            np.repeat(SPECIAL + EDGES, 32),
        ]
    )
    X = np.column_stack([first, random.permutation(first)])
    function = FUNCTIONS[name]
    with np.errstate(all="ignore"):
        expected = function.apply(*X.T[: function.arity])

    (ours,) = outputs([[name, *[X1, X2][: function.arity]]], X)

    ordinary = np.isfinite(expected)
    np.testing.assert_array_equal(ours[~ordinary], expected[~ordinary])
    # Results near the ends of float64's range magnify the error of a power's logarithm 700 times.
    np.testing.assert_array_max_ulp(ours[ordinary], expected[ordinary], maxulp=32 if name == "pow" else 4)
    assert (np.signbit(ours) == np.signbit(expected))[expected == 0].all()


@quick
@given(st.lists(trees(), min_size=1, max_size=8), st.sampled_from([3, 16, 45, 300, 2100]))
def test_outputs_and_quality_follow_the_definition(forest, rows):
    problem = small_problem(rows, rows)
    population = Population.from_json(forest, problem)

    np.testing.assert_array_equal(
        population.outputs(), [definitions.output(tree, problem) for tree in forest]
    )
    assert population.quality() == approx([definitions.quality(tree, problem) for tree in forest], abs=1e-9)


@quick
@given(st.lists(trees(), min_size=1, max_size=5))
def test_error_objective_is_the_unscaled_mean_squared_error(forest):
    problem = small_problem(300, 300)
    values = [definitions.output(tree, problem) for tree in forest]
    expected = [
        -np.inf if definitions.status(v) == "invalid" else -np.mean((v - problem.y) ** 2) for v in values
    ]

    scored = Evaluator(problem.X, problem.y, errors=True).score(forest_from_json(forest, problem.inputs))

    assert scored.quality == approx(expected, rel=1e-12)


def test_a_score_does_not_depend_on_the_other_trees():
    problem = small_problem(400, 400)
    functions = list(FUNCTIONS)
    search = Search(problem, StandardGP(population_size=150, generations=4, functions=functions), 1)
    list(search)
    together = search.population().individuals
    evaluator = Evaluator(problem.X, problem.y)

    alone = [evaluator.score(together.take([tree]).forest) for tree in range(len(together))]

    for name in alone[0].traits:
        values = together.traits[name]
        assert np.concatenate([one.traits[name] for one in alone]).tobytes() == values.tobytes()


def test_long_tables_score_the_same_in_several_calls(monkeypatch):
    problem = small_problem(3000, 3000)
    forest = forest_from_json([["mul", X1, X2], ["exp", X1], ["log", X2]], problem.inputs)
    whole = Evaluator(problem.X, problem.y).score(forest)
    monkeypatch.setattr(evaluation, "MAX_BLOCKS_PER_PART", 4)
    pauses = []

    parts = Evaluator(problem.X, problem.y).score(forest, lambda: pauses.append(1))

    assert parts.quality.tobytes() == whole.quality.tobytes()
    assert len(pauses) == 2


@pytest.mark.parametrize(
    ("tree", "counts"),
    [
        (["mul", 1e149, X1], True),
        (["mul", 1e151, X1], False),
        (["mul", 1e-149, X1], True),
        (["mul", 1e-151, X1], False),
        (["add", 1e9, X1], True),
        (["add", 1e13, X1], False),
        (["mul", 1e-149, ["add", 1e9, X1]], True),
    ],
)
def test_extreme_outputs_score_rightly_or_not_at_all(tree, counts):
    plain, extreme = Population.from_json([X1, tree], small_problem()).quality()

    assert extreme == (approx(plain, rel=1e-5) if counts else 0)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e25, 0), (1e-140, 0), (1, 1.7e9)])
def test_quality_ignores_the_scale_and_offset_of_the_target(scale, offset):
    problem = small_problem()
    scaled = Problem.from_arrays(problem.X, scale * problem.y + offset, train_rows=problem.train_rows)
    forest = [["mul", X1, X2], {"x3": 2.0}]

    assert Population.from_json(forest, scaled).quality() == approx(
        Population.from_json(forest, problem).quality(), rel=1e-6
    )


def test_undefined_and_constant_trees_score_zero():
    forest = [["log", -1.0], ["div", X1, 0.0], ["exp", ["exp", 99.0]], 3.0, ["sub", X1, X1], ["log", X1]]

    assert Population.from_json(forest, small_problem()).quality().tolist() == [0] * 6


def test_a_tree_that_fails_only_on_the_last_row_is_invalid():
    X = np.linspace(2, 0, 1000)[:, None]
    forest = [["log", X1], ["div", 1.0, ["div", 1.0, X1]], X1]

    assert Population.from_json(forest, Problem.from_arrays(X, X[:, 0])).quality() == approx([0, 1, 1])
