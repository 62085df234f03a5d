"""The search for a formula: islands that each keep a front of error against length, with fitted numbers.

The population is in the user's units. The archive "bred" holds the same trees over the search's own features,
and the archive "front" the best tree ever of each length.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import create_model, model_validator

from evoscope_engine.algorithms.base import Algorithm
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.fit import fronts
from evoscope_engine.algorithms.fit.rows import SplitEvaluator, split_rows
from evoscope_engine.algorithms.fit.variation import edited
from evoscope_engine.algorithms.settings import FunctionName, inherited, setting
from evoscope_engine.forests import forest_from_json, join_forests, tree_lengths
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import Forest, take_trees
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.optimiser import SAMPLE_ROWS, with_fitted_constants
from evoscope_engine.state import State

GROUP = "Fit"
SHORTEST_LIMIT = 5
# The chance that a child's new material may come from any island, and not from its own parent.
MATE_CHANCE = 0.8
# An island has stalled while its lowest error has not fallen by this share.
PROGRESS = 0.01

_SHARED = {"kind", "population_size", "generations", "max_evaluations", "max_seconds", "target_quality"}
_SHARED |= {"constant_iterations", "functions", "max_length", "similarity_every", "snapshot_every"}
# The other shared settings mean nothing here. As class constants they are neither offered nor accepted.
_FIXED = {name: field.default for name, field in Algorithm.model_fields.items() if name not in _SHARED}
_FIXED["max_depth"] = 1000
if TYPE_CHECKING:
    from evoscope_engine.algorithms.base import Algorithm as _OwnBreeding
else:
    _OwnBreeding = create_model(
        "OwnBreeding", __base__=Algorithm, **{name: (ClassVar[Any], value) for name, value in _FIXED.items()}
    )


class FitGP(_OwnBreeding):
    title: ClassVar[str] = "Formula search"
    summary: ClassVar[str] = (
        "Finds a compact, accurate formula: it optimises constants, trades error against size, "
        "and chooses on validation rows."
    )

    kind: Literal["fit"] = "fit"
    population_size: int = inherited(
        "population_size",
        150,
        title="Brood size",
        description="Children bred in each generation. Each island keeps at most one tree of each length.",
    )
    generations: int = inherited("generations", 1_000_000)
    max_seconds: float | None = inherited("max_seconds", 10.0)
    constant_iterations: int = inherited("constant_iterations", 8)
    functions: tuple[FunctionName, ...] = inherited(
        "functions", ("add", "sub", "mul", "div", "exp", "log", "sqrt", "square")
    )
    max_length: int = inherited(
        "max_length", 50, description="The most nodes in a formula, not counting its scale and offset."
    )

    validation_share: float = setting(
        GROUP,
        0.2,
        "Validation share",
        "The share of the training rows that is kept out of fitting, to choose the model.",
        ge=0,
        le=0.5,
    )
    allow_hazards: bool = setting(
        GROUP,
        False,
        "Allow poles",
        "Also accept formulas that may have a pole or be undefined within the inputs' training ranges.",
    )
    sample_rows: int = setting(
        GROUP,
        SAMPLE_ROWS,
        "Rows to fit",
        "Of a longer table, a sample of this many rows is fitted. Models are scored on all rows.",
        ge=16,
        le=1_000_000,
    )
    islands: int = setting(GROUP, 3, "Islands", "Lines of descent that do not compete.", ge=1, le=100)
    patience: int = setting(
        GROUP,
        150,
        "Patience",
        "The worst island starts afresh after this many generations in which its error fell by under 1%.",
        ge=1,
        le=1_000_000_000,
    )

    @model_validator(mode="before")
    @classmethod
    def _count_instead_of_timing(cls, given: Any) -> Any:
        """A limit on evaluations replaces the default time limit, so that the run is repeatable."""
        if isinstance(given, dict) and given.get("max_evaluations") is not None:
            return {"max_seconds": None} | given
        return given

    @model_validator(mode="after")
    def _check_own_settings(self) -> Self:
        if not {"add", "mul"} <= set(self.functions):
            self.refuse("functions", "This search builds weighted sums, so it needs add and mul.")
        if self.max_length < SHORTEST_LIMIT:
            self.refuse("max_length", f"This search needs a length limit of at least {SHORTEST_LIMIT}.")
        return self

    def evaluator(self, problem: Problem) -> SplitEvaluator:
        return SplitEvaluator(problem, self.validation_share, self.sample_rows, self.allow_hazards)

    def validation_rows(self, problem: Problem) -> Ints:
        return split_rows(problem.train_rows, self.validation_share)[1]

    def start(self, context: Context) -> State:
        return self.advance(self._founded(forest_from_json([], ()), np.empty(0, np.int64), context), context)

    def advance(self, state: State, context: Context) -> State:
        if not np.array_equal(state.arrays["conditions"], self._conditions(context)):
            state = self.retarget(state, 0.0, context)
        rows, population = _rows(context), state.population
        bred, island = state.archives["bred"].forest, population.traits["island"]
        parents = self._parents(population, context.random)
        children, lengths = edited(
            bred, parents, context.grammar, rows.sample.columns, rows.units.lengths, context.key()
        )
        homes = island[parents[:, 0]]
        bars = fronts.bars(population, self.islands, self.max_length)[homes, lengths]
        children, errors = with_fitted_constants(
            children, rows.sample, self.constant_iterations, context.pause, bars
        )
        context.evaluations += len(parents)
        hopeful = np.flatnonzero(np.maximum(errors, fronts.EXACT) < bars)
        if hopeful.size:
            state = self._admit(state, take_trees(children, hopeful), homes[hopeful], context)
        return self._renew(state)

    def retarget(self, state: State, share: float, context: Context) -> State:
        """Fit the population afresh. Of each island's trees the longest `share` make way."""
        population = state.population
        lengths, island = tree_lengths(population.forest), population.traits["island"]
        kept = np.flatnonzero((lengths <= np.quantile(lengths, 1 - share)) & (island < self.islands))
        forest = take_trees(state.archives["bred"].forest, kept)
        if forest.symbols.max(initial=0) >= _rows(context).units.lengths.size:
            return self.start(context)
        forest, errors = with_fitted_constants(
            forest, _rows(context).sample, self.constant_iterations, context.pause
        )
        context.evaluations += kept.size
        valid = np.flatnonzero(np.isfinite(errors))
        return self._founded(take_trees(forest, valid), island[kept[valid]], context)

    def measures(self, state: State, context: Context) -> dict[str, float]:
        chosen = cast(Individuals, context.best)
        return {"validation_r2": _rows(context).validation_r2(float(chosen.traits["validation_error"][0]))}

    def model(self, state: State, context: Context) -> Model:
        """Return the member of the front that the validation rows choose."""
        front, rows = state.archives["front"], _rows(context)
        return rows.models.of(front)[fronts.choice(front, rows.rows, rows.validation_count)]

    def front(self, state: State, context: Context) -> list[Model]:
        return fronts.undominated(
            _rows(context).models.of(state.archives["front"]), self.model(state, context)
        )

    def most_individuals(self) -> int:
        return self.population_size + self.islands * self.max_length

    def memory_bytes(self, rows: int, inputs: int) -> int:
        sample = min(rows, self.sample_rows)
        outputs = 48 * self.max_length * sample
        return super().memory_bytes(sample, 5 * inputs) + outputs + 8 * rows * (3 * inputs + 12)

    def estimated_seconds(self, rows: int, inputs: int) -> float:
        evaluations = min(self.population_size * (self.generations + 1), self.max_evaluations or np.inf)
        per_tree = self.max_length * (4e-7 + 1e-9 * min(rows, self.sample_rows))
        return min(evaluations * per_tree, self.max_seconds or np.inf) * (1.2 if self.similarity_every else 1)

    def _conditions(self, context: Context) -> Floats:
        """Return what the population was scored under. After a fork that changes it, it is scored again."""
        settings = [self.validation_share, self.sample_rows, self.allow_hazards, self.islands]
        return np.concatenate([settings, _rows(context).units.shifts])

    def _founded(self, forest: Forest, island: Ints, context: Context) -> State:
        """Make a state of these trees and, on every island, a constant from which it can start afresh."""
        constants = forest_from_json([1.0] * self.islands, ())
        nobody = _scored(take_trees(constants, island[:0]), island[:0], context)
        arrays = {
            "conditions": self._conditions(context),
            "records": np.ones(self.islands),
            "stalled": np.zeros(self.islands, np.int64),
        }
        front = nobody.with_traits(validation_error=np.empty(0))
        empty = State(
            nobody, arrays, {"bred": Individuals(nobody.forest, {"island": island[:0]}), "front": front}
        )
        homes = np.concatenate([np.arange(self.islands), island])
        return self._admit(empty, join_forests([constants, forest]), homes, context)

    def _parents(self, population: Individuals, random: np.random.Generator) -> Ints:
        """Give the islands equal shares, and in each favour the long trees, which have most to gain."""
        island, lengths = population.traits["island"], tree_lengths(population.forest)
        weights = lengths / np.bincount(island, lengths)[island]
        parents = random.choice(island.size, (self.population_size, 2), p=weights / weights.sum())
        alone = random.random(self.population_size) >= MATE_CHANCE
        parents[alone, 1] = parents[alone, 0]
        return parents

    def _admit(self, state: State, forest: Forest, island: Ints, context: Context) -> State:
        rows, front = _rows(context), state.archives["front"]
        scored = _scored(forest, island, context)
        leaders = scored.take(fronts.improvements(front, scored))
        if len(leaders):
            front = Individuals.join(
                [front, leaders.with_traits(validation_error=rows.validation_errors(leaders))]
            )
            front = front.take(fronts.members(front))
            context.best = front.take([fronts.choice(front, rows.rows, rows.validation_count)])
        population = Individuals.join([state.population, scored])
        bred = Individuals.join([state.archives["bred"], Individuals(forest, {"island": island})])
        state = State(population, state.arrays, {"bred": bred, "front": front})
        return _keeping(state, fronts.members(population, population.traits["island"]))

    def _renew(self, state: State) -> State:
        """Count each island's generations without progress; empty the worst once it is out of patience."""
        population = state.population
        lowest = fronts.bars(population, self.islands, self.max_length)[:, -1]
        improved = lowest < state.arrays["records"] * (1 - PROGRESS)
        records = np.where(improved, lowest, state.arrays["records"])
        stalled = np.where(improved, 0, state.arrays["stalled"] + 1)
        worst = lowest.argmax()
        if self.islands > 1 and stalled[worst] >= self.patience:
            records[worst], stalled[worst] = 1.0, 0
            staying = (population.traits["island"] != worst) | (fronts.lengths_of(population) == 0)
            state = _keeping(state, np.flatnonzero(staying))
        return replace(state, arrays=state.arrays | {"records": records, "stalled": stalled})


def _rows(context: Context) -> SplitEvaluator:
    return cast(SplitEvaluator, context.evaluator)


def _scored(forest: Forest, island: Ints, context: Context) -> Individuals:
    """Score trees as users will get them. This, not the optimiser's estimate, decides who survives."""
    rows = _rows(context)
    return rows.score(rows.units.in_inputs(forest), context.pause).with_traits(island=island)


def _keeping(state: State, members: Ints) -> State:
    archives = state.archives | {"bred": state.archives["bred"].take(members)}
    return State(state.population.take(members), state.arrays, archives)
