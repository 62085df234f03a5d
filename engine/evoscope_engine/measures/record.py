"""What is measured in each generation. Measuring draws no random numbers and changes no state."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evoscope_engine.forests import symbol_name
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE, Forest, count_symbols
from evoscope_engine.kernels.graph import without_numbers
from evoscope_engine.measures.similarity import genotypic_mean, phenotypic_means
from evoscope_engine.scoring.evaluation import Evaluator, subtree_graph


@dataclass(frozen=True)
class Record:
    """One generation. Each of `measures` is also an attribute, and NaN means undefined.

    `layers` holds the same for each layer or island, if there are any. `usage` is the share of all nodes
    for each function and input that occurs ("function:add", "input:x1"); constants are the rest.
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


DIVERSITY = ("genotypic_similarity", "phenotypic_similarity", "shape_similarity", "distinct_share")


def measure_groups(
    population: Individuals,
    groups: Sequence[slice],
    evaluator: Evaluator,
    similarity: bool,
    pause: Callable[[], None] = lambda: None,
) -> list[dict[str, float]]:
    measures = [_describe(population, group, evaluator.errors, len(groups) > 1) for group in groups]
    if similarity:
        forest = population.forest
        graph = population.graph or subtree_graph(forest)
        phenotypic = phenotypic_means(population, graph, evaluator, groups, pause)
        shapes = without_numbers(graph)
        for own, group, mean in zip(measures, groups, phenotypic, strict=True):
            pause()
            roots = graph.roots[group]
            own["genotypic_similarity"] = genotypic_mean(forest, graph, group)
            own["phenotypic_similarity"] = mean
            own["shape_similarity"] = genotypic_mean(forest, shapes, group)
            own["distinct_share"] = int(np.count_nonzero(np.bincount(roots))) / (roots.size or math.nan)
    return measures


def symbol_usage(forest: Forest, inputs: tuple[str, ...]) -> dict[str, float]:
    counts = np.zeros(FIRST_VARIABLE + len(inputs), np.int64)
    count_symbols(forest.symbols, counts)
    counts[CONSTANT] = 0
    (used,), nodes = counts.nonzero(), forest.symbols.size
    return {
        _label(symbol, inputs): count / nodes
        for symbol, count in zip(used.tolist(), counts[used].tolist(), strict=True)
    }


def _label(symbol: int, inputs: tuple[str, ...]) -> str:
    return (
        f"function:{symbol_name(symbol)}" if symbol < CONSTANT else f"input:{inputs[symbol - FIRST_VARIABLE]}"
    )


def _describe(population: Individuals, group: slice, errors: bool, divided: bool) -> dict[str, float]:
    quality, starts = population.quality[group], population.forest.starts
    size = quality.size or math.nan
    invalid = np.isnan(population.traits["spread"][group])
    scored = quality[~invalid] if errors else quality
    measures = {
        "best_quality": float(scored.max()) if scored.size else math.nan,
        "mean_quality": float(scored.sum()) / (scored.size or math.nan),
        "mean_length": int(starts[group.stop] - starts[group.start]) / size,
        "invalid_share": int(np.count_nonzero(invalid)) / size,
    } | dict.fromkeys(DIVERSITY, math.nan)
    if errors:
        measures["best_error"] = abs(measures["best_quality"])
    if divided:
        measures["size"] = float(quality.size)
    if "age" in population.traits:
        measures["mean_age"] = float(population.traits["age"][group].sum()) / size
    return measures
