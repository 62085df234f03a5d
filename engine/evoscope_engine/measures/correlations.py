"""Sums of squared correlations between trees' outputs, in bounded memory and in short steps.

With the standardised outputs as the rows of Z, the correlations are ZZᵀ, and ‖ZZᵀ‖² equals ‖ZᵀZ‖².
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels import gram
from evoscope_engine.kernels.compiler import Floats, Ints, Singles
from evoscope_engine.kernels.gram import DEPTH, PADDING, TILE_ROWS
from evoscope_engine.kernels.graph import Graph
from evoscope_engine.kernels.outputs import varying_outputs
from evoscope_engine.kernels.program import Program
from evoscope_engine.scoring.evaluation import Evaluator, aligned
from evoscope_engine.scoring.threads import in_order

# Entries of a matrix of products, and of a table of outputs, that are held at once.
STRIP_ENTRIES = 4_000_000
TABLE_ENTRIES = 16_000_000
# Multiply-adds in one thread's part of the rows, about 10 ms; and what evaluating one output is worth.
WORK_PER_PART, EVALUATION_WORK = 600_000_000, 150
# The rounding of float32 sums averages out over many pairs. With few outputs, the sums are kept short.
MANY_OUTPUTS, SHORT_RUN = 64, 8
BATCH = 8 * PADDING


class StandardOutputs:
    """The distinct trees whose outputs vary, each output centred and scaled to length 1."""

    def __init__(
        self, individuals: Individuals, graph: Graph, evaluator: Evaluator, pause: Callable[[], None]
    ) -> None:
        traits, self._kept = individuals.traits, individuals.standard
        self._graph, self._evaluator, self._pause = graph, evaluator, pause
        # Each individual's output, or -1; and for each output, one individual that has it.
        self.numbers, self._holders, self._affine = varying_outputs(
            graph.roots, graph.symbols.size, traits["mean"], traits["spread"], evaluator.rows
        )
        self.count = self._holders.size
        self._run = DEPTH if self.count >= MANY_OUTPUTS else SHORT_RUN
        self._only_table: Singles | None = None

    @cached_property
    def _program(self) -> Program:
        return self._evaluator.compile(self._graph, self._graph.roots[self._holders])

    def counts(self, group: slice) -> Floats:
        """Return how many of a group's trees have each output."""
        return np.bincount(self.numbers[group] + 1, minlength=self.count + 1)[1:].astype(np.float64)

    def totals(self, counts: list[Floats]) -> list[float]:
        """For each group's counts, sum r² over all ordered pairs of two of its trees."""
        if self.count > self._evaluator.rows:
            return [self._squared_norm_over_rows(own) - float(own.sum()) for own in counts]
        return [float((own * sums).sum()) for own, sums in zip(counts, self._sums(counts), strict=True)]

    def each(self, counts: Floats) -> Floats:
        """Sum the r² of one tree of each output with all other trees."""
        rows = self._evaluator.rows
        if self.count > 3 * rows and len(_strips(rows)) == 1:
            return self._quadratic_forms(counts) - 1
        return np.asarray(self._sums([counts])[0])

    def _sums(self, counts: list[Floats]) -> Floats:
        """Return `each` for several groups' counts, from ZZᵀ."""
        weights, sums = np.zeros((2, len(counts), self.count))
        diagonal = np.empty(self.count)
        for first, end in _strips(self.count):
            parts = in_order(
                partial(self._products_of_outputs, first, end), self._row_parts(first, end), self._pause
            )
            strip = next(parts)
            for part in parts:
                gram.add_strip(part, first, strip)
            # The diagonal is 1 but for rounding, and dividing by it cancels most of that in similar pairs.
            diagonal[first:end] = strip.diagonal(first)[: end - first]
            for group, own in enumerate(counts):
                weights[group, first:end] = own[first:end] / diagonal[first:end]
                gram.add_squares(strip, first, end, weights[group], sums[group])
            self._pause()
        totals: Floats = sums / diagonal + counts - 1
        return totals

    def matrix(self) -> Floats:
        """Return ZZᵀ in full precision. It is only looked at, so BLAS may round it as it likes."""
        rows, products = self._evaluator.rows, np.zeros((self.count, self.count))
        step = DEPTH * (1 + STRIP_ENTRIES // (DEPTH * (self.count or 1)))
        for begin in range(0, rows, step):
            table = self._evaluator.table(
                self._program, self._affine, begin, min(begin + step, rows), np.float64
            )
            products += table @ table.T
        return products

    def _row_parts(self, first: int, end: int) -> list[range]:
        work = DEPTH * ((end - first) * (end + first) // 2 + EVALUATION_WORK * self.count)
        blocks, size = range(0, self._evaluator.rows, DEPTH), 1 + WORK_PER_PART // work
        return [blocks[start : start + size] for start in range(0, len(blocks), size)]

    def _products_of_outputs(self, first: int, end: int, blocks: range) -> Floats:
        evaluator, vectors = self._evaluator, _padded(self.count)
        strip, panels = _strip(first, end), aligned(vectors * DEPTH, dtype=np.float32)
        room, work = aligned(vectors * DEPTH, dtype=np.float32), evaluator.workspace(self._program)
        for begin in blocks:
            width = min(DEPTH, evaluator.padded_rows - begin)
            table = room[: vectors * width].reshape(vectors, width)
            table[self.count :] = 0
            evaluator.write(self._program, self._affine, begin, table, work)
            gram.pack_rows(table, panels)
            gram.add_products(
                panels, min(DEPTH, evaluator.rows - begin), self._run, first, begin == blocks[0], strip
            )
        return strip

    def _squared_norm_over_rows(self, counts: Floats) -> float:
        if not counts.any():
            return 0.0
        rows = self._evaluator.rows
        ones, sums, diagonal = np.ones(rows), np.zeros(rows), np.empty(rows)
        for first, end in _strips(rows):
            strip = self._products_of_rows(counts, first, end)
            diagonal[first:end] = strip.diagonal(first)[: end - first]
            gram.add_squares(strip, first, end, ones, sums)
        # The trace is the number of trees but for rounding, which this ratio cancels.
        correction = float(counts.sum() / diagonal.sum())
        return float((sums + diagonal * diagonal).sum()) * correction * correction

    def _products_of_rows(self, counts: Floats, first: int, end: int) -> Floats:
        """Return a strip of ZᵀZ, with each output taken as often as its count."""
        panels = aligned(_padded(self._evaluator.rows) * DEPTH, dtype=np.float32)
        panels[-PADDING * DEPTH :] = 0
        strip, factors, fresh = _strip(first, end), np.sqrt(counts), True
        for part, table, places in self._tables():
            (present,) = counts[part].nonzero()
            places, own = places[present], factors[part][present]
            for begin in range(0, present.size, DEPTH):
                chosen = places[begin : begin + DEPTH]
                gram.pack_columns(table, chosen, own[begin:], panels)
                gram.add_products(panels, chosen.size, self._run, first, fresh, strip)
                fresh = False
                self._pause()
        return strip

    def _quadratic_forms(self, counts: Floats) -> Floats:
        """Return z(ZᵀZ)zᵀ for each output z, in time linear in their number."""
        rows, side = self._evaluator.rows, _padded(self._evaluator.rows)
        lower = np.tril(self._products_of_rows(counts, 0, rows)[:rows, :rows])
        # The columns of ZᵀZ and a batch of outputs are packed as one set of vectors.
        vectors, forms = np.zeros((side + BATCH, side), np.float32), np.empty(self.count)
        vectors[:rows, :rows] = lower + np.tril(lower, -1).T
        panels, products = aligned(len(vectors) * DEPTH, dtype=np.float32), aligned(BATCH, side)
        for part, table, places in self._tables():
            for first in range(0, places.size, BATCH):
                batch = table[places[first : first + BATCH], :rows]
                vectors[side : side + len(batch), :rows] = batch
                for begin in range(0, rows, DEPTH):
                    gram.pack_rows(np.ascontiguousarray(vectors[:, begin : begin + DEPTH]), panels)
                    gram.add_products(panels, min(DEPTH, rows - begin), DEPTH, side, begin == 0, products)
                forms[part][first : first + BATCH] = (products[: len(batch), :rows] * batch).sum(axis=1)
                self._pause()
        return forms

    def _tables(self) -> Iterator[tuple[slice, Singles, Ints]]:
        """Yield Z in runs of outputs: their numbers, a table that holds them, and their rows in it."""
        if self._kept is not None:
            yield slice(None), self._kept.table, self._kept.rows[self._holders]
            return
        evaluator, size = self._evaluator, 1 + TABLE_ENTRIES // self._evaluator.padded_rows
        for start in range(0, self.count, size):
            part = slice(start, start + size)
            if (table := self._only_table) is None:
                program = evaluator.compile(self._graph, self._graph.roots[self._holders[part]])
                table = aligned(program.output_count, evaluator.padded_rows, dtype=np.float32)
                evaluator.write(program, self._affine[part], 0, table, evaluator.workspace(program))
                self._only_table = table if self.count <= size else None
            yield part, table, np.arange(len(table))


def working_bytes(trees: int, rows: int) -> int:
    """Estimate, from above, the memory that one thread needs for the sums."""
    side = _padded(min(trees, rows))
    strips = 16 * min(side * side, STRIP_ENTRIES + PADDING * side)
    table = 8 * min(trees * rows, TABLE_ENTRIES + rows) if trees > rows else 0
    return strips + table + 8 * DEPTH * side


def _padded(count: int, multiple: int = PADDING) -> int:
    return -(-count // multiple) * multiple


def _strips(count: int) -> list[tuple[int, int]]:
    """Split the rows of a square matrix into runs that fit in memory."""
    size = _padded(1 + STRIP_ENTRIES // (count or 1))
    return [(first, min(first + size, count)) for first in range(0, count, size)]


def _strip(first: int, end: int) -> Floats:
    return aligned(_padded(end - first, TILE_ROWS), _padded(end))
