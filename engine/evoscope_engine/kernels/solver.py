"""Least squares for chosen numbers of one tree, to full precision.

This is Levenberg-Marquardt with variable projection (Golub and Pereyra, 1973; Kaufman, 1975). Numbers that
enter linearly are solved in every trial by Gram-Schmidt, which copes with columns as alike as 1 and a
timestamp; the others take damped steps. Where `marquardt` gives a whole brood a few rough steps, this works
on residuals, so that exact data give exact constants.
"""

import math
from typing import NamedTuple

from evoscope_engine.kernels.compiler import Floats, Ints, inner, kernel
from evoscope_engine.kernels.derivatives import (
    COLUMN,
    START,
    Tape,
    record_slopes,
    record_target,
    record_terms,
)
from evoscope_engine.kernels.forest import Forest, arity
from evoscope_engine.kernels.lanes import WIDTH, broadcast, lane_sum, load, multiply_add, store, where
from evoscope_engine.kernels.normal_equations import add_products, eliminate, solve_column
from evoscope_engine.kernels.program import BLOCK, Program, load_block, run_to_output
from evoscope_engine.kernels.terms import GOVERNED, SCALABLE, SIGN, TERM

FIXED = -1
FIRST_DAMPING, AFTER_SUCCESS, AFTER_FAILURE, HOPELESS_DAMPING = 3e-3, 0.15, 6.0, 1e9
# A linear column is redundant if less than this share of its square is left by the earlier ones.
PARALLEL = 1e-26
# Projecting leaves an error of at least this share of the residuals' squares, however exact it looks.
ROUNDING = 1e-28
# Slopes are taken again if solving changed a linear number by more than this share.
STALE = 0.3
# After so many trials, a fit is given up if so many times its promised gain would not reach the bar.
GRACE, OPTIMISM = 8, 12.0
# Columns outside this magnitude and its reciprocal are scaled, so that their squares stay in range.
MODERATE = 1e40

# Rows of `Work.vectors`.
TRIAL, STEP, SQUARES, UNITS, BEST_SQUARES, BEST_UNITS = range(6)
VECTOR_ROWS = 6


class Observations(NamedTuple):
    columns: Floats  # one row per input and a last for the target, padded to whole lanes
    factors: Floats  # what each row's error is multiplied by; 0 in the padding


class Work(NamedTuple):
    shape: Ints
    slots: Floats
    offsets: Floats  # of each column in `slopes`, as `add_products` takes them
    vectors: Floats
    products: Floats  # two matrices: the best trial's and the current one's


@inner
def _prepare(tree: Forest, places: Ints, shape: Ints) -> None:
    """Fill in the sizes, and describe the whole tree as one term whose free leaves are those with a place."""
    for node in range(places.size):
        size = 1
        for _ in range(arity(tree.symbols[node])):
            size += tree.sizes[node - size]
        tree.sizes[node] = size
        shape[TERM, node], shape[SIGN, node], shape[SCALABLE, node] = places.size - 1, 1, 0
        shape[GOVERNED, node] = places[node] == FIXED


@inner
def _linearise(
    tree: Forest, places: Ints, numbers: Floats, rows: Observations, tape: Tape, work: Work, slopes: Floats
) -> None:
    """Fill in a row of `slopes` for each number, and a last with the residuals, all times the factors."""
    root, length, slots = places.size - 1, rows.factors.size, work.slots
    for node in range(root + 1):
        if places[node] != FIXED:
            tree.values[node] = numbers[places[node]]
    first_slope, used = record_terms(tree, root, work.shape, tape, False)
    last = record_slopes(tree, root, work.shape, tape, first_slope)
    record_target(root, tape, last)
    program = Program(tape.code, tape.weights, tape.inputs[:used], 0, tape.owners, 0)
    for offset in range(0, numbers.size * length, WIDTH):
        store(slopes, offset, broadcast(0.0))
    for first in range(0, length, BLOCK):
        count = min(BLOCK, length - first)
        load_block(program, rows.columns, first, count, slots)
        run_to_output(tape.code, tape.weights, START, slots, count)
        for column in range(first_slope, last + 1):
            source, weight = int(tape.operands[COLUMN, column, 0]), tape.operands[COLUMN, column, 1]
            at = first + length * (places[tape.owners[column]] if column < last else numbers.size)
            for row in range(0, count, WIDTH):
                value = load(slots, source + row) * weight * load(rows.factors, first + row)
                if column < last:
                    # An undefined slope, as of a root at 0, says nothing about where to go.
                    value = load(slopes, at + row) + where(abs(value) < math.inf, value, 0.0)
                store(slopes, at + row, value)


@inner
def dot(left: Floats, a: int, right: Floats, b: int, length: int) -> float:
    """Return the inner product of `length` entries from two flat offsets."""
    even = odd = broadcast(0.0)
    for row in range(0, length, WIDTH):
        even, odd = odd, multiply_add(load(left, a + row), load(right, b + row), even)
    return float(lane_sum(even + odd))


@inner
def _moderate(slopes: Floats, at: int, length: int) -> float:
    """Scale a column of extreme magnitude, and return the factor."""
    total = broadcast(0.0)
    for row in range(at, at + length, WIDTH):
        total += abs(load(slopes, row))
    size = lane_sum(total)
    if 1 / MODERATE < size < MODERATE or not 1e-300 < size < math.inf:
        return 1.0
    for row in range(at, at + length, WIDTH):
        store(slopes, row, load(slopes, row) * (1 / size))
    return float(1 / size)


@inner
def _project(slopes: Floats, linear: int, work: Work, products: Floats) -> float:
    """Take the linear columns out of the later ones, as `eliminate` would, and return the squared error."""
    target, length, vectors = slopes.shape[0] - 1, slopes.shape[1], work.vectors
    for k in range(target + 1):
        vectors[UNITS, k] = _moderate(slopes, k * length, length) if k < target else 1.0
        vectors[SQUARES, k] = dot(slopes, k * length, slopes, k * length, length)
        work.offsets[k, 0], work.offsets[k, 1] = k * length, 1.0
    for k in range(linear):
        own = k * length
        square = dot(slopes, own, slopes, own, length)
        products[k, k] = square if square > PARALLEL * vectors[SQUARES, k] else 0.0
        for j in range(k + 1, (target + 1) * (products[k, k] > 0)):
            products[k, j] = dot(slopes, own, slopes, j * length, length)
            share = -products[k, j] / square
            for row in range(0, length, WIDTH):
                at = j * length + row
                store(slopes, at, multiply_add(load(slopes, own + row), share, load(slopes, at)))
    rest, unweighted = products[linear:, linear:], vectors[STEP, :0]
    add_products(slopes, work.offsets[linear:], target + 1 - linear, length, unweighted, True, rest)
    error = products[target, target] + ROUNDING * vectors[SQUARES, target]
    return float(error) if error < math.inf else math.inf


@inner
def _solve_linear(products: Floats, linear: int, target: int, vectors: Floats) -> bool:
    """Move the trial's linear numbers to their best values, and say whether that was a long way."""
    far, step = False, vectors[STEP]
    for k in range(linear - 1, -1, -1):
        step[k] = solve_column(products, k, linear, target, step) if products[k, k] > 0 else 0.0
    for k in range(linear):
        change = step[k] * vectors[UNITS, k]
        far |= abs(change) > STALE * abs(vectors[TRIAL, k])
        vectors[TRIAL, k] += change
        products[k, target] = 0.0
    return far


@inner
def _step(numbers: Floats, floors: Floats, linear: int, damping: float, work: Work) -> float:
    """Set the trial to a damped step from the best numbers, and return the squared error that it promises."""
    target, vectors, best, trial = numbers.size, work.vectors, work.products[0], work.products[1]
    for i in range(target + 1):
        for j in range(i, target + 1):
            trial[i, j] = best[i, j]
    for k in range(linear, target):
        # Without a charge by distance, the numbers in a term that has little weight as yet would leap.
        reach = max(abs(numbers[k]), floors[k]) / vectors[BEST_UNITS, k]
        trial[k, k] += damping * (best[k, k] + best[target, target] / (reach * reach))
        # What the linear columns leave of a redundant one is rounding alone.
        vectors[SQUARES, k] = 1e-4 * best[k, k] + 1e-13 * vectors[BEST_SQUARES, k]
    eliminate(trial, linear, target, target + 1, vectors[SQUARES])
    step = vectors[STEP]
    for k in range(target - 1, -1, -1):
        step[k] = solve_column(trial, k, target, target, step) if trial[k, k] > 0 else 0.0
        vectors[TRIAL, k] = numbers[k] + step[k] * vectors[BEST_UNITS, k]
    return float(trial[target, target])


@kernel
def solve(
    tree: Forest,
    places: Ints,
    numbers: Floats,
    floors: Floats,
    linear: int,
    rows: Observations,
    trials: int,
    tolerance: float,
    bar: float,
    tape: Tape,
    work: Work,
    slopes: Floats,
) -> float:
    """Improve `numbers` in place, and return the sum of squared errors, which is infinite if undefined.

    `places` gives each leaf's entry in `numbers`, or FIXED; the first `linear` entries enter linearly. A step
    is long if it exceeds both a number and its floor. The fit ends when a step promises less than `tolerance`
    of the error, or has no prospect of getting below `bar`. Without trials, it only fills in `slopes`.
    """
    _prepare(tree, places, work.shape)
    target, vectors, best, trial = numbers.size, work.vectors, work.products[0], work.products[1]
    least, damping, again = math.inf, FIRST_DAMPING, False
    for k in range(target):
        vectors[TRIAL, k] = numbers[k]
    for attempt in range(max(trials, 1)):
        _linearise(tree, places, vectors[TRIAL, :target], rows, tape, work, slopes)
        if trials == 0:
            return dot(slopes, target * slopes.shape[1], slopes, target * slopes.shape[1], slopes.shape[1])
        error = _project(slopes, linear, work, trial)
        if error < least or (again and error < math.inf):
            damping *= 1.0 if again or attempt == 0 else AFTER_SUCCESS
            cancelled = error < 1e-16 * vectors[SQUARES, target]
            least, again = error, _solve_linear(trial, linear, target, vectors) and (cancelled or not again)
            for i in range(target + 1):
                vectors[BEST_SQUARES, i], vectors[BEST_UNITS, i] = vectors[SQUARES, i], vectors[UNITS, i]
                for j in range(i, target + 1):
                    best[i, j] = trial[i, j]
            for k in range(target):
                numbers[k] = vectors[TRIAL, k]
            if again:
                continue
        else:
            damping, again = max(damping * AFTER_FAILURE, 1e-6), False
        if least == math.inf or linear == target or damping > HOPELESS_DAMPING:
            break
        gain = least - _step(numbers, floors, linear, damping, work)
        if not gain > tolerance * least or (attempt >= GRACE and least - OPTIMISM * gain > bar):
            break
    return least
