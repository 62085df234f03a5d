"""Addresses from the names of routes, under a proxy's sub-path. A route is named after its function."""

import re
from collections.abc import Mapping
from urllib.parse import quote, urlencode

from fastapi import FastAPI, Request
from fastapi.routing import iter_route_contexts

API = "/api/v1"


def named_paths(app: FastAPI) -> dict[str, str]:
    """Each route's path, such as `/runs/{run_id}`, by its name."""
    paths: dict[str, str] = {}
    for each in iter_route_contexts(app.routes):
        if (
            each.name
            and each.path_format
            and paths.setdefault(each.name, each.path_format) != each.path_format
        ):
            raise ValueError(f"Two routes are named {each.name}.")
    return paths


def with_query(address: str, query: Mapping[str, object]) -> str:
    """Parameters that are None or empty are left out, and a list is repeated."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"{address}?{given}" if given else address


def route(request: Request, name: str, /, *parts: object, **query: object) -> str:
    """`parts` fill the route's path in order. A part such as "{id}" stays, for a script to fill."""
    path: str = request.app.state.paths[name]
    first, *pieces = re.split(r"\{\w+\}", path)
    if len(parts) != len(pieces):
        raise TypeError(f"{name} is at {path}, which {parts} does not fill.")
    filled = "".join(quote(str(part), safe="/{}") + piece for part, piece in zip(parts, pieces, strict=True))
    return with_query(f"{request.app.root_path}{first}{filled}", query)


def absolute(request: Request, address: str) -> str:
    """For links that people pass on."""
    return f"{request.url.scheme}://{request.url.netloc}{address}"


def own_path(request: Request) -> str:
    """The path that was asked for, without the sub-path."""
    return request.url.path.removeprefix(request.app.root_path)


def is_api(request: Request) -> bool:
    return own_path(request).startswith(API)
