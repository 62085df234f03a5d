"""How secrets travel: bearer tokens for programs, cookies for browsers."""

import time
from typing import Literal

from fastapi import Request, Response
from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy import delete
from sqlalchemy.orm import Session

from evoscope.accounts import tokens
from evoscope.accounts.access import Visitor
from evoscope.accounts.grants import NewGrant
from evoscope.storage.models import Token, TokenKind, User
from evoscope.web.urls import absolute, route

Cookie = Literal["session", "links", "browser"]
MAX_LINKS = 10


def _cookie_name(request: Request, cookie: Cookie) -> str:
    # Browsers share cookies between ports, so two servers on one machine need different names.
    return f"evoscope_{cookie}_{request.url.port or 0}"


def read_cookie(request: Request, cookie: Cookie) -> str:
    return request.cookies.get(_cookie_name(request, cookie), "")


def write_cookie(request: Request, response: Response, cookie: Cookie, value: str) -> None:
    """An empty value removes the cookie."""
    lifetime = tokens.LIFETIMES[TokenKind.BROWSER if cookie == "browser" else TokenKind.SESSION]
    response.set_cookie(
        _cookie_name(request, cookie),
        value,
        max_age=lifetime if value else 0,
        path=route(request, "home_page"),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )


def current_session(request: Request, session: Session) -> Token | None:
    return tokens.find(session, read_cookie(request, "session"), TokenKind.SESSION)


def known_browser(request: Request, session: Session) -> Token | None:
    """Proof that someone has signed in here before. It opens nothing, but has its own guessing limit."""
    return tokens.find(session, read_cookie(request, "browser"), TokenKind.BROWSER)


def start_session(
    request: Request, response: Response, session: Session, user: User, by_link: bool = False
) -> None:
    for earlier in filter(None, [current_session(request, session), known_browser(request, session)]):
        session.execute(delete(Token).where(Token.id == earlier.id))
    secret = tokens.issue(session, user, TokenKind.SESSION, label=tokens.BY_LINK if by_link else "")[1]
    write_cookie(request, response, "session", secret)
    write_cookie(request, response, "browser", tokens.issue(session, user, TokenKind.BROWSER)[1])


def end_session(request: Request, response: Response, session: Session) -> None:
    if current := current_session(request, session):
        session.execute(delete(Token).where(Token.id == current.id))
    write_cookie(request, response, "session", "")
    write_cookie(request, response, "links", "")


def must_confirm_password(request: Request, session: Session, user: User) -> bool:
    """Someone who has just come in by a sign-in link has forgotten theirs."""
    current = current_session(request, session)
    recovering = (
        current is not None
        and (current.user_id, current.label) == (user.id, tokens.BY_LINK)
        and time.time() < current.created_at + tokens.LIFETIMES[TokenKind.SIGN_IN]
    )
    return bool(user.password_hash) and not recovering


def as_link(request: Request, page: str, grant: NewGrant) -> NewGrant:
    """The secret goes in the query, which the access log leaves out."""
    return grant.model_copy(update={"url": absolute(request, route(request, page, token=grant.secret))})


def link_secrets(request: Request) -> list[str]:
    """The read-only links that this browser has followed, newest first."""
    return [secret for secret in read_cookie(request, "links").split(".") if secret][:MAX_LINKS]


def remember_link(request: Request, response: Response, secret: str) -> None:
    followed = list(dict.fromkeys([secret, *link_secrets(request)]))
    write_cookie(request, response, "links", ".".join(followed[:MAX_LINKS]))


def identify(request: Request, session: Session) -> Visitor | None:
    scheme, bearer = get_authorization_scheme_param(request.headers.get("authorization"))
    if scheme.lower() == "bearer":
        if token := tokens.find(session, bearer, TokenKind.API, TokenKind.SHARE):
            return Visitor(token.user) if token.kind == TokenKind.API else Visitor(None, (token,))
        return None
    signed_in = current_session(request, session)
    links = tuple(
        filter(None, (tokens.find(session, secret, TokenKind.SHARE) for secret in link_secrets(request)))
    )
    return Visitor(signed_in.user if signed_in else None, links) if signed_in or links else None
