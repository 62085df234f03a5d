from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from evoscope.accounts import passwords, users
from evoscope.accounts.grants import Grant, GrantRequest, NewGrant, api_tokens
from evoscope.accounts.views import PersonView, person_view
from evoscope.base.schema import Body, Name, Page
from evoscope.storage.paging import Window
from evoscope.web.credentials import current_session, must_confirm_password, start_session
from evoscope.web.dependencies import Account, DbSession, PathId

router = APIRouter(prefix="/account", tags=["account"])


class AccountChanges(Body):
    name: Name


class NewPassword(Body):
    password: str = Field(min_length=passwords.MIN_LENGTH, max_length=passwords.MAX_LENGTH)
    current_password: str = Field(
        "",
        max_length=passwords.MAX_LENGTH,
        description="Needed if there is one, except after a sign-in link.",
    )


@router.get("")
def read_account(user: Account) -> PersonView:
    return person_view(user)


@router.patch("")
def change_account(changes: AccountChanges, user: Account, session: DbSession) -> PersonView:
    users.rename(session, user, changes.name)
    return person_view(user)


@router.put("/password")
def set_password(
    request: Request, response: Response, new: NewPassword, user: Account, session: DbSession
) -> PersonView:
    """Withdraws sign-in links and signs out every other browser. API tokens keep working."""
    if must_confirm_password(request, session, user):
        passwords.confirm(session, user, new.current_password)
    signed_in = current_session(request, session)
    passwords.replace(session, user, new.password)
    if signed_in and signed_in.user_id == user.id:
        start_session(request, response, session, user)
    return person_view(user)


@router.get("/tokens")
def list_api_tokens(window: Annotated[Window, Query()], user: Account, session: DbSession) -> Page[Grant]:
    return api_tokens(session, user).page(window)


@router.post("/tokens", status_code=201)
def add_api_token(wanted: GrantRequest, user: Account, session: DbSession) -> NewGrant:
    """A bearer token that can do whatever its account can."""
    return api_tokens(session, user).add(user, wanted)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_api_token(token_id: PathId, user: Account, session: DbSession) -> None:
    api_tokens(session, user).revoke(token_id)
