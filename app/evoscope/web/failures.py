"""Turning exceptions into answers: JSON for programs, a page for people."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException

from evoscope.base.errors import Refusal
from evoscope.base.validation import plain_message
from evoscope.storage.database import is_outage, outage_reason
from evoscope.web.middleware import log
from evoscope.web.rendering import render
from evoscope.web.responses import StrictJSON
from evoscope.web.urls import is_api, own_path, route
from evoscope_engine.errors import InputError


class FieldError(BaseModel):
    loc: list[str | int]
    msg: str
    type: str
    position: int | None = None


class Failure(BaseModel):
    """`detail` is a sentence or, for status 422, a list that names each field at fault."""

    detail: str | list[FieldError]


def _is_from_a_page(request: Request) -> bool:
    said = set(request.headers)
    return "authorization" not in said and bool(said & {"origin", "referer", "sec-fetch-site"})


def _sentence(fault: dict[str, Any]) -> str:
    """For the error page, where no field stands beside the message."""
    names = [part for part in fault["loc"][1:] if isinstance(part, str)]
    return f"{names[-1]}: {fault['msg']}" if names else str(fault["msg"])


def _answer(
    request: Request, status: int, detail: str | list[dict[str, Any]], headers: Any = None
) -> Response:
    if status == 401 and _is_from_a_page(request):
        detail = "You are not signed in. Sign in, then try again."
    if is_api(request) or "text/html" not in request.headers.get("accept", ""):
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        return StrictJSON({"detail": detail}, status, headers or challenge)
    if status == 401:
        wanted = f"{own_path(request)}?{request.url.query}".rstrip("?")
        return RedirectResponse(route(request, "sign_in_page", next=None if wanted == "/" else wanted), 303)
    message = detail if isinstance(detail, str) else " ".join(map(_sentence, detail))
    return render(request, "error.html", status, code=status, message=message)


def _printable(value: object) -> object:
    """JSON can smuggle in half a surrogate pair, which cannot be sent back."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def field_errors(errors: Any) -> list[dict[str, Any]]:
    """Pydantic's errors without the input, which may be huge or secret, and without union tags."""
    found = []
    for error in errors[:50]:
        loc = [
            _printable(part)
            for before, part in zip((None, *error["loc"]), error["loc"], strict=False)
            if not (isinstance(before, int) and str(part).endswith(" problem"))
        ]
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError) and cause.field and cause.field not in loc:
            loc.append(cause.field)
        found.append({"loc": loc, "msg": _printable(plain_message(error)), "type": error["type"]})
    return found


def _handle(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return _answer(request, error.status, str(error))
        case HTTPException():
            return _answer(request, error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return _answer(request, 422, field_errors(error.errors()))
        case InputError():
            place = [
                int(part) if part.isdecimal() and len(part) < 9 else part
                for part in (error.field or "").split(".")
                if part
            ]
            entry = {"loc": ["body", *place], "msg": _printable(str(error)), "type": "value_error"}
            if (position := getattr(error, "position", None)) is not None:
                entry["position"] = position
            return _answer(request, 422, [entry])
        case DBAPIError() if is_outage(error):
            log.warning("database unavailable", extra={"reason": outage_reason(error)})
            return _answer(request, 503, "The database is unreachable, busy or full. Try again in a moment.")
    raise error


def _apologise(request: Request, _error: Exception) -> Response:
    return _answer(request, 500, "Evoscope failed on this request. The server's log has the details.")


def handle_failures(app: FastAPI) -> None:
    for kind in (Refusal, HTTPException, RequestValidationError, InputError, DBAPIError):
        app.add_exception_handler(kind, _handle)
    app.add_exception_handler(Exception, _apologise)
