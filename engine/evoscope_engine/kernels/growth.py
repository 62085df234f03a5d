"""Random trees: PTC2 (Luke, 2000) and Koza's full and grow methods."""

from typing import NamedTuple

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, inner, kernel
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE, Forest, arity, empty_forest, resized
from evoscope_engine.kernels.streams import Stream, below, normal, open_stream, uniform

PTC2, GROW, FULL = range(3)
PTC2_ATTEMPTS = 100

# Rows of the scratch table in which a tree is sketched, one column per node in order of creation.
SYMBOL, LEVELS, FIRST_CHILD, SIZE, PLACE, OPEN = range(6)
SKETCH_ROWS = 6


class Grammar(NamedTuple):
    """What trees are made of, and how large they may be."""

    binary: Ints  # symbols
    unary: Ints
    inputs: int
    max_length: int  # never more than max_depth allows
    max_depth: int
    min_initial_depth: int
    max_initial_depth: int
    fixed_constants: Floats  # if there are any, they replace the range
    constant_min: float
    constant_max: float
    weighted_variables: bool
    weight_mean: float
    weight_deviation: float


@inner
def draw_constant(grammar: Grammar, stream: Stream) -> float:
    if grammar.fixed_constants.size > 0:
        return float(grammar.fixed_constants[below(stream, grammar.fixed_constants.size)])
    return grammar.constant_min + uniform(stream) * (grammar.constant_max - grammar.constant_min)


@inner
def draw_leaf(grammar: Grammar, stream: Stream, forest: Forest, node: int) -> None:
    forest.sizes[node] = 1
    if uniform(stream) < 0.5:
        forest.symbols[node] = CONSTANT
        forest.values[node] = draw_constant(grammar, stream)
    else:
        forest.symbols[node] = FIRST_VARIABLE + below(stream, grammar.inputs)
        weighted = grammar.weighted_variables
        forest.values[node] = (
            normal(stream, grammar.weight_mean, grammar.weight_deviation) if weighted else 1.0
        )


@inner
def _fullest(grammar: Grammar, levels: int) -> int:
    """Return the most nodes that fit in so many levels, or a number beyond every length limit."""
    return (1 << min(levels, 30)) - 1 if grammar.binary.size > 0 else levels


@inner
def _sketch(grammar: Grammar, stream: Stream, method: int, length: int, depth: int, sketch: Ints) -> int:
    """Fill random open slots until none is left. Return the number of nodes, or 0 at a dead end.

    `length` is PTC2's target, and a limit for the other methods.
    """
    sketch[LEVELS, 0], sketch[OPEN, 0] = depth, 0
    nodes = open_slots = 1
    fullest = _fullest(grammar, depth)
    while open_slots > 0:
        slot = below(stream, open_slots)
        node = sketch[OPEN, slot]
        open_slots -= 1
        sketch[OPEN, slot] = sketch[OPEN, open_slots]
        levels = sketch[LEVELS, node]
        as_leaf = fullest - _fullest(grammar, levels) + 1
        per_child = _fullest(grammar, levels - 1)
        needed = length if method == PTC2 else 0
        binary = grammar.binary.size * (levels > 1 and nodes + 2 <= length)
        unary = grammar.unary.size * (levels > 1 and nodes < length and as_leaf + per_child >= needed)
        leaves = 2 * (as_leaf >= needed and (method != FULL or binary + unary == 0))
        if binary + unary + leaves == 0:
            return 0
        choice = below(stream, binary + unary + leaves)
        if choice < binary:
            symbol = grammar.binary[choice]
        else:
            symbol = grammar.unary[choice - binary] if choice < binary + unary else CONSTANT
        sketch[SYMBOL, node], sketch[FIRST_CHILD, node] = symbol, nodes
        fullest = as_leaf + arity(symbol) * per_child
        for _ in range(arity(symbol)):
            sketch[LEVELS, nodes], sketch[OPEN, open_slots] = levels - 1, nodes
            nodes += 1
            open_slots += 1
    return nodes


@inner
def _write_sketch(
    grammar: Grammar, stream: Stream, sketch: Ints, nodes: int, forest: Forest, at: int
) -> None:
    for node in range(nodes - 1, -1, -1):
        sketch[SIZE, node] = 1
        for child in range(arity(sketch[SYMBOL, node])):
            sketch[SIZE, node] += sketch[SIZE, sketch[FIRST_CHILD, node] + child]
    sketch[PLACE, 0] = at + nodes - 1
    for node in range(nodes):
        place, symbol = sketch[PLACE, node], sketch[SYMBOL, node]
        if symbol == CONSTANT:
            draw_leaf(grammar, stream, forest, place)
            continue
        forest.symbols[place], forest.values[place], forest.sizes[place] = symbol, 0.0, sketch[SIZE, node]
        first = sketch[FIRST_CHILD, node]
        last = first + arity(symbol) - 1
        sketch[PLACE, first] = place - 1 - sketch[SIZE, last]
        sketch[PLACE, last] = place - 1


@inner
def grow_tree(
    grammar: Grammar,
    stream: Stream,
    method: int,
    length: int,
    depth: int,
    sketch: Ints,
    forest: Forest,
    at: int,
) -> int:
    """Write a random tree of at most `length` nodes and `depth` levels, and return the position after it."""
    nodes = 0
    if method == PTC2:
        for _ in range(PTC2_ATTEMPTS):
            target = 1 + below(stream, min(length, _fullest(grammar, depth)))
            nodes = _sketch(grammar, stream, PTC2, target, depth, sketch)
            if nodes > 0:
                break
    if nodes == 0:
        nodes = _sketch(grammar, stream, max(method, GROW), length, depth, sketch)
    _write_sketch(grammar, stream, sketch, nodes, forest, at)
    return at + nodes


@kernel
def random_trees(grammar: Grammar, ramped: bool, key: int, count: int) -> Forest:
    """Draw trees by PTC2 or by ramped half-and-half, whose trees have at least two levels if asked to."""
    stream = np.empty(1, np.uint64)
    sketch = np.empty((SKETCH_ROWS, grammar.max_length), np.int64)
    forest = empty_forest(count, count * min(grammar.max_length, 32))
    for tree in range(count):
        at = forest.starts[tree]
        if at + grammar.max_length > forest.symbols.size:
            forest = resized(forest, at, 2 * (at + grammar.max_length))
        open_stream(stream, key, tree)
        method, depth, shortest = PTC2, grammar.max_depth, 1
        if ramped:
            method = GROW + below(stream, 2)
            span = grammar.max_initial_depth - grammar.min_initial_depth + 1
            depth = grammar.min_initial_depth + below(stream, span)
            shortest = min(grammar.min_initial_depth, 2)
        for _ in range(PTC2_ATTEMPTS):
            end = grow_tree(grammar, stream, method, grammar.max_length, depth, sketch, forest, at)
            forest.starts[tree + 1] = end
            if end - at >= shortest:
                break
    return resized(forest, 0, forest.starts[count])
