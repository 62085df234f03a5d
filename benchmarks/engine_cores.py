"""One run on a long table, on one core and on more: `python benchmarks/engine_cores.py`, when idle."""

import argparse
import time

import numpy as np

from evoscope_engine import Problem, Search, StandardGP, warm_up
from evoscope_engine.scoring.threads import cores


def run(problem: Problem, algorithm: StandardGP, count: int | None) -> tuple[float, float, str]:
    """Return the seconds on the clock and of CPU time, and everything else that the run recorded."""
    search = Search(problem, algorithm, 1)
    began, spent = time.perf_counter(), time.process_time()
    with cores(count):
        records = [record.measures | {"cpu_seconds": 0} for record in search]
    return time.perf_counter() - began, time.process_time() - spent, repr(records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--generations", type=int, default=15)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    warm_up()
    X = np.random.default_rng(1).uniform(0.5, 2, (options.rows, 10))
    problem = Problem.from_arrays(X, X[:, 0] * X[:, 1] + X[:, 2] / X[:, 3], train_rows=options.rows)
    print("| Similarity | Cores | Seconds | Times as fast | CPU seconds | Same run |\n" + "|---" * 6 + "|")
    for every in (0, 1):
        algorithm = StandardGP(generations=options.generations, similarity_every=every)
        results = {count: run(problem, algorithm, count) for count in (1, options.cores, None)}
        for count, (seconds, cpu, records) in results.items():
            cells = [
                "on" if every else "off",
                count or "idle ones",
                f"{seconds:.2f}",
                f"{results[1][0] / seconds:.2f}",
            ]
            print(
                "|", *(f"{cell} |" for cell in [*cells, f"{cpu:.2f}", records == results[1][2]]), flush=True
            )


if __name__ == "__main__":
    main()
