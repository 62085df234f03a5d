"""A C99 function. Users' names appear only inside string literals, never in comments."""

import string

from evoscope_engine.exports.code import Language, identifiers, literal, spellings, translate
from evoscope_engine.model import Model

_C = Language(lambda value: literal(value, "INFINITY", "NAN"), spellings("c"))

_FILE = """\
/* A model exported from Evoscope. Link with -lm. For the same last digits as in Evoscope, compile with
   -ffp-contract=off and without -ffast-math. */

#include <math.h>

const char *const predict_target = {target};
/* The order of the values in x, as UTF-8 names that end with a null pointer. */
const char *const predict_inputs[] = {{{inputs}}};

/* Undefined results are NaN or infinite. */
double predict(const double x[])
{{
{body}
}}
"""
# A question mark could start a trigraph.
_PLAIN = set(string.ascii_letters + string.digits + string.punctuation + " ") - set('"\\?')


def _string(text: str) -> str:
    return (
        '"' + "".join(chr(byte) if chr(byte) in _PLAIN else f"\\{byte:03o}" for byte in text.encode()) + '"'
    )


def c_source(model: Model) -> str:
    names = identifiers(model.inputs)
    steps, result = translate(model.tree, _C, names)
    values = {code: f"x[{place}]" for place, code in enumerate(names.values())} | steps
    lines = [f"const double {name} = {code};" for name, code in values.items()] or ["(void)x;"]
    return _FILE.format(
        target=_string(model.target),
        inputs=", ".join([*map(_string, model.inputs), "0"]),
        body="\n".join(f"    {line}" for line in [*lines, f"return {result};"]),
    )
