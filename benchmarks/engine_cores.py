"""One run on a long table, on one core and on more: `python benchmarks/engine_cores.py`, when idle.

Virtual cores may share one physical core. So separate runs, one on each core, show the most there is to gain.
"""

import argparse
import multiprocessing
import time
from collections import defaultdict

import numpy as np

from evoscope_engine import Problem, Search, StandardGP, warm_up
from evoscope_engine.scoring.threads import cores


def run(rows: int, algorithm: StandardGP, count: int | None) -> tuple[float, str]:
    """Return the seconds on the clock, and everything else that the run recorded."""
    X = np.random.default_rng(1).uniform(0.5, 2, (rows, 10))
    problem = Problem.from_arrays(X, X[:, 0] * X[:, 1] + X[:, 2] / X[:, 3], train_rows=rows)
    search, began = Search(problem, algorithm, 1), time.perf_counter()
    with cores(count):
        records = [record.measures | {"cpu_seconds": 0} for record in search]
    return time.perf_counter() - began, repr(records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 100_000, "generations": 20, "cores": 2, "repeats": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    warm_up()
    run(10_000, StandardGP(generations=1), None)
    gains = defaultdict(lambda: ([], []))
    with multiprocessing.get_context("fork").Pool(options.cores) as pool:
        for every in (0, 1) * options.repeats:
            job = options.rows, StandardGP(generations=options.generations, similarity_every=every)
            alone, expected = run(*job, 1)
            for title, count in {"Cores that are asked for": options.cores, "Idle cores": None}.items():
                seconds, records = run(*job, count)
                assert records == expected, "the run depends on the number of cores"
                gains[title][every].append(alone / seconds)
            apart = pool.starmap(run, [(*job, 1)] * options.cores)
            gains["Separate runs, one on each core"][every].append(sum(alone / each for each, _ in apart))
    print("| Times as fast as one core, median | Search alone | With similarity |\n|---|---|---|")
    for title, both in gains.items():
        print(f"| {title} |", *(f"{np.median(own):.2f} |" for own in both))


if __name__ == "__main__":
    main()
