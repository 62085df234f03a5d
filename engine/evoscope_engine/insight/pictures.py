"""What explains an algorithm at a glance: its Pareto front, its grid of elites, or its islands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evoscope_engine.insight.arrangement import MAX_MAPPED, Measure, similarity_matrix
from evoscope_engine.insight.sampling import Coverage, draw, sample
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.niches import best_of_cells
from evoscope_engine.measures.descriptors import bins_of
from evoscope_engine.measures.population import Population
from evoscope_engine.model import Model
from evoscope_engine.operators.pareto import undominated
from evoscope_engine.scoring.evaluation import Evaluator


@dataclass(frozen=True, eq=False)
class Trees:
    """Valid trees. `members` are their places in the population, and `values` has a row for each axis."""

    members: Ints
    ids: Ints
    quality: Floats
    length: Ints
    values: Floats


@dataclass(frozen=True, eq=False)
class Front:
    """`front` is by rising cost, and `others` a sample of the trees behind it."""

    generation: int
    front: Trees
    others: Trees
    coverage: Coverage


@dataclass(frozen=True, eq=False)
class Grid:
    """The best tree of each filled cell, whose place along each axis is in `bins`."""

    generation: int
    elites: Trees
    bins: Ints


@dataclass(frozen=True, eq=False)
class IslandMatrix:
    """`similarity[i, j]` is the mean over the pairs with one tree on island i and another on island j."""

    generation: int
    similarity: Floats
    coverage: Coverage


def pareto_front(population: Population, cost: str) -> Front:
    """`cost` names the trait that is minimised beside the error."""
    valid, traits = _valid(population), population.individuals.traits
    front = valid[undominated(-traits["quality"][valid], traits[cost][valid])]
    others = np.setdiff1d(valid, front)
    shown = others[draw(others.size, MAX_MAPPED)]
    coverage = Coverage(front.size + shown.size, valid.size, 0, 0)
    return Front(
        population.generation or 0,
        _trees(population, front, [cost]),
        _trees(population, shown, [cost]),
        coverage,
    )


def elite_grid(population: Population, axes: Sequence[tuple[str, Sequence[float]]]) -> Grid:
    """Each axis is a trait and the edges of its bins. Where an archive has further axes, their best shows."""
    names, shape = [name for name, _ in axes], [len(edges) - 1 for _, edges in axes]
    valid = _trees(population, _valid(population), names)
    bins = np.array([bins_of(values, edges) for values, (_, edges) in zip(valid.values, axes, strict=True)])
    cells = np.where(np.isnan(valid.values).any(axis=0), -1, np.ravel_multi_index(tuple(bins), shape))
    best = best_of_cells(cells, valid.quality, int(np.prod(shape)))
    return Grid(population.generation or 0, _trees(population, valid.members[best], names), bins[:, best])


def island_matrix(population: Population, measure: Measure, numbers: bool, rows: int) -> IslandMatrix:
    drawn = sample(population, MAX_MAPPED, rows)
    matrix, coverage = similarity_matrix(drawn, measure, numbers)
    np.fill_diagonal(matrix, 0)
    islands = population.individuals.traits["layer"]
    homes = (islands[drawn.members] == np.arange(islands.max() + 1)[:, None]).astype(np.float64)
    sizes = homes.sum(axis=1)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    means = homes @ matrix @ homes.T / np.where(pairs, pairs, np.nan)
    return IslandMatrix(population.generation or 0, means, coverage)


def model_of(population: Population, member: int) -> Model:
    """Return one tree with its scale and offset, scored on the training and test rows."""
    problem, alone = population.problem, population.take([member])
    rows = slice(problem.train_rows)
    evaluator = Evaluator(problem.X[rows], problem.y[rows], errors=population.objective == "mse")
    tree, (scale, offset) = alone.to_json()[0], evaluator.scaling(alone.individuals)
    if (scale, offset) != (1, 0):
        tree = ["add", ["mul", scale, tree], offset] if scale else offset
    return Model.scored(tree, problem)


def _valid(population: Population) -> Ints:
    return np.flatnonzero(~np.isnan(population.individuals.traits["spread"]))


def _trees(population: Population, members: Ints, axes: Sequence[str]) -> Trees:
    individuals = population.individuals
    values = np.array([individuals.traits[name][members] for name in axes], np.float64)
    return Trees(
        members, individuals.ids[members], individuals.quality[members], population.lengths()[members], values
    )
