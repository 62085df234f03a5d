"""A paragraph of LaTeX that needs no package and breaks across lines."""

import re
import unicodedata

from evoscope_engine.formulas.layout import Notation, lay_out
from evoscope_engine.model import Model

_ESCAPES = {
    **{sign: "\\" + sign for sign in "#$%&_{} "},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "“": "``",
    "”": "''",
    "−": "$-$",
}
# pdfLaTeX reads no Greek in text, and has commands only for the letters that look unlike Latin ones.
_GREEK = {
    **{letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"},
    **{letter: unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"},
    "λ": "lambda",
    "Λ": "Lambda",
}
_ESCAPES |= {letter: f"$\\{command}$" for letter, command in _GREEK.items()}


def latex_text(words: str) -> str:
    return "".join(_ESCAPES.get(letter, letter) for letter in words)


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
    # TeX breaks inline mathematics after a binary operator by itself.
    formula = "\n".join(run.strip() for run in lay_out(model.tree, _LATEX))
    target = "".join(lay_out({model.target: 1.0}, _LATEX))
    return f"\\begin{{flushleft}}\n$\\displaystyle {target} =\n{formula}$\n\\end{{flushleft}}\n"
