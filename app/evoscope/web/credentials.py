"""How secrets travel: bearer tokens for programs, cookies for browsers."""

from typing import Literal

from fastapi import Request, Response
from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy.orm import Session

from evoscope.accounts import tokens
from evoscope.accounts.access import Visitor
from evoscope.storage.models import TokenKind, User
from evoscope.web.urls import url

Cookie = Literal["session", "links"]
MAX_LINKS = 10


def _cookie_name(request: Request, cookie: Cookie) -> str:
    # Browsers share cookies between ports, so two servers on one machine need different names.
    return f"evoscope_{cookie}_{request.url.port or 0}"


def read_cookie(request: Request, cookie: Cookie) -> str:
    return request.cookies.get(_cookie_name(request, cookie), "")


def write_cookie(request: Request, response: Response, cookie: Cookie, value: str) -> None:
    """An empty value removes the cookie."""
    response.set_cookie(
        _cookie_name(request, cookie),
        value,
        max_age=tokens.LIFETIMES[TokenKind.SESSION] if value else 0,
        path=url(request, "/"),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )


def start_session(request: Request, response: Response, session: Session, user: User) -> None:
    write_cookie(request, response, "session", tokens.issue(session, user, TokenKind.SESSION)[1])


def link_secrets(request: Request) -> list[str]:
    """The read-only links that this browser has followed, newest first."""
    return [secret for secret in read_cookie(request, "links").split(".") if secret][:MAX_LINKS]


def identify(request: Request, session: Session) -> Visitor | None:
    scheme, bearer = get_authorization_scheme_param(request.headers.get("authorization"))
    if scheme.lower() == "bearer":
        if token := tokens.find(session, bearer, TokenKind.API, TokenKind.SHARE):
            return Visitor(token.user) if token.kind == TokenKind.API else Visitor(None, (token,))
        return None
    signed_in = tokens.find(session, read_cookie(request, "session"), TokenKind.SESSION)
    links = tuple(
        filter(None, (tokens.find(session, secret, TokenKind.SHARE) for secret in link_secrets(request)))
    )
    return Visitor(signed_in.user if signed_in else None, links) if signed_in or links else None
