"""A table of births, and cutting it down to those that matter to the living."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoscope_engine.forests import join_forests
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.descent import ANCESTOR, ID, ON_LINE, SHOWN, mark_ancestors, take_sources
from evoscope_engine.kernels.forest import Forest, take_trees
from evoscope_engine.kernels.sources import Sources
from evoscope_engine.packing import pack_forest, unpack_forest

NO_TREE = -1


@dataclass(eq=False)
class Lineage:
    """Births in order of id. Where nodes are not traced, every length is 0 and there are no trees."""

    facts: Ints  # see `kernels.descent`
    quality: Floats
    lengths: Ints
    sources: Sources  # of each node of each birth
    trees: Forest | None
    tree_of: Ints  # each birth's place in `trees`, or NO_TREE

    def __len__(self) -> int:
        return self.quality.size

    @property
    def starts(self) -> Ints:
        return np.concatenate([[0], self.lengths.cumsum()])

    def row_of(self, wanted: int) -> int | None:
        row = int(np.searchsorted(self.facts[:, ID], wanted))
        return row if row < len(self) and self.facts[row, ID] == wanted else None

    # A process numbers plug-in functions in its own way, so trees go to another one packed.
    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"trees": self.trees and pack_forest(self.trees)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, trees=state["trees"] and unpack_forest(*state["trees"]))


def pruned(parts: Sequence[Lineage], living: Ints, everyone: bool, bare: bool = False) -> Lineage:
    """Join consecutive tables, keeping the lines of first parents and whoever gave a node that lives on.

    Trees are kept for those lines, and for gains with their parents. `everyone` keeps all ancestors.
    """
    facts, quality, lengths, sources, places = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("facts", "quality", "lengths", "sources", "tree_of")
    )
    starts = np.concatenate([[0], lengths.cumsum()])
    reasons = mark_ancestors(facts, starts, sources, living, everyone)
    if bare:
        reasons &= ON_LINE | ANCESTOR
    kept = np.flatnonzero(reasons)
    shown = np.flatnonzero((reasons & (ON_LINE | SHOWN) > 0) & (places != NO_TREE))
    forests, first = [], 0
    for part, end in zip(parts, np.cumsum(list(map(len, parts))).tolist(), strict=True):
        low, high = shown.searchsorted(first), shown.searchsorted(end)
        if high > low and part.trees is not None:
            forests.append(take_trees(part.trees, places[shown[low:high]]))
        first = end
    tree_of = np.full(kept.size, NO_TREE)
    tree_of[kept.searchsorted(shown)] = np.arange(shown.size)
    own = lengths[kept]
    sources = take_sources(sources, starts, kept, int(own.sum()))
    return Lineage(
        facts[kept], quality[kept], own, sources, join_forests(forests) if forests else None, tree_of
    )
