"""Similarity space: where all pairs of a population lie, by phenotypic and genotypic similarity."""

from dataclasses import dataclass

import numpy as np

from evoscope_engine.insight.sampling import Coverage, sample
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.measures.population import Population

BINS = 25
MAX_TREES = 2000


@dataclass(frozen=True, eq=False)
class PairHistogram:
    """`counts[g, p]` pairs fall in genotypic bin g and phenotypic bin p. Bins divide [0, 1] equally.

    Where the trees' outputs are unknown, there is only one phenotypic bin.
    """

    generation: int
    counts: Ints
    genotypic_mean: float
    phenotypic_mean: float
    coverage: Coverage


def pair_histogram(population: Population, rows: int | None = None) -> PairHistogram:
    """Count the unordered pairs of a `sample`, which is the whole of a usual population."""
    drawn = sample(population, MAX_TREES, rows)
    pairs = np.tri(drawn.members.size, k=-1, dtype=bool)
    genotypic = drawn.population.genotypic_matrix()[pairs]
    known = population.has_outputs
    phenotypic = drawn.population.phenotypic_matrix()[pairs] if known else np.zeros(genotypic.size)
    # Ratios such as 2·7/50 lie on a bin's edge, and rounding must not tip them below it.
    row, column = (
        np.minimum((values * BINS + 1e-9).astype(np.int64), BINS - 1) for values in (genotypic, phenotypic)
    )
    return PairHistogram(
        population.generation or 0,
        np.bincount(row * BINS + column, minlength=BINS**2).reshape(BINS, BINS)[:, : BINS if known else 1],
        float(genotypic.mean()) if genotypic.size else np.nan,
        float(phenotypic.mean()) if phenotypic.size and known else np.nan,
        drawn.coverage,
    )
