"""The templates of pages and reports, with the number formats that they share."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from evoscope import __version__
from evoscope.base import wording
from evoscope.base.resources import resource_folder
from evoscope.charts.export import embedded
from evoscope_engine.formulas.simplify import simplify
from evoscope_engine.formulas.typeset import formula_mathml

templates = Environment(
    loader=FileSystemLoader(resource_folder("frontend") / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(version=__version__)
templates.filters.update(
    number=wording.number,
    score=wording.score,
    duration=wording.duration,
    size=wording.size,
    counted=wording.counted,
    embedded=embedded,
    ago=wording.ago,
    typeset=lambda tree, ranges=None: Markup(formula_mathml(simplify(tree), ranges)),
)
