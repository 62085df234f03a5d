"""An algorithm is its settings and a step from one explicit state to the next."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np

from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.describing import components_used, settings_in_effect
from evoscope_engine.algorithms.settings import Settings
from evoscope_engine.ancestry.nursery import success_series
from evoscope_engine.components import Use, name_of
from evoscope_engine.errors import InputError
from evoscope_engine.forests import forest_to_json, join_forests
from evoscope_engine.formulas.tree import Tree
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.forest import Forest, take_trees
from evoscope_engine.measures import MEASURES, Measure, describe
from evoscope_engine.measures.correlations import working_bytes
from evoscope_engine.model import Model
from evoscope_engine.operators.brood import Brood
from evoscope_engine.problems.problem import Problem
from evoscope_engine.profile import ComponentUsed, Limits, PluginUsed, Profile, SeriesTitle
from evoscope_engine.registry import Plugin, Registry
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.scoring.optimiser import SAMPLE_ROWS, sample_of, with_fitted_constants
from evoscope_engine.state import State

# The births that are held while a run's ancestry is traced.
TRACING_BYTES = 80 * 2**20


class BaseAlgorithm(Settings):
    """Stopping, scoring and measuring, without a way to breed.

    Subclasses give `kind`, `title`, `summary` and `advance`, and override the rest where they differ.

    Methods keep nothing outside the state that they return, and draw random numbers only from the context.
    """

    title: ClassVar[str]
    summary: ClassVar[str] = ""
    # Its own series, and then what a `Profile` says under the same names.
    series: ClassVar[dict[str, Measure]] = {}
    method: ClassVar[str] = ""
    group: ClassVar[Literal["layer", "island"] | None] = None
    archive: ClassVar[bool] = False
    evaluations_comparable: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = False

    def check_problem(self, problem: Problem) -> None:
        if problem.weights is not None and not self.takes_weights:
            raise InputError(
                f"{self.title} cannot weigh rows. Use the formula search, or leave out the weights.",
                "weights",
            )

    def check_fork(self, new: Self) -> None:
        """Refuse settings with which a checkpoint of this run cannot go on."""
        if new.quality_kind != self.quality_kind:
            raise InputError(
                "A fork keeps its parent's objective, or their qualities would not compare.", "objective"
            )
        if new.depth_limit < self.depth_limit:
            raise InputError(
                "A fork cannot lower the depth limit, which its trees may already exceed.", "max_depth"
            )
        if new.length_limit < self.length_limit:
            raise InputError(
                "A fork cannot lower the length limit, which its trees may already exceed.", "max_length"
            )

    def evaluator(self, problem: Problem) -> Evaluator:
        """Lay out the rows that trees are scored on."""
        rows = problem.train_rows
        return Evaluator(problem.X[:rows], problem.y[:rows], errors=self.quality_kind == "mse")

    def validation_rows(self, problem: Problem) -> Ints:
        """Return the indices of the training rows that are kept out of fitting, to choose the model."""
        return np.empty(0, np.int64)

    def score(self, new: Forest | Brood, context: Context, survivors: int = 0) -> Individuals:
        """Score new trees, and give them ids. Every tree of every algorithm passes through here.

        It may return changed trees in their place, but each one's result must not depend on the others.
        The first `survivors` trees are not new, and stay as they are.
        """
        brood, trees = context.brood_of(new), new.forest if isinstance(new, Brood) else new
        if context.wary:
            context.check_trees(trees)
        if self.constant_iterations:
            old, young = (
                take_trees(trees, part) for part in np.split(np.arange(trees.starts.size - 1), [survivors])
            )
            young, _ = with_fitted_constants(
                young, sample_of(context.evaluator), self.constant_iterations, context.pause
            )
            trees = join_forests([old, young])
        measured = trees.starts.size > self.population_size and self.similarity_due(context.generation)
        return context.born(context.evaluator.score(trees, context.pause, measured), brood, survivors)

    def newcomers(self, count: int, context: Context) -> Individuals:
        return context.tally(self.score(context.random_trees(count), context))

    def start(self, context: Context) -> State:
        return State(self.newcomers(self.population_size, context))

    @abstractmethod
    def advance(self, state: State, context: Context) -> State:
        """Make the next generation, or raise `Converged`."""

    def retarget(self, state: State, share: float, context: Context) -> State:
        """Score the population on the context's new target, and replace its worst `share` with random trees.

        Newcomers take over the other traits of those they replace, except that their age is 0.
        """
        everyone = Brood.rescored(state.population.forest, state.population, np.arange(len(state.population)))
        rescored = context.tally(self.score(everyone, context))
        traits = {
            name: values for name, values in state.population.traits.items() if name not in rescored.traits
        }
        size = len(rescored)
        if count := round(share * size):
            worst = rescored.best_first()[size - count :]
            places = np.arange(size)
            places[worst] = size + np.arange(count)
            rescored = Individuals.join([rescored, self.newcomers(count, context)]).take(places)
            if "age" in traits:
                traits["age"] = np.where(places < size, traits["age"], 0.0)
        return replace(state, population=rescored.with_traits(**traits))

    def layers(self, state: State) -> list[slice]:
        """Return the parts of the population that are also measured on their own."""
        return []

    def measures(self, state: State, context: Context) -> dict[str, float]:
        """Return this algorithm's own series. They replace shared ones of the same name."""
        return {}

    def operators(self) -> tuple[str, ...]:
        """Return the operators whose success is recorded."""
        return ()

    def cycle(self) -> int | None:
        """Return the generations between its regular events, if it has any."""
        return None

    def convergence(self, state: State) -> float:
        """Return how near the algorithm is to raising `Converged`, from 0 to 1."""
        return 0.0

    def similarity_due(self, generation: int) -> bool:
        return self.similarity_every > 0 and generation % self.similarity_every == 0

    def snapshot_due(self, generation: int) -> bool:
        return self.snapshot_every > 0 and generation % self.snapshot_every == 0

    def model(self, state: State, context: Context) -> Model | None:
        """Return the best tree ever scored on the current target, with its scale and offset."""
        return None if context.best is None else self.model_of(context.best, context)

    def model_of(self, best: Individuals, context: Context) -> Model | None:
        """Return one scored tree as a model, with its scale and offset."""
        if not np.isfinite(best.quality[0]):
            return None
        tree: Tree = forest_to_json(best.forest, context.problem.inputs)[0]
        scale, offset = context.evaluator.scaling(best)
        if (scale, offset) != (1, 0):
            tree = ["add", ["mul", scale, tree], offset] if scale else offset
        return Model.scored(tree, context.problem)

    def front(self, state: State, context: Context) -> list[Model]:
        """Return models that trade error against size, smallest first."""
        model = self.model(state, context)
        return [] if model is None else [model]

    def uses(self) -> list[Use]:
        """Return the components that it really works with."""
        return list(components_used(self))

    def plugins(self) -> list[Plugin]:
        origins = [ALGORITHMS.origin(self.kind), *(use.registry.origin(use.name) for use in self.uses())]
        # One that is named but idle must still be there, for the settings to be valid.
        origins += [registry.origin(name_of(choice)) for _, registry, choice in self.choices()]
        return [origin for origin in dict.fromkeys(origins) if origin is not None]

    def profile(self, inputs: int = 1) -> Profile:
        uses = self.uses()
        series = {name: describe(name) for each in self.operators() for name in success_series(each)}
        series |= {
            use.name: Measure(describe(use.name).title, use.description)
            for use in uses
            if use.role == "measure"
        }
        limits = self.model_dump(include=set(Limits.model_fields))
        return Profile(
            **{name: getattr(self, name) for name in _SAME_IN_PROFILE},
            objective=self.quality_kind,
            limits=Limits(**limits | {"max_length": self.length_limit}),
            cycle=self.cycle(),
            fits_constants=self.constant_iterations > 0,
            operators=list(self.operators()),
            measures={
                name: SeriesTitle(title=measure.title, description=measure.description)
                for name, measure in (series | self.series).items()
                if MEASURES.get(name) != measure
            },
            settings=list(settings_in_effect(self)),
            components=[
                ComponentUsed(
                    role=use.role,
                    name=use.name,
                    description=use.description,
                    settings=dict(use.settings),
                    plugin=origin.name if (origin := use.registry.origin(use.name)) else None,
                )
                for use in uses
            ],
            plugins=[PluginUsed(name=plugin.name, hash=plugin.hash) for plugin in self.plugins()],
        )

    def last_generation(self) -> int:
        """Return a generation beyond which its limits do not let it go."""
        return self.generations

    def most_individuals(self) -> int:
        """Return the most trees that are measured together."""
        return self.population_size

    def expected_evaluations(self) -> float:
        return self.most_individuals() * (self.generations + 1)

    def memory_bytes(self, rows: int, inputs: int) -> int:
        """Estimate, from above, the memory that a run needs beyond the program's own."""
        trees = self.most_individuals()
        data = 8 * rows * (3 * inputs + 12)
        # Parents, children, their graph and its program; then a kilobyte for each output that is kept.
        search = (trees + 2_000) * (160 * self.length_limit + 8_192)
        return data + search + TRACING_BYTES + (working_bytes(trees, rows) if self.similarity_every else 0)

    def search_seconds(self, rows: int) -> float:
        """Estimate the CPU time to breed and score `most_individuals` trees."""
        fitting = self.constant_iterations * self.length_limit * (4e-8 + 4e-10 * min(rows, SAMPLE_ROWS))
        return 1e-4 + self.most_individuals() * (self._tree_seconds(rows) + fitting)

    def generation_seconds(self, rows: int, inputs: int) -> float:
        """Estimate the CPU time of its longest generation, with its measuring."""
        return min(self.search_seconds(rows) + self._measuring_seconds(rows), self.max_seconds or math.inf)

    def estimated_seconds(self, rows: int, inputs: int) -> float:
        """Estimate a run's CPU time, measuring included, to within a factor of about three."""
        evaluations = min(self.expected_evaluations(), self.max_evaluations or math.inf)
        generations = (self.generations + 1) * evaluations / self.expected_evaluations()
        search = evaluations / self.most_individuals() * self.search_seconds(rows)
        measuring = self._measuring_seconds(rows) * generations / (self.similarity_every or 1)
        return min(search + measuring, self.max_seconds or math.inf)

    def _tree_seconds(self, rows: int) -> float:
        return min(self.length_limit, 200) * (2e-8 + 5e-11 * rows)

    def _measuring_seconds(self, rows: int) -> float:
        trees = self.most_individuals() if self.similarity_every else 0
        return trees * (self._tree_seconds(rows) + 7e-12 * rows * min(trees, rows))


ALGORITHMS: Registry[type[BaseAlgorithm]] = Registry("algorithm")

_SAME_IN_PROFILE = {"kind", "title", "summary", "method", "label", "group", "archive"}
_SAME_IN_PROFILE |= {"evaluations_comparable", "similarity_every", "snapshot_every"}
