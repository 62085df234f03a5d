import re
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy.orm import Session

from evoscope.accounts import passwords, tokens, users
from evoscope.base.errors import NotFound, TooMany
from evoscope.storage.models import Token, TokenKind
from evoscope.web.credentials import end_session, known_browser, start_session
from evoscope.web.dependencies import DbSession
from evoscope.web.rendering import render
from evoscope.web.urls import route
from evoscope_engine.errors import InputError

router = APIRouter()
Typed = Annotated[str, Form(max_length=1000)]
Next = Annotated[str, Query(alias="next")]


def _go_to(request: Request, wanted: str) -> Response:
    """Only to a page of this Evoscope. Browsers read a backslash as a slash, and drop tabs."""
    ours = re.fullmatch(r"/(?!/)[^\x00-\x1f\\]*", wanted) and ".." not in unquote(wanted.partition("?")[0])
    return RedirectResponse(request.app.root_path + (wanted if ours else "/"), 303)


def _form(request: Request, session: Session, status: int = 200, fault: str = "", name: str = "") -> Response:
    anyone_has_password = any(user.password_hash for user in users.everyone(session))
    return render(request, "sign_in.html", status, fault=fault, name=name, by_password=anyone_has_password)


@router.get("/sign-in")
def sign_in_page(request: Request, session: DbSession, token: str = "", wanted: Next = "/") -> Response:
    """A link is not used up, since mail and chat programs fetch it for a preview before its owner does."""
    if not token:
        return _form(request, session)
    link = tokens.find(session, token, TokenKind.SIGN_IN)
    if link is None:
        return _form(request, session, 401, "This link has expired or was withdrawn.")
    account = RedirectResponse(route(request, "account_page"), 303)
    response = account if link.user.password_hash else _go_to(request, wanted)
    start_session(request, response, session, link.user, by_link=True)
    return response


@router.post("/sign-in")
def sign_in(
    request: Request, session: DbSession, name: Typed = "", password: Typed = "", wanted: Next = "/"
) -> Response:
    address = request.client.host if request.client else ""
    try:
        user = passwords.authenticate(session, name, password, address, known_browser(request, session))
    except TooMany as refusal:
        return _form(request, session, refusal.status, str(refusal), name)
    if user is None:
        return _form(
            request, session, 401, "The name or password is wrong, or the account is disabled.", name
        )
    response = _go_to(request, wanted)
    start_session(request, response, session, user)
    return response


@router.post("/sign-out")
def sign_out(request: Request, session: DbSession) -> Response:
    response = RedirectResponse(route(request, "sign_in_page"), 303)
    end_session(request, response, session)
    return response


def _invitation(session: Session, secret: str) -> Token:
    if (invitation := tokens.find(session, secret, TokenKind.INVITATION)) is None:
        raise NotFound("This invitation has been used, has expired or was revoked. Ask for a new one.")
    return invitation


@router.get("/join")
def join_page(request: Request, session: DbSession, token: str = "") -> Response:
    return render(request, "join.html", invitation=_invitation(session, token), name="", faults={})


@router.post("/join")
def join(
    request: Request, session: DbSession, token: str = "", name: Typed = "", password: Typed = ""
) -> Response:
    invitation = _invitation(session, token)
    try:
        password_hash = passwords.hashed(password)
        user = users.accept(session, invitation, name)
    except InputError as error:
        faults = {error.field: str(error)}
        return render(request, "join.html", 422, invitation=invitation, name=name, faults=faults)
    user.password_hash = password_hash
    response = RedirectResponse(route(request, "home_page"), 303)
    start_session(request, response, session, user)
    return response
