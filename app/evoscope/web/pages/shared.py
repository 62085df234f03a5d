from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from evoscope.accounts import tokens
from evoscope.base.errors import NotFound
from evoscope.storage.models import TokenKind
from evoscope.web.credentials import remember_link
from evoscope.web.dependencies import DbSession
from evoscope.web.urls import route

router = APIRouter()


@router.get("/shared")
def follow_link(request: Request, session: DbSession, token: str = "") -> Response:
    """The secret moves into a cookie, so that the address bar and later requests do not show it."""
    link = tokens.find(session, token, TokenKind.SHARE)
    if link is None:
        raise NotFound("This link has expired or was revoked. Ask its sender for a new one.")
    page = "open_experiment" if link.experiment_id else "dataset_page"
    response = RedirectResponse(route(request, page, link.experiment_id or link.dataset_id), 303)
    remember_link(request, response, token)
    return response
