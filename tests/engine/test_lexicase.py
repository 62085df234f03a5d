"""ε-lexicase selection against its probabilities, found by going through every order of the rows."""

from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chisquare, median_abs_deviation

from evoscope_engine import ALGORITHMS, Problem, Search, StandardGP
from evoscope_engine.operators import lexicase as module
from evoscope_engine.operators.lexicase import lexicase

DRAWS = 40_000
BREEDERS = [kind for kind, algorithm in ALGORITHMS.items() if "selector" in algorithm.model_fields]


def problem_of(rows, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, 3))
    return Problem.from_arrays(X, X[:, 0] * X[:, 1] + X[:, 2], train_rows=rows)


def exact_chances(errors):
    valid = np.flatnonzero(np.isfinite(errors).all(axis=1))
    epsilon, chances = median_abs_deviation(errors[valid]), np.zeros(len(errors))
    for order in permutations(range(errors.shape[1])):
        pool = valid
        for row in order:
            pool = pool[errors[pool, row] <= errors[pool, row].min() + epsilon[row]]
        chances[pool] += 1 / pool.size
    return chances / chances.sum()


def assert_drawn_by(chances, chosen):
    counts = np.bincount(chosen, minlength=chances.size)
    assert not counts[chances == 0].any()
    if np.count_nonzero(chances) > 1:
        assert chisquare(counts[chances > 0], chosen.size * chances[chances > 0]).pvalue > 1e-4


def population_of(rows, seed, objective="r2"):
    """Random trees, some invalid, with copies among them."""
    search = Search(problem_of(rows, seed), StandardGP(population_size=16, objective=objective), seed)
    search.step()
    return search.population().take([*range(16), 0, 0, 1, 2, 3])


@pytest.mark.parametrize("objective", ["r2", "mse"])
@pytest.mark.parametrize("seed", range(6))
def test_parents_are_drawn_with_the_exact_probabilities(seed, objective):
    population = population_of(5, seed, objective)
    chances = exact_chances(population.errors())
    assert_drawn_by(chances, lexicase(population, DRAWS, np.random.default_rng(seed)))


def test_a_sample_is_drawn_once_and_only_its_rows_count():
    population, random = population_of(40, 1), np.random.default_rng(0)
    chosen = np.concatenate([lexicase(population, DRAWS // 2, random, sample=0.1) for _ in range(2)])
    rows = population.memo["lexicase rows"]

    assert len(set(rows)) == 4
    assert_drawn_by(exact_chances(population.errors()[:, rows]), chosen)


def test_blocks_and_batches_change_nothing(monkeypatch):
    def draw():
        return lexicase(population_of(200, 2), 300, np.random.default_rng(0)).tolist()

    whole = draw()
    monkeypatch.setattr(module, "ERRORS_PER_BLOCK", 1)
    monkeypatch.setattr(module, "READS_PER_BATCH", 1)
    assert draw() == whole


def test_among_invalid_trees_anyone_is_chosen():
    trees = population_of(5, 0)
    population = trees.take([np.isinf(trees.errors()[:, 0]).argmax()] * 3)
    assert set(lexicase(population, 100, np.random.default_rng(0))) == {0, 1, 2}


@pytest.mark.parametrize("kind", BREEDERS)
def test_it_selects_for_every_algorithm_and_draws_new_rows_each_generation(kind, monkeypatch):
    samples, cases_of = set(), module.cases_of
    monkeypatch.setattr(
        module, "cases_of", lambda trees, rows: samples.add(tuple(rows)) or cases_of(trees, rows)
    )
    selector = {"name": "lexicase", "sample": 0.25}
    records = list(
        Search(problem_of(40), ALGORITHMS[kind](population_size=40, generations=4, selector=selector))
    )

    assert [len(rows) for rows in samples] == [10] * 4
    assert records[-1].mean_quality > records[0].mean_quality


def test_a_tree_counts_as_one_evaluation_however_few_rows_select():
    def spent(selector):
        algorithm = StandardGP(population_size=20, generations=3, selector=selector)
        return list(Search(problem_of(40), algorithm))[-1].evaluations

    assert spent({"name": "lexicase", "sample": 0.1}) == spent("tournament") == 20 + 3 * 19
