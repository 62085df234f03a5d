"""Evaluating forests on one set of rows. A tree's result never depends on the trees beside it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels import outputs
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.graph import Graph, intern
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.program import BLOCK, Program, compile_graph
from evoscope_engine.kernels.recipes import expanded

# Rows between two chances to interrupt; a multiple of BLOCK.
ROWS_PER_CALL = 32_768
MIN_ROWS_TO_PRUNE = 8 * BLOCK
CACHE_LINE = 64


def subtree_graph(forest: Forest, numbers: bool = True) -> Graph:
    """Find the distinct subtrees; without `numbers`, constants' values and weights do not count."""
    return intern(forest, forest.values.view(np.int64) if numbers else np.zeros(forest.values.size, np.int64))


def aligned(*shape: int) -> Floats:
    """Allocate on a cache line's boundary, so that no vector load straddles two lines."""
    size = math.prod(shape)
    spare = np.empty(size + CACHE_LINE // 8)
    skip = -spare.ctypes.data % CACHE_LINE // 8
    return spare[skip : skip + size].reshape(shape)


class Evaluator:
    """Inputs and a target, laid out for the kernels, with their workspace. For one thread at a time.

    `columns` is (inputs, padded rows): rows are padded to a multiple of WIDTH with copies of the first.
    With `errors`, quality is minus the unscaled mean squared error instead of the squared correlation.
    """

    def __init__(self, X: Floats, y: Floats, errors: bool = False) -> None:
        self.rows, self.inputs = X.shape
        self.padded_rows = -(-self.rows // WIDTH) * WIDTH
        self.errors = errors
        self.columns = aligned(self.inputs, self.padded_rows)
        self.columns[:, : self.rows] = X.T
        self.columns[:, self.rows :] = X[0, :, None]
        self._work = np.empty(0)
        self._aim_at(y)

    def score(self, forest: Forest, pause: Callable[[], None] = lambda: None) -> Individuals:
        """Score every tree. On long tables `pause` is called now and then, and may raise to give up."""
        graph = subtree_graph(forest)
        summary = np.empty((4, graph.roots.size))
        sums, numbers = self._sums(graph, None, pause)
        if outputs.summarise(sums, numbers, self.rows, self.errors, summary):
            sums, numbers = self._sums(graph, sums[:, outputs.PEAK] < outputs.FAINT, pause)
            outputs.summarise(sums, numbers, self.rows, self.errors, summary)
        traits = {name: summary[row] for row, name in enumerate(outputs.SUMMARY_ROWS)}
        return Individuals(forest, traits, graph)

    def scaling(self, individuals: Individuals, index: int = 0) -> tuple[float, float]:
        """Return a scored tree's least-squares scale and offset; with `errors`, 1 and 0."""
        if self.errors:
            return 1.0, 0.0
        mean, spread, correlation = (
            float(individuals.traits[n][index]) for n in ("mean", "spread", "correlation")
        )
        scale = correlation * self._target_spread / spread if spread > 0 else 0.0
        offset = self._target_mean - scale * mean
        return (scale, offset) if scale and math.isfinite(offset) else (0.0, self._target_mean)

    def outputs(self, forest: Forest) -> Floats:
        """Return the raw outputs, one row per tree."""
        graph = subtree_graph(forest)
        program = self.compile(graph, graph.roots)
        unchanged = np.zeros((program.output_count, 2))
        unchanged[:, 1] = 1
        return self.table(program, unchanged, 0, self.rows, np.float64)[program.outputs]

    def compile(self, graph: Graph, roots: Ints) -> Program:
        plain = expanded(graph._replace(roots=roots))
        return compile_graph(plain, plain.roots, self.inputs)

    def table(self, program: Program, affine: Floats, begin: int, end: int, dtype: type) -> NDArray[Any]:
        """Return (output - affine[:, 0]) · affine[:, 1] on rows begin to end - 1, one row per output."""
        table: NDArray[Any] = np.empty((program.output_count, -(-(end - begin) // WIDTH) * WIDTH), dtype)
        write = outputs.write_singles if dtype is np.float32 else outputs.write_doubles
        write(program, self.columns, begin, self._workspace(program), affine, table)
        return table[:, : end - begin]

    def _aim_at(self, y: Floats) -> None:
        self.y = y
        self._target_mean = float(y.mean())
        centred = y - self._target_mean
        # A large mean is rounded, which leaves a small one behind.
        centred -= centred.mean()
        self._target_spread = root_mean_square(centred)
        self._target = aligned(3, self.padded_rows)
        self._target[:] = 0
        if self._target_spread > 0:
            self._target[outputs.UNIT, : self.rows] = centred / self._target_spread / math.sqrt(self.rows)
        self._target[outputs.RAW, : self.rows] = y
        self._target[outputs.PRESENT, : self.rows] = 1

    def _sums(
        self, graph: Graph, faint: NDArray[np.bool_] | None, pause: Callable[[], None]
    ) -> tuple[Floats, Ints]:
        """Return the sums of each distinct output over all rows, and the output of each tree."""
        program = self.compile(graph, graph.roots)
        sums = np.zeros((program.output_count, outputs.SUM_COLUMNS))
        sums[:, outputs.GAIN] = 1 if faint is None else np.where(faint, outputs.MAGNIFIER, 1)
        if self.rows < MIN_ROWS_TO_PRUNE:
            self._accumulate(program, 0, self.padded_rows, sums)
            return sums, program.outputs
        # Most invalid trees show on the first block, and whatever only they need is then left out.
        self._accumulate(program, 0, BLOCK, sums)
        valid = np.isfinite(sums[:, outputs.SUM])
        pruned, kept = self.compile(graph, graph.roots[valid[program.outputs]]), sums[valid]
        for begin in range(BLOCK, self.padded_rows, ROWS_PER_CALL):
            if begin > BLOCK:
                pause()
            self._accumulate(pruned, begin, min(begin + ROWS_PER_CALL, self.padded_rows), kept)
        sums[valid] = kept
        return sums, program.outputs

    def _accumulate(self, program: Program, begin: int, end: int, sums: Floats) -> None:
        work = self._workspace(program)
        outputs.accumulate(program, self.columns, self._target, self.errors, begin, end, work, sums)

    def _workspace(self, program: Program) -> Floats:
        if self._work.size < program.slots * BLOCK:
            self._work = aligned(2 * program.slots * BLOCK)
        return self._work
