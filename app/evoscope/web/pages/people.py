from fastapi import APIRouter, Request, Response

from evoscope.accounts import users
from evoscope.accounts.grants import api_tokens, invitations
from evoscope.accounts.views import person_view
from evoscope.web.credentials import must_confirm_password
from evoscope.web.dependencies import Account, Admin, AppSettings, DbSession
from evoscope.web.rendering import render
from evoscope.web.urls import absolute

router = APIRouter()


@router.get("/account")
def account_page(request: Request, user: Account, session: DbSession, saved: str = "") -> Response:
    return render(
        request,
        "account.html",
        person=person_view(user),
        must_confirm=must_confirm_password(request, session, user),
        tokens=api_tokens(session, user).page().items,
        address=absolute(request, request.app.root_path),
        saved=saved,
    )


@router.get("/people")
def people_page(request: Request, _admin: Admin, session: DbSession, settings: AppSettings) -> Response:
    return render(
        request,
        "people.html",
        people=[person_view(user) for user in users.everyone(session)],
        invitations=invitations(session).page().items,
        default_runs=settings.queued_runs_quota,
        default_gb=settings.storage_quota_gb,
    )
