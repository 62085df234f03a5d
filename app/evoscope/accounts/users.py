"""Accounts: making, finding and changing them."""

import logging
import unicodedata

from pydantic import Field
from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from evoscope.accounts import tokens
from evoscope.base.errors import Conflict, NotFound
from evoscope.base.schema import MAX_ID, Changes
from evoscope.queue import control
from evoscope.storage.database import insert
from evoscope.storage.models import Job, Role, Token, TokenKind, User
from evoscope_engine.errors import InputError

log = logging.getLogger(__name__)

OWNER_NAME = "owner"
MAX_NAME_LENGTH = 60


class PersonChanges(Changes):
    nullable = ("queued_runs_quota", "storage_quota_gb")

    role: Role | None = None
    disabled: bool | None = None
    queued_runs_quota: int | None = Field(None, ge=0, le=MAX_ID, description="`null`: the default.")
    storage_quota_gb: float | None = Field(None, ge=0, le=10**6, description="`null`: the default.")


def ensure_owner(session: Session) -> None:
    if session.scalar(select(User.id).limit(1)) is None:
        session.execute(
            insert(session, User).values(name=OWNER_NAME, role=Role.ADMIN).on_conflict_do_nothing()
        )


def owner(session: Session) -> User:
    """The first account, made at the first start. Local commands act in its name."""
    return session.scalars(select(User).order_by(User.id).limit(1)).one()


def everyone(session: Session) -> list[User]:
    return sorted(session.scalars(select(User)), key=lambda user: (user.disabled, folded(user.name)))


def folded(name: str) -> str:
    """Names that differ only in case, spacing or Unicode form are one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find(session: Session, name: str) -> User | None:
    # Compared here, since the two databases fold case differently.
    wanted = folded(name)
    return next((user for user in session.scalars(select(User)) if folded(user.name) == wanted), None)


def named(session: Session, name: str) -> User:
    if (user := find(session, name)) is None:
        raise NotFound(f"There is no account called {name!r}. `evoscope users list` shows them all.")
    return user


def load(session: Session, user_id: int) -> User:
    if (user := session.get(User, user_id)) is None:
        raise NotFound(f"There is no account {user_id}.")
    return user


def _lock(session: Session) -> None:
    """One change at a time, or two admins could each demote the other."""
    first = select(func.min(User.id)).scalar_subquery()
    session.execute(update(User).where(User.id == first).values(disabled=User.disabled))


def _free_name(session: Session, name: str, holder: User | None = None) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A name has 1 to {MAX_NAME_LENGTH} visible characters.", "name")
    _lock(session)
    if find(session, name) not in (None, holder):
        raise InputError("Someone already has this name.", "name")
    return name


def add(session: Session, name: str, role: Role) -> User:
    user = User(name=_free_name(session, name), role=role)
    session.add(user)
    session.flush()
    log.info("account added", extra={"account": user.id, "role": role})
    return user


def accept(session: Session, invitation: Token, name: str) -> User:
    """Of two people who use one invitation at once, only one deletes it."""
    assert invitation.invited_role is not None
    user = add(session, name, invitation.invited_role)
    if session.scalar(delete(Token).where(Token.id == invitation.id).returning(Token.id)) is None:
        raise Conflict("This invitation has just been used or revoked.")
    return user


def rename(session: Session, user: User, name: str) -> None:
    user.name = _free_name(session, name, user)


def change(session: Session, user: User, changes: PersonChanges) -> None:
    _lock(session)
    session.refresh(user)
    given = changes.given()
    for field, value in given.items():
        setattr(user, field, value)
    if session.scalar(select(User.id).where(User.role == Role.ADMIN, ~User.disabled).limit(1)) is None:
        raise Conflict("This is the last admin. Make someone else an admin first.")
    if user.disabled or user.role != Role.ADMIN:
        tokens.withdraw(session, user, TokenKind.INVITATION)
    if changes.disabled:
        tokens.withdraw(session, user, TokenKind.SESSION, TokenKind.SIGN_IN)
        control.pause(session, Job.owner_id == user.id)
    log.info("account changed", extra={"account": user.id, "changes": given})


def sign_in_link(session: Session, user: User) -> tuple[Token, str]:
    """A way in without the password. It replaces earlier ones, so a link sent astray can be voided."""
    if user.disabled:
        raise Conflict(f"The account of {user.name} is disabled. Enable it first.")
    tokens.withdraw(session, user, TokenKind.SIGN_IN)
    if user.password_hash:
        opened = delete(Token).filter_by(user_id=user.id, kind=TokenKind.SESSION, label=tokens.BY_LINK)
        session.execute(opened)
    log.info("sign-in link made", extra={"account": user.id})
    return tokens.issue(session, user, TokenKind.SIGN_IN)
