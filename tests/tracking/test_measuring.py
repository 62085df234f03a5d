import numpy as np
import pytest

from evoscope_engine import InputError, Population, Search, StandardGP
from evoscope_engine.reported.behaviour import behaviour_of
from evoscope_engine.reported.population import ReportedPopulation
from evoscope_engine.reported.record import measures_of
from tests.engine.definitions import mean_of_pairs, phenotypic, small_problem
from tests.tracking import definitions

PROBLEM = small_problem()


@pytest.mark.parametrize("size", [12, 60])
@pytest.mark.parametrize("commutative", [(), ("sum",)])
def test_means_and_stored_pairs_are_those_of_the_definitions(size, commutative):
    trees, outputs = definitions.random_population(np.random.default_rng(size), size, 45)
    population = ReportedPopulation(trees, PROBLEM, commutative, behaviour_of(outputs, PROBLEM.y, 45), 3)

    measured = measures_of(population, None, False)
    stored = ReportedPopulation.from_bytes(population.to_bytes(), PROBLEM).take(range(10))

    expected = definitions.measures(trees, outputs, PROBLEM.y[:45], commutative)
    assert {name: measured[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert (stored.to_json(), stored.generation) == (trees[:10], 3)
    pairs = [[definitions.genotypic(one, other, commutative) for other in trees[:10]] for one in trees[:10]]
    assert stored.genotypic_matrix() == pytest.approx(np.array(pairs))
    pairs = [[phenotypic(one, other) for other in outputs[:10]] for one in outputs[:10]]
    assert stored.phenotypic_matrix() == pytest.approx(np.array(pairs), abs=1e-6)


def test_our_own_population_measures_the_same_when_it_is_reported():
    search = Search(PROBLEM, StandardGP(population_size=300, generations=4), 1)
    last = list(search)[-1]
    own = search.population()
    outputs = Population.from_json(own.to_json(), small_problem(train_rows=60)).outputs()
    known = behaviour_of(outputs, PROBLEM.y, 45)

    measured = measures_of(ReportedPopulation(own.to_json(), PROBLEM, ["add", "mul"], known), None, False)

    assert measured == pytest.approx({name: last.measures[name] for name in measured}, abs=1e-6)
    assert known.similarity == pytest.approx(mean_of_pairs(own.phenotypic_matrix()), abs=1e-6)
    assert known.test_r2 == pytest.approx(last.test_r2)


def nested(levels):
    tree = 1
    for _ in range(levels):
        tree = ["neg", tree]
    return tree


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ([], "its name and its children"),
        ([3, 4], "its name and its children"),
        (["add", "x1", 1], "finite numbers, not 'x1'"),
        (["add", True, 1], "finite numbers"),
        (float("nan"), "finite numbers"),
        (10**400, "finite numbers"),
        ({"x9": 1}, "one of the inputs"),
        (["a\0b", 1], "printable"),
        (nested(200), "200 levels"),
        (["sum", *[1] * 10_001], "10,000 nodes"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_malformed_tree_is_named(tree, reason):
    with pytest.raises(InputError, match=f"Tree 1 is malformed.*{reason}"):
        ReportedPopulation([1, tree], PROBLEM)
