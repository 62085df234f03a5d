"""A tree as a line of text that the parser reads back to the same values, bit for bit."""

import math
import re
from dataclasses import dataclass

from evoscope_engine.formulas.numbers import number_text, rounded
from evoscope_engine.formulas.tree import Ranges, Tree, fold, tree_inputs
from evoscope_engine.primitives.functions import FUNCTIONS

SUM, PRODUCT, POWER, ATOM = range(4)
BARE_NAME = re.compile(r"[^\W\d]\w*")
# Typeset formulas call these functions by other names, which can be typed too.
SHOWN_CALLS = {"ln": "log", "plog": "protected_log", "pdiv": "protected_div"}
_LOOKS_RESERVED = {*FUNCTIONS, "ln", "pi", "π"}


@dataclass(frozen=True)
class Piece:
    """Part of a formula's text, and how tightly its outermost operator binds."""

    text: str
    binding: int

    @classmethod
    def number(cls, text: str) -> "Piece":
        return cls(text, PRODUCT if text.startswith("-") else ATOM)

    def at_least(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def name_text(name: str) -> str:
    """Write a column's name as a formula must: bare if it is a plain word, otherwise in double quotes."""
    if BARE_NAME.fullmatch(name) and name not in _LOOKS_RESERVED:
        return name
    return '"' + name.replace('"', '""') + '"'


def visible(text: str) -> str:
    """Spell out the characters that are invisible or that reorder text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def formula_text(tree: Tree, digits: int | None = None, ranges: Ranges | None = None) -> str:
    """Write a tree in full precision or, given `digits`, rounded for display as `rounded` does."""
    # A column called pi would be read in place of the constant.
    constant = _digits if "pi" in tree_inputs(tree) else _constant

    def variable(name: str, weight: float) -> Piece:
        bare = Piece(name_text(name), ATOM)
        return bare if weight == 1 else _function("mul", constant(weight), bare)

    return fold(tree if digits is None else rounded(tree, digits, ranges), constant, variable, _function).text


def infix(name: str, left: Piece, right: Piece) -> Piece:
    """Write add, sub, mul or div. Floating point does not regroup, so a right operand keeps its brackets."""
    if name in {"mul", "div"}:
        return Piece(
            left.at_least(PRODUCT) + ("*" if name == "mul" else "/") + right.at_least(POWER), PRODUCT
        )
    term = right.at_least(PRODUCT)
    sign = "-" if term.startswith("-") != (name == "sub") else "+"
    return Piece(f"{left.text} {sign} {term.removeprefix('-')}", SUM)


def _digits(value: float) -> Piece:
    return Piece.number(number_text(value))


def _constant(value: float) -> Piece:
    return Piece.number("-" * (value < 0) + "pi") if abs(value) == math.pi else _digits(value)


def _function(name: str, *arguments: Piece) -> Piece:
    left, right = arguments[0], arguments[-1]
    match name:
        case "mul" if left.text == "-1":
            return Piece(f"-{right.at_least(POWER)}", PRODUCT)
        case "add" | "sub" | "mul" | "div":
            return infix(name, left, right)
        case "neg":
            return _function("mul", _constant(-1.0), left)
        case "inv":
            return infix("div", _constant(1.0), left)
        case "square":
            return Piece(f"{left.at_least(ATOM)}^2", POWER)
        case "pow":
            return Piece(f"{left.at_least(ATOM)}^{right.at_least(ATOM)}", POWER)
    return Piece(f"{name}({', '.join(argument.text for argument in arguments)})", ATOM)
