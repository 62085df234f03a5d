"""Leaving out of a checkpoint what scoring gives again, bit for bit: a third of a default snapshot."""

from dataclasses import replace

from evoscope_engine.individuals import Individuals
from evoscope_engine.scoring.evaluation import MOMENTS, Evaluator
from evoscope_engine.state import Checkpoint

# Nodes times rows that are scored again in about ten milliseconds.
CHEAP_WORK = 300_000_000


def without_moments(at: Checkpoint, evaluator: Evaluator) -> Checkpoint:
    """The population's moments must be those that `evaluator` gave. Quality stays, for the pages."""
    if at.state is None or at.state.population.forest.symbols.size * evaluator.rows > CHEAP_WORK:
        return at
    population = at.state.population
    traits = {name: values for name, values in population.traits.items() if name not in MOMENTS}
    return replace(at, state=replace(at.state, population=Individuals(population.forest, traits)))


def with_moments(at: Checkpoint, evaluator: Evaluator) -> Checkpoint:
    """`evaluator` must hold the target of the checkpoint's generation."""
    if at.state is None or "spread" in at.state.population.traits:
        return at
    scored = evaluator.score(at.state.population.forest)
    return replace(at, state=replace(at.state, population=scored.with_traits(**at.state.population.traits)))
