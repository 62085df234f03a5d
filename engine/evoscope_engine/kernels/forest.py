"""Trees as flat postfix arrays: children come before their parent, and a tree ends with its root."""

from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inlined, inner, kernel, pick

# Room for the functions that formulas define, of each arity. A process numbers them as it meets them.
SPARE_SYMBOLS = 256
# Commutative functions come first, then the other binary ones, then unary ones, then the leaves.
SYMBOL_NAMES = (
    *("add", "mul", "sub", "div", "protected_div", "pow", "aq", "min", "max"),
    *[""] * SPARE_SYMBOLS,
    *("exp", "log", "protected_log", "sin", "cos", "tanh", "sqrt", "square", "abs"),
    *("neg", "inv", "tan", "asin", "acos", "atan"),
    *[""] * SPARE_SYMBOLS,
    "constant",
)
ADD, MUL, SUB, DIV, PROTECTED_DIV, POW, AQ, MIN, MAX, FIRST_DEFINED_BINARY = range(10)
FIRST_UNARY = FIRST_DEFINED_BINARY + SPARE_SYMBOLS
EXP, LOG, PROTECTED_LOG, SIN, COS, TANH, SQRT, SQUARE, ABS = range(FIRST_UNARY, FIRST_UNARY + 9)
NEG, INV, TAN, ASIN, ACOS, ATAN, FIRST_DEFINED_UNARY = range(ABS + 1, ABS + 8)
CONSTANT = FIRST_DEFINED_UNARY + SPARE_SYMBOLS
# Input i has the symbol FIRST_VARIABLE + i.
FIRST_VARIABLE = CONSTANT + 1


class Forest(NamedTuple):
    """Tree t is the nodes starts[t] to starts[t + 1] - 1.

    A function's last child is the node before it, and a binary function's first child is
    `node - 1 - sizes[node - 1]`. Arrays are never changed once their forest is finished.
    """

    symbols: SmallInts
    values: Floats  # a constant's value, a variable's weight, 0 for a function
    sizes: SmallInts  # nodes in the subtree that ends here
    starts: Ints


@inner
def arity(symbol: int) -> int:
    return int(symbol < FIRST_UNARY) + int(symbol < CONSTANT)


@inlined
def is_defined(symbol: int) -> bool:
    """Say whether a formula defines this function, so that it has no opcode of its own."""
    return ((symbol >= FIRST_DEFINED_BINARY) & (symbol < FIRST_UNARY)) | (
        (symbol >= FIRST_DEFINED_UNARY) & (symbol < CONSTANT)
    )


@kernel
def empty_forest(trees: int, nodes: int) -> Forest:
    starts = np.empty(trees + 1, np.int64)
    starts[0] = 0
    return Forest(np.empty(nodes, np.int32), np.empty(nodes, np.float64), np.empty(nodes, np.int32), starts)


@kernel
def resized(forest: Forest, used: int, nodes: int) -> Forest:
    """Return a forest under construction with room for `nodes`, keeping the first `used`."""
    if nodes <= forest.symbols.size:
        return Forest(forest.symbols[:nodes], forest.values[:nodes], forest.sizes[:nodes], forest.starts)
    larger = empty_forest(0, nodes)
    copy_nodes(forest, 0, used, larger, 0)
    return Forest(larger.symbols, larger.values, larger.sizes, forest.starts)


@intrinsic  # type: ignore[untyped-decorator]
def _copy(_: Any, source: Any, first: Any, target: Any, at: Any, count: Any) -> Any:
    """Copy between contiguous arrays with memcpy, which beats a loop on runs as short as subtrees."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        read, write = (
            builder.gep(context.make_array(source)(context, builder, args[i]).data, [args[i + 1]])
            for i in (0, 2)
        )
        cgutils.raw_memcpy(builder, write, read, args[4], source.dtype.bitwidth // 8)

    return types.void(source, types.int64, target, types.int64, types.int64), emit


@inlined
def copy_nodes(source: Forest, first: int, end: int, target: Forest, at: int) -> int:
    """Copy nodes first to end - 1 to position `at`, and return the position after them."""
    _copy(source.symbols, first, target.symbols, at, end - first)
    _copy(source.values, first, target.values, at, end - first)
    _copy(source.sizes, first, target.sizes, at, end - first)
    return at + end - first


@kernel
def take_trees(forest: Forest, trees: Ints) -> Forest:
    nodes = 0
    for index in range(trees.size):
        nodes += forest.starts[trees[index] + 1] - forest.starts[trees[index]]
    taken = empty_forest(trees.size, nodes)
    for index in range(trees.size):
        first, end = forest.starts[trees[index]], forest.starts[trees[index] + 1]
        taken.starts[index + 1] = copy_nodes(forest, first, end, taken, taken.starts[index])
    return taken


@inlined
def child_towards(forest: Forest, parent: int, node: int) -> int:
    """Return the child of `parent` in whose subtree `node` lies."""
    before_last = parent - 1 - forest.sizes[np.uint64(parent - 1)]
    return int(pick(node <= before_last, before_last, parent - 1))


@inlined
def level_of(forest: Forest, root: int, node: int) -> int:
    """Return how deep a node lies under `root`, which is on level 1."""
    level = 1
    while root != node:
        root, level = child_towards(forest, root, node), level + 1
    return level


@inlined
def height_of(forest: Forest, root: int, heights: SmallInts) -> int:
    """Return a subtree's number of levels. `heights` is scratch space for each of its nodes."""
    first = root - forest.sizes[root] + 1
    height = heights[0] = 1
    for node in range(first + 1, root + 1):
        symbol, last = forest.symbols[np.uint64(node)], np.uint64(node - 1)
        other = node - 1 - first - pick(symbol < FIRST_UNARY, forest.sizes[last], 0)
        height = pick(symbol < CONSTANT, max(height, heights[np.uint64(other)]), 0) + 1
        heights[np.uint64(node - first)] = height
    return height


@kernel
def greatest_height(forest: Forest) -> int:
    heights = np.empty(forest.symbols.size, np.int32)
    greatest = 0
    for tree in range(1, forest.starts.size):
        greatest = max(greatest, height_of(forest, forest.starts[tree] - 1, heights))
    return greatest


@kernel
def measure_subtrees(symbols: SmallInts, sizes: SmallInts) -> bool:
    """Fill in the sizes that follow from the symbols, and say whether each function has its children."""
    for node in range(symbols.size):
        size = 1
        for _ in range(arity(symbols[node])):
            if size > node:
                return False
            size += sizes[node - size]
        sizes[node] = size
    return True


@kernel
def count_symbols(symbols: SmallInts, counts: Ints) -> None:
    for node in range(symbols.size):
        counts[np.uint32(symbols[node])] += 1
