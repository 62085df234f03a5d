"""How often the search for a formula finds a known law, from exact rows and from rows with 1% noise.

    python benchmarks/laws.py --every 12         # a quick subset, in about 3 CPU minutes
    python benchmarks/laws.py --results FILE     # every law; runs already in the file are not repeated

Each formula is judged by `has_right_form` and by SRBench's rule.
"""

import argparse
import json
import signal
import time
from pathlib import Path
from statistics import median

import sympy
from laws_engineering import LAWS, engineering_problem
from threadpoolctl import threadpool_limits

from evoscope_engine import FitGP, Search
from evoscope_engine.assessment.recovery import has_right_form
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import fold, tree_inputs
from evoscope_engine.problems.catalogue import CATALOGUE, suite_problems
from evoscope_engine.scoring.threads import cores

SUITES = {"feynman": suite_problems("feynman"), "strogatz": suite_problems("strogatz"), "engineering": LAWS}
SYMPY_SECONDS = 2
_SYMPY = {
    "add": sympy.Add,
    "mul": sympy.Mul,
    "pow": sympy.Pow,
    "abs": sympy.Abs,
    "sub": lambda a, b: a - b,
    "div": lambda a, b: a / b,
    "square": lambda a: a**2,
}


def law_problem(name, seed, noise):
    return (
        engineering_problem(name, seed, noise)
        if name in LAWS
        else CATALOGUE[name].build(seed=seed, noise=noise)
    )


def run_evoscope(problem, seconds, seed):
    search = Search(problem, FitGP(max_seconds=seconds, similarity_every=0), seed)
    list(search)
    return search.model().tree


def run_rils_rols(problem, seconds, seed):
    from rils_rols.rils_rols import RILSROLSRegressor

    rows = problem.train_rows
    regressor = RILSROLSRegressor(max_time=int(seconds), max_fit_calls=10**9, random_state=seed)
    regressor.fit(problem.X[:rows], problem.y[:rows])
    symbols = {sympy.Symbol(f"x{place}"): sympy.Symbol(name) for place, name in enumerate(problem.inputs)}
    return parse_formula(
        str(regressor.model_string().xreplace(symbols)).replace("Abs", "abs"), problem.inputs
    )


RUNNERS = {"evoscope": run_evoscope, "rils-rols": run_rils_rols}


def by_srbench_rule(tree, truth):
    """La Cava et al. (2021): with floats rounded to 3 decimals, the difference or the ratio is a constant."""

    def number(value):
        return sympy.Integer(value) if value.is_integer() else sympy.Float(value)

    def rounded(formula):
        floats = formula.atoms(sympy.Float)
        return formula.xreplace({f: number(0.0 if abs(f) < 1e-4 else round(float(f), 3)) for f in floats})

    def converted(tree):
        return fold(
            tree,
            number,
            lambda name, weight: number(weight) * sympy.Symbol(name),
            lambda name, *arguments: (_SYMPY.get(name) or getattr(sympy, name))(*arguments),
        )

    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, SYMPY_SECONDS)
    try:
        found, true = rounded(converted(tree)), rounded(converted(truth))
        if not found.free_symbols or set(tree_inputs(tree)) != set(tree_inputs(truth)):
            return False
        return any(
            not rounded(sympy.simplify(each, ratio=1)).free_symbols for each in (found / true, true - found)
        )
    except TimeoutError:
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def measure(program, problem, seconds, seed):
    started = time.process_time()
    tree = RUNNERS[program](problem, seconds, seed)
    spent = time.process_time() - started
    ranges = {name: problem.range_of(name) for name in problem.inputs}
    return {
        "formula": formula_text(tree),
        "cpu_seconds": spent,
        "right": has_right_form(tree, problem.truth, ranges),
        "srbench": by_srbench_rule(tree, problem.truth),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--results", type=Path, help="a JSON file that keeps every run")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--noise", nargs="+", type=float, default=[0.0, 0.01])
    parser.add_argument("--program", choices=RUNNERS, default="evoscope")
    parser.add_argument("--every", type=int, default=1, help="take only every so many laws of a suite")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results and options.results.exists() else {}
    run_evoscope(law_problem("projectile", 0, 0.01), 1.0, 0)  # compiles

    lines = []
    for suite in options.suites:
        for noise in options.noise:
            runs = []
            for name in list(SUITES[suite])[:: options.every]:
                key = f"{options.program} {name} noise {noise:g} seed {options.seed} {options.seconds:g} s"
                if key not in results:
                    problem = law_problem(name, options.seed, noise)
                    results[key] = measure(options.program, problem, options.seconds, options.seed)
                    if options.results:
                        options.results.write_text(json.dumps(results, indent=1))
                runs.append(results[key])
                if not runs[-1]["right"]:
                    print(f"Missed {name} at noise {noise:g}: {runs[-1]['formula']}", flush=True)
            right, srbench = (sum(run[rule] for run in runs) for rule in ("right", "srbench"))
            seconds = median(run["cpu_seconds"] for run in runs)
            lines.append(f"| {suite} | {noise:.0%} | {len(runs)} | {right} | {srbench} | {seconds:.1f} |")
    print(
        "| Laws | Noise | Count | Right form | SRBench's rule | Median CPU seconds |",
        "|---" * 6 + "|",
        *lines,
        sep="\n",
    )


if __name__ == "__main__":
    with threadpool_limits(1), cores(1):
        main()
