"""Exact genotypic and phenotypic similarity: means over all pairs, and the pairs themselves."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from evoscope_engine.forests import tree_lengths
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.graph import Graph
from evoscope_engine.kernels.overlap import (
    count_shared,
    list_holders,
    shortest_first,
    sum_for_each,
    sum_over_pairs,
)
from evoscope_engine.measures.correlations import StandardOutputs
from evoscope_engine.scoring.evaluation import Evaluator


def genotypic_mean(forest: Forest, graph: Graph, members: slice = slice(None)) -> float:
    first, end, _ = members.indices(forest.starts.size - 1)
    if end - first < 2:
        return math.nan
    trees, lengths = shortest_first(forest.starts, first, end)
    holders = list_holders(graph.vertices, graph.symbols.size, forest.starts, trees)
    return min(1.0, sum_over_pairs(holders, lengths) / math.comb(trees.size, 2))


def genotypic_each(forest: Forest, graph: Graph) -> Floats:
    """Return each tree's mean similarity to the others; 0 for a lone tree."""
    trees, lengths = shortest_first(forest.starts, 0, forest.starts.size - 1)
    sums, means = np.zeros((2, trees.size))
    if trees.size > 1:
        sum_for_each(list_holders(graph.vertices, graph.symbols.size, forest.starts, trees), lengths, sums)
        means[trees] = np.minimum(sums / (trees.size - 1), 1)
    return means


def genotypic_pairs(forest: Forest, graph: Graph) -> Floats:
    lengths = tree_lengths(forest)
    shared = np.zeros((lengths.size, lengths.size))
    count_shared(
        list_holders(graph.vertices, graph.symbols.size, forest.starts, np.arange(lengths.size)), shared
    )
    shared += shared.T
    np.fill_diagonal(shared, lengths)
    shared /= np.add.outer(lengths / 2, lengths / 2)
    return shared


def phenotypic_means(
    individuals: Individuals,
    graph: Graph,
    evaluator: Evaluator,
    groups: Sequence[slice] = (slice(None),),
    pause: Callable[[], None] = lambda: None,
) -> list[float]:
    """Return each group's mean. `pause` is called every few tenths of a second at most, and may raise."""
    outputs = StandardOutputs(individuals, graph, evaluator, pause)
    means = []
    for group, total in zip(groups, outputs.totals([outputs.counts(group) for group in groups]), strict=True):
        spread = individuals.traits["spread"][group]
        alike = total / 2 + math.comb(int(np.count_nonzero(spread == 0)), 2)
        means.append(min(1.0, max(0.0, alike / math.comb(spread.size, 2))) if spread.size > 1 else math.nan)
    return means


def phenotypic_each(
    individuals: Individuals, graph: Graph, evaluator: Evaluator, pause: Callable[[], None] = lambda: None
) -> Floats:
    """Return each tree's mean similarity to the others; 0 for a lone tree."""
    outputs, constant = (
        StandardOutputs(individuals, graph, evaluator, pause),
        individuals.traits["spread"] == 0,
    )
    # The last entry serves the trees without an output: invalid ones are like no other.
    sums = np.append(outputs.each(outputs.counts(slice(None))), 0.0)[outputs.numbers]
    sums[constant] = np.count_nonzero(constant) - 1
    return np.asarray(np.clip(sums / max(sums.size - 1, 1), 0, 1))


def phenotypic_pairs(individuals: Individuals, graph: Graph, evaluator: Evaluator) -> Floats:
    outputs = StandardOutputs(individuals, graph, evaluator, lambda: None)
    # Two more classes follow the varying outputs: the constant ones, then the invalid ones.
    classes = np.zeros((outputs.count + 2, outputs.count + 2))
    classes[:-2, :-2] = np.minimum(np.square(outputs.matrix()), 1)
    np.fill_diagonal(classes[:-1, :-1], 1)
    members = np.where(individuals.traits["spread"] == 0, -2, outputs.numbers)
    return np.asarray(classes[np.ix_(members, members)])
