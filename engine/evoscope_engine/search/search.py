"""Running an algorithm on a problem, one generation at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Literal, get_args, overload

import numpy as np

from evoscope_engine.algorithms import ALGORITHMS, BaseAlgorithm
from evoscope_engine.algorithms.context import Converged, never
from evoscope_engine.ancestry.alife import Table, alife_table, tracer_for
from evoscope_engine.ancestry.story import Ancestry, ancestry_of
from evoscope_engine.ancestry.tracer import Tracer
from evoscope_engine.components import blame
from evoscope_engine.errors import InputError, Interrupted
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import search_clock
from evoscope_engine.measures.extra import measure_extras
from evoscope_engine.measures.population import Population
from evoscope_engine.measures.record import Record, measure_groups, symbol_usage
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem, Response
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.scoring.moments import with_moments, without_moments
from evoscope_engine.search.replay import replay, start_of, winner_of
from evoscope_engine.search.stepping import Stepper, beginning
from evoscope_engine.state import Checkpoint

# How far past `max_seconds` a run may go, measuring included, to finish the generation under way.
GRACE_SECONDS = 0.5
# A search stops tracing as it goes when it has this many births to keep, so that its memory has a bound.
MAX_TRACED = 100_000


def evolve(
    problem: Problem, algorithm: BaseAlgorithm, seed: int = 0, similarity: bool = True
) -> Iterator[Record]:
    """Yield every generation's record. `similarity=False` skips measuring it, which changes nothing else."""
    return iter(Search(problem, algorithm if similarity else algorithm.changed(similarity_every=0), seed))


def check_fork(old: BaseAlgorithm, new: BaseAlgorithm) -> None:
    """Refuse settings with which a checkpoint of `old` cannot go on."""
    if new.kind != old.kind:
        raise InputError("A fork keeps its parent's algorithm.", "kind")
    old.check_fork(new)


class Search:
    """One run. A seed gives the same run, however it is measured or interrupted.

    Iterating over it steps to the end. With `trace` it follows its ancestry as it goes, which spares
    `ancestry` a replay.
    """

    def __init__(
        self, problem: Problem, algorithm: BaseAlgorithm, seed: int = 0, trace: bool = False
    ) -> None:
        if seed < 0:
            raise InputError("A seed cannot be negative.", "seed")
        algorithm.check_problem(problem)
        self.problem = problem
        self.algorithm = algorithm
        self.stop_reason: str | None = None
        self._stepper = Stepper(problem, algorithm, Tracer() if trace else None)
        self._context = self._stepper.context
        self._at = beginning(algorithm.kind, algorithm.quality_kind, int(seed))
        self._stepper.return_to(self._at)
        # The test rows, with the problem whose target they hold.
        self._test: tuple[Problem, Evaluator] | None = None
        self._tested: tuple[Individuals | None, float] = (None, math.nan)

    @classmethod
    def resume(cls, problem: Problem, algorithm: BaseAlgorithm, checkpoint: bytes) -> "Search":
        """Go on from a checkpoint. With changed settings this is a fork; see `check_fork`."""
        search, at = cls(problem, algorithm), Checkpoint.from_bytes(checkpoint, problem)
        for name in ("kind", "objective"):
            if getattr(at, name) != getattr(search._at, name):
                raise InputError(f"This checkpoint is of a run whose {name} is {getattr(at, name)}.", name)
        if at.state is not None:
            for group in (at.state.population, *at.state.archives.values()):
                search._context.check_limits(group.forest)
        search._stepper.return_to(at)
        search._at = with_moments(at, search._context.evaluator)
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
            search._stepper.inherited = self._at.state, share if response == "reseed" else 0.0
            # Its seed alone does not repeat it, so it keeps no ancestry.
            search._at = replace(search._at, seed=None)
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
            min(1, (at.cpu_seconds + at.measuring_seconds) / (algorithm.max_seconds or math.inf)),
            0 if at.state is None or self._stepper.changes else algorithm.convergence(at.state),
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
        at, began = self._at, search_clock()
        deadline = began + self._seconds_left(at)
        self._context.interrupted = lambda: interrupted() or search_clock() > deadline
        try:
            following, census = self._stepper.after(at)
            made = search_clock()
            cpu_seconds = at.cpu_seconds + made - began
            record = self._measure(
                following, cpu_seconds, census.series if census else {}, interrupted, deadline
            )
        except BaseException as cause:
            self._stepper.return_to(at)
            if isinstance(cause, Converged):
                self.stop_reason = str(cause)
            elif not isinstance(cause, Interrupted):
                raise
            elif cause.__cause__ is not None:
                raise cause.__cause__ from None
            elif search_clock() > deadline:
                self.stop_reason = f"{self._out_of_time()} Generation {at.generation + 1:,} was not finished."
            return None
        finally:
            self._context.interrupted = never
        self._stepper.trace(following, census)
        if self._stepper.tracer is not None and self._stepper.tracer.size > MAX_TRACED:
            self._stepper.tracer = None
        measuring_seconds = at.measuring_seconds + search_clock() - made
        self._at = replace(following, cpu_seconds=cpu_seconds, measuring_seconds=measuring_seconds)
        self.stop_reason = self._limit_reached()
        return record

    def checkpoint(self) -> bytes:
        if self._stepper.inherited is not None and self._at.state is None:
            raise InputError("A branch has a checkpoint only after its first step.")
        evaluator = self._context.evaluator
        plainly_scored = type(evaluator) is Evaluator and not self._context.wary
        return (without_moments(self._at, evaluator) if plainly_scored else self._at).to_bytes(self.problem)

    def model(self) -> Model | None:
        """Return the best model ever found for the current target."""
        self._context.ended = self.stop_reason is not None
        with blame(ALGORITHMS, self.algorithm.kind):
            return None if self._at.state is None else self.algorithm.model(self._at.state, self._context)

    def front(self) -> list[Model]:
        self._context.ended = self.stop_reason is not None
        with blame(ALGORITHMS, self.algorithm.kind):
            return [] if self._at.state is None else self.algorithm.front(self._at.state, self._context)

    def population(self) -> Population:
        return Population.of(self._at, self.problem)

    @property
    def traced(self) -> bool:
        """Whether `ancestry` needs no replay."""
        return self._stepper.tracer is not None and self._at.state is not None

    @overload
    def ancestry(self, format: Literal["json"] = "json") -> Ancestry: ...
    @overload
    def ancestry(self, format: Table) -> str: ...
    def ancestry(self, format: Literal["json"] | Table = "json") -> Ancestry | str:
        """Return where the model's tree came from, or a table of ancestors as CSV."""
        if format not in ("json", *get_args(Table)):
            raise InputError('The format is "json", "alife" or "alife-tree".', "format")
        at, tracer, start = self._at, self._stepper.tracer, start_of(self._at)
        if tracer is None or format != "json":
            tracer = Tracer() if format == "json" else tracer_for(format)
            replay(self.problem, type(self.algorithm), start, at, tracer)
        if format != "json":
            return alife_table(tracer, winner_of(at))
        return ancestry_of(tracer, winner_of(at), self.problem.inputs, errors=at.objective == "mse")

    def _seconds_left(self, at: Checkpoint) -> float:
        return (
            (self.algorithm.max_seconds or math.inf) + GRACE_SECONDS - at.cpu_seconds - at.measuring_seconds
        )

    def _out_of_time(self) -> str:
        return f"Reached the time limit of {self.algorithm.max_seconds:g} s."

    def _limit_reached(self) -> str | None:
        at, algorithm = self._at, self.algorithm
        if at.best is None:
            return None
        goal = algorithm.target_quality
        if goal is not None and at.best.quality[0] >= goal and not self._stepper.change_ahead(at.generation):
            return f"Reached the target quality of {goal:.12g}."
        if at.generation >= algorithm.generations:
            return f"Reached generation {at.generation:,}."
        if algorithm.max_evaluations is not None and at.evaluations >= algorithm.max_evaluations:
            return f"Reached the limit of {algorithm.max_evaluations:,} evaluations."
        if at.cpu_seconds >= (algorithm.max_seconds or math.inf) or self._seconds_left(at) <= 0:
            return self._out_of_time()
        return None

    def _measure(
        self,
        at: Checkpoint,
        cpu_seconds: float,
        ancestry: dict[str, float],
        interrupted: Callable[[], bool],
        deadline: float,
    ) -> Record:
        algorithm, context, state = self.algorithm, self._context, at.state
        assert state is not None and at.best is not None
        population, changes = state.population, self._stepper.changes
        due = algorithm.similarity_due(at.generation)
        with blame(ALGORITHMS, at.kind):
            groups = [
                slice(0, len(population)),
                *(_within(g, len(population)) for g in algorithm.layers(state)),
            ]
        try:
            context.measured = measure_groups(population, groups, context.evaluator, due, context.pause)
        except Interrupted as cause:
            if cause.__cause__ is not None or search_clock() <= deadline:
                raise
            # Out of time, the generation is kept without its similarities.
            context.measured = measure_groups(population, groups, context.evaluator, similarity=False)
            context.interrupted = interrupted
        whole, *layers = context.measured
        clocks = {"generation": at.generation, "evaluations": at.evaluations, "cpu_seconds": cpu_seconds}
        best = {"test_r2": self._test_r2(at.best), "best_length": float(at.best.forest.symbols.size)}
        events = {"target_changed": float(at.generation in changes)} if changes else {}
        with blame(ALGORITHMS, at.kind):
            own = {name: float(value) for name, value in algorithm.measures(state, context).items()}
        if algorithm.extra_measures:
            own |= measure_extras(algorithm.extra_measures, context.view(population))
        return Record(
            at.generation,
            clocks | whole | best | events | ancestry | own,
            {number: clocks | layer | events for number, layer in enumerate(layers)},
            symbol_usage(population.forest, self.problem.inputs),
        )

    def _test_r2(self, best: Individuals) -> float:
        problem, rows = self._context.problem, self.problem.train_rows
        if rows < len(problem.y) and best is not self._tested[0]:
            if self._test is None or self._test[0] is not problem:
                self._test = problem, Evaluator(problem.X[rows:], problem.y[rows:])
            self._tested = best, self._test[1].r_squared(best.forest, *self._context.evaluator.scaling(best))
        return self._tested[1]


def _within(group: slice, size: int) -> slice:
    start, stop, step = group.indices(size)
    if step != 1:
        raise ValueError("A layer is a run of neighbours in the population.")
    return slice(start, max(start, stop))


@cache
def warm_up() -> None:
    """Compile the kernels, or load them from the cache, by running each built-in algorithm briefly.

    Those that optimise constants wait for their first use, so that other runs need not wait for them.
    """
    X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    problem = Problem.from_arrays(X, X[:, 0] * X[:, 1], train_rows=32)
    for kind, algorithm in ALGORITHMS.items():
        if ALGORITHMS.origin(kind) is None and not algorithm.model_fields["constant_iterations"].default:
            list(Search(problem, algorithm.model_validate({"population_size": 40, "generations": 2})))
    # Only a large population is measured in float32.
    search = Search(problem, ALGORITHMS["sgp"].model_validate({"population_size": 400}), trace=True)
    search.step()
    search.step()
    search.ancestry()
    population = Search.resume(problem, search.algorithm, search.checkpoint()).population()
    population.genotypic_matrix()
    population.phenotypic_matrix()
