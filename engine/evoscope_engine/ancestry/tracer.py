"""Following a run's births generation by generation, and forgetting those whose material has died out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.ancestry.lineage import NO_TREE, Lineage, pruned
from evoscope_engine.ancestry.nursery import Census, Litter
from evoscope_engine.ancestry.takeover import Takeover
from evoscope_engine.errors import InputError
from evoscope_engine.forests import tree_lengths
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.descent import list_facts
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.sources import NEW, Sources, sources_by_alignment, sources_from_cuts
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.operators.brood import RANDOM, Brood, Operators

# Nodes, or births times 10, that are held between two prunings.
WINDOW = 500_000


class Tracer:
    """With `everyone` it keeps all ancestors. With `nodes` it keeps trees, and where each node came from."""

    def __init__(self, everyone: bool = False, nodes: bool = True) -> None:
        self.everyone, self.nodes = everyone, nodes
        self.generation = -1
        # The code of each combination of operators.
        self.operators: dict[Operators, int] = {(RANDOM,): 0}
        # Those whose nodes were matched with their parents' by shape, for want of cuts.
        self.inferred = False
        self.takeover = Takeover()
        self.population: Ints = np.empty(0, np.int64)
        self._codes: dict[tuple[Operators, ...], Ints] = {}
        # The births that it has found worth keeping.
        self.size = 0
        self._settled: list[Lineage] = []
        self._recent: list[Lineage] = []
        self._recent_size = 0
        self._living: Ints = np.empty(0, np.int64)

    def add(self, generation: int, litters: Sequence[Litter], census: Census) -> None:
        self.generation, self._living = generation, census.living
        self.population = census.living[: census.founders.size]
        self.takeover.add(generation, census.founders, int(census.series["founders"]))
        for litter in litters:
            if litter.scored is not None and litter.ids.size:
                self._recent.append(part := self._table(litter, litter.scored))
                self._recent_size += max(part.sources.size, 10 * litter.ids.size)
        if self._recent_size > WINDOW:
            self.settle()

    def settle(self) -> None:
        """Prune. Older tables are pruned again only as they merge, so a long run costs n log n."""
        # A table this small is mostly what was kept for those who lived then.
        parts, size = self._recent, 8 * self._living.size
        while self._settled and len(self._settled[-1]) <= size:
            parts.insert(0, self._settled.pop())
            size += len(parts[0])
        self._settled += [pruned(parts, self._living, self.everyone)] if parts else []
        self._recent, self._recent_size, self.size = [], 0, sum(map(len, self._settled))

    def lineage_of(self, ids: ArrayLike, bare: bool = False) -> Lineage:
        """Return the births that matter to these. A `bare` lineage leaves out gains' other parents."""
        lineage = pruned([*self._settled, *self._recent], np.asarray(ids), self.everyone, bare)
        if not len(lineage):
            raise InputError("The algorithm did not report the birth of its best tree.")
        return lineage

    def _table(self, litter: Litter, scored: Individuals) -> Lineage:
        count, brood = litter.ids.size, litter.brood
        span = slice(litter.first, litter.first + count)
        codes = self._coded(litter.names or ((RANDOM,),))
        facts = list_facts(litter.ids, litter.parents, self.generation, litter.verdicts, codes)
        places, forest = np.arange(span.start, span.stop), scored.forest
        if not self.nodes:
            nothing = np.zeros(count, np.int64)
            return Lineage(
                facts, scored.quality[span], nothing, np.empty(0, np.int16), None, nothing + NO_TREE
            )
        sources = self._sources(forest, brood)[forest.starts[span.start] : forest.starts[span.stop]]
        return Lineage(facts, scored.quality[span], tree_lengths(forest)[span], sources, forest, places)

    def _coded(self, names: tuple[Operators, ...]) -> Ints:
        if names not in self._codes:
            codes = [self.operators.setdefault(each, len(self.operators)) for each in names]
            self._codes[names] = np.array(codes)
        return self._codes[names]

    def _sources(self, forest: Forest, brood: Brood | None) -> Sources:
        if brood is None:
            return np.full(forest.symbols.size, NEW, np.int16)
        if brood.cuts is None or (forest is not brood.forest and not _same_shapes(forest, brood.forest)):
            self.inferred |= brood.bred
            return sources_by_alignment(forest, brood.source.forest, brood.parents, False)
        if brood.before is None:
            return sources_from_cuts(forest, brood.cuts)
        selves = np.column_stack([np.arange(len(brood.parents)), np.full(len(brood.parents), NO_PARENT)])
        kept = sources_by_alignment(brood.forest, brood.before, selves, True)
        earlier = sources_from_cuts(brood.before, brood.cuts)
        places = np.repeat(brood.before.starts[:-1], tree_lengths(forest)) + kept
        return np.where(kept == NEW, kept, earlier[places])


def _same_shapes(one: Forest, other: Forest) -> bool:
    return np.array_equal(one.symbols, other.symbols)
