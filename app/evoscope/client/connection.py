"""Requests to a server: its refusals as exceptions, and patience while it restarts."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import httpx2

Answer = TypeVar("Answer")

DEFAULT_URL = "http://127.0.0.1:8000"
# Longer than the server allows a calculation, and than the pauses of an event stream.
TIMEOUT = httpx2.Timeout(200, connect=10)
RETRY_SECONDS = 0.5


class EvoscopeError(Exception):
    """A refusal. `status` is the HTTP status, if a server answered."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(EvoscopeError):
    """The server is down, restarting or busy; asking again may work."""


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None, patience: float = 60) -> None:
        """Defaults: EVOSCOPE_URL and EVOSCOPE_TOKEN. Waits and streams outlast `patience` seconds offline."""
        self.url = (url or os.environ.get("EVOSCOPE_URL") or DEFAULT_URL).strip().rstrip("/")
        self.patience = patience
        self.token = (token or os.environ.get("EVOSCOPE_TOKEN") or "").strip()
        self.configured = bool(url or token or os.environ.get("EVOSCOPE_URL"))
        if self.configured:
            self._require_token()
        try:
            address = httpx2.URL(self.url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host or address.query or address.userinfo:
            # It is not repeated, as it may be a sign-in link.
            raise EvoscopeError(f"The server's address (EVOSCOPE_URL) must look like {DEFAULT_URL}.")
        headers = {"Authorization": f"Bearer {self.token}"}
        self._http = httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=TIMEOUT)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Call any route under /api/v1. The options are httpx2's, such as `json` and `params`."""
        with self._reaching():
            response = self._http.request(method, path, **options)
        self._check(response)
        return response

    def get(self, path: str, **parameters: Any) -> Any:
        """The JSON of any route under /api/v1. Parameters that are None are left out."""
        return self._json("GET", path, params=given(parameters))

    def _json(self, method: str, path: str, **options: Any) -> Any:
        response = self.request(method, path, **options)
        try:
            return response.json()
        except ValueError:
            raise EvoscopeError(f"{self.url} did not answer with JSON.", response.status_code) from None

    def _events(self, path: str, last_id: str) -> Iterator[httpx2.ServerSentEvent]:
        # A reader who comes late gets a whole run in one event.
        with (
            self._reaching(),
            self._http.sse(path, headers={"Last-Event-ID": last_id}, max_event_size=None) as source,
        ):
            self._check(source.response)
            yield from source

    def _require_token(self) -> None:
        if not self.token or not self.token.isascii() or not self.token.isprintable():
            raise EvoscopeError(
                "An API token is needed: make one on your account page and set EVOSCOPE_TOKEN."
            )

    def _patiently(self, ask: Callable[[], Answer]) -> Answer:
        deadline = time.monotonic() + self.patience
        while True:
            try:
                return ask()
            except Unreachable:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(RETRY_SECONDS)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        self._require_token()
        try:
            yield
        except httpx2.TransportError as error:
            raise Unreachable(
                f"Cannot reach Evoscope at {self.url}: {error or type(error).__name__}"
            ) from error

    def _check(self, response: httpx2.Response) -> None:
        status = response.status_code
        if response.is_success:
            return
        response.read()
        try:
            detail = response.json()["detail"]
        except (ValueError, KeyError, TypeError):
            detail = f"{self.url} answered {status} {response.reason_phrase}. Is that Evoscope's address?"
        if isinstance(detail, list):
            detail = "; ".join(map(_fault, detail))
        if status == 401:
            detail = f"{self.url} does not accept this token. It may be revoked, or of another server."
        raise (Unreachable if status in (502, 503, 504) else EvoscopeError)(detail, status)


def given(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if value is not None}


def _fault(fault: dict[str, Any]) -> str:
    field = ".".join(map(str, fault["loc"][1:]))
    return f"{field}: {fault['msg']}" if field else str(fault["msg"])
