"""Watching pyoperon, whose scikit-learn wrapper does not pass on the callback that its algorithms take."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from evoscope.client.tracker import Tracker
from evoscope.watch.watcher import Defer, Watcher


class OperonWatcher(Watcher):
    name = "Operon"
    commutative = ("add", "mul", "fmin", "fmax")
    backlog = 200

    def _fit(self, run: Tracker, defer: Defer, fit: Callable[[], object]) -> None:
        from pyoperon.sklearn import op

        estimator, problem = self.estimator, run.problem
        table = np.asfortranarray(np.column_stack([problem.X, problem.y]))
        dataset, functions = op.Dataset(table), op.DispatchTable()
        rows = op.Range(0, dataset.Rows)

        evaluators, make_evaluator = [], estimator._init_evaluator

        def make_and_keep(*arguments: Any) -> Any:
            """The first objective's evaluator counts the evaluations."""
            evaluators.append(make_evaluator(*arguments))
            return evaluators[-1]

        def report(members: Any, evaluations: int) -> dict[str, Any]:
            trees = [member.Genotype for member in members]
            return {
                "trees": _json_trees(trees, dict(zip(estimator.variables_, problem.inputs, strict=True))),
                "outputs": [op.Evaluate(functions, tree, dataset, rows) for tree in trees],
                "fitness": [member.GetFitness(0) for member in members],
                "evaluations": evaluations,
            }

        def after_generation(algorithm: Any) -> None:
            # Operon drops an exception from its callback in silence.
            with run.aside("A generation"):
                # A slice is a copy, which the search cannot overwrite. The rest are its spare children.
                members = algorithm.Individuals[: estimator.population_size]
                defer(partial(report, members, evaluators[0].CallCount))

        def with_callback(kind: Any) -> Callable[..., Any]:
            class Watched(kind):  # type: ignore[misc]
                def Run(self, random: Any, _callback: None, *rest: Any) -> None:
                    super().Run(random, lambda: after_generation(self), *rest)

            return Watched

        algorithms: dict[str, Any] = {
            name: with_callback(getattr(op, name))
            for name in ("GeneticProgrammingAlgorithm", "NSGA2Algorithm")
        }
        with patch.object(estimator, "_init_evaluator", make_and_keep), patch.multiple(op, **algorithms):
            fit()


def _json_trees(trees: list[Any], inputs: dict[int, str]) -> list[Any]:
    """Nodes are in postfix order, with a function's first argument last. A variable is known by its hash."""
    names: dict[int, str] = {}
    finished: list[Any] = []
    for tree in trees:
        for node in tree.Nodes:
            key = node.HashValue
            if arity := node.Arity:
                name = names.get(key) or names.setdefault(key, node.Type.name.lower())
                finished[-arity:] = [[name, *finished[: -arity - 1 : -1]]]
            else:
                finished.append({inputs[key]: node.Value} if key in inputs else node.Value)
    return finished
