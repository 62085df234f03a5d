"""Describing trees by their structure, and keeping the best of each niche."""

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, kernel
from evoscope_engine.kernels.forest import Forest, height_of


@kernel
def tree_heights(forest: Forest) -> Ints:
    scratch, heights = np.empty(forest.symbols.size, np.int32), np.empty(forest.starts.size - 1, np.int64)
    for tree in range(heights.size):
        heights[tree] = height_of(forest, forest.starts[tree + 1] - 1, scratch)
    return heights


@kernel
def distinct_symbols(forest: Forest, first: int, end: int) -> Ints:
    """Return how many of the symbols `first` to `end` - 1 each tree holds."""
    # All other symbols share the last place, which spares a branch that would be a coin toss.
    others = np.uint64(end - first)
    last_holder, counts = np.empty(end - first + 1, np.int64), np.empty(forest.starts.size - 1, np.int64)
    for place in range(last_holder.size):
        last_holder[place] = -1
    for tree in range(counts.size):
        last_holder[others], count = tree, 0
        for node in range(forest.starts[tree], forest.starts[tree + 1]):
            slot = min(np.uint64(forest.symbols[np.uint64(node)] - first), others)
            count += last_holder[slot] != tree
            last_holder[slot] = tree
        counts[tree] = count
    return counts


@kernel
def best_of_cells(cells: Ints, quality: Floats, cell_count: int) -> Ints:
    """Return the best member of each cell that has one, by rising cell; of equals, the first.

    A member whose cell is negative has none.
    """
    holders = np.empty(cell_count, np.int64)
    for cell in range(cell_count):
        holders[cell] = -1
    for member in range(cells.size):
        cell = cells[member]
        if cell >= 0 and (holders[cell] < 0 or quality[member] > quality[holders[cell]]):
            holders[cell] = member
    filled = 0
    for cell in range(cell_count):
        holder = holders[filled] = holders[cell]
        filled += holder >= 0
    return holders[:filled]
