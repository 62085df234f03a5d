"""Python modules: one that needs only NumPy, and one that builds a SymPy expression.

Users' names appear only inside string literals, never in identifiers, comments or docstrings.
"""

from evoscope_engine.exports.code import Language, identifiers, literal, numeric_inputs, spellings, translate
from evoscope_engine.formulas.tree import built_in_functions
from evoscope_engine.model import Model

_NUMPY = Language(lambda value: literal(value, "np.inf", "np.nan"), spellings("numpy"))

_NUMPY_MODULE = '''\
"""A model exported from Evoscope."""

import numpy as np

TARGET = {target!r}
# Each input's lowest and highest training value. Outside these the model extrapolates.
RANGES = {ranges!r}{constants}


@np.errstate(all="ignore")
def predict(columns):
    """Predict from a mapping of column name to array. Undefined results are NaN or infinite."""
{body}
'''

_SYMPY = Language(
    # With 17 digits SymPy prints numbers back to the same float64.
    number=lambda value: literal(value, "sp.oo", "sp.nan", 'sp.Float("{!r}", 17)'.format),
    calls=spellings("sympy"),
)

# Not Piecewise: SymPy expands conditions on other Piecewise expressions without bound.
_SYMPY_PROTECTED = f"""
from sympy.utilities.lambdify import implemented_function


def numeric(name, function):
    return implemented_function(name, lambda *values: function(*map(np.float64, values))[()])


protected_div = numeric("protected_div", lambda a, b: {_NUMPY.calls["protected_div"].format("a", "b")})
protected_log = numeric("protected_log", lambda a: {_NUMPY.calls["protected_log"].format("a")})"""

_SYMPY_MODULE = '''\
"""A model exported from Evoscope, as the SymPy `expression` of `symbols`.

It is built unevaluated, since multiplying out brackets can lose precision. `expression.doit()` tidies it.
"""

import numpy as np
import sympy as sp{protected}

TARGET = {target!r}
INPUTS = {inputs!r}{constants}


def formula({parameters}):
    with sp.evaluate(False):
{body}


symbols = [sp.Symbol(name) for name in INPUTS]
expression = formula(*symbols)


@np.errstate(all="ignore")
def predict(columns):
    """Evaluate the expression on a mapping of column name to array."""
    # A column's own name might hide a function in the code that lambdify writes.
    plain = sp.symbols(f"v:{{len(INPUTS)}}")
    values = sp.lambdify(plain, formula(*plain), "numpy", docstring_limit=0)(
        *({read} for name in INPUTS)
    )
    return values + np.zeros({rows})
'''
_ANY_COLUMN_ROWS = "next((np.size(columns[name]) for name in columns), 1)"
_NUMBERS = "np.asarray(columns[{}], dtype=float)"

# The same rules as in `formulas.categories`.
_CONSTANTS = '''
# Constants that depend on a column of text: that column, and the constant's value for each of its levels.
CONSTANTS = {!r}


def level_of(cell):
    if isinstance(cell, (bool, np.bool_)):
        return str(cell).upper()
    if isinstance(cell, (float, np.floating)):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None or str(cell) == "<NA>" else " ".join(str(cell).split())


def constant(columns, name):
    """Return a constant's value in each row; NaN where the text is missing."""
    column, values = CONSTANTS[name]
    levels = [level_of(cell) for cell in np.atleast_1d(np.asarray(columns[column], dtype=object))]
    known = {{"": np.nan, **values}}
    for level in sorted(set(levels) - set(known)):
        alike = [value for other, value in values.items() if other.casefold() == level.casefold()]
        if len(alike) != 1:
            raise ValueError(f"No constants for {{level!r}} in {{column!r}}, only for {{list(values)}}.")
        known[level] = alike[0]
    return np.array([known[level] for level in levels], dtype=float)'''


def numpy_source(model: Model) -> str:
    names = identifiers([*numeric_inputs(model), *model.constants])
    steps, result = translate(model.tree, _NUMPY, names)
    readers = {name: "constant(columns, {})" if name in model.constants else _NUMBERS for name in names}
    lines = [
        *(f"{code} = {readers[name].format(repr(name))}" for name, code in names.items()),
        *(f"{step} = {code}" for step, code in steps.items()),
        f"return {result}" if names else f"return np.full({_ANY_COLUMN_ROWS}, {result})",
    ]
    return _NUMPY_MODULE.format(
        target=model.target, ranges=model.ranges, constants=_constants(model), body=_indented(lines, 4)
    )


def sympy_source(model: Model) -> str:
    names = identifiers([*numeric_inputs(model), *model.constants])
    steps, result = translate(model.tree, _SYMPY, names)
    protected = built_in_functions(model.tree) & {"protected_div", "protected_log"}
    return _SYMPY_MODULE.format(
        target=model.target,
        protected=_SYMPY_PROTECTED if protected else "",
        inputs=list(names),
        constants=_constants(model),
        parameters=", ".join(names.values()),
        body=_indented([*(f"{step} = {code}" for step, code in steps.items()), f"return {result}"], 8),
        read="constant(columns, name) if name in CONSTANTS else " * bool(model.constants)
        + _NUMBERS.format("name"),
        rows=f"np.shape(columns[{model.inputs[0]!r}])" if names else _ANY_COLUMN_ROWS,
    )


def _constants(model: Model) -> str:
    tables = {name: (constant.column, constant.values) for name, constant in model.constants.items()}
    return _CONSTANTS.format(tables) if tables else ""


def _indented(lines: list[str], spaces: int) -> str:
    return "\n".join(" " * spaces + line for line in lines)
