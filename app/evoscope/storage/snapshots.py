"""Snapshots: checkpoints kept for good, to look inside a run or fork from it."""

from collections.abc import Collection

from sqlalchemy import delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from evoscope.base.errors import NotFound
from evoscope.storage.models import Checkpoint, Job, Run, Snapshot


def generations(session: Session, run_id: int) -> list[int]:
    stored = select(Snapshot.generation).where(Snapshot.run_id == run_id).order_by(Snapshot.generation)
    return list(session.scalars(stored))


def choose(session: Session, run_id: int, generation: int | None = None) -> int:
    """The generation, if it has a snapshot; by default the last that has."""
    stored = generations(session, run_id)
    if not stored:
        raise NotFound(f"Run {run_id} has no snapshot yet.")
    if generation is not None and generation not in stored:
        nearest = min(stored, key=lambda candidate: abs(candidate - generation))
        raise NotFound(f"Run {run_id} has no snapshot of generation {generation}; the nearest is {nearest}.")
    return stored[-1] if generation is None else generation


def load(session: Session, run_id: int, generation: int | None = None) -> Snapshot:
    return session.get_one(Snapshot, (run_id, choose(session, run_id, generation)))


def retire_checkpoints(session: Session, job_ids: Collection[int]) -> None:
    """Turn the checkpoints of jobs that have ended into their runs' final snapshots."""
    due = (
        select(Run.id, Run.generation, Checkpoint.content)
        .join(Checkpoint, Checkpoint.job_id == Run.id)
        .where(Run.id.in_(job_ids), Run.generation.is_not(None))
        .where(~exists().where(Snapshot.run_id == Run.id, Snapshot.generation == Run.generation))
    )
    copied = insert(Snapshot).from_select(["run_id", "generation", "content"], due)
    for run_id, size in session.execute(
        copied.returning(Snapshot.run_id, func.length(Snapshot.content))
    ).all():
        session.execute(update(Job).where(Job.id == run_id).values(stored_bytes=Job.stored_bytes + size))
    session.execute(delete(Checkpoint).where(Checkpoint.job_id.in_(job_ids)))
