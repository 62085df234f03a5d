"""Levenberg-Marquardt on a tree's numbers, with variable projection (Golub and Pereyra, 1973; Kaufman, 1975).

The weights of a tree's terms enter linearly, so every trial solves for them exactly and only the other
numbers take damped steps. A tree's structure is never changed.
"""

import math
from typing import NamedTuple

from evoscope_engine.kernels.bounds import bound_subtree
from evoscope_engine.kernels.compiler import Floats, Ints, inner, kernel
from evoscope_engine.kernels.derivatives import (
    COLUMN,
    START,
    Tape,
    record_slopes,
    record_target,
    record_terms,
)
from evoscope_engine.kernels.forest import Forest, copy_nodes
from evoscope_engine.kernels.normal_equations import add_products, eliminate, solve_column
from evoscope_engine.kernels.program import BLOCK, Program, load_block, run_to_output
from evoscope_engine.kernels.terms import ABOVE_TERMS, GOVERNED, SCALABLE, TERM, mark_terms, rescale

FIRST_DAMPING, AFTER_SUCCESS, AFTER_FAILURE = 5e-3, 0.2, 10.0
# Damping also charges for a change that is large beside the number itself, or beside this floor.
RELATIVE_CHARGE, NUMBER_FLOOR = 2.0, 0.1
# A step that promises less than this share of the error is not taken.
TOLERANCE = 1e-4
# A tree is given up if so many times the gain that its next step promises would not reach the bar.
OPTIMISM = 1.5

# Rows of `Workspace.vectors`. BEST_VALUES has an entry per node, the others per column.
SQUARES, BEST_SQUARES, BEST_VALUES, WEIGHTS, STEP, TERM_WEIGHT = range(6)
VECTOR_ROWS = 6


class Sample(NamedTuple):
    """The rows to fit."""

    columns: Floats  # one row per input and a last for the target, padded to whole lanes
    rows: int
    scaled: bool  # whether a model has a free scale and offset
    weights: Floats  # of the rows, padded and with a mean of 1; if it is empty, all count alike
    box: Floats  # each input's range, in which trees must be defined; if it is empty, anything goes


class Workspace(NamedTuple):
    tree: Forest
    shape: Ints
    spans: Floats
    slots: Floats
    vectors: Floats
    products: Floats  # two matrices: the best trial's and the current one's


@inner
def _project(products: Floats, linear: int, target: int, squares: Floats) -> float:
    """Eliminate the linear columns, and return the squared error at their best weights."""
    total = products[target, target]
    for k in range(target + 1):
        squares[k] = products[k, k]
        total += products[k, k] if k < linear else 0.0
    eliminate(products, 0, linear, target + 1, squares)
    return float(max(products[target, target], 0.0)) if total < math.inf else math.inf


@inner
def _keep_weights(best: Floats, linear: int, target: int, owners: Ints, shape: Ints, vectors: Floats) -> None:
    """Solve for the terms' weights. A redundant term keeps its proportion to the unscalable ones."""
    weights, common = vectors[WEIGHTS], 1.0
    for k in range(linear - 1, 0, -1):
        weights[k] = solve_column(best, k, linear, target, weights) if best[k, k] > 0 else common
        common = weights[linear - 1]
    for k in range(linear, target):
        term = 1
        while term < linear - 1 and owners[term] != shape[TERM, owners[k]]:
            term += 1
        vectors[TERM_WEIGHT, k], vectors[BEST_SQUARES, k] = weights[term], vectors[SQUARES, k]


@inner
def _step(
    best: Floats,
    linear: int,
    target: int,
    damping: float,
    owners: Ints,
    vectors: Floats,
    trial: Floats,
    values: Floats,
) -> float:
    """Move `values` by a damped step from the best ones, and return the squared error that this promises."""
    for i in range(linear, target + 1):
        for j in range(i, target + 1):
            trial[i, j] = best[i, j]
    for i in range(linear, target):
        # Without the charge, the numbers in a term that has little weight as yet would leap.
        weight, number = vectors[TERM_WEIGHT, i], vectors[BEST_VALUES, owners[i]]
        reach = weight * weight * (number * number + NUMBER_FLOOR * NUMBER_FLOOR)
        trial[i, i] += damping * (best[i, i] + RELATIVE_CHARGE * best[target, target] / reach)
    eliminate(trial, linear, target, target + 1, vectors[BEST_SQUARES])
    step = vectors[STEP]
    for k in range(target - 1, linear - 1, -1):
        step[k] = solve_column(trial, k, target, target, step) if trial[k, k] > 0 else 0.0
        values[owners[k]] = vectors[BEST_VALUES, owners[k]] + step[k] / vectors[TERM_WEIGHT, k]
    return float(trial[target, target])


@inner
def _settle(tree: Forest, root: int, linear: int, owners: Ints, shape: Ints, vectors: Floats) -> bool:
    """Put the best numbers and weights into the tree, and say whether all of them are finite."""
    for node in range(root + 1):
        tree.values[node] = vectors[BEST_VALUES, node]
    for k in range(1, linear - 1):
        rescale(tree, owners[k], vectors[WEIGHTS, k] / vectors[WEIGHTS, linear - 1], shape)
    total = 0.0
    for node in range(root + 1):
        total += abs(tree.values[node])
    return total < math.inf


@kernel
def optimise(
    forest: Forest,
    sample: Sample,
    iterations: int,
    bars: Floats,
    errors: Floats,
    tape: Tape,
    space: Workspace,
) -> None:
    """Improve each tree's numbers in place, and fill in its mean squared error, which is infinite if invalid.

    A tree is given up once it has no prospect of an error below its entry in `bars`.
    """
    tree, shape, spans, slots, vectors, matrices = space
    for index in range(errors.size):
        root = copy_nodes(forest, forest.starts[index], forest.starts[index + 1], tree, 0) - 1
        mark_terms(tree, root, shape)
        for node in range(0 if sample.scaled else root + 1):
            # Without the model's scale, a term such as square(w·x) has only its own numbers to set its size.
            if shape[TERM, node] != ABOVE_TERMS and not shape[SCALABLE, shape[TERM, node]]:
                shape[GOVERNED, node] = 0
        trial, best = matrices[0], matrices[1]
        least, damping, linear, target = math.inf, FIRST_DAMPING, 0, 0
        for attempt in range(iterations + 1):
            error = math.inf
            if sample.box.size == 0 or bound_subtree(tree, root, sample.box, spans):
                linear, used = record_terms(tree, root, shape, tape, sample.scaled)
                target = record_slopes(tree, root, shape, tape, linear) if attempt < iterations else linear
                record_target(root, tape, target)
                program = Program(tape.code, tape.weights, tape.inputs[:used], 0, tape.owners, 0)
                for first in range(0, sample.rows, BLOCK):
                    rows = min(BLOCK, sample.rows - first)
                    load_block(program, sample.columns, first, rows, slots)
                    run_to_output(tape.code, tape.weights, START, slots, rows)
                    weights = sample.weights[first:]
                    add_products(slots, tape.operands[COLUMN], target + 1, rows, weights, first == 0, trial)
                error = _project(trial, linear, target, vectors[SQUARES])
            damping *= AFTER_SUCCESS if error < least else AFTER_FAILURE
            if error < least:
                least, trial, best = error, best, trial
                for node in range(root + 1):
                    vectors[BEST_VALUES, node] = tree.values[node]
                _keep_weights(best, linear, target, tape.owners, shape, vectors)
            if least == math.inf or target == linear or attempt == iterations:
                break
            gain = least - _step(best, linear, target, damping, tape.owners, vectors, trial, tree.values)
            if not gain > TOLERANCE * least or least - OPTIMISM * gain > bars[index] * sample.rows:
                break
        errors[index] = math.inf
        if least < math.inf and _settle(tree, root, linear, tape.owners, shape, vectors):
            errors[index] = least / sample.rows
            copy_nodes(tree, 0, root + 1, forest, forest.starts[index])
