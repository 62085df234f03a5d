"""Functions' records in the form that kernels read: symbols and recipes."""

import threading

import numpy as np

from evoscope_engine.errors import InputError
from evoscope_engine.kernels import recipes
from evoscope_engine.kernels.bounds import RULE_NAMES
from evoscope_engine.kernels.forest import (
    CONSTANT,
    FIRST_DEFINED_BINARY,
    FIRST_DEFINED_UNARY,
    MUL,
    SPARE_SYMBOLS,
    SYMBOL_NAMES,
)
from evoscope_engine.kernels.opcodes import LESS, QUOTIENT
from evoscope_engine.primitives.expressions import Expression, interpret
from evoscope_engine.primitives.functions import FUNCTIONS, Function, Values, function_named

OPCODES = {name: symbol for symbol, name in enumerate(SYMBOL_NAMES[:CONSTANT]) if name}
_OPERATIONS = OPCODES | {"quotient": QUOTIENT, "less": LESS}

# Each symbol in use, with its function's name and record. A symbol keeps its meaning for the whole process.
SYMBOLS: dict[int, tuple[str, Function]] = {}
_defined: dict[tuple[str, Expression], int] = {}
_entering = threading.Lock()


class Steps:
    """Writes a recipe. Each method returns the register of its result, and no step is written twice."""

    def __init__(self, arguments: int) -> None:
        self._arguments = arguments
        self._registers: dict[tuple[int, int, int, str], int] = {}

    def constant(self, value: float) -> int:
        return self._step(CONSTANT, 0, 0, value)

    def function(self, name: str, *operands: int) -> int:
        if name in _OPERATIONS:
            return self._step(_OPERATIONS[name], operands[0], operands[-1])
        body = function_named(name).body
        assert body is not None
        return interpret(body, {"a": operands[0], "b": operands[-1]}, self.constant, self.function)

    def recipe(self, result: int) -> Values:
        rows = [(*step, float.fromhex(number)) for *step, number in self._registers]
        end = self._arguments + len(rows)
        if not rows or result != end - 1:
            rows += [(CONSTANT, 0, 0, 1.0), (MUL, result, end, 0.0)]
        return np.array(rows, np.float64)

    def _step(self, operation: int, left: int, right: int, number: float = 0.0) -> int:
        # As text, because -0.0 equals 0.0.
        step = (operation, left, right, number.hex())
        return self._registers.setdefault(step, self._arguments + len(self._registers))


def symbol_of(name: str) -> int:
    """Return a function's symbol. One that a formula defines gets a spare symbol on its first use."""
    function = function_named(name)
    if function.body is None:
        return OPCODES[name]
    with _entering:
        if (name, function.body) not in _defined:
            first = FIRST_DEFINED_UNARY if function.arity == 1 else FIRST_DEFINED_BINARY
            spare = [symbol for symbol in range(first, first + SPARE_SYMBOLS) if symbol not in SYMBOLS]
            if not spare:
                raise InputError(f"One process can hold {SPARE_SYMBOLS} defined functions of each arity.")
            _enter(spare[0], name, function)
            _defined[name, function.body] = spare[0]
        return _defined[name, function.body]


def _enter(symbol: int, name: str, function: Function) -> None:
    value = np.empty((0, 4)) if function.body is None else _recipe(function.body)
    recipes.enter(
        symbol, RULE_NAMES.index(function.bounds), value, [_recipe(each) for each in function.slopes]
    )
    SYMBOLS[symbol] = name, function


def _recipe(expression: Expression) -> Values:
    steps = Steps(recipes.ARGUMENTS)
    arguments = {"a": recipes.A, "b": recipes.B, "y": recipes.Y, "s": recipes.S}
    recipe = steps.recipe(interpret(expression, arguments, steps.constant, steps.function))
    if recipes.ARGUMENTS + len(recipe) > recipes.MAX_REGISTERS:
        raise InputError("This function's derivative is too long. Define it by a shorter formula.")
    return recipe


for _name, _symbol in OPCODES.items():
    _enter(_symbol, _name, FUNCTIONS[_name])
