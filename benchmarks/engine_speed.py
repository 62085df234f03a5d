"""CPU time of the engine beside pyoperon, DEAP and gplearn: `python benchmarks/engine_speed.py`.

Needs the `benchmarks` extra. The contestants take turns seed by seed, so that they share the machine's moods.
"""

import argparse
import time
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

import engine_rivals as rivals
import numpy as np
from engine_rivals import Run

from evoscope_engine import Algorithm, OffspringSelectionGP, Problem, StandardGP, evolve, warm_up
from evoscope_engine.scoring.threads import cores
from evoscope_engine.version import processor

# The libraries in pure Python are slow, so they get one short run.
REFERENCES = {"DEAP": rivals.deap, "gplearn": rivals.gplearn}
REFERENCE_GENERATIONS = 20


def evoscope(problem: Problem, seed: int, algorithm: Algorithm, similarity: bool = False) -> Run:
    began = time.process_time()
    with cores(1):
        (last,) = deque(evolve(problem, algorithm, seed, similarity), maxlen=1)
    return Run(time.process_time() - began, last.generation, int(last.evaluations), last.mean_length)


def race(title: str, contestants: dict[str, Callable[[int], Run]], seeds: int, per: str) -> None:
    """Print each contestant's CPU time per generation or evaluation, and its speed relative to the first."""
    runs = defaultdict(list)
    for seed in range(1, seeds + 1):
        for name, contestant in contestants.items():
            if seed == 1 or name not in REFERENCES:
                runs[name].append(contestant(seed))
    unit, scale = ("ms", 1e3) if per == "generation" else ("µs", 1e6)
    costs = {
        name: scale * sum(run.seconds for run in own) / sum(getattr(run, f"{per}s") for run in own)
        for name, own in runs.items()
    }
    print(f"\n| {title} | {unit} per {per} | Times as fast as pyoperon | Mean length |\n|---|---|---|---|")
    for name, cost in costs.items():
        length = np.mean([run.mean_length for run in runs[name]])
        print(f"| {name} | {cost:.3g} | {costs['pyoperon'] / cost:.2f} | {length:.1f} |", flush=True)


def compare(problem: Problem, options: argparse.Namespace) -> None:
    standard = StandardGP(generations=options.generations)
    contestants = {
        "pyoperon": lambda seed: rivals.operon(problem, seed, options.generations),
        "Evoscope, search alone": lambda seed: evoscope(problem, seed, standard),
        "Evoscope, all default measures": lambda seed: evoscope(problem, seed, standard, similarity=True),
    }
    if options.references:
        for name, run in REFERENCES.items():
            contestants[name] = partial(run, problem, generations=REFERENCE_GENERATIONS)
    race(f"Standard GP, {problem.name}", contestants, options.seeds, "generation")
    selective = OffspringSelectionGP(max_evaluations=options.evaluations)
    contestants = {
        "pyoperon": lambda seed: rivals.operon_offspring_selection(problem, seed, options.evaluations),
        "Evoscope": lambda seed: evoscope(problem, seed, selective),
    }
    race(f"Offspring selection, {problem.name}", contestants, options.seeds, "evaluation")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=["poly10", "tower"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--generations", type=int, default=200, help="of standard GP")
    parser.add_argument("--evaluations", type=int, default=100_000, help="of offspring selection")
    parser.add_argument("--references", action="store_true", help="also run DEAP and gplearn")
    options = parser.parse_args()
    warm_up()
    print(f"Processor: {processor()}")
    for name in options.problems:
        compare(Problem.builtin(name), options)


if __name__ == "__main__":
    main()
