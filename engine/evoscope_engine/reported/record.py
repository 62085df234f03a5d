"""What is measured in a reported generation. A series that cannot be known is left out."""

import math

import numpy as np

from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.reported.population import ReportedPopulation


def measures_of(population: ReportedPopulation, fitness: Floats | None, maximise: bool) -> dict[str, float]:
    measures = {
        "mean_length": float(population.lengths().mean()),
        "genotypic_similarity": population.genotypic_similarity(),
        "shape_similarity": population.genotypic_similarity(numbers=False),
        "distinct_share": np.unique(population.graph().roots).size / len(population),
    }
    if known := population.behaviour:
        measures |= {
            "best_quality": float(known.quality.max()),
            "mean_quality": float(known.quality.mean()),
            "invalid_share": float(np.isnan(known.spread).mean()),
            "phenotypic_similarity": known.similarity,
        }
    if fitness is not None:
        defined = fitness[np.isfinite(fitness)] if np.isfinite(fitness).any() else np.array([math.nan])
        measures |= {
            "best_fitness": float(defined.max() if maximise else defined.min()),
            # Divided first, as a sum of penalties near the largest number would overflow.
            "mean_fitness": float((defined / defined.size).sum()),
        }
    return measures
