"""Scored trees: the currency of every algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoscope_engine.forests import join_forests
from evoscope_engine.kernels.compiler import Floats, Ints, Singles
from evoscope_engine.kernels.forest import Forest, take_trees
from evoscope_engine.kernels.graph import Graph

# The id of a tree whose birth the search did not see.
NAMELESS = -1


class Standardised(NamedTuple):
    """Outputs, centred and scaled to length 1. Those that are constant or invalid mean nothing."""

    table: Singles
    rows: Ints  # of each tree


@dataclass(frozen=True, eq=False)
class Individuals:
    """Trees, and named arrays with one entry per tree. Nothing here is ever changed in place.

    Scoring gives `quality`, and the output's `mean`, `spread` (standard deviation; NaN if invalid, 0 if
    constant) and `correlation` with the target, and a search gives each tree an `id`. An algorithm may add
    its own, such as `layer` and `age`; they follow the trees through `take`, `join` and checkpoints.
    """

    forest: Forest
    traits: dict[str, NDArray[Any]]
    # What scoring left for measuring to use again.
    graph: Graph | None = None
    standard: Standardised | None = None

    def __len__(self) -> int:
        return self.forest.starts.size - 1

    @property
    def quality(self) -> Floats:
        return self.traits["quality"]

    @property
    def ids(self) -> Ints:
        return self.traits["id"] if "id" in self.traits else np.full(len(self), NAMELESS)

    def best_first(self, count: int | None = None) -> Ints:
        """Return the indices, or the first `count`, by falling quality; equals keep their order."""
        if count == 1:
            return np.array([self.quality.argmax()])
        return np.argsort(-self.quality, kind="stable")[:count]

    def best(self, count: int = 1) -> "Individuals":
        return self.take(self.best_first(count))

    def take(self, indices: ArrayLike) -> "Individuals":
        # Indexing first refuses what is out of range, which the kernel would not notice.
        trees = np.arange(len(self))[np.asarray(indices, dtype=np.int64)]
        traits = {name: values[trees] for name, values in self.traits.items()}
        return Individuals(take_trees(self.forest, trees), traits)

    def with_traits(self, **traits: NDArray[Any]) -> "Individuals":
        return Individuals(self.forest, self.traits | traits, self.graph, self.standard)

    @staticmethod
    def join(parts: Sequence["Individuals"]) -> "Individuals":
        """Concatenate parts that have the same traits."""
        names = {name: None for part in parts for name in part.traits}
        if "id" in names:
            parts = [part if "id" in part.traits else part.with_traits(id=part.ids) for part in parts]
        if lacking := [name for part in parts for name in names if name not in part.traits]:
            raise ValueError(f"Only some of the parts to join have the trait {lacking[0]!r}.")
        traits = {name: np.concatenate([part.traits[name] for part in parts]) for name in names}
        return Individuals(join_forests([part.forest for part in parts]), traits)
