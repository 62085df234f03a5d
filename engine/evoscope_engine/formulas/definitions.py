"""Functions that a formula defines, and how they travel with the trees that use them."""

import hashlib
from collections.abc import Mapping
from typing import Any

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.parser import is_spelling, parse_formula
from evoscope_engine.formulas.text import BARE_NAME, formula_text
from evoscope_engine.formulas.tree import MAX_DEPTH, Tree, fold, tree_functions, tree_inputs, unfolded
from evoscope_engine.primitives.expressions import Expression, substituted
from evoscope_engine.primitives.functions import (
    FUNCTIONS,
    RECALLED,
    Function,
    defined_by,
    function_named,
    is_function,
)
from evoscope_engine.registry import Plugin

# Derivatives of so many nodes fit the kernels' registers.
MAX_BODY_NODES = 60
# Derivatives use these names for operations of their own.
_RESERVED = {"constant", "quotient", "less"}


def define_function(name: str, formula: str, origin: Plugin | None = None) -> Function:
    """Register a function of a, or of a and b. It may use any function that is registered already."""
    _check_name(name)
    if not isinstance(formula, str):
        raise InputError(f'The function {name} needs a formula as text, such as "a / (1 + abs(a))".')
    try:
        function = _from_formula(formula)
    except InputError as error:
        raise InputError(f"In the function {name}: {error}") from None
    return FUNCTIONS.add(name, function, origin)


def formula_of(function: Function) -> str:
    """Return the formula that defines a function, in built-in functions only."""
    return formula_text(unfolded(function, {"a": 1.0}, {"b": 1.0}))


def definitions_of(tree: Tree) -> dict[str, str]:
    """Return what `with_definitions` needs to read a tree in a process without the plug-ins."""
    functions = {name: function_named(name) for name in sorted(tree_functions(tree))}
    return {name: formula_of(function) for name, function in functions.items() if function.body is not None}


def with_definitions(tree: Any, definitions: Mapping[str, str]) -> Any:
    """Make a stored tree mean what it meant, before `check_tree`. See `recall` for the names that it gets."""
    names = {name: recall(name, _from_formula(formula)) for name, formula in definitions.items()}

    def renamed(node: Any, level: int) -> Any:
        if not isinstance(node, list) or not node or not isinstance(node[0], str) or level > MAX_DEPTH:
            return node
        return [names.get(node[0], node[0]), *(renamed(child, level + 1) for child in node[1:])]

    return tree if all(old == new for old, new in names.items()) else renamed(tree, 1)


def recall_formula(name: str, formula: str) -> str:
    return recall(name, _from_formula(formula))


def recall(name: str, function: Function) -> str:
    """Return a name that stands for this function here: its own, unless that now means another."""
    if is_function(name) and function_named(name).body != function.body:
        name += "_" + hashlib.sha256(repr(function.body).encode()).hexdigest()[:6]
    if not is_function(name):
        _check_name(name)
        RECALLED[name] = function
    return name


def _check_name(name: str) -> None:
    if not (isinstance(name, str) and name.isascii() and BARE_NAME.fullmatch(name)):
        raise InputError(f"Bad function name {name!r}: use a letter, then letters, digits or _.")
    if name in _RESERVED or is_spelling(name):
        raise InputError(f"The name {name} has a meaning in formulas already.")


def _from_formula(formula: str) -> Function:
    tree = parse_formula(formula, ("a", "b"))
    arguments = tree_inputs(tree)
    if not arguments:
        raise InputError("The formula must use its argument a.")
    body = _body(tree)
    # Written out and read back, a body takes the one form in which it is stored and compared.
    arity = 2 if "b" in arguments else 1
    return defined_by(_body(parse_formula(formula_of(defined_by(body, arity)), ("a", "b"))), arity)


def _body(tree: Tree) -> Expression:
    def function(name: str, *operands: Expression) -> Expression:
        inner = function_named(name).body
        body = (
            (name, *operands) if inner is None else substituted(inner, {"a": operands[0], "b": operands[-1]})
        )
        if _size(body) > MAX_BODY_NODES:
            raise InputError(f"Written out in built-in functions, it may have {MAX_BODY_NODES} nodes.")
        return body

    return fold(tree, float, lambda name, weight: name if weight == 1 else ("mul", weight, name), function)


def _size(body: Expression) -> int:
    return 1 + sum(map(_size, body[1:])) if isinstance(body, tuple) else 1
