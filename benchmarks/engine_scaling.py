"""How the engine's time and memory grow, and what starting it costs: `python benchmarks/engine_scaling.py`.

Every case runs in a fresh process, so that its peak memory is its own.
"""

import argparse
import gc
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np

MEGABYTE = 1e6
HEADINGS = (
    *("Population", "Rows × inputs", "Similarity", "ms per generation"),
    *("Run's MB", "Process's MB", "Estimate, MB", "Mean length"),
)
# Linux reports kibibytes and macOS bytes.
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT


def measure(population: int, rows: int, inputs: int, generations: int, seeds: int, similarity: bool):
    """Run standard GP on the Poly-10 formula; return ms per generation, memory figures and mean length."""
    from evoscope_engine import Problem, StandardGP, evolve, warm_up
    from evoscope_engine.scoring.threads import cores

    warm_up()
    X = np.random.default_rng(1).uniform(-1, 1, (rows, inputs))
    x1, x2, x3, x4, x5, x6, x7, _, x9, x10 = X.T[:10]
    problem = Problem.from_arrays(X, x1 * x2 + x3 * x4 + x5 * x6 + x1 * x7 * x9 + x3 * x6 * x10)
    algorithm = StandardGP(
        population_size=population, generations=generations, similarity_every=int(similarity)
    )
    # Or the collector would clear up after the imports within the short time measured.
    gc.collect()
    with cores(1):
        began = time.thread_time()
        lengths = [record.mean_length for seed in range(seeds) for record in evolve(problem, algorithm, seed)]
        milliseconds = 1e3 * (time.thread_time() - began) / len(lengths)
        # Tracing sees NumPy's and the kernels' allocations, but slows them, so it gets a run of its own.
        tracemalloc.start()
        for _ in evolve(problem, algorithm.changed(generations=generations // 2), 0):
            pass
    memory = tracemalloc.get_traced_memory()[1], peak_memory(), algorithm.memory_bytes(rows, inputs)
    return milliseconds, *memory, np.mean(lengths)


def start_up() -> float:
    began = time.process_time()
    from evoscope_engine import warm_up

    warm_up()
    return time.process_time() - began


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--generations", type=int, default=100)
    parser.add_argument("--million-generations", type=int, default=3, help="on a million rows")
    parser.add_argument("--cold", action="store_true", help="also compile everything from nothing")
    options = parser.parse_args()
    alone(start_up)
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    usual = options.generations, options.seeds
    cases = [
        (population, rows, 10, *usual, similarity)
        for similarity in (False, True)
        for population, rows in ((500, 250), (5000, 250), (500, 2500))
    ]
    for case in [*cases, (500, 1_000_000, 20, options.million_generations, 1, True)]:
        milliseconds, *memory, length = alone(measure, *case)
        cells = [case[0], f"{case[1]:,} × {case[2]}", "on" if case[-1] else "off", f"{milliseconds:,.2f}"]
        cells += [*(f"{size / MEGABYTE:.1f}" for size in memory), f"{length:.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"\nImporting and loading the kernels: {alone(start_up):.1f} s of CPU time")
    if options.cold:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["NUMBA_CACHE_DIR"] = folder
            print(f"Importing and compiling them: {alone(start_up):.1f} s of CPU time")


if __name__ == "__main__":
    main()
