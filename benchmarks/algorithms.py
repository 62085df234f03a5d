"""What the algorithms cost beside standard GP and their peers, and how the preset comes out.

python benchmarks/algorithms.py speed [lexicase] [nsga2] [evaluation] [poly10] [tower]
python benchmarks/algorithms.py table [SEEDS]

All times are CPU times on one thread, without measuring similarity.
"""

import random
import sys
import time
from functools import partial
from statistics import median
from types import SimpleNamespace

import engine_rivals
import numpy as np

from evoscope.experiments.presets import PRESETS
from evoscope_engine import ALGORITHMS, Nsga2GP, Problem, Search, StandardGP
from evoscope_engine.algorithms import stored_algorithm
from evoscope_engine.algorithms.context import Context
from evoscope_engine.scoring.threads import cores

PROBLEMS = ("poly10", "tower")
SEEDS = (1, 2, 3)


def seconds_of(work) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def cost(problem: Problem, algorithm, seed: int) -> tuple[float, float]:
    """Return the seconds for an evaluation, and the population's mean length over the run."""
    records = list(Search(problem, algorithm.changed(similarity_every=0), seed))
    return records[-1].cpu_seconds / records[-1].evaluations, np.mean([each.mean_length for each in records])


def lexicase(problem: Problem) -> None:
    """Ours includes computing the errors, which DEAP is given. Its time is scaled up from a few parents."""
    from deap import base, tools

    algorithm = StandardGP(selector="lexicase", generations=20, similarity_every=0)
    search = Search(problem, algorithm, 1)
    list(search)
    population = search.population()
    context = Context(algorithm, problem, algorithm.evaluator(problem), np.random.default_rng(0))

    def ours():
        context.begin(21, None)
        context.select(population.individuals, 500)

    errors = population.errors()
    errors = errors[np.isfinite(errors).all(axis=1)]
    own = median(seconds_of(ours) for _ in range(5))
    print(f"  lexicase, 1,000 parents: {1e3 * own:.1f} ms")

    class Errors(base.Fitness):
        weights = (-1.0,) * errors.shape[1]

    # DEAP's own fitness divides all its values at every reading, which plain tuples spare it.
    for name, fitness, parents in (
        ("its own Fitness", Errors, 5),
        ("plain tuples", lambda values: SimpleNamespace(values=values, weights=Errors.weights), 100),
    ):
        people = [SimpleNamespace(fitness=fitness(tuple(row))) for row in errors.tolist()]
        random.seed(1)
        seconds = seconds_of(partial(tools.selAutomaticEpsilonLexicase, people, parents)) * 1000 / parents
        print(f"    DEAP with {name}: {seconds:.2f} s, {seconds / own:,.0f} times as long")


def nsga2(problem: Problem) -> None:
    """Operon ranks duplicates last."""
    ratios = []
    for seed in SEEDS:
        own, length = cost(problem, Nsga2GP(generations=100, duplicates="last"), seed)
        theirs = engine_rivals.operon(problem, seed, 100, objectives=["r2", "length"], tournament_size=2)
        # With two objectives it does not count its evaluations.
        each = theirs.seconds / (engine_rivals.POPULATION * (theirs.generations + 1))
        ratios.append((each / own, 1e6 * own, length, theirs.mean_length))
    ratio, own, length, their_length = np.median(ratios, axis=0)
    print(
        f"  NSGA-II: {own:.2f} µs an evaluation, {ratio:.1f} times as fast as pyoperon's"
        f" (mean lengths {length:.0f} and {their_length:.0f})"
    )


def evaluation(problem: Problem) -> None:
    algorithms = {
        kind: ALGORITHMS[kind](generations=100) for kind in ("sgp", "nsga2", "afpo", "islands", "map_elites")
    }
    for measure in ("genotypic", "phenotypic"):
        algorithms[f"nsga2, {measure}"] = algorithms["nsga2"].changed(
            second_objective=f"{measure}_similarity"
        )
    for name, algorithm in algorithms.items():
        cost(problem, algorithm.changed(generations=2), 0)
        # Standard GP runs again beside each, so that both meet the same load.
        pairs = np.array(
            [[cost(problem, each, seed) for each in (algorithm, algorithms["sgp"])] for seed in SEEDS]
        )
        (seconds, length), ratio = np.median(pairs[:, 0], axis=0), np.median(pairs[:, 0, 0] / pairs[:, 1, 0])
        small, large = (
            cost(problem, algorithm.changed(population_size=size, generations=10), 1)[0]
            for size in (500, 5000)
        )
        print(
            f"  {name}: {1e6 * seconds:.2f} µs an evaluation, {ratio:.2f} times standard GP's"
            f" (mean length {length:.0f}); ten times the population costs {10 * large / small:.1f} times",
            flush=True,
        )


def table(seeds: int) -> None:
    """The last generation of each run, as the median and the quartiles over the seeds."""
    [spec] = [preset.spec for preset in PRESETS if preset.name == "today"]
    problem, names = Problem.builtin("poly10"), ("best_quality", "test_r2", "best_length", "mean_length")
    print("| Algorithm | Quality | Test R² | Best length | Mean length | Genotypic | Phenotypic | CPU s |")
    for settings in spec["algorithms"]:
        algorithm, rows = stored_algorithm(settings | {"similarity_every": 0}), []
        for seed in spec["seeds"][:seeds]:
            search = Search(problem, algorithm, seed)
            *_, last = search
            population = search.population()
            alike = population.genotypic_similarity(), population.phenotypic_similarity()
            rows.append([*(last.measures[name] for name in names), *alike, last.cpu_seconds])
        # A model that is undefined on a test row counts as the worst.
        low, middle, high = np.quantile(np.nan_to_num(rows, nan=-1e9), [0.25, 0.5, 0.75], axis=0)
        cells = [f"{middle[at]:.2f} ({low[at]:.2f} to {high[at]:.2f})" for at in (0, 1)]
        cells += [f"{value:.{digits}f}" for value, digits in zip(middle[2:], (0, 0, 2, 2, 1), strict=True)]
        print(f"| {algorithm.label or algorithm.title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    task, *rest = sys.argv[1:] or ["speed"]
    with cores(1):
        if task == "table":
            table(int(rest[0]) if rest else 10)
        else:
            parts = [part for part in (lexicase, nsga2, evaluation) if part.__name__ in rest]
            for name in [name for name in PROBLEMS if name in rest] or PROBLEMS:
                print(name)
                for part in parts or (lexicase, nsga2, evaluation):
                    part(Problem.builtin(name))
