"""Walking back through a table of births, whose rows are in order of id."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels.compiler import Ints, inlined, kernel
from evoscope_engine.kernels.pedigree import BETTER, EQUAL, OUTCOMES, row_of
from evoscope_engine.kernels.sources import NEW, Sources

Flags: TypeAlias = NDArray[np.uint8]

# Columns. GAINED is 1 for a child that beat both its parents.
ID, MOTHER, FATHER, GENERATION, OPERATOR, GAINED = range(6)
FACTS = 6

# Why a birth matters: it is on a line of first parents, it gave a node that lives on, it is an ancestor of
# any kind, or it is one of the three trees of a gain that lives on.
ON_LINE, GAVE, ANCESTOR, SHOWN = 1, 2, 4, 8


@kernel
def list_facts(ids: Ints, parents: Ints, generation: int, verdicts: Ints, codes: Ints) -> Ints:
    """`codes` renumber the verdicts' operators. Births without verdicts all have the first code."""
    facts = np.empty((ids.size, FACTS), np.int64)
    for row in range(ids.size):
        verdict = verdicts[row] if verdicts.size else EQUAL
        facts[row, ID], facts[row, MOTHER], facts[row, FATHER] = ids[row], parents[row, 0], parents[row, 1]
        facts[row, GENERATION], facts[row, OPERATOR] = generation, codes[verdict // OUTCOMES]
        facts[row, GAINED] = verdict % OUTCOMES == BETTER
    return facts


@kernel
def take_sources(sources: Sources, starts: Ints, rows: Ints, nodes: int) -> Sources:
    taken, at = np.empty(nodes, np.int16), np.uint64(0)
    for place in range(rows.size):
        for node in range(starts[rows[place]], starts[rows[place] + 1]):
            taken[at] = sources[np.uint64(node)]
            at += np.uint64(1)
    return taken


@inlined
def _nodes_of(starts: Ints, row: int) -> tuple[int, int]:
    """Return a row's first node and its length. One who is not in the table has no nodes."""
    return (starts[row], starts[row + 1] - starts[row]) if row >= 0 else (0, 0)


@inlined
def _pass_back(sources: Sources, starts: Ints, row: int, mother: int, father: int, lives: Flags) -> int:
    """Mark the parents' nodes that live on in a child. Bit 0 says if the first gave any, bit 1 the second."""
    (hers, her_length), (his, his_length) = _nodes_of(starts, mother), _nodes_of(starts, father)
    gave = 0
    for node in range(starts[row], starts[row + 1]):
        if lives[np.uint64(node)]:
            # An algorithm may have changed a tree without reporting it, so a source is not taken on trust.
            source = sources[np.uint64(node)]
            if 0 <= source < her_length:
                lives[np.uint64(hers + source)], gave = 1, gave | 1
            elif 0 <= -2 - source < his_length:
                lives[np.uint64(his - 2 - source)], gave = 1, gave | 2
    return gave


@kernel
def mark_ancestors(facts: Ints, starts: Ints, sources: Sources, living: Ints, everyone: bool) -> Flags:
    """Return why each row matters to the living. ANCESTOR is only worked out with `everyone`."""
    reasons, lives = np.zeros(facts.shape[0], np.uint8), np.zeros(sources.size, np.uint8)
    for place in range(living.size):
        row = row_of(facts, facts.shape[0], 0, living[place])
        if row >= 0:
            reasons[row] = ON_LINE | GAVE | ANCESTOR * everyone
            for node in range(starts[row], starts[row + 1]):
                lives[node] = 1
    for row in range(facts.shape[0] - 1, -1, -1):
        if not reasons[row] & (ON_LINE | GAVE | ANCESTOR):
            continue
        mother, father = row_of(facts, row, 0, facts[row, MOTHER]), row_of(facts, row, 0, facts[row, FATHER])
        gave = _pass_back(sources, starts, row, mother, father, lives) if reasons[row] & GAVE else 0
        shown = SHOWN * (facts[row, GAINED] and reasons[row] & (GAVE | ON_LINE) > 0)
        reasons[row] |= shown
        if mother >= 0:
            reasons[mother] |= reasons[row] & (ON_LINE | ANCESTOR) | GAVE * (gave & 1) | shown
        if father >= 0:
            reasons[father] |= reasons[row] & ANCESTOR | GAVE * (gave >> 1) | shown
    return reasons


@kernel
def follow(facts: Ints, starts: Ints, sources: Sources, row: int, node: int) -> Ints:
    """Return a node's carriers back to its maker, newest first: each one's row, and the node's place."""
    path, steps = np.empty((facts.shape[0], 2), np.int64), 0
    while 0 <= node < _nodes_of(starts, row)[1]:
        path[steps, 0], path[steps, 1], steps = row, node, steps + 1
        source = sources[starts[row] + node]
        if source == NEW:
            break
        row = row_of(facts, row, 0, facts[row, MOTHER if source > NEW else FATHER])
        node = source if source > NEW else -2 - source
    return path[:steps].copy()
