"""A forest in the few bytes that it takes to store it, with the meaning of its functions.

Each distinct symbol and number is listed once, and a node is its place in that list. Relatives then share
long runs of bytes, which deflate well. Subtrees' sizes follow from the symbols.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.forests import symbol_name
from evoscope_engine.formulas.definitions import formula_of, recall_formula
from evoscope_engine.kernels.compiler import SmallInts
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE, Forest, measure_subtrees
from evoscope_engine.kernels.graph import intern
from evoscope_engine.primitives.steps import OPCODES, SYMBOLS, symbol_of


def pack_forest(forest: Forest) -> tuple[list[list[str]], dict[str, NDArray[Any]]]:
    """Return the functions in use, each as its name and any defining formula, and the arrays."""
    graph = intern(forest, forest.values.view(np.int64))
    leaves = int(np.count_nonzero(graph.symbols >= CONSTANT))
    # By name, as the symbols of defined functions differ between processes.
    used = sorted(np.unique(graph.symbols[leaves:]).tolist(), key=symbol_name)
    places = np.zeros(CONSTANT, np.int64)
    places[used] = np.arange(len(used))
    # Interning numbers the leaves first.
    codes = np.concatenate([np.arange(leaves) + len(used), places[graph.symbols[leaves:]]])
    functions = [SYMBOLS[symbol] for symbol in used]
    return [[name] if each.body is None else [name, formula_of(each)] for name, each in functions], {
        "nodes": _narrow(codes)[graph.vertices],
        "lengths": _narrow(np.diff(forest.starts)),
        "leaves": _narrow(graph.symbols[:leaves] - CONSTANT),
        "numbers": graph.values[:leaves],
    }


def unpack_forest(functions: Sequence[Sequence[str]], arrays: Mapping[str, NDArray[Any]]) -> Forest:
    """Undo `pack_forest`, whichever plug-ins are loaded. Damage raises LookupError or ValueError."""
    used = [symbol_of(recall_formula(*each)) if len(each) > 1 else OPCODES[each[0]] for each in functions]
    nodes, lengths = arrays["nodes"], arrays["lengths"].astype(np.int64)
    symbols = np.concatenate([used, arrays["leaves"].astype(np.int64) + CONSTANT]).astype(np.int32)[nodes]
    values = np.concatenate([np.zeros(len(used)), arrays["numbers"]])[nodes]
    sizes, starts = np.empty(symbols.size, np.int32), np.concatenate([[0], np.cumsum(lengths)])
    whole = measure_subtrees(symbols, sizes) and starts[-1] == symbols.size
    if not whole or not np.array_equal(sizes[starts[1:] - 1], lengths):
        raise ValueError("These nodes are no trees.")
    return Forest(symbols, values, sizes, starts)


def renumbered(forest: Forest, names: Sequence[str]) -> Forest:
    """Read a forest of checkpoint format 1, whose symbols count through `names` and then the inputs."""
    known: SmallInts = np.array(
        [CONSTANT if name == "constant" else OPCODES[name] for name in names], np.int32
    )
    inputs = np.arange(FIRST_VARIABLE, FIRST_VARIABLE + forest.symbols.max(initial=0) + 1, dtype=np.int32)
    return forest._replace(symbols=np.concatenate([known, inputs])[forest.symbols])


def _narrow(numbers: NDArray[Any]) -> NDArray[Any]:
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))
