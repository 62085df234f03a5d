"""Plain interval arithmetic, fast enough to screen every trial of a search.

It errs only towards caution. The verdict shown to users comes from `formulas.intervals`, which is sharper.
"""

import math

from evoscope_engine.kernels import forest as symbols
from evoscope_engine.kernels.compiler import Floats, inner
from evoscope_engine.kernels.forest import CONSTANT, FIRST_UNARY, FIRST_VARIABLE, Forest

# Columns of a box, which has one row per input, and of spans, which have one per node.
LOW, HIGH = range(2)
LARGEST = 1e100


@inner
def _binary_span(symbol: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Combine [a, b] with [c, d]."""
    if symbol == symbols.ADD:
        return a + c, b + d
    if symbol == symbols.SUB:
        return a - d, b - c
    if symbol != symbols.MUL:
        if c <= 0 <= d:
            return math.nan, math.nan
        c, d = 1 / d, 1 / c
    return min(min(a * c, a * d), min(b * c, b * d)), max(max(a * c, a * d), max(b * c, b * d))


@inner
def _unary_span(symbol: int, a: float, b: float) -> tuple[float, float]:
    if symbol == symbols.EXP:
        return math.exp(a), math.exp(b)
    if symbol == symbols.TANH:
        return math.tanh(a), math.tanh(b)
    if symbol == symbols.SQRT:
        return math.sqrt(a), math.sqrt(b)
    if symbol == symbols.LOG:
        return math.log(a), math.log(b)
    if symbol == symbols.SIN or symbol == symbols.COS:
        return -1.0, 1.0
    least, most = max(0.0, max(a, -b)), max(-a, b)
    if symbol == symbols.PROTECTED_LOG:
        return math.log(least), math.log(most)
    return (least * least, most * most) if symbol == symbols.SQUARE else (least, most)


@inner
def bound_subtree(forest: Forest, root: int, box: Floats, spans: Floats) -> bool:
    """Fill in each node's span over the box, and say whether all are defined and finite."""
    safe = True
    for node in range(root - forest.sizes[root] + 1, root + 1):
        symbol, value = forest.symbols[node], forest.values[node]
        low = high = value
        if symbol > CONSTANT:
            a, b = value * box[symbol - FIRST_VARIABLE, LOW], value * box[symbol - FIRST_VARIABLE, HIGH]
            low, high = min(a, b), max(a, b)
        elif symbol < FIRST_UNARY:
            left, right = node - 1 - forest.sizes[node - 1], node - 1
            low, high = _binary_span(
                symbol, spans[left, LOW], spans[left, HIGH], spans[right, LOW], spans[right, HIGH]
            )
        elif symbol < CONSTANT:
            low, high = _unary_span(symbol, spans[node - 1, LOW], spans[node - 1, HIGH])
        spans[node, LOW], spans[node, HIGH] = low, high
        safe &= low > -LARGEST and high < LARGEST
    return safe
