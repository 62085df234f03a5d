"""A paragraph of LaTeX that needs no package and breaks across lines."""

import re

from evoscope_engine.exports.latex_text import latex_text
from evoscope_engine.formulas.definitions import definitions_of
from evoscope_engine.formulas.layout import Notation, lay_out
from evoscope_engine.formulas.tree import Tree, unfolded
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import FUNCTIONS, function_named


def _name(name: str) -> str:
    if re.fullmatch("[A-Za-z]", name):
        return name
    return r"\textrm{" + latex_text(name) + "}"


_LATEX = Notation(
    name=_name,
    subscript="{}_{{{}}}",
    number="{}",
    function=lambda name: r"\mathrm{" + name.replace("_", r"\_") + "}",
    fraction=r"\frac{{{}}}{{{}}}",
    power="{{{}}}^{{{}}}",
    root=r"\sqrt{{{}}}",
    bars=r"\left|{}\right|",
    tall_brackets=r"\left({}\right)",
    signs={
        "π": r"{\pi}",
        "+": " + ",
        "-": " - ",
        "negative": "-",
        "×": r" \times ",
        "·": r" \cdot ",
        "/": r" / \allowbreak ",
        ",": r", \allowbreak ",
        "(": "(",
        ")": ")",
    },
)


def latex_source(model: Model) -> str:
    """Write the formula, then what its plug-ins' functions mean, then a table for each category."""
    parts = [_equation({model.target: 1.0}, model.tree)]
    for name in definitions_of(model.tree):
        if name not in FUNCTIONS or FUNCTIONS.origin(name):
            arguments = [{"a": 1.0}, {"b": 1.0}][: function_named(name).arity]
            parts.append(_equation([name, *arguments], unfolded(function_named(name), *arguments)))
    parts += [_table(model, column) for column in model.categories]
    return "\\begin{flushleft}\n" + "\n\\par\\medskip\n".join(parts) + "\n\\end{flushleft}\n"


def _equation(left: Tree, right: Tree) -> str:
    # TeX breaks inline mathematics after a binary operator by itself.
    formula = "\n".join(run.strip() for run in lay_out(right, _LATEX))
    return f"$\\displaystyle {_inline(left)} =\n{formula}$"


def _inline(tree: Tree) -> str:
    return "".join(lay_out(tree, _LATEX))


def _table(model: Model, column: str) -> str:
    own = {name: constant.values for name, constant in model.constants.items() if constant.column == column}
    rows = [[latex_text(column), *(f"${_inline({name: 1.0})}$" for name in own)]]
    for level in model.categories[column]:
        rows.append([latex_text(level), *(f"${_inline(values[level])}$" for values in own.values())])
    heading, *lines = (" & ".join(row) + r" \\" for row in rows)
    return "\n".join(
        [rf"\begin{{tabular}}{{l{'r' * len(own)}}}", heading, r"\hline", *lines, r"\end{tabular}"]
    )
