"""Read a typed formula into a tree. The text is only ever matched against this grammar, never executed."""

import difflib
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.text import BARE_NAME, SHOWN_CALLS, name_text, visible
from evoscope_engine.formulas.tree import MAX_DEPTH, MAX_NODES, Tree, tree_depth, tree_size, variable_parts
from evoscope_engine.primitives.functions import FUNCTIONS

MAX_LENGTH = 50_000
FREE_CONSTANT = re.compile(r"c[0-9]+")

_RAISED = re.compile("⁻?[⁰¹²³⁴-⁹]+")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<sign>\*\*|[-+*/^(),−×·⋅÷√])"
    rf"|(?P<raised>{_RAISED.pattern})"
    rf"|(?P<name>{BARE_NAME.pattern})"
    r"""|(?P<quoted>"(?:[^"]|"")*+"|'(?:[^']|'')*+'|`(?:[^`]|``)*+`|“[^”]*+”)"""
    r"|(?P<space>\s+)"
)
_SPELLINGS = {"**": "^", "−": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/"}
_ALIASES = SHOWN_CALLS | {"arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_CONSTANTS = {"pi": math.pi, "π": math.pi}
# Sign -> function, how tightly it binds, and how tightly its right operand must bind.
_OPERATORS = {
    "+": ("add", 1, 2),
    "-": ("sub", 1, 2),
    "*": ("mul", 2, 3),
    "/": ("div", 2, 3),
    "^": ("pow", 3, 3),
}
_NEGATED_BINDING = 3
_SIGN_FUNCTIONS = {function for function, _, _ in _OPERATORS.values()}


class FormulaError(InputError):
    """A mistake in a formula. `position` indexes the text from 0; the message counts from 1."""

    def __init__(self, message: str, field: str | None = "formula", position: int = 0) -> None:
        super().__init__(message, field)
        self.position = position


@dataclass(frozen=True)
class _Token:
    kind: str  # "number", "name", "quoted", "end", or the sign itself
    text: str
    position: int


def parse_formula(
    text: str, inputs: Collection[str], *, free_constants: bool = False, target: str | None = None
) -> Tree:
    """Read a formula over `inputs`, which may start with `target` and an equals sign.

    With `free_constants`, other names like c1 pass as variables too.
    """
    if len(text) > MAX_LENGTH:
        raise _error(f"The formula passes the limit of {MAX_LENGTH:,} characters", MAX_LENGTH)
    if target and (left := re.match(rf"\s*[\"'`“]?{re.escape(target)}[\"'`”]?\s*[=≈]", text)):
        # Spaces keep the positions that errors name.
        text = " " * left.end() + text[left.end() :]
    if not text.strip():
        raise FormulaError("The formula is empty.")
    inputs = dict.fromkeys(inputs)
    try:
        tree = _Parser(text, inputs, free_constants).whole()
    except FormulaError:
        # Only now, so that no column's name changes what a valid formula means.
        if not (unquoted := _unquoted_names(text, inputs)):
            raise
        tree = _Parser(text, inputs, free_constants, unquoted).whole()
    if tree_size(tree) > MAX_NODES or tree_depth(tree) > MAX_DEPTH:
        raise FormulaError(
            f"The formula passes the limit of {MAX_NODES:,} nodes or {MAX_DEPTH} levels. "
            "Each term of a long sum adds a level: group the terms in brackets."
        )
    return tree


def is_spelling(word: str) -> bool:
    """Say whether formulas use this word for a constant, or as a second name of a function."""
    return word in _ALIASES or word in _CONSTANTS


def _unquoted_names(text: str, inputs: Collection[str]) -> re.Pattern[str] | None:
    """Match the columns' names that were typed without quotes, unless one also reads as a formula."""
    squeezed = "".join(text.split())
    typed = [name for name in inputs if name.strip() and "".join(name.split()) in squeezed]
    typed = sorted((name for name in typed if not _is_formula(name, inputs)), key=len, reverse=True)
    # The longest name wins, its spaces may differ, and none ends in the middle of a word.
    choices = [
        r"\s*".join(map(re.escape, name.split())) + r"(?![^\W⁰¹²³⁴-⁹])" * name[-1].isalnum() for name in typed
    ]
    return re.compile("|".join(choices)) if choices else None


def _is_formula(text: str, inputs: Collection[str]) -> bool:
    try:
        _Parser(text, inputs, False, advising=False).whole()
    except FormulaError:
        return False
    return True


def _error(problem: str, position: int, advice: str = "") -> FormulaError:
    return FormulaError(f"{problem} at position {position + 1}. {advice}".strip(), position=position)


def _tokens(text: str, inputs: Collection[str], unquoted: re.Pattern[str] | None) -> Iterator[_Token]:
    position = 0
    while position < len(text):
        if unquoted and (column := unquoted.match(text, position)):
            yield _Token("quoted", column.group(), position)
            position = column.end()
            continue
        found = _TOKEN.match(text, position)
        if found is None and text[position] in "\"'`“":
            raise _error("A quote that is never closed", position)
        if found is None:
            advice = "Write only the right-hand side." if text[position] == "=" else ""
            yield _Token("stray", text[position], position)
            raise _error(f"Unexpected {text[position]!r}", position, advice)
        word = found.group()
        if found.lastgroup == "name" and word not in inputs:
            # To a regular expression, x² is one word.
            word = _RAISED.split(word)[0]
        if found.lastgroup == "raised":
            yield _Token("^", word, position)
            yield _Token("number", unicodedata.normalize("NFKC", word).replace("−", "-"), position)
        elif found.lastgroup == "sign":
            yield _Token(_SPELLINGS.get(word, word), word, position)
        elif found.lastgroup == "quoted":
            yield _Token("quoted", word[1:-1].replace(word[0] * 2, word[0]), position)
        elif found.lastgroup != "space":
            yield _Token(str(found.lastgroup), word, position)
        position += len(word)
    yield _Token("end", "", len(text))


def _suggestion(word: str, known: Collection[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:100].lower(), by_lower, n=1, cutoff=0.5)
    return by_lower[close[0]] if close else None


def _look(name: str) -> str:
    """Return what names that look alike on a page have in common, such as x₁ and x1, or µ and μ."""
    return unicodedata.normalize("NFKC", visible("".join(name.split())))


def _negated(tree: Tree) -> Tree:
    if isinstance(tree, dict):
        return {name: -weight for name, weight in tree.items()}
    return ["mul", -1.0, tree] if isinstance(tree, list) else -tree


def combined(function: str, *operands: Tree) -> Tree:
    """Make a function node, or the shorter form of a square or a weighted variable."""
    left, right = operands[0], operands[-1]
    if function == "pow" and right == 2:
        return ["square", left]
    if function == "mul" and isinstance(left, float) and isinstance(right, dict):
        name, weight = variable_parts(right)
        if weight == 1:
            return {name: left}
    return [function, *operands]


class _Parser:
    """Precedence climbing, with one token of look-ahead."""

    def __init__(
        self,
        text: str,
        inputs: Collection[str],
        free_constants: bool,
        unquoted: re.Pattern[str] | None = None,
        advising: bool = True,
    ) -> None:
        self.text = text
        self.inputs = inputs
        self.advising = advising
        self.free_constants = free_constants
        self.tokens = _tokens(text, inputs, unquoted)
        self.next = next(self.tokens)

    def whole(self) -> Tree:
        tree = self.expression(0, 1)
        self.close("end")
        return tree

    def take(self) -> _Token:
        token = self.next
        self.next = next(self.tokens, token)
        return token

    def expression(self, binding: int, level: int) -> Tree:
        # `level` counts the calls in progress. One level of a tree, as in "a - (", can take three.
        if level > 3 * MAX_DEPTH + 3:
            raise _error("The formula is nested too deeply", self.next.position)
        tree = self.operand(level + 1)
        while self.next.kind in _OPERATORS and _OPERATORS[self.next.kind][1] >= binding:
            function, _, right_binding = _OPERATORS[self.take().kind]
            tree = combined(function, tree, self.expression(right_binding, level + 1))
        return tree

    def operand(self, level: int) -> Tree:
        token = self.take()
        match token.kind:
            case "number":
                return self.number(token)
            case "name" if self.next.kind == "(":
                return self.call(token, level + 1)
            case "name" | "quoted":
                return self.name(token)
            case "-" | "+":
                inner = self.expression(_NEGATED_BINDING, level + 1)
                return _negated(inner) if token.kind == "-" else inner
            case "√":
                return ["sqrt", self.expression(_NEGATED_BINDING, level + 1)]
            case "(":
                inner = self.expression(0, level + 1)
                self.close(")", token)
                return inner
            case "end":
                raise _error("The formula ends too early", token.position, "A number or a name must follow.")
        raise _error(f"Unexpected {token.text!r}", token.position, "A number or a name belongs here.")

    def close(self, kind: str, opening: _Token | None = None) -> None:
        token = self.take()
        if token.kind == kind:
            return
        if token.kind == "end" and opening:
            raise _error("A bracket that is never closed", opening.position)
        advice = {")": "No bracket is open.", ",": "The decimal mark is a point."}.get(
            token.kind, self.quoting_advice(token) or "Is an operator such as * missing before it?"
        )
        raise _error(f"Unexpected {token.text[:40]!r}", token.position, advice)

    def number(self, token: _Token) -> float:
        value = float(token.text)
        if math.isinf(value) or (value == 0 and token.text.lower().partition("e")[0].strip("0.")):
            raise _error("A number outside the range of float64", token.position)
        return value

    def call(self, token: _Token, level: int) -> Tree:
        function = _ALIASES.get(token.text, token.text)
        if function not in FUNCTIONS:
            raise _error(f"Unknown function {token.text[:40]!r}", token.position, self.function_advice(token))
        opening = self.take()
        arguments = [self.expression(0, level + 1)]
        while self.next.kind == ",":
            self.take()
            arguments.append(self.expression(0, level + 1))
        self.close(")", opening)
        if len(arguments) != (arity := FUNCTIONS[function].arity):
            advice = f"It takes {arity}, not {len(arguments)}."
            raise _error(f"Wrong number of arguments for {token.text}", token.position, advice)
        return [function, *arguments]

    def name(self, token: _Token) -> Tree:
        word, bare = token.text, token.kind == "name"
        if word in self.inputs or (bare and self.free_constants and FREE_CONSTANT.fullmatch(word)):
            return {word: 1.0}
        if bare and word in _CONSTANTS:
            return _CONSTANTS[word]
        if not self.advising:
            raise _error("Unknown name", token.position)
        if len(alike := self.by_look.get(_look(word), [])) == 1:
            return {alike[0]: 1.0}
        if bare and self.free_constants and not alike and FREE_CONSTANT.fullmatch(_look(word)):
            return {_look(word): 1.0}
        raise _error(f"Unknown name {word[:60]!r}", token.position, self.name_advice(token))

    @cached_property
    def by_look(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.inputs:
            names.setdefault(_look(name), []).append(name)
        return names

    def quoting_advice(self, token: _Token) -> str:
        """Notice a column's name that covers this token and was typed without the quotes that it needs."""
        for name in sorted(self.inputs, key=len, reverse=True) if self.advising else ():
            start = max(0, token.position - len(name) + 1)
            typed = name in self.text[start : token.position + len(name)]
            if typed and token.kind != "quoted" and not BARE_NAME.fullmatch(name):
                return f"Put the column's name in quotes: {name_text(name)}."
        return ""

    def function_advice(self, token: _Token) -> str:
        if advice := self.quoting_advice(token):
            return advice
        if token.text in self.inputs:
            return "To multiply, write * before the bracket."
        if close := _suggestion(token.text, [*FUNCTIONS, "ln"]):
            return f"Did you mean {close}?"
        return f"The functions are {', '.join(name for name in FUNCTIONS if name not in _SIGN_FUNCTIONS)}."

    def name_advice(self, token: _Token) -> str:
        if advice := self.quoting_advice(token):
            return advice
        if self.next.text == "=":
            return "Write only the right-hand side."
        if token.text in FUNCTIONS or token.text in _ALIASES:
            return f"A function needs brackets: {token.text}(...)."
        if token.text == "e":
            return "Write exp(x) for e^x."
        if close := _suggestion(token.text, self.inputs):
            return f"Did you mean {name_text(close)}?"
        names = [name_text(name) for name in self.inputs]
        return f"The inputs are {', '.join(names[:12])}{', …' if names[12:] else '.'}" if names else ""
