import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from evoscope_engine import AlpsGP, InputError, Population, Problem, Search, StandardGP
from evoscope_engine.measures import correlations, similarity
from evoscope_engine.scoring.evaluation import Evaluator, subtree_graph
from tests.engine import definitions
from tests.engine.definitions import mean_of_pairs, quick, small_problem, trees

A, B, C = ({name: 1.0} for name in ("x1", "x2", "x3"))
populations = st.lists(trees(), min_size=2, max_size=8)


@pytest.mark.parametrize(
    ("first", "second", "common", "without_numbers"),
    [
        (["add", 1, 2], ["add", 2, 1], 3, 3),
        (["sub", 2, 1], ["sub", 1, 2], 2, 3),
        (["add", A, B], ["add", A, A], 1, 1),
        (["mul", A, B], ["mul", ["add", A, 1], ["add", B, 1]], 2, 2),
        (["add", ["mul", A, B], ["mul", C, A]], ["add", ["mul", C, A], ["mul", A, B]], 7, 7),
        (["add", ["exp", 2], ["div", 3, A]], ["div", 1, ["add", ["div", A, 3], ["exp", 2]]], 4, 4),
        ({"x1": 2}, A, 0, 1),
    ],
)
def test_largest_common_forest(first, second, common, without_numbers):
    pair = Population.from_json([first, second], small_problem())
    nodes = pair.lengths().sum()

    assert pair.genotypic_similarity() == approx(2 * common / nodes)
    assert pair.genotypic_similarity(numbers=False) == approx(2 * without_numbers / nodes)


@quick
@given(populations, st.booleans())
def test_genotypic_follows_the_definition(forest, numbers):
    population = Population.from_json(forest, small_problem())
    expected = np.array([[definitions.genotypic(a, b, numbers) for a in forest] for b in forest])

    assert population.genotypic_matrix(numbers) == approx(expected, abs=1e-12)
    assert population.genotypic_similarity(numbers) == approx(mean_of_pairs(expected), abs=1e-12)


@quick
@given(populations, st.sampled_from([3, 45, 300]))
def test_phenotypic_follows_the_definition(forest, rows):
    problem = small_problem(rows, rows)
    population = Population.from_json(forest, problem)
    outputs = [definitions.output(tree, problem) for tree in forest]
    expected = np.array([[definitions.phenotypic(a, b) for a in outputs] for b in outputs])

    assert population.phenotypic_matrix() == approx(expected, abs=1e-9)
    assert population.phenotypic_similarity() == approx(mean_of_pairs(expected), abs=1e-6)


@pytest.mark.parametrize("rows", [20, 70, 1300])
def test_recorded_means_equal_those_of_the_pairs_in_every_layer(rows, monkeypatch):
    for limit, value in {"STRIP_ENTRIES": 100, "TABLE_ENTRIES": 1000, "WORK_PER_PART": 1}.items():
        monkeypatch.setattr(correlations, limit, value)
    search = Search(small_problem(rows, rows), AlpsGP(population_size=60, age_gap=3, generations=14), 1)
    *_, record = search
    population = search.population()
    parts = [
        (population.take(np.flatnonzero(population.layer == k)), own) for k, own in record.layers.items()
    ]

    for part, measures in [(population, record.measures), *parts]:
        assert measures["genotypic_similarity"] == approx(mean_of_pairs(part.genotypic_matrix()), abs=1e-9)
        assert measures["phenotypic_similarity"] == approx(mean_of_pairs(part.phenotypic_matrix()), abs=1e-6)


@quick
@given(populations, st.sampled_from([3, 300]))
def test_each_trees_mean_is_that_of_its_pairs(forest, rows):
    problem = small_problem(rows, rows)
    population = Population.from_json([*forest, forest[0]], problem)
    trees, evaluator = population.individuals.forest, Evaluator(problem.X, problem.y)
    genotypic = similarity.genotypic_each(trees, subtree_graph(trees))
    phenotypic = similarity.phenotypic_each(evaluator.score(trees), subtree_graph(trees), evaluator)

    for each, pairs in [
        (genotypic, population.genotypic_matrix()),
        (phenotypic, population.phenotypic_matrix()),
    ]:
        assert each == approx((pairs.sum(axis=1) - pairs.diagonal()) / len(forest), abs=1e-6)
        assert each[0] == each[-1]


@pytest.mark.parametrize("rows", [21, 270])
def test_each_trees_mean_holds_when_trees_far_outnumber_rows(rows, monkeypatch):
    monkeypatch.setattr(correlations, "TABLE_ENTRIES", 300 * rows)
    problem, weights = small_problem(rows, rows), np.random.default_rng(0).normal(size=(900, 2))
    forest = [["add", ["mul", A, {"x2": u}], ["exp", {"x3": v}]] for u, v in weights]
    population, evaluator = (
        Population.from_json([*forest, *forest[:50], 1, 2], problem),
        Evaluator(problem.X, problem.y),
    )
    scored, pairs = evaluator.score(population.individuals.forest), population.phenotypic_matrix()

    each = similarity.phenotypic_each(scored, scored.graph, evaluator)

    assert each == approx((pairs.sum(axis=1) - 1) / (len(pairs) - 1), abs=1e-6)


@pytest.mark.parametrize(("rows", "size"), [(37, 1.0), (250, 1.0), (256, 1.0), (64, 1e-140)])
def test_outputs_kept_from_scoring_give_the_same_bits_as_evaluating_again(rows, size):
    problem = small_problem(rows, rows)
    search = Search(problem, StandardGP(population_size=6000, similarity_every=0))
    search.step()
    forest = search.population().individuals.forest
    evaluator = Evaluator(problem.X * size, problem.y)
    kept, plain = evaluator.score(forest, measured=True), evaluator.score(forest)
    groups = [slice(None), slice(100, 700)]

    assert kept.standard is not None and plain.standard is None
    assert np.unique(kept.graph.roots[kept.traits["spread"] > 0]).size > 3 * rows
    means, each = similarity.phenotypic_means, similarity.phenotypic_each
    assert means(kept, kept.graph, evaluator, groups) == means(plain, plain.graph, evaluator, groups)
    assert np.array_equal(each(kept, kept.graph, evaluator), each(plain, plain.graph, evaluator))


def test_a_converged_population_keeps_the_promised_precision():
    problem = small_problem(5000, 5000)
    search = Search(problem, StandardGP(population_size=200, generations=15, tournament_size=50), 2)
    *_, record = search

    assert record.phenotypic_similarity == approx(
        mean_of_pairs(search.population().phenotypic_matrix()), abs=1e-6
    )


@pytest.mark.parametrize("forest", [[], [A]])
def test_fewer_than_two_trees_have_no_similarity(forest):
    population = Population.from_json(forest, small_problem())

    assert math.isnan(population.genotypic_similarity())
    assert math.isnan(population.phenotypic_similarity())
    assert population.genotypic_matrix().shape == population.phenotypic_matrix().shape == (len(forest),) * 2


@pytest.mark.parametrize("tree", [{"x9": 1}, ["add", 1], ["gamma", 1], "x1"])
def test_malformed_trees_are_refused(tree):
    with pytest.raises(InputError):
        Population.from_json([tree], small_problem())


@pytest.mark.parametrize("rows", [250, 3136])
@pytest.mark.parametrize("where", [0, 100])
def test_outputs_ruled_by_one_outlier_keep_the_promised_precision(rows, where):
    X = np.random.default_rng(1).uniform(1, 2, (rows, 3))
    X[where, 0] = 1e-7
    forest = [["add", ["div", 1.0, A], {"x2": weight}] for weight in np.linspace(1, 5000, 400)]
    population = Population.from_json(forest, Problem.from_arrays(X, X[:, 2]))

    assert population.phenotypic_similarity() == approx(
        mean_of_pairs(population.phenotypic_matrix()), abs=1e-6
    )
