"""The search for a formula. Every run is limited by evaluations, so each gives one and the same result."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest
from pydantic import ValidationError

from evoscope_engine import FitGP, Model, Population, Problem, Search, TargetChange
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import tree_functions, tree_size
from evoscope_engine.scoring import optimiser as constants

X = np.random.default_rng(0).uniform(-1, 1, (200, 3))
A, B, C = X.T
NOISE = np.random.default_rng(1).normal(0, 1, 200)


def table(y, inputs=X, **options):
    return Problem.from_arrays(inputs, y, **{"train_rows": 150} | options)


def finished(problem, evaluations=6000, seed=1, **settings):
    search = Search(problem, FitGP(max_evaluations=evaluations, similarity_every=0, **settings), seed)
    list(search)
    return search


def repeatable(records):
    return json.dumps([record.measures | {"cpu_seconds": 0} for record in records])


@pytest.fixture(scope="module")
def rough():
    """A search on a target that no small formula fits, with a timestamp among its inputs."""
    inputs = np.column_stack([A, B, 1.7e9 + 4e4 * C, 1000 + 20 * A * B])
    return finished(table(np.sin(4 * A) * B + np.abs(C) + 0.02 * NOISE, inputs), 15_000)


def test_recovers_poly10_exactly_and_compactly():
    model = finished(Problem.builtin("poly10"), 60_000).model()

    assert model.test_r2 > 1 - 1e-12 and model.size <= 23


def test_finds_constants_inside_functions():
    problem = table(3 * np.exp(-1.7 * A) + 0.5 / (B + 1.4), inputs=X, target="y")

    assert finished(problem, 15_000).model().test_r2 > 1 - 1e-9


@pytest.mark.parametrize(("scale", "noise"), [(1e-6, 0), (1e25, 0), (1e-140, 0.05), (1e140, 0.05)])
def test_the_scale_of_the_target_does_not_matter(scale, noise):
    y = A * B + C + noise * NOISE
    plain, scaled = finished(table(y), 1500).model(), finished(table(scale * y), 1500).model()

    # Scaling rounds the target, so the runs part ways, and with noise they may choose neighbouring models.
    assert scaled.test_r2 == pytest.approx(plain.test_r2, abs=1e-3 if noise else 1e-12)
    assert plain.test_r2 > 0.98
    shown = re.findall(r"(?<![\w.])\d[\d.]*(?:e[-+]?\d+)?", formula_text(scaled.tree, digits=3))
    assert shown and all(float(number) != 0 for number in shown)


def test_the_scales_of_the_inputs_do_not_matter():
    y = A * B + np.exp(C) + 0.05 * NOISE

    scaled = finished(table(y, X * [1e-20, 1e25, 1e9]), 2500).model()

    assert scaled.test_r2 == pytest.approx(finished(table(y), 2500).model().test_r2, abs=1e-3)


def test_a_timestamp_fits_as_well_as_without_its_offset():
    span = 86_400
    elapsed = (A + 1) / 2 * span
    y = np.exp(-3 * elapsed / span) * B + (elapsed / span) ** 2 + 0.01 * NOISE
    plain, stamped = (
        finished(table(y, np.column_stack([elapsed + offset, B])), 8000).model() for offset in (0, 1.7e9)
    )

    assert stamped.test_r2 == pytest.approx(plain.test_r2, abs=1e-3) and plain.test_r2 > 0.995


@pytest.mark.parametrize("seed", range(2))
def test_forty_noisy_rows_give_a_compact_model_that_test_rows_cannot_change(seed):
    y = 2 * A * B + C + 0.2 * NOISE
    other_inputs, other_y = X.copy(), y.copy()
    other_inputs[40:], other_y[40:] = 1e6 * X[40:], NOISE[40:]

    search = finished(table(y, train_rows=40), 4000, seed)
    other = finished(table(other_y, other_inputs, train_rows=40), 4000, seed)

    model = search.model()
    assert model.size <= 11 and model.test_r2 > 0.9
    assert [member.tree for member in other.front()] == [member.tree for member in search.front()]
    assert other.model().tree == model.tree


def test_validation_rows_choose_but_are_not_searched():
    problem = table(A + 0.2 * B * C + 0.1 * NOISE)
    kept_back = FitGP().validation_rows(problem)
    y = problem.y.copy()
    y[kept_back] -= 0.5 * (B * C)[kept_back]

    search, misled = finished(problem, 2000), finished(table(y), 2000)

    assert kept_back.size == 30 and np.diff(kept_back).max() <= 8
    assert misled.population().quality().max() == pytest.approx(
        search.population().quality().max(), abs=0.005
    )
    assert misled.model().inputs == ("x1",) and search.model().inputs == ("x1", "x2", "x3")


def test_pure_noise_usually_gives_a_constant():
    sizes = [
        finished(table(noise), 1500).model().size for noise in np.random.default_rng(2).normal(size=(8, 200))
    ]

    assert sizes.count(1) >= 6


def test_a_scattered_table_keeps_its_lesser_effects_and_gives_the_trees_their_turn():
    random = np.random.default_rng(0)
    inputs = random.uniform(1, 3, (2400, 6))
    a, b, c, d, e, f = inputs.T
    law = 2 * a / b + 0.5 * np.sin(2 * c) * d + 0.35 * np.log(e) * f**2 / a + 0.25 * np.exp(f - c) / b
    y = law + random.normal(0, 0.4 * law.std(), law.size)
    search = Search(table(y, inputs, train_rows=400), FitGP(generations=60, similarity_every=0), 1)
    *_, before, last = search

    assert last.evaluations - before.evaluations > 5 * FitGP().population_size
    assert search.model().test_r2 > 1 - np.var(y[400:] - law[400:]) / np.var(y[400:]) - 0.03


def test_a_pole_between_the_rows_is_accepted_only_on_request():
    inputs = np.column_stack([np.sign(A) * (0.2 + np.abs(A)), B])
    problem = table(B / inputs[:, 0], inputs)

    careful, bold = finished(problem, 3000), finished(problem, allow_hazards=True).model()

    assert not any(find_hazards(model.tree, model.ranges) for model in careful.front())
    assert bold.test_r2 > 1 - 1e-12 and find_hazards(bold.tree, bold.ranges)


def test_the_front_trades_size_for_accuracy_within_the_limit(rough):
    front = rough.front()

    assert len(front) > 8 and rough.model() in front and 30 < front[-1].size <= 50
    assert all(a.size < b.size and a.train_r2 < b.train_r2 for a, b in pairwise(front))
    assert rough.front()[-1] is front[-1]


def test_models_score_as_their_formulas_do(rough):
    kept_back = rough.algorithm.validation_rows(rough.problem)
    for model in rough.front():
        expected = Model.scored(parse_formula(model.formula, rough.problem.inputs), rough.problem, kept_back)

        assert (model.inputs, model.ranges) == (expected.inputs, expected.ranges)
        for score in ("train_r2", "validation_r2", "test_r2"):
            assert getattr(model, score) == pytest.approx(getattr(expected, score), abs=1e-7)
        assert not find_hazards(model.tree, model.ranges)


def test_a_snapshot_holds_trees_in_the_users_units(rough):
    problem = rough.problem
    fitting = problem.parts(rough.algorithm.validation_rows(problem))["training"]
    population = Population.from_checkpoint(rough.checkpoint(), problem)

    again = Population.from_json(
        population.to_json(), Problem.from_arrays(problem.X[fitting], problem.y[fitting])
    )

    assert again.quality() == pytest.approx(population.quality(), abs=1e-12)
    assert np.array_equal(again.individuals.forest.sizes, population.individuals.forest.sizes)
    assert population.lengths().max() <= 50


def test_resuming_and_interrupting_change_nothing(rough, monkeypatch):
    problem, algorithm = rough.problem, FitGP(max_evaluations=4500, patience=2)
    whole = Search(problem, algorithm, 3)
    expected = list(whole)
    monkeypatch.setattr(constants, "WORK_PER_CALL", 10_000)
    search, records = Search(problem, algorithm, 3), []
    while search.stop_reason is None:
        assert search.step(lambda: True) is None
        records.append(search.step())
        search = Search.resume(problem, algorithm, search.checkpoint())

    assert repeatable(records) == repeatable(expected)
    assert search.front() == whole.front() and search.model() == whole.model()
    assert expected[-1].test_r2 == pytest.approx(whole.model().test_r2)
    assert expected[-1].validation_r2 == pytest.approx(whole.model().validation_r2)
    assert 0 < expected[-1].genotypic_similarity < 1 and 0 < expected[-1].phenotypic_similarity < 1


@pytest.mark.parametrize(
    "change", [{"islands": 1}, {"islands": 5}, {"validation_share": 0.0}, {"max_length": 70}]
)
def test_a_fork_goes_on_with_other_settings(rough, change):
    fork = Search.resume(
        rough.problem, rough.algorithm.changed(max_evaluations=16_000, **change), rough.checkpoint()
    )

    assert list(fork) and fork.model().train_r2 > 0.8
    assert set(fork.population().individuals.traits["island"]) == set(range(fork.algorithm.islands + 1))


@pytest.mark.parametrize("response", ["continue", "restart", "reseed"])
def test_follows_a_change_of_target(response):
    problem = table(A * B)
    problem = Problem(**vars(problem) | {"changes": (TargetChange(10, A * B - C * C, "later", response),)})

    model = finished(problem).model()

    assert model.predict(problem.columns()) == pytest.approx(A * B - C * C, abs=1e-6)


def test_a_long_table_is_fitted_on_a_sample_and_scored_on_every_row():
    inputs = np.random.default_rng(2).uniform(1, 2, (60_000, 2))
    inputs[-7, 0] = 0
    problem = Problem.from_arrays(inputs, np.log(inputs[:, 0] + 1e-3 * (inputs[:, 0] == 0)) * inputs[:, 1])

    model = finished(problem, 3000, sample_rows=256).model()

    expected = Model.scored(model.tree, problem, FitGP().validation_rows(problem))
    assert model.train_r2 == pytest.approx(expected.train_r2) and model.ranges["x1"][0] == 0
    assert np.isfinite(model.predict(problem.columns())).all()


@pytest.mark.parametrize("rows", [3, 5, 8])
def test_a_few_rows_and_constant_inputs_are_no_trouble(rows):
    inputs = np.column_stack([np.zeros(rows), A[:rows], np.full(rows, 7.0)])

    assert finished(Problem.from_arrays(inputs, 2 * A[:rows] + 1), 1500).model().inputs == ("x2",)
    assert finished(Problem.from_arrays(inputs[:, ::2], A[:rows]), 300).model().size == 1


@pytest.mark.parametrize(("functions", "limit"), [(("add", "mul"), 5), (("add", "mul", "sin", "abs"), 20)])
def test_keeps_to_its_functions_and_length(functions, limit):
    search = finished(table(np.exp(A) / (B + 2) + C), 10_000, functions=functions, max_length=limit)

    trees = search.population().to_json()
    assert set().union(*map(tree_functions, trees)) <= set(functions)
    assert max(map(tree_size, trees)) <= limit and search.front()[-1].size <= limit


def test_an_evaluation_limit_replaces_the_default_time_limit():
    assert FitGP().max_seconds == 10 and FitGP(max_evaluations=9).max_seconds is None
    assert FitGP(max_evaluations=9, max_seconds=3).max_seconds == 3
    assert FitGP().changed(max_evaluations=9) == FitGP(max_evaluations=9)


@pytest.mark.parametrize(
    "settings",
    [{"mutation_rate": 0.5}, {"objective": "mse"}, {"functions": ["add", "exp"]}, {"max_length": 2}],
)
def test_refuses_settings_that_it_would_not_honour(settings):
    with pytest.raises(ValidationError) as refusal:
        FitGP(**settings)

    assert refusal.value.errors()[0]["loc"] == tuple(settings)
