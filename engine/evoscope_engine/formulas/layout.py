"""Lay a tree out as mathematics: brackets, signs, fractions and the places where a line may break.

A `Notation` supplies the markup, so MathML and LaTeX show the same formula. Nothing is reordered or
evaluated, which keeps the time proportional to the size of the result.
"""

import math
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace

from evoscope_engine.formulas.numbers import number_text
from evoscope_engine.formulas.text import ATOM, POWER, PRODUCT, SHOWN_CALLS, SUM, name_text, visible
from evoscope_engine.formulas.tree import Tree, fold

# In characters, about what fits on a phone. Anything wider is set on the line, where it can break.
UNBROKEN_WIDTH = 32
_NUMBERED_NAME = re.compile(r"([A-Za-z])([0-9]+)")
_CALL_NAMES = {function: shown for shown, function in SHOWN_CALLS.items()}


@dataclass(frozen=True)
class Notation:
    """Markup, mostly as templates for `str.format`."""

    # Escapes and marks up a name, or part of a long one.
    name: Callable[[str], str]
    subscript: str
    number: str
    function: Callable[[str], str]
    fraction: str
    power: str
    root: str
    bars: str
    tall_brackets: str
    # + - × · / , ( ) π and "negative"; these brackets do not stretch, so they may be on different lines.
    signs: dict[str, str]


@dataclass(frozen=True)
class _Piece:
    """Unbreakable runs of markup. A leading minus is held apart, so that a sum can make it its operator."""

    runs: tuple[str, ...]
    width: int
    binding: int = ATOM
    negative: bool = False
    slashed: bool = False
    tall: bool = False

    @property
    def markup(self) -> str:
        return "".join(self.runs)


def _shown_name(name: str) -> str:
    return visible(name if name_text(name) == name else f"“{name}”")


def lay_out(tree: Tree, notation: Notation) -> tuple[str, ...]:
    """Return the formula as runs of markup, between which a line may break."""
    setter = _Setter(notation)
    return setter.signed(fold(tree, setter.constant, setter.variable, setter.function)).runs


def _wrapped(before: str, piece: _Piece, after: str = "") -> tuple[str, ...]:
    runs = [before + piece.runs[0], *piece.runs[1:]]
    return (*runs[:-1], runs[-1] + after)


class _Setter:
    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self.signs = notation.signs
        self.one = self.constant(1.0)

    def constant(self, value: float) -> _Piece:
        if abs(value) == math.pi:
            return _Piece((self.signs["π"],), 1, ATOM, value < 0)
        text = number_text(abs(value))
        significant = text.replace(".", "").strip("0")
        if "e" not in text and abs(value) >= 1e6 and len(text) - len(significant) > 3:
            text = f"{abs(value):.{len(significant) - 1}e}"
        mantissa, _, exponent = text.partition("e")
        markup = self.notation.number.format(mantissa)
        if not exponent:
            return _Piece((markup,), len(text), ATOM, value < 0)
        power = self.notation.power.format(
            self.notation.number.format("10"), self.signed(self.constant(float(exponent))).markup
        )
        return _Piece((markup + self.signs["×"] + power,), len(text) + 3, PRODUCT, value < 0)

    def variable(self, name: str, weight: float) -> _Piece:
        if numbered := _NUMBERED_NAME.fullmatch(name):
            runs = [self.notation.subscript.format(*numbered.groups())]
        else:
            parts = textwrap.wrap(_shown_name(name), UNBROKEN_WIDTH, drop_whitespace=False)
            runs = [self.notation.name(part) for part in parts]
        return self.product(self.constant(weight), _Piece(tuple(runs), len(name)))

    def function(self, name: str, *arguments: _Piece) -> _Piece:
        piece = self.applied(name, *arguments)
        return replace(piece, tall=any(part.tall for part in (piece, *arguments)))

    def applied(self, name: str, *arguments: _Piece) -> _Piece:
        left, right = arguments[0], arguments[-1]
        short = max(left.width, right.width) <= UNBROKEN_WIDTH
        match name:
            case "add" | "sub":
                term = self.bracketed(right) if name == "sub" and right.binding == SUM else right
                sign = "-" if term.negative != (name == "sub") else "+"
                return self.joined(left, sign, term, SUM)
            case "mul":
                return self.product(left, right)
            case "div" if short:
                # A minus belongs to the whole operand, unless that is a sum.
                above, below = (self.signed(part) if part.binding == SUM else part for part in arguments)
                markup = self.notation.fraction.format(above.markup, below.markup)
                width = max(above.width, below.width) + 1
                return _Piece((markup,), width, POWER, above.negative != below.negative, tall=True)
            case "div":
                divisor = self.bracketed(right) if right.negative else self.at_least(right, POWER)
                return replace(self.joined(self.at_least(left, PRODUCT), "/", divisor, PRODUCT), slashed=True)
            case "neg":
                return self.product(self.constant(-1.0), left)
            case "inv":
                return self.applied("div", self.one, left)
            case "square":
                return self.power(left, self.constant(2.0))
            case "pow" if right.width <= UNBROKEN_WIDTH:
                return self.power(left, right)
            case "sqrt" | "abs" if short:
                template = self.notation.root if name == "sqrt" else self.notation.bars
                return _Piece((template.format(self.signed(left).markup),), left.width + 2)
        inside = self.joined(left, ",", self.signed(right), SUM) if len(arguments) == 2 else left
        shown = _CALL_NAMES.get(name, name)
        call = self.bracketed(inside)
        return _Piece(_wrapped(self.notation.function(shown), call), call.width + len(shown))

    def product(self, left: _Piece, right: _Piece) -> _Piece:
        # Readers disagree on what a / b · c means.
        left = self.bracketed(left) if left.slashed else self.at_least(left, PRODUCT)
        right = self.at_least(right, PRODUCT)
        unsigned = right if left.runs == self.one.runs else self.joined(left, "·", right, PRODUCT)
        return replace(unsigned, negative=left.negative != right.negative, slashed=right.slashed)

    def power(self, base: _Piece, exponent: _Piece) -> _Piece:
        raised = self.signed(exponent).markup
        width = base.width + exponent.width + 2
        if base.width > UNBROKEN_WIDTH:
            closing = self.notation.power.format(self.signs[")"], raised)
            return _Piece(_wrapped(self.signs["("], self.signed(base), closing), width, POWER)
        base = self.bracketed(base) if base.negative else self.at_least(base, ATOM)
        return _Piece((self.notation.power.format(base.markup, raised),), width, POWER)

    def joined(self, left: _Piece, sign: str, right: _Piece, binding: int) -> _Piece:
        """Put a sign between two pieces. The result keeps the left one's minus and drops the right one's."""
        runs, width = left.runs + _wrapped(self.signs[sign], right), left.width + right.width + 2
        whole = binding == PRODUCT and width <= UNBROKEN_WIDTH
        return _Piece(
            ("".join(runs),) if whole else runs, width, binding, left.negative, tall=left.tall or right.tall
        )

    def signed(self, piece: _Piece) -> _Piece:
        if not piece.negative:
            return piece
        return _Piece(_wrapped(self.signs["negative"], piece), piece.width + 1, SUM, tall=piece.tall)

    def at_least(self, piece: _Piece, binding: int) -> _Piece:
        return piece if piece.binding >= binding else self.bracketed(piece)

    def bracketed(self, piece: _Piece) -> _Piece:
        piece = self.signed(piece)
        if piece.width <= UNBROKEN_WIDTH:
            template = self.notation.tall_brackets if piece.tall else self.signs["("] + "{}" + self.signs[")"]
            return _Piece((template.format(piece.markup),), piece.width + 2)
        return _Piece(_wrapped(self.signs["("], piece, self.signs[")"]), piece.width + 2)
