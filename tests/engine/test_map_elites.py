"""MAP-Elites against pyribs' archive, fed the same children."""

import numpy as np
import pytest
from pydantic import ValidationError
from ribs.archives import GridArchive

from evoscope_engine import MapElitesGP, Population, Problem, Search, plugins
from evoscope_engine.errors import PluginError
from evoscope_engine.formulas.tree import subtrees, tree_depth, tree_size
from evoscope_engine.measures.descriptors import DESCRIPTORS

PROBLEM = Problem.builtin("poly10")


def names_of(tree, kind):
    return len({next(iter(node)) for node in subtrees(tree) if isinstance(node, kind)})


# Each by its slow definition, with the number of values that it can take from its lowest.
SLOW = {
    "length": (tree_size, 1, 50),
    "depth": (tree_depth, 1, 10),
    "inputs": (lambda tree: names_of(tree, dict), 0, 11),
    "functions": (lambda tree: names_of(tree, list), 0, 7),
}


@pytest.mark.parametrize(
    ("descriptors", "bins"),
    [(("length", "inputs"), 25), (("depth", "functions", "length"), 7), (("length",), 200)],
)
def test_the_archive_is_that_of_pyribs(monkeypatch, descriptors, bins):
    rules = [SLOW[name] for name in descriptors]
    archive = GridArchive(
        solution_dim=1,
        dims=[min(bins, values) for _, _, values in rules],
        ranges=[(low, low + values) for _, low, values in rules],
    )
    score = MapElitesGP.score

    def score_and_add(*given):
        scored = score(*given)
        valid = ~np.isnan(scored.traits["spread"])
        trees = Population(scored, PROBLEM).to_json()
        measures = np.array([[rule(tree) for rule, _, _ in rules] for tree in trees])
        archive.add(scored.ids[valid, None], scored.quality[valid], measures[valid])
        return scored

    monkeypatch.setattr(MapElitesGP, "score", score_and_add)
    search = Search(
        PROBLEM, MapElitesGP(population_size=80, generations=10, descriptors=descriptors, bins=bins), 1
    )
    for record in search:
        assert sorted(search.population().individuals.ids) == sorted(archive.data("solution")[:, 0])
        assert (record.coverage, record.qd_score) == pytest.approx(
            (float(archive.stats.coverage), archive.stats.qd_score)
        )
    assert record.evaluations == 11 * 80


def test_an_empty_grid_tries_new_random_trees():
    negative = Problem.from_arrays(-np.arange(1.0, 9)[:, None], np.arange(8.0))
    settings = {"functions": ["log"], "weighted_variables": False, "fixed_constants": [-1]}
    algorithm = MapElitesGP(population_size=2, generations=3, initialisation="ramped", **settings)
    assert [(each.coverage, each.qd_score) for each in Search(negative, algorithm)] == [(0, 0)] * 4


def test_a_fork_with_fewer_bins_keeps_the_best_of_the_merged_cells():
    search = Search(PROBLEM, MapElitesGP(population_size=80, generations=5), 1)
    *_, before = search
    fork = Search.resume(PROBLEM, search.algorithm.changed(bins=2, generations=6), search.checkpoint())
    assert (fork.step().best_quality >= before.best_quality, len(fork.population())) == (True, 4)


def test_a_grid_too_large_is_refused():
    with pytest.raises(ValidationError, match="cells; the limit"):
        MapElitesGP(descriptors=["length", "depth", "inputs", "functions"], bins=200, max_length=200)


@pytest.fixture
def own_descriptors():
    @plugins.descriptor("output_mean", -1, 1)
    def output_mean(population):
        """The mean of a tree's outputs."""
        with np.errstate(all="ignore"):
            return population.outputs().mean(axis=1)

    plugins.descriptor("one_number", 0, 1)(lambda population: 0.5)
    yield
    DESCRIPTORS.forget(__name__)


def test_a_plug_in_adds_a_descriptor_and_is_blamed_for_its_faults(own_descriptors):
    algorithm = MapElitesGP(population_size=80, generations=5, descriptors=["output_mean"], bins=4)
    search = Search(PROBLEM, algorithm, 1)
    list(search)
    means = search.population().outputs().mean(axis=1)

    assert np.digitize(means, [-0.5, 0, 0.5]).tolist() == [0, 1, 2, 3]
    assert [each.name for each in algorithm.plugins()] == [__name__]
    with pytest.raises(PluginError, match=r"descriptor one_number .* one number for each"):
        Search(PROBLEM, algorithm.changed(descriptors=["one_number"])).step()
