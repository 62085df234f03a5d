import pytest

from evoscope.experiments.spec import ExperimentSpec
from evoscope.experiments.variants import changed, variants_of
from evoscope_engine import ALGORITHMS, AlpsGP, FitGP, InputError, Search, StandardGP
from evoscope_engine.algorithms import stored_algorithm
from tests.engine.definitions import small_problem, untimed
from tests.engine.test_plugins import example  # noqa: F401

LATER = {"builtin": "poly10", "schedule": [{"generation": 150, "formula": "x1"}]}


def variants(*algorithms, problem=None, **sweep):
    problems = [problem or {"builtin": "poly10"}]
    return variants_of(ExperimentSpec(problems=problems, algorithms=algorithms, sweep=sweep))


def refused(*algorithms, **more):
    with pytest.raises(InputError) as refusal:
        variants(*algorithms, **more)
    return refusal.value.field


IDLE = [
    ("alps", {}, "tournament_size", 2),
    ("sgp", {}, "rank_pressure", 2),
    ("sgp", {"mutation_rate": 0}, "mutations", ["subtree"]),
    ("sgp", {"mutations": ["subtree"]}, "shake_deviation", 9),
    ("sgp", {"crossover_rate": 0}, "function_cut_probability", 0.1),
    ("sgp", {"fixed_constants": [1]}, "constant_max", 3),
    ("sgp", {"weighted_variables": False}, "weight_mean", 3),
    ("sgp", {}, "min_initial_depth", 4),
    ("sgp", {}, "max_initial_depth", 3),
    ("sgp", {"survival": "plus"}, "elites", 4),
    ("sgp", {"mutants": 19}, "crossover_rate", 0.5),
    ("osgp", {"success_ratio": 0}, "comparison_factor", 0.5),
    ("osgp", {"success_ratio": 0}, "max_selection_pressure", 2),
    ("alps", {"age_gap": 2, "age_limits": [2, 5]}, "max_layers", 2),
    ("alps", {"age_gap": 2, "max_layers": 3}, "ageing_scheme", "linear"),
    ("alps", {"age_gap": 2, "replacement": "plus"}, "elites", 4),
]


@pytest.mark.parametrize(("kind", "others", "name", "value"), IDLE)
def test_a_setting_that_changes_no_run_is_refused_by_its_field(kind, others, name, value):
    algorithm = ALGORITHMS[kind](population_size=20, generations=8, similarity_every=0, **others)
    runs = [
        untimed(Search(small_problem(), each, 1)) for each in (algorithm, algorithm.changed(**{name: value}))
    ]

    assert runs[0] == runs[1]
    assert refused(algorithm.changed(**{name: value})) == f"algorithms.0.{name}"
    assert refused(algorithm, **{name: [value]}) == f"sweep.{name}"
    with pytest.raises(InputError, match="no effect") as refusal:
        changed(algorithm, {name: value}, "settings")
    assert refusal.value.field == f"settings.{name}"


@pytest.mark.parametrize(
    ("algorithm", "name", "values"),
    [
        (StandardGP(max_depth=4), "max_length", [20, 50]),
        (StandardGP(max_length=9), "max_depth", [10, 20]),
        (StandardGP(), "functions", [["add", "mul"], ["mul", "add"]]),
        (StandardGP(), "selector.pressure", [2, 3]),
        (StandardGP(), "label", ["a", "b"]),
        (AlpsGP(generations=30), "max_layers", [4, 5]),
        (AlpsGP(generations=10), "age_gap", [20, 40]),
    ],
)
def test_a_sweep_whose_values_all_give_one_run_is_refused(algorithm, name, values):
    assert refused(algorithm, **{name: values}) == f"sweep.{name}"


def test_a_setting_with_an_effect_somewhere_is_accepted_and_labelled_truly():
    found = variants(AlpsGP(), selector=["tournament", "rank"], tournament_size=[2, 5])

    assert [variant.label for variant in found][1:3] == [
        "ALPS, selector tournament, tournament size 5",
        "ALPS, selector rank, tournament size 2 (no effect)",
    ]
    assert refused(StandardGP(), AlpsGP(), tournament_size=[2, 5]) == "sweep.tournament_size"
    assert len(variants(StandardGP().model_dump() | {"selector": "rank"})) == 1


@pytest.mark.usefixtures("example")
def test_a_components_settings_are_swept_by_dotted_names():
    found = variants(
        StandardGP(label="Ours"), StandardGP(selector="best_on_a_few"), **{"selector.size": [2, 5]}
    )

    assert [(variant.label, variant.swept) for variant in found][1:3] == [
        ("Ours, selector size 5", {"selector.size": 5}),
        ("Standard GP, selector best_on_a_few, selector size 2", {"selector.size": 2}),
    ]
    assert (found[0].algorithm.tournament_size, found[2].algorithm.flat_settings()["selector.size"]) == (2, 2)
    assert (
        refused(StandardGP(selector="best_on_a_few"), **{"selector.size": ["many"]}) == "sweep.selector.size"
    )
    rivals = [StandardGP(selector={"name": "best_on_a_few", "rows": rows}) for rows in (5, 9)]
    assert variants(*rivals)[1].label == "Standard GP, selector rows 9"


@pytest.mark.parametrize("limit", [{"generations": 50}, {"max_evaluations": 20_000}])
@pytest.mark.parametrize("kind", [kind for kind in ALGORITHMS if kind != "fit"])
def test_a_change_of_target_that_no_run_reaches_is_refused(kind, limit):
    assert refused(ALGORITHMS[kind](**limit), problem=LATER) == "problems.0.schedule.0.generation"
    assert variants(StandardGP(), problem=LATER, generations=[50, 150])


def test_changing_a_setting_equals_giving_it():
    assert FitGP().changed(max_evaluations=9) == FitGP(max_evaluations=9)


def test_stored_settings_beyond_todays_bounds_still_open():
    assert stored_algorithm({"kind": "sgp", "similarity_every": 10**400}).similarity_every == 10**9
