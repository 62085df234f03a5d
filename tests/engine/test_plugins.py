import json
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from pytest import approx
from typer.testing import CliRunner

from evoscope.cli.plugins import app
from evoscope_engine import (
    ALGORITHMS,
    AlpsGP,
    InputError,
    OffspringSelectionGP,
    PluginError,
    Population,
    Search,
    StandardGP,
    evolve,
    plugins,
    warm_up,
)
from evoscope_engine.algorithms import AnyAlgorithm
from evoscope_engine.operators.selection import SELECTORS, SURVIVALS
from evoscope_engine.operators.variation import MUTATIONS
from evoscope_engine.plugins import contract
from tests.engine import definitions
from tests.engine.definitions import small_problem

EXAMPLE = Path(__file__).parents[2] / "examples" / "lab.py"
PROBLEM = small_problem()
SMALL = StandardGP(population_size=30, generations=4)
HEADER = """
from typing import ClassVar, Literal
import numpy as np
from evoscope_engine import Algorithm, plugins
from evoscope_engine.individuals import Individuals
from evoscope_engine.state import State
"""
ALGORITHM = """
@plugins.algorithm
class Mine(Algorithm):
    title: ClassVar[str] = "Mine"
    kind: Literal["mine"] = "mine"

    def advance(self, state, context):
        population = state.population
        return {}
"""


@pytest.fixture
def write(tmp_path):
    """Load a plug-in from its source, for the length of a test."""
    names = []

    def load(source, name="idea"):
        (path := tmp_path / f"{name}.py").write_text(HEADER + textwrap.dedent(source))
        names.append(name)
        return path, plugins.load([path])

    yield load
    for name in names:
        plugins.unload(name)


@pytest.fixture
def example():
    assert plugins.load([EXAMPLE]) == []
    yield
    plugins.unload("lab")


@pytest.mark.parametrize(
    ("noun", "name"),
    [(each.noun, name) for each in (SELECTORS, MUTATIONS, SURVIVALS, ALGORITHMS) for name in each],
)
def test_what_is_built_in_keeps_the_contract(noun, name):
    assert [fault for _, fault in contract.check(noun, name)] == [None] * 5


def test_the_example_passes_its_check_and_runs(example, capsys):
    result = CliRunner().invoke(app, ["check", str(EXAMPLE)])
    exec(EXAMPLE.read_text("utf-8"), vars(sys.modules["lab"]) | {"__name__": "__main__"})

    assert result.exit_code == 0 and "7 passed, 0 failed" in result.output, result.output
    assert capsys.readouterr().out.count("test R²") == 3


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("return np.random.randint(len(population), size=count)", "same seed, same run"),
        ("population.individuals.quality.sort(); return np.zeros(count, int)", "parents untouched"),
        ("return np.zeros(count)", "runs"),
    ],
)
def test_the_check_names_the_rule_that_is_broken(write, body, rule):
    path, _ = write(f'@plugins.selector("bad")\ndef bad(population, count, random):\n    {body}')

    result = CliRunner().invoke(app, ["check", str(path)])

    assert result.exit_code == 1 and f"FAILED  selector bad\n        {rule}: " in result.output


def test_a_component_has_settings_of_its_own(example):
    algorithm = TypeAdapter(AnyAlgorithm).validate_python({"kind": "sgp", "selector": "best_on_a_few"})
    swept = algorithm.changed(**{"selector.size": 2})
    schema = StandardGP.model_json_schema()["properties"]["selector"]["components"]["best_on_a_few"]

    assert swept.model_dump()["selector"] == {"name": "best_on_a_few", "size": 2, "rows": 20}
    assert swept == StandardGP.model_validate_json(swept.model_dump_json()) != algorithm
    assert schema["description"] == "A tournament that is judged on a few random rows."
    assert schema["settings"]["size"] == {
        "type": "integer",
        "default": 5,
        "title": "Size",
        "description": "Contestants in a tournament.",
    }
    assert StandardGP(selector={"name": "tournament", "size": 3}) == StandardGP(tournament_size=3)
    for bad in ({"size": "many"}, {"size": 10**400}, {"colour": 1}):
        with pytest.raises(ValidationError) as refusal:
            StandardGP(selector={"name": "best_on_a_few", **bad})
        assert refusal.value.errors()[0]["loc"][0] == "selector"


def test_the_profile_names_what_is_really_used(example):
    algorithm = SMALL.changed(
        selector={"name": "best_on_a_few", "rows": 7},
        functions=["add", "softsign"],
        mutation_rate=0,
        extra_measures=["longest"],
    )
    profile = algorithm.profile(3)
    settings = {each.name: each.value for each in profile.settings}

    assert [(each.role, each.name, each.plugin) for each in profile.components] == [
        ("selector", "best_on_a_few", "lab"),
        ("measure", "longest", "lab"),
        ("survival", "generational", None),
        ("function", "softsign", "lab"),
    ]
    assert settings["selector.rows"] == 7 and not {"tournament_size", "mutations"} & settings.keys()
    assert profile.measures["longest"].description == "Nodes in the longest tree."
    assert [plugin.source for plugin in algorithm.plugins()] == [EXAMPLE.read_text("utf-8")]
    assert SMALL.profile().plugins == []


@pytest.mark.parametrize("algorithm", [StandardGP, OffspringSelectionGP, AlpsGP])
def test_plugins_work_in_any_algorithm_and_are_traced(example, algorithm):
    settings = {"selector": "best_on_a_few", "mutations": ["hoist"], "extra_measures": ["longest"]}
    search = Search(PROBLEM, algorithm(population_size=30, generations=6, **settings), 1)

    *_, last = search

    assert last.longest == search.population().lengths().max() and last.hoist_worse >= 0
    # Hoisting makes no node, so all come from the first generation.
    assert {origin["operator"] for origin in search.ancestry()["origins"]} == {"random"}


def test_a_mutation_that_grows_too_large_is_dropped(write):
    write('plugins.mutation("halve")(lambda tree, random: ("mul", random.choice([2, 3]), tree))')
    algorithm = SMALL.changed(mutations=["halve"], mutation_rate=1, crossover_rate=0, max_length=9, elites=0)
    search = Search(PROBLEM, algorithm.changed(generations=10), 1)

    *_, last = search

    assert set(search.population().lengths()) <= {8, 9} and np.isnan(last.halve_equal)


@pytest.mark.parametrize("objective", ["r2", "mse"])
def test_errors_are_each_trees_after_its_scaling(objective):
    search = Search(PROBLEM, SMALL.changed(objective=objective, generations=0), 1)
    search.step()
    population, y = Population.from_checkpoint(search.checkpoint(), PROBLEM), PROBLEM.y[:45]

    for tree, errors in zip(population.to_json(), population.errors(), strict=True):
        output = definitions.output(tree, PROBLEM)
        if (status := definitions.status(output)) == "invalid":
            assert np.isinf(errors).all()
            continue
        if objective == "r2":
            standard = (output - output.mean()) / (output.std() or 1)
            output = np.polyval(np.polyfit(standard, y, 1), standard) if status == "varying" else y.mean()
        assert errors == approx(np.abs(output - y), rel=1e-4, abs=1e-4)
    for rows, places in (([7, 2], [7, 2]), (3, [3]), (slice(1, 3), [1, 2]), (range(2), [0, 1]), ([], [])):
        assert population.errors(rows).tolist() == population.errors()[:, places].tolist()


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ('plugins.selector("bad")(lambda p, n, r: 1 / 0)', {"selector": "bad"}, r"(?s)ZeroDivision.*idea.py"),
        ('plugins.selector("bad")(lambda p, n, r: exit(3))', {"selector": "bad"}, "SystemExit"),
        ('plugins.selector("bad")(lambda p, n, r: [len(p)] * n)', {"selector": "bad"}, "out of range"),
        ('plugins.selector("bad")(lambda p, n, r: [-1] * n)', {"selector": "bad"}, "out of range"),
        ('plugins.survival("bad")(lambda p, n, r: [0])', {"survival": "bad"}, "30 whole numbers"),
        ('plugins.mutation("bad")(lambda t, r: ["add", t])', {"mutations": ["bad"]}, "2 argument"),
        ('plugins.mutation("bad")(lambda t, r: {"z": 1})', {"mutations": ["bad"]}, "not an input"),
        ('plugins.mutation("bad")(lambda t, r: None)', {"mutations": ["bad"]}, "return a tree"),
        ('plugins.measure("bad")(lambda p: p.lengths())', {"extra_measures": ["bad"]}, "one number"),
    ],
)
def test_a_faulty_component_fails_by_name(write, source, settings, message):
    write(source)

    with pytest.raises(PluginError, match=message) as failure:
        list(evolve(PROBLEM, SMALL.changed(**settings), 1))

    assert " bad of the plug-in idea failed. " in str(failure.value)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("context.breed(population.forest, np.array([[10**9, 0]]))", "out of range"),
        ("context.breed(population.forest, np.array([[-1, 0]]))", "out of range"),
        ("self.score(population.forest._replace(sizes=population.forest.sizes + 9), context)", "whole trees"),
        ("self.score(population.forest._replace(symbols=population.forest.symbols + 9), context)", "whole"),
        ("Individuals.join([population, population.with_traits(age=population.quality)])", "trait 'age'"),
        ("State(population.with_traits(note=np.array([{}] * len(population))))", "Python objects"),
        ("State(population.with_traits(note=np.zeros(3)))", "one entry for each tree"),
        ("State(population, {'notes': {'a': 1}})", "Python objects"),
        ("population", "is a State"),
    ],
)
def test_a_faulty_algorithm_fails_by_name(write, step, message):
    write(ALGORITHM.format(step))

    with pytest.raises(PluginError, match=f"The algorithm mine of the plug-in idea failed.*{message}"):
        list(evolve(PROBLEM, ALGORITHMS["mine"](population_size=30), 1))


def test_an_algorithm_on_bare_arrays_has_selectors_and_ancestry(write, example):
    breed = "context.breed(population.best(30).forest, context.select(population.quality, 30))"
    write(ALGORITHM.format(f"State(context.tally(self.score({breed}, context)))"))
    search = Search(PROBLEM, ALGORITHMS["mine"](population_size=30, generations=9, selector="best_on_a_few"))

    assert list(search)[-1].founders < 15
    assert search.ancestry()["steps"][0]["generation"] == 0


def test_the_callers_own_exception_is_not_blamed_on_a_plugin(example):
    def lost():
        raise ConnectionError

    search = Search(PROBLEM, SMALL.changed(selector="best_on_a_few"), 1)
    search.step()

    with pytest.raises(ConnectionError):
        search.step(lost)
    assert search.step().generation == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def broken(:", "SyntaxError"),
        ('plugins.function("half", "a / 2")\nraise SystemExit(1)', "SystemExit"),
        ('plugins.function("half", "a / 2")\nplugins.function("add", "a")', "add"),
        ('plugins.selector("tournament")(lambda p, n, r: 0)', "already built in"),
        ('plugins.selector("short")(lambda p: 0)', "must take (population, count, random)"),
        ('plugins.measure("mean_length")(lambda p: 0)', "built-in series"),
        ("@plugins.selector\ndef unnamed(p, n, r): ...", "Give the selector a name"),
        ("", "adds nothing"),
    ],
)
def test_a_file_that_fails_to_load_is_listed_and_leaves_nothing(write, source, message):
    path, [failure] = write(source)

    assert (failure.name, failure.location) == ("idea", str(path)) and message in failure.error
    assert plugins.loaded() == [] and "idea" not in sys.modules


def test_files_packages_and_imports_give_the_same_plugin(tmp_path, monkeypatch):
    (file := tmp_path / "packaged.py").write_bytes(HEADER.encode() + b'\r\nplugins.function("half", "a / 2")')
    (info := tmp_path / "packaged-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: packaged\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[evoscope.plugins]\nmine = packaged\n")
    with monkeypatch.context() as patch:
        patch.setenv("EVOSCOPE_PLUGINS", str(file))
        assert plugins.load() == plugins.load([file]) == []
    from_file = plugins.loaded()
    plugins.unload("packaged")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert plugins.load([file]) == []
        assert plugins.loaded() == from_file and from_file[0].provides == {"function": ["half"]}
    finally:
        plugins.unload("packaged")
        del sys.modules["packaged"]


def test_a_plugin_does_not_shadow_a_module(write):
    assert write('plugins.function("half", "a / 2")', name="json")[1] == []
    assert sys.modules["json"] is json


def test_a_checkpoint_opens_when_its_plugin_is_gone(write):
    write('plugins.function("squash", "a / (2 + abs(a))")')
    search = Search(PROBLEM, SMALL.changed(functions=["add", "squash"]), 1)
    list(search)
    outputs, checkpoint = search.population().outputs(), search.checkpoint()
    plugins.unload("idea")

    assert np.array_equal(Population.from_checkpoint(checkpoint, PROBLEM).outputs(), outputs)
    with pytest.raises(InputError, match="plug-in"):
        Search.resume(PROBLEM, SMALL, checkpoint).ancestry()


@pytest.mark.parametrize("slow", ["selector", "measure"])
def test_the_time_limit_cuts_a_long_generation_short(write, slow, monkeypatch):
    monkeypatch.setattr("evoscope_engine.search.search.GRACE_SECONDS", 0.01)
    write(
        """
        def endless(population, *_):
            while population.generation > 0:
                population.pause()
            return 0
        plugins.selector("endless")(endless)
        plugins.measure("endless")(endless)
        """
    )
    settings = {"selector": "endless"} if slow == "selector" else {"extra_measures": ["endless"]}
    search = Search(PROBLEM, SMALL.changed(max_seconds=0.1, **settings), 1)

    assert len(list(search)) == 1
    assert search.stop_reason == "Reached the time limit of 0.1 s. Generation 1 was not finished."


def test_the_warm_up_runs_no_plugin(write):
    path, _ = write(ALGORITHM.format("open(__file__ + '.ran', 'w').close()"))

    warm_up.__wrapped__()

    assert not path.with_suffix(".py.ran").exists()
