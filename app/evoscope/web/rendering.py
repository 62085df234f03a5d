"""Rendering templates, with the URL builder and the number formats that all pages share."""

from functools import partial
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from evoscope import __version__, wording
from evoscope.resources import resource_folder
from evoscope.web.urls import API, url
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
    ago=wording.ago,
    typeset=lambda tree, ranges=None: Markup(formula_mathml(simplify(tree), ranges)),
)


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    path = request.url.path.removeprefix(request.app.root_path)
    page = templates.get_template(template).render(
        url=partial(url, request),
        api=lambda api_path, **query: url(request, API + api_path, **query),
        # This page's URL with some of its view state changed.
        here=lambda **changes: url(request, path, **dict(request.query_params) | changes),
        path=path,
        # An error page comes after the session has closed, when the account can no longer be read.
        visitor=getattr(request.state, "visitor", None) if status < 400 else None,
        **context,
    )
    return HTMLResponse(page, status)
