"""Choosing who breeds, and who survives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoscope_engine.components import Choice, Component, blame, bound, name_of
from evoscope_engine.kernels import selection
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.measures.population import Population
from evoscope_engine.registry import Registry

# Random draws between two chances to interrupt.
DRAWS_PER_CALL = 20_000_000

SELECTORS: Registry[Component] = Registry(
    "selector",
    {
        "tournament": Component(
            "The best of a few random trees.", opcode=selection.TOURNAMENT, housed={"size": "tournament_size"}
        ),
        "proportional": Component(
            "In proportion to a tree's lead over the worst.", opcode=selection.PROPORTIONAL
        ),
        "random": Component("Anyone, with equal chances.", opcode=selection.RANDOM),
        "gender_specific": Component(
            "One parent proportional, the other random.", opcode=selection.GENDER_SPECIFIC
        ),
        "rank": Component(
            "By place in the ranking.", opcode=selection.RANK, housed={"pressure": "rank_pressure"}
        ),
    },
)


def _best_of_both(population: Population, count: int, random: np.random.Generator) -> Ints:
    """The best of parents and children together."""
    return population.individuals.best_first(count)


GENERATIONAL = "generational"
SURVIVALS: Registry[Component] = Registry(
    "survival",
    {
        GENERATIONAL: Component("The children and the elites."),
        "plus": Component.of(_best_of_both),
    },
)


def compiled_pairs(
    quality: Floats,
    opcode: int,
    tournament_size: int,
    pressure: float,
    key: int,
    numbers: range,
    pause: Callable[[], None],
) -> Ints:
    """Return the pairs of parents with these numbers in the generation, as indices into `quality`."""
    order = np.argsort(-quality, kind="stable") if opcode == selection.RANK else None
    ranked = quality if order is None else quality[order]
    batch, parts = DRAWS_PER_CALL // (2 * tournament_size), list[Ints]()
    for first in numbers[::batch] or [0]:
        if parts:
            pause()
        count = min(batch, len(numbers) - batch * len(parts))
        parts.append(selection.select_parents(ranked, opcode, tournament_size, pressure, key, first, count))
    parents = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return parents if order is None else order[parents]


def python_pairs(selector: Choice, population: Population, count: int, random: np.random.Generator) -> Ints:
    with blame(SELECTORS, name_of(selector)):
        chosen = _indices(
            bound(SELECTORS, selector)(population, 2 * count, random), 2 * count, len(population)
        )
    # A selector may list its choices in order, which would mate each tree with itself.
    return random.permutation(chosen).reshape(count, 2)


def survivors(survival: Choice, everyone: Population, count: int, random: np.random.Generator) -> Ints:
    with blame(SURVIVALS, name_of(survival)):
        return _indices(bound(SURVIVALS, survival)(everyone, count, random), count, len(everyone))


def _indices(returned: Any, count: int, size: int) -> Ints:
    chosen = np.asarray(returned)
    if chosen.shape != (count,) or (count and chosen.dtype.kind not in "iu"):
        raise ValueError(f"It must return {count} whole numbers, not {chosen.dtype} of shape {chosen.shape}.")
    if (outside := chosen[(chosen < 0) | (chosen >= size)]).size:
        raise IndexError(f"It returned the index {outside[0]}, out of range for {size} trees.")
    return chosen.astype(np.int64)
