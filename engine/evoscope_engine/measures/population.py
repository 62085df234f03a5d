"""A set of trees to look at: their quality, and how alike they are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoscope_engine.errors import InputError
from evoscope_engine.forests import forest_from_json, forest_to_json, join_forests, tree_lengths
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import Tree, check_tree
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.graph import Graph
from evoscope_engine.measures import similarity
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator, subtree_graph
from evoscope_engine.state import Checkpoint


class Live(NamedTuple):
    """What a running search lends to the population that it shows a component."""

    evaluator: Evaluator
    memo: dict[Any, Any]
    pause: Callable[[], None]


class Population:
    """Trees on a problem's training rows. The mean similarity of fewer than two trees is NaN."""

    has_outputs = True

    def __init__(
        self,
        individuals: Individuals,
        problem: Problem,
        generation: int | None = None,
        objective: str = "r2",
        live: Live | None = None,
    ) -> None:
        self.individuals = individuals
        self.problem = problem
        self.generation = generation
        self.objective = objective
        # Shared by all calls of components within one generation.
        self.memo = live.memo if live else {}
        # A slow component calls this now and then, so that its run can be paused and cancelled.
        self.pause = live.pause if live else lambda: None
        self._live = live

    @classmethod
    def from_json(cls, trees: Iterable[Any], problem: Problem) -> "Population":
        inputs = set(problem.inputs)
        forest = forest_from_json((check_tree(tree, inputs) for tree in trees), problem.inputs)
        return cls(Individuals(forest, {}), problem)

    @classmethod
    def from_checkpoint(cls, checkpoint: bytes, problem: Problem) -> "Population":
        return cls.of(Checkpoint.from_bytes(checkpoint, problem), problem)

    @classmethod
    def of(cls, checkpoint: Checkpoint, problem: Problem) -> "Population":
        if checkpoint.state is None:
            raise InputError("The search has no population before its first generation.")
        if past := [change for change in problem.changes if change.generation <= checkpoint.generation]:
            problem = replace(problem, y=max(past, key=lambda change: change.generation).y)
        population = cls(checkpoint.state.population, problem, checkpoint.generation, checkpoint.objective)
        if "spread" not in population.individuals.traits:
            population.individuals = population._scored.with_traits(**population.individuals.traits)
        return population

    def __len__(self) -> int:
        return len(self.individuals)

    @property
    def layer(self) -> Ints | None:
        return self.individuals.traits.get("layer")

    @property
    def age(self) -> Floats | None:
        return self.individuals.traits.get("age")

    def to_json(self) -> list[Tree]:
        return forest_to_json(self.individuals.forest, self.problem.inputs)

    def lengths(self) -> Ints:
        return tree_lengths(self.individuals.forest)

    def take(self, indices: ArrayLike) -> "Population":
        return Population(
            self.individuals.take(indices), self.problem, self.generation, self.objective, self._live
        )

    def joined(self, others: Sequence["Population"]) -> "Population":
        """Return these trees and then the others', without their traits."""
        forest = join_forests([each.individuals.forest for each in (self, *others)])
        return Population(Individuals(forest, {}), self.problem)

    def on(self, problem: Problem) -> "Population":
        """Return the same trees on other rows."""
        return Population(self.individuals, problem, self.generation, self.objective)

    def formula(self, tree: Tree, digits: int = 4) -> str:
        return formula_text(tree, digits)

    def graph(self, numbers: bool = True) -> Graph:
        return (numbers and self.individuals.graph) or subtree_graph(self.individuals.forest, numbers)

    def quality(self) -> Floats:
        """Return each tree's quality as its search saw it, or else its squared correlation with the target.

        In a search on mean squared error an invalid tree has -inf.
        """
        return (self.individuals if self.individuals.traits else self._scored).quality.copy()

    def outputs(self) -> Floats:
        """Return the raw outputs on the training rows, one row per tree."""
        return self._evaluator.outputs(self.individuals.forest)

    def errors(self, rows: Sequence[int] | NDArray[Any] | slice | None = None) -> Floats:
        """Return each tree's absolute error on each training row, or on some, after its scaling.

        There is one row per tree. An invalid tree's errors are infinite.
        """
        scored, evaluator = self._scored, self._evaluator
        scales, offsets = evaluator.scalings(scored)
        if rows is not None:
            chosen = np.arange(evaluator.rows)[rows, ...].ravel()
            if not chosen.size:
                return np.empty((len(self), 0))
            evaluator = Evaluator(self.problem.X[chosen], self.problem.y[chosen])
        self.pause()
        errors = evaluator.outputs(scored.forest)
        with np.errstate(all="ignore"):
            errors *= scales[:, None]
            errors += offsets[:, None]
            errors -= evaluator.y
        np.abs(errors, out=errors)
        errors[np.isnan(scored.traits["spread"])] = np.inf
        return errors

    def genotypic_similarity(self, numbers: bool = True) -> float:
        return similarity.genotypic_mean(self.individuals.forest, self.graph(numbers))

    def genotypic_matrix(self, numbers: bool = True) -> Floats:
        return similarity.genotypic_pairs(self.individuals.forest, self.graph(numbers))

    def phenotypic_similarity(self) -> float:
        return similarity.phenotypic_means(self._scored, self.graph(), self._evaluator, pause=self.pause)[0]

    def phenotypic_matrix(self) -> Floats:
        return similarity.phenotypic_pairs(self._scored, self.graph(), self._evaluator)

    @cached_property
    def _evaluator(self) -> Evaluator:
        rows = self.problem.train_rows
        if self._live is not None and self._live.evaluator.rows == rows:
            return self._live.evaluator
        return Evaluator(self.problem.X[:rows], self.problem.y[:rows], errors=self.objective == "mse")

    @cached_property
    def _scored(self) -> Individuals:
        if self._live is not None and self._evaluator is self._live.evaluator:
            return self.individuals
        return self._evaluator.score(self.individuals.forest, self.pause)
