"""Deleting: work goes to the trash, from where it is restored or purged for good."""

import time
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.errors import NotFound
from evoscope.queue import control
from evoscope.storage import blobs
from evoscope.storage.models import Dataset, Experiment, Job, Run

Kind = Literal["experiments", "datasets", "runs"]
Work = Experiment | Dataset | Run
_TABLES: dict[Kind, type[Work]] = {"experiments": Experiment, "datasets": Dataset, "runs": Run}


class Trashed(BaseModel):
    kind: Kind
    id: int
    name: str
    owner_id: int
    stored_bytes: int
    trashed_at: datetime


def discard(session: Session, work: Work) -> None:
    """Unfinished runs are paused, so that restoring loses nothing."""
    if isinstance(work, Experiment):
        control.pause(session, Job.experiment_id == work.id)
    elif isinstance(work, Run):
        control.pause(session, Job.id == work.id)
    work.trashed_at = time.time()


def contents(session: Session, visitor: access.Visitor) -> list[Trashed]:
    """What the visitor could restore, newest first."""
    user = access.require_account(visitor)
    found = []
    for kind, table in _TABLES.items():
        query = select(table).where(table.trashed_at.is_not(None))
        works: list[Work] = list(
            session.scalars(query if visitor.is_admin else query.where(table.owner_id == user.id))
        )
        found += [_describe(session, kind, work) for work in works]
    return sorted(found, key=lambda item: item.trashed_at, reverse=True)


def _describe(session: Session, kind: Kind, work: Work) -> Trashed:
    size = work.stored_bytes
    if isinstance(work, Experiment):
        size += int(
            session.scalar(select(func.sum(Job.stored_bytes)).where(Job.experiment_id == work.id)) or 0
        )
    name = (
        f"{work.configuration.label}, seed {work.seed}, of {work.experiment.name}"
        if isinstance(work, Run)
        else work.name
    )
    fields = {"id": work.id, "owner_id": work.owner_id, "trashed_at": work.trashed_at}
    return Trashed.model_validate(fields | {"kind": kind, "name": name, "stored_bytes": size})


def load(session: Session, visitor: access.Visitor, kind: Kind, work_id: int) -> Work:
    access.require_member(visitor)
    work: Work | None = session.get(_TABLES[kind], work_id)  # type: ignore[assignment]
    if work is None or work.trashed_at is None or not visitor.may_change(work):
        raise NotFound("Your trash has no such item.")
    return work


def restore(work: Work) -> None:
    work.trashed_at = None


def purge(session: Session, work: Work) -> None:
    """Delete for good, and commit. Experiments keep their copy of what they took from a data set."""
    table = type(work)
    session.execute(delete(table).where(table.id == work.id))
    blobs.delete_unused(session)
    session.commit()
    if session.get_bind().dialect.name == "sqlite":
        # Hand the pages back to the disk, and empty the log that still holds their old content.
        connection = session.connection().connection.driver_connection
        assert connection is not None
        connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
