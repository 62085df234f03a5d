"""Children, with the record of how each was made."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Ints, SmallInts
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.variation import NO_PARENT

Operators: TypeAlias = tuple[str, ...]

RANDOM, RESCORED, COPY, CROSSOVER = "random", "rescored", "copy", "crossover"


@dataclass(frozen=True, eq=False)
class Brood:
    """Child i is tree i of `forest`, and `names[operators[i]]` are its operators, in the order applied."""

    forest: Forest
    source: Individuals
    # Pairs of indices into `source`. The second is NO_PARENT unless it gave material.
    parents: Ints
    operators: Ints
    names: tuple[Operators, ...]
    # See `kernels.variation`. Without cuts, ancestry aligns each child with its parents by shape.
    cuts: SmallInts | None = None
    # The children that the cuts describe, if Python mutations changed some afterwards.
    before: Forest | None = None

    @property
    def bred(self) -> bool:
        return self.names != ((RESCORED,),)

    @classmethod
    def rescored(cls, forest: Forest, source: Individuals, indices: Ints) -> "Brood":
        """Describe old trees that are scored afresh, perhaps with other numbers."""
        parents = np.column_stack([indices, np.full(indices.size, NO_PARENT)])
        return cls(forest, source, parents, np.zeros(indices.size, np.int64), ((RESCORED,),))
