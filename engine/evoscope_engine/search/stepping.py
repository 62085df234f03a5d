"""The step from one checkpoint to the next. It neither measures nor stops, so a replay can repeat it."""

from dataclasses import replace

import numpy as np

from evoscope_engine.algorithms import ALGORITHMS, BaseAlgorithm
from evoscope_engine.algorithms.context import Context, Converged
from evoscope_engine.ancestry.nursery import NO_PEDIGREE, Census
from evoscope_engine.ancestry.tracer import Tracer
from evoscope_engine.components import blame
from evoscope_engine.individuals import NAMELESS, Individuals
from evoscope_engine.problems.problem import Problem, TargetChange
from evoscope_engine.state import Checkpoint, State

# The limits are not among these, as an algorithm may pace itself by them.
_NOT_STEERING = {"label", "similarity_every", "snapshot_every", "extra_measures"}


def beginning(kind: str, objective: str, seed: int) -> Checkpoint:
    return Checkpoint(kind, objective, dict(np.random.default_rng(seed).bit_generator.state), seed=seed)


class Stepper:
    def __init__(self, problem: Problem, algorithm: BaseAlgorithm, tracer: Tracer | None = None) -> None:
        self.problem = problem
        self.algorithm = algorithm
        self.changes = {change.generation: change for change in problem.changes}
        # Another search's state to start from, and the share of it to replace.
        self.inherited: tuple[State, float] | None = None
        with blame(ALGORITHMS, algorithm.kind):
            self.context = Context(algorithm, problem, algorithm.evaluator(problem), np.random.default_rng(0))
            self._operators = tuple(dict.fromkeys(algorithm.operators()))
        self.tracer = tracer
        self._steering = algorithm.model_dump(mode="json", exclude=_NOT_STEERING, exclude_defaults=True)

    def return_to(self, at: Checkpoint) -> None:
        context = self.context
        context.random.bit_generator.state = at.random
        context.evaluations, context.best, context.nursery.next_id = at.evaluations, at.best, at.next_id
        context.begin(at.generation, at.state)
        past = [generation for generation in self.changes if generation <= at.generation]
        self._aim_at(self.changes[max(past)] if past else None)

    def after(self, at: Checkpoint) -> tuple[Checkpoint, Census | None]:
        """Make the generation after `at`, which the context must be at. If this raises, `return_to` it."""
        context, generation = self.context, at.generation + 1
        context.begin(generation, at.state)
        context.nursery.tracing = self.tracer is not None
        with blame(ALGORITHMS, at.kind, Converged):
            state, waiting = self._next_state(at)
            if context.wary:
                self._check(state)
        census, eras = None, at.eras
        if at.seed is not None:
            state = self._with_ids(state)
            pedigree = NO_PEDIGREE if at.pedigree is None else at.pedigree
            census = context.nursery.census(
                pedigree, generation, living(state, context.best), self._operators
            )
            if not eras or eras[-1][1] != self._steering:
                eras = [*eras, (generation, self._steering)]
        following = Checkpoint(
            kind=at.kind,
            objective=at.objective,
            random=dict(context.random.bit_generator.state),
            generation=generation,
            evaluations=context.evaluations,
            waiting=waiting,
            state=state,
            best=context.best,
            next_id=context.nursery.next_id,
            pedigree=census.pedigree if census else None,
            seed=at.seed,
            eras=eras,
        )
        return following, census

    def trace(self, at: Checkpoint, census: Census | None) -> None:
        """Tell the tracer of the generation just made, once it is certain to stand."""
        if self.tracer is not None and census is not None:
            self.tracer.add(at.generation, self.context.nursery.litters, census)

    def change_ahead(self, generation: int) -> bool:
        return any(generation < later <= self.algorithm.generations for later in self.changes)

    def _next_state(self, at: Checkpoint) -> tuple[State, bool]:
        """Return the next generation, and whether it only waits for a change of target."""
        algorithm, context = self.algorithm, self.context
        if (change := self.changes.get(at.generation + 1)) is not None:
            self._aim_at(change)
            context.best = None
        if at.state is None and self.inherited:
            return algorithm.retarget(*self.inherited, context), False
        if at.state is None or (change is not None and change.response == "restart"):
            return algorithm.start(context), False
        if change is not None:
            share = change.share if change.response == "reseed" else 0.0
            return algorithm.retarget(at.state, share, context), False
        if at.waiting and self.change_ahead(at.generation):
            return at.state, True
        try:
            return algorithm.advance(at.state, context), False
        except Converged as converged:
            if not self.change_ahead(at.generation):
                raise
            return replace(at.state, arrays=at.state.arrays | converged.arrays), True

    def _check(self, state: State) -> None:
        if not isinstance(state, State):
            raise TypeError(f"A generation is a State, not {type(state).__name__}.")
        state.check()
        for group in (state.population, *state.archives.values()):
            self.context.check_trees(group.forest)
        if self.context.best is None or not {"quality", "spread"} <= state.population.traits.keys():
            raise ValueError("New trees must pass through `score` and `context.tally`.")

    def _with_ids(self, state: State) -> State:
        """Trees whose birth was not reported count as founders."""
        population = state.population
        if population.ids.min() > NAMELESS:
            return state
        ids, nameless = population.ids.copy(), np.flatnonzero(population.ids == NAMELESS)
        ids[nameless] = self.context.born(population.take(nameless)).ids
        return replace(state, population=population.with_traits(id=ids))

    def _aim_at(self, change: TargetChange | None) -> None:
        context = self.context
        y = self.problem.y if change is None else change.y
        if y is not context.problem.y:
            context.problem = replace(self.problem, y=y)
            context.evaluator = self.algorithm.evaluator(context.problem)


def living(state: State, best: Individuals | None) -> list[Individuals]:
    """Return the population, then all others who may yet be parents or the winner."""
    return [state.population, *state.archives.values(), *([] if best is None else [best])]
