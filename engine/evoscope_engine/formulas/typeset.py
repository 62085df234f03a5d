"""A formula as MathML, which browsers typeset without scripts."""

from html import escape

from evoscope_engine.formulas.layout import Notation, lay_out
from evoscope_engine.formulas.numbers import rounded
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import Ranges, Tree

# The margin keeps a fraction clear of the next line.
_MATH = '<math displaystyle="true" style="margin:.15em 0">'
_MATHML = Notation(
    name=lambda name: f"<mi>{escape(name).replace(' ', '&#160;')}</mi>",
    subscript="<msub><mi>{}</mi><mn>{}</mn></msub>",
    number="<mn>{}</mn>",
    function="<mi>{}</mi>".format,
    fraction="<mfrac><mrow>{}</mrow><mrow>{}</mrow></mfrac>",
    power="<msup><mrow>{}</mrow><mrow>{}</mrow></msup>",
    root="<msqrt>{}</msqrt>",
    bars="<mrow><mo>|</mo><mrow>{}</mrow><mo>|</mo></mrow>",
    tall_brackets="<mrow><mo>(</mo>{}<mo>)</mo></mrow>",
    signs={
        "π": "<mi>π</mi>",
        "+": '<mo form="infix">+</mo>',
        "-": '<mo form="infix">−</mo>',
        "negative": '<mo form="prefix" lspace="0" rspace="0">−</mo>',
        "×": '<mo lspace="0.05em" rspace="0.05em">×</mo>',
        "·": '<mo lspace="0.15em" rspace="0.15em">·</mo>',
        "/": '<mo lspace="0.2em" rspace="0.2em" stretchy="false">/</mo>',
        ",": '<mo lspace="0" rspace="0.3em">,</mo>',
        "(": '<mo stretchy="false" lspace="0" rspace="0">(</mo>',
        ")": '<mo stretchy="false" lspace="0" rspace="0">)</mo>',
    },
)


def formula_mathml(tree: Tree, ranges: Ranges | None = None, digits: int = 4) -> str:
    """Return safe HTML, rounded for display. A model's `ranges` let the rounding be checked on its values.

    Chromium never breaks a line inside a <math> element, so each unbreakable run gets its own.
    """
    shown = rounded(tree, digits, ranges)
    runs = "<wbr>".join(f"{_MATH}{run}</math>" for run in lay_out(shown, _MATHML))
    return f'<span role="math" aria-label="{escape(formula_text(shown))}">{runs}</span>'
