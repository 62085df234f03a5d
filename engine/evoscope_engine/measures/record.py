"""What is measured in each generation. Measuring draws no random numbers and changes no state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE, SYMBOL_NAMES, Forest, count_symbols
from evoscope_engine.measures.similarity import genotypic_mean, phenotypic_means
from evoscope_engine.scoring.evaluation import Evaluator, subtree_graph


@dataclass(frozen=True)
class Record:
    """One generation. Each of `measures` is also an attribute, and NaN means undefined.

    `layers` holds the same for each layer, if the algorithm has any. `usage` is the share of all nodes for
    each function and input that occurs ("function:add", "input:x1"); constants are the rest.
    """

    generation: int
    measures: dict[str, float]
    layers: dict[int, dict[str, float]]
    usage: dict[str, float]

    def __getattr__(self, name: str) -> float:
        try:
            value: float = self.__dict__["measures"][name]
        except KeyError:
            raise AttributeError(f"This record has no measure {name!r}.") from None
        return value


def measure_groups(
    population: Individuals, groups: Sequence[slice], evaluator: Evaluator, similarity: bool
) -> list[dict[str, float]]:
    measures = [_describe(population, group, evaluator.errors) for group in groups]
    if similarity:
        graph = population.graph or subtree_graph(population.forest)
        phenotypic = phenotypic_means(population, graph, evaluator, groups)
        for own, group, mean in zip(measures, groups, phenotypic, strict=True):
            own["genotypic_similarity"] = genotypic_mean(population.forest, graph, group)
            own["phenotypic_similarity"] = mean
    return measures


def symbol_usage(forest: Forest, inputs: tuple[str, ...]) -> dict[str, float]:
    counts = np.zeros(FIRST_VARIABLE + len(inputs), np.int64)
    count_symbols(forest.symbols, counts)
    counts[CONSTANT] = 0
    nodes = forest.symbols.size
    return {
        label: count / nodes for label, count in zip(_labels(inputs), counts.tolist(), strict=True) if count
    }


@lru_cache(maxsize=8)
def _labels(inputs: tuple[str, ...]) -> list[str]:
    return [f"function:{name}" for name in SYMBOL_NAMES] + [f"input:{name}" for name in inputs]


def _describe(population: Individuals, group: slice, errors: bool) -> dict[str, float]:
    quality, starts = population.quality[group], population.forest.starts
    size = quality.size or math.nan
    invalid = np.isnan(population.traits["spread"][group])
    scored = quality[~invalid] if errors else quality
    measures = {
        "best_quality": float(scored.max()) if scored.size else math.nan,
        "mean_quality": float(scored.sum()) / (scored.size or math.nan),
        "mean_length": int(starts[group.stop] - starts[group.start]) / size,
        "invalid_share": int(np.count_nonzero(invalid)) / size,
        "genotypic_similarity": math.nan,
        "phenotypic_similarity": math.nan,
    }
    if errors:
        measures["best_error"] = abs(measures["best_quality"])
    if "age" in population.traits:
        measures |= {
            "size": float(quality.size),
            "mean_age": float(population.traits["age"][group].sum()) / size,
        }
    return measures
