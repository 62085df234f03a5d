"""What kernels know of a function besides its opcode: its derivatives, its bounds, and any defining formula.

A recipe is straight-line code with one row per step. Step k writes the register after the arguments and the
k earlier steps, and the last step gives the result. Recipes lie in one table for the whole process, which
only grows. Kernels find it through the linker, so cached code serves functions that were defined after it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inlined, kernel
from evoscope_engine.kernels.forest import CONSTANT, is_defined
from evoscope_engine.kernels.graph import Graph

# Columns of a step. A CONSTANT step gives its NUMBER; a unary function has the same LEFT and RIGHT.
OPERATION, LEFT, RIGHT, NUMBER = range(4)
# The first registers: the arguments and, for derivatives, the function's value and the slope to pass on.
A, B, Y, S = range(4)
ARGUMENTS = 4
MAX_REGISTERS = 512

# Each symbol has one row of the table for each of these. It holds a recipe's first and end row, or a rule.
VALUE, SLOPE_BY_A, SLOPE_BY_B, BOUNDS_RULE = range(4)
PARTS = 4

# Room for the longest recipes of every symbol. Memory that is never written costs nothing.
_TABLE = np.zeros((CONSTANT * PARTS * MAX_REGISTERS, 4))
_DOUBLE = ir.DoubleType()
_LINKED_NAME = "evoscope_recipes"
binding.add_symbol(_LINKED_NAME, _TABLE.ctypes.data)


def enter(symbol: int, bounds_rule: int, value: Floats, slopes: Sequence[Floats]) -> None:
    """Describe a function, once, before any tree uses it. One thread at a time may call this."""
    index = _index()
    end = max(CONSTANT * PARTS, int(index[:, :BOUNDS_RULE, 1].max()))
    for part, recipe in enumerate([value, *slopes]):
        first, end = end, end + len(recipe)
        _TABLE[first:end], index[symbol, part, :2] = recipe, (first, end)
    index[symbol, BOUNDS_RULE, 0] = bounds_rule


def steps_per_node() -> int:
    """Return the most instructions that a node takes with its derivatives, among the functions so far."""
    parts = _index()[:, :BOUNDS_RULE]
    return int((parts[..., 1] - parts[..., 0]).sum(axis=1).max()) + 1


def _index() -> Floats:
    return _TABLE[: CONSTANT * PARTS].reshape(CONSTANT, PARTS, -1)


def _array_intrinsic(locate: Callable[[Any], Any], *shape: int) -> Any:
    """Make a function for kernels that gives the float64 array which `locate(builder)` points to."""
    kind = types.Array(types.float64, len(shape), "C")
    strides = [8 * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        sizes, steps = ([context.get_constant(types.intp, n) for n in each] for each in (shape, strides))
        context.populate_array(
            array, data=locate(builder), shape=sizes, strides=steps, itemsize=8, meminfo=None
        )
        return array._getvalue()

    def array(_: Any) -> Any:
        return kind(), emit

    return intrinsic(array)


def on_stack(*shape: int) -> Any:
    """Make a function that gives a kernel scratch space without allocating. It lasts until that returns."""
    return _array_intrinsic(lambda builder: cgutils.alloca_once(builder, _DOUBLE, math.prod(shape)), *shape)


def _linked(builder: Any) -> Any:
    return builder.module.globals.get(_LINKED_NAME) or ir.GlobalVariable(
        builder.module, _DOUBLE, _LINKED_NAME
    )


table = _array_intrinsic(_linked, *_TABLE.shape)
registers = on_stack(MAX_REGISTERS, 2)


@inlined
def recipe_of(symbol: int, part: int) -> tuple[int, int]:
    """Return a recipe's first and end row in the table."""
    first, end = int(table()[symbol * PARTS + part, 0]), int(table()[symbol * PARTS + part, 1])
    if first == end:
        raise ValueError("A tree holds an unknown function.")
    return first, end


@inlined
def bounds_rule_of(symbol: int) -> int:
    return int(table()[symbol * PARTS + BOUNDS_RULE, 0])


@inlined
def step_of(recipe: Floats, step: int) -> tuple[int, int, int]:
    return int(recipe[step, OPERATION]), int(recipe[step, LEFT]), int(recipe[step, RIGHT])


@inlined
def _vertex_of(register: int, a: int, b: int, first: int) -> int:
    return a if register == A else b if register == B else first + register - ARGUMENTS


@kernel
def expanded(graph: Graph) -> Graph:
    """Replace each function that a formula defines by its steps. `vertices` loses its meaning."""
    defined = 0
    for vertex in range(graph.symbols.size):
        defined += is_defined(graph.symbols[vertex])
    if defined == 0:
        return graph
    count = 0
    for symbol in graph.symbols:
        begin, end = recipe_of(symbol, VALUE) if is_defined(symbol) else (0, 1)
        count += end - begin
    symbols, values = np.empty(count, np.int32), np.empty(count, np.float64)
    left, right = np.empty(count, np.int32), np.empty(count, np.int32)
    moved: SmallInts = np.empty(graph.symbols.size, np.int32)
    at = 0
    for vertex in range(moved.size):
        symbol, a, b = graph.symbols[vertex], 0, 0
        if symbol < CONSTANT:
            a, b = moved[graph.left[vertex]], moved[graph.right[vertex]]
        if is_defined(symbol):
            recipe, first = table(), at
            for step in range(*recipe_of(symbol, VALUE)):
                symbols[at], one, other = step_of(recipe, step)
                left[at], right[at] = _vertex_of(one, a, b, first), _vertex_of(other, a, b, first)
                values[at] = recipe[step, NUMBER]
                at += 1
        else:
            symbols[at], values[at], left[at], right[at] = symbol, graph.values[vertex], a, b
            at += 1
        moved[vertex] = at - 1
    roots: Ints = np.empty(graph.roots.size, np.int64)
    for tree in range(roots.size):
        roots[tree] = moved[graph.roots[tree]]
    return Graph(symbols, values, left, right, moved, roots)
