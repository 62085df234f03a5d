"""Where each node of a child came from.

A source from 0 up is a node of the first parent, counted from the start of its tree. NEW is a node that the
operator made, and -2 - k is node k of the second parent.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels.compiler import Ints, SmallInts, inner, kernel
from evoscope_engine.kernels.forest import CONSTANT, Forest
from evoscope_engine.kernels.variation import ADDED, BRANCH, CUT, EVERY_LEAF, GROWN, PRUNED, REMOVED, SITE

Sources: TypeAlias = NDArray[np.int16]

NEW = -1
# Beyond this, the part in which two trees differ is not searched for nodes that they share.
MAX_ALIGNED_PAIRS = 250_000


@kernel
def sources_from_cuts(children: Forest, cuts: SmallInts) -> Sources:
    sources = np.empty(children.symbols.size, np.int16)
    for child in range(cuts.shape[0]):
        own = sources[children.starts[child] : children.starts[child + 1]]
        cut, added, site, grown = cuts[child, CUT], cuts[child, ADDED], cuts[child, SITE], cuts[child, GROWN]
        mutation_shift, crossover_shift = cuts[child, PRUNED] - grown, cuts[child, REMOVED] - added
        donor = cut - cuts[child, BRANCH] - 2
        for node in range(own.size):
            crossed = node + mutation_shift * (node >= site)
            source = crossed if crossed < cut else crossed + crossover_shift
            source = donor - crossed if (crossed >= cut) & (crossed < cut + added) else source
            own[node] = NEW if (node >= site) & (node < site + grown) else source
        if site == EVERY_LEAF:
            for node in range(own.size):
                if children.symbols[children.starts[child] + node] >= CONSTANT:
                    own[node] = NEW
    return sources


@inner
def _likeness(one: Forest, node: int, other: Forest, peer: int, exact: bool) -> int:
    """Score two nodes: 0 if they differ, and more if their subtrees' sizes and their numbers agree too."""
    equal = one.values[node] == other.values[peer]
    if one.symbols[node] != other.symbols[peer] or (exact and not equal):
        return 0
    return 2 + int(one.sizes[node] == other.sizes[peer]) + int(equal)


@inner
def _find(child: Forest, root: int, forest: Forest, tree: int) -> int:
    """Return the root of a subtree of the same shape in another tree, or -1."""
    size = child.sizes[root]
    for peer in range(forest.starts[tree] + size - 1, forest.starts[tree + 1]):
        same = 0
        while same < size and child.symbols[root - same] == forest.symbols[peer - same]:
            same += 1
        if same == size:
            return peer
    return -1


@inner
def _claim_fragment(
    children: Forest, child: int, parents: Forest, mother: int, father: int, sources: Sources
) -> None:
    """Credit the second parent with the largest subtree that it has and the first lacks."""
    best, donor = -1, -1
    for root in range(children.starts[child], children.starts[child + 1]):
        if (best < 0 or children.sizes[root] > children.sizes[best]) and children.sizes[root] > 1:
            peer = _find(children, root, parents, father)
            if peer >= 0 and _find(children, root, parents, mother) < 0:
                best, donor = root, peer
    for back in range(children.sizes[best] if best >= 0 else 0):
        sources[best - back] = -2 - (donor - back - parents.starts[father])


@inner
def _align(
    children: Forest,
    child: int,
    parents: Forest,
    mother: int,
    exact: bool,
    table: SmallInts,
    sources: Sources,
) -> None:
    """Match the nodes that are still NEW with the first parent's, in order, for the highest total score."""
    first, end, base = children.starts[child], children.starts[child + 1], parents.starts[mother]
    start, stop = base, parents.starts[mother + 1]
    while first < end and start < stop and _likeness(children, first, parents, start, exact) == 4:
        if sources[first] != NEW:
            break
        sources[first], first, start = start - base, first + 1, start + 1
    rows, width = end - first + 1, stop - start + 1
    if rows * width > table.size:
        return
    for row in range(rows):
        for column in range(width):
            score = 0
            if row and column:
                node, at = first + row - 1, row * width + column
                gain = _likeness(children, node, parents, start + column - 1, exact) * (sources[node] == NEW)
                score = max(table[at - 1], table[at - width], table[at - width - 1] + gain)
            table[row * width + column] = score
    row, column = rows - 1, width - 1
    while row and column:
        at = row * width + column
        if table[at] == table[at - width]:
            row -= 1
        elif table[at] == table[at - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            sources[first + row] = start + column - base


@kernel
def sources_by_alignment(children: Forest, parents: Forest, pairs: Ints, exact: bool) -> Sources:
    """Infer sources where no cuts were recorded. Unless `exact`, a leaf may have changed its number."""
    sources = np.empty(children.symbols.size, np.int16)
    table = np.empty(MAX_ALIGNED_PAIRS, np.int32)
    for node in range(sources.size):
        sources[node] = NEW
    for child in range(pairs.shape[0]):
        if pairs[child, 1] >= 0:
            _claim_fragment(children, child, parents, pairs[child, 0], pairs[child, 1], sources)
        _align(children, child, parents, pairs[child, 0], exact, table, sources)
    return sources
