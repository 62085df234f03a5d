"""Working on one job until it ends, yields its worker, or is lost."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import and_, or_
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.orm import Session

from evoscope.base.errors import Refusal
from evoscope.base.settings import Settings
from evoscope.queue import control
from evoscope.queue.lease import Lease, LeaseLost, claim
from evoscope.queue.quotas import Allowance
from evoscope.storage.database import Database, is_full, is_outage, outage_reason
from evoscope.storage.models import ACTIVE, Job, State
from evoscope_engine.errors import InputError, PluginError

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.3
WATCH_SECONDS = 0.4
MAX_REASON = 4000


class Task(Protocol):
    """A job in a worker's memory. Loading it after any `save` must lead to the same end."""

    @property
    def done(self) -> bool: ...

    @property
    def progress(self) -> float: ...

    def advance(self, interrupted: Callable[[], bool]) -> None:
        """Do a short step, or give it up unchanged when `interrupted()`."""

    def prepare(self) -> None:
        """Compute what `save` will write, so that the database is locked only for the writing."""

    def save(self, session: Session) -> int:
        """Write the checkpoint and whatever is new, behind the fence. Return the bytes kept for good."""


Tasks = Mapping[str, Callable[[Session, Any], Task]]


class _Watch:
    """Notices between writes, and within a long step, that the job was paused or cancelled."""

    def __init__(self, database: Database, lease: Lease, stopping: threading.Event) -> None:
        self.database, self.lease, self.stopping = database, lease, stopping
        self.checked = time.monotonic()
        self.trouble: Exception | None = None

    def interrupted(self) -> bool:
        """It never raises, as a plug-in may be the caller and would get the blame."""
        # A short step is always finished.
        if self.trouble is None and time.monotonic() < self.checked + WATCH_SECONDS:
            return False
        try:
            with self.database() as session:
                if not self.lease.is_held(session):
                    self.trouble = LeaseLost()
        except DBAPIError as error:
            self.trouble = error
        self.checked = time.monotonic()
        return self.trouble is not None or self.stopping.is_set()

    def check(self) -> None:
        if self.interrupted() and self.trouble is not None:
            raise self.trouble


def _reason(error: BaseException) -> str:
    """For the job's readers. What else the error holds, such as SQL or paths, stays in the log."""
    match error:
        case InputError() | PluginError() | Refusal():
            words = str(error)
        case MemoryError():
            words = "Its worker ran out of memory."
        case SQLAlchemyError():
            words = "Its results could not be stored. The worker's log has the details."
        case _:
            words = f"Evoscope failed on this run ({type(error).__name__}). The worker's log has the details."
    return words.replace("\0", "").encode(errors="replace").decode()[:MAX_REASON]


@dataclass(frozen=True)
class Runner:
    database: Database
    settings: Settings
    tasks: Tasks
    worker_id: str
    stopping: threading.Event

    def take(self, job_id: int, ticket: str) -> None:
        try:
            with self.database.begin() as session:
                lease = claim(session, self.settings, self.worker_id, job_id, ticket)
            if lease is not None:
                self._attempt(lease)
        except Exception as error:
            log.warning("job interrupted", extra={"job": job_id, "reason": outage_reason(error)})
            trouble = "its disk is full" if is_full(error) else "it is unreachable or busy"
            self._give_back(ticket, f"Waiting for the database: {trouble}.")

    def _attempt(self, lease: Lease) -> None:
        try:
            with self.database() as session:
                job = session.get_one(Job, lease.job_id)
                allowance = Allowance(job.owner_id, self.settings)
                task = self.tasks[job.kind](session, job)
            self._work(lease, task, allowance)
        except LeaseLost:
            log.info("job no longer ours; its writes were refused", extra={"job": lease.job_id})
        # A plug-in may call `sys.exit`.
        except (Exception, SystemExit) as error:
            if is_outage(error):
                raise
            log.exception("job failed", extra={"job": lease.job_id})
            with self.database.begin() as session:
                lease.release(session, State.FAILED, error=_reason(error))

    def _work(self, lease: Lease, task: Task, allowance: Allowance) -> None:
        began = saved = time.monotonic()
        # A new job's first step is written at once, so that it shows immediately.
        due = began if task.progress == 0 else began + BATCH_SECONDS
        watch = _Watch(self.database, lease, self.stopping)
        while True:
            task.advance(watch.interrupted)
            watch.check()
            now, stopping = time.monotonic(), self.stopping.is_set()
            if now < due and not task.done and not stopping:
                continue
            task.prepare()
            with self.database.begin() as session:
                lease.fence(
                    session, progress=task.progress, busy_seconds=Job.busy_seconds + (now - saved), crashes=0
                )
                if kept := task.save(session):
                    lease.fence(session, stored_bytes=Job.stored_bytes + kept)
                if task.done:
                    lease.release(session, State.FINISHED, progress=1.0)
                    log.info("job finished", extra={"job": lease.job_id})
                    return
                if refusal := allowance.spend(session, kept):
                    lease.release(session, State.PAUSED, notice=f"Paused. {refusal}")
                    return
                if stopping or (now - began >= self.settings.time_slice and lease.others_wait(session)):
                    lease.release(session, State.QUEUED, turn=Job.turn + 1)
                    return
            saved, watch.checked = now, time.monotonic()
            # Huge checkpoints are written less often, so that writing stays a small share of the time.
            due = watch.checked + max(BATCH_SECONDS, min(5 * (watch.checked - now), 5))

    def _give_back(self, ticket: str, notice: str) -> None:
        """Requeue from the stored checkpoint: after an outage, whether the last write landed is unknown."""
        ours = or_(Job.worker_id == self.worker_id, and_(Job.state == State.QUEUED, Job.ticket == ticket))
        while not self.stopping.wait(1):
            try:
                with self.database.begin() as session:
                    control.move(session, ours, ACTIVE, State.QUEUED, notice=notice, turn=Job.turn + 1)
                return
            except Exception as error:
                if not is_outage(error):
                    raise
