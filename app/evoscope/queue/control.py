"""Moving jobs between states. Every move raises the epoch, which stops whoever held the job."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, insert, select, update
from sqlalchemy.orm import Session

from evoscope.base.errors import Conflict
from evoscope.queue import plugins, tickets
from evoscope.storage import snapshots
from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import ACTIVE, UNFINISHED, Experiment, Job, State, TrackedRun

Which = ColumnElement[bool]

# Runs on other engines, which no worker can take and nobody can pause from here.
TRACKED = Job.kind == "tracked"


def submit(
    session: Session, experiment: Experiment, kind: type[Job], jobs: Sequence[dict[str, Any]]
) -> list[int]:
    """Queue jobs, given as their own columns. They take turns with the owner's other experiments."""
    active = select(func.min(Job.turn)).where(Job.state.in_(ACTIVE), Job.owner_id == experiment.owner_id)
    common = {"owner_id": experiment.owner_id, "experiment_id": experiment.id}
    needs = {each.id: plugins.needed_by(each) for each in experiment.configurations}
    plugins.store_sources(session, (name for each in needs.values() for name in each))
    rows = [
        job | common | {"turn": turn, "plugins": needs.get(job.get("configuration_id", 0), {})}
        for turn, job in enumerate(jobs, (session.scalar(active) or 0) - 1)
    ]
    job_ids = sorted(session.scalars(insert(kind).values(changed_at=DatabaseNow()).returning(kind.id), rows))
    tickets.feed(session, experiment.owner_id)
    return job_ids


def move(session: Session, which: Which, sources: Sequence[State], state: State, **values: Any) -> int:
    """Move the chosen jobs that are in one of the source states, and return how many there were."""
    if state in (State.QUEUED, State.PAUSED):
        which &= ~TRACKED
    values = {"notice": None, "ticket": None, "worker_id": None, **values}
    moved = session.execute(
        update(Job)
        .where(which, Job.state.in_(sources))
        .values(state=state, epoch=Job.epoch + 1, changed_at=DatabaseNow(), **values)
        .returning(Job.id, Job.owner_id),
        execution_options={"synchronize_session": False},
    ).all()
    if moved and state not in UNFINISHED:
        snapshots.retire_checkpoints(session, [job_id for job_id, _ in moved])
    for owner_id in {owner_id for _, owner_id in moved}:
        tickets.feed(session, owner_id)
    return len(moved)


def require_own_engine(job: Job, verb: str) -> None:
    if isinstance(job, TrackedRun):
        raise Conflict(f"Run {job.id} is reported by another engine, so it cannot be {verb} from here.")


def pause(session: Session, which: Which) -> int:
    return move(session, which, ACTIVE, State.PAUSED)


def resume(session: Session, which: Which) -> int:
    return move(session, which, [State.PAUSED], State.QUEUED, crashes=0)


def cancel(session: Session, which: Which) -> int:
    return move(session, which, UNFINISHED, State.CANCELLED)
