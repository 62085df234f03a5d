"""Trees with any function names and any number of children: checking, flattening and interning them."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.tree import MAX_DEPTH, MAX_NODES, Tree
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE, Forest
from evoscope_engine.kernels.graph import Graph

MAX_TOTAL_NODES = 2_000_000
MAX_LABELS = 1000
MAX_LABEL_LENGTH = 100


@dataclass(frozen=True, eq=False)
class LabelledForest:
    """A forest whose function `labels[i]` has the symbol -1 - i, which no kernel can evaluate."""

    forest: Forest
    arities: list[int]
    labels: list[str]

    def graph(self, commutative: Collection[str], numbers: bool = True) -> Graph:
        """Find the distinct subtrees. A function's `left` and `right` are its first and last child."""
        symbols = self.forest.symbols
        values = self.forest.values if numbers else np.zeros(symbols.size)
        unordered = {-1 - number for number, label in enumerate(self.labels) if label in commutative}
        classes: dict[tuple[float, ...], int] = {}
        vertices: list[int] = []
        finished: list[int] = []
        for symbol, value, arity in zip(symbols.tolist(), values.tolist(), self.arities, strict=True):
            if arity:
                children = finished[-arity:]
                del finished[-arity:]
                key = (symbol, *(sorted(children) if symbol in unordered else children))
            else:
                key = (symbol, value) if symbol >= 0 else (symbol,)
            vertex = classes.setdefault(key, len(classes))
            finished.append(vertex)
            vertices.append(vertex)
        firsts = np.unique(vertices, return_index=True)[1]
        ends = [(key[1], key[-1]) if key[0] < 0 and len(key) > 1 else (0, 0) for key in classes]
        left, right = np.array(ends, np.int32).T.copy()
        return Graph(
            symbols[firsts], values[firsts], left, right, np.array(vertices, np.int32), np.array(finished)
        )

    def usage(self, inputs: Sequence[str]) -> dict[str, float]:
        """Return each function's and input's share of all nodes, as in a `Record`."""
        symbols, counts = np.unique(self.forest.symbols, return_counts=True)
        return {
            f"function:{self.labels[-1 - symbol]}"
            if symbol < 0
            else f"input:{inputs[symbol - FIRST_VARIABLE]}": share
            for symbol, share in zip(symbols.tolist(), (counts / counts.sum()).tolist(), strict=True)
            if symbol != CONSTANT
        }


def flatten(trees: Sequence[Any], inputs: Sequence[str]) -> LabelledForest:
    """Lay trees from outside out in postfix order, or refuse the first that is malformed."""
    variables = {name: FIRST_VARIABLE + column for column, name in enumerate(inputs)}
    functions: dict[str, int] = {}
    nodes: list[tuple[int, float, int, int]] = []
    starts = [0]

    def add(node: Any, depth: int) -> None:
        first = len(nodes)
        if depth > MAX_DEPTH or first - starts[-1] >= MAX_NODES:
            raise InputError(f"A tree may have at most {MAX_NODES:,} nodes and {MAX_DEPTH} levels.")
        if type(node) is list:
            symbol = _function(node, functions)
            for child in node[1:]:
                add(child, depth + 1)
            nodes.append((symbol, 0.0, len(nodes) - first + 1, len(node) - 1))
        elif type(node) is dict:
            if len(node) != 1 or (name := next(iter(node))) not in variables:
                raise InputError(
                    f'A variable is one of the inputs with its weight, such as {{"{inputs[0]}": 1}},'
                    f" not {repr(node)[:60]}."
                )
            nodes.append((variables[name], _number(node[name]), 1, 0))
        else:
            nodes.append((CONSTANT, _number(node), 1, 0))

    for number, tree in enumerate(trees):
        try:
            add(tree, 1)
        except InputError as error:
            raise InputError(f"Tree {number} is malformed. {error}", f"trees.{number}") from None
        starts.append(len(nodes))
        if len(nodes) > MAX_TOTAL_NODES:
            raise InputError(f"A generation may have at most {MAX_TOTAL_NODES:,} nodes.", "trees")
    symbols, values, sizes, arities = zip(*nodes, strict=True)
    forest = Forest(
        np.array(symbols, np.int32), np.array(values), np.array(sizes, np.int32), np.array(starts, np.int64)
    )
    return LabelledForest(forest, list(arities), list(functions))


def call_text(tree: Tree, digits: int = 4) -> str:
    """Write a tree as nested calls, since what its names mean is the other engine's to say."""
    if isinstance(tree, list):
        return f"{tree[0]}({', '.join(call_text(child, digits) for child in tree[1:])})"
    if isinstance(tree, dict):
        ((name, weight),) = tree.items()
        return name if weight == 1 else f"{weight:.{digits}g}*{name}"
    return f"{tree:.{digits}g}"


def _function(node: list[Any], functions: dict[str, int]) -> int:
    label = node[0] if node else None
    if type(label) is not str:
        raise InputError('A function is a list of its name and its children, such as ["neg", 2].')
    if label not in functions:
        if not 0 < len(label) <= MAX_LABEL_LENGTH or not label.isprintable():
            raise InputError(f"A function's name has 1 to {MAX_LABEL_LENGTH} printable characters.")
        if len(functions) == MAX_LABELS:
            raise InputError(f"A generation may use at most {MAX_LABELS:,} different functions.")
        functions[label] = -1 - len(functions)
    return functions[label]


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
        raise InputError(f"Constants and weights are finite numbers, not {repr(value)[:60]}.")
    return float(value)
