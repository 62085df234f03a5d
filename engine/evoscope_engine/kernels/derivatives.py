"""A program that computes a tree's terms and, in reverse mode, their derivatives by its numbers.

Its results are the columns of a least-squares problem, in this order: ones; each scalable term; the sum of
the other terms; the derivative by each free number, of the term that holds it; the target.
Where a model has no free scale and offset, the ones are zeros and the other terms are taken off the target.
"""

from typing import NamedTuple, TypeAlias

from evoscope_engine.kernels import recipes
from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inner
from evoscope_engine.kernels.forest import (
    ADD,
    CONSTANT,
    DIV,
    FIRST_VARIABLE,
    MUL,
    NEG,
    SUB,
    Forest,
    is_defined,
)
from evoscope_engine.kernels.program import BLOCK, LEFT, ONES, OPERATION, OUTPUT, RIGHT, TARGET
from evoscope_engine.kernels.terms import ABOVE_TERMS, GOVERNED, SCALABLE, SIGN, TERM, first_child

# An offset into the workspace and a weight. Offsets are exact as floats, so one table holds both.
Operand: TypeAlias = tuple[float, float]

# Rows of `Tape.operands`.
VALUE, SLOPE, COLUMN = range(3)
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
    if operation == NEG:
        return a[0], -a[1]
    at, target = code[0, OPERATION], code[0, TARGET]
    if at + 1 >= code.shape[0]:
        raise IndexError("The tape is too short for this tree.")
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
def _follow(
    code: SmallInts,
    weights: Floats,
    rows: tuple[int, int],
    a: Operand,
    b: Operand,
    out: Operand,
    slope: Operand,
) -> Operand:
    """Emit a recipe's steps, and return its result."""
    recipe, registers = recipes.table()[rows[0] : rows[1]], recipes.registers()
    for place, operand in ((recipes.A, a), (recipes.B, b), (recipes.Y, out), (recipes.S, slope)):
        registers[place, 0], registers[place, 1] = operand
    for step in range(recipe.shape[0]):
        operation, left, right = recipes.step_of(recipe, step)
        result = (float(ONES), recipe[step, recipes.NUMBER])
        if operation != CONSTANT:
            first, second = (
                (registers[left, 0], registers[left, 1]),
                (registers[right, 0], registers[right, 1]),
            )
            result = _emit(code, weights, operation, first, second)
        registers[recipes.ARGUMENTS + step, 0], registers[recipes.ARGUMENTS + step, 1] = result
    last = recipes.ARGUMENTS + recipe.shape[0] - 1
    return registers[last, 0], registers[last, 1]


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
            if is_defined(symbol):
                value = _follow(
                    code, weights, recipes.recipe_of(symbol, recipes.VALUE), left, right, left, left
                )
            else:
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
            a, b = _get(operands, VALUE, left), _get(operands, VALUE, right)
            recipe = recipes.recipe_of(symbol, recipes.SLOPE_BY_A if child == left else recipes.SLOPE_BY_B)
            _put(operands, SLOPE, child, _follow(code, weights, recipe, a, b, out, slope))
    return count


@inner
def record_target(root: int, tape: Tape, count: int) -> None:
    """End the program, with the target as column `count`."""
    tape.code[tape.code[0, OPERATION], OPERATION] = OUTPUT
    _put(tape.operands, COLUMN, count, _get(tape.operands, VALUE, root + 1))
