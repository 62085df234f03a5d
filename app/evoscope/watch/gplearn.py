"""Watching gplearn, through the method that prints its progress after each generation."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np

from evoscope.client.tracker import Tracker
from evoscope.watch.prefix import from_prefix
from evoscope.watch.watcher import Defer, Watcher


class GplearnWatcher(Watcher):
    name = "gplearn"
    commutative = ("add", "mul", "max", "min")
    backlog = 2

    def _fit(self, run: Tracker, defer: Defer, fit: Callable[[], object]) -> None:
        from gplearn._program import _Program

        estimator, execute, problem = self.estimator, _Program.execute, run.problem
        verbose, show_progress = estimator.verbose, estimator._verbose_reporter
        train, test = np.split(problem.X, [problem.train_rows])
        kept: dict[Any, Any] = {}

        def execute_and_keep(program: Any, X: Any) -> Any:
            """Evaluating every program again would cost a quarter of the run."""
            output = execute(program, X)
            if program.metric is estimator._metric and len(X) == len(train):
                kept[program] = output
            return output

        def outputs_of(program: Any, output: Any) -> Any:
            # With several jobs, programs are evaluated in other processes.
            output = execute(program, train) if output is None else output
            return np.append(output, execute(program, test)) if len(test) else output

        def after_generation(details: Any = None) -> None:
            if verbose:
                show_progress(details)
            if details is None:
                return
            # A copy, as gplearn later blanks the programs that left no descendants.
            programs, generation = list(estimator._programs[-1]), details["generation"][-1]
            outputs = [kept.get(program) for program in programs]
            kept.clear()
            run.maximise = estimator._metric.greater_is_better
            defer(
                lambda: (
                    _report(programs, generation, problem.inputs)
                    | {"outputs": list(map(outputs_of, programs, outputs))}
                )
            )

        with (
            patch.object(estimator, "verbose", verbose or 1),
            patch.object(estimator, "_verbose_reporter", after_generation),
            patch.object(_Program, "execute", execute_and_keep),
        ):
            fit()


def _report(programs: list[Any], generation: int, inputs: tuple[str, ...]) -> dict[str, Any]:
    def leaf(node: int | float) -> Any:
        return {inputs[node]: 1} if isinstance(node, int) else node

    births = [program.parents or {} for program in programs]
    return {
        "generation": generation,
        "trees": [from_prefix(program.program, leaf) for program in programs],
        "fitness": [program.raw_fitness_ for program in programs],
        "evaluations": (generation + 1) * len(programs),
        "parents": [[birth[key] for key in ("parent_idx", "donor_idx") if key in birth] for birth in births],
        "operators": [[birth["method"].lower()] if birth else [] for birth in births],
    }
