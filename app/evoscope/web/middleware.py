"""What every request passes through: sub-path, cross-site check, protective headers and the access log."""

import logging
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("evoscope.access")

# Plotly sets styles inline, and exports images through data: and blob: URLs.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:;"
    " base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from. Programs say nothing, and carry no cookie by accident."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")


class Gate:
    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self.app = app
        self.root_path = root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        # Some proxies strip the sub-path and some keep it.
        if not f"{scope['path']}/".startswith(f"{self.root_path}/"):
            scope["path"] = self.root_path + scope["path"]
        started = time.perf_counter()

        async def finish(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                self._record(scope, message["status"], time.perf_counter() - started)
            await send(message)

        too_large = False

        async def relay(message: Message) -> None:
            # Starlette refuses a large body in plain text that names no limit.
            nonlocal too_large
            if message.get("status") == 413:
                too_large = True
                limit = scope.get(MAX_BODY_SIZE_SCOPE_KEY, 0) // 10**6
                await JSONResponse({"detail": f"This is too large; the limit is {limit} MB."}, 413)(
                    scope, receive, finish
                )
            elif not too_large:
                await finish(message)

        if scope["method"] not in ("GET", "HEAD", "OPTIONS") and is_cross_site(Headers(scope=scope)):
            await JSONResponse({"detail": "A request from another site was refused."}, 403)(
                scope, receive, finish
            )
        else:
            await self.app(scope, receive, relay)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        scope["app"].state.metrics.observe(scope, status, seconds)
        # The query is left out: links carry their secret there.
        fields = {
            "method": scope["method"],
            "path": scope["path"],
            "status": status,
            "seconds": round(seconds, 4),
        }
        log.info("request", extra=fields | {"user": scope.get("state", {}).get("user_id")})
