"""Each adapter against the real library: the run stays as it was, and is measured on its own outputs."""

import math
import multiprocessing
import operator
import random
from functools import partial

import numpy as np
import pandas as pd
import pytest

from evoscope.client import Client
from evoscope.watch import deap_statistics, watch
from evoscope_engine import Population, Problem
from tests.support.servers import TOKEN, wait_for
from tests.tracking import definitions

ROWS = np.random.default_rng(0).integers(-3, 4, (50, 2)) / 2
X, TEST = ROWS[:40], ROWS[40:]
Y, TEST_Y = (each[:, 0] * each[:, 1] + each[:, 0] for each in (X, TEST))
SIZE = 24


@pytest.fixture
def client(server, tmp_path, monkeypatch):
    monkeypatch.setenv("EVOSCOPE_HOME", str(tmp_path))
    # Other tests leave pools of processes behind, beside which the CPU time is unknown.
    monkeypatch.setattr("multiprocessing.active_children", list)
    with Client(server.url, TOKEN) as made:
        yield made


def check_last_generation(client, run, outputs, lengths, commutative=()):
    wait_for(lambda: client.run(run)["state"] == "finished")
    series, trees = client.series(run), client.get(f"/runs/{run}/population")["trees"]
    expected = definitions.measures(trees, outputs, Y, commutative)
    assert {name: series[name][-1] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert expected["mean_length"] == pytest.approx(np.mean(lengths))
    assert series["generation"] == list(range(4)) and series["cpu_seconds"] == sorted(series["cpu_seconds"])
    return series, trees


def written(tree):
    if isinstance(tree, list):
        return f"{tree[0]}({', '.join(map(written, tree[1:]))})"
    return next(iter(tree)) if isinstance(tree, dict) else f"{tree:.3f}"


def test_gplearn(client):
    from gplearn.genetic import SymbolicRegressor

    def estimator():
        functions = ("add", "sub", "mul", "div", "log", "neg")
        return SymbolicRegressor(
            population_size=SIZE,
            generations=4,
            tournament_size=2,
            function_set=functions,
            feature_names=["a", "b"],
            random_state=np.random.RandomState(1),
        )

    table = pd.DataFrame(X, columns=["a", "b"])
    plain = estimator().fit(table, Y)
    watcher = watch(estimator(), client=client)
    watcher.fit(table, Y, test=(TEST, TEST_Y))

    programs = plain._programs[-1]
    assert list(map(str, watcher._programs[-1])) == list(map(str, programs)) and watcher.verbose == 0
    outputs, lengths = [each.execute(X) for each in programs], [each.length_ for each in programs]
    series, trees = check_last_generation(client, watcher.run_id, outputs, lengths, ("add", "mul"))
    assert list(map(written, trees)) == list(map(str, programs))
    assert series["best_fitness"] == plain.run_details_["best_fitness"]
    assert series["test_r2"][-1] <= 1 and series["founders"][0] == SIZE > series["founders"][-1]


@pytest.mark.parametrize("objectives", [["r2"], ["r2", "length"]])
def test_pyoperon(client, objectives):
    from pyoperon.sklearn import SymbolicRegressor

    def estimator():
        return SymbolicRegressor(population_size=SIZE, generations=3, objectives=objectives, random_state=1)

    plain = estimator().fit(X, Y)
    watcher = watch(estimator(), client=client).fit(X, Y)

    assert watcher.stats_ == plain.stats_ and list(watcher.predict(X)) == list(plain.predict(X))
    own = [each.Genotype for each in plain.individuals_[:SIZE]]
    outputs, lengths = [plain.evaluate_model(tree, X) for tree in own], [tree.Length for tree in own]
    series, trees = check_last_generation(client, watcher.run_id, outputs, lengths, ("add", "mul"))
    assert series["evaluations"] == sorted(series["evaluations"]) and series["evaluations"][0] == SIZE
    # Operon's four operators are ours, so the order of arguments and the weights can be checked.
    ours = Population.from_json(trees, Problem.from_arrays(X, Y)).outputs()
    assert np.isclose(ours, outputs, rtol=1e-3, atol=1e-5, equal_nan=True).mean() > 0.95


def guarded_division(left, right):
    try:
        return left / right
    except ZeroDivisionError:
        return 1


@pytest.mark.parametrize(
    "extra", [(guarded_division, 2), (math.exp, 1), (np.sin, 1)], ids=lambda each: each[0].__name__
)
def test_deap(client, extra):
    from deap import algorithms, base, gp, tools

    pset = gp.PrimitiveSet("model", 2)
    for function, arity in [(operator.add, 2), (operator.mul, 2), (operator.neg, 1), extra]:
        pset.addPrimitive(function, arity)
    pset.addEphemeralConstant("number", partial(random.randint, -1, 1))
    pset.addTerminal(math.pi, "pi")
    pset.renameArguments(ARG0="x")

    class Error(base.Fitness):
        weights = (-1.0,)

    class Individual(gp.PrimitiveTree):
        def __init__(self, nodes):
            super().__init__(nodes)
            self.fitness = Error()

    def outputs(tree):
        function = gp.compile(tree, pset)
        try:
            return np.array([function(*row) for row in X.tolist()], dtype=float)
        except OverflowError:
            return np.full(len(X), np.inf)

    def evolve(statistics):
        random.seed(1)
        history, toolbox = tools.History(), base.Toolbox()
        toolbox.register("evaluate", lambda tree: (np.abs(outputs(tree) - Y).mean(),))
        toolbox.register("select", tools.selTournament, tournsize=2)
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=pset)
        for name in ("mate", "mutate"):
            toolbox.decorate(name, history.decorator)
        population = [Individual(gp.genHalfAndHalf(pset, 1, 3)) for _ in range(SIZE)]
        history.update(population)
        own = tools.Statistics(lambda each: each.fitness.values[0])
        own.register("least", min)
        return algorithms.eaSimple(
            population, toolbox, 0.7, 0.3, 3, stats=statistics(own, history), verbose=False
        )

    plain, logbook = evolve(lambda own, _: own)
    with client.track("DEAP", X, Y) as run:
        watched, watched_logbook = evolve(
            lambda own, history: deap_statistics(run, pset, own, history=history)
        )

    assert list(map(str, watched)) == list(map(str, plain)) and watched_logbook == logbook
    series, _ = check_last_generation(client, run.id, list(map(outputs, plain)), list(map(len, plain)))
    assert series["best_fitness"] == logbook.select("least")
    assert series["founders"][0] == SIZE > series["founders"][-1]


def test_cpu_time_is_unknown_beside_a_pool_that_may_do_the_search(client, monkeypatch):
    monkeypatch.setattr("multiprocessing.active_children", lambda: [multiprocessing.Process()])
    with client.track("Pooled", X, Y) as run:
        run.log([1, 2])

    wait_for(lambda: client.run(run.id)["state"] == "finished")
    assert "cpu_seconds" not in client.series(run.id)


def test_another_estimator_is_refused():
    with pytest.raises(TypeError, match="gplearn or pyoperon"):
        watch(object())
