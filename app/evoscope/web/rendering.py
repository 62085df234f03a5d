"""Rendering a page, with the URL builder that all pages share."""

from functools import partial
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from evoscope.publishing.templating import templates
from evoscope.web.urls import API, route, url, with_query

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
    path = request.url.path.removeprefix(request.app.root_path)
    query = {name: request.query_params.getlist(name) for name in request.query_params}
    page = templates.get_template(template).render(
        route=partial(route, request),
        static=partial(route, request, "static"),
        url=partial(url, request),
        api=lambda api_path, **parameters: url(request, API + api_path, **parameters),
        # This page's URL with some of its view state changed.
        here=lambda **changes: with_query(request.url.path, query | changes),
        current_route=getattr(request.scope.get("route"), "name", None),
        path=path,
        site_section=_SECTIONS.get(path.split("/")[1], "home_page") if status < 400 else None,
        # An error page comes after the session has closed, when the account can no longer be read.
        visitor=getattr(request.state, "visitor", None) if status < 400 else None,
        **context,
    )
    return HTMLResponse(
        page, status, {"X-Refresh-After": f"{request.app.state.audience.refresh_seconds:.1f}"}
    )
