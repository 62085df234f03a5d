"""Limits on what one person may queue and store. Admins have none unless given their own."""

import math
import time
from collections import Counter
from collections.abc import Collection

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from evoscope.base.errors import Conflict
from evoscope.base.settings import Settings
from evoscope.base.wording import counted, size
from evoscope.storage.models import UNFINISHED, Checkpoint, Dataset, Experiment, Job, Role, State, User

GB = 10**9
RECOUNT_SECONDS = 5


def queued_runs_quota(user: User, settings: Settings) -> int | None:
    if user.queued_runs_quota is None and user.role != Role.ADMIN:
        return settings.queued_runs_quota
    return user.queued_runs_quota


def storage_quota_gb(user: User, settings: Settings) -> float | None:
    if user.storage_quota_gb is None and user.role != Role.ADMIN:
        return settings.storage_quota_gb
    return user.storage_quota_gb


def stored_bytes(session: Session, user_ids: Collection[int]) -> Counter[int]:
    """Everything of each of these people, the trash included."""
    sums = [
        *((t.owner_id, select(func.sum(t.stored_bytes))) for t in (Dataset, Experiment, Job)),
        (Job.owner_id, select(func.sum(func.length(Checkpoint.content))).join(Job)),
    ]
    totals: Counter[int] = Counter()
    for owner, query in sums:
        for total, user_id in session.execute(
            query.add_columns(owner).where(owner.in_(user_ids)).group_by(owner)
        ):
            totals[user_id] += int(total)
    return totals


def _room(session: Session, user: User, settings: Settings) -> float:
    """The bytes that are left."""
    quota = storage_quota_gb(user, settings)
    return math.inf if quota is None else quota * GB - stored_bytes(session, [user.id])[user.id]


def _over(user: User, settings: Settings) -> str:
    quota = size((storage_quota_gb(user, settings) or 0) * GB)
    return f"This goes over the storage quota of {quota}. Purge work from the trash, or ask an admin."


def storage_refusal(session: Session, user: User, settings: Settings, more_bytes: int = 0) -> str | None:
    return None if more_bytes <= _room(session, user, settings) else _over(user, settings)


class Allowance:
    """A running job's part of its owner's room. Adding up an owner's work is too slow for every write."""

    def __init__(self, owner_id: int, settings: Settings) -> None:
        self.owner_id, self.settings = owner_id, settings
        self.left = 0.0
        self.until = 0.0

    def spend(self, session: Session, stored: int) -> str | None:
        """After a write: the refusal, if the room is used up."""
        self.left -= stored
        if self.left > 0 and time.monotonic() < self.until:
            return None
        owner = session.get_one(User, self.owner_id)
        room = _room(session, owner, self.settings)
        running = select(func.count()).where(Job.state == State.RUNNING, Job.owner_id == owner.id)
        self.left = room / (2 * session.execute(running).scalar_one() or 1)
        self.until = time.monotonic() + RECOUNT_SECONDS
        return _over(owner, self.settings) if room < 0 else None


def require_room(
    session: Session, user: User, settings: Settings, runs: int = 0, more_bytes: int = 0
) -> None:
    require_places(session, user, settings, runs)
    if refusal := storage_refusal(session, user, settings, more_bytes):
        raise Conflict(refusal)


def unfinished(session: Session, which: ColumnElement[bool]) -> int:
    jobs = select(func.count()).select_from(Job).join(Job.experiment)
    return session.execute(jobs.where(which, Job.state.in_(UNFINISHED))).scalar_one()


def require_places(session: Session, user: User, settings: Settings, runs: int) -> None:
    quota = queued_runs_quota(user, settings)
    if runs and quota is not None:
        # Locks the person, so that two launches at once cannot both take the last places.
        session.execute(update(User).where(User.id == user.id).values(disabled=User.disabled))
        held = unfinished(
            session, (Job.owner_id == user.id) & Job.trashed_at.is_(None) & Experiment.trashed_at.is_(None)
        )
        if held + runs > quota:
            raise Conflict(
                f"With {counted(runs, 'more run')} this goes over the quota of {quota:,} unfinished runs;"
                f" you have {held:,}. Wait for some, cancel some, or ask an admin."
            )
