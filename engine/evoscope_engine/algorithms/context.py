"""What an algorithm works with: the data, the random numbers, the operators and the tally."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from evoscope_engine.algorithms.breeding_settings import BreedingSettings
from evoscope_engine.algorithms.settings import Settings
from evoscope_engine.ancestry.nursery import Nursery
from evoscope_engine.components import name_of
from evoscope_engine.errors import InputError, Interrupted
from evoscope_engine.forests import join_forests
from evoscope_engine.individuals import NAMELESS, Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import CONSTANT, FIRST_UNARY, FIRST_VARIABLE, Forest, greatest_height
from evoscope_engine.kernels.growth import random_trees
from evoscope_engine.kernels.streams import GOLDEN_GAMMA
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.measures.population import Live, Population
from evoscope_engine.operators.brood import Brood
from evoscope_engine.operators.selection import SELECTORS, compiled_pairs, python_pairs
from evoscope_engine.operators.variation import NODES_PER_CALL, Breeder, in_fixed_order
from evoscope_engine.primitives.steps import SYMBOLS
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.state import State


class Converged(Exception):
    """The algorithm cannot make another generation. The message is the stop reason.

    If a change of target lies ahead, the search waits for it instead, with `arrays` put into the state.
    """

    def __init__(self, reason: str, **arrays: Floats) -> None:
        super().__init__(reason)
        self.arrays = arrays


def never() -> bool:
    return False


class Context:
    """`problem` and `evaluator` always hold the current target."""

    def __init__(
        self, settings: Settings, problem: Problem, evaluator: Evaluator, random: np.random.Generator
    ):
        self.settings = settings
        self.problem = problem
        self.evaluator = evaluator
        self.random = random
        self.grammar = settings.grammar(len(problem.inputs))
        self.interrupted: Callable[[], bool] = never
        self.evaluations = 0
        self.best: Individuals | None = None
        # Whether the run is over, for a model that is finished with more care then.
        self.ended = False
        self.nursery = Nursery()
        # Kernels trust their arrays, so the trees of an algorithm from elsewhere are checked first.
        self.wary = not type(settings).__module__.startswith("evoscope_engine.")
        self.begin(0, None)

    def begin(self, generation: int, state: State | None) -> None:
        """Start on a generation, which follows `state`."""
        self.generation = generation
        # For components to share work within the generation.
        self.scratch: dict[Any, Any] = {}
        # The whole population's measures, then each group's, once they are taken.
        self.measured: list[dict[str, float]] = []
        self.nursery.litters = []
        self._known = [] if state is None else [state.population, *state.archives.values()]
        self._unscored: dict[int, Brood] = {}

    def key(self) -> int:
        """Draw the key of a family of numbered random streams, for kernels."""
        return int(self.random.bit_generator.random_raw()) >> 1

    def pause(self) -> None:
        """Call this between the parts of a long generation."""
        try:
            wanted = self.interrupted()
        except Exception as error:
            # It is the caller's own, and must reach them without being blamed on a plug-in.
            raise Interrupted from error
        if wanted:
            raise Interrupted

    def view(self, individuals: Individuals) -> Population:
        """Return trees as components see them."""
        live = Live(self.evaluator, self.scratch, self.pause)
        return Population(individuals, self.problem, self.generation, self.settings.quality_kind, live)

    def random_trees(self, count: int) -> Forest:
        key, batch, parts = self.key(), NODES_PER_CALL // (4 * self.grammar.max_length), []
        for first in range(0, max(count, 1), batch):
            if first:
                self.pause()
            # This key's streams are those of `key` from number `first` on.
            later = (key + first * int(GOLDEN_GAMMA) + 2**63) % 2**64 - 2**63
            parts.append(random_trees(self.grammar, self.settings.ramped, later, min(batch, count - first)))
        return parts[0] if len(parts) == 1 else join_forests(parts)

    def select(
        self,
        candidates: Individuals | Floats,
        count: int,
        key: int | None = None,
        first: int = 0,
        among: Ints | None = None,
    ) -> Ints:
        """Return `count` pairs of indices into the candidates. A mutant's second parent is NO_PARENT.

        With `among`, only the candidates at those indices compete.
        To make one generation in batches, pass each batch the same `key` and the number of its first child.
        """
        settings = self._breeding
        selector = SELECTORS[name_of(settings.selector)]
        quality = candidates.quality if isinstance(candidates, Individuals) else candidates
        quality = quality if among is None else quality[among]
        if not len(quality):
            raise ValueError("There is no one to select from.")
        if selector.function is None:
            parents = compiled_pairs(
                np.ascontiguousarray(quality, np.float64),
                selector.opcode,
                settings.tournament_size,
                settings.rank_pressure,
                self.key() if key is None else key,
                range(first, first + count),
                self.pause,
            )
        else:
            holder = self._holder(candidates)
            population = self.view(holder if among is None else holder.take(among))
            parents = python_pairs(settings.selector, population, count, self.random)
        if among is not None:
            parents = among[parents]
        if settings.mutants:
            parents[np.arange(first, first + count) % settings.brood_size < settings.mutants, 1] = NO_PARENT
        return parents

    def vary(self, population: Individuals, parents: Ints, key: int | None = None, first: int = 0) -> Brood:
        """Return one child for each pair of parents; `key` and `first` as for `select`, with another key."""
        if self.wary:
            self.check_trees(population.forest)
        return self._breeder.brood(population, parents, self.key() if key is None else key, first)

    def breed(self, forest: Forest, parents: Ints, key: int | None = None, first: int = 0) -> Forest:
        """Like `vary`, for bare trees. Their ancestry is known if they are among the state's."""
        brood = self.vary(self._recognised(forest), parents, key, first)
        self._unscored[id(brood.forest)] = brood
        return brood.forest

    def brood_of(self, trees: Forest | Brood) -> Brood | None:
        """Return how these trees were bred, if they were."""
        return trees if isinstance(trees, Brood) else self._unscored.pop(id(trees), None)

    def born(self, scored: Individuals, brood: Brood | None = None, survivors: int = 0) -> Individuals:
        """Give ids to new trees, and note their parents. Without a brood they are founders."""
        return self.nursery.born(scored, brood, survivors)

    def tally(self, scored: Individuals, count: int | None = None) -> Individuals:
        """Count the first `count` of these, by default all, as evaluations, and remember the best ever."""
        quality = scored.quality[:count]
        self.evaluations += quality.size
        if quality.size < len(scored):
            self.nursery.examined(scored, quality.size)
        if quality.size:
            leader = quality.argmax()
            if self.best is None or quality[leader] > self.best.quality[0]:
                self.best = scored.take([leader])
        return scored

    def check_limits(self, forest: Forest) -> None:
        """Refuse trees from elsewhere that the operators have no room for."""
        if forest.sizes.max(initial=0) > self.grammar.max_length:
            raise InputError("Some trees are beyond the length limit.", "max_length")
        if greatest_height(forest) > self.grammar.max_depth:
            raise InputError("Some trees are beyond the depth limit.", "max_depth")

    def check_trees(self, forest: Forest) -> None:
        """Refuse arrays that are not whole trees over the problem's inputs, within the limits."""
        symbols, values, sizes, starts = forest
        nodes = np.arange(symbols.size)
        if (
            [array.dtype.str[1:] for array in forest] != ["i4", "f8", "i4", "i8"]
            or not symbols.shape == values.shape == sizes.shape == (starts[-1],)
            or starts[0] != 0
            or (np.diff(starts) < 1).any()
            or symbols.max(initial=0) >= FIRST_VARIABLE + self.grammar.inputs
            or not np.isin(symbols[symbols < CONSTANT], list(SYMBOLS)).all()
            or ((sizes < 1) | (sizes > nodes + 1)).any()
            or (sizes[starts[1:] - 1] != np.diff(starts)).any()
            or (sizes != 1 + (last := np.roll(sizes, 1) * (symbols < CONSTANT))
                + sizes[nodes - 1 - last] * (symbols < FIRST_UNARY)).any()
        ):  # fmt: skip
            raise ValueError("The forest's arrays do not describe whole trees over the problem's inputs.")
        self.check_limits(forest)

    def _holder(self, candidates: Individuals | Floats) -> Individuals:
        if isinstance(candidates, Individuals):
            return candidates
        for group in self._known:
            if group.traits.get("quality") is candidates:
                return group
        raise TypeError("This selector looks at the trees, so pass `select` the individuals, not an array.")

    def _recognised(self, forest: Forest) -> Individuals:
        for group in self._known:
            if group.forest is forest:
                return group
        known = {
            tree: (name, quality)
            for group in self._known
            if "id" in group.traits
            for tree, name, quality in zip(_as_bytes(group.forest), group.ids, group.quality, strict=True)
        }
        found = np.array([known.get(tree, (NAMELESS, np.nan)) for tree in _as_bytes(forest)]).reshape(-1, 2)
        return Individuals(forest, {"id": found[:, 0].astype(np.int64), "quality": found[:, 1].copy()})

    @cached_property
    def _breeding(self) -> BreedingSettings:
        assert isinstance(self.settings, BreedingSettings), "Only a BreedingAlgorithm has these operators."
        return self.settings

    @cached_property
    def _breeder(self) -> Breeder:
        mutations = in_fixed_order(self._breeding.mutations)
        rates = self._breeding.rates(mutations)
        return Breeder(self.grammar, rates, mutations, self.problem.inputs, self.random, self.pause)


def _as_bytes(forest: Forest) -> list[bytes]:
    spans = pairwise(forest.starts.tolist())
    return [forest.symbols[a:b].tobytes() + forest.values[a:b].tobytes() for a, b in spans]
