"""Evaluating forests on one set of rows. A tree's result never depends on the trees beside it."""

import ctypes
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.individuals import Individuals, Standardised
from evoscope_engine.kernels import outputs
from evoscope_engine.kernels.compiler import Floats, Ints, Singles
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.graph import Graph, intern, without_numbers
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.program import BLOCK, Program, compile_graph
from evoscope_engine.scoring.threads import in_order

# Instructions times rows in one thread's part of a table, between two chances to interrupt: a few ms.
WORK_PER_PART = 24_000_000
MAX_BLOCKS_PER_PART = 256
# From so many nodes on, interning and compiling each take long enough for a chance of their own.
NODES_BETWEEN_PAUSES = 500_000
MIN_ROWS_TO_PRUNE = 8 * BLOCK
# More outputs outgrow the cache, and evaluating them again is as quick.
MAX_KEPT_OUTPUTS = 16_384
CACHE_LINE = 64
MOMENTS = ("mean", "spread", "correlation")
_NO_TABLE: Singles = np.empty((0, 0), np.float32)


def subtree_graph(forest: Forest, numbers: bool = True) -> Graph:
    """Find the distinct subtrees; without `numbers`, constants' values and weights do not count."""
    graph = intern(forest, forest.values.view(np.int64))
    return graph if numbers else without_numbers(graph)


def aligned(*shape: int, dtype: type = np.float64) -> NDArray[Any]:
    """Allocate on a cache line's boundary, so that no vector load straddles two lines."""
    spare = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(
        shape, dtype, spare, -ctypes.addressof(ctypes.c_char.from_buffer(spare.data)) % CACHE_LINE
    )


class Evaluator:
    """Inputs and a target, laid out for the kernels.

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
        self._scratch = threading.local()
        self._aim_at(y)

    def score(
        self, forest: Forest, pause: Callable[[], None] = lambda: None, measured: bool = False
    ) -> Individuals:
        """Score every tree. On long tables `pause` is called now and then, and may raise to give up.

        If their similarity is about to be `measured`, trees keep their outputs where that saves time.
        """
        graph = subtree_graph(forest)
        trees, table = graph.roots.size, _NO_TABLE
        if measured and self.rows <= BLOCK and self.rows < trees <= MAX_KEPT_OUTPUTS:
            table = aligned(trees, self.padded_rows, dtype=np.float32)
        summary = np.empty((4, trees))
        sums, numbers = self._sums(graph, None, pause, table)
        if outputs.summarise(sums, numbers, self.rows, self.errors, summary):
            sums, numbers = self._sums(graph, sums[:, outputs.PEAK] < outputs.FAINT, pause, table)
            outputs.summarise(sums, numbers, self.rows, self.errors, summary)
        traits = {name: summary[row] for row, name in enumerate(outputs.SUMMARY_ROWS)}
        return Individuals(forest, traits, graph, Standardised(table, numbers) if table.size else None)

    def scaling(self, individuals: Individuals, index: int = 0) -> tuple[float, float]:
        """Return a scored tree's least-squares scale and offset; with `errors`, 1 and 0."""
        scales, offsets = self.scalings(individuals)
        return float(scales[index]), float(offsets[index])

    @np.errstate(all="ignore")
    def scalings(self, individuals: Individuals) -> tuple[Floats, Floats]:
        """Return each tree's `scaling`. An invalid or constant tree predicts the target's mean."""
        if self.errors:
            return np.ones(len(individuals)), np.zeros(len(individuals))
        traits = individuals.traits
        scales = traits["correlation"] * self._target_spread / traits["spread"]
        offsets = self._target_mean - scales * traits["mean"]
        usable = np.isfinite(offsets)
        return np.where(usable, scales, 0.0), np.where(usable, offsets, self._target_mean)

    def r_squared(self, tree: Forest, scale: float, offset: float) -> float:
        """Return 1 - SSE/SST of scale · tree + offset on these rows, or NaN where that is undefined."""
        traits = self.score(tree).traits
        mean, spread, correlation = (traits[name].item() if scale else 0.0 for name in MOMENTS)
        unit = self._target_spread or math.nan
        width, bias = scale * spread / unit, (scale * mean + offset - self._target_mean) / unit
        explained = width * (2 * correlation - width) - bias * bias
        return min(explained, 1.0) if math.isfinite(explained) else math.nan

    def outputs(self, forest: Forest) -> Floats:
        """Return the raw outputs, one row per tree."""
        graph = subtree_graph(forest)
        program = self.compile(graph, graph.roots)
        unchanged = np.zeros((program.output_count, 2))
        unchanged[:, 1] = 1
        return self.table(program, unchanged, 0, self.rows, np.float64)[program.outputs]

    def compile(self, graph: Graph, roots: Ints) -> Program:
        return compile_graph(graph, roots, self.inputs)

    def table(self, program: Program, affine: Floats, begin: int, end: int, dtype: type) -> NDArray[Any]:
        """Return (output - affine[:, 0]) · affine[:, 1] on rows begin to end - 1, one row per output."""
        table: NDArray[Any] = np.empty((program.output_count, -(-(end - begin) // WIDTH) * WIDTH), dtype)
        self.write(program, affine, begin, table, self.workspace(program))
        return table[:, : end - begin]

    def write(self, program: Program, affine: Floats, begin: int, table: NDArray[Any], work: Floats) -> None:
        """Fill a `table` of the caller's, whose width is a whole number of lanes."""
        write = outputs.write_singles if table.dtype == np.float32 else outputs.write_doubles
        write(program, self.columns, begin, work, affine, table)

    def workspace(self, program: Program) -> Floats:
        """Return scratch space for running a program, which only the calling thread uses."""
        work: Floats | None = getattr(self._scratch, "work", None)
        if work is None or work.size < program.slots * BLOCK:
            work = self._scratch.work = aligned(2 * program.slots * BLOCK)
        return work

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
        self, graph: Graph, faint: NDArray[np.bool_] | None, pause: Callable[[], None], table: Singles
    ) -> tuple[Floats, Ints]:
        """Return the sums of each distinct output over all rows, and the output of each tree."""
        breathe = pause if graph.vertices.size > NODES_BETWEEN_PAUSES else lambda: None
        breathe()
        program = self.compile(graph, graph.roots)
        breathe()
        sums = np.zeros((program.output_count, outputs.SUM_COLUMNS))
        sums[:, outputs.GAIN] = 1 if faint is None else np.where(faint, outputs.MAGNIFIER, 1)
        short = self.rows < MIN_ROWS_TO_PRUNE and graph.symbols.size * self.rows < 10 * WORK_PER_PART
        if short or self.rows <= BLOCK:
            self._accumulate(program, 0, self.rows, sums[None], table)
            return sums, program.outputs
        # Most invalid trees show on the first block, and whatever only they need is then left out.
        self._accumulate(program, 0, BLOCK, sums[None])
        valid = np.isfinite(sums[:, outputs.SUM])
        pruned, kept = self.compile(graph, graph.roots[valid[program.outputs]]), sums[valid]
        blank = kept.copy()
        blank[:, outputs.SUM :] = 0
        step = BLOCK * min(1 + WORK_PER_PART // (BLOCK * (graph.symbols.size or 1)), MAX_BLOCKS_PER_PART)

        def blocks_from(begin: int) -> Floats:
            blocks = np.repeat(blank[None], -(-min(step, self.padded_rows - begin) // BLOCK), axis=0)
            self._accumulate(pruned, begin, begin + step, blocks)
            return blocks

        for blocks in in_order(blocks_from, range(BLOCK, self.padded_rows, step), pause):
            outputs.merge_blocks(blocks, kept)
        sums[valid] = kept
        return sums, program.outputs

    def _accumulate(
        self, program: Program, begin: int, end: int, sums: Floats, table: Singles = _NO_TABLE
    ) -> None:
        work, end = self.workspace(program), min(end, self.rows)
        outputs.accumulate(program, self.columns, self._target, self.errors, begin, end, work, sums, table)
