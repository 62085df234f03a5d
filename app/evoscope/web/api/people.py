from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from evoscope.accounts import users
from evoscope.accounts.grants import Grant, GrantRequest, NewGrant, invitations, new_grant
from evoscope.accounts.views import PersonView, person_view
from evoscope.base.schema import Page
from evoscope.storage.models import Role
from evoscope.storage.paging import Window
from evoscope.web.credentials import as_link
from evoscope.web.dependencies import Admin, DbSession, PathId

router = APIRouter(tags=["people"])


class InvitationRequest(GrantRequest):
    role: Role = Role.MEMBER
    days: int = Field(7, ge=1, le=30)


@router.get("/people")
def list_people(window: Annotated[Window, Query()], _admin: Admin, session: DbSession) -> Page[PersonView]:
    everyone = users.everyone(session)
    return Page(items=list(map(person_view, everyone[window.offset :][: window.limit])), total=len(everyone))


@router.patch("/people/{person_id}")
def change_person(
    person_id: PathId, changes: users.PersonChanges, _admin: Admin, session: DbSession
) -> PersonView:
    """Disabling signs the person out, pauses their runs and suspends their tokens and links."""
    person = users.load(session, person_id)
    users.change(session, person, changes)
    return person_view(person)


@router.post("/people/{person_id}/sign-in-link", status_code=201)
def add_sign_in_link(request: Request, person_id: PathId, _admin: Admin, session: DbSession) -> NewGrant:
    """For someone who forgot their password. It works for a day, or until they set a new one."""
    link = new_grant(*users.sign_in_link(session, users.load(session, person_id)))
    return as_link(request, "sign_in_page", link)


@router.get("/invitations")
def list_invitations(window: Annotated[Window, Query()], _admin: Admin, session: DbSession) -> Page[Grant]:
    return invitations(session).page(window)


@router.post("/invitations", status_code=201)
def invite(request: Request, wanted: InvitationRequest, admin: Admin, session: DbSession) -> NewGrant:
    """A link with which one person makes an account."""
    return as_link(request, "join_page", invitations(session).add(admin, wanted, invited_role=wanted.role))


@router.delete("/invitations/{token_id}", status_code=204)
def revoke_invitation(token_id: PathId, _admin: Admin, session: DbSession) -> None:
    invitations(session).revoke(token_id)
