"""The one access rule.

Work can be read by its owner, by admins, by everyone signed in once it is shared with the lab, and by
whoever holds a link to it. It can be changed by its owner, unless a viewer, and by admins. An owner
may always take sharing back. Work that one may not read does not exist, as far as one can tell.
"""

from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import ColumnElement, and_, false, or_, select, true
from sqlalchemy.orm import Session

from evoscope.base.errors import Forbidden, NotFound, NotSignedIn
from evoscope.base.schema import Changes
from evoscope.storage.models import Dataset, Experiment, Job, Owned, Role, Run, Token, User

Work = TypeVar("Work", Experiment, Dataset)
_NOUNS = {Experiment: "experiment", Dataset: "data set"}


@dataclass(frozen=True)
class Visitor:
    """Whoever is asking: an account, the holder of read-only links, or both."""

    user: User | None
    links: tuple[Token, ...] = ()

    @property
    def is_admin(self) -> bool:
        return self.user is not None and self.user.role == Role.ADMIN

    @property
    def may_create(self) -> bool:
        return self.user is not None and self.user.role != Role.VIEWER

    def owns(self, work: Owned | Job) -> bool:
        """Or is an admin. That is enough to take sharing back."""
        return self.is_admin or (self.user is not None and work.owner_id == self.user.id)

    def may_change(self, work: Owned | Job) -> bool:
        return self.may_create and self.owns(work)


def readable(visitor: Visitor, table: type[Work]) -> ColumnElement[bool]:
    """The rule as a condition on experiments or data sets."""
    linked = [link.experiment_id if table is Experiment else link.dataset_id for link in visitor.links]
    by_account = false() if visitor.user is None else or_(table.owner_id == visitor.user.id, table.shared)
    allowed = true() if visitor.is_admin else or_(by_account, table.id.in_(filter(None, linked)))
    return and_(table.trashed_at.is_(None), allowed)


def load(session: Session, visitor: Visitor, table: type[Work], work_id: int) -> Work:
    work = session.scalar(select(table).where(table.id == work_id, readable(visitor, table)))
    if work is None:
        raise NotFound(f"There is no {_NOUNS[table]} {work_id}, or it is not shared with you.")
    return work


def load_run(session: Session, visitor: Visitor, run_id: int) -> Run:
    run = session.scalar(
        select(Run)
        .join(Experiment)
        .where(Run.id == run_id, Run.trashed_at.is_(None), readable(visitor, Experiment))
    )
    if run is None:
        raise NotFound(f"There is no run {run_id}, or it is not shared with you.")
    return run


def require_change(visitor: Visitor, work: Owned | Job) -> None:
    require_ownership(visitor, work)
    if not visitor.may_create:
        raise Forbidden("As a viewer you may look at your work and stop sharing it, but not change it.")


def require_ownership(visitor: Visitor, work: Owned | Job) -> None:
    if not visitor.owns(work):
        raise Forbidden("You may look at this, but only its owner or an admin can change it.")


def change(visitor: Visitor, work: Owned, changes: Changes) -> None:
    given = changes.given()
    (require_ownership if given == {"shared": False} else require_change)(visitor, work)
    for name, value in given.items():
        setattr(work, name, value)


def require_account(visitor: Visitor) -> User:
    if visitor.user is None:
        raise NotSignedIn("A read-only link does not reach this; sign in.")
    return visitor.user


def require_member(visitor: Visitor) -> User:
    if visitor.user is None or not visitor.may_create:
        raise Forbidden("You may only look; launching and uploading take a member's account.")
    return visitor.user


def require_admin(visitor: Visitor) -> User:
    if visitor.user is None or not visitor.is_admin:
        raise Forbidden("Only an admin can do this.")
    return visitor.user
