"""Running a program over rows, and reducing its outputs to moments or writing them out.

Rows are padded to a whole number of lanes with copies of the first row.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels.compiler import Floats, Ints, Singles, inlined, inner, kernel
from evoscope_engine.kernels.lanes import (
    WIDTH,
    broadcast,
    lane_max,
    lane_sum,
    larger,
    load,
    multiply_add,
    store,
)
from evoscope_engine.kernels.program import BLOCK, LEFT, Program, load_block, run_to_output

MAX_MAGNITUDE = 1e150
MIN_RELATIVE_SPREAD = 1e-12
# Deviations this small lose digits when squared, so such outputs are summed again, magnified.
FAINT = 1e-130
MAGNIFIER = 2.0**400

# Columns of the sums. Values are measured from the output's first, which keeps the squares from cancelling
# and makes the padding count for nothing.
GAIN, ORIGIN, PEAK, SUM, SQUARES, PRODUCTS, ERRORS = range(7)
SUM_COLUMNS = 7
# Rows of the target.
UNIT, RAW, PRESENT = range(3)
SUMMARY_ROWS = ("mean", "spread", "correlation", "quality")
MEAN, SPREAD, CORRELATION, QUALITY = range(len(SUMMARY_ROWS))


@inner
def _add_moments(
    work: Floats, at: int, weight: float, target: Floats, first: int, rows: int, sums: Floats
) -> None:
    gain = weight * sums[GAIN]
    if first == 0:
        sums[ORIGIN] = gain * work[at]
    origin = broadcast(sums[ORIGIN])
    peak = total = squares = products = broadcast(0.0)
    for row in range(0, rows, WIDTH):
        value = gain * load(work, at + row)
        deviation = value - origin
        peak = larger(peak, abs(value))
        total = total + deviation
        squares = multiply_add(deviation, deviation, squares)
        products = multiply_add(deviation, load(target, first + row), products)
    sums[PEAK] = max(sums[PEAK], lane_max(peak))
    sums[SUM] += lane_sum(total)
    sums[SQUARES] += lane_sum(squares)
    sums[PRODUCTS] += lane_sum(products)


@inner
def _squared_error(work: Floats, at: int, weight: float, target: Floats, first: int, rows: int) -> float:
    raw, present = RAW * target.shape[1] + first, PRESENT * target.shape[1] + first
    squares = broadcast(0.0)
    for row in range(0, rows, WIDTH):
        error = (weight * load(work, at + row) - load(target, raw + row)) * load(target, present + row)
        squares = multiply_add(error, error, squares)
    return float(lane_sum(squares))


@inlined
def _mean_and_variation(sums: Floats, rows: int) -> tuple[float, float]:
    """Return an output's mean, and its sum of squared deviations, which is still magnified."""
    shift = sums[SUM] / rows
    return (sums[ORIGIN] + shift) / sums[GAIN], max(sums[SQUARES] - sums[SUM] * shift, 0.0)


@inlined
def _write_row(
    work: Floats, at: int, weight: float, centre: float, scale: float, rows: int, table: NDArray[Any], to: int
) -> None:
    for row in range(0, rows, WIDTH):
        store(table, to + row, (weight * load(work, at + row) - centre) * scale)


@kernel
def accumulate(
    program: Program,
    columns: Floats,
    target: Floats,
    errors: bool,
    begin: int,
    end: int,
    work: Floats,
    sums: Floats,
    standard: Singles,
) -> None:
    """Add rows begin to end - 1 to each output's sums. `begin` is a multiple of BLOCK.

    `sums` holds one table for all the blocks, or one for each. If one block is all there is, the sums are
    complete while an output is still at hand: it then goes into `standard`, if that has rows, with length 1.
    """
    for first in range(begin, end, BLOCK):
        rows = (min(BLOCK, end - first) + WIDTH - 1) // WIDTH * WIDTH
        own = sums[min((first - begin) // BLOCK, sums.shape[0] - 1)]
        load_block(program, columns, first, rows, work)
        position = 0
        for output in range(program.output_count):
            position = run_to_output(program.code, program.weights, position, work, rows)
            at, weight = program.code[position, LEFT], program.weights[position, 0]
            _add_moments(work, at, weight, target, first, rows, own[output])
            if errors:
                own[output, ERRORS] += _squared_error(work, at, weight, target, first, rows)
            if standard.shape[0] > 0:
                mean, variation = _mean_and_variation(own[output], end)
                scale = 1 / (math.sqrt(variation / end) / own[output, GAIN] * math.sqrt(end))
                _write_row(work, at, weight, mean, scale, rows, standard, output * rows)
            position += 1


@kernel
def merge_blocks(blocks: Floats, sums: Floats) -> None:
    """Add blocks' own sums in order, which rounds just as accumulating them in one table does."""
    for block in range(blocks.shape[0]):
        for output in range(sums.shape[0]):
            sums[output, PEAK] = max(sums[output, PEAK], blocks[block, output, PEAK])
            for column in range(SUM, SUM_COLUMNS):
                sums[output, column] += blocks[block, output, column]


@kernel
def summarise(sums: Floats, outputs: Ints, rows: int, errors: bool, summary: Floats) -> bool:
    """Fill one column of `summary` per tree, and say whether some faint output has to be magnified.

    The spread is the standard deviation: NaN for an invalid output, 0 for a constant one.
    """
    faint = False
    for tree in range(outputs.size):
        own = sums[outputs[tree]]
        gain = own[GAIN]
        mean, variation = _mean_and_variation(own, rows)
        peak, spread, correlation = own[PEAK] / gain, math.sqrt(variation / rows) / gain, 0.0
        if not peak <= MAX_MAGNITUDE or own[SUM] != own[SUM]:
            mean = spread = math.nan
        elif spread <= MIN_RELATIVE_SPREAD * peak or peak < 1 / MAX_MAGNITUDE:
            spread = 0.0
        else:
            correlation = max(-1.0, min(1.0, own[PRODUCTS] / math.sqrt(variation)))
        faint |= spread == spread and gain == 1 and 1 / MAX_MAGNITUDE <= peak < FAINT
        summary[MEAN, tree], summary[SPREAD, tree] = mean, spread
        summary[CORRELATION, tree], summary[QUALITY, tree] = correlation, correlation * correlation
        if errors:
            summary[QUALITY, tree] = -own[ERRORS] / rows if spread == spread else -math.inf
    return faint


@kernel
def varying_outputs(
    roots: Ints, vertex_count: int, mean: Floats, spread: Floats, rows: int
) -> tuple[Ints, Ints, Floats]:
    """Number the distinct outputs that vary, as a program of them would.

    Return each tree's number or -1; a tree that has each; and what centres each and scales it to length 1.
    """
    holder_of = np.empty(vertex_count, np.int64)
    for vertex in range(vertex_count):
        holder_of[vertex] = -1
    for tree in range(roots.size):
        if spread[tree] > 0:
            holder_of[roots[tree]] = tree
    numbers, holders, count = np.empty(roots.size, np.int64), np.empty(roots.size + 1, np.int64), 0
    for vertex in range(vertex_count):
        holders[np.uint64(count)] = holder = holder_of[vertex]
        holder_of[vertex] = count
        count += holder >= 0
    affine = np.empty((count, 2), np.float64)
    for number in range(count):
        holder = holders[number]
        affine[number, 0], affine[number, 1] = mean[holder], 1 / (spread[holder] * math.sqrt(rows))
    for tree in range(roots.size):
        numbers[tree] = holder_of[roots[tree]] if spread[tree] > 0 else -1
    return numbers, holders[:count], affine


@inner
def _write_outputs(
    program: Program, columns: Floats, begin: int, work: Floats, affine: Floats, table: NDArray[Any]
) -> None:
    width = table.shape[1]
    for first in range(0, width, BLOCK):
        rows = min(BLOCK, width - first)
        load_block(program, columns, begin + first, rows, work)
        position = 0
        for output in range(program.output_count):
            position = run_to_output(program.code, program.weights, position, work, rows)
            at, weight = program.code[position, LEFT], program.weights[position, 0]
            centre, scale = affine[output, 0], affine[output, 1]
            _write_row(work, at, weight, centre, scale, rows, table, output * width + first)
            position += 1


@kernel
def write_doubles(
    program: Program, columns: Floats, begin: int, work: Floats, affine: Floats, table: Floats
) -> None:
    """Fill row i of `table` with (output i - affine[i, 0]) · affine[i, 1], from data row `begin` on."""
    _write_outputs(program, columns, begin, work, affine, table)


@kernel
def write_singles(
    program: Program, columns: Floats, begin: int, work: Floats, affine: Floats, table: Singles
) -> None:
    """As `write_doubles`. Each kernel keeps to one signature, since processes share the cache unlocked."""
    _write_outputs(program, columns, begin, work, affine, table)
