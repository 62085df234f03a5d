"""Laying a population out by similarity: in the order of a clustering, or on a plane."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evoscope_engine.insight.sampling import Coverage, Sample, sample
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.measures.population import Population

Measure = Literal["genotypic", "phenotypic"]

MAX_CLUSTERED = 500
MAX_MAPPED = 1500


@dataclass(frozen=True, eq=False)
class Clustering:
    """`similarity[i, j]` is that of the individuals `members[i]` and `members[j]`."""

    generation: int
    members: Ints
    similarity: Floats
    coverage: Coverage


@dataclass(frozen=True, eq=False)
class PopulationMap:
    """`explained` is each axis's share of the squared distances."""

    generation: int
    members: Ints
    x: Floats
    y: Floats
    explained: tuple[float, float]
    quality: Floats
    length: Ints
    layer: Ints | None
    coverage: Coverage


def similarity_matrix(drawn: Sample, measure: Measure, numbers: bool) -> tuple[Floats, Coverage]:
    coverage = drawn.coverage
    if measure == "phenotypic":
        return drawn.population.phenotypic_matrix(), coverage
    # Structure does not depend on the rows, so their sampling is not worth a mention.
    every_row = Coverage(coverage.trees_used, coverage.trees, coverage.rows, coverage.rows)
    return drawn.population.genotypic_matrix(numbers), every_row


def cluster(
    population: Population, measure: Measure, numbers: bool = True, rows: int | None = None
) -> Clustering:
    """Order the trees by average linkage on one minus their similarity."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    drawn = sample(population, MAX_CLUSTERED, rows)
    matrix, coverage = similarity_matrix(drawn, measure, numbers)
    distances = 1 - matrix[np.triu_indices_from(matrix, k=1)]
    order = leaves_list(linkage(distances, "average")) if distances.size else np.arange(len(matrix))
    return Clustering(
        population.generation or 0, drawn.members[order], matrix[np.ix_(order, order)], coverage
    )


def project(
    population: Population, measure: Measure, numbers: bool = True, rows: int | None = None
) -> PopulationMap:
    """Place the trees by classical scaling (Torgerson), with one minus similarity as the squared distance."""
    from scipy.sparse.linalg import eigsh

    drawn = sample(population, MAX_MAPPED, rows)
    matrix, coverage = similarity_matrix(drawn, measure, numbers)
    # An invalid tree is like no other, but still lies where it lies.
    np.fill_diagonal(matrix, 1)
    means = matrix.mean(axis=0)
    inner = (matrix - means - means[:, None] + means.mean()) / 2
    points, explained = np.zeros((len(matrix), 2)), np.zeros(2)
    if (total := np.trace(inner)) > 1e-9:
        if len(matrix) > 200:
            values, vectors = eigsh(inner, 2, which="LA", v0=np.random.default_rng(0).random(len(matrix)))
        else:
            values, vectors = np.linalg.eigh(inner)
        values, vectors = np.maximum(values[:-3:-1], 0), vectors[:, :-3:-1]
        # An axis has no direction of its own: put the best tree on its positive side.
        vectors *= np.where(vectors[drawn.population.quality().argmax()] < 0, -1, 1)
        points, explained = vectors * np.sqrt(values), values / total
    return PopulationMap(
        population.generation or 0,
        drawn.members,
        points[:, 0],
        points[:, 1],
        (float(explained[0]), float(explained[1])),
        drawn.population.quality(),
        drawn.population.lengths(),
        drawn.population.layer,
        coverage,
    )
