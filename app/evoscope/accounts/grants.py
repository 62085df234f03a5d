"""The tokens that people hand out and take back: API tokens, invitations and read-only links."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from evoscope.accounts import tokens
from evoscope.base.errors import Conflict, NotFound
from evoscope.base.schema import Body, Name, Page
from evoscope.storage.models import Dataset, Experiment, Role, Token, TokenKind, User
from evoscope.storage.paging import Window, page_of
from evoscope_engine.errors import InputError

MAX_GRANTS = 100


class GrantRequest(Body):
    label: Name | None = Field(None, description="What or whom it is for.")
    days: int | None = Field(None, ge=1, le=3650, description="Default: until it is revoked.")


class Grant(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    label: str
    invited_role: Role | None
    created_at: datetime
    expires_at: datetime | None


class NewGrant(Grant):
    secret: str = Field(description="Shown only this once.")
    url: str | None = Field(None, description="For links, the address to pass on.")


def new_grant(token: Token, secret: str) -> NewGrant:
    return NewGrant(**dict(Grant.model_validate(token)), secret=secret, url=None)


class Grants:
    """The tokens of one kind whose columns have the given values."""

    def __init__(self, session: Session, kind: TokenKind, **columns: int) -> None:
        self.session = session
        self.kind = kind
        self.columns = columns
        self.query = select(Token).filter_by(kind=kind, **columns).where(tokens.unexpired())

    def page(self, window: Window | None = None) -> Page[Grant]:
        newest_first = self.query.order_by(Token.id.desc())
        found, total = page_of(self.session, newest_first, window or Window(limit=MAX_GRANTS, offset=0))
        return Page(items=[Grant.model_validate(token) for token in found], total=total)

    def add(self, maker: User, wanted: GrantRequest, **details: Any) -> NewGrant:
        if wanted.label == tokens.PRESET_LABEL:
            raise InputError("This label is kept for the token that the server is started with.", "label")
        held = self.session.execute(select(func.count()).select_from(self.query.subquery())).scalar_one()
        if held >= MAX_GRANTS:
            raise Conflict(f"There are already {MAX_GRANTS} of these. Revoke some first.")
        token, secret = tokens.issue(
            self.session, maker, self.kind, wanted.days, label=wanted.label or "", **self.columns, **details
        )
        return new_grant(token, secret)

    def revoke(self, token_id: int) -> None:
        revoked = delete(Token).filter_by(id=token_id, kind=self.kind, **self.columns).returning(Token.id)
        if self.session.scalar(revoked) is None:
            raise NotFound("There is no such token or link; it may have been used or revoked already.")


def api_tokens(session: Session, user: User) -> Grants:
    return Grants(session, TokenKind.API, user_id=user.id)


def invitations(session: Session) -> Grants:
    return Grants(session, TokenKind.INVITATION)


def links_to(session: Session, work: Experiment | Dataset) -> Grants:
    column = "experiment_id" if isinstance(work, Experiment) else "dataset_id"
    return Grants(session, TokenKind.SHARE, **{column: work.id})
