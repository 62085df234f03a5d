"""A C99 function. Users' names appear only inside string literals, never in comments."""

import string
from collections.abc import Iterable

from evoscope_engine.exports.code import Language, identifiers, literal, numeric_inputs, spellings, translate
from evoscope_engine.model import Model

_C = Language(lambda value: literal(value, "INFINITY", "NAN"), spellings("c"))

_FILE = """\
/* A model exported from Evoscope. Link with -lm. For the same last digits as in Evoscope, compile with
   -ffp-contract=off and without -ffast-math. */

#include <math.h>{includes}

const char *const predict_target = {target};
/* The order of the values in x, as UTF-8 names that end with a null pointer. */
const char *const predict_inputs[] = {inputs};{categories}

/* Undefined results are NaN or infinite. */
double predict(const double x[]{parameters})
{{
{body}
}}
"""
_CATEGORIES = """
/* The order of the texts in categories. A text that is not exactly one of the levels below gives NaN. */
const char *const predict_categories[] = {};"""
_FIND_LEVEL = """\
static const char *const levels{0}[] = {1};
int level{0} = 0;
while (levels{0}[level{0}] && (!categories[{0}] || strcmp(levels{0}[level{0}], categories[{0}]))) level{0}++;
if (!levels{0}[level{0}]) return NAN;"""
# A question mark could start a trigraph.
_PLAIN = set(string.ascii_letters + string.digits + string.punctuation + " ") - set('"\\?')


def _string(text: str) -> str:
    return (
        '"' + "".join(chr(byte) if chr(byte) in _PLAIN else f"\\{byte:03o}" for byte in text.encode()) + '"'
    )


def _strings(texts: Iterable[str]) -> str:
    return "{" + ", ".join([*map(_string, texts), "0"]) + "}"


def c_source(model: Model) -> str:
    numeric, categories = numeric_inputs(model), model.categories
    names = identifiers([*numeric, *model.constants])
    steps, result = translate(model.tree, _C, names)
    lines = [] if numeric else ["(void)x;"]
    for place, levels in enumerate(categories.values()):
        lines += _FIND_LEVEL.format(place, _strings(levels)).splitlines()
    values = {names[name]: f"x[{place}]" for place, name in enumerate(numeric)}
    for name, constant in model.constants.items():
        table = ", ".join(repr(constant.values[level]) for level in categories[constant.column])
        values[names[name]] = f"(const double[]){{{table}}}[level{list(categories).index(constant.column)}]"
    lines += [f"const double {name} = {code};" for name, code in (values | steps).items()]
    return _FILE.format(
        includes="\n#include <string.h>" if categories else "",
        target=_string(model.target),
        inputs=_strings(numeric),
        categories=_CATEGORIES.format(_strings(categories)) if categories else "",
        parameters=", const char *const categories[]" if categories else "",
        body="\n".join(f"    {line}" for line in [*lines, f"return {result};"]),
    )
