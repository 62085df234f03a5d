from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoscope_engine import Population, StandardGP
from evoscope_engine.formulas.tree import subtrees, tree_size
from evoscope_engine.insight import arrangement, sampling, space
from evoscope_engine.insight.common_forest import common_forest
from evoscope_engine.insight.subtrees import trace_subtrees
from evoscope_engine.search.search import Search
from tests.engine import definitions
from tests.engine.definitions import canonical, quick, small_problem, trees

PROBLEM = small_problem()
X1, X2, X3 = ({name: 1.0} for name in PROBLEM.inputs)
PRODUCT, WAVE = ["mul", X1, X2], ["sin", ["add", X3, 2.0]]


def snapshot(members, generation=0):
    population = Population.from_json(members, PROBLEM)
    population.generation = generation
    return population


@pytest.fixture(scope="module")
def evolved():
    search = Search(PROBLEM, StandardGP(population_size=40, generations=8), 1)
    list(search)
    return search.population()


@quick
@given(trees(), trees(), st.booleans())
def test_the_common_forest_has_the_definitions_size_and_is_made_of_whole_alike_subtrees(one, other, numbers):
    expected = definitions.genotypic(one, other, numbers) * (tree_size(one) + tree_size(other)) / 2
    classes = []
    for tree, shared in zip((one, other), common_forest(snapshot([one, other]), 0, 1, numbers), strict=True):
        nodes = list(subtrees(tree))
        assert len(set(shared)) == pytest.approx(expected)
        assert all(set(range(place, place + tree_size(nodes[place]))) <= set(shared) for place in shared)
        classes.append(Counter(canonical(nodes[place], numbers) for place in shared))
    assert classes[0] == classes[1]


def test_the_histogram_counts_every_pair_once_with_phenotypic_across():
    # Alike in structure but not in output, then the reverse.
    counts = space.pair_histogram(snapshot([["sub", X1, X2], ["add", X1, X2]])).counts
    assert counts.sum() == counts[16, :3].sum() == 1
    counts = space.pair_histogram(snapshot([X1, {"x1": 3.0}])).counts
    assert counts.sum() == counts[0, -1] == 1


def test_the_histogram_matches_the_definitions(evolved):
    outputs = [definitions.output(tree, PROBLEM) for tree in evolved.to_json()]
    genotypic = np.array([definitions.genotypic(*pair) for pair in combinations(evolved.to_json(), 2)])
    phenotypic = np.array([definitions.phenotypic(*pair) for pair in combinations(outputs, 2)])
    edges = [*(np.arange(space.BINS) / space.BINS - 1e-12), 2]
    histogram = space.pair_histogram(evolved)

    assert np.array_equal(histogram.counts, np.histogram2d(genotypic, phenotypic, [edges, edges])[0])
    assert histogram.phenotypic_mean == pytest.approx(phenotypic.mean())
    assert histogram.coverage.note == ""


def test_sampling_is_repeatable_and_says_so(evolved, monkeypatch):
    monkeypatch.setattr(space, "MAX_TREES", 10)
    monkeypatch.setattr(sampling, "MAX_ROWS", 20)
    histogram = space.pair_histogram(evolved)

    assert histogram.counts.sum() == 45
    assert np.array_equal(histogram.counts, space.pair_histogram(evolved).counts)
    assert histogram.coverage.note == "A random sample of 10 of 40 trees and 20 of 45 training rows."
    assert arrangement.cluster(evolved, "genotypic").coverage.note == ""


@pytest.mark.parametrize("measure", ["genotypic", "phenotypic"])
def test_clustering_brings_families_together(measure):
    population = snapshot([["add", family, float(place)] for place in range(5) for family in (PRODUCT, WAVE)])
    clustering = arrangement.cluster(population, measure)
    order = clustering.members

    assert np.count_nonzero(np.diff(order % 2)) == 1
    assert np.array_equal(clustering.similarity, getattr(population, f"{measure}_matrix")()[order][:, order])


@pytest.mark.parametrize("copies", [1, 80])
def test_a_map_of_three_kinds_of_tree_keeps_their_distances_exactly(copies):
    population = snapshot([PRODUCT, ["exp", PRODUCT], WAVE] * copies)
    places = arrangement.project(population, "genotypic")
    squared = np.subtract.outer(places.x, places.x) ** 2 + np.subtract.outer(places.y, places.y) ** 2

    assert squared == pytest.approx(1 - population.genotypic_matrix(), abs=1e-9)
    assert sum(places.explained) == pytest.approx(1)


@pytest.mark.parametrize("members", [[X1], [X1] * 300, [["log", -1.0]] * 2, [X1, X2] * 150])
@pytest.mark.parametrize("measure", ["genotypic", "phenotypic"])
def test_degenerate_populations_are_laid_out(members, measure):
    places = arrangement.project(snapshot(members), measure)
    assert np.isfinite([places.x, places.y]).all()
    assert sorted(arrangement.cluster(snapshot(members), measure).members) == list(range(len(members)))


def test_subtrees_are_counted_once_a_tree_and_followed_through_snapshots():
    turned = ["mul", {"x2": 5.0}, X1]
    populations = [
        snapshot([WAVE, X1, X2, X3]),
        snapshot([["sub", PRODUCT, PRODUCT], turned, WAVE, X1], 10),
        snapshot([["exp", PRODUCT], turned, PRODUCT, X1], 20),
        snapshot([["exp", PRODUCT]] * 3 + [turned], 30),
    ]
    history = trace_subtrees(populations)
    shares = {subtree.formula: subtree.shares for subtree in history.widespread}
    [takeover] = history.takeovers

    assert takeover.subtree.formula in ("x1*x2", "x2*x1")
    assert takeover.subtree.shares == [0, 0.5, 0.75, 1]
    assert (takeover.after, takeover.generation, takeover.until) == (10, 20, 30)
    assert shares["sin(x3 + c)"] == [0.25, 0.25, 0, 0]
    assert "x3 + c" not in shares, "it only ever occurs inside the sine"
    assert trace_subtrees(populations, numbers=True).takeovers[0].subtree.size == 4


def test_what_was_widespread_before_a_target_has_not_taken_over():
    populations = [
        snapshot([tree] * 2, at) for at, tree in ((0, WAVE), (9, WAVE), (15, PRODUCT), (25, PRODUCT))
    ]
    takeovers = trace_subtrees(populations, changes=[10, 20]).takeovers
    assert [(each.generation, each.until) for each in takeovers] == [(15, 15)]
