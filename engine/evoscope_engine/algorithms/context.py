"""What an algorithm works with: the data, the random numbers, the operators and the tally."""

from collections.abc import Callable

import numpy as np

from evoscope_engine.algorithms.settings import Settings
from evoscope_engine.errors import InputError
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import FIRST_UNARY, SYMBOL_NAMES, Forest, greatest_height
from evoscope_engine.kernels.growth import Grammar, random_trees
from evoscope_engine.kernels.selection import SELECTOR_NAMES, select_parents
from evoscope_engine.kernels.variation import MUTATION_NAMES, NO_PARENT, Variation, breed
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator


class Interrupted(Exception):
    """The caller wants control back; the generation under way is dropped."""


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
        self.grammar = grammar_of(settings, len(problem.inputs))
        self.variation = variation_of(settings)
        self.interrupted: Callable[[], bool] = never
        self.evaluations = 0
        self.best: Individuals | None = None

    def key(self) -> int:
        """Draw the key of a family of numbered random streams, for kernels."""
        return int(self.random.bit_generator.random_raw()) >> 1

    def pause(self) -> None:
        """Call this between the parts of a long generation."""
        if self.interrupted():
            raise Interrupted

    def random_trees(self, count: int) -> Forest:
        return random_trees(self.grammar, self.settings.initialisation == "ramped", self.key(), count)

    def select(self, quality: Floats, count: int, key: int | None = None, first: int = 0) -> Ints:
        """Return `count` pairs of indices into `quality`. A mutant's second parent is NO_PARENT.

        To make one generation in batches, pass each batch the same `key` and the number of its first child.
        """
        settings = self.settings
        order = np.argsort(-quality, kind="stable") if settings.selector == "rank" else None
        parents = select_parents(
            quality if order is None else quality[order],
            SELECTOR_NAMES.index(settings.selector),
            settings.tournament_size,
            settings.rank_pressure,
            self.key() if key is None else key,
            first,
            count,
        )
        if order is not None:
            parents = order[parents]
        if settings.mutants:
            places = np.arange(first, first + count) % (settings.population_size - settings.elites)
            parents[places < settings.mutants, 1] = NO_PARENT
        return parents

    def breed(self, forest: Forest, parents: Ints, key: int | None = None, first: int = 0) -> Forest:
        """Return one child for each pair of parents; `key` and `first` as for `select`, with another key."""
        return breed(self.grammar, self.variation, forest, parents, self.key() if key is None else key, first)

    def check_limits(self, forest: Forest) -> None:
        """Refuse trees from elsewhere that the operators have no room for."""
        if forest.sizes.max(initial=0) > self.grammar.max_length:
            raise InputError("The checkpoint holds trees beyond the length limit.", "max_length")
        if greatest_height(forest) > self.grammar.max_depth:
            raise InputError("The checkpoint holds trees beyond the depth limit.", "max_depth")

    def tally(self, scored: Individuals, count: int | None = None) -> Individuals:
        """Count the first `count` of these, by default all, as evaluations, and remember the best ever."""
        quality = scored.quality[:count]
        self.evaluations += quality.size
        if quality.size:
            leader = quality.argmax()
            if self.best is None or quality[leader] > self.best.quality[0]:
                self.best = scored.take([leader])
        return scored


def grammar_of(settings: Settings, inputs: int) -> Grammar:
    symbols = np.array(sorted(map(SYMBOL_NAMES.index, settings.functions)), np.int64)
    return Grammar(
        binary=symbols[symbols < FIRST_UNARY],
        unary=symbols[symbols >= FIRST_UNARY],
        inputs=inputs,
        max_length=settings.length_limit,
        max_depth=settings.max_depth,
        min_initial_depth=min(settings.min_initial_depth, settings.max_depth),
        max_initial_depth=min(settings.max_initial_depth, settings.max_depth),
        fixed_constants=np.array(settings.fixed_constants, np.float64),
        constant_min=settings.constant_min,
        constant_max=settings.constant_max,
        weighted_variables=settings.weighted_variables,
        weight_mean=settings.weight_mean,
        weight_deviation=settings.weight_deviation,
    )


def variation_of(settings: Settings) -> Variation:
    return Variation(
        crossover_rate=settings.crossover_rate,
        function_cut_probability=settings.function_cut_probability,
        mutation_rate=settings.mutation_rate,
        mutations=np.array(sorted(map(MUTATION_NAMES.index, settings.mutations)), np.int64),
        shake_deviation=settings.shake_deviation,
        shake_factor_deviation=settings.shake_factor_deviation,
        input_redraw_probability=settings.input_redraw_probability,
    )
