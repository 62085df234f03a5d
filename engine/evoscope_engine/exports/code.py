"""Translate a tree into another language, keeping its operations and their order."""

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.text import ATOM, Piece, infix
from evoscope_engine.formulas.tree import Tree, fold, rebuilt, unfolded
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import FUNCTIONS, function_named


@dataclass(frozen=True)
class Language:
    """`calls` holds a `str.format` template per function; an empty one means an operator's sign."""

    number: Callable[[float], str]
    calls: Mapping[str, str]
    # An operand longer than this becomes a step of its own, which also bounds the nesting of brackets.
    longest_operand: int = 50


def spellings(form: str) -> dict[str, str]:
    """Return the built-in functions' templates for one of the fields of `Spellings`."""
    return {name: getattr(function.spellings, form) for name, function in FUNCTIONS.items()}


def translate(
    tree: Tree,
    language: Language,
    inputs: Mapping[str, str],
    step_name: Callable[[int], str] = "step{}".format,
) -> tuple[dict[str, str], str]:
    """Return named intermediate steps and the final expression. `inputs` maps names to the code for them."""
    steps: dict[str, str] = {}

    def constant(value: float) -> Piece:
        return Piece.number(language.number(value))

    def variable(name: str, weight: float) -> Piece:
        operand = Piece(inputs[name], ATOM)
        if weight == 1:
            return operand
        return operation("mul", constant(weight), operand)

    def short(operand: Piece, repeated: bool) -> Piece:
        if re.fullmatch(r"[-+.\w]+", operand.text) or not (
            repeated or len(operand.text) > language.longest_operand
        ):
            return operand
        step = step_name(len(steps) + 1)
        steps[step] = operand.text
        return Piece(step, ATOM)

    def operation(name: str, *operands: Piece) -> Piece:
        if (function := function_named(name)).body is not None:
            named = dict(zip("ab", [short(operand, True) for operand in operands], strict=False))
            body = constants_folded(unfolded(function, {"a": 1.0}, {"b": 1.0}))
            return fold(body, constant, lambda argument, _: named[argument], operation)
        template = language.calls[name]
        shortened = [short(each, template.count(f"{{{place}}}") > 1) for place, each in enumerate(operands)]
        if template:
            return Piece(template.format(*(operand.text for operand in shortened)), ATOM)
        return infix(name, *shortened)

    expression = fold(constants_folded(tree), constant, variable, operation)
    return steps, expression.text


def constants_folded(tree: Tree) -> Tree:
    """Compute whatever has no input in it, even to NaN: many languages raise an error for 1/0."""

    def function(name: str, *children: Tree) -> Tree:
        node = [name, *children]
        known = all(isinstance(child, float) for child in children)
        return float(evaluate_tree(node, {})[0]) if known else node

    return rebuilt(tree, function=function)


def literal(value: float, infinity: str, nan: str, finite: Callable[[float], str] = repr) -> str:
    if math.isfinite(value):
        return finite(value)
    return nan if math.isnan(value) else "-" * (value < 0) + infinity


def numeric_inputs(model: Model) -> list[str]:
    """With the model's constants, these are its tree's variables."""
    categories = model.categories
    return [name for name in model.inputs if name not in categories]


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """Give each input a distinct ASCII identifier. The prefix keeps it clear of keywords and macros."""
    taken: dict[str, str] = {}
    for name in names:
        words = re.findall(r"[A-Za-z0-9]+", unicodedata.normalize("NFKD", name))
        stem = "in_" + ("_".join(words)[:24].rstrip("_") or "column")
        candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        taken[next(candidate for candidate in candidates if candidate not in taken)] = name
    return {name: identifier for identifier, name in taken.items()}
