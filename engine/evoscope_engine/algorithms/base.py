"""An algorithm is its settings and a step from one explicit state to the next."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import Settings
from evoscope_engine.forests import forest_to_json, join_forests
from evoscope_engine.formulas.tree import Tree
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.forest import Forest, take_trees
from evoscope_engine.measures.similarity import GRAM_ROWS
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.scoring.optimiser import SAMPLE_ROWS, sample_of, with_fitted_constants
from evoscope_engine.state import State


class Algorithm(Settings):
    """Subclasses give `kind`, `title`, `summary` and `advance`, and override the rest where they differ.

    Methods keep nothing outside the state that they return, and draw random numbers only from the context.
    """

    title: ClassVar[str]
    summary: ClassVar[str]

    def evaluator(self, problem: Problem) -> Evaluator:
        """Lay out the rows that trees are scored on."""
        rows = problem.train_rows
        return Evaluator(problem.X[:rows], problem.y[:rows], errors=self.objective == "mse")

    def validation_rows(self, problem: Problem) -> Ints:
        """Return the indices of the training rows that are kept out of fitting, to choose the model."""
        return np.empty(0, np.int64)

    def score(self, trees: Forest, context: Context, survivors: int = 0) -> Individuals:
        """Score new trees. Every tree of every algorithm passes through here.

        It may return changed trees in their place, but each one's result must not depend on the others.
        The first `survivors` trees are not new, and stay as they are.
        """
        if self.constant_iterations:
            old, new = (
                take_trees(trees, part) for part in np.split(np.arange(trees.starts.size - 1), [survivors])
            )
            new, _ = with_fitted_constants(
                new, sample_of(context.evaluator), self.constant_iterations, context.pause
            )
            trees = join_forests([old, new])
        return context.evaluator.score(trees, context.pause)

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
        rescored = context.tally(self.score(state.population.forest, context))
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

    def convergence(self, state: State) -> float:
        """Return how near the algorithm is to raising `Converged`, from 0 to 1."""
        return 0.0

    def snapshot_due(self, generation: int) -> bool:
        return self.snapshot_every > 0 and generation % self.snapshot_every == 0

    def model(self, state: State, context: Context) -> Model | None:
        """Return the best tree ever scored on the current target, with its scale and offset."""
        best = context.best
        if best is None or not np.isfinite(best.quality[0]):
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
        gram = 8 * trees * min(rows, GRAM_ROWS) + 24 * min(trees, rows) ** 2
        return data + search + (gram if self.similarity_every else 0)

    def estimated_seconds(self, rows: int, inputs: int) -> float:
        """Estimate a run's CPU time, measuring included, to within a factor of about three."""
        trees = self.most_individuals()
        evaluations = min(self.expected_evaluations(), self.max_evaluations or np.inf)
        per_tree = min(self.length_limit, 200) * (2e-8 + 5e-11 * rows)
        fitting = self.constant_iterations * self.length_limit * (4e-8 + 4e-10 * min(rows, SAMPLE_ROWS))
        search = evaluations * (per_tree + fitting) + 1e-4 * min(self.generations, evaluations / trees)
        if self.max_seconds is not None and search > self.max_seconds:
            search, evaluations = self.max_seconds, evaluations * self.max_seconds / search
        if not self.similarity_every:
            return search
        generations = (self.generations + 1) * evaluations / self.expected_evaluations()
        measuring = trees * (per_tree + 7e-12 * rows * min(trees, rows))
        return search + measuring * generations / self.similarity_every
