from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from evoscope_engine import DYNAMIC_BENCHMARK_GP, StandardGP
from evoscope_engine.algorithms.context import Context
from evoscope_engine.forests import forest_from_json, forest_to_json, tree_lengths
from evoscope_engine.formulas.tree import subtrees, tree_depth
from evoscope_engine.kernels.forest import CONSTANT, FIRST_UNARY, FIRST_VARIABLE, greatest_height
from evoscope_engine.kernels.variation import MUTATION_NAMES, NO_PARENT
from tests.engine.definitions import small_problem

PROBLEM = small_problem()
TIMES = 10_000
A, B = {"x1": 1.0}, {"x2": 1.0}


def context_of(algorithm=None, **settings):
    algorithm = (algorithm or StandardGP()).changed(**settings)
    return Context(algorithm, PROBLEM, algorithm.evaluator(PROBLEM), np.random.default_rng(1))


def children_of(mother, father, count=2000, **settings):
    forest = forest_from_json([mother] if father is None else [mother, father], PROBLEM.inputs)
    parents = np.tile([0, NO_PARENT if father is None else 1], (count, 1))
    return forest_to_json(context_of(**settings).breed(forest, parents), PROBLEM.inputs)


def checked_depths(forest):
    """Check that the arrays describe whole trees, and return each tree's depth, without any kernel."""
    nodes = np.arange(forest.symbols.size)
    function, binary = forest.symbols < CONSTANT, forest.symbols < FIRST_UNARY
    below = np.where(function, np.roll(forest.sizes, 1), 0)
    assert (forest.sizes == 1 + below + np.where(binary, forest.sizes[nodes - 1 - below], 0)).all()
    assert (forest.sizes[forest.starts[1:] - 1] == np.diff(forest.starts)).all()
    levels = np.cumsum(np.bincount(nodes - forest.sizes + 1, minlength=nodes.size)) - nodes
    return np.maximum.reduceat(levels, forest.starts[:-1])


@pytest.mark.parametrize("operator", ["crossover", *MUTATION_NAMES])
@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_length": 9, "max_depth": 8},
        {"max_length": 0, "max_depth": 5, "initialisation": "ramped"},
        {"max_length": 20, "max_depth": 6, "initialisation": "ramped"},
        {"max_length": 12, "functions": ["add"]},
        {"max_length": 12, "functions": ["exp"]},
        {"max_length": 1},
    ],
    ids=str,
)
def test_operators_keep_to_the_limits(operator, limits):
    crossing = operator == "crossover"
    operators = {"mutation_rate": 0} if crossing else {"mutations": [operator], "mutation_rate": 1}
    context = context_of(**limits, **operators, crossover_rate=crossing)
    parents = context.random_trees(1000)
    before = [array.copy() for array in parents]

    children = context.breed(parents, context.random.integers(0, 1000, (TIMES, 2)))

    for forest in (parents, children):
        assert checked_depths(forest).max() == greatest_height(forest) <= context.settings.max_depth
        assert tree_lengths(forest).max() <= context.settings.length_limit
    assert all(map(np.array_equal, before, parents))


def test_ptc2_spreads_lengths_evenly_and_draws_leaves_as_specified():
    forest = context_of().random_trees(TIMES)
    constants, variable = forest.values[forest.symbols == CONSTANT], forest.symbols >= FIRST_VARIABLE

    assert stats.chisquare(np.bincount(tree_lengths(forest), minlength=51)[1:]).pvalue > 1e-3
    assert stats.kstest(constants, stats.uniform(-20, 40).cdf).pvalue > 1e-3
    assert stats.kstest(forest.values[variable], stats.norm(1, 1).cdf).pvalue > 1e-3
    assert stats.chisquare(np.bincount(forest.symbols[variable] - FIRST_VARIABLE)).pvalue > 1e-3
    assert constants.size == approx(variable.sum(), rel=0.03)


def test_ramped_trees_span_the_depths_with_plain_leaves():
    forest = context_of(DYNAMIC_BENCHMARK_GP, functions=["add"]).random_trees(TIMES)
    depths = checked_depths(forest)

    assert set(depths) == {2, 3, 4, 5, 6}
    assert np.mean(tree_lengths(forest) == 63) == approx(0.1, abs=0.01)
    assert set(forest.values[forest.symbols >= CONSTANT]) == {1.0}


def test_crossover_prefers_functions_on_both_sides():
    children = Counter(map(repr, children_of(["exp", 1.0], ["log", 2.0], TIMES, mutation_rate=0)))
    expected = {"['log', 2.0]": 0.81, "2.0": 0.09, "['exp', ['log', 2.0]]": 0.09, "['exp', 2.0]": 0.01}

    assert {child: count / TIMES for child, count in children.items()} == approx(expected, abs=0.012)


def test_crossover_chooses_evenly_among_the_branches_that_fit():
    father = ["add", ["sin", ["log", 1.0]], ["mul", 2.0, 3.0]]
    children = children_of(
        ["exp", ["exp", A]], father, mutation_rate=0, max_depth=4, function_cut_probability=1
    )
    inner_cuts = Counter(child[1][0] for child in children if child[0] == "exp")

    assert max(map(tree_depth, children)) == 4
    assert set(inner_cuts) == {"sin", "log", "mul"}
    assert inner_cuts["sin"] == approx(inner_cuts["mul"], rel=0.2)


@pytest.mark.parametrize(("mutation", "shaken"), [("single_point", 1), ("multi_point", 3)])
def test_shaking_changes_only_leaves(mutation, shaken):
    mother = ["add", 5.0, ["mul", A, B]]

    for child in children_of(mother, None, 200, mutations=[mutation]):
        pairs = list(zip(subtrees(mother), subtrees(child), strict=True))
        assert sum(old != new for old, new in pairs if not isinstance(old, list)) == shaken
        assert all(old[0] == new[0] for old, new in pairs if isinstance(old, list))


def test_shaking_draws_as_specified():
    constants = children_of(1000.0, None, mutations=["single_point"])
    variables = children_of({"x1": 2.0}, None, mutations=["single_point"])

    def mixture(x):
        return (stats.norm.cdf(x, 1000, 1) + stats.norm.cdf(x, 1000, 30)) / 2

    assert stats.kstest(constants, mixture).pvalue > 1e-3
    assert stats.kstest([w for v in variables for w in v.values()], stats.norm(2, 0.06).cdf).pvalue > 1e-3
    assert np.mean(["x1" in variable for variable in variables]) == approx(1 / 3, abs=0.04)


def test_removing_a_branch_leaves_a_leaf_at_any_node():
    children = children_of(["exp", ["log", 1.0]], None, mutations=["remove_branch"])

    assert Counter(map(tree_depth, children)) == approx({1: 667, 2: 667, 3: 667}, rel=0.12)


RANK_EDGES = (np.arange(1, 5) ** 0.25 - 1) / (4**0.25 - 1)
PROPORTIONS = np.array([2, 0, 6, 1]) / 9


@pytest.mark.parametrize(
    ("selector", "first", "second"),
    [
        ("tournament", np.array([3**5 - 2**5, 1, 4**5 - 3**5, 2**5 - 1]) / 4**5, None),
        ("proportional", PROPORTIONS, None),
        ("random", [0.25] * 4, None),
        ("gender_specific", PROPORTIONS, [0.25] * 4),
        ("rank", np.append(np.diff(RANK_EDGES), 0)[[1, 3, 0, 2]], None),
    ],
)
def test_selectors_choose_with_the_right_chances(selector, first, second):
    parents = context_of(selector=selector).select(np.array([0.3, 0.1, 0.7, 0.2]), 40_000)

    for side, expected in enumerate([first, first if second is None else second]):
        assert np.bincount(parents[:, side], minlength=4) / 40_000 == approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("quality", "chosen"),
    [([0.5, 0.5], {0, 1}), ([-np.inf, -2, -1], {2}), ([-np.inf, -2, -2], {1, 2}), ([-np.inf] * 2, {0, 1})],
)
def test_proportional_selection_copes_with_ties_and_invalid_trees(quality, chosen):
    assert set(context_of(selector="proportional").select(np.array(quality, float), 100).ravel()) == chosen


def test_the_dynamic_benchmark_breeds_80_children_and_5_mutants():
    parents = context_of(DYNAMIC_BENCHMARK_GP).select(np.zeros(100), 85)

    assert np.count_nonzero(parents[:, 1] == NO_PARENT) == 5
