"""Which workers are alive, and taking back the jobs of those that are not."""

import logging
import os
import socket
import time
from typing import Literal

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from evoscope.queue import control, plugins
from evoscope.storage.database import DatabaseNow, upsert
from evoscope.storage.models import Job, State, Worker
from evoscope_engine.plugins import failures
from evoscope_engine.version import ENGINE_VERSION, processor

log = logging.getLogger(__name__)

MAX_CRASHES = 5
MAX_INTERRUPTIONS = 50
_GIVEN_UP = (
    f"Its worker died {MAX_CRASHES} times in a row without making progress."
    " It probably needs more memory than the machine has, or a plug-in crashes the process."
)
Availability = Literal["ready", "compiling", "none"]


def beat_seconds(timeout: float) -> float:
    return min(timeout / 4, 3)


def beat(session: Session, worker_id: str, timeout: float, ready: bool, pid: int | None = None) -> None:
    upsert(
        session,
        Worker,
        id=worker_id,
        host=socket.gethostname(),
        pid=pid or os.getpid(),
        processor=processor(),
        engine_version=ENGINE_VERSION,
        ready=ready,
        plugins=plugins.loaded(),
        plugin_failures=[{"name": each.name, "error": each.error} for each in failures()],
        alive_until=DatabaseNow() + timeout,
    )


def alive(session: Session) -> list[Worker]:
    workers = select(Worker).where(Worker.alive_until > DatabaseNow()).order_by(Worker.host, Worker.pid)
    return list(session.scalars(workers))


def holds_a_job(session: Session, worker_id: str) -> bool:
    held = exists().where(Job.state == State.RUNNING, Job.worker_id == worker_id)
    return session.execute(select(held)).scalar_one()


def availability(session: Session) -> Availability:
    workers = alive(session)
    return "none" if not workers else "ready" if any(worker.ready for worker in workers) else "compiling"


def declare_dead(session: Session, worker_id: str) -> None:
    """For those who know, and need not wait for the timeout."""
    session.execute(update(Worker).where(Worker.id == worker_id).values(alive_until=0))
    _take_back(session, Job.worker_id == worker_id)


def declare_vanished_dead(session: Session) -> None:
    """After a crash, this machine's earlier workers are known by their missing processes.

    Should a namesake machine's worker be mistaken for one, the fence makes that harmless.
    """
    if os.name != "posix":
        return
    for worker in alive(session):
        try:
            if worker.host == socket.gethostname():
                os.kill(worker.pid, 0)
        except ProcessLookupError:
            declare_dead(session, worker.id)
        except PermissionError:
            continue


def recover_silent(session: Session) -> list[str]:
    """Requeue the jobs of workers that have timed out, forget those workers, and return their ids."""
    control.move(
        session,
        Job.__table__.c.report_due < DatabaseNow(),
        [State.RUNNING],
        State.LOST,
        notice="Its engine has stopped reporting. It goes on when the next generation arrives.",
    )
    _take_back(
        session,
        ~control.TRACKED & ~exists().where(Worker.id == Job.worker_id, Worker.alive_until > DatabaseNow()),
    )
    silent = delete(Worker).where(Worker.alive_until <= DatabaseNow()).returning(Worker.id)
    return list(session.scalars(silent, execution_options={"synchronize_session": False}))


def _take_back(session: Session, abandoned: control.Which) -> None:
    held = select(Job).where(abandoned, Job.state == State.RUNNING).order_by(Job.id)
    for job in session.scalars(held.execution_options(populate_existing=True)).all():
        trace = {"at": time.time(), "progress": job.progress}
        # Every write resets `crashes`, so only a job that dies again and again at one place is given up.
        if job.crashes + 1 >= MAX_CRASHES:
            state, words = State.FAILED, {"error": _GIVEN_UP}
        else:
            state, words = State.QUEUED, {"notice": "Its worker was lost. It goes on from its checkpoint."}
        if control.move(
            session,
            # It may have changed hands since it was read.
            (Job.id == job.id) & (Job.epoch == job.epoch),
            [State.RUNNING],
            state,
            crashes=Job.crashes + 1,
            interruptions=[*job.interruptions, trace][-MAX_INTERRUPTIONS:],
            **words,
        ):
            log.warning("job of a lost worker taken back", extra={"job": job.id, "state": str(state)})
