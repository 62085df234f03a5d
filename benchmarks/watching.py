"""What watching costs DEAP, gplearn and pyoperon on Tower: python benchmarks/watching.py

Each engine runs plain and watched, with the same seed, against a server that this script starts. "Search" is
the wall time until the engine's last generation, and "stored" until the server has it all.
"""

import argparse
import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

import engine_rivals as rivals
import numpy as np
from deap import gp
from gplearn.genetic import SymbolicRegressor as Gplearn
from pyoperon.sklearn import SymbolicRegressor as Operon

from evoscope.client import Client
from evoscope.watch import deap_statistics, watch
from evoscope_engine import Problem

TOWER = Problem.builtin("tower")
X, Y = rivals.training(TOWER)


@contextmanager
def server() -> Iterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"EVOSCOPE_HOME": home, "EVOSCOPE_TOKEN": secrets.token_hex(16)}
        command = [
            sys.executable,
            "-m",
            "evoscope",
            "serve",
            "--no-browser",
            "--workers",
            "0",
            "--port",
            str(port),
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                client = Client(f"http://127.0.0.1:{port}")
                with client.track("Warming up", X, Y) as run:
                    run.log([1, 2])
                yield client
            finally:
                process.terminate()


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def estimator_times(make: Callable[[], object], client: Client) -> tuple[float, float, float]:
    plain = seconds(lambda: make().fit(X, Y))
    estimator, searching = make(), []
    fit = estimator.fit
    with patch.object(estimator, "fit", lambda *rows: searching.append(seconds(lambda: fit(*rows)))):
        stored = seconds(lambda: watch(estimator, client=client).fit(X, Y))
    return plain, searching[0], stored


def deap_times(seed: int, generations: int, client: Client) -> tuple[float, float, float]:
    """DEAP keeps no outputs, so its plain run here evaluates every tree once more."""
    columns, searching = np.ascontiguousarray(X.T), []

    class OneMoreEvaluation:
        fields = []

        def __init__(self, pset: gp.PrimitiveSet) -> None:
            self.pset = pset

        def compile(self, population: list) -> dict:
            for tree in population:
                gp.compile(tree, self.pset)(*columns)
            return {}

    def run_with(make_statistics: Callable[[gp.PrimitiveSet], object]) -> None:
        searching.append(seconds(lambda: rivals.deap(TOWER, seed, generations, make_statistics)))

    def watched() -> None:
        with client.track("DEAP", X, Y) as run:
            run_with(lambda pset: deap_statistics(run, pset))

    run_with(OneMoreEvaluation)
    stored = seconds(watched)
    return *searching, stored


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--generations", type=int, default=30)
    parser.add_argument("--only", nargs="+", help="Names of rows; default: all.")
    options = parser.parse_args()
    size = {"population_size": rivals.POPULATION, "generations": options.generations}
    print("| Engine | Plain, s | Search | Until stored |\n|---|---|---|---|")
    with server() as client:
        engines = {
            "gplearn": lambda seed: estimator_times(lambda: Gplearn(**size, random_state=seed), client),
            "pyoperon": lambda seed: estimator_times(lambda: Operon(**size, random_state=seed), client),
            "pyoperon, fitting constants": lambda seed: estimator_times(
                lambda: Operon(**size, optimizer_iterations=5, random_state=seed), client
            ),
            "DEAP": lambda seed: deap_times(seed, options.generations, client),
        }
        for name in options.only or engines:
            times = [engines[name](seed) for seed in range(1, options.seeds + 1)]
            plain = statistics.median(each[0] for each in times)
            search, stored = (
                statistics.median(each[part] / each[0] - 1 for each in times) for part in (1, 2)
            )
            print(f"| {name} | {plain:.1f} | {search:+.0%} | {stored:+.0%} |")


if __name__ == "__main__":
    main()
