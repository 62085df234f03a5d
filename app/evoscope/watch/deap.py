"""Watching DEAP, through the statistics that its algorithms compile in each generation."""

import math
import numbers
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from evoscope.client.tracker import Tracker
from evoscope.watch.prefix import from_prefix

# Where protected functions and plain arithmetic part ways.
_PROBES = (0.0, -2.5, 1e-12, 0.5, 1.0, 3.0, 1e3)


def deap_statistics(
    run: Tracker,
    pset: Any,
    stats: Any = None,
    *,
    history: Any = None,
    outputs: Callable[[Any], Any] | None = None,
    evaluations: Callable[[], int] | None = None,
) -> Any:
    """Return what to pass as `stats`, to any algorithm that calls `stats.compile(population)`.

    `stats` are your own, which are compiled as before. A `tools.History` gives the parents, `outputs` an
    individual's values on the rows if they are not those of `gp.compile`, and `evaluations` the count so far.
    """
    return _Statistics(run, pset, stats, history, outputs, evaluations)


class _Statistics:
    def __init__(
        self,
        run: Tracker,
        pset: Any,
        own: Any,
        history: Any,
        outputs: Callable[[Any], Any] | None,
        evaluations: Callable[[], int] | None,
    ) -> None:
        if len(pset.arguments) != len(run.problem.inputs):
            raise ValueError(f"The primitive set needs one argument for each of {run.problem.inputs}.")
        self.run, self.pset, self.own, self.history, self.evaluations = run, pset, own, history, evaluations
        self.fields = own.fields if own else []
        self.inputs = dict(zip(pset.arguments, run.problem.inputs, strict=True))
        with _leaving_no_trace():
            self.evaluate = outputs or _evaluator(pset, run.problem.X)
        self.known_outputs: dict[str, Any] = {}
        self.places: dict[int, int] = {}

    def compile(self, population: list[Any]) -> dict[str, Any]:
        cpu_seconds = self.run.cpu_seconds
        with self.run.aside("A generation"), _leaving_no_trace():
            self.run.maximise = population[0].fitness.weights[0] > 0
            self.run.log(
                [from_prefix(individual, self._leaf) for individual in population],
                self._outputs(population),
                [each.fitness.values[0] if each.fitness.valid else math.nan for each in population],
                self.evaluations() if self.evaluations else None,
                self._parents(population) if self.history else None,
                cpu_seconds=cpu_seconds,
            )
        return self.own.compile(population) if self.own else {}

    def _leaf(self, node: Any) -> Any:
        value = getattr(node, "value", node.name)
        if isinstance(value, str):
            if value in self.inputs:
                return {self.inputs[value]: 1}
            value = self.pset.context.get(value, value)
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
        return float(value) if is_number else [node.format()]

    def _outputs(self, population: list[Any]) -> list[Any]:
        """Equal trees, and those that the last generation had, are evaluated once."""
        texts, known = [str(individual) for individual in population], self.known_outputs
        self.known_outputs = {
            text: known[text] if text in known else self.evaluate(individual)
            for text, individual in dict(zip(texts, population, strict=True)).items()
        }
        return [self.known_outputs[text] for text in texts]

    def _parents(self, population: list[Any]) -> list[list[int]]:
        def forebears(index: int) -> list[int]:
            """Crossover and then mutation leave an entry in between, which was never in a population."""
            if index in self.places:
                return [self.places[index]]
            return [place for parent in self.history.genealogy_tree[index] for place in forebears(parent)]

        parents = [list(dict.fromkeys(forebears(each.history_index)))[:2] for each in population]
        self.places = {each.history_index: place for place, each in enumerate(population)}
        return parents


def _evaluator(pset: Any, X: Any) -> Callable[[Any], Any]:
    """Evaluate whole columns if every primitive treats an array as it treats its numbers, or else by row."""
    from deap import gp

    primitives = [each for of_type in pset.primitives.values() for each in of_type]
    if all(_takes_arrays(pset.context[each.name], each.arity) for each in primitives):
        columns = _read_only(X.T.copy())
        return lambda tree: np.broadcast_to(_attempt(gp.compile(tree, pset), columns), len(X))
    rows = X.tolist()

    def by_row(tree: Any) -> Any:
        function = gp.compile(tree, pset)
        return np.array([_attempt(function, row) for row in rows])

    return by_row


def _takes_arrays(primitive: Callable[..., Any], arity: int) -> bool:
    points = np.random.default_rng(0).choice(_PROBES, (200, arity))
    each = np.array([_attempt(primitive, point) for point in points.tolist()])
    together = np.broadcast_to(_attempt(primitive, _read_only(points.T.copy())), each.shape)
    defined = ~np.isnan(each)
    return bool(np.allclose(together[defined], each[defined], atol=0))


def _attempt(function: Callable[..., Any], arguments: Any) -> Any:
    """Where the engine's own functions raise, or give no real number, the output is undefined."""
    try:
        result = function(*arguments)
        return result if type(result) is float else np.asarray(result).astype(float, casting="same_kind")
    except (ArithmeticError, ValueError, TypeError):
        return math.nan


def _read_only(array: Any) -> Any:
    array.flags.writeable = False
    return array


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """A primitive may draw random numbers, and the run must not miss them."""
    states = random.getstate(), np.random.get_state()
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
