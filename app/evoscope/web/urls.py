"""The one URL builder, which respects a proxy's sub-path."""

from urllib.parse import urlencode

from fastapi import Request

API = "/api/v1"


def url(request: Request, path: str, **query: object) -> str:
    """A path on this server. Parameters that are None or empty are left out."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"{request.app.root_path}{path}{'?' if given else ''}{given}"


def absolute_url(request: Request, path: str, **query: object) -> str:
    """For links that people pass on."""
    return f"{request.url.scheme}://{request.url.netloc}{url(request, path, **query)}"


def is_api(request: Request) -> bool:
    return request.url.path.startswith(url(request, API))
