"""Semi-dynamic ε-lexicase selection (La Cava, Helmuth, Spector and Moore, 2019)."""

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, inlined, kernel
from evoscope_engine.kernels.streams import Stream, below, open_stream


@inlined
def _keep_near_best(errors: Floats, row: int, epsilon: float, pool: Ints, size: int) -> int:
    best = worst = errors[np.uint64(row), np.uint64(pool[0])]
    for place in range(1, size):
        error = errors[np.uint64(row), np.uint64(pool[np.uint64(place)])]
        best, worst = min(best, error), max(worst, error)
    # Near twins pass thousands of rows together. With nothing written, the processor reads ahead.
    if worst <= best + epsilon:
        return size
    kept = 0
    for place in range(size):
        tree = pool[np.uint64(kept)] = pool[np.uint64(place)]
        kept += errors[np.uint64(row), np.uint64(tree)] <= best + epsilon
    return kept


@inlined
def _any_copy(pool: Ints, size: int, starts: Ints, stream: Stream) -> int:
    copies = 0
    for place in range(size):
        copies += starts[pool[place] + 1] - starts[pool[place]]
    drawn, place = below(stream, copies), 0
    while drawn >= starts[pool[place] + 1] - starts[pool[place]]:
        drawn -= starts[pool[place] + 1] - starts[pool[place]]
        place += 1
    return int(starts[pool[place]] + drawn)


@kernel
def select_lexicase(errors: Floats, epsilon: Floats, starts: Ints, key: int, first: int, count: int) -> Ints:
    """Return `count` parents. `errors` is (rows, distinct trees), without NaN.

    Copies pass or fail together, so each distinct tree t is filtered once, and stands for the candidates
    starts[t] to starts[t + 1] - 1. Parent i draws from stream `first + i` of `key`.
    """
    rows, trees = errors.shape
    stream, parents = np.empty(1, np.uint64), np.empty(count, np.int64)
    pool = np.empty(trees, np.int64)
    order, swapped = np.arange(rows), np.empty(rows, np.int64)
    for parent in range(count):
        open_stream(stream, key, first + parent)
        for tree in range(trees):
            pool[tree] = tree
        size, used = trees, 0
        while size > 1 and used < rows:
            # One step of a shuffle: most parents are settled after a few rows.
            other = swapped[np.uint64(used)] = used + below(stream, rows - used)
            row, order[np.uint64(other)] = order[np.uint64(other)], order[np.uint64(used)]
            size = _keep_near_best(errors, row, epsilon[np.uint64(row)], pool, size)
            used += 1
        for step in range(used):
            order[swapped[step]] = swapped[step]
        parents[parent] = _any_copy(pool, size, starts, stream)
    return parents
