"""Variation for trees whose numbers are fitted.

An edit keeps the magnitudes in its tree about as they were, so that a step or two of the optimiser can tell
whether it helps. It builds a branch at the end of a draft, after the tree itself, to replace a site.
"""

import math
from typing import NamedTuple

from evoscope_engine.kernels import scalars
from evoscope_engine.kernels.bounds import HIGH, LOW, bound_subtree
from evoscope_engine.kernels.compiler import Floats, Ints, inner, kernel
from evoscope_engine.kernels.forest import (
    ADD,
    CONSTANT,
    EXP,
    FIRST_UNARY,
    FIRST_VARIABLE,
    LOG,
    MUL,
    SQRT,
    Forest,
    copy_nodes,
)
from evoscope_engine.kernels.streams import Stream, below, normal, open_stream, uniform
from evoscope_engine.kernels.terms import (
    GOVERNED,
    SCALABLE,
    TERM,
    first_child,
    mark_scalable,
    mark_terms,
    rescale,
)
from evoscope_engine.kernels.variation import graft

# With s the site, d new material and ε a small weight:
ADD_TERM = 0  # tree + εd
ADD_INSIDE = 1  # s + εd, or s + ε
MODULATE = 2  # s·exp(εd), s·(1 + εd) or s/(1 + εd)
MULTIPLY = 3  # s·d or s/d
WRAP = 4  # f(s), or f(s + c)
HOIST = 5  # one of the children of s
REPLACE = 6  # d, or a constant
RELABEL = 7  # another input or function at s
EDIT_NAMES = ("add_term", "add_inside", "modulate", "multiply", "wrap", "hoist", "replace", "relabel")
MENU = (ADD_TERM, MULTIPLY, WRAP, *(ADD_INSIDE, MODULATE, REPLACE, RELABEL) * 2, *(HOIST,) * 3)

SLIGHT = 0.05
SECOND_EDIT_CHANCE = 0.2
# New material is an input or a subtree of the mate, perhaps times another, perhaps under a function.
MATE_CHANCE, PAIR_CHANCE, WRAP_CHANCE = 0.3, 0.25, 0.25


class Bench(NamedTuple):
    """What edits work with. A draft needs room for DRAFT_LENGTHS trees of the greatest length."""

    draft: Forest
    stream: Stream
    shape: Ints
    probe: Floats  # the box between two random rows, over which magnitudes are judged
    spans: Floats
    unary: Ints  # the symbols allowed
    quotient: int  # the symbol for division, or MUL if there is none
    modulator: int  # EXP, or CONSTANT if it is not allowed
    borrowed: Ints  # one flag: whether the child has material of the mate


DRAFT_LENGTHS = 16
# What is reported of each child.
LENGTH, FIRST_EDIT, BORROWED = range(3)


@inner
def _push(draft: Forest, end: int, symbol: int, value: float) -> int:
    """Append a leaf, or a function of the last one or two subtrees."""
    size = 1
    if symbol < CONSTANT:
        size += draft.sizes[end - 1]
    if symbol < FIRST_UNARY:
        size += draft.sizes[end - size]
    draft.symbols[end], draft.values[end], draft.sizes[end] = symbol, value, size
    return end + 1


@inner
def _combine(draft: Forest, end: int, symbol: int, constant: float) -> int:
    """Make the last subtree the first argument of a binary function, and a constant the second."""
    return _push(draft, _push(draft, end, CONSTANT, constant), symbol, 0.0)


@inner
def _push_copy(source: Forest, root: int, draft: Forest, end: int) -> int:
    return copy_nodes(source, root - source.sizes[root] + 1, root + 1, draft, end)


@inner
def _magnitude(draft: Forest, root: int, probe: Floats, spans: Floats) -> float:
    """Return the end of the subtree's span over the probe that is further from zero."""
    bound_subtree(draft, root, probe, spans)
    value = spans[root, LOW] if -spans[root, LOW] > spans[root, HIGH] else spans[root, HIGH]
    return float(value) if 0 < abs(value) < math.inf else 1.0


@inner
def _resize(bench: Bench, end: int, magnitude: float, force: bool) -> int:
    """Give the last subtree this magnitude through its leaves, or else, if forced, through a new factor."""
    draft, shape, probe, spans = bench.draft, bench.shape, bench.probe, bench.spans
    factor = magnitude / _magnitude(draft, end - 1, probe, spans)
    mark_scalable(draft, end - 1, shape)
    if shape[SCALABLE, end - 1]:
        rescale(draft, end - 1, factor, shape)
        return end
    return _combine(draft, end, MUL, factor) if force else end


@inner
def _wrap(bench: Bench, end: int) -> int:
    """Put the last subtree, brought near 1 and perhaps shifted, under a random unary function."""
    draft, stream, unary = bench.draft, bench.stream, bench.unary
    if unary.size == 0:
        return end
    symbol = unary[below(stream, unary.size)]
    magnitude, shift = scalars.exp(normal(stream, 0.0, 0.8)), -uniform(stream)
    if symbol == LOG or symbol == SQRT:
        shift = scalars.exp(normal(stream, -0.5, 1.5))
    elif uniform(stream) < 0.5:
        magnitude = -magnitude
    end = _resize(bench, end, magnitude, uniform(stream) < 0.3)
    if uniform(stream) < 0.35:
        end = _combine(draft, end, ADD, shift * magnitude)
    return _push(draft, end, symbol, 0.0)


@inner
def _function_from(forest: Forest, node: int, root: int) -> int:
    """Return the first function from `node` on, or the root if that is a leaf."""
    while node < root and forest.symbols[node] >= CONSTANT:
        node += 1
    return node


@inner
def _push_material(bench: Bench, forest: Forest, mate: int, end: int) -> int:
    draft, stream = bench.draft, bench.stream
    for part in range(1 + (uniform(stream) < PAIR_CHANCE)):
        if uniform(stream) < MATE_CHANCE:
            node = _function_from(forest, mate - below(stream, forest.sizes[mate]), mate)
            end, bench.borrowed[0] = _push_copy(forest, node, draft, end), 1
        else:
            end = _push(draft, end, FIRST_VARIABLE + below(stream, bench.probe.shape[0]), 1.0)
        if part == 1:
            end = _push(draft, end, MUL if uniform(stream) < 0.6 else bench.quotient, 0.0)
    return _wrap(bench, end) if uniform(stream) < WRAP_CHANCE else end


@inner
def _extend(bench: Bench, edit: int, magnitude: float, forest: Forest, mate: int, end: int) -> int:
    """Join the last subtree, which has this magnitude, with new material."""
    draft, stream = bench.draft, bench.stream
    slight = normal(stream, 0.0, SLIGHT)
    if edit == ADD_INSIDE and uniform(stream) < 0.3:
        return _combine(draft, end, ADD, slight * magnitude)
    end = _push_material(bench, forest, mate, end)
    product = MUL if uniform(stream) < 0.6 else bench.quotient
    if edit == MULTIPLY:
        return _resize(bench, _push(draft, end, product, 0.0), magnitude, False)
    if edit != MODULATE:
        return _push(draft, _resize(bench, end, slight * magnitude, edit == ADD_INSIDE), ADD, 0.0)
    end = _resize(bench, end, slight, uniform(stream) < 0.7)
    if bench.modulator == EXP and uniform(stream) < 0.5:
        return _push(draft, _push(draft, end, EXP, 0.0), MUL, 0.0)
    return _push(draft, _combine(draft, end, ADD, 1.0), product, 0.0)


@inner
def _build(bench: Bench, edit: int, site: int, forest: Forest, mate: int, end: int) -> int:
    """Append the branch that is to replace the site. `mate` is the root of the second parent."""
    draft, stream = bench.draft, bench.stream
    magnitude, symbol = _magnitude(draft, site, bench.probe, bench.spans), draft.symbols[site]
    force = not bench.shape[GOVERNED, site] and uniform(stream) < 0.5 and edit != HOIST
    if edit <= MULTIPLY:
        return _extend(bench, edit, magnitude, forest, mate, _push_copy(draft, site, draft, end))
    if edit == HOIST:
        end = _push_copy(draft, site - 1 if uniform(stream) < 0.5 else first_child(draft, site), draft, end)
        if symbol == ADD and uniform(stream) < 0.5:
            return end
    elif edit == REPLACE:
        constant = uniform(stream) < 0.15
        end = _push(draft, end, CONSTANT, 1.0) if constant else _push_material(bench, forest, mate, end)
    elif edit == WRAP or FIRST_UNARY <= symbol < CONSTANT:
        end = _wrap(bench, _push_copy(draft, site - (edit != WRAP), draft, end))
    elif symbol >= CONSTANT:
        end = _push(draft, end, FIRST_VARIABLE + below(stream, bench.probe.shape[0]), 1.0)
    else:
        left, right = first_child(draft, site), site - 1
        if uniform(stream) < 0.3:
            left, right = right, left
        end = _push_copy(draft, right, draft, _push_copy(draft, left, draft, end))
        end = _push(draft, end, (ADD, MUL, bench.quotient)[below(stream, 3)], 0.0)
    return _resize(bench, end, magnitude, force)


@inner
def _inspect(draft: Forest, root: int, shape: Ints, lengths: Ints) -> tuple[int, int]:
    """Return the tree's length as users see it, and a term that needs a weight, or -1.

    One term needs none, since it can use the model's scale.
    """
    mark_terms(draft, root, shape)
    length, unscalable, needy = 0, 0, -1
    for node in range(root + 1):
        length += lengths[draft.symbols[node]]
        if shape[TERM, node] == node and not shape[SCALABLE, node]:
            needy = node if unscalable else -1
            unscalable += 1
    return length, needy


@kernel
def edit_trees(
    forest: Forest,
    parents: Ints,
    columns: Floats,
    lengths: Ints,
    limit: int,
    key: int,
    bench: Bench,
    children: Forest,
    made: Ints,
) -> None:
    """Make a child for each row of `parents`, pruned to `limit`. A symbol counts as its entry in `lengths`.

    `children` needs room for every child at the limit, and for one more draft. `made` gets a row for each.
    """
    draft, stream = bench.draft, bench.stream
    for child in range(parents.shape[0]):
        open_stream(stream, key, child)
        one, other = below(stream, columns.shape[1]), below(stream, columns.shape[1])
        for column in range(bench.probe.shape[0]):
            a, b = columns[column, one], columns[column, other]
            bench.probe[column, LOW], bench.probe[column, HIGH] = min(a, b), max(a, b)
        mate, at = forest.starts[parents[child, 1] + 1] - 1, children.starts[child]
        end = _push_copy(forest, forest.starts[parents[child, 0] + 1] - 1, draft, 0)
        made[child, FIRST_EDIT], bench.borrowed[0] = -1, 0
        edits = 1 + (uniform(stream) < SECOND_EDIT_CHANCE)
        while True:
            root = end - 1
            length, site = _inspect(draft, root, bench.shape, lengths)
            if length <= limit and site >= 0:
                end = _combine(draft, _push_copy(draft, site, draft, end), MUL, 1.0)
            elif length > limit or edits > 0:
                edit = HOIST if length > limit else MENU[below(stream, len(MENU))]
                edits -= 1
                site = root if edit == ADD_TERM else below(stream, end)
                if edit == HOIST:
                    site = _function_from(draft, site, root)
                    edit = HOIST if root > 0 else RELABEL
                if made[child, FIRST_EDIT] < 0:
                    made[child, FIRST_EDIT] = edit
                end = _build(bench, edit, site, forest, mate, end)
            else:
                break
            end = copy_nodes(children, at, graft(draft, root, site, draft, end - 1, children, at), draft, 0)
        children.starts[child + 1] = copy_nodes(draft, 0, end, children, at)
        made[child, LENGTH], made[child, BORROWED] = length, bench.borrowed[0]
