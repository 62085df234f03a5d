"""Interval arithmetic, for the search's screen and for the hazards that users are shown.

Rounding is monotonic, so applying the evaluator's own operations to the ends of an interval encloses every
value that it can compute inside. No outward rounding is needed, and sqrt(x - 1) is provably safe from x = 1.
A span of NaNs means "may be undefined or unbounded here", and spreads to all parents.
"""

import math
from typing import TypeAlias

import numpy as np

from evoscope_engine.kernels import forest as symbols
from evoscope_engine.kernels import recipes
from evoscope_engine.kernels.compiler import Floats, inlined, inner, kernel
from evoscope_engine.kernels.forest import CONSTANT, FIRST_UNARY, FIRST_VARIABLE, Forest, is_defined
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.opcodes import NEAR_ZERO, run_opcode

Span: TypeAlias = tuple[float, float]

# Columns of a box, which has one row per input, and of spans, which have one per node.
LOW, HIGH = range(2)
LARGEST = 1e100

# How a function's span follows from its arguments'. A function's record names one of these; 0 is none.
RULE_NAMES = (
    *("", "monotonic", "even", "reciprocal", "sine", "cosine", "tangent"),
    *("power", "protected_div", "protected_log"),
)
MONOTONIC, EVEN, RECIPROCAL, SINE, COSINE, TANGENT, POWER, PROTECTED_DIV, PROTECTED_LOG = range(1, 10)

_two_operands = recipes.on_stack(2 * WIDTH)


@inlined
def _hull(p: float, q: float, r: float, s: float) -> Span:
    taint = 0 * p + 0 * q + 0 * r + 0 * s
    return min(min(p, q), min(r, s)) + taint, max(max(p, q), max(r, s)) + taint


@inner
def _corners(symbol: int, a: float, b: float, c: float, d: float) -> Span:
    """Enclose a function's values at the corners of [a, b] × [c, d]."""
    if symbol == symbols.ADD:
        return _hull(a + c, a + c, b + d, b + d)
    if symbol == symbols.SUB:
        return _hull(a - d, a - d, b - c, b - c)
    if symbol == symbols.MUL:
        return _hull(a * c, a * d, b * c, b * d)
    if symbol == symbols.DIV:
        return _hull(a / c, a / d, b / c, b / d)
    work = _two_operands()
    for lane in range(WIDTH):
        work[lane], work[WIDTH + lane] = a if lane & 1 else b, c if lane & 2 else d
    run_opcode(symbol, work, 0, 0, WIDTH, 1.0, 1.0, WIDTH)
    return _hull(work[0], work[1], work[2], work[3])


@inlined
def _passes(a: float, b: float, angle: float, period: float) -> bool:
    """Say whether [a, b] holds `angle` plus some whole periods. Counting them rounds, so a near miss does."""
    first, last = (a - angle) / period, (b - angle) / period
    slack = 1e-15 * (1 + abs(first) + abs(last))
    return bool(np.floor(last + slack) >= first - slack)


@inner
def _opcode_span(symbol: int, a: float, b: float, c: float, d: float) -> Span:
    """A unary function's argument is both [a, b] and [c, d]."""
    rule, unknown = recipes.bounds_rule_of(symbol), (math.nan, math.nan)
    nearest, farthest = max(0.0, max(c, -d)), max(-c, d)
    if a != a or c != c:
        return unknown
    if rule == MONOTONIC:
        return _corners(symbol, a, b, c, d)
    if rule == EVEN:
        a, b = (nearest, farthest) if symbol >= FIRST_UNARY else (a, b)
        return _corners(symbol, a, b, nearest, farthest)
    if rule == RECIPROCAL:
        return _corners(symbol, a, b, c, d) if nearest > 0 else unknown
    if rule == TANGENT:
        return unknown if a < b and _passes(a, b, math.pi / 2, math.pi) else _corners(symbol, a, b, a, b)
    if rule == SINE or rule == COSINE:
        low, high = _corners(symbol, a, b, a, b)
        peak = math.pi / 2 if rule == SINE else 0.0
        low = -1.0 if _passes(a, b, peak + math.pi, 2 * math.pi) else low
        return low, 1.0 if _passes(a, b, peak, 2 * math.pi) else high
    if rule == POWER:
        if (a < 0 and not c == d == np.floor(c)) or (a <= 0 <= b and c < 0):
            return unknown
        low, high = _corners(symbol, a, b, c, d)
        return 0.0 if a <= 0 <= b and d > 0 and low > 0 else low, high
    if rule == PROTECTED_DIV:
        # The quotient is defined at zero, but still spikes beside it, so that counts as unbounded.
        if nearest == 0:
            return (1.0, 1.0) if farthest == 0 else unknown
        low, high = _corners(symbols.DIV, a, b, c, d)
        return _hull(low, high, 1.0, 1.0) if nearest < NEAR_ZERO else (low, high)
    if rule == PROTECTED_LOG:
        low, high = _corners(symbols.LOG, max(nearest, NEAR_ZERO), max(farthest, NEAR_ZERO), 1.0, 1.0)
        return low, max(high, 0.0) if nearest < NEAR_ZERO else high
    raise ValueError("A tree holds a function without bounds.")


@inner
def _follow(recipe: Floats, arguments: int, spans: Floats) -> Span:
    """Enclose a recipe's result, given the spans of its arguments in the first rows."""
    low = high = math.nan
    for step in range(recipe.shape[0]):
        operation, left, right = recipes.step_of(recipe, step)
        low = high = recipe[step, recipes.NUMBER]
        if operation != CONSTANT:
            operation = symbols.SQUARE if operation == symbols.MUL and left == right else operation
            low, high = _opcode_span(
                operation, spans[left, LOW], spans[left, HIGH], spans[right, LOW], spans[right, HIGH]
            )
        spans[arguments + step, LOW], spans[arguments + step, HIGH] = low, high
    return low, high


@inner
def _defined_span(symbol: int, a: float, b: float, c: float, d: float) -> Span:
    spans = recipes.registers()
    spans[recipes.A, LOW], spans[recipes.A, HIGH], spans[recipes.B, LOW], spans[recipes.B, HIGH] = a, b, c, d
    first, end = recipes.recipe_of(symbol, recipes.VALUE)
    return _follow(recipes.table()[first:end], recipes.ARGUMENTS, spans)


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
        elif symbol < CONSTANT:
            left = node - 1 - forest.sizes[node - 1] * (symbol < FIRST_UNARY)
            a, b, c, d = spans[left, LOW], spans[left, HIGH], spans[node - 1, LOW], spans[node - 1, HIGH]
            low, high = (
                _defined_span(symbol, a, b, c, d) if is_defined(symbol) else _opcode_span(symbol, a, b, c, d)
            )
        spans[node, LOW], spans[node, HIGH] = low, high
        safe &= low > -LARGEST and high < LARGEST
    return safe


@kernel
def bound_boxes(recipe: Floats, boxes: Floats, spans: Floats, results: Floats) -> None:
    """Enclose a recipe's result on each box. `spans` has a row for each argument and step."""
    for box in range(boxes.shape[0]):
        for argument in range(boxes.shape[1]):
            spans[argument, LOW], spans[argument, HIGH] = (
                boxes[box, argument, LOW],
                boxes[box, argument, HIGH],
            )
        results[LOW, box], results[HIGH, box] = _follow(recipe, boxes.shape[1], spans)
