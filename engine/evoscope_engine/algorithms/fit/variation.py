"""Breeding for the search for a formula."""

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.edits import DRAFT_LENGTHS, Bench, edit_trees
from evoscope_engine.kernels.forest import CONSTANT, DIV, EXP, MUL, PROTECTED_DIV, Forest, empty_forest
from evoscope_engine.kernels.growth import Grammar
from evoscope_engine.kernels.terms import SHAPE_ROWS


def edited(
    forest: Forest, parents: Ints, grammar: Grammar, limit: int, columns: Floats, lengths: Ints, key: int
) -> tuple[Forest, Ints]:
    """Return a child for each pair of parents, and a row about each: see `kernels.edits`.

    `columns` has a row for each feature and a last for the target. A symbol is as long as `lengths` says.
    """
    count, room = len(parents), DRAFT_LENGTHS * grammar.max_length
    bench = Bench(
        draft=empty_forest(0, room),
        stream=np.empty(1, np.uint64),
        shape=np.empty((SHAPE_ROWS, room), np.int64),
        probe=np.empty((len(columns) - 1, 2)),
        spans=np.empty((room, 2)),
        unary=grammar.unary,
        quotient=next((symbol for symbol in (DIV, PROTECTED_DIV) if symbol in grammar.binary), MUL),
        modulator=EXP if EXP in grammar.unary else CONSTANT,
        borrowed=np.empty(1, np.int64),
    )
    children, made = empty_forest(count, count * limit + room), np.empty((count, 3), np.int64)
    edit_trees(forest, parents, columns, lengths, limit, key, bench, children, made)
    nodes = children.starts[count]
    return Forest(
        children.symbols[:nodes], children.values[:nodes], children.sizes[:nodes], children.starts
    ), made
