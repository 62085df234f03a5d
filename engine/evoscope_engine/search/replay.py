"""Tracing a run's ancestry afterwards. A run repeats exactly, so its births need not have been stored."""

import math

import numpy as np
from pydantic import ValidationError

from evoscope_engine.algorithms import BaseAlgorithm
from evoscope_engine.algorithms.context import Converged
from evoscope_engine.ancestry.tracer import Tracer
from evoscope_engine.errors import InputError
from evoscope_engine.individuals import NAMELESS
from evoscope_engine.kernels.compiler import search_clock
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.stepping import Stepper, beginning
from evoscope_engine.state import Checkpoint

_DIFFERS = (
    "This run no longer repeats exactly, so its formula cannot be traced. Either the engine or a plug-in has"
    " changed since, or a plug-in draws random numbers that do not come from the run."
)


def start_of(goal: Checkpoint) -> Checkpoint:
    if goal.state is None:
        raise InputError("The search has no ancestry before its first generation.")
    if goal.seed is None:
        raise InputError("This run kept no ancestry: it was begun by release 1.0.0, or as a branch.")
    return beginning(goal.kind, goal.objective, goal.seed)


def replay(
    problem: Problem,
    kind: type[BaseAlgorithm],
    at: Checkpoint,
    goal: Checkpoint,
    tracer: Tracer,
    seconds: float = math.inf,
) -> Checkpoint:
    """Repeat the generations after `at` for the tracer, up to `goal` or for about so long."""
    deadline, stepper, era = search_clock() + seconds, None, None
    while at.generation < goal.generation and (stepper is None or search_clock() < deadline):
        settings = next(each for first, each in reversed(goal.eras) if first <= at.generation + 1)
        if stepper is None or settings is not era:
            try:
                stepper, era = Stepper(problem, kind.model_validate(settings), tracer), settings
            except ValidationError as error:
                raise InputError(
                    "Tracing needs a plug-in that this run used, and that is not loaded."
                ) from error
            stepper.return_to(at)
        try:
            at, census = stepper.after(at)
        except Converged:
            raise InputError(_DIFFERS) from None
        stepper.trace(at, census)
    if at.generation == goal.generation and not _same(at, goal):
        raise InputError(_DIFFERS)
    return at


def winner_of(at: Checkpoint) -> int:
    """Return the id of the model's tree."""
    assert at.state is not None and at.best is not None
    winner = int(at.best.ids[0])
    return winner if winner != NAMELESS else int(at.state.population.best().ids[0])


def _same(one: Checkpoint, other: Checkpoint) -> bool:
    assert one.state is not None and other.state is not None
    ours, theirs = one.state.population, other.state.population
    arrays = [
        (ours.ids, theirs.ids),
        (ours.quality, theirs.quality),
        (ours.forest.values, theirs.forest.values),
    ]
    return one.random == other.random and all(np.array_equal(*pair, equal_nan=True) for pair in arrays)
