"""A seed gives the same run on any processor and on any number of threads."""

import json
import os
import platform
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from evoscope_engine import Population, Search, StandardGP
from evoscope_engine.kernels.compiler import search_clock
from evoscope_engine.measures import correlations, similarity
from evoscope_engine.scoring import evaluation, threads
from evoscope_engine.scoring.evaluation import Evaluator, subtree_graph
from evoscope_engine.scoring.threads import cores, spread
from tests.engine.definitions import small_problem

RUNS = """
import hashlib, json
import numpy as np
from evoscope_engine import Problem, Search
from evoscope_engine.algorithms import ALGORITHMS
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.version import processor

X = np.random.default_rng(0).uniform(0.5, 2, (60, 3))
problem = Problem.from_arrays(X, X[:, 0] / (1 + X[:, 1] * X[:, 1]) + np.sqrt(X[:, 2]) + X[::-1, 0] / 50)
algorithms = {kind: algorithm(population_size=80, generations=8) for kind, algorithm in ALGORITHMS.items()}
algorithms["fit"] = algorithms["fit"].changed(max_seconds=None, max_evaluations=4000)
algorithms["every function"] = algorithms["sgp"].changed(functions=list(FUNCTIONS), constant_iterations=2)
algorithms["lexicase"] = algorithms["sgp"].changed(selector="lexicase")
algorithms["by similarity"] = algorithms["nsga2"].changed(second_objective="phenotypic_similarity")
runs = {}
for name, algorithm in algorithms.items():
    search = Search(problem, algorithm, 1)
    series = [{**record.measures, "cpu_seconds": 0} for record in search]
    parts = {"series": series, "trees": search.population().to_json(), "model": search.model().tree}
    runs |= {f"{name}: {part}": hashlib.sha256(repr(own).encode()).hexdigest() for part, own in parts.items()}
print(json.dumps([processor(), runs]))
"""
# Our kernels, NumPy, OpenBLAS and glibc each choose code for the processor. This takes their plainest.
PLAINEST = {
    "NUMBA_CPU_NAME": "generic",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Nehalem",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX512F",
}


def runs_under(environment):
    result = subprocess.run([sys.executable, "-c", RUNS], env=os.environ | environment, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)


@pytest.mark.thorough
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names features of x86")
def test_every_algorithm_gives_the_same_run_on_the_plainest_processor():
    (_, here), (other, there) = runs_under({}), runs_under(PLAINEST)

    assert other.endswith("generic")
    assert [name for name in here if here[name] != there[name]] == []


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(evaluation, "WORK_PER_PART", 300_000)
    monkeypatch.setattr(correlations, "WORK_PER_PART", 5_000_000)


@pytest.mark.parametrize("objective", ["r2", "mse"])
def test_the_number_of_threads_changes_nothing(objective, small_parts):
    problem, runs = small_problem(6001, 6001), []
    for count in (1, 2, 5):
        with cores(count):
            search = Search(problem, StandardGP(population_size=80, generations=3, objective=objective), 1)
            series = [record.measures | {"cpu_seconds": 0} for record in search]
        runs.append((repr(series), search.population().quality().tobytes()))

    assert runs[0] == runs[1] == runs[2]


def test_other_threads_time_is_charged_to_the_search():
    def busy(part):
        began = time.thread_time()
        while time.thread_time() - began < 0.01:
            pass
        return part, threading.get_ident()

    began = search_clock()
    with cores(2):
        parts, workers = zip(*spread(busy, range(6)), strict=True)

    assert search_clock() - began >= 0.06
    assert parts == tuple(range(6)) and threading.get_ident() not in workers


@pytest.mark.parametrize(
    ("runnable", "quota", "expected"),
    [(1, "max", 4), (3, "max", 2), (4, "max", 1), (30, "max", 1), (1, 250, 2), (2, 250, 1), (1, 50, 1)],
)
def test_only_idle_cores_are_taken(runnable, quota, expected, monkeypatch, tmp_path):
    for name, text in {"LOAD": f"0.5 0.5 0.5 {runnable}/300 12345", "QUOTA": f"{quota} 100"}.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setattr(threads, name, tmp_path / name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3}, raising=False)

    assert threads.idle_cores() == expected


def test_a_core_that_falls_idle_joins_in(monkeypatch):
    monkeypatch.setattr(threads, "idle_cores", iter([1, 1, 2]).__next__)

    parts, workers = zip(*spread(lambda part: (part, threading.get_ident()), range(6)), strict=True)

    assert parts == tuple(range(6))
    assert [each == threading.get_ident() for each in workers] == [True] * 2 + [False] * 4


@pytest.mark.parametrize(("rows", "count"), [(50, 1), (6000, 1), (6000, 2)])
def test_measuring_can_be_given_up_and_leaves_no_thread(rows, count, small_parts):
    problem = small_problem(rows, rows)
    trees = [["add", {"x1": 1.0}, {"x2": weight}] for weight in np.linspace(1, 2, 300)]
    forest, evaluator = (
        Population.from_json(trees, problem).individuals.forest,
        Evaluator(problem.X, problem.y),
    )
    scored, before, callers = evaluator.score(forest), threading.active_count(), []

    def pause():
        callers.append(threading.get_ident())
        if len(callers) == 2:
            raise KeyboardInterrupt

    with cores(count), pytest.raises(KeyboardInterrupt):
        similarity.phenotypic_means(scored, subtree_graph(forest), evaluator, pause=pause)

    assert set(callers) == {threading.get_ident()}
    assert threading.active_count() == before
