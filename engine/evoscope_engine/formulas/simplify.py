"""Shorten a tree without changing its values beyond rounding, and without hiding where it is undefined.

Every subtree is read as a constant plus weighted terms. That folds constants, merges like terms and moves
scale factors into variables' weights. Nothing cancels across a division, and `exp` never undoes `log`.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.tree import (
    MAX_DEPTH,
    Tree,
    fold,
    tree_depth,
    tree_functions,
    tree_size,
    variable_parts,
)
from evoscope_engine.primitives.functions import NEAR_ZERO

# Functions that give a finite result for any moderate argument: only these may be dropped as "0 times".
_TOTAL = {"add", "sub", "mul", "sin", "cos", "tanh", "square", "abs", "protected_div", "protected_log"}
# Moving a factor beyond this (or its reciprocal) could push an intermediate value out of float64.
_LARGEST_FACTOR = 1e100
# An input shifted by this many of its own units, such as a timestamp, keeps its brackets at any weight.
_LARGE_SHIFT = 1e4


class _Unsafe(Exception):
    """Regrouping could change this tree's values."""


@dataclass(frozen=True)
class _Term:
    factor: float
    tree: Tree
    # Set when the tree is a difference such as t - 1.7e9. That is exact, but 3*t - 5.1e9 would not be.
    sealed: "_Sum | None" = None


@dataclass(frozen=True)
class _Sum:
    constant: float = 0.0
    terms: dict[str, _Term] = field(default_factory=dict)


def simplify(tree: Tree) -> Tree:
    """Return an equivalent tree that is no larger."""
    try:
        simpler = _tree(fold(tree, _Sum, lambda name, weight: _single(weight, {name: 1.0}), _apply))
    except _Unsafe:
        return tree
    return simpler if tree_size(simpler) <= tree_size(tree) and tree_depth(simpler) <= MAX_DEPTH else tree


def _apply(name: str, *arguments: _Sum) -> _Sum:
    left, right = arguments[0], arguments[-1]
    if not left.terms and not right.terms:
        node: Tree = [name, *(argument.constant for argument in arguments)]
        value = float(evaluate_tree(node, {})[0])
        if not math.isfinite(value):
            raise _Unsafe
        return _Sum(value)
    match name:
        case "add" | "sub":
            return _sealed(_added(left, right if name == "add" else _scaled(right, -1.0)))
        case "mul" if not left.terms:
            return _scaled(right, left.constant)
        case "mul" if not right.terms:
            return _scaled(left, right.constant)
        case "mul":
            return _product(_as_term(left), _as_term(right))
        case "protected_div" if not right.terms and abs(right.constant) < NEAR_ZERO:
            return _added(_scaled(left, 0.0), _Sum(1.0))
        case "div" | "protected_div" if not right.terms:
            return _scaled(left, _reciprocal(right.constant))
        case "div":
            above, below = _as_term(left), _as_term(right)
            return _single(_times(above.factor, _reciprocal(below.factor)), ["div", above.tree, below.tree])
        case "square":
            return _product(_as_term(left), _as_term(left))
        case "abs":
            term = _as_term(left)
            never_negative = isinstance(term.tree, list) and term.tree[0] in {"abs", "square", "exp", "sqrt"}
            return _single(abs(term.factor), term.tree if never_negative else ["abs", term.tree])
        case "pow" if right == _Sum(1.0):
            return left
    return _single(1.0, [name, *map(_tree, arguments)])


def _times(left: float, right: float) -> float:
    if left and right and not 1 / _LARGEST_FACTOR < abs(left * right) < _LARGEST_FACTOR:
        raise _Unsafe
    return left * right


def _reciprocal(value: float) -> float:
    if value == 0:
        raise _Unsafe
    return 1 / value


def _single(factor: float, tree: Tree, sealed: _Sum | None = None) -> _Sum:
    return _collected(0.0, [_Term(factor, tree, sealed)])


def _collected(constant: float, terms: list[_Term]) -> _Sum:
    merged: dict[str, _Term] = {}
    for term in terms:
        tree = term.tree
        key = str(sorted(map(repr, tree)) if isinstance(tree, list) and tree[0] == "mul" else tree)
        earlier = merged.get(key)
        merged[key] = _Term(earlier.factor + term.factor, earlier.tree, term.sealed) if earlier else term
    numbers = [constant, *(term.factor for term in merged.values())]
    if len(merged) > MAX_DEPTH or not all(map(math.isfinite, numbers)):
        raise _Unsafe
    kept = {key: term for key, term in merged.items() if term.factor or tree_functions(term.tree) - _TOTAL}
    return _Sum(constant, kept)


def _scaled(total: _Sum, factor: float) -> _Sum:
    terms = [_Term(_times(term.factor, factor), term.tree, term.sealed) for term in total.terms.values()]
    return _collected(_times(total.constant, factor), terms)


def _added(left: _Sum, right: _Sum) -> _Sum:
    total = _collected(left.constant + right.constant, [*left.terms.values(), *right.terms.values()])
    for key, term in total.terms.items():
        rest = _Sum(total.constant, {other: kept for other, kept in total.terms.items() if other != key})
        if term.sealed and _opens_harmlessly(term.factor, term.sealed, rest):
            return _added(_scaled(term.sealed, term.factor), rest)
    return total


def _opens_harmlessly(factor: float, inner: _Sum, rest: _Sum) -> bool:
    """Say whether brackets can go: two constants add exactly, or the sum rounds at that scale anyway."""
    if not rest.terms and abs(factor) == 1:
        shift = factor * inner.constant
        return math.fsum([shift, rest.constant, -(shift + rest.constant)]) == 0
    return any(
        key in rest.terms and abs(rest.terms[key].factor) >= abs(factor * term.factor)
        for key, term in inner.terms.items()
    )


def _sealed(total: _Sum) -> _Sum:
    terms = list(total.terms.values())
    if len(terms) + bool(total.constant) != 2 or not all(isinstance(term.tree, dict) for term in terms):
        return total
    exact = all(abs(math.frexp(term.factor)[0]) == 0.5 for term in terms)
    if exact or abs(total.constant) > _LARGE_SHIFT * abs(terms[0].factor):
        return _single(1.0, _tree(total), total)
    return total


def _as_term(total: _Sum) -> _Term:
    if not total.terms:
        return _Term(total.constant, 1.0)
    if len(total.terms) == 1 and not total.constant:
        return next(iter(total.terms.values()))
    return _Term(1.0, _tree(total))


def _product(left: _Term, right: _Term) -> _Sum:
    factor = _times(left.factor, right.factor)
    if left.tree == right.tree:
        return _single(factor, ["square", left.tree])
    for one, other in ((left.tree, right.tree), (right.tree, left.tree)):
        if isinstance(other, list) and other[:2] == ["div", 1.0]:
            return _single(factor, ["div", one, other[2]])
    return _single(factor, ["mul", left.tree, right.tree])


def _absorbing(tree: Tree, factor: float) -> Tree | None:
    """Scale a tree through one of its own numbers, if one multiplies the whole of it."""
    if factor == 1:
        return tree
    if isinstance(tree, dict):
        name, weight = variable_parts(tree)
        return {name: _times(weight, factor)}
    if not isinstance(tree, list):
        return _times(tree, factor)
    for place in {"mul": (1, 2), "div": (1,)}.get(tree[0], ()):
        if (scaled := _absorbing(tree[place], factor)) is not None:
            return [*tree[:place], scaled, *tree[place + 1 :]]
    return None


def _weighted(tree: Tree, factor: float) -> Tree:
    absorbed = _absorbing(tree, factor)
    return ["mul", factor, tree] if absorbed is None else absorbed


def _chain(constant: float, terms: list[_Term]) -> Tree:
    terms = [*terms, _Term(constant, 1.0)] if constant or not terms else terms
    # Leading with a positive term saves a negation.
    first = next((place for place, term in enumerate(terms) if term.factor > 0), 0)
    tree = _weighted(terms[first].tree, terms[first].factor)
    for term in terms[:first] + terms[first + 1 :]:
        tree = ["sub" if term.factor < 0 else "add", tree, _weighted(term.tree, abs(term.factor))]
    return tree


def _tree(total: _Sum) -> Tree:
    """Write a sum out, with one shared factor in front if that takes fewer nodes."""
    terms = list(total.terms.values())
    plain = _chain(total.constant, terms)
    needing_a_node = Counter(abs(term.factor) for term in terms if _absorbing(term.tree, 2.0) is None)
    shared, count = needing_a_node.most_common(1)[0] if needing_a_node else (0.0, 0)
    if count < 2 or shared in {0, 1}:
        return plain
    inside = [_Term(math.copysign(1, term.factor), term.tree) for term in terms if abs(term.factor) == shared]
    outside = [term for term in terms if abs(term.factor) != shared]
    return min(plain, _chain(total.constant, [_Term(shared, _chain(0.0, inside)), *outside]), key=tree_size)
