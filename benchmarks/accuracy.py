"""Test R² of the search for a formula beside pyoperon's, at equal CPU time and on the same splits.

    python benchmarks/accuracy.py DATA_FOLDER [--results FILE]

Tables are looked for anywhere below the folder. Runs already in the results file are not repeated.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

from evoscope.tables import TableSelection, read_table, table_problem
from evoscope_engine import FitGP, Problem, Search, StandardGP
from evoscope_engine.scoring.threads import cores

BUILT_IN = ("poly10", "tower", "friedman1")
OPERON_FUNCTIONS = {"ours": FitGP().functions, "the paper's": StandardGP().functions}
# The file, and the position of the target among its columns.
TABLES = {
    "airfoil": ("airfoil_self_noise.dat", -1),
    "concrete": ("Concrete_Data.xls", -1),
    "yacht": ("yacht_hydrodynamics.data", -1),
    "nikuradse": ("Nikuradse_1.csv", -1),
    "wine": ("winequality-red.csv", -1),
    "auto-mpg": ("auto-mpg.data", 0),
}


def load_problem(name, folder, seed):
    """Built-in problems keep their own split. A table is shuffled by the seed, and a quarter of it tests."""
    if name in BUILT_IN:
        return Problem.builtin(name)
    filename, target = TABLES[name]
    path = next(folder.rglob(filename), None)
    if path is None:
        raise SystemExit(f"{filename} is not in {folder}.")
    table = read_table(path.read_bytes(), filename)
    return table_problem(table, TableSelection(target=table.columns[target].name, split_seed=seed), name)[0]


def run_evoscope(problem, seconds, seed):
    list(Search(problem, FitGP(generations=1, similarity_every=0)))  # compiles
    started = time.process_time()
    search = Search(problem, FitGP(max_seconds=seconds, similarity_every=0), seed)
    # The search's own clock leaves out the recording of series, which has to count here.
    while time.process_time() - started < seconds and search.step():
        pass
    model = search.model()
    r2 = float("-inf") if model.test_r2 is None else model.test_r2
    return {"default": {"test_r2": r2, "size": model.size, "cpu_seconds": time.process_time() - started}}


def run_pyoperon(problem, seconds, seed):
    """Run it with each set of functions, so that it can be credited with the better."""
    from accuracy_operon import run_operon

    return {
        f"{label}, {rule}": result
        for label, functions in OPERON_FUNCTIONS.items()
        for rule, result in run_operon(
            problem.X, problem.y, problem.train_rows, functions, seconds, seed
        ).items()
    }


RUNNERS = {"evoscope": run_evoscope, "pyoperon": run_pyoperon}


def summary(runs):
    """Return the median test R² and two table cells, for the settings that do best on these runs."""
    by_rule = [[run[rule] for run in runs] for rule in runs[0]]
    models = max(by_rule, key=lambda models: median(model["test_r2"] for model in models))
    scores = [model["test_r2"] for model in models]
    size = median(model["size"] for model in models)
    return median(scores), f"{median(scores):.4f} ({min(scores):.3f} to {max(scores):.3f}) | {size:g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, help="a JSON file that keeps every run")
    parser.add_argument("--problems", nargs="+", choices=[*BUILT_IN, *TABLES], default=[*BUILT_IN, *TABLES])
    parser.add_argument("--programs", nargs="+", choices=RUNNERS, default=list(RUNNERS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--seconds", type=float, default=10.0)
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results and options.results.exists() else {}

    def measured(program, name, seed):
        key = f"{program} {name} seed {seed} {options.seconds:g} s"
        if key not in results:
            results[key] = RUNNERS[program](load_problem(name, options.folder, seed), options.seconds, seed)
            if options.results:
                options.results.write_text(json.dumps(results, indent=1))
        return results[key]

    print("| Problem |", *(f"{program} | Nodes |" for program in options.programs), "Lead |")
    print("|---" * (2 + 2 * len(options.programs)) + "|")
    for name in options.problems:
        scores, cells = zip(
            *(
                summary([measured(program, name, seed) for seed in options.seeds])
                for program in options.programs
            ),
            strict=True,
        )
        print(f"| {name} |", *(f"{cell} |" for cell in cells), f"{scores[0] - scores[-1]:+.4f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1), cores(1):
        main()
