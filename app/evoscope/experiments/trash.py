"""Deleting: work goes to the trash, from where it is restored or purged for good."""

import time
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import delete, exists, false, func, select
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.errors import NotFound
from evoscope.base.settings import Settings
from evoscope.queue import control, quotas, tickets
from evoscope.storage import blobs
from evoscope.storage.models import Checkpoint, Dataset, Experiment, Job, Run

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
    runs: int | None = Field(None, description="Of an experiment: those that purging it would delete.")
    with_experiment: bool = Field(False, description="Of a run: its experiment is in the trash too.")


def _jobs_of(work: Experiment | Run) -> control.Which:
    return Job.experiment_id == work.id if isinstance(work, Experiment) else Job.id == work.id


def discard(session: Session, work: Work) -> None:
    """Unfinished runs are paused, so that restoring loses nothing."""
    if not isinstance(work, Dataset):
        control.pause(session, _jobs_of(work))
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
    fields = {name: getattr(work, name) for name in ("id", "owner_id", "stored_bytes", "trashed_at")}
    if isinstance(work, Run):
        fields["name"] = f"{work.configuration.label}, seed {work.seed}, of {work.experiment.name}"
        fields["with_experiment"] = work.experiment.trashed_at is not None
    else:
        fields["name"] = work.name
    if not isinstance(work, Dataset):
        sizes = Job.stored_bytes + func.coalesce(func.length(Checkpoint.content), 0)
        totals = select(func.count(), func.sum(sizes)).select_from(Job).outerjoin(Checkpoint)
        runs, size = session.execute(totals.where(_jobs_of(work))).one()
        if isinstance(work, Experiment):
            fields |= {"runs": runs, "stored_bytes": work.stored_bytes + int(size or 0)}
        else:
            fields["stored_bytes"] = int(size)
    return Trashed.model_validate(fields | {"kind": kind})


def load(session: Session, visitor: access.Visitor, kind: Kind, work_id: int) -> Work:
    access.require_member(visitor)
    work: Work | None = session.get(_TABLES[kind], work_id)  # type: ignore[assignment]
    if work is None or work.trashed_at is None or not visitor.may_change(work):
        raise NotFound("Your trash has no such item.")
    return work


def restore(session: Session, settings: Settings, work: Work) -> None:
    """A run brings its experiment back with it. Unfinished runs count against the quota again."""
    if isinstance(work, Dataset):
        work.trashed_at = None
        return
    experiment = work if isinstance(work, Experiment) else work.experiment
    returning = _jobs_of(experiment) & Job.trashed_at.is_(None) if experiment.trashed_at else false()
    if isinstance(work, Run):
        returning |= _jobs_of(work)
    quotas.require_places(session, experiment.owner, settings, quotas.unfinished(session, returning))
    work.trashed_at = experiment.trashed_at = None


def _forget_seed(session: Session, run: Run) -> None:
    """Once no run has it, clones and bundles should not name it."""
    experiment = run.experiment
    kept = select(exists().where(Run.experiment_id == experiment.id, Run.seed == run.seed))
    seeds = [seed for seed in experiment.spec.get("seeds", ()) if seed != run.seed]
    # A spec has at least one seed.
    if seeds and not session.scalar(kept):
        experiment.spec = experiment.spec | {"seeds": seeds}


def purge(session: Session, work: Work) -> None:
    """Delete for good, and commit. Experiments keep their copy of what they took from a data set."""
    table = type(work)
    session.execute(delete(table).where(table.id == work.id))
    if isinstance(work, Run):
        _forget_seed(session, work)
    blobs.delete_unused(session)
    session.commit()
    tickets.reconcile(session.get_bind().engine)
    if session.get_bind().dialect.name == "sqlite":
        # Hand the pages back to the disk, and empty the log that still holds their old content.
        connection = session.connection().connection.driver_connection
        assert connection is not None
        connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
