"""Where a generation's CPU time goes, and how far that is from the processor's arithmetic limit.

Run `python benchmarks/engine_profile.py`. The limit takes every operation of the distinct subtrees at the
rate of a large matrix product, and every division at NumPy's rate within the cache.
"""

import argparse
import time
from collections import Counter
from functools import cache

import numpy as np

from evoscope_engine import Problem, Search, StandardGP, warm_up
from evoscope_engine.algorithms import context
from evoscope_engine.kernels import outputs
from evoscope_engine.kernels.forest import CONSTANT, DIV, EXP, LOG
from evoscope_engine.measures import record, similarity
from evoscope_engine.scoring import evaluation

STAGES = {
    "Selection": [(context, "select_parents")],
    "Crossover and mutation": [(context, "breed")],
    "Interning": [(evaluation, "intern")],
    "Writing programs": [(evaluation, "compile_graph")],
    "Evaluation": [(outputs, "accumulate")],
    "Genotypic similarity": [(record, "genotypic_mean")],
    "Standardised outputs": [(outputs, "write_singles")],
    "Gram matrix": [
        (similarity._StandardOutputs, name) for name in ("correlations", "squared_norms_over_rows")
    ],
}
# Multiplications and additions in the polynomials of kernels/elementary.py, and in an output's moments.
EXP_OPERATIONS, LOG_OPERATIONS, MOMENT_OPERATIONS = 20, 14, 4


class Stopwatch:
    """Times each stage, without the stages that it calls."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        for stage, places in STAGES.items():
            for owner, name in places:
                setattr(owner, name, self.timed(stage, getattr(owner, name)))

    def timed(self, stage, function):
        def call(*arguments):
            began = time.thread_time() - self.seconds.total()
            result = function(*arguments)
            self.seconds[stage] += time.thread_time() - self.seconds.total() - began
            return result

        return call


def rate(work, operations: int) -> float:
    """Return operations per CPU second, at the best of several tries."""
    tries = []
    for _ in range(100):
        began = time.thread_time()
        work()
        tries.append(time.thread_time() - began)
    return operations / min(tries)


@cache
def peak_rates() -> tuple[float, float]:
    square, row = np.ones((600, 600)), np.ones(20_000)
    with similarity.one_blas_thread():
        multiply_adds = rate(lambda: square @ square, 600**3)
    return multiply_adds, rate(lambda: [np.divide(row, row, out=row) for _ in range(50)], 50 * row.size)


def count_work(search: Search) -> Counter[str]:
    """Count one generation's nodes and its operations per row."""
    population = search.population().individuals
    graph = population.graph
    has_input = np.zeros(graph.symbols.size, bool)
    for vertex, symbol in enumerate(graph.symbols):
        has_input[vertex] = symbol > CONSTANT or (
            symbol < CONSTANT and (has_input[graph.left[vertex]] or has_input[graph.right[vertex]])
        )
    run = np.bincount(graph.symbols[has_input & (graph.symbols < CONSTANT)], minlength=CONSTANT)
    varying = np.unique(graph.roots[population.traits["spread"] > 0]).size
    return Counter(
        samples=1,
        nodes=population.forest.symbols.size,
        instructions=run.sum(),
        divisions=run[DIV] + run[LOG],
        operations=run[:DIV].sum()
        + EXP_OPERATIONS * run[EXP]
        + LOG_OPERATIONS * run[LOG]
        + MOMENT_OPERATIONS * np.unique(graph.roots).size,
        gram=varying * min(varying, search.problem.train_rows) / 2,
    )


def profile(problem: Problem, options: argparse.Namespace, stopwatch: Stopwatch) -> dict[str, str]:
    stopwatch.seconds.clear()
    work, total, steps = Counter(), 0.0, options.seeds * (options.generations + 1)
    for seed in range(1, options.seeds + 1):
        search = Search(problem, StandardGP(generations=options.generations), seed)
        while search.stop_reason is None:
            began = time.thread_time()
            search.step()
            total += time.thread_time() - began
            if search.generation % 10 == 5:
                work += count_work(search)
    seconds = dict(stopwatch.seconds) | {
        "Python and the rest": total - stopwatch.seconds.total(),
        "All": total,
    }
    column = {
        f"{stage}, ms": f"{1e3 * seconds[stage] / steps:.2f}" for stage in [*STAGES, *list(seconds)[-2:]]
    }
    multiply_adds, divisions = peak_rates()
    rows = problem.train_rows / work["samples"]
    limits = {
        "Evaluation": rows * (work["operations"] / multiply_adds + work["divisions"] / divisions),
        # float32 fits twice as many numbers in a register.
        "Gram matrix": rows * work["gram"] / (2 * multiply_adds),
    }
    for stage, limit in limits.items():
        column[f"{stage}: limit, ms"] = f"{1e3 * limit:.2f}"
        column[f"{stage}: times the limit"] = f"{seconds[stage] / steps / limit:.1f}"
    column["Nodes"] = f"{work['nodes'] / work['samples']:,.0f}"
    column["Instructions"] = f"{work['instructions'] / work['samples']:,.0f}"
    column["Multiply-adds per ns"] = f"{multiply_adds / 1e9:.1f}"
    column["Divisions per ns"] = f"{divisions / 1e9:.1f}"
    return column


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=["poly10", "tower"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--generations", type=int, default=200)
    options = parser.parse_args()
    warm_up()
    stopwatch = Stopwatch()
    problems = [Problem.builtin(name) for name in options.problems]
    columns = [profile(problem, options, stopwatch) for problem in problems]
    print("| Per generation |", " | ".join(problem.name for problem in problems), "|")
    print("|---" * (1 + len(problems)) + "|")
    for label in columns[0]:
        print(f"| {label} |", " | ".join(column[label] for column in columns), "|")


if __name__ == "__main__":
    main()
