"""Working on one job until it ends, yields its worker, or is lost."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import and_, or_
from sqlalchemy.orm import Session

from evoscope.base.settings import Settings
from evoscope.queue import control
from evoscope.queue.lease import Lease, LeaseLost, claim
from evoscope.storage.database import Database, is_outage, outage_reason
from evoscope.storage.models import ACTIVE, Job, State

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.3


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
            self._give_back(ticket, f"Waiting for the database: {outage_reason(error)}")

    def _attempt(self, lease: Lease) -> None:
        try:
            with self.database() as session:
                job = session.get_one(Job, lease.job_id)
                task = self.tasks[job.kind](session, job)
            self._work(lease, task)
        except LeaseLost:
            log.info("job no longer ours; its writes were refused", extra={"job": lease.job_id})
        except Exception as error:
            if is_outage(error):
                raise
            log.exception("job failed", extra={"job": lease.job_id})
            with self.database.begin() as session:
                reason = f"{type(error).__name__}: {error}".replace("\0", "")[:2000]
                lease.release(session, State.FAILED, error=reason)

    def _work(self, lease: Lease, task: Task) -> None:
        began = saved = checked = time.monotonic()
        # A new job's first step is written at once, so that it shows immediately.
        due = began if task.progress == 0 else began + BATCH_SECONDS

        def interrupted() -> bool:
            nonlocal checked
            # A short step is always finished.
            if time.monotonic() < checked + 2 * BATCH_SECONDS:
                return False
            with self.database() as session:
                if not lease.is_held(session):
                    raise LeaseLost
            checked = time.monotonic()
            return self.stopping.is_set()

        while True:
            task.advance(interrupted)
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
                if stopping or (now - began >= self.settings.time_slice and lease.others_wait(session)):
                    lease.release(session, State.QUEUED, turn=Job.turn + 1)
                    return
            saved, checked = now, time.monotonic()
            # Huge checkpoints are written less often, so that writing stays a small share of the time.
            due = checked + max(BATCH_SECONDS, min(5 * (checked - now), 5))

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
