from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from evoscope.accounts import tokens
from evoscope.storage.models import TokenKind
from evoscope.web.credentials import start_session
from evoscope.web.dependencies import DbSession
from evoscope.web.rendering import render
from evoscope.web.urls import url

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, session: DbSession, token: str = "") -> Response:
    link = tokens.find(session, token, TokenKind.SIGN_IN)
    if link is None:
        return render(request, "sign_in.html", 401 if token else 200, bad_link=bool(token))
    response = RedirectResponse(url(request, "/"), 303)
    start_session(request, response, session, link.user)
    return response
