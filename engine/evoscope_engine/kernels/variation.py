"""Crossover and mutation. A whole brood is made in one call, and its parents stay untouched."""

from typing import NamedTuple

import numpy as np

from evoscope_engine.kernels.compiler import Ints, SmallInts, inlined, inner, kernel
from evoscope_engine.kernels.forest import (
    CONSTANT,
    FIRST_VARIABLE,
    Forest,
    child_towards,
    copy_nodes,
    empty_forest,
    height_of,
    level_of,
    resized,
)
from evoscope_engine.kernels.growth import GROW, PTC2, SKETCH_ROWS, Grammar, draw_constant, grow_tree
from evoscope_engine.kernels.streams import Stream, below, normal, open_stream, uniform

MUTATION_NAMES = ("single_point", "multi_point", "remove_branch", "replace_branch", "subtree")
SINGLE_POINT, MULTI_POINT, REMOVE_BRANCH, REPLACE_BRANCH, SUBTREE = range(len(MUTATION_NAMES))
# A mutation that the caller applies afterwards.
IN_PYTHON = len(MUTATION_NAMES)

# Columns of a child's cuts, in nodes from the start of a tree. Crossover put ADDED nodes from BRANCH of the
# second parent in place of REMOVED nodes from CUT. Mutation then put GROWN in place of PRUNED from SITE.
CUT, REMOVED, BRANCH, ADDED, SITE, PRUNED, GROWN = range(7)
CUT_COLUMNS = 7
# In place of a site.
EVERY_LEAF = -1

# In place of a second parent: the child is a mutant of the first, or a copy of it.
NO_PARENT, UNCHANGED = -1, -2
# Trying a few random nodes is quicker than listing those that fit, and just as even.
BLIND_DRAWS = 10


class Variation(NamedTuple):
    crossover_rate: float
    function_cut_probability: float
    mutation_rate: float
    mutations: Ints
    shake_deviation: float
    shake_factor_deviation: float
    input_redraw_probability: float


class Scratch(NamedTuple):
    stream: Stream
    nodes: SmallInts
    heights: SmallInts
    sketch: Ints
    draft: Forest
    cuts: SmallInts  # of the child being made


@inlined
def _list_subtrees(forest: Forest, root: int, smallest: int, largest: int, nodes: SmallInts) -> int:
    """Put the subtrees with `smallest` to `largest` nodes into `nodes`, and count them."""
    count = 0
    for node in range(root - forest.sizes[root] + 1, root + 1):
        size = forest.sizes[np.uint64(node)]
        nodes[np.uint64(count)] = node
        count += (size >= smallest) & (size <= largest)
    return count


@inlined
def _draw_subtree(
    forest: Forest, root: int, smallest: int, largest: int, depth: int, scratch: Scratch
) -> int:
    """Choose evenly among the subtrees within these limits, or return -1 if there is none."""
    for _ in range(BLIND_DRAWS):
        node = root - below(scratch.stream, forest.sizes[root])
        size = forest.sizes[np.uint64(node)]
        if (size >= smallest) & (size <= largest) and (
            size <= depth or height_of(forest, node, scratch.heights) <= depth
        ):
            return node
    nodes = scratch.nodes
    for count in range(_list_subtrees(forest, root, smallest, largest, nodes), 0, -1):
        choice = below(scratch.stream, count)
        if height_of(forest, nodes[choice], scratch.heights) <= depth:
            return int(nodes[choice])
        nodes[choice] = nodes[count - 1]
    return -1


@inlined
def _pick_subtree(
    forest: Forest, root: int, function_probability: float, length: int, depth: int, scratch: Scratch
) -> int:
    """Choose a function node that heads at most `length` nodes and `depth` levels, or else a leaf."""
    function = uniform(scratch.stream) < function_probability and length > 1 and depth > 1
    while True:
        node = _draw_subtree(forest, root, 1 + function, length if function else 1, depth, scratch)
        if node >= 0:
            return node
        function = False


@inlined
def graft(host: Forest, root: int, cut: int, donor: Forest, branch: int, child: Forest, at: int) -> int:
    """Write the host's tree with the donor's branch in place of the subtree at `cut`; return its end."""
    removed, added = host.sizes[cut], donor.sizes[branch]
    at = copy_nodes(host, root - host.sizes[root] + 1, cut - removed + 1, child, at)
    tail = copy_nodes(donor, branch - added + 1, branch + 1, child, at)
    end = copy_nodes(host, cut + 1, root + 1, child, tail)
    while root != cut:
        child.sizes[np.uint64(tail + root - cut - 1)] = host.sizes[np.uint64(root)] + added - removed
        root = child_towards(host, root, cut)
    return end


@inlined
def _room(grammar: Grammar, forest: Forest, root: int, cut: int) -> tuple[int, int]:
    """Return the most nodes and levels that may take the place of the subtree at `cut`."""
    length = grammar.max_length - forest.sizes[root] + forest.sizes[cut]
    return length, grammar.max_depth - level_of(forest, root, cut) + 1


@inner
def _shake(grammar: Grammar, variation: Variation, stream: Stream, forest: Forest, leaf: int) -> None:
    if forest.symbols[leaf] != CONSTANT:
        if grammar.weighted_variables:
            forest.values[leaf] *= normal(stream, 1.0, variation.shake_factor_deviation)
        if uniform(stream) < variation.input_redraw_probability:
            forest.symbols[leaf] = FIRST_VARIABLE + below(stream, grammar.inputs)
    elif grammar.fixed_constants.size > 0:
        forest.values[leaf] = draw_constant(grammar, stream)
    elif uniform(stream) < 0.5:
        forest.values[leaf] += normal(stream, 0.0, variation.shake_deviation)
    else:
        forest.values[leaf] *= normal(stream, 1.0, variation.shake_factor_deviation)


@inner
def _mutate(
    grammar: Grammar, variation: Variation, mutation: int, forest: Forest, at: int, end: int, scratch: Scratch
) -> int:
    """Mutate the forest's last tree, nodes `at` to end - 1, in place, and return its new end."""
    stream, draft, cuts = scratch.stream, scratch.draft, scratch.cuts
    if mutation == IN_PYTHON:
        return end
    if mutation <= MULTI_POINT:
        count = _list_subtrees(forest, end - 1, 1, 1, scratch.nodes)
        first = below(stream, count) if mutation == SINGLE_POINT else 0
        for index in range(first, first + 1 if mutation == SINGLE_POINT else count):
            _shake(grammar, variation, stream, forest, scratch.nodes[index])
        cuts[SITE] = scratch.nodes[first] - at if mutation == SINGLE_POINT else EVERY_LEAF
        cuts[PRUNED] = cuts[GROWN] = mutation == SINGLE_POINT
        return end
    root = copy_nodes(forest, at, end, draft, 0) - 1
    cut = below(stream, root + 1)
    length, depth = _room(grammar, draft, root, cut)
    method = PTC2 if mutation == REPLACE_BRANCH else GROW
    if mutation != REPLACE_BRANCH:
        depth = min(depth, grammar.max_initial_depth) if mutation == SUBTREE else 1
    branch = grow_tree(grammar, stream, method, length, depth, scratch.sketch, draft, root + 1) - 1
    cuts[SITE], cuts[PRUNED], cuts[GROWN] = cut - draft.sizes[cut] + 1, draft.sizes[cut], branch - root
    return graft(draft, root, cut, draft, branch, forest, at)


@inlined
def _make_child(
    grammar: Grammar,
    variation: Variation,
    forest: Forest,
    mother: int,
    father: int,
    children: Forest,
    at: int,
    scratch: Scratch,
) -> tuple[int, int]:
    """Return the child's end, and its operators: 1 for crossover, plus 2 + 2m for the m-th mutation."""
    root, cuts = forest.starts[mother + 1] - 1, scratch.cuts
    crossed = father >= 0 and uniform(scratch.stream) < variation.crossover_rate
    if crossed:
        chance = variation.function_cut_probability
        cut = _pick_subtree(forest, root, chance, grammar.max_length, grammar.max_length, scratch)
        length, depth = _room(grammar, forest, root, cut)
        branch = _pick_subtree(forest, forest.starts[father + 1] - 1, chance, length, depth, scratch)
        end = graft(forest, root, cut, forest, branch, children, at)
        cuts[REMOVED], cuts[ADDED] = forest.sizes[cut], forest.sizes[branch]
        cuts[CUT] = cut + 1 - cuts[REMOVED] - forest.starts[mother]
        cuts[BRANCH] = branch + 1 - cuts[ADDED] - forest.starts[father]
    else:
        end = copy_nodes(forest, forest.starts[mother], root + 1, children, at)
    if father == NO_PARENT or (father >= 0 and uniform(scratch.stream) < variation.mutation_rate):
        choice = below(scratch.stream, variation.mutations.size)
        end = _mutate(grammar, variation, variation.mutations[choice], children, at, end, scratch)
        return end, crossed + 2 + 2 * choice
    return end, int(crossed)


@kernel
def breed(
    grammar: Grammar, variation: Variation, forest: Forest, parents: Ints, key: int, first: int
) -> tuple[Forest, Ints, SmallInts]:
    """Return a child for each row of `parents`, who must be within the grammar's limits; its operators; cuts.

    Child i draws from stream `first + i` of `key`. A second parent that gave nothing becomes NO_PARENT.
    """
    count, limit = parents.shape[0], grammar.max_length
    scratch = Scratch(
        np.empty(1, np.uint64),
        np.empty(limit + 1, np.int32),
        np.empty(limit, np.int32),
        np.empty((SKETCH_ROWS, limit), np.int64),
        empty_forest(0, 2 * limit),
        np.empty(CUT_COLUMNS, np.int32),
    )
    operators, cuts = np.empty(count, np.int64), np.empty((count, CUT_COLUMNS), np.int32)
    mean_length = forest.symbols.size // (forest.starts.size - 1)
    children = empty_forest(count, count * min(limit, 2 * mean_length) + limit)
    for child in range(count):
        at = int(children.starts[child])
        if at + limit > children.symbols.size:
            children = resized(children, at, 2 * (at + limit))
        open_stream(scratch.stream, key, first + child)
        for column in range(CUT_COLUMNS):
            scratch.cuts[column] = 0
        children.starts[child + 1], operators[child] = _make_child(
            grammar, variation, forest, parents[child, 0], parents[child, 1], children, at, scratch
        )
        for column in range(CUT_COLUMNS):
            cuts[child, column] = scratch.cuts[column]
        if operators[child] % 2 == 0:
            parents[child, 1] = NO_PARENT
    return resized(children, 0, int(children.starts[count])), operators, cuts
