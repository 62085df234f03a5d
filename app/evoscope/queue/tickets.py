"""Feeding the DBOS queue fairly.

The jobs table is the truth. A ticket is a DBOS workflow that invites one worker to take one job, and is
void once the job no longer names it. Each owner has only a few tickets out, so a launch of any size is
quick, and a newcomer is never behind more than a round of them.
"""

from functools import cache
from uuid import uuid4

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Engine, func, select, update
from sqlalchemy.orm import Session

from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import Job, State, Worker

APPLICATION = "evoscope"
# Fixed, or DBOS would strand tickets whenever the source changes.
APPLICATION_VERSION = "1"
QUEUE = "jobs"
WORKFLOW = "take_job"


@cache
def queue_client(engine: Engine) -> DBOSClient:
    return DBOSClient(
        system_database_engine=engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        retry_connection_errors=False,
        lazy=True,
    )


def create_queue(engine: Engine) -> None:
    DBOS.migrate(engine.url.render_as_string(hide_password=False))
    queue_client(engine).register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.1)


def feed(session: Session, owner_id: int) -> None:
    """Top up an owner's tickets to one for each worker, their jobs in order of turn."""
    out = session.execute(select(Job.owner_id, Job.priority).where(Job.ticket > "")).all()
    own = [priority for owner, priority in out if owner == owner_id]
    workers = session.execute(select(func.count()).where(Worker.alive_until > DatabaseNow())).scalar_one()
    wanted = max(workers, 1) - len(own)
    if wanted <= 0:
        return
    # Round robin: behind one's own tickets, or else level with the head of the queue.
    first = max(own) + 1 if own else min((priority for _, priority in out), default=1)
    waiting = (Job.state == State.QUEUED, Job.owner_id == owner_id, Job.ticket.is_(None))
    next_up = select(Job.id).where(*waiting).order_by(Job.turn, Job.id).limit(wanted)
    for priority, job_id in enumerate(
        session.scalars(next_up.with_for_update(skip_locked=True)).all(), first
    ):
        ticket = f"job-{job_id}-{uuid4().hex[:12]}"
        issued = update(Job).where(Job.id == job_id, *waiting)
        if session.scalar(
            issued.values(ticket=ticket, ticket_at=DatabaseNow(), priority=priority).returning(Job.id)
        ):
            options: EnqueueOptions = {
                "workflow_name": WORKFLOW,
                "queue_name": QUEUE,
                "workflow_id": ticket,
                "priority": priority,
                "app_version": APPLICATION_VERSION,
            }
            connection = session.connection()
            queue_client(connection.engine).enqueue_in_transaction(connection, options, job_id, ticket)


def feed_everyone(session: Session, stale_seconds: float) -> None:
    """Replace tickets so old that they may have been lost in an outage, and top up every owner."""
    stale = (Job.ticket > "", Job.ticket_at < DatabaseNow() - stale_seconds)
    if job_ids := session.scalars(select(Job.id).where(*stale).with_for_update(skip_locked=True)).all():
        session.execute(update(Job).where(Job.id.in_(job_ids), *stale).values(ticket=None))
    for owner_id in session.scalars(select(Job.owner_id).where(Job.state == State.QUEUED).distinct()).all():
        feed(session, owner_id)
