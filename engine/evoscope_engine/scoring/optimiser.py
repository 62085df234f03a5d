"""Fitting the constants and weights of a whole forest, for any algorithm."""

from collections.abc import Callable
from queue import Empty, SimpleQueue

import numpy as np

from evoscope_engine.forests import tree_lengths
from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.kernels.derivatives import Tape
from evoscope_engine.kernels.forest import Forest, empty_forest
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.marquardt import VECTOR_ROWS, Sample, Workspace, optimise
from evoscope_engine.kernels.program import BLOCK
from evoscope_engine.kernels.recipes import steps_per_node
from evoscope_engine.kernels.terms import SHAPE_ROWS
from evoscope_engine.scoring.evaluation import Evaluator, aligned
from evoscope_engine.scoring.threads import spread

# A few dozen numbers are pinned down well by this many rows; more would only cost time.
SAMPLE_ROWS = 4096
# Nodes times rows times trials in a part that one thread takes: some thousandths of a second.
WORK_PER_CALL = 50_000_000

ANYWHERE: Floats = np.empty((0, 2))


def make_sample(
    columns: Floats, y: Floats, scaled: bool = True, box: Floats = ANYWHERE, factors: Floats | None = None
) -> Sample:
    """Lay out inputs, one per row of `columns`, and a target.

    If models are `scaled`, the target is standardised, so that errors are shares of its variance. Each
    row's error is multiplied by its entry in `factors`.
    """
    weights, roots = np.empty(0), 1.0 if factors is None else factors / root_mean_square(factors)
    if factors is not None:
        weights = np.append(roots * roots, np.zeros(-y.size % WIDTH))
    if scaled:
        y = y - np.mean(y * roots * roots)
        y = y / (root_mean_square(y * roots) or 1.0)
    table = aligned(len(columns) + 1, -(-y.size // WIDTH) * WIDTH)
    table[:-1, : y.size], table[-1, : y.size] = columns, y
    table[:, y.size :] = table[:, :1]
    return Sample(table, y.size, scaled, weights, box)


def sample_of(evaluator: Evaluator) -> Sample:
    """Take up to SAMPLE_ROWS evenly spaced rows."""
    rows = np.linspace(0, evaluator.rows - 1, min(evaluator.rows, SAMPLE_ROWS)).round().astype(np.int64)
    return make_sample(evaluator.columns[:, rows], evaluator.y[rows], scaled=not evaluator.errors)


def with_fitted_constants(
    forest: Forest,
    sample: Sample,
    iterations: int,
    pause: Callable[[], None] = lambda: None,
    bars: Floats | None = None,
) -> tuple[Forest, Floats]:
    """Return the trees with better numbers, and their mean squared errors; an invalid one's is infinite.

    Effort is spent on a tree only while it may still get below its entry in `bars`.
    """
    lengths = tree_lengths(forest)
    longest = int(lengths.max(initial=1))
    fitted, errors = forest._replace(values=forest.values.copy()), np.empty(lengths.size)
    bars = np.full(lengths.size, np.inf) if bars is None else bars
    idle: SimpleQueue[tuple[Tape, Workspace]] = SimpleQueue()
    batch = 1 + WORK_PER_CALL // (longest * (sample.rows + longest**2) * (iterations + 1))

    def fit(first: int) -> None:
        try:
            scratch = idle.get_nowait()
        except Empty:
            scratch = _scratch(longest, len(sample.columns) - 1)
        trees, part = fitted._replace(starts=forest.starts[first:]), slice(first, first + batch)
        optimise(trees, sample, iterations, bars[part], errors[part], *scratch)
        idle.put(scratch)

    spread(fit, range(0, lengths.size, batch), pause)
    return fitted, errors


def make_tape(nodes: int, target: int) -> Tape:
    """Make room for the program of a tree with so many nodes. `target` is the target's column."""
    # There are no more terms and free numbers than nodes; then come three more columns and two spare ones.
    width, steps = nodes + 5, steps_per_node() * nodes + 3
    return Tape(
        code=np.empty((steps, 4), np.int32),
        weights=np.empty((steps, 2)),
        operands=np.empty((3, width, 2)),
        owners=np.empty(width, np.int64),
        inputs=np.full(nodes // 2 + 3, target, np.int64),
    )


def _scratch(nodes: int, target: int) -> tuple[Tape, Workspace]:
    tape = make_tape(nodes, target)
    width = tape.owners.size
    return tape, Workspace(
        tree=empty_forest(0, nodes),
        shape=np.empty((SHAPE_ROWS, nodes), np.int64),
        spans=np.empty((nodes, 2)),
        slots=aligned((len(tape.code) + width) * BLOCK),
        vectors=np.empty((VECTOR_ROWS, width)),
        products=np.empty((2, width, width)),
    )
