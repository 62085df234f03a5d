"""How many test rows the 90% prediction intervals cover.

    python benchmarks/intervals.py FOLDER [--seconds 2] [--splits 3]

FOLDER holds tower.csv, real/ and srbench/tables/; whatever is absent is skipped. Each table is split at
random into three quarters, which alone make the formula and its intervals, and a quarter on which coverage is
counted.
"""

import argparse
import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evoscope.tables import Table, TableSelection, csv_bytes, read_table, table_problem
from evoscope_engine.algorithms.fit.algorithm import FitGP
from evoscope_engine.assessment import with_intervals
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.search import Search

LEVEL = 0.9
# With fewer test rows in all, chance alone often takes a true 90% outside 85 to 95%.
ENOUGH_ROWS = 150


def made_up() -> Iterator[tuple[str, Table]]:
    """Tables whose noise changes from row to row."""
    random = np.random.default_rng(0)
    x, z = random.uniform(1, 10, (2, 600))
    noise = random.normal(size=600)
    targets = {
        "noise grows with x": 2 * x + 1 + 0.02 * x**2 * noise,
        "noise shrinks with z": x * z + 8 / z * noise,
        "5% noise over decades": 1e3 * np.exp(-30 / x) * (1 + 0.05 * noise),
    }
    for name, y in targets.items():
        yield name, read_table(csv_bytes(["x", "z", "target"], zip(x, z, y, strict=True)), name)


def tables(folder: Path) -> Iterator[tuple[str, Table]]:
    for path in sorted([*folder.glob("tower.csv"), *folder.glob("real/*"), *folder.glob("srbench/tables/*")]):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield path.name.split(".")[0], read_table(content, path.name)
    yield from made_up()


def covered(problem: Problem, algorithm: FitGP, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each test row is inside its interval, and its prediction."""
    split = problem.train_rows
    columns = problem.columns()
    known = Problem.from_columns(
        {name: values[:split] for name, values in columns.items()}, problem.y[:split]
    )
    search = Search(known, algorithm, seed)
    while search.step():
        pass
    model = with_intervals(search.model(), known, algorithm.validation_rows(known))
    unseen, y = {name: values[split:] for name, values in columns.items()}, problem.y[split:]
    low, high = model.predict_interval(unseen, LEVEL)
    return (low <= y) & (y <= high), model.predict(unseen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=2, help="CPU time for each search")
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    algorithm = FitGP(max_seconds=arguments.seconds, similarity_every=0)
    results = {}
    print(f"{'table':34}{'test rows':>10}{'covered':>9}{'lowest third':>14}{'highest third':>15}")
    for name, table in tables(arguments.folder):
        numbers = [column.name for column in table.columns if column.numeric]
        target = "target" if "target" in numbers else numbers[0 if name == "auto-mpg" else -1]
        inside, thirds = [], []
        for seed in range(arguments.splits):
            problem, _ = table_problem(table, TableSelection(target=target, split_seed=seed), name)
            hits, predicted = covered(problem, algorithm, seed)
            inside.append(hits)
            thirds.append([part.mean() for part in np.array_split(hits[np.argsort(predicted)], 3)])
        hits = results[name] = np.concatenate(inside)
        low, _, high = np.mean(thirds, axis=0)
        print(f"{name:34}{len(hits):10,}{hits.mean():9.1%}{low:14.0%}{high:15.0%}", flush=True)
    large = [hits.mean() for hits in results.values() if len(hits) >= ENOUGH_ROWS]
    small = [hits for hits in results.values() if len(hits) < ENOUGH_ROWS]
    within = sum(0.85 <= share <= 0.95 for share in large)
    print(f"\nMean over {len(results)} tables: {np.mean([hits.mean() for hits in results.values()]):.1%}")
    print(f"Within 85 to 95%: {within} of the {len(large)} tables with {ENOUGH_ROWS} test rows or more")
    if small:
        print(f"The other {len(small)} tables together: {np.concatenate(small).mean():.1%}")


if __name__ == "__main__":
    main()
