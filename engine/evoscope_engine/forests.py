"""Between JSON trees and the flat arrays that kernels work on."""

from collections.abc import Iterable, Sequence

import numpy as np

from evoscope_engine.formulas.definitions import recall
from evoscope_engine.formulas.tree import Tree, fold
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.forest import CONSTANT, FIRST_UNARY, FIRST_VARIABLE, Forest
from evoscope_engine.primitives.steps import OPCODES, SYMBOLS, symbol_of


def function_symbols(names: Iterable[str]) -> Ints:
    """Return these functions' symbols, in an order that is the same in every process."""
    ordered = sorted(names, key=lambda name: (OPCODES.get(name, CONSTANT), name))
    return np.array([symbol_of(name) for name in ordered], np.int64)


def symbol_name(symbol: int) -> str:
    """Return the name that stands for a function's symbol in JSON trees."""
    name, function = SYMBOLS[symbol]
    return name if function.body is None else recall(name, function)


def forest_from_json(trees: Iterable[Tree], inputs: Sequence[str]) -> Forest:
    """Flatten trees that have passed `check_tree`."""
    columns = {name: column for column, name in enumerate(inputs)}
    nodes: list[tuple[int, float, int]] = []

    def add(symbol: int, value: float, size: int = 1) -> int:
        nodes.append((symbol, value, size))
        return size

    starts = [0]
    for tree in trees:
        fold(
            tree,
            lambda value: add(CONSTANT, value),
            lambda name, weight: add(FIRST_VARIABLE + columns[name], weight),
            lambda name, *sizes: add(symbol_of(name), 0.0, 1 + sum(sizes)),
        )
        starts.append(len(nodes))
    symbols, values, sizes = np.array(nodes, dtype=np.float64).reshape(-1, 3).T
    return Forest(symbols.astype(np.int32), values.copy(), sizes.astype(np.int32), np.array(starts, np.int64))


def forest_to_json(forest: Forest, inputs: Sequence[str]) -> list[Tree]:
    finished: list[Tree] = []
    for symbol, value in zip(forest.symbols.tolist(), forest.values.tolist(), strict=True):
        if symbol >= FIRST_VARIABLE:
            finished.append({inputs[symbol - FIRST_VARIABLE]: value})
        elif symbol == CONSTANT:
            finished.append(value)
        else:
            arity = 2 if symbol < FIRST_UNARY else 1
            finished[-arity:] = [[symbol_name(symbol), *finished[-arity:]]]
    return finished


def tree_lengths(forest: Forest) -> Ints:
    return forest.starts[1:] - forest.starts[:-1]


def join_forests(forests: Sequence[Forest]) -> Forest:
    starts, nodes = [forests[0].starts], forests[0].symbols.size
    for forest in forests[1:]:
        starts.append(forest.starts[1:] + nodes)
        nodes += forest.symbols.size
    symbols, values, sizes, _ = zip(*forests, strict=True)
    return Forest(
        np.concatenate(symbols), np.concatenate(values), np.concatenate(sizes), np.concatenate(starts)
    )
