"""Fronts of error against length."""

import math

import numpy as np

from evoscope_engine.forests import tree_lengths
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.model import Model

# Errors are shares of the target's variance. Below this they differ only by rounding.
EXACT = 1e-13
# The shares by which a longer tree, and one of equal length, must lower the error to enter a front.
WORTH_LENGTH, WORTH_NOTICE = 1e-3, 1e-5


def errors_of(scored: Individuals) -> Floats:
    return np.maximum(1 - scored.quality, EXACT)


def lengths_of(scored: Individuals) -> Ints:
    """A constant counts as nothing, so that it keeps its place beside the best single input."""
    return tree_lengths(scored.forest) * (scored.traits["spread"] > 0)


def bars(population: Individuals, islands: int, limit: int) -> Floats:
    """Return, by island and length, the error that a newcomer has to beat."""
    lowest = np.full((islands, limit + 1), np.inf)
    lowest[population.traits["island"], lengths_of(population)] = errors_of(population)
    return np.minimum.accumulate(lowest, axis=1) * (1 - WORTH_NOTICE)


def members(scored: Individuals, island: Ints | None = None) -> Ints:
    """Return the indices of each island's front, by island and length. Of equals the first stays."""
    lengths, errors = lengths_of(scored), errors_of(scored)
    island = np.zeros_like(lengths) if island is None else island
    lowest = np.full((island.max() + 1, lengths.max() + 2), np.inf)
    np.minimum.at(lowest, (island, lengths + 1), errors)
    shorter = np.minimum.accumulate(lowest, axis=1)[island, lengths]
    fit = np.flatnonzero((errors == lowest[island, lengths + 1]) & (errors < shorter * (1 - WORTH_LENGTH)))
    return fit[np.unique(island[fit] * lowest.shape[1] + lengths[fit], return_index=True)[1]]


def undominated(models: list[Model], chosen: Model) -> list[Model]:
    """Sort finished models by size, and drop those that simplification has let another one overtake."""

    def r2(model: Model) -> float:
        return -math.inf if model.train_r2 is None else model.train_r2

    front: list[Model] = []
    for model in sorted(models, key=lambda model: (model.size, model is not chosen, -r2(model))):
        if not front or model is chosen or (model.size > front[-1].size and r2(model) > r2(front[-1])):
            front.append(model)
    return front
