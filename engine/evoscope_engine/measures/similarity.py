"""Exact genotypic and phenotypic similarity: means over all pairs, and the pairs themselves."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from evoscope_engine.forests import tree_lengths
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.graph import Graph
from evoscope_engine.kernels.overlap import count_shared, list_holders, sum_over_pairs
from evoscope_engine.scoring.evaluation import Evaluator

# Rows of standardised outputs held at once. It bounds memory, and the length of float32 sums.
GRAM_ROWS = 4096
# float32 is twice as fast, and its rounding averages out once there are many pairs.
MIN_OUTPUTS_FOR_SINGLES = 64


def genotypic_mean(forest: Forest, graph: Graph, members: slice = slice(None)) -> float:
    lengths = tree_lengths(forest)
    trees = np.arange(lengths.size)[members]
    if trees.size < 2:
        return math.nan
    trees = trees[np.argsort(lengths[members], kind="stable")]
    holders = list_holders(graph.vertices, graph.symbols.size, forest.starts, trees)
    return min(1.0, sum_over_pairs(holders, lengths[trees]) / math.comb(trees.size, 2))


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
    individuals: Individuals, graph: Graph, evaluator: Evaluator, groups: Sequence[slice] = (slice(None),)
) -> list[float]:
    """Return each group's mean. With Z the standardised outputs, the sum of all r² is ‖ZZᵀ‖² = ‖ZᵀZ‖²."""
    outputs = _StandardOutputs(individuals, graph, evaluator)
    counts = np.array([outputs.counts(group) for group in groups], dtype=np.float64)
    dtype = np.float32 if outputs.count >= MIN_OUTPUTS_FOR_SINGLES else np.float64
    with one_blas_thread():
        if outputs.count <= evaluator.rows:
            gram = outputs.correlations(dtype)
            # The diagonal is 1 but for rounding, and dividing by it cancels most of that in similar pairs.
            weights = counts / gram.diagonal()
            totals = np.vecdot(weights @ np.square(gram, dtype=np.float64), weights)
        else:
            totals = outputs.squared_norms_over_rows(counts, dtype)
    means = []
    for group, total, varying in zip(groups, totals.tolist(), counts.sum(axis=1).tolist(), strict=True):
        spread = individuals.traits["spread"][group]
        alike = (total - varying) / 2 + math.comb(int(np.count_nonzero(spread == 0)), 2)
        means.append(min(1.0, max(0.0, alike / math.comb(spread.size, 2))) if spread.size > 1 else math.nan)
    return means


def phenotypic_pairs(individuals: Individuals, graph: Graph, evaluator: Evaluator) -> Floats:
    outputs = _StandardOutputs(individuals, graph, evaluator)
    # Two more classes follow the varying outputs: the constant ones, then the invalid ones.
    classes = np.zeros((outputs.count + 2, outputs.count + 2))
    with one_blas_thread():
        classes[:-2, :-2] = np.minimum(np.square(outputs.correlations(np.float64)), 1)
    np.fill_diagonal(classes[:-1, :-1], 1)
    members = np.where(individuals.traits["spread"] == 0, -2, outputs.numbers)
    return np.asarray(classes[np.ix_(members, members)])


def one_blas_thread() -> Any:
    """Return a context in which matrix products use one thread, so that their rounding is reproducible."""
    threaded = any(library.num_threads > 1 for library in _blas().lib_controllers)
    return _blas().limit(limits=1) if threaded else nullcontext()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _StandardOutputs:
    """The distinct trees whose outputs vary, each output centred and scaled to length 1."""

    def __init__(self, individuals: Individuals, graph: Graph, evaluator: Evaluator) -> None:
        mean, spread = individuals.traits["mean"], individuals.traits["spread"]
        varying = np.flatnonzero(spread > 0)
        self.evaluator = evaluator
        self.program = evaluator.compile(graph, graph.roots[varying])
        self.count = self.program.output_count
        # Each individual's output, or -1.
        self.numbers = np.full(len(individuals), -1)
        self.numbers[varying] = self.program.outputs
        self.affine = np.empty((self.count, 2))
        self.affine[self.program.outputs, 0] = mean[varying]
        self.affine[self.program.outputs, 1] = 1 / (spread[varying] * math.sqrt(evaluator.rows))

    def counts(self, group: slice) -> Ints:
        return np.bincount(self.numbers[group] + 1, minlength=self.count + 1)[1:]

    def correlations(self, dtype: type) -> NDArray[Any]:
        """Return ZZᵀ."""
        rows = self.evaluator.rows
        gram: Any = None
        for begin in range(0, rows, GRAM_ROWS):
            table = self.evaluator.table(
                self.program, self.affine, begin, min(begin + GRAM_ROWS, rows), dtype
            )
            gram = np.add(gram, table @ table.T, dtype=np.float64) if begin else table @ table.T
        return np.asarray(gram)

    def squared_norms_over_rows(self, counts: Floats, dtype: type) -> Floats:
        """Return ‖ZᵀZ‖² for each group, whose row of `counts` says how often each output occurs in it."""
        everyone = counts.max(axis=0).clip(min=1)
        affine = self.affine.copy()
        affine[:, 1] *= np.sqrt(everyone)
        table = self.evaluator.table(self.program, affine, 0, self.evaluator.rows, dtype)
        norms = np.zeros(len(counts))
        for group, own in enumerate(counts):
            part, present = table, np.flatnonzero(own)
            if not np.array_equal(own, everyone):
                part = table[present] * np.sqrt(own / everyone).astype(dtype)[present, None]
            if present.size:
                gram = part.T @ part
                # The trace is the number of outputs but for rounding, which this ratio cancels.
                correction = own.sum() / gram.trace(dtype=np.float64)
                norms[group] = np.vecdot(gram, gram).sum(dtype=np.float64) * correction**2
        return norms
