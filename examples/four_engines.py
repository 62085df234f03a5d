"""DEAP, gplearn, Operon and Evoscope on Poly-10 over five seeds, in one experiment.

pip install deap gplearn pyoperon
EVOSCOPE_URL=http://127.0.0.1:8000 EVOSCOPE_TOKEN=... python four_engines.py

Without those two variables, it works on the store that `evoscope serve` shows.
"""

import argparse
import operator
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from deap import algorithms, base, gp, tools
from gplearn.genetic import SymbolicRegressor as Gplearn
from pyoperon.sklearn import SymbolicRegressor as Operon

from evoscope.client import Client
from evoscope.watch import deap_statistics, watch
from evoscope_engine import Problem

EXPERIMENT = "Four engines on Poly-10"
POLY10 = Problem.builtin("poly10")
X, TEST_X = np.split(POLY10.X, [POLY10.train_rows])
Y, TEST_Y = np.split(POLY10.y, [POLY10.train_rows])


def run_evoscope(seeds: list[int], size: int, generations: int) -> None:
    """`evoscope run` goes to the same place as the tracked runs, with or without a server."""
    design = f"""
        name = "{EXPERIMENT}"
        seeds = {seeds}
        problems = [{{ builtin = "poly10" }}]

        [[algorithms]]
        kind = "sgp"
        label = "Evoscope"
        population_size = {size}
        generations = {generations}
        functions = ["add", "sub", "mul", "div"]
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "experiment.toml")
        file.write_text(design)
        subprocess.run([sys.executable, "-m", "evoscope", "run", file], check=True)


def run_gplearn(seed: int, size: int, generations: int) -> None:
    # gplearn counts the first population as a generation.
    estimator = Gplearn(
        population_size=size, generations=generations + 1, tournament_size=5, random_state=seed
    )
    watch(estimator, experiment=EXPERIMENT).fit(X, Y, test=(TEST_X, TEST_Y))


def run_operon(seed: int, size: int, generations: int) -> None:
    estimator = Operon(population_size=size, generations=generations, random_state=seed)
    watch(estimator, experiment=EXPERIMENT).fit(X, Y, test=(TEST_X, TEST_Y))


class Quality(base.Fitness):
    weights = (1.0,)


class Individual(gp.PrimitiveTree):
    def __init__(self, nodes: list[gp.Primitive]) -> None:
        super().__init__(nodes)
        self.fitness = Quality()


def run_deap(seed: int, size: int, generations: int) -> None:
    pset = gp.PrimitiveSet("model", X.shape[1])
    for name, function in {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}.items():
        pset.addPrimitive(function, 2, name)
    pset.addEphemeralConstant("constant", partial(random.uniform, -1, 1))
    evaluations = 0

    def quality(tree: Individual) -> tuple[float]:
        nonlocal evaluations
        evaluations += 1
        output = np.broadcast_to(gp.compile(tree, pset)(*X.T), Y.shape)
        return (float(np.nan_to_num(np.corrcoef(output, Y)[0, 1] ** 2, posinf=0)),)

    history, toolbox = tools.History(), base.Toolbox()
    toolbox.register("evaluate", quality)
    toolbox.register("select", tools.selTournament, tournsize=5)
    toolbox.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=2), pset=pset)
    for name in ("mate", "mutate"):
        limits = gp.staticLimit(len, 50), gp.staticLimit(operator.attrgetter("height"), 9)
        toolbox.decorate(name, *limits, history.decorator)
    random.seed(seed)
    population = [Individual(gp.genHalfAndHalf(pset, 1, 4)) for _ in range(size)]
    history.update(population)

    rows = {"X": POLY10.X, "y": POLY10.y, "train_rows": POLY10.train_rows}
    with (
        Client().track("DEAP", **rows, seed=seed, experiment=EXPERIMENT, commutative=["add", "mul"]) as run,
        np.errstate(all="ignore"),
    ):
        statistics = deap_statistics(run, pset, history=history, evaluations=lambda: evaluations)
        algorithms.eaSimple(population, toolbox, 0.9, 0.25, generations, stats=statistics, verbose=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--population", type=int, default=300)
    parser.add_argument("--generations", type=int, default=30)
    options = parser.parse_args()
    seeds = list(range(1, options.seeds + 1))
    run_evoscope(seeds, options.population, options.generations)
    for seed in seeds:
        for run_engine in (run_deap, run_gplearn, run_operon):
            run_engine(seed, options.population, options.generations)
    print(f"Open “{EXPERIMENT}” in the dashboard.")
