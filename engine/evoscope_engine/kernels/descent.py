"""Walking back through a table of births, whose rows are in order of id."""

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels.compiler import Ints, inner, kernel
from evoscope_engine.kernels.pedigree import BETTER, EQUAL, OUTCOMES
from evoscope_engine.kernels.sources import NEW, Sources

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


@inner
def _row_of(facts: Ints, wanted: int) -> int:
    low, span = 0, facts.shape[0]
    while span > 1:
        half = span // 2
        low += half * (facts[low + half, ID] <= wanted)
        span -= half
    return low if span and facts[low, ID] == wanted else -1


@inner
def _has(starts: Ints, row: int, node: int) -> bool:
    """An algorithm may have changed a tree without reporting it, so a source is not taken on trust."""
    return row >= 0 and node >= 0 and node < starts[row + 1] - starts[row]


@kernel
def mark_ancestors(
    facts: Ints, starts: Ints, sources: Sources, living: Ints, everyone: bool
) -> NDArray[np.uint8]:
    """Return why each row matters to the living. ANCESTOR is only worked out with `everyone`."""
    reasons, lives = np.zeros(facts.shape[0], np.uint8), np.zeros(sources.size, np.uint8)
    for place in range(living.size):
        row = _row_of(facts, living[place])
        if row >= 0:
            reasons[row] = ON_LINE | GAVE | ANCESTOR * everyone
            for node in range(starts[row], starts[row + 1]):
                lives[node] = 1
    for row in range(facts.shape[0] - 1, -1, -1):
        if not reasons[row] & (ON_LINE | GAVE | ANCESTOR):
            continue
        mother, father = _row_of(facts, facts[row, MOTHER]), _row_of(facts, facts[row, FATHER])
        from_mother = from_father = False
        for node in range(starts[row], starts[row + 1] if reasons[row] & GAVE else 0):
            source = sources[node]
            if lives[node] and _has(starts, mother, source):
                lives[starts[mother] + source], from_mother = 1, True
            elif lives[node] and _has(starts, father, -2 - source):
                lives[starts[father] - 2 - source], from_father = 1, True
        shown = SHOWN * (facts[row, GAINED] and reasons[row] & (GAVE | ON_LINE) > 0)
        reasons[row] |= shown
        if mother >= 0:
            reasons[mother] |= reasons[row] & (ON_LINE | ANCESTOR) | GAVE * from_mother | shown
        if father >= 0:
            reasons[father] |= reasons[row] & ANCESTOR | GAVE * from_father | shown
    return reasons


@kernel
def follow(facts: Ints, starts: Ints, sources: Sources, row: int, node: int) -> Ints:
    """Return a node's carriers back to its maker, newest first: each one's row, and the node's place."""
    path, steps = np.empty((facts.shape[0], 2), np.int64), 0
    while _has(starts, row, node):
        path[steps, 0], path[steps, 1], steps = row, node, steps + 1
        source = sources[starts[row] + node]
        if source == NEW:
            break
        row = _row_of(facts[:row], facts[row, MOTHER if source > NEW else FATHER])
        node = source if source > NEW else -2 - source
    return path[:steps].copy()
