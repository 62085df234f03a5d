"""Small formulas over a function's arguments: the bodies of defined functions, and all derivatives."""

import ast
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

# A number, the name of an argument, or a function's name followed by its operands.
Expression: TypeAlias = float | str | tuple[Any, ...]
T = TypeVar("T")

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Lt: "less"}


def read(source: str) -> Expression:
    """Read one of the engine's own expressions, which are in Python's syntax."""

    def converted(node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.Name(name):
                return name
            case ast.UnaryOp(ast.USub(), operand):
                return ("neg", converted(operand))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return (_OPERATORS[type(sign)], converted(left), converted(right))
            case ast.Call(ast.Name(name), operands):
                return (name, *map(converted, operands))
        raise SyntaxError(source)

    return converted(ast.parse(source, mode="eval").body)


def interpret(
    expression: Expression,
    arguments: Mapping[str, T],
    constant: Callable[[float], T],
    function: Callable[..., T],
) -> T:
    """Reduce an expression from its leaves. A part that occurs twice is reduced once."""
    known: dict[Expression, T] = {}

    def reduced(part: Expression) -> T:
        if isinstance(part, str):
            return arguments[part]
        if not isinstance(part, tuple):
            return constant(part)
        if part not in known:
            known[part] = function(part[0], *map(reduced, part[1:]))
        return known[part]

    return reduced(expression)


def substituted(expression: Expression, arguments: Mapping[str, Expression]) -> Expression:
    result: Expression = interpret(expression, arguments, float, lambda *node: node)
    return result
