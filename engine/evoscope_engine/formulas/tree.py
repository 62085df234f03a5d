"""JSON trees: a constant is a number, a variable `{"name": weight}`, a function `["name", child, ...]`."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

from evoscope_engine.errors import InputError
from evoscope_engine.primitives.expressions import interpret
from evoscope_engine.primitives.functions import FUNCTIONS, Function, function_named, is_function

Tree: TypeAlias = float | dict[str, float] | list[Any]
Ranges: TypeAlias = Mapping[str, tuple[float, float]]
T = TypeVar("T")

MAX_NODES = 10_000
# Keeps recursion over a checked tree, ours and that of JSON libraries, well inside their limits.
MAX_DEPTH = 200


def subtrees(tree: Tree) -> Iterator[Tree]:
    """Yield every node, parents first and left to right."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, list):
            waiting.extend(node[:0:-1])


def variable_parts(variable: dict[str, float]) -> tuple[str, float]:
    ((name, weight),) = variable.items()
    return name, float(weight)


def fold(
    tree: Tree,
    constant: Callable[[float], T],
    variable: Callable[[str, float], T],
    function: Callable[..., T],
) -> T:
    """Reduce a tree from its leaves, left to right; `function` gets a name and its children's results."""
    results: list[T] = []
    waiting: list[Tree | str] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += [node[0], *node[:0:-1]]
        elif isinstance(node, str):
            arity = function_named(node).arity
            results[-arity:] = [function(node, *results[-arity:])]
        elif isinstance(node, dict):
            results.append(variable(*variable_parts(node)))
        else:
            results.append(constant(float(node)))
    return results[0]


def rebuilt(
    tree: Tree,
    constant: Callable[[float], Tree] = float,
    variable: Callable[[str, float], Tree] = lambda name, weight: {name: weight},
    function: Callable[..., Tree] = lambda *node: list(node),
) -> Tree:
    """Fold a tree into a new one, copying the kinds of node for which no rule is given."""
    return fold(tree, constant, variable, function)


def unfolded(function: Function, *children: Tree) -> Tree:
    """Write out a function that a formula defines. The result shares the children, and copies none."""
    assert function.body is not None
    return interpret(function.body, {"a": children[0], "b": children[-1]}, float, lambda *node: list(node))


def tree_size(tree: Tree) -> int:
    return sum(1 for _ in subtrees(tree))


def tree_depth(tree: Tree) -> int:
    """Count levels; a lone leaf has one."""
    return fold(tree, lambda _: 1, lambda *_: 1, lambda _, *depths: 1 + max(depths))


def tree_inputs(tree: Tree) -> tuple[str, ...]:
    """Return the names that a tree uses, in order of first appearance."""
    return tuple(dict.fromkeys(name for node in subtrees(tree) if isinstance(node, dict) for name in node))


def tree_functions(tree: Tree) -> set[str]:
    return {node[0] for node in subtrees(tree) if isinstance(node, list)}


def built_in_functions(tree: Tree) -> set[str]:
    """Return the functions that a tree comes to, once those that formulas define are written out."""
    functions = {name: function_named(name) for name in tree_functions(tree)}
    return set().union(
        *(
            {name} if each.body is None else tree_functions(unfolded(each, 1.0))
            for name, each in functions.items()
        )
    )


def tree_numbers(tree: Tree) -> list[float]:
    """Return each leaf's constant or weight, from left to right."""
    leaves = (node for node in subtrees(tree) if not isinstance(node, list))
    return [variable_parts(leaf)[1] if isinstance(leaf, dict) else float(leaf) for leaf in leaves]


def with_numbers(tree: Tree, numbers: Iterable[float]) -> Tree:
    """Return a copy with other numbers, given in the order of `tree_numbers`."""
    supply = iter(numbers)
    return rebuilt(tree, lambda _: next(supply), lambda name, _: {name: next(supply)})


def check_tree(tree: Any, inputs: Collection[str] | None = None) -> Tree:
    """Return a tree from outside with all its numbers as floats, or refuse it with the reason."""
    waiting = [(tree, 1)]
    size = 0
    while waiting:
        node, depth = waiting.pop()
        size += 1
        if size > MAX_NODES or depth > MAX_DEPTH:
            raise InputError(f"A tree may have at most {MAX_NODES:,} nodes and {MAX_DEPTH} levels.", "tree")
        if isinstance(node, list):
            _check_function(node)
            waiting += [(child, depth + 1) for child in node[1:]]
        elif isinstance(node, dict):
            _check_variable(node, inputs)
        else:
            _check_number(node)
    return rebuilt(tree)


def _check_function(node: list[Any]) -> None:
    if not node or not isinstance(node[0], str) or not is_function(node[0]):
        found = f", not {node[0][:40]!r}" if node and isinstance(node[0], str) else ""
        raise InputError(f"A function node starts with one of {', '.join(FUNCTIONS)}{found}.", "tree")
    arity = function_named(node[0]).arity
    if len(node) - 1 != arity:
        raise InputError(f"{node[0]} takes {arity} argument(s), not {len(node) - 1}.", "tree")


def _check_variable(node: dict[Any, Any], inputs: Collection[str] | None) -> None:
    if len(node) != 1 or not isinstance(name := next(iter(node)), str):
        raise InputError('A variable is one name with its weight, such as {"x1": 2.0}.', "tree")
    if inputs is not None and name not in inputs:
        raise InputError(f"The tree uses {name!r}, which is not an input.", "tree")
    _check_number(node[name])


def _check_number(value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= sys.float_info.max:
        raise InputError("Constants and weights in a tree must be finite numbers.", "tree")
