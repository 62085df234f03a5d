import itertools
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from evoscope_engine import (
    DYNAMIC_BENCHMARK_GP,
    AlpsGP,
    InputError,
    OffspringSelectionGP,
    Population,
    Problem,
    Search,
    StandardGP,
    TargetChange,
    evolve,
)
from evoscope_engine.measures import MEASURES
from evoscope_engine.search.search import check_fork
from tests.engine import definitions
from tests.engine.definitions import small_problem, untimed

PROBLEM = small_problem()
OTHER_TARGET = np.sin(3 * PROBLEM.X[:, 0])
SMALL = StandardGP(population_size=40, generations=12)
every_algorithm = pytest.mark.parametrize(
    "algorithm",
    [
        SMALL,
        OffspringSelectionGP(population_size=40, generations=12, success_ratio=0.5),
        AlpsGP(population_size=20, generations=12, age_gap=3),
        DYNAMIC_BENCHMARK_GP.changed(generations=12),
    ],
    ids=["sgp", "osgp", "alps", "dynamic"],
)


def changing(response="continue", generation=7):
    return replace(PROBLEM, changes=(TargetChange(generation, OTHER_TARGET, "sine", response),))


def finished(algorithm=SMALL, problem=PROBLEM, seed=1):
    search = Search(problem, algorithm, seed)
    return search, list(search)


def stored_arrays(search):
    return search.checkpoint().partition(b"\n")[2]


@every_algorithm
@pytest.mark.parametrize("response", [None, "continue", "restart", "reseed"])
def test_a_run_resumed_at_every_generation_equals_an_uninterrupted_one(algorithm, response):
    problem = changing(response) if response else PROBLEM
    whole, expected = finished(algorithm, problem)
    search, records = Search(problem, algorithm, 1), []
    while record := (search := Search.resume(problem, algorithm, search.checkpoint())).step():
        records.append(record)

    assert untimed(records) == untimed(expected)
    assert stored_arrays(search) == stored_arrays(whole)
    assert (search.model(), search.stop_reason) == (whole.model(), whole.stop_reason)
    assert all(set(record.measures) <= {*MEASURES, *algorithm.profile().measures} for record in records)


@every_algorithm
def test_measuring_changes_nothing(algorithm):
    measured, _ = finished(algorithm)
    blind, records = finished(algorithm.changed(similarity_every=5))

    assert stored_arrays(measured) == stored_arrays(blind) != stored_arrays(finished(algorithm, seed=2)[0])
    assert [r.generation for r in records if not np.isnan(r.phenotypic_similarity)] == [0, 5, 10]


def test_a_seed_gives_the_same_run_in_another_process():
    script = "from tests.engine.test_search import *; print(stored_arrays(finished()[0]).hex())"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout

    assert printed.strip() == stored_arrays(finished()[0]).hex()


def test_an_interrupted_generation_leaves_no_trace():
    algorithm = OffspringSelectionGP(population_size=40, generations=6)
    search, records, interruptions = Search(PROBLEM, algorithm, 1), [], 0
    while search.stop_reason is None:
        before = search.checkpoint()
        if (record := search.step(lambda: True)) is None:
            assert search.checkpoint() == before and search.stop_reason is None
            interruptions += 1
            record = search.step()
        records.append(record)

    assert interruptions == 7
    assert untimed(records) == untimed(finished(algorithm)[1])


@every_algorithm
def test_a_finished_run_goes_on_with_a_higher_limit(algorithm):
    short, first = finished(algorithm.changed(generations=5))

    assert Search.resume(PROBLEM, short.algorithm, short.checkpoint()).step() is None
    assert untimed(first + list(Search.resume(PROBLEM, algorithm, short.checkpoint()))) == untimed(
        finished(algorithm)[1]
    )


@every_algorithm
@pytest.mark.parametrize(
    "settings",
    [{"population_size": 25}, {"population_size": 150, "elites": 120}, {"functions": ["tanh"]}],
    ids=str,
)
def test_a_fork_takes_up_its_new_settings(algorithm, settings):
    parent, _ = finished(algorithm.changed(generations=7))
    changed = algorithm.changed(**settings)
    check_fork(parent.algorithm, changed)
    fork = Search.resume(PROBLEM, changed, parent.checkpoint())

    records = list(fork)

    assert [record.generation for record in records] == [8, 9, 10, 11, 12]
    assert stored_arrays(fork) != stored_arrays(finished(algorithm)[0])
    assert records[-1].layers.get(0, {"size": len(fork.population())})["size"] == changed.population_size


def test_a_fork_of_alps_may_have_fewer_layers():
    parent, _ = finished(AlpsGP(population_size=20, generations=12, age_gap=2))
    fork = Search.resume(PROBLEM, parent.algorithm.changed(max_layers=2, generations=15), parent.checkpoint())

    assert [len(record.layers) for record in fork] == [2, 2, 2]


@pytest.mark.parametrize(
    ("changed", "field"),
    [
        (AlpsGP(), "kind"),
        (StandardGP(objective="mse"), "objective"),
        (StandardGP(max_length=3), "max_length"),
        (StandardGP(max_depth=6), "max_depth"),
    ],
)
def test_a_fork_that_cannot_work_is_refused(changed, field):
    checkpoint = finished(SMALL.changed(generations=0))[0].checkpoint()

    for attempt in (lambda: check_fork(SMALL, changed), lambda: Search.resume(PROBLEM, changed, checkpoint)):
        with pytest.raises(InputError) as refusal:
            attempt()
        assert refusal.value.field == field


def test_unusable_checkpoints_are_refused():
    checkpoint = finished()[0].checkpoint()
    renamed = replace(PROBLEM, inputs=("a", "b", "c"))

    for stored, problem, message in [
        (checkpoint[:-20], PROBLEM, "damaged"),
        (b"", PROBLEM, "damaged"),
        (checkpoint.replace(b'"version": 2', b'"version": 99'), PROBLEM, "newer"),
        (checkpoint, renamed, "other inputs"),
    ]:
        with pytest.raises(InputError, match=message):
            Search.resume(problem, SMALL, stored)


def test_checkpoints_record_functions_by_name():
    search, _ = finished()
    swapped = search.checkpoint().replace(b'["add"]', b'["+"]').replace(b'["mul"]', b'["add"]')
    swapped = swapped.replace(b'["+"]', b'["mul"]')

    assert json.dumps(Population.from_checkpoint(swapped, PROBLEM).to_json()).count("mul") == json.dumps(
        search.population().to_json()
    ).count("add")


@every_algorithm
@pytest.mark.parametrize(
    ("limit", "measure"),
    [("max_evaluations", "evaluations"), ("max_seconds", "cpu_seconds"), ("target_quality", "best_quality")],
)
def test_every_stop_rule_ends_the_run_when_first_met(algorithm, limit, measure):
    value = 1e-9 if limit == "max_seconds" else finished(algorithm)[1][5].measures[measure]
    search, records = finished(algorithm.changed(**{limit: value}))

    assert [record.measures[measure] >= value for record in records] == [False] * (len(records) - 1) + [True]
    assert len(records) <= 6 and search.progress == 1 and search.snapshot_due
    assert {"max_evaluations": "evaluations", "max_seconds": "time"}.get(
        limit, "quality"
    ) in search.stop_reason


def test_progress_follows_the_nearest_limit():
    search = Search(PROBLEM, SMALL.changed(max_evaluations=160), 1)

    assert (search.progress, search.model(), search.front()) == (0, None, [])
    assert search.step() and search.progress == 0.25


def test_without_elites_the_best_model_ever_is_kept():
    search, records = finished(SMALL.changed(elites=0, selector="random", generations=30))
    best = max(record.best_quality for record in records)

    assert records[-1].best_quality < best
    assert search.model().train_r2 == approx(best)
    assert search.front() == [search.model()]


@every_algorithm
def test_records_describe_the_population_and_the_model(algorithm):
    search, (*_, record) = finished(algorithm)
    population = Population.from_checkpoint(search.checkpoint(), PROBLEM)
    forest = population.to_json()
    invalid = [definitions.status(definitions.output(tree, PROBLEM)) == "invalid" for tree in forest]
    nodes = population.lengths().sum()

    assert record.best_quality == population.quality().max()
    assert record.mean_quality == approx(
        np.mean(population.quality(), where=np.isfinite(population.quality()))
    )
    assert record.mean_length == approx(nodes / len(population))
    assert record.invalid_share == approx(np.mean(invalid))
    assert record.usage["input:x3"] == json.dumps(forest).count('"x3"') / nodes
    assert record.usage.get("function:mul", 0) == json.dumps(forest).count('"mul"') / nodes
    assert record.test_r2 == approx(search.model().test_r2)


def test_test_rows_influence_nothing():
    X, y = PROBLEM.X.copy(), PROBLEM.y.copy()
    X[45:], y[45:] = 100 * X[45:], -y[45:]

    assert stored_arrays(finished(problem=Problem.from_arrays(X, y, train_rows=45))[0]) == stored_arrays(
        finished()[0]
    )


@pytest.mark.parametrize("scale", [1e-6, 1e25])
def test_a_model_fits_a_target_of_any_scale(scale):
    scaled = Problem.from_arrays(PROBLEM.X, scale * PROBLEM.y, train_rows=45)
    search, records = finished(problem=scaled)

    assert search.model().train_r2 == approx(records[-1].best_quality) and records[-1].best_quality > 0.5


def test_a_run_of_only_constant_and_invalid_trees_predicts_the_mean():
    algorithm = SMALL.changed(max_length=1, weight_mean=0, weight_deviation=0)
    search, records = finished(algorithm)

    assert search.model().tree == approx(PROBLEM.y[:45].mean())
    assert (records[-1].mean_quality, records[-1].phenotypic_similarity) == (0, 1)


@every_algorithm
@pytest.mark.parametrize(("response", "kept"), [("continue", 1), ("reseed", 0.5), ("restart", 0)])
def test_a_change_of_target_rescores_or_replaces_the_population(algorithm, response, kept):
    algorithm = algorithm.changed(fixed_constants=(), weighted_variables=True)
    search = Search(changing(response), algorithm, 1)
    records = list(itertools.islice(search, 7))
    before = search.population().to_json()
    records.append(search.step())
    after, model = search.population(), search.model()
    new_problem = PROBLEM.with_target(OTHER_TARGET)

    assert np.mean([tree in before for tree in after.to_json()]) == approx(kept, abs=0.02)
    assert [record.target_changed for record in records] == [0] * 7 + [1]
    if algorithm.objective == "r2":
        assert after.quality() == approx(
            [definitions.quality(t, new_problem) for t in after.to_json()], abs=1e-6
        )
        assert model.train_r2 == approx(records[-1].best_quality)
    else:
        errors = definitions.output(model.tree, PROBLEM) - OTHER_TARGET[:45]
        assert records[-1].best_error == approx(np.mean(errors**2))
    assert records[-1].test_r2 == approx(model.test_r2)


@pytest.mark.parametrize(
    "algorithm",
    [
        SMALL.changed(generations=60, target_quality=0.1),
        OffspringSelectionGP(population_size=30, generations=60, max_selection_pressure=10),
    ],
)
def test_a_run_does_not_stop_before_its_last_target(algorithm):
    assert finished(algorithm)[0].generation < 50
    assert 50 <= finished(algorithm, changing("restart", 50))[0].generation <= 60


def test_branches_start_from_a_shared_population_and_leave_it_alone():
    base, _ = finished(DYNAMIC_BENCHMARK_GP)
    before, new_problem = base.checkpoint(), PROBLEM.with_target(OTHER_TARGET)
    branch = base.branch(new_problem, seed=5)

    first = branch.step()

    assert (first.generation, first.evaluations) == (0, 100)
    assert branch.population().to_json() == base.population().to_json()
    assert untimed([first, *branch]) == untimed(base.branch(new_problem, seed=5))
    assert untimed(base.branch(new_problem, 5, "restart")) == untimed(evolve(new_problem, base.algorithm, 5))
    assert base.checkpoint() == before
