"""The functions that a formula may use, one record each. Its NumPy form is the reference for all others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.primitives.expressions import Expression, interpret, read, substituted
from evoscope_engine.registry import Registry

Values: TypeAlias = NDArray[np.float64]

# The protected functions treat anything of a smaller magnitude as zero.
NEAR_ZERO = 1e-9


class Spellings(NamedTuple):
    """Templates for `str.format` that give one operand each. Without any, the function is an operator."""

    numpy: str = ""
    c: str = ""
    sympy: str = ""
    sheet: str = ""


_OPERATOR = Spellings()


@dataclass(frozen=True)
class Function:
    """A function of a, or of a and b.

    `slopes` holds, for each argument, s times the derivative by it; y stands for the function's value.
    A built-in function has an opcode of its name, and `bounds` names its rule in `kernels.bounds`. For one
    that a formula defines, all of that follows from `body`, which uses only opcodes.
    """

    apply: Callable[..., Values]
    slopes: tuple[Expression, ...]
    bounds: str = ""
    spellings: Spellings = _OPERATOR
    body: Expression | None = None

    @property
    def arity(self) -> int:
        return len(self.slopes)


def _built_in(
    apply: Callable[..., Values], slopes: str, bounds: str = "monotonic", **spellings: str
) -> Function:
    return Function(
        apply, tuple(read(each.strip()) for each in slopes.split(";")), bounds, Spellings(**spellings)
    )


def _standard(name: str, apply: np.ufunc, slope: str, bounds: str = "monotonic", **special: str) -> Function:
    """Describe a function of one argument that most languages know by the same name."""
    usual = {"numpy": f"np.{apply.__name__}", "c": name, "sympy": f"sp.{name}", "sheet": name.upper()}
    return _built_in(
        apply, slope, bounds, **{form: f"{call}({{0}})" for form, call in (usual | special).items()}
    )


_OPCODES = {
    "add": _built_in(np.add, "s; s"),
    "sub": _built_in(np.subtract, "s; -s"),
    "mul": _built_in(np.multiply, "s*b; s*a"),
    "div": _built_in(np.divide, "s/b; -s*y/b", "reciprocal"),
    "exp": _standard("exp", np.exp, "s*y"),
    "log": _standard("log", np.log, "s/a", sheet="LN"),
    "sin": _standard("sin", np.sin, "s*cos(a)", "sine"),
    "cos": _standard("cos", np.cos, "-s*sin(a)", "cosine"),
    "tanh": _standard("tanh", np.tanh, "s*(1 - y*y)"),
    # An infinite slope, as at an input that is zero in some rows, points nowhere, so it counts as 0.
    "sqrt": _standard("sqrt", np.sqrt, "quotient(s, 2*y)"),
    "square": _built_in(
        np.square,
        "s*(2*a)",
        "even",
        numpy="np.square({0})",
        c="pow({0}, 2.0)",
        sympy="sp.Pow({0}, 2)",
        # Not ^, which binds more loosely than a minus sign in spreadsheets.
        sheet="POWER({0},2)",
    ),
    "abs": _standard("abs", np.abs, "s*quotient(a, y)", "even", numpy="np.abs", c="fabs", sympy="sp.Abs"),
    "protected_div": _built_in(
        lambda a, b: np.where(np.abs(b) < NEAR_ZERO, 1.0, np.divide(a, b)),
        f"quotient(s, b*({NEAR_ZERO} < abs(b))); quotient(-s*y, b*({NEAR_ZERO} < abs(b)))",
        "protected_div",
        numpy=f"np.where(np.abs({{1}}) < {NEAR_ZERO}, 1.0, np.divide({{0}}, {{1}}))",
        c=f"(fabs({{1}}) < {NEAR_ZERO} ? 1.0 : ({{0}})/({{1}}))",
        sympy="protected_div({0}, {1})",
        sheet=f"IF(ABS({{1}})<{NEAR_ZERO:E},1,({{0}})/({{1}}))",
    ),
    "protected_log": _built_in(
        lambda a: np.where(np.abs(a) < NEAR_ZERO, 0.0, np.log(np.abs(a))),
        f"quotient(s, a*({NEAR_ZERO} < abs(a)))",
        "protected_log",
        numpy=f"np.where(np.abs({{0}}) < {NEAR_ZERO}, 0.0, np.log(np.abs({{0}})))",
        c=f"(fabs({{0}}) < {NEAR_ZERO} ? 0.0 : log(fabs({{0}})))",
        sympy="protected_log({0})",
        sheet=f"IF(ABS({{0}})<{NEAR_ZERO:E},0,LN(ABS({{0}})))",
    ),
    "pow": _built_in(
        np.power,
        # The smallest normal number keeps 0·log 0 at 0.
        "quotient(s*b*y, a); s*y*log(a + 2.3e-308)",
        "power",
        numpy="np.power({0}, {1})",
        c="pow({0}, {1})",
        sympy="sp.Pow({0}, {1})",
        # Spreadsheets refuse 0^0 but take odd roots of negative numbers; float64 does the opposite.
        sheet="IF({1}=0,1,IF(AND({0}<0,{1}<>INT({1})),NA(),POWER({0},{1})))",
    ),
    "neg": _built_in(np.negative, "-s", numpy="(-({0}))", c="(-({0}))", sympy="(-({0}))", sheet="(-({0}))"),
    "inv": _built_in(
        lambda a: np.divide(1.0, a),
        "-s*y*y",
        "reciprocal",
        numpy="(1.0/({0}))",
        c="(1.0/({0}))",
        sympy="sp.Pow({0}, -1)",
        sheet="(1/({0}))",
    ),
    "tan": _standard("tan", np.tan, "s*(1 + y*y)", "tangent"),
    "asin": _standard("asin", np.arcsin, "quotient(s, sqrt(1 - a*a))"),
    "acos": _standard("acos", np.arccos, "quotient(-s, sqrt(1 - a*a))"),
    "atan": _standard("atan", np.arctan, "s/(1 + a*a)"),
    "aq": _built_in(
        lambda a, b: a / np.sqrt(1 + np.square(b)),
        "aq(s, b); -s*y*b/(1 + b*b)",
        "even",
        numpy="(({0})/np.sqrt(1.0 + np.square({1})))",
        c="(({0})/sqrt(1.0 + ({1})*({1})))",
        sympy="(({0})/sp.sqrt(1 + sp.Pow({1}, 2)))",
        sheet="(({0})/SQRT(1+POWER({1},2)))",
    ),
    # C's fmin and fmax would hide an undefined argument.
    "min": _built_in(
        np.minimum,
        "s*(1 - (b < a)); s*(b < a)",
        numpy="np.minimum({0}, {1})",
        c="({0} < {1} || isnan({0}) ? {0} : {1})",
        sympy="sp.Min({0}, {1})",
        sheet="MIN({0},{1})",
    ),
    "max": _built_in(
        np.maximum,
        "s*(1 - (a < b)); s*(a < b)",
        numpy="np.maximum({0}, {1})",
        c="({0} > {1} || isnan({0}) ? {0} : {1})",
        sympy="sp.Max({0}, {1})",
        sheet="MAX({0},{1})",
    ),
}
_OPERATIONS: dict[str, Callable[..., Values]] = {
    **{name: function.apply for name, function in _OPCODES.items()},
    "quotient": lambda a, b: np.where(b == 0, 0.0, np.divide(a, b)),
    "less": lambda a, b: np.where(a < b, 1.0, 0.0),
}


def computed(expression: Expression, **arguments: Values) -> Values:
    """Evaluate a body or a slope with NumPy."""
    return interpret(expression, arguments, np.asarray, lambda name, *operands: _OPERATIONS[name](*operands))


def defined_by(body: Expression, arity: int) -> Function:
    def apply(*arguments: Values) -> Values:
        return computed(body, a=arguments[0], b=arguments[-1])

    return Function(apply, tuple(_slope(body, by) or 0.0 for by in "ab"[:arity]), body=body)


def _slope(body: Expression, by: str) -> Expression | None:
    """Apply the chain rule from the leaves up. None stands for zero."""
    if not isinstance(body, tuple):
        return "s" if body == by else None
    total: Expression | None = None
    for rule, operand in zip(_OPCODES[body[0]].slopes, body[1:], strict=True):
        if (inner := _slope(operand, by)) is not None:
            term = substituted(rule, {"a": body[1], "b": body[-1], "y": body, "s": inner})
            total = term if total is None else ("add", total, term)
    return total


FUNCTIONS: Registry[Function] = Registry(
    "function", _OPCODES | {"log10": defined_by(("div", ("log", "a"), 2.302585092994046), 1)}
)
# Functions that stored trees brought with them, of plug-ins that are gone or have changed.
RECALLED: dict[str, Function] = {}


def function_named(name: str) -> Function:
    return FUNCTIONS.get(name) or RECALLED[name]


def is_function(name: str) -> bool:
    return name in FUNCTIONS or name in RECALLED
