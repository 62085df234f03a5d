from typing import ClassVar, Literal

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from pytest import approx

from evoscope_engine import Algorithm, AlpsGP, OffspringSelectionGP, Problem, Search, StandardGP, evolve
from evoscope_engine.algorithms import ALGORITHMS, AnyAlgorithm, offspring_selection
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.selection import SELECTOR_NAMES
from evoscope_engine.state import State
from tests.engine.definitions import small_problem, untimed

PROBLEM = small_problem()


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_every_setting_is_flat_and_documented(kind):
    algorithm = TypeAdapter(AnyAlgorithm).validate_python({"kind": kind})
    schema = algorithm.model_json_schema()

    assert algorithm.title and algorithm.summary and "$defs" not in schema
    assert algorithm == type(algorithm).model_validate_json(algorithm.model_dump_json())
    for name, field in schema["properties"].items():
        assert name == "kind" or (field["title"] and field["description"] and field["group"])
    assert algorithm.memory_bytes(100, 2) < algorithm.memory_bytes(1_000_000, 20) < 2e9
    assert 0 < algorithm.estimated_seconds(100, 2) <= algorithm.estimated_seconds(10_000, 2)


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_every_number_is_bounded(kind):
    def unbounded(schema):
        numeric = schema.get("type") in ("integer", "number")
        bounds = {"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} & schema.keys()
        inner = [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]
        return (numeric and len(bounds) < 2) or any(map(unbounded, inner))

    properties = ALGORITHMS[kind].model_json_schema()["properties"]

    assert [name for name, schema in properties.items() if unbounded(schema)] == []


@pytest.mark.parametrize(
    "settings",
    [
        {"population_size": 1},
        {"elites": 300},
        {"mutants": 300},
        {"mutation_rate": float("nan")},
        {"constant_max": -30},
        {"max_initial_depth": 1},
        {"target_quality": 1.5},
        {"functions": ["add", "add"]},
        {"functions": ["sinh"]},
        {"functions": []},
        {"age_limits": [20, 20]},
        {"age_limits": [50]},
        {"similarity_every": 10**400},
        {"snapshot_every": 10**400},
        {"max_seconds": 1e300},
        {"selector": "best"},
        {"selector": {"name": "rank", "size": 3}},
        {"label": "two\nlines"},
        {"colour": "red"},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(ValidationError) as refusal:
        TypeAdapter(AnyAlgorithm).validate_python({"kind": "alps", **settings})

    assert refusal.value.errors()[0]["loc"][:1] == (*settings,)


@pytest.mark.parametrize("objective", ["r2", "mse"])
@pytest.mark.parametrize("selector", SELECTOR_NAMES)
@pytest.mark.parametrize("algorithm", [StandardGP, OffspringSelectionGP, AlpsGP])
def test_any_selector_improves_any_algorithm(algorithm, selector, objective):
    settings = algorithm(population_size=80, generations=10, selector=selector, objective=objective)
    records = list(evolve(PROBLEM, settings, 3, similarity=False))
    best = [record.best_quality for record in records]

    assert best == sorted(best) and best[-1] > best[0]
    assert np.isfinite([record.mean_quality for record in records]).all()


def test_standard_gp_settles_at_the_published_level_of_similarity():
    algorithm = StandardGP(generations=200, similarity_every=10)
    runs = [list(evolve(Problem.builtin("poly10"), algorithm, seed))[100::10] for seed in (1, 2, 3)]

    assert 0.30 < np.mean([record.genotypic_similarity for run in runs for record in run]) < 0.42
    assert runs[0][-1].evaluations == 500 + 200 * 499


@pytest.mark.parametrize("success_ratio", [1, 0.6])
def test_offspring_selection_does_not_depend_on_its_batches(success_ratio, monkeypatch):
    algorithm = OffspringSelectionGP(
        population_size=30, generations=6, success_ratio=success_ratio, mutants=3
    )
    batched = untimed(evolve(PROBLEM, algorithm, 1))
    monkeypatch.setattr(offspring_selection, "MAX_BATCH", 1)

    assert untimed(evolve(PROBLEM, algorithm, 1)) == batched


def test_strict_offspring_selection_raises_the_worst_until_pressure_stops_it():
    search = Search(PROBLEM, OffspringSelectionGP(population_size=40, max_selection_pressure=60), 1)
    records, worst = [], []
    for record in search:
        assert search.progress == approx(
            np.nanmax([0, *(r.selection_pressure for r in [*records, record])]) / 60
        )
        records.append(record)
        worst.append(search.population().quality().min())
    pressures = np.array([record.selection_pressure for record in records[1:]])

    assert (np.diff(worst) > 0).all()
    assert np.diff([record.evaluations for record in records]) == approx(40 * pressures)
    assert 1 < pressures.min() < pressures.max() <= 60
    assert search.stop_reason == "Selection pressure reached 60."
    assert search.generation == records[-1].generation and search.snapshot_due and search.progress == 1


def test_milder_offspring_selection_needs_less_pressure():
    def pressure(**settings):
        return list(evolve(PROBLEM, OffspringSelectionGP(generations=1, **settings), 1))[1].selection_pressure

    assert (
        pressure(success_ratio=0)
        == 1
        < pressure(comparison_factor=0)
        < pressure(comparison_factor=0.5)
        < pressure()
    )


def test_alps_counts_evaluations_as_heuristiclab_does():
    algorithm = AlpsGP(
        population_size=100, age_gap=15, ageing_scheme="polynomial", max_layers=8, generations=500
    )

    *_, last = evolve(PROBLEM, algorithm, 1, similarity=False)

    assert last.evaluations == 265_855
    assert len(last.layers) == 7


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        ({}, [20, 40, 80, 160]),
        ({"ageing_scheme": "linear", "age_gap": 1}, [1, 2, 3, 4]),
        ({"ageing_scheme": "fibonacci", "age_gap": 1, "max_layers": 6}, [1, 2, 3, 5, 8]),
        ({"ageing_scheme": "polynomial", "age_gap": 1, "max_layers": 8}, [1, 2, 4, 9, 16, 25, 36]),
        ({"max_layers": 2}, [20]),
        ({"age_limits": [7, 90]}, [7, 90]),
    ],
)
def test_age_limits(settings, limits):
    assert AlpsGP(**settings).limits() == limits


@pytest.mark.parametrize("replacement", ["comma", "plus"])
@pytest.mark.parametrize("inheritance", ["older", "younger", "average"])
def test_alps_keeps_its_layers_in_order(inheritance, replacement):
    algorithm = AlpsGP(
        population_size=12, age_gap=3, generations=40, age_inheritance=inheritance, replacement=replacement
    )
    search, limits = Search(PROBLEM, algorithm, 1), np.array([3, 6, 12, 24, np.inf])
    for record in search:
        population, generation = search.population(), record.generation
        sizes = np.bincount(population.layer, minlength=len(record.layers))

        assert len(record.layers) == 1 + np.count_nonzero(limits <= generation)
        assert [layer["size"] for layer in record.layers.values()] == sizes.tolist() and sizes.max() <= 12
        assert (population.age <= np.minimum(limits[population.layer], generation)).all()
        assert record.reseeded == (generation > 0 and generation % 3 == 0)
        assert not record.reseeded or (record.layers[0]["mean_age"], sizes[0]) == (0, 12)
        assert [np.isnan(own["genotypic_similarity"]) for own in record.layers.values()] == list(sizes < 2)


def test_younger_inheritance_keeps_a_population_younger():
    def age(rule):
        algorithm = AlpsGP(population_size=50, age_gap=5, generations=39, age_inheritance=rule)
        return list(evolve(PROBLEM, algorithm, 1, similarity=False))[-1].mean_age

    assert age("younger") < age("average") < age("older")


def test_alps_also_keeps_the_generation_before_a_snapshot():
    search = Search(PROBLEM, AlpsGP(population_size=10, generations=23, snapshot_every=10), 1)

    assert [record.generation for record in search if search.snapshot_due] == [0, 9, 10, 19, 20, 23]


class RandomSearch(Algorithm):
    title: ClassVar[str] = "Random search"
    summary: ClassVar[str] = "Draws a new population each time, and collects the winners."
    kind: Literal["random"] = "random"

    def advance(self, state, context):
        population = self.newcomers(self.population_size, context)
        winners = Individuals.join([*state.archives.values(), population.best()])
        return State(population, {"rounds": state.arrays.get("rounds", 0) + np.ones(2)}, {"winners": winners})

    def measures(self, state, context):
        return {
            "rounds": float(np.sum(state.arrays.get("rounds", 0))),
            "winners": len(state.archives.get("winners", ())),
        }


def test_a_new_algorithm_needs_only_its_step():
    whole = list(evolve(PROBLEM, RandomSearch(population_size=10, generations=6), 1))
    search = Search(PROBLEM, RandomSearch(population_size=10, generations=3), 1)
    first = list(search)

    rest = list(Search.resume(PROBLEM, search.algorithm.changed(generations=6), search.checkpoint()))

    assert untimed(first + rest) == untimed(whole)
    assert (rest[-1].rounds, rest[-1].winners) == (12, 6)
