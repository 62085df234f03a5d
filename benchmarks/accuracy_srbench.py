"""Test R² of the search for a formula on SRBench's tables, beside linear regression and published medians.

    python benchmarks/accuracy_srbench.py FOLDER [--results FILE]

The folder holds `tables/NAME.tsv.gz` from PMLB, and `published.csv` with the columns table, algorithm and
test_r2. Each table is shuffled by the seed, and a quarter of it tests, as in SRBench.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from evoscope_engine import FitGP, Problem, Search
from evoscope_engine.scoring.threads import cores


def measure(path, seconds, seed):
    table = pd.read_csv(path, sep="\t")
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))]
    y, X, rows = table.pop("target").to_numpy(float), table.to_numpy(float), len(table) * 3 // 4
    search = Search(
        Problem.from_arrays(X, y, train_rows=rows), FitGP(max_seconds=seconds, similarity_every=0), seed
    )
    list(search)
    model = search.model()
    return {
        "test_r2": -np.inf if model.test_r2 is None else model.test_r2,
        "linear": LinearRegression().fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]),
        "size": model.size,
        "formula": model.formula,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, help="a JSON file that keeps every run")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--seconds", type=float, default=10.0)
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results and options.results.exists() else {}

    runs = []
    for seed in options.seeds:
        for path in sorted(options.folder.glob("tables/*.tsv.gz")):
            name = path.name.removesuffix(".tsv.gz")
            if (key := f"{name} seed {seed} {options.seconds:g} s") not in results:
                results[key] = measure(path, options.seconds, seed)
                if options.results:
                    options.results.write_text(json.dumps(results, indent=1))
            runs.append(results[key] | {"table": name, "kind": "Friedman's" if "_fri_" in name else "real"})
    runs = pd.DataFrame(runs)
    published = pd.read_csv(options.folder / "published.csv").pivot(
        index="table", columns="algorithm", values="test_r2"
    )
    print("| Tables | Count | Against the best published | Against Operon | Against linear | Nodes |")
    print("|---" * 6 + "|")
    for kind, own in runs.groupby("kind"):
        tables = own.groupby("table")[["test_r2", "linear", "size"]].median()
        rivals = (published.max(axis=1), published["Operon"], tables["linear"])
        leads = " | ".join(f"{(tables['test_r2'] - rival).median():+.3f}" for rival in rivals)
        print(f"| {kind} | {len(tables)} | {leads} | {tables['size'].median():g} |")
    behind = runs[runs["test_r2"] < runs["linear"] - 0.1]
    print(f"\n{len(behind)} of {len(runs)} fits are 0.1 below linear regression:", *behind["table"])
    print(f"The lowest test R² is {runs['test_r2'].min():.3f}.")


if __name__ == "__main__":
    with threadpool_limits(1), cores(1):
        main()
