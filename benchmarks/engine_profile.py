"""Where a generation's CPU time goes, all measures on: `python benchmarks/engine_profile.py`."""

import argparse
import time
from collections import Counter

from evoscope_engine import Problem, Search, StandardGP, warm_up
from evoscope_engine.kernels import gram, outputs, selection, variation
from evoscope_engine.measures import record
from evoscope_engine.scoring import evaluation
from evoscope_engine.scoring.threads import cores

STAGES = {
    "Selection": [(selection, "select_parents")],
    "Crossover and mutation": [(variation, "breed")],
    "Interning": [(evaluation, "intern")],
    "Writing programs": [(evaluation, "compile_graph")],
    "Evaluation": [(outputs, "accumulate")],
    "Genotypic and shape similarity": [(record, "genotypic_mean"), (record, "without_numbers")],
    "Standardised outputs": [(outputs, "write_singles"), (gram, "pack_rows"), (gram, "pack_columns")],
    "Gram matrix": [(gram, "add_products"), (gram, "add_strip"), (gram, "add_squares")],
}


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


def profile(problem: Problem, options: argparse.Namespace, stopwatch: Stopwatch) -> dict[str, float]:
    """Return each stage's milliseconds per generation."""
    stopwatch.seconds.clear()
    began = time.thread_time()
    steps = sum(
        1
        for seed in range(1, options.seeds + 1)
        for _ in Search(problem, StandardGP(generations=options.generations), seed)
    )
    total = time.thread_time() - began
    seconds = {stage: stopwatch.seconds[stage] for stage in STAGES}
    seconds |= {"Ancestry, Python and the rest": total - stopwatch.seconds.total(), "All": total}
    return {stage: 1e3 * own / steps for stage, own in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=["poly10", "tower"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--generations", type=int, default=200)
    options = parser.parse_args()
    warm_up()
    stopwatch = Stopwatch()
    problems = [Problem.builtin(name) for name in options.problems]
    with cores(1):
        columns = [profile(problem, options, stopwatch) for problem in problems]
    print("| ms per generation |", " | ".join(problem.name for problem in problems), "|")
    print("|---" * (1 + len(problems)) + "|")
    for label in columns[0]:
        print(f"| {label} |", " | ".join(f"{column[label]:.2f}" for column in columns), "|")


if __name__ == "__main__":
    main()
