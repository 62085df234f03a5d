"""Bounding the work of a view: the same trees and rows are drawn every time, and the view says so."""

from dataclasses import dataclass

import numpy as np

from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.measures.population import Population
from evoscope_engine.problems.problem import Problem

MAX_ROWS = 5000
MAX_NODES = 400_000


@dataclass(frozen=True)
class Coverage:
    """How much of a population and of its training rows a result rests on."""

    trees_used: int
    trees: int
    rows_used: int
    rows: int

    @property
    def note(self) -> str:
        """Return a sentence on what was sampled, or nothing if the result is exact."""
        parts = []
        if self.trees_used < self.trees:
            parts.append(f"{self.trees_used:,} of {self.trees:,} trees")
        if self.rows_used < self.rows:
            parts.append(f"{self.rows_used:,} of {self.rows:,} training rows")
        return f"A random sample of {' and '.join(parts)}." if parts else ""


def draw(total: int, most: int) -> Ints:
    """Return at most `most` indices below `total`, rising. A regular stride would echo periodic data."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(0).choice(total, most, replace=False))


def sample_rows(problem: Problem) -> Problem:
    """Return the problem with a sample of its training rows, and nothing else."""
    rows = draw(problem.train_rows, MAX_ROWS)
    return Problem(problem.name, problem.inputs, problem.target, problem.X[rows], problem.y[rows], rows.size)


def sample_trees(population: Population, most: int, most_nodes: int = MAX_NODES) -> Ints:
    """Return the indices of at most `most` trees; fewer if they would hold more than about `most_nodes`."""
    return draw(len(population), min(most, max(2, int(most_nodes / population.lengths().mean()))))


@dataclass(frozen=True, eq=False)
class Sample:
    """Some trees of a population on some of its rows. `members` are their indices in the whole."""

    population: Population
    members: Ints
    coverage: Coverage


def sample(population: Population, most: int, rows: int | None = None) -> Sample:
    """`rows` is the true number of training rows, if the population's problem is a sample already."""
    members, problem = sample_trees(population, most), sample_rows(population.problem)
    drawn, rows = population.take(members).on(problem), rows or population.problem.train_rows
    # Another engine's outputs were measured on all rows, and stay as they are.
    rows_used = problem.train_rows if drawn.problem is problem else rows
    return Sample(drawn, members, Coverage(members.size, len(population), rows_used, rows))
