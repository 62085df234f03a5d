"""A graph turned into straight-line code, which runs on one block of rows at a time.

The workspace is a row of slots, each holding one block. Slot 0 holds ones and the next ones the inputs. An
operand is a weight times a slot, so leaves cost no instruction, and a slot is reused after its last reader.
"""

from typing import NamedTuple

import numpy as np

from evoscope_engine.kernels import forest as symbols
from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inlined, inner, kernel, pick
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE
from evoscope_engine.kernels.graph import Graph
from evoscope_engine.kernels.lanes import WIDTH, broadcast, load, store
from evoscope_engine.kernels.opcodes import run_opcode
from evoscope_engine.kernels.recipes import expanded

# Fixed, because sums over rows are rounded block by block.
BLOCK = 256
ONES = 0

# Columns of an instruction. OUTPUT hands its left operand to the caller, as the output numbered TARGET.
OPERATION, TARGET, LEFT, RIGHT = range(4)
OUTPUT = CONSTANT


class Program(NamedTuple):
    code: SmallInts  # one row per instruction; operands and targets are offsets into the workspace
    weights: Floats  # of each instruction's left and right operand
    inputs: Ints  # the input that each slot after the first holds
    slots: int
    outputs: Ints  # the output number of each root asked for; equal roots share one
    output_count: int


@inner
def run_to_output(code: SmallInts, weights: Floats, position: int, work: Floats, rows: int) -> int:
    """Execute from `position` up to the next OUTPUT instruction, and return where that is."""
    while True:
        at = np.uint64(position)
        operation, out, a, b = code[at, OPERATION], code[at, TARGET], code[at, LEFT], code[at, RIGHT]
        u, v = broadcast(weights[at, 0]), broadcast(weights[at, 1])
        # The commonest functions are here, where they cost no call.
        if operation == symbols.ADD:
            for row in range(0, rows, WIDTH):
                store(work, out + row, u * load(work, a + row) + v * load(work, b + row))
        elif operation == symbols.MUL:
            for row in range(0, rows, WIDTH):
                store(work, out + row, (u * load(work, a + row)) * (v * load(work, b + row)))
        elif operation == symbols.DIV:
            for row in range(0, rows, WIDTH):
                store(work, out + row, (u * load(work, a + row)) / (v * load(work, b + row)))
        elif operation == OUTPUT:
            return position
        else:
            run_opcode(operation, work, out, a, b, weights[at, 0], weights[at, 1], rows)
        position += 1


@inner
def load_block(program: Program, columns: Floats, first: int, rows: int, work: Floats) -> None:
    for row in range(0, rows, WIDTH):
        store(work, ONES + row, broadcast(1.0))
    for slot in range(program.inputs.size):
        column = program.inputs[slot] * columns.shape[1] + first
        for row in range(0, rows, WIDTH):
            store(work, (slot + 1) * BLOCK + row, load(columns, column + row))


@inner
def _count_readers(graph: Graph, roots: Ints, readers: SmallInts, outputs: SmallInts) -> None:
    for vertex in range(readers.size):
        readers[vertex], outputs[vertex] = 0, -1
    for index in range(roots.size):
        readers[roots[index]], outputs[roots[index]] = 1, 0
    for vertex in range(readers.size - 1, -1, -1):
        at = np.uint64(vertex)
        if readers[at] > 0 and graph.symbols[at] < CONSTANT:
            readers[np.uint32(graph.left[at])] += 1
            readers[np.uint32(graph.right[at])] += 1


@inner
def _place_inputs(graph: Graph, readers: SmallInts, places: SmallInts, inputs: Ints) -> int:
    """Give a slot to each input that is read, and count them."""
    count = 0
    for column in range(places.size):
        places[column] = ONES
    for vertex in range(readers.size):
        column = graph.symbols[vertex] - FIRST_VARIABLE
        if column >= 0 and readers[vertex] > 0 and places[column] == ONES:
            inputs[count] = column
            count += 1
            places[column] = count * BLOCK
    return count


@inlined
def _write(
    code: SmallInts, weights: Floats, at: int, operation: int, out: int, a: int, b: int, u: float, v: float
) -> None:
    # a - b and a + (-b) are the same number, and one operation fewer is one branch fewer.
    subtracts, row = operation == symbols.SUB, np.uint64(at)
    code[row, OPERATION] = pick(subtracts, symbols.ADD, operation)
    code[row, TARGET], code[row, LEFT], code[row, RIGHT] = out, a, b
    weights[row, 0], weights[row, 1] = u, v * pick(subtracts, -1, 1)


@inlined
def _release(vertex: int, place: int, reserved: int, readers: SmallInts, free: SmallInts, count: int) -> int:
    left = readers[np.uint64(vertex)] = readers[np.uint64(vertex)] - 1
    free[np.uint64(count)] = place
    return count + int((left == 0) & (place >= reserved))


@kernel
def compile_graph(graph: Graph, roots: Ints, input_count: int) -> Program:
    """Write the code that computes the vertices `roots`. Subtrees without a variable are computed here."""
    graph = expanded(Graph(graph.symbols, graph.values, graph.left, graph.right, graph.vertices, roots))
    roots = graph.roots
    count = graph.symbols.size
    readers, output_of = np.empty(count, np.int32), np.empty(count, np.int32)
    _count_readers(graph, roots, readers, output_of)
    input_places, inputs = np.empty(input_count, np.int32), np.empty(input_count, np.int64)
    used = _place_inputs(graph, readers, input_places, inputs)
    code, weights = np.empty((count + roots.size + 2, 4), np.int32), np.empty((count + roots.size + 2, 2))
    place, weight, free = (
        np.empty(count, np.int32),
        np.empty(count, np.float64),
        np.empty(count + 1, np.int32),
    )
    folding = np.empty(2 * WIDTH, np.float64)
    store(folding, ONES, broadcast(1.0))
    reserved = end = (used + 1) * BLOCK
    length = free_count = output_count = 0
    for vertex in range(count):
        if readers[vertex] == 0:
            continue
        symbol = int(graph.symbols[vertex])
        if symbol >= CONSTANT:
            place[vertex] = ONES if symbol == CONSTANT else input_places[symbol - FIRST_VARIABLE]
            weight[vertex] = graph.values[vertex]
        else:
            left, right = int(np.uint32(graph.left[vertex])), int(np.uint32(graph.right[vertex]))
            a, b = int(place[left]), int(place[right])
            if a == ONES and b == ONES:
                _write(code, weights, length, symbol, WIDTH, a, b, weight[left], weight[right])
                code[length + 1, OPERATION] = OUTPUT
                run_to_output(code, weights, length, folding, WIDTH)
                place[vertex], weight[vertex] = ONES, folding[WIDTH]
            else:
                free_count = _release(left, a, reserved, readers, free, free_count)
                free_count = _release(right, b, reserved, readers, free, free_count)
                if free_count == 0:
                    free[0], free_count, end = end, 1, end + BLOCK
                free_count -= 1
                out = int(free[np.uint64(free_count)])
                place[vertex], weight[vertex] = out, 1.0
                _write(code, weights, length, symbol, out, a, b, weight[left], weight[right])
                length += 1
        if output_of[vertex] == 0:
            out = int(place[vertex])
            _write(code, weights, length, OUTPUT, output_count, out, out, weight[vertex], 0.0)
            free_count = _release(vertex, out, reserved, readers, free, free_count)
            output_of[vertex] = output_count
            length += 1
            output_count += 1
    outputs = np.empty(roots.size, np.int64)
    for index in range(roots.size):
        outputs[index] = output_of[roots[index]]
    return Program(code, weights, inputs[:used], end // BLOCK, outputs, output_count)
