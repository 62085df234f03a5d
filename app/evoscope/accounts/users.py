"""Accounts."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.storage.database import insert
from evoscope.storage.models import Role, User

OWNER_NAME = "owner"


def ensure_owner(session: Session) -> None:
    if session.scalar(select(User.id).limit(1)) is None:
        session.execute(
            insert(session, User).values(name=OWNER_NAME, role=Role.ADMIN).on_conflict_do_nothing()
        )


def owner(session: Session) -> User:
    """The first account, made at the first start. Local commands act in its name."""
    return session.scalars(select(User).order_by(User.id).limit(1)).one()
