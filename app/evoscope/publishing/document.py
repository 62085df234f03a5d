"""Rendering a report: one file that carries its styles, scripts and numbers, and asks no host for anything.

A report's template extends `reports/base.html` and draws figures with the `embedded_chart` macro. That macro
works in the dashboard too, so one included body can serve both.
"""

import re
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from evoscope.base.resources import plotly_folder, resource_folder
from evoscope.charts.export import data_url
from evoscope.publishing.templating import templates

_STYLES = ("base", "components", "forms", "charts")
_RELATIVE_IMPORT = re.compile(r'from "\./([\w-]+\.js)"')


def render_report(template: str, /, **context: Any) -> str:
    static = resource_folder("frontend") / "static"
    styles = "".join((static / "css" / f"{name}.css").read_text("utf-8") for name in _STYLES)
    return templates.get_template(template).render(
        styles=Markup(styles),
        plotly=Markup((plotly_folder() / "plotly.min.js").read_text("utf-8")),
        modules=_modules("chart.js"),
        logo=data_url((static / "logo.svg").read_bytes(), "image/svg+xml"),
        made_at=datetime.now(UTC),
        **context,
    )


def _modules(name: str) -> dict[str, str]:
    """An import map of a dashboard module and all it needs. A data URL has no folder to be relative to."""
    source = (resource_folder("frontend") / "static" / "js" / "lib" / name).read_text("utf-8")
    found = {name: data_url(_RELATIVE_IMPORT.sub(r'from "\1"', source).encode(), "text/javascript")}
    for needed in _RELATIVE_IMPORT.findall(source):
        found |= _modules(needed)
    return found
