"""A program that computes a tree's terms and, in reverse mode, their derivatives by its numbers.

Its results are the columns of a least-squares problem, in this order: ones; each scalable term; the sum of
the other terms; the derivative by each free number, of the term that holds it; the target.
Where a model has no free scale and offset, the ones are zeros and the other terms are taken off the target.
"""

from typing import NamedTuple, TypeAlias

from evoscope_engine.kernels import forest as symbols
from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inner
from evoscope_engine.kernels.forest import ADD, CONSTANT, DIV, FIRST_VARIABLE, MUL, PROTECTED_DIV, SUB, Forest
from evoscope_engine.kernels.program import BLOCK, LEFT, ONES, OPERATION, OUTPUT, RIGHT, TARGET
from evoscope_engine.kernels.terms import ABOVE_TERMS, GOVERNED, SCALABLE, SIGN, TERM, first_child

# An offset into the workspace and a weight. Offsets are exact as floats, so one table holds both.
Operand: TypeAlias = tuple[float, float]

# Rows of `Tape.operands`.
VALUE, SLOPE, COLUMN = range(3)
# The most instructions that one node takes, with its derivative.
STEPS_PER_NODE = 5
# Instruction 0 is never run: it holds the number of instructions and the next free offset.
START = 1


class Tape(NamedTuple):
    code: SmallInts
    weights: Floats
    operands: Floats  # [VALUE or SLOPE, node] and [COLUMN, column]; the target's value follows the root's
    owners: Ints  # the term or leaf behind each column
    inputs: Ints  # the data column in each slot after the first; the target is the first of them


@inner
def _emit(code: SmallInts, weights: Floats, operation: int, a: Operand, b: Operand) -> Operand:
    if (operation == MUL or operation == DIV) and b[0] == ONES:
        return a[0], a[1] * b[1] if operation == MUL else a[1] / b[1]
    if operation == MUL and a[0] == ONES:
        return b[0], a[1] * b[1]
    at, target = code[0, OPERATION], code[0, TARGET]
    code[0, OPERATION], code[0, TARGET] = at + 1, target + BLOCK
    code[at, OPERATION] = ADD if operation == SUB else operation
    code[at, TARGET], code[at, LEFT], code[at, RIGHT] = target, int(a[0]), int(b[0])
    weights[at, 0], weights[at, 1] = a[1], -b[1] if operation == SUB else b[1]
    return float(target), 1.0


@inner
def _get(operands: Floats, row: int, index: int) -> Operand:
    return operands[row, index, 0], operands[row, index, 1]


@inner
def _put(operands: Floats, row: int, index: int, operand: Operand) -> None:
    operands[row, index, 0], operands[row, index, 1] = operand


@inner
def _chain(
    code: SmallInts, weights: Floats, symbol: int, slope: Operand, a: Operand, out: Operand
) -> Operand:
    """Return `slope` times the derivative of the unary function that made `out` from `a`."""
    operation, factor = MUL, out
    if symbol == symbols.LOG or symbol == symbols.PROTECTED_LOG:
        operation, factor = DIV, a
    elif symbol == symbols.SQUARE:
        factor = a[0], 2 * a[1]
    elif symbol == symbols.SQRT:
        # Protected, because an input that is zero in some rows would make the derivative 0/0 there.
        operation, factor = PROTECTED_DIV, (out[0], 2.0)
    elif symbol == symbols.ABS:
        factor = _emit(code, weights, PROTECTED_DIV, a, out)
    elif symbol == symbols.TANH:
        factor = _emit(code, weights, SUB, (float(ONES), 1.0), _emit(code, weights, MUL, out, out))
    elif symbol == symbols.SIN:
        factor = _emit(code, weights, symbols.COS, a, a)
    elif symbol == symbols.COS:
        factor = _emit(code, weights, symbols.SIN, (a[0], -a[1]), a)
    return _emit(code, weights, operation, slope, factor)


@inner
def record_terms(tree: Forest, root: int, shape: Ints, tape: Tape, scaled: bool) -> tuple[int, int]:
    """Start a program for the linear columns. Return their number, and that of the data columns it reads."""
    code, weights, operands, owners, inputs = tape
    code[0, OPERATION], code[0, TARGET] = START, (inputs.size + 1) * BLOCK
    rest = (float(ONES), 0.0)
    _put(operands, COLUMN, 0, (float(ONES), 1.0 * scaled))
    count = used = 1
    for node in range(root + 1):
        symbol = int(tree.symbols[node])
        if shape[TERM, node] == ABOVE_TERMS:
            continue
        value = (float(ONES), tree.values[node])
        if symbol > CONSTANT:
            slot, inputs[used] = 1, symbol - FIRST_VARIABLE
            while inputs[slot] != inputs[used]:
                slot += 1
            used += slot == used
            value = (float((slot + 1) * BLOCK), tree.values[node])
        elif symbol < CONSTANT:
            left, right = _get(operands, VALUE, first_child(tree, node)), _get(operands, VALUE, node - 1)
            value = _emit(code, weights, symbol, left, right)
        _put(operands, VALUE, node, value)
        if shape[TERM, node] == node:
            signed = (value[0], value[1] * shape[SIGN, node])
            if shape[SCALABLE, node]:
                _put(operands, COLUMN, count, signed)
                owners[count] = node
                count += 1
            else:
                rest = signed if rest[1] == 0 else _emit(code, weights, ADD, rest, signed)
    target = (float(BLOCK), 1.0)
    if not scaled:
        target, rest = _emit(code, weights, SUB, target, rest), (float(ONES), 0.0)
    _put(operands, COLUMN, count, rest)
    _put(operands, VALUE, root + 1, target)
    return count + 1, used


@inner
def record_slopes(tree: Forest, root: int, shape: Ints, tape: Tape, count: int) -> int:
    """Add to the `count` columns one for each leaf that is not governed, and return the new count."""
    code, weights, operands, owners, _ = tape
    for node in range(root, -1, -1):
        symbol = int(tree.symbols[node])
        if shape[TERM, node] == ABOVE_TERMS:
            continue
        if shape[TERM, node] == node:
            _put(operands, SLOPE, node, (float(ONES), float(shape[SIGN, node])))
        slope, out = _get(operands, SLOPE, node), _get(operands, VALUE, node)
        if symbol >= CONSTANT:
            if not shape[GOVERNED, node]:
                _put(operands, COLUMN, count, _emit(code, weights, MUL, slope, (out[0], 1.0)))
                owners[count] = node
                count += 1
            continue
        left, right = first_child(tree, node), node - 1
        for child in range(left, right + 1, max(right - left, 1)):
            if tree.symbols[child] >= CONSTANT and shape[GOVERNED, child]:
                continue
            a, b, inherited = _get(operands, VALUE, left), _get(operands, VALUE, right), slope
            if left == right:
                inherited = _chain(code, weights, symbol, slope, a, out)
            elif symbol == MUL:
                inherited = _emit(code, weights, MUL, slope, b if child == left else a)
            elif symbol == DIV or symbol == PROTECTED_DIV:
                if child == right:
                    inherited = _emit(code, weights, MUL, slope, (out[0], -out[1]))
                inherited = _emit(code, weights, symbol, inherited, b)
            elif symbol == SUB and child == right:
                inherited = (slope[0], -slope[1])
            _put(operands, SLOPE, child, inherited)
    return count


@inner
def record_target(root: int, tape: Tape, count: int) -> None:
    """End the program, with the target as column `count`."""
    tape.code[tape.code[0, OPERATION], OPERATION] = OUTPUT
    _put(tape.operands, COLUMN, count, _get(tape.operands, VALUE, root + 1))
