"""What MAP-Elites sorts trees by: one number for each tree, and the bins that it falls in."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.components import blame
from evoscope_engine.errors import InputError
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE
from evoscope_engine.kernels.niches import distinct_symbols, tree_heights
from evoscope_engine.measures.population import Population
from evoscope_engine.registry import Registry


class Room(NamedTuple):
    """The most that a run's trees can have of each."""

    length: int
    depth: int
    inputs: int
    functions: int


@dataclass(frozen=True)
class Descriptor:
    """`span` gives its lowest and highest value. `whole` ones are counts, so that no bin lies between two."""

    title: str
    description: str
    function: Callable[[Population], ArrayLike]
    span: Callable[[Room], tuple[float, float]]
    whole: bool = True

    @classmethod
    def of(
        cls,
        name: str,
        function: Callable[[Population], ArrayLike],
        low: float,
        high: float,
        whole: bool = False,
    ) -> "Descriptor":
        if not -1e100 <= low < high <= 1e100 or (whole and (low % 1 or high % 1)):
            kind = "whole numbers" if whole else "finite numbers"
            raise InputError(f"The descriptor {name} needs two {kind} as its range, the lower first.")
        description = " ".join((inspect.getdoc(function) or "").split())
        return cls(name.replace("_", " ").capitalize(), description, function, lambda _: (low, high), whole)

    def edges(self, room: Room, bins: int) -> list[float]:
        """Return the borders of at most `bins` bins. Those of counts lie halfway between two."""
        low, high = self.span(room)
        if not self.whole:
            return [low + (high - low) * place / bins for place in range(bins + 1)]
        values = int(high - low) + 1
        bins = min(bins, values)
        return [low + math.ceil(values * place / bins) - 0.5 for place in range(bins + 1)]


DESCRIPTORS: Registry[Descriptor] = Registry(
    "descriptor",
    {
        "length": Descriptor(
            "Length", "Nodes in the tree.", Population.lengths, lambda room: (1, room.length)
        ),
        "depth": Descriptor(
            "Depth",
            "Levels in the tree.",
            lambda trees: tree_heights(trees.individuals.forest),
            lambda room: (1, room.depth),
        ),
        "inputs": Descriptor(
            "Inputs used",
            "Different inputs in the tree.",
            lambda trees: distinct_symbols(
                trees.individuals.forest, FIRST_VARIABLE, FIRST_VARIABLE + len(trees.problem.inputs)
            ),
            lambda room: (0, room.inputs),
        ),
        "functions": Descriptor(
            "Functions used",
            "Different functions in the tree.",
            lambda trees: distinct_symbols(trees.individuals.forest, 0, CONSTANT),
            lambda room: (0, room.functions),
        ),
    },
)


def described(name: str, trees: Population) -> Floats:
    """Return a descriptor's value for each tree. NaN leaves a tree without a cell."""
    with blame(DESCRIPTORS, name):
        values = np.array(DESCRIPTORS[name].function(trees), np.float64)
        if values.shape != (len(trees),):
            raise ValueError(f"It must return one number for each of the {len(trees)} trees.")
    return values


def bins_of(values: Floats, edges: Sequence[float]) -> Ints:
    """A value beyond the range falls in the nearest bin."""
    return np.searchsorted(edges[1:-1], values, side="right")
