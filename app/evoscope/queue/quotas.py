"""Limits on what one person may queue and store. Admins have none unless given their own."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from evoscope.base.errors import Conflict
from evoscope.base.settings import Settings
from evoscope.storage.models import UNFINISHED, Checkpoint, Dataset, Experiment, Job, Role, User

GB = 10**9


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
        for size, user_id in session.execute(
            query.add_columns(owner).where(owner.in_(user_ids)).group_by(owner)
        ):
            totals[user_id] += int(size)
    return totals


def storage_refusal(session: Session, user: User, settings: Settings, more_bytes: int = 0) -> str | None:
    quota = storage_quota_gb(user, settings)
    if quota is None or stored_bytes(session, [user.id])[user.id] + more_bytes <= quota * GB:
        return None
    return f"This goes over the storage quota of {quota:g} GB. Purge work from the trash, or ask an admin."


def require_room(
    session: Session, user: User, settings: Settings, runs: int = 0, more_bytes: int = 0
) -> None:
    if refusal := storage_refusal(session, user, settings, more_bytes):
        raise Conflict(refusal)
    quota = queued_runs_quota(user, settings)
    if runs and quota is not None:
        unfinished = select(func.count()).where(Job.owner_id == user.id, Job.state.in_(UNFINISHED))
        held = session.execute(unfinished.where(Job.trashed_at.is_(None))).scalar_one()
        if held + runs > quota:
            raise Conflict(
                f"{runs:,} more runs go over the quota of {quota:,} unfinished runs; you have {held:,}."
                " Wait for some, cancel some, or ask an admin."
            )
