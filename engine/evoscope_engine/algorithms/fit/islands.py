"""The search among trees: islands that each keep a front of error against length, with fitted numbers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.fit import fronts
from evoscope_engine.algorithms.fit.rows import SplitEvaluator
from evoscope_engine.algorithms.fit.variation import edited
from evoscope_engine.forests import forest_from_json, join_forests, tree_lengths
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.edits import BORROWED, EDIT_NAMES, FIRST_EDIT, LENGTH
from evoscope_engine.kernels.forest import Forest, take_trees
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.operators.brood import Brood
from evoscope_engine.scoring.optimiser import with_fitted_constants

SHORTEST_LIMIT = 5
# A finished formula needs this many nodes for its offset.
OFFSET_NODES = 2
# The chance that a child's new material may come from any island, and not from its own parent.
MATE_CHANCE = 0.8
# An island has stalled while its lowest error has not fallen by this share.
PROGRESS = 0.01
_OPERATORS = tuple((name,) for name in EDIT_NAMES)


@dataclass(frozen=True, eq=False)
class Islands:
    """`members` are in the user's units, and `bred` holds the same trees over the search's own features."""

    members: Individuals
    bred: Forest
    # Each island's lowest error when it last made progress, and the broods since.
    records: Floats
    stalled: Ints

    @classmethod
    def founded(cls, count: int, rows: SplitEvaluator, context: Context) -> Self:
        """Give every island a constant, from which it can start afresh."""
        constants = forest_from_json([1.0] * count, ())
        members = context.born(_scored(constants, np.ones(count), np.arange(count), rows, context))
        return cls(members, constants, np.ones(count), np.zeros(count, np.int64))

    def with_refitted(self, old: "Islands", share: float, rows: SplitEvaluator, context: Context) -> Self:
        """Take in other islands' trees, fitted afresh, but for the longest `share`."""
        lengths, island = tree_lengths(old.members.forest), old.members.traits["island"]
        kept = np.flatnonzero((lengths <= np.quantile(lengths, 1 - share)) & (island < self.records.size))
        forest = take_trees(old.bred, kept)
        if forest.symbols.max(initial=0) >= rows.units.lengths.size:
            return self
        forest, errors = with_fitted_constants(
            forest, rows.sample, context.settings.constant_iterations, context.pause
        )
        context.evaluations += kept.size
        valid = np.flatnonzero(np.isfinite(errors))
        forest = take_trees(forest, valid)
        scored = _scored(forest, errors[valid], island[kept[valid]], rows, context)
        return self._with(
            context.born(scored, Brood.rescored(scored.forest, old.members, kept[valid])), forest
        )

    def advanced(self, patience: int, rows: SplitEvaluator, context: Context) -> Self:
        settings, limit = context.settings, context.grammar.max_length
        parents = self._parents(settings.population_size, context.random)
        children, made = edited(
            self.bred,
            parents,
            context.grammar,
            max(limit - OFFSET_NODES, SHORTEST_LIMIT),
            rows.sample.columns,
            rows.units.lengths,
            context.key(),
        )
        homes = self.members.traits["island"][parents[:, 0]]
        bars = fronts.bars(self.members, self.records.size, limit)[homes, made[:, LENGTH]]
        children, errors = with_fitted_constants(
            children, rows.sample, settings.constant_iterations, context.pause, bars
        )
        context.evaluations += len(parents)
        parents[made[:, BORROWED] == 0, 1] = NO_PARENT
        brood = Brood(
            rows.units.in_inputs(children), self.members, parents, made[:, FIRST_EDIT].copy(), _OPERATORS
        )
        ids = context.born(Individuals(brood.forest, {"quality": 1 - errors}), brood).ids
        hopeful = np.flatnonzero(np.maximum(errors, fronts.EXACT) < bars)
        if not hopeful.size:
            return self._renewed(patience, limit)
        children = take_trees(children, hopeful)
        scored = _scored(children, errors[hopeful], homes[hopeful], rows, context)
        return self._with(scored.with_traits(id=ids[hopeful]), children)._renewed(patience, limit)

    def _parents(self, count: int, random: np.random.Generator) -> Ints:
        """Give the islands equal shares, and in each favour the long trees, which have most to gain."""
        island, lengths = self.members.traits["island"], tree_lengths(self.members.forest)
        weights = lengths / np.bincount(island, lengths)[island]
        parents = random.choice(island.size, (count, 2), p=weights / weights.sum())
        alone = random.random(count) >= MATE_CHANCE
        parents[alone, 1] = parents[alone, 0]
        return parents

    def _with(self, scored: Individuals, bred: Forest) -> Self:
        joined = replace(
            self, members=Individuals.join([self.members, scored]), bred=join_forests([self.bred, bred])
        )
        return joined._keeping(fronts.members(joined.members, joined.members.traits["island"]))

    def _keeping(self, kept: Ints) -> Self:
        return replace(self, members=self.members.take(kept), bred=take_trees(self.bred, kept))

    def _renewed(self, patience: int, limit: int) -> Self:
        """Count each island's broods without progress; empty the worst once it is out of patience."""
        lowest = fronts.bars(self.members, self.records.size, limit)[:, -1]
        improved = lowest < self.records * (1 - PROGRESS)
        records, stalled = np.where(improved, lowest, self.records), np.where(improved, 0, self.stalled + 1)
        worst, islands = lowest.argmax(), replace(self, records=records, stalled=stalled)
        if records.size == 1 or stalled[worst] < patience:
            return islands
        records[worst], stalled[worst] = 1.0, 0
        staying = (self.members.traits["island"] != worst) | (fronts.lengths_of(self.members) == 0)
        return islands._keeping(np.flatnonzero(staying))


def _scored(
    bred: Forest, errors: Floats, island: Ints, rows: SplitEvaluator, context: Context
) -> Individuals:
    """Score trees in the user's units. Only under weights is the optimiser's own estimate believed."""
    scored = rows.score(rows.units.in_inputs(bred), context.pause).with_traits(island=island)
    if not rows.sample.weights.size:
        return scored
    return scored.with_traits(quality=np.where(scored.traits["spread"] > 0, np.maximum(1 - errors, 0), 0.0))
