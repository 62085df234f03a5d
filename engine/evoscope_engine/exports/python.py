"""Python modules: one that needs only NumPy, and one that builds a SymPy expression.

Users' names appear only inside string literals, never in identifiers, comments or docstrings.
"""

from evoscope_engine.exports.code import Language, identifiers, literal, spellings, translate
from evoscope_engine.formulas.tree import built_in_functions
from evoscope_engine.model import Model

_NUMPY = Language(lambda value: literal(value, "np.inf", "np.nan"), spellings("numpy"))

_NUMPY_MODULE = '''\
"""A model exported from Evoscope."""

import numpy as np

TARGET = {target!r}
# Each input's lowest and highest training value. Outside these the model extrapolates.
RANGES = {ranges!r}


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
INPUTS = {inputs!r}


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
        *(np.asarray(columns[name], dtype=float) for name in INPUTS)
    )
    return values + np.zeros({rows})
'''
_ANY_COLUMN_ROWS = "next((np.size(columns[name]) for name in columns), 1)"


def numpy_source(model: Model) -> str:
    names = identifiers(model.inputs)
    steps, result = translate(model.tree, _NUMPY, names)
    lines = [
        *(f"{code} = np.asarray(columns[{name!r}], dtype=float)" for name, code in names.items()),
        *(f"{step} = {code}" for step, code in steps.items()),
        f"return {result}" if names else f"return np.full({_ANY_COLUMN_ROWS}, {result})",
    ]
    return _NUMPY_MODULE.format(target=model.target, ranges=model.ranges, body=_indented(lines, 4))


def sympy_source(model: Model) -> str:
    names = identifiers(model.inputs)
    steps, result = translate(model.tree, _SYMPY, names)
    return _SYMPY_MODULE.format(
        target=model.target,
        protected=_SYMPY_PROTECTED
        if built_in_functions(model.tree) & {"protected_div", "protected_log"}
        else "",
        inputs=list(model.inputs),
        parameters=", ".join(names.values()),
        body=_indented([*(f"{step} = {code}" for step, code in steps.items()), f"return {result}"], 8),
        rows="np.shape(columns[INPUTS[0]])" if names else _ANY_COLUMN_ROWS,
    )


def _indented(lines: list[str], spaces: int) -> str:
    return "\n".join(" " * spaces + line for line in lines)
