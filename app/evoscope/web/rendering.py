"""Rendering a page, with the URL builder that all pages share."""

from functools import partial
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from evoscope.publishing.templating import templates
from evoscope.web.urls import own_path, route, with_query

# The entry of the main menu that a page belongs to, by the first part of its path. Most are experiments'.
_SECTIONS = {
    "datasets": "datasets_page",
    "studies": "studies_page",
    "server": "server_page",
    "people": "people_page",
    "docs": "api_docs_page",
    "account": None,
}


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    query = {name: request.query_params.getlist(name) for name in request.query_params}
    page = templates.get_template(template).render(
        route=partial(route, request),
        static=partial(route, request, "static"),
        # This page's URL with some of its view state changed.
        here=lambda **changes: with_query(request.url.path, query | changes),
        current_route=getattr(request.scope.get("route"), "name", None),
        site_section=_SECTIONS.get(own_path(request).split("/")[1], "home_page") if status < 400 else None,
        # An error page comes after the session has closed, when the account can no longer be read.
        visitor=getattr(request.state, "visitor", None) if status < 400 else None,
        failed=template == "error.html",
        **context,
    )
    return HTMLResponse(
        page, status, {"X-Refresh-After": f"{request.app.state.audience.refresh_seconds:.1f}"}
    )
