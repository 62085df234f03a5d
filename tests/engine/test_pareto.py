"""NSGA-II and age-fitness Pareto against DEAP, moocore and the slow definitions."""

from collections import Counter
from functools import cache
from itertools import combinations
from types import SimpleNamespace

import moocore
import numpy as np
import pytest
from deap import base
from deap.tools import emo
from scipy.stats import chisquare

from evoscope_engine import AgeFitnessGP, InputError, Nsga2GP, Problem, Search
from evoscope_engine.kernels.pareto import pareto_duels
from evoscope_engine.operators.pareto import hypervolume, standings, undominated

PROBLEM = Problem.builtin("poly10")


class Costs(base.Fitness):
    weights = (-1.0, -1.0)


def points_of(seed):
    """Every other set is full of ties."""
    points = np.random.default_rng(seed).random((2, 60))
    return points.round(1) if seed % 2 else points


@pytest.mark.parametrize("seed", range(10))
def test_fronts_and_crowding_are_deaps(seed):
    first, second = points_of(seed)
    people = [
        SimpleNamespace(index=i, fitness=Costs((first[i], second[i]))) for i in np.lexsort((second, first))
    ]
    fronts, crowding = standings(first, second)
    for number, front in enumerate(emo.sortNondominated(people, len(people))):
        front.sort(key=lambda each: each.fitness.values)
        emo.assignCrowdingDist(front)
        members = [each.index for each in front]
        assert (fronts[members] == number).all()
        # DEAP takes the mean over the objectives, and Deb the sum.
        assert crowding[members] / 2 == pytest.approx([each.fitness.crowding_dist for each in front])


@pytest.mark.parametrize("seed", range(10))
def test_the_front_and_its_hypervolume_are_moocores(seed):
    points = 1.2 * points_of(seed)
    assert hypervolume(*points) == pytest.approx(moocore.hypervolume(points.T, ref=[1, 1]))
    assert sorted(points.T[undominated(*points)].tolist()) == sorted(
        moocore.filter_dominated(points.T).tolist()
    )


def watched(algorithm, monkeypatch, seed=1):
    """Yield each generation's record and population, with the population and the new trees before it."""
    scored, score = [], type(algorithm).score
    monkeypatch.setattr(type(algorithm), "score", lambda *given: scored.append(score(*given)) or scored[-1])
    search = Search(PROBLEM, algorithm, seed)
    search.step()
    while scored.clear() or ((before := search.population()) and (record := search.step())):
        yield record, search.population(), before, list(scored)


@pytest.mark.parametrize("objective", ["r2", "mse"])
def test_nsga2_keeps_whole_fronts_and_records_their_hypervolume(monkeypatch, objective):
    algorithm = Nsga2GP(population_size=60, generations=8, objective=objective, duplicates="ranked")
    variance = PROBLEM.y[: PROBLEM.train_rows].var()
    for record, after, before, [children] in watched(algorithm, monkeypatch):
        pool = [before.individuals, children]
        valid = np.concatenate([~np.isnan(each.traits["spread"]) for each in pool])
        costs = np.vstack([np.column_stack([-each.quality, np.diff(each.forest.starts)]) for each in pool])
        ranks = moocore.pareto_rank(costs[valid])
        kept = np.isin(np.concatenate([each.ids for each in pool]), after.individuals.ids)[valid]
        error = 1 - after.quality() if objective == "r2" else -after.quality() / variance
        area = moocore.hypervolume(np.column_stack([error, after.lengths()]), ref=[1, 51])

        assert len(after) == 60
        assert ranks[kept].max() <= ranks[~kept].min(initial=120)
        assert record.hypervolume == pytest.approx(area / 50)
        assert record.best_quality >= before.quality().max()


@pytest.mark.parametrize("measure", ["genotypic", "phenotypic"])
def test_nsga2_can_minimise_each_trees_mean_similarity_to_the_others(measure):
    search = Search(PROBLEM, Nsga2GP(population_size=40, second_objective=f"{measure}_similarity"), 1)
    search.step()
    matrix = getattr(search.population(), f"{measure}_matrix")()
    others = (matrix.sum(axis=1) - matrix.diagonal()) / 39
    assert search.population().individuals.traits["cost"] == pytest.approx(others, abs=1e-6)


def test_duplicates_can_be_ranked_last():
    def distinct(duplicates):
        algorithm = Nsga2GP(population_size=60, generations=30, duplicates=duplicates)
        return list(Search(PROBLEM, algorithm, 1))[-1].distinct_share

    assert distinct("ranked") < distinct("last") == 1


def test_nsga2_offers_its_front_as_models_and_keeps_its_objectives_in_a_fork():
    search = Search(PROBLEM, Nsga2GP(population_size=60, generations=20), 1)
    list(search)
    scores = [model.train_r2 for model in search.front()]

    assert len(scores) > 1 and scores == sorted(scores)
    assert scores[-1] == pytest.approx(search.model().train_r2)
    with pytest.raises(InputError, match="both objectives"):
        search.algorithm.check_fork(search.algorithm.changed(second_objective="genotypic_similarity"))


def test_pareto_tournaments_leave_each_set_with_its_exact_probability():
    age, quality = np.array([0.0, 1, 1, 2, 2, 3, 3]), np.array([0.2, 0.1, 0.5, 0.4, 0.4, 0.3, 0.9])

    @cache
    def chances(alive):
        losers = [
            early if age[late] <= age[early] and quality[late] >= quality[early] else late
            for early, late in combinations(alive, 2)
            if (age[early] - age[late]) * (quality[early] - quality[late]) <= 0
        ]
        if len(alive) == 4:
            return {alive: 1.0}
        found = Counter()
        for loser in losers:
            rest = chances(tuple(each for each in alive if each != loser))
            found.update({left: chance / len(losers) for left, chance in rest.items()})
        return found

    expected = chances(tuple(range(7)))
    drawn = Counter(tuple(pareto_duels(age, quality, 4, key)) for key in range(10_000))
    assert drawn.keys() == expected.keys()
    assert (
        chisquare([drawn[each] for each in expected], 10_000 * np.array([*expected.values()])).pvalue > 1e-4
    )
    assert pareto_duels(age, quality, 2, 0).tolist() == [0, 2, 6]


@pytest.mark.parametrize("size", [2, 40])
def test_afpo_ages_its_trees_and_drops_only_the_dominated(monkeypatch, size):
    algorithm = AgeFitnessGP(population_size=size, generations=30)
    for record, after, before, _ in watched(algorithm, monkeypatch):
        then = dict(zip(before.individuals.ids, before.age, strict=True))
        for name, age in zip(after.individuals.ids, after.age, strict=True):
            assert age == then[name] + 1 if name in then else age in {0, *(before.age + 1)}
        for age, quality in zip(before.age + 1, before.quality(), strict=True):
            assert size == 2 or ((after.age <= age) & (after.quality() >= quality)).any()
        assert (len(after), np.count_nonzero(after.age == 0), after.layer, record.layers) == (
            size,
            1,
            None,
            {},
        )
        assert record.best_quality >= before.quality().max()
        assert record.mean_age == pytest.approx(after.age.mean())
        assert record.evaluations == size * (record.generation + 1)
