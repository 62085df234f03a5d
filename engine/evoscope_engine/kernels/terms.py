"""A tree read as a sum of terms, and which of its numbers only set a term's scale.

The kernels of constant optimisation work on a draft: a forest whose tree occupies nodes 0 to `root`.
"""

from evoscope_engine.kernels.compiler import Ints, inner
from evoscope_engine.kernels.forest import ADD, CONSTANT, DIV, FIRST_UNARY, INV, MUL, SQRT, SUB, Forest

# Rows of a shape, which has one column per node.
SCALABLE = 0  # the subtree can be multiplied by any factor through its own leaves
SIGN = 1  # ±1 for a term and for the sums above it, 0 below
TERM = 2  # the root of the term that holds the node, or ABOVE_TERMS
GOVERNED = 3  # some other number already sets the subtree's scale
POWER = 4  # scratch space of `rescale`
SHAPE_ROWS = 5
ABOVE_TERMS = -1


@inner
def first_child(forest: Forest, node: int) -> int:
    return int(node - 1 - forest.sizes[node - 1] * (forest.symbols[node] < FIRST_UNARY))


@inner
def mark_scalable(forest: Forest, root: int, shape: Ints) -> None:
    for node in range(root - forest.sizes[root] + 1, root + 1):
        symbol = forest.symbols[node]
        scalable = int(symbol >= CONSTANT)
        if symbol <= DIV:
            count = shape[SCALABLE, node - 1] + shape[SCALABLE, node - 1 - forest.sizes[node - 1]]
            scalable = int(count > (symbol == ADD or symbol == SUB))
        shape[SCALABLE, node] = scalable


@inner
def mark_terms(forest: Forest, root: int, shape: Ints) -> None:
    """Fill in the shape of a whole tree."""
    mark_scalable(forest, root, shape)
    shape[SIGN, root] = 1
    for node in range(root, -1, -1):
        symbol, sign = forest.symbols[node], shape[SIGN, node]
        is_sum = symbol == ADD or symbol == SUB
        if sign != 0:
            shape[TERM, node], shape[GOVERNED, node] = ABOVE_TERMS if is_sum else node, 1
        if symbol >= CONSTANT:
            continue
        left, right = first_child(forest, node), node - 1
        is_product = symbol == MUL or symbol == DIV
        governed = shape[GOVERNED, node] * (is_product or SQRT <= symbol <= INV)
        shape[TERM, left] = shape[TERM, right] = shape[TERM, node]
        shape[GOVERNED, left] = shape[GOVERNED, right] = governed
        shape[SIGN, left] = sign * is_sum
        shape[SIGN, right] = -sign if symbol == SUB else sign * is_sum
        if is_product:
            shape[GOVERNED, right if shape[SCALABLE, left] else left] = 1


@inner
def rescale(forest: Forest, root: int, factor: float, shape: Ints) -> None:
    """Multiply a scalable subtree by `factor`."""
    powers = shape[POWER]
    powers[root] = 1
    for node in range(root, root - forest.sizes[root], -1):
        symbol, power = forest.symbols[node], powers[node]
        if symbol >= CONSTANT:
            if power != 0:
                forest.values[node] *= factor if power > 0 else 1 / factor
            continue
        left, right = first_child(forest, node), node - 1
        powers[left] = powers[right] = power
        if symbol == MUL or symbol == DIV:
            if shape[SCALABLE, left]:
                powers[right] = 0
            else:
                powers[left], powers[right] = 0, power if symbol == MUL else -power
