"""Feeding the DBOS queue fairly.

The jobs table is the truth. A ticket invites one worker to take one job, and is void once the job no longer
names it. Each owner has only a few tickets out, so a launch of any size is quick, and a newcomer is never
behind more than a round of them.

Workers with the same plug-ins share a DBOS application version, and DBOS hands a worker only the workflows
of its own. A ticket is therefore one workflow for each version that can take the job. The first one wins.
"""

import hashlib
import json
import math
import time
from collections.abc import Sequence
from functools import cache
from uuid import uuid4

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus
from sqlalchemy import Engine, func, select, update
from sqlalchemy.orm import Session

from evoscope.queue import plugins
from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import Job, State, Versions, Worker

APPLICATION = "evoscope"
QUEUE = "jobs"
WORKFLOW = "take_job"

# A workflow's options, job and ticket.
_Invitation = tuple[EnqueueOptions, int, str]


@cache
def queue_schema(engine: Engine) -> str:
    """Stores in different schemas of one PostgreSQL database must not share a queue."""
    if engine.dialect.name == "sqlite":
        return "dbos"
    with engine.connect() as connection:
        own = connection.scalar(select(func.current_schema()))
    return "dbos" if own == "public" else f"{own}_dbos"


@cache
def queue_client(engine: Engine) -> DBOSClient:
    return DBOSClient(
        system_database_engine=engine,
        dbos_system_schema=queue_schema(engine),
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        retry_connection_errors=False,
        lazy=True,
    )


def create_queue(engine: Engine) -> None:
    DBOS.migrate(engine.url.render_as_string(hide_password=False), schema=queue_schema(engine))
    queue_client(engine).register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.1)


def application_version(offer: Versions) -> str:
    return hashlib.sha256(json.dumps(offer, sort_keys=True).encode()).hexdigest()[:16]


def _invitations(job_id: int, ticket: str, priority: int, takers: Sequence[Versions]) -> list[_Invitation]:
    common: EnqueueOptions = {"workflow_name": WORKFLOW, "queue_name": QUEUE, "priority": priority}
    return [
        ({**common, "workflow_id": f"{ticket}-{version}", "app_version": version}, job_id, ticket)
        for version in sorted(set(map(application_version, takers)))
    ]


def _enqueue(session: Session, invitations: Sequence[_Invitation]) -> None:
    connection = session.connection()
    for invitation in invitations:
        queue_client(connection.engine).enqueue_in_transaction(connection, *invitation)


def feed(session: Session, owner_id: int) -> None:
    """Top up an owner's tickets to one for each worker that could take them, their jobs in order of turn."""
    queued = (Job.state == State.QUEUED) & (Job.owner_id == owner_id)
    offers = plugins.offers(session)
    out = session.execute(select(Job.owner_id, Job.plugins, Job.priority).where(Job.ticket > "")).all()
    moving = [(owner, priority) for owner, needs, priority in out if not plugins.awaited(needs, offers)]
    own = [priority for owner, priority in moving if owner == owner_id]
    # Round robin: behind one's own tickets, or else level with the head of the queue.
    priority = max(own) + 1 if own else min((priority for _, priority in moving), default=1)
    for needs in session.scalars(select(Job.plugins).where(queued).distinct()).all():
        takers = plugins.takers(needs, offers)
        wanted = max(len(takers), 1) - sum((owner, held) == (owner_id, needs) for owner, held, _ in out)
        if wanted <= 0:
            continue
        waiting = queued & (Job.plugins == needs) & Job.ticket.is_(None)
        next_up = select(Job.id).where(waiting).order_by(Job.turn, Job.id).limit(wanted)
        for job_id in session.scalars(next_up.with_for_update(skip_locked=True)).all():
            ticket = f"job-{job_id}-{uuid4().hex[:12]}"
            issued = update(Job).where(Job.id == job_id, waiting).returning(Job.id)
            if session.scalar(
                issued.values(ticket=ticket, ticket_at=DatabaseNow(), priority=priority),
                execution_options={"synchronize_session": False},
            ):
                _enqueue(session, _invitations(job_id, ticket, priority, takers))
                priority += 1


def feed_everyone(session: Session) -> None:
    for owner_id in session.scalars(select(Job.owner_id).where(Job.state == State.QUEUED).distinct()).all():
        feed(session, owner_id)


def reconcile(engine: Engine, patience: float = math.inf) -> None:
    """Make DBOS hold exactly the good tickets and the workflows that are running.

    What is void, done or a lost worker's is deleted. What is missing, after an outage or because new workers
    have come, is enqueued. A worker has `patience` seconds to take the job of a ticket that it has drawn.
    """
    client = queue_client(engine)
    # Listed first: a ticket is committed with its workflows, so none of these is newer than the jobs below.
    workflows = client.list_workflows(load_input=False, load_output=False)
    with Session(engine) as session:
        # A worker counts until it is declared dead, which after an outage is later than its timeout.
        alive = set(session.scalars(select(Worker.id).where(Worker.alive_until > 0)))
        offers = plugins.offers(session)
        out = select(Job.id, Job.ticket, Job.priority, Job.plugins).where(Job.ticket > "")
        good = {
            invitation[0]["workflow_id"]: invitation
            for job_id, ticket, priority, needs in session.execute(out.order_by(Job.ticket_at))
            for invitation in _invitations(job_id, str(ticket), priority, plugins.takers(needs, offers))
        }

    def in_use(workflow: WorkflowStatus) -> bool:
        if workflow.status != "PENDING":
            return workflow.status == "ENQUEUED" and workflow.workflow_id in good
        overdue = workflow.workflow_id in good and (workflow.dequeued_at or 0) / 1000 < time.time() - patience
        return workflow.executor_id in alive and not overdue

    spent = {workflow.workflow_id for workflow in workflows if not in_use(workflow)}
    if spent:
        client.delete_workflows(list(spent))
    held = {workflow.workflow_id for workflow in workflows} - spent
    with Session(engine) as session, session.begin():
        _enqueue(session, [invitation for name, invitation in good.items() if name not in held])
        feed_everyone(session)
