"""A set of trees to look at: their quality, and how alike they are."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from evoscope_engine.errors import InputError
from evoscope_engine.forests import forest_from_json, forest_to_json, tree_lengths
from evoscope_engine.formulas.tree import Tree, check_tree
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.measures import similarity
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator, subtree_graph
from evoscope_engine.state import Checkpoint


class Population:
    """Trees on a problem's training rows. The mean similarity of fewer than two trees is NaN."""

    def __init__(self, individuals: Individuals, problem: Problem, generation: int | None = None) -> None:
        self.individuals = individuals
        self.problem = problem
        self.generation = generation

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
        return cls(checkpoint.state.population, problem, checkpoint.generation)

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
        return Population(self.individuals.take(indices), self.problem, self.generation)

    def quality(self) -> Floats:
        """Return each tree's quality as its search saw it, or else its squared correlation with the target.

        In a search on mean squared error an invalid tree has -inf.
        """
        return (self.individuals if self.individuals.traits else self._scored).quality.copy()

    def outputs(self) -> Floats:
        """Return the raw outputs on the training rows, one row per tree."""
        return self._evaluator.outputs(self.individuals.forest)

    def genotypic_similarity(self, numbers: bool = True) -> float:
        forest = self.individuals.forest
        return similarity.genotypic_mean(forest, subtree_graph(forest, numbers))

    def genotypic_matrix(self, numbers: bool = True) -> Floats:
        forest = self.individuals.forest
        return similarity.genotypic_pairs(forest, subtree_graph(forest, numbers))

    def phenotypic_similarity(self) -> float:
        return similarity.phenotypic_means(
            self._scored, subtree_graph(self.individuals.forest), self._evaluator
        )[0]

    def phenotypic_matrix(self) -> Floats:
        return similarity.phenotypic_pairs(
            self._scored, subtree_graph(self.individuals.forest), self._evaluator
        )

    @cached_property
    def _evaluator(self) -> Evaluator:
        rows = self.problem.train_rows
        return Evaluator(self.problem.X[:rows], self.problem.y[:rows])

    @cached_property
    def _scored(self) -> Individuals:
        return self._evaluator.score(self.individuals.forest)
