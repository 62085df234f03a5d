"""Interning: the distinct subtrees of a forest, as a graph that evaluation and similarity both use."""

from typing import NamedTuple

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inlined, inner, kernel
from evoscope_engine.kernels.forest import CONSTANT, FIRST_UNARY, MUL, Forest
from evoscope_engine.kernels.streams import GOLDEN_GAMMA

# Read without its sign, this is beyond every vertex.
EMPTY = -1


class Graph(NamedTuple):
    """One vertex per class of alike subtrees, children before parents.

    Subtrees are alike if their labels and children are, in either order under add and mul.
    """

    symbols: SmallInts
    values: Floats  # of leaves
    left: SmallInts  # of functions; a unary one's child is both left and right
    right: SmallInts
    vertices: SmallInts  # of each node of the forest
    roots: Ints  # of each tree


class Table(NamedTuple):
    """Finds a vertex by its symbol and key, with linear probing."""

    slots: SmallInts  # a power of two of them
    shift: int  # a 64-bit hash, shifted by this, is the number of a slot
    keys: Ints  # of each vertex: a leaf's bits, or a function's two children


@inlined
def _find_or_add(table: Table, symbols: SmallInts, symbol: int, key: int, new: int) -> int:
    # Whether a subtree is new is a coin toss. So it is always written as `new`, which an empty slot finds.
    table.keys[np.uint64(new)], symbols[np.uint64(new)] = key, symbol
    slot = (np.uint64(key + (np.int64(symbol) << 20)) * GOLDEN_GAMMA) >> np.uint64(table.shift)
    while True:
        vertex = min(np.uint32(table.slots[slot]), np.uint32(new))
        if (table.keys[vertex] == key) & (symbols[vertex] == symbol):
            table.slots[slot] = vertex
            return int(vertex)
        slot = (slot + np.uint64(1)) & np.uint64(table.slots.size - 1)


@inner
def _intern_nodes(forest: Forest, value_bits: Ints, graph: Graph, table: Table, order: SmallInts) -> int:
    # Leaves go first, apart from the functions: their lookups then overlap, and no branch guesses the kind.
    leaves, last = 0, order.size - 1
    for position in range(order.size):
        order[np.uint64(leaves)] = order[np.uint64(last - position + leaves)] = position
        leaves += forest.symbols[np.uint64(position)] >= CONSTANT
    count = 0
    for index in range(leaves):
        node = np.uint32(order[np.uint64(index)])
        vertex = _find_or_add(table, graph.symbols, forest.symbols[node], value_bits[node], count)
        graph.vertices[node], graph.values[np.uint64(count)] = vertex, forest.values[node]
        count += vertex == count
    for index in range(last, leaves - 1, -1):
        node = np.uint32(order[np.uint64(index)])
        symbol, before = forest.symbols[node], np.uint32(node - 1)
        right = graph.vertices[before]
        left = graph.vertices[np.uint32(before - forest.sizes[before] * (symbol < FIRST_UNARY))]
        swap = (left ^ right) * ((symbol <= MUL) & (left > right))
        left, right = left ^ swap, right ^ swap
        vertex = _find_or_add(table, graph.symbols, symbol, left << 32 | right, count)
        graph.vertices[node], graph.left[np.uint64(count)], graph.right[np.uint64(count)] = (
            vertex,
            left,
            right,
        )
        count += vertex == count
    return count


@kernel
def _empty_table(entries: int, room: int) -> Table:
    bits = 4
    while 1 << bits < room:
        bits += 1
    table = Table(np.empty(1 << bits, np.int32), 64 - bits, np.empty(entries, np.int64))
    for slot in range(table.slots.size):
        table.slots[slot] = EMPTY
    return table


@kernel
def intern(forest: Forest, value_bits: Ints) -> Graph:
    """Leaves are alike if their symbols and their entries in `value_bits` are equal."""
    nodes, trees = forest.symbols.size, forest.starts.size - 1
    table = _empty_table(nodes, nodes + nodes // 2)
    symbols, values = np.empty(nodes, np.int32), np.empty(nodes, np.float64)
    left, right, vertices = np.empty(nodes, np.int32), np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    roots = np.empty(trees, np.int64)
    graph = Graph(symbols, values, left, right, vertices, roots)
    count = _intern_nodes(forest, value_bits, graph, table, np.empty(nodes, np.int32))
    for tree in range(trees):
        roots[tree] = vertices[forest.starts[tree + 1] - 1]
    return Graph(symbols[:count], values[:count], left[:count], right[:count], vertices, roots)


@kernel
def without_numbers(graph: Graph) -> Graph:
    """Merge the classes that differ only in constants' values and weights. There are far fewer than nodes."""
    size = graph.symbols.size
    table, merged = _empty_table(size, 4 * size), np.empty(size, np.int32)
    symbols, left, right = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    count = 0
    for vertex in range(size):
        symbol, a, b = graph.symbols[vertex], 0, 0
        if symbol < CONSTANT:
            a, b = merged[np.uint32(graph.left[vertex])], merged[np.uint32(graph.right[vertex])]
        swap = (a ^ b) * ((symbol <= MUL) & (a > b))
        left[count], right[count] = a ^ swap, b ^ swap
        merged[vertex] = _find_or_add(table, symbols, symbol, (a ^ swap) << 32 | (b ^ swap), count)
        count += merged[vertex] == count
    vertices, roots = np.empty(graph.vertices.size, np.int32), np.empty(graph.roots.size, np.int64)
    for node in range(vertices.size):
        vertices[node] = merged[np.uint32(graph.vertices[node])]
    for tree in range(roots.size):
        roots[tree] = merged[graph.roots[tree]]
    return Graph(symbols[:count], np.zeros(count), left[:count], right[:count], vertices, roots)
