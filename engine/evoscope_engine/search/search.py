"""Running an algorithm on a problem, one generation at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from evoscope_engine.algorithms import ALGORITHMS, Algorithm
from evoscope_engine.algorithms.context import Context, Converged, Interrupted, never
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.scores import r_squared
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import search_clock
from evoscope_engine.measures.population import Population
from evoscope_engine.measures.record import Record, measure_groups, symbol_usage
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem, Response, TargetChange
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.state import Checkpoint, State


def evolve(
    problem: Problem, algorithm: Algorithm, seed: int = 0, similarity: bool = True
) -> Iterator[Record]:
    """Yield every generation's record. `similarity=False` skips measuring it, which changes nothing else."""
    return iter(Search(problem, algorithm if similarity else algorithm.changed(similarity_every=0), seed))


def check_fork(old: Algorithm, new: Algorithm) -> None:
    """Refuse settings with which a checkpoint of `old` cannot go on."""
    if new.kind != old.kind:
        raise InputError("A fork keeps its parent's algorithm.", "kind")
    if new.objective != old.objective:
        raise InputError(
            "A fork keeps its parent's objective, or their qualities would not compare.", "objective"
        )
    if new.max_depth < old.max_depth:
        raise InputError(
            "A fork cannot lower the depth limit, which its trees may already exceed.", "max_depth"
        )
    if new.length_limit < old.length_limit:
        raise InputError(
            "A fork cannot lower the length limit, which its trees may already exceed.", "max_length"
        )


class Search:
    """One run. On one kind of processor a seed gives the same run, however it is measured or interrupted.

    Iterating over it steps to the end.
    """

    def __init__(self, problem: Problem, algorithm: Algorithm, seed: int = 0) -> None:
        if seed < 0:
            raise InputError("A seed cannot be negative.", "seed")
        self.problem = problem
        self.algorithm = algorithm
        self.stop_reason: str | None = None
        random = np.random.default_rng(seed)
        self._context = Context(algorithm, problem, algorithm.evaluator(problem), random)
        self._at = Checkpoint(algorithm.kind, algorithm.objective, dict(random.bit_generator.state))
        self._changes = {change.generation: change for change in problem.changes}
        self._inherited: tuple[State, float] | None = None
        rows = problem.train_rows
        self._test = Evaluator(problem.X[rows:], problem.y[rows:]) if rows < len(problem.y) else None
        self._tested: tuple[Individuals | None, float] = (None, math.nan)

    @classmethod
    def resume(cls, problem: Problem, algorithm: Algorithm, checkpoint: bytes) -> "Search":
        """Go on from a checkpoint. With changed settings this is a fork; see `check_fork`."""
        search, at = cls(problem, algorithm), Checkpoint.from_bytes(checkpoint, problem)
        for name in ("kind", "objective"):
            if getattr(at, name) != getattr(algorithm, name):
                raise InputError(f"This checkpoint is of a run whose {name} is {getattr(at, name)}.", name)
        if at.state is not None:
            for group in (at.state.population, *at.state.archives.values()):
                search._context.check_limits(group.forest)
        search._return_to(at)
        search.stop_reason = search._limit_reached()
        return search

    def branch(
        self, problem: Problem, seed: int, response: Response = "continue", share: float = 0.5
    ) -> "Search":
        """Start a new search on another target over the same inputs, from this one's population.

        Its generation 0 is that population scored on the new target, after `response`. Nothing is copied or
        serialised, and this search stays as it is, so thousands of branches are cheap.
        """
        if self._at.state is None or problem.inputs != self.problem.inputs:
            raise InputError("A branch needs a search that has started, and a problem with the same inputs.")
        search = Search(problem, self.algorithm, seed)
        if response != "restart":
            search._inherited = self._at.state, share if response == "reseed" else 0.0
        return search

    def __iter__(self) -> Iterator[Record]:
        while (record := self.step()) is not None:
            yield record

    @property
    def generation(self) -> int:
        """The last finished generation; -1 before the first step."""
        return self._at.generation

    @property
    def progress(self) -> float:
        """The share of the nearest limit that is used up."""
        if self.stop_reason is not None:
            return 1.0
        at, algorithm = self._at, self.algorithm
        return max(
            max(at.generation, 0) / (algorithm.generations or 1),
            at.evaluations / (algorithm.max_evaluations or math.inf),
            at.cpu_seconds / (algorithm.max_seconds or math.inf),
            0 if at.state is None or self._changes else algorithm.convergence(at.state),
        )

    @property
    def snapshot_due(self) -> bool:
        return self.generation >= 0 and (
            self.stop_reason is not None or self.algorithm.snapshot_due(self.generation)
        )

    def step(self, interrupted: Callable[[], bool] = never) -> Record | None:
        """Make and measure the next generation.

        Return None if the search has stopped, or if `interrupted()` said so within a long generation. An
        unfinished generation leaves no trace.
        """
        if self.stop_reason is not None:
            return None
        at, context = self._at, self._context
        context.interrupted = interrupted
        began = search_clock()
        try:
            state, waiting = self._next_state()
        except BaseException as cause:
            self._return_to(at)
            if isinstance(cause, Converged):
                self.stop_reason = str(cause)
            elif not isinstance(cause, Interrupted):
                raise
            return None
        finally:
            context.interrupted = never
        seconds = at.cpu_seconds + search_clock() - began
        random = dict(context.random.bit_generator.state)
        self._at = Checkpoint(
            at.kind,
            at.objective,
            random,
            at.generation + 1,
            context.evaluations,
            seconds,
            waiting,
            state,
            context.best,
        )
        self.stop_reason = self._limit_reached()
        return self._measure(state)

    def checkpoint(self) -> bytes:
        if self._inherited is not None and self._at.state is None:
            raise InputError("A branch has a checkpoint only after its first step.")
        return self._at.to_bytes(self.problem)

    def model(self) -> Model | None:
        """Return the best model ever found for the current target."""
        return None if self._at.state is None else self.algorithm.model(self._at.state, self._context)

    def front(self) -> list[Model]:
        return [] if self._at.state is None else self.algorithm.front(self._at.state, self._context)

    def population(self) -> Population:
        return Population.of(self._at, self.problem)

    def _next_state(self) -> tuple[State, bool]:
        """Return the next generation, and whether it only waits for a change of target."""
        at, algorithm, context = self._at, self.algorithm, self._context
        if (change := self._changes.get(at.generation + 1)) is not None:
            self._aim_at(change)
            context.best = None
        if at.state is None:
            return algorithm.retarget(*self._inherited, context) if self._inherited else algorithm.start(
                context
            ), False
        if change is not None:
            if change.response == "restart":
                return algorithm.start(context), False
            return algorithm.retarget(
                at.state, change.share if change.response == "reseed" else 0.0, context
            ), False
        if at.waiting and self._change_ahead():
            return at.state, True
        try:
            return algorithm.advance(at.state, context), False
        except Converged as converged:
            if not self._change_ahead():
                raise
            return replace(at.state, arrays=at.state.arrays | converged.arrays), True

    def _change_ahead(self) -> bool:
        return any(self.generation < generation <= self.algorithm.generations for generation in self._changes)

    def _aim_at(self, change: TargetChange | None) -> None:
        context = self._context
        y = self.problem.y if change is None else change.y
        if y is not context.problem.y:
            context.problem = replace(self.problem, y=y)
            context.evaluator = self.algorithm.evaluator(context.problem)

    def _return_to(self, at: Checkpoint) -> None:
        self._at, context = at, self._context
        context.random.bit_generator.state = at.random
        context.evaluations, context.best = at.evaluations, at.best
        past = [generation for generation in self._changes if generation <= at.generation]
        self._aim_at(self._changes[max(past)] if past else None)

    def _limit_reached(self) -> str | None:
        at, algorithm = self._at, self.algorithm
        if at.best is None:
            return None
        goal = algorithm.target_quality
        if goal is not None and at.best.quality[0] >= goal and not self._change_ahead():
            return f"Reached the target quality of {goal:.12g}."
        if at.generation >= algorithm.generations:
            return f"Reached generation {at.generation:,}."
        if algorithm.max_evaluations is not None and at.evaluations >= algorithm.max_evaluations:
            return f"Reached the limit of {algorithm.max_evaluations:,} evaluations."
        if algorithm.max_seconds is not None and at.cpu_seconds >= algorithm.max_seconds:
            return f"Reached the time limit of {algorithm.max_seconds:g} s."
        return None

    def _measure(self, state: State) -> Record:
        at, algorithm, context = self._at, self.algorithm, self._context
        similarity = algorithm.similarity_every > 0 and at.generation % algorithm.similarity_every == 0
        groups = [slice(0, len(state.population)), *algorithm.layers(state)]
        whole, *layers = measure_groups(state.population, groups, context.evaluator, similarity)
        clocks = {"generation": at.generation, "evaluations": at.evaluations, "cpu_seconds": at.cpu_seconds}
        if at.best is not None:
            whole |= {"test_r2": self._test_r2(at.best), "best_length": float(at.best.forest.symbols.size)}
        events = {"target_changed": float(at.generation in self._changes)} if self._changes else {}
        return Record(
            at.generation,
            clocks | whole | events | algorithm.measures(state, context),
            {number: clocks | layer | events for number, layer in enumerate(layers)},
            symbol_usage(state.population.forest, self.problem.inputs),
        )

    def _test_r2(self, best: Individuals) -> float:
        if self._test is not None and best is not self._tested[0]:
            scale, offset = self._context.evaluator.scaling(best)
            with np.errstate(all="ignore"):
                outputs = self._test.outputs(best.forest)[0]
                predicted = scale * outputs + offset if scale else np.full(outputs.size, offset)
            score = r_squared(predicted, self._context.problem.y[self.problem.train_rows :])
            self._tested = best, math.nan if score is None else score
        return self._tested[1]


@cache
def warm_up() -> None:
    """Compile the kernels, or load them from the cache, by running each algorithm briefly.

    Those that optimise constants wait for their first use, so that other runs need not wait for them.
    """
    X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    problem = Problem.from_arrays(X, X[:, 0] * X[:, 1], train_rows=32)
    for kind, algorithm in ALGORITHMS.items():
        if algorithm.model_fields["constant_iterations"].default:
            continue
        search = Search(
            problem, algorithm.model_validate({"kind": kind, "population_size": 20, "generations": 2})
        )
        list(search)
    Search.resume(problem, search.algorithm, search.checkpoint()).population().genotypic_matrix()
    # Only a large population is measured in float32.
    Search(problem, search.algorithm.changed(population_size=400)).step()
