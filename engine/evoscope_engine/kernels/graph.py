"""Interning: the distinct subtrees of a forest, as a graph that evaluation and similarity both use."""

from typing import NamedTuple

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inner, kernel
from evoscope_engine.kernels.forest import CONSTANT, FIRST_UNARY, MUL, Forest
from evoscope_engine.kernels.streams import GOLDEN_GAMMA

EMPTY = -1


class Graph(NamedTuple):
    """One vertex per class of alike subtrees, children before parents.

    Subtrees are alike if their labels and children are, in either order under add and mul.
    """

    symbols: SmallInts
    values: Floats
    left: SmallInts  # a unary function's child is both left and right
    right: SmallInts
    vertices: SmallInts  # of each node of the forest
    roots: Ints  # of each tree


@inner
def _intern_nodes(
    forest: Forest, value_bits: Ints, graph: Graph, keys: Ints, table: SmallInts, bits: int
) -> int:
    """Look each node up by its symbol and its number or children, in a table with linear probing."""
    count = right = 0
    for position in range(forest.symbols.size):
        node = np.uint64(position)
        symbol = forest.symbols[node]
        # Both readings of a node are computed and one is kept: its kind is too irregular to branch on.
        before = np.uint64(max(position - 1, 0))
        left = graph.vertices[before - np.uint64(forest.sizes[before] * (symbol < FIRST_UNARY))]
        swap = (left ^ right) * ((symbol <= MUL) & (left > right))
        left, right = left ^ swap, right ^ swap
        is_leaf = -np.int64(symbol >= CONSTANT)
        key = (value_bits[node] & is_leaf) | ((left << 32 | right) & ~is_leaf)
        slot = (np.uint64(key + (np.int64(symbol) << 20)) * GOLDEN_GAMMA) >> np.uint64(64 - bits)
        vertex = table[slot]
        while vertex != EMPTY and (
            keys[np.uint32(vertex)] != key or graph.symbols[np.uint32(vertex)] != symbol
        ):
            slot = (slot + np.uint64(1)) & np.uint64(table.size - 1)
            vertex = table[slot]
        if vertex == EMPTY:
            new = np.uint64(count)
            keys[new], graph.symbols[new], graph.values[new] = key, symbol, forest.values[node]
            graph.left[new], graph.right[new] = left, right
            table[slot] = vertex = count
            count += 1
        graph.vertices[node] = right = vertex
    return count


@kernel
def intern(forest: Forest, value_bits: Ints) -> Graph:
    """Leaves are alike if their symbols and their entries in `value_bits` are equal."""
    nodes, trees = forest.symbols.size, forest.starts.size - 1
    bits = 4
    while 1 << bits < nodes + nodes // 2:
        bits += 1
    table = np.empty(1 << bits, np.int32)
    for slot in range(table.size):
        table[slot] = EMPTY
    symbols, values = np.empty(nodes, np.int32), np.empty(nodes, np.float64)
    left, right, vertices = np.empty(nodes, np.int32), np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    roots = np.empty(trees, np.int64)
    graph = Graph(symbols, values, left, right, vertices, roots)
    count = _intern_nodes(forest, value_bits, graph, np.empty(nodes, np.int64), table, bits)
    for tree in range(trees):
        roots[tree] = vertices[forest.starts[tree + 1] - 1]
    return Graph(symbols[:count], values[:count], left[:count], right[:count], vertices, roots)
