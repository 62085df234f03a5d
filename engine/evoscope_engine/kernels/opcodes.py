"""What each built-in function computes, on lanes."""

import math

from evoscope_engine.kernels import angles, elementary
from evoscope_engine.kernels import forest as symbols
from evoscope_engine.kernels.compiler import Floats, inlined, inner, kernel
from evoscope_engine.kernels.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    larger,
    load,
    smaller,
    square_root,
    store,
    where,
    with_sign_of,
)

NEAR_ZERO = 1e-9
# Only derivatives use these: a/b that is 0 where b is, and 1 where a < b or else 0.
QUOTIENT, LESS = -1, -2


@inlined
def _algebraic(operation: int, a: Lanes, b: Lanes) -> Lanes:
    if operation == symbols.PROTECTED_DIV:
        return where(abs(b) < NEAR_ZERO, 1.0, a / b)
    if operation == symbols.AQ:
        return a / square_root(1.0 + b * b)
    if operation == symbols.MIN:
        return where(a == a, smaller(a, b), a)
    if operation == symbols.MAX:
        return where(a == a, larger(a, b), a)
    if operation == symbols.SQRT:
        return square_root(a)
    if operation == symbols.SQUARE:
        return a * a
    if operation == symbols.ABS:
        return abs(a)
    if operation == symbols.NEG:
        return -a
    if operation == symbols.INV:
        return 1.0 / a
    if operation == QUOTIENT:
        return where(b == 0.0, 0.0, a / b)
    if operation == LESS:
        return where(a < b, 1.0, 0.0)
    raise ValueError("A program holds an unknown opcode.")


@inlined
def _arc(operation: int, a: Lanes) -> Lanes:
    rise, run = abs(a), broadcast(1.0) if operation == symbols.ATAN else angles.other_side(a)
    if operation == symbols.ACOS:
        rise, run = run, rise
    value = angles.angle(rise, run)
    return where(a < 0.0, math.pi - value, value) if operation == symbols.ACOS else with_sign_of(value, a)


@inner
def run_opcode(operation: int, work: Floats, out: int, a: int, b: int, u: float, v: float, rows: int) -> None:
    """Apply a function other than + - × ÷ to u·work[a:] and v·work[b:], and put the results at `out`."""
    if operation == symbols.EXP:
        for row in range(0, rows, WIDTH):
            store(work, out + row, elementary.exp(u * load(work, a + row)))
    elif operation == symbols.LOG:
        for row in range(0, rows, WIDTH):
            store(work, out + row, elementary.log(u * load(work, a + row)))
    elif operation == symbols.PROTECTED_LOG:
        for row in range(0, rows, WIDTH):
            size = abs(u * load(work, a + row))
            store(work, out + row, elementary.log(where(size < NEAR_ZERO, 1.0, size)))
    elif operation == symbols.TANH:
        for row in range(0, rows, WIDTH):
            store(work, out + row, elementary.tanh(u * load(work, a + row)))
    elif operation == symbols.POW:
        for row in range(0, rows, WIDTH):
            store(work, out + row, elementary.power(u * load(work, a + row), v * load(work, b + row)))
    elif operation == symbols.SIN or operation == symbols.COS:
        for row in range(0, rows, WIDTH):
            store(work, out + row, angles.sine(u * load(work, a + row), operation == symbols.COS))
    elif operation == symbols.TAN:
        for row in range(0, rows, WIDTH):
            angle = u * load(work, a + row)
            store(work, out + row, angles.sine(angle, False) / angles.sine(angle, True))
    elif symbols.ASIN <= operation <= symbols.ATAN:
        for row in range(0, rows, WIDTH):
            store(work, out + row, _arc(operation, u * load(work, a + row)))
    else:
        for row in range(0, rows, WIDTH):
            store(work, out + row, _algebraic(operation, u * load(work, a + row), v * load(work, b + row)))


@kernel
def apply_opcode(operation: int, pair: Floats) -> None:
    """Replace the first of two rows, each a whole number of lanes long, by the function of both."""
    run_opcode(operation, pair[0], 0, 0, pair.shape[1], 1.0, 1.0, pair.shape[1])
