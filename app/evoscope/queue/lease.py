"""A worker's hold on a job: taking it, writing under the fence, and losing it."""

import logging
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import and_, exists, select, update
from sqlalchemy.orm import Session

from evoscope.base.settings import Settings
from evoscope.queue import control, plugins, tickets
from evoscope.queue.quotas import storage_refusal
from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import ACTIVE, Checkpoint, Job, Json, State, User
from evoscope_engine.version import ENGINE_VERSION, processor

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The job was paused, cancelled, deleted or taken over."""


@dataclass(frozen=True)
class Lease:
    job_id: int
    experiment_id: int
    epoch: int

    @property
    def held(self) -> control.Which:
        return and_(Job.id == self.job_id, Job.epoch == self.epoch)

    def is_held(self, session: Session) -> bool:
        return session.execute(select(exists().where(self.held))).scalar_one()

    def fence(self, session: Session, **values: Any) -> None:
        """The first statement of every write: it locks the job, or refuses the whole transaction."""
        stamped = update(Job).where(self.held).values(changed_at=DatabaseNow(), **values).returning(Job.id)
        if session.scalar(stamped, execution_options={"synchronize_session": False}) is None:
            raise LeaseLost

    def release(self, session: Session, state: State, **values: Any) -> None:
        control.move(session, self.held, [State.RUNNING], state, **values)

    def others_wait(self, session: Session) -> bool:
        """Runs of one experiment gain nothing by taking turns with each other."""
        others = select(Job.plugins).where(Job.state == State.QUEUED, Job.experiment_id != self.experiment_id)
        here = plugins.loaded()
        return any(needs.keys() <= here.keys() for needs in session.scalars(others.distinct()).all())


def claim(session: Session, settings: Settings, worker_id: str, job_id: int, ticket: str) -> Lease | None:
    """Start the job if the ticket is still good and nothing speaks against it."""
    job = session.scalar(
        update(Job)
        .where(Job.id == job_id, Job.ticket == ticket)
        .values(state=State.RUNNING, epoch=Job.epoch + 1, worker_id=worker_id, ticket=None)
        .values(notice=None, changed_at=DatabaseNow())
        .returning(Job)
    )
    if job is None:
        return None
    lease = Lease(job.id, job.experiment_id, job.epoch)
    if job.engine_version not in (None, ENGINE_VERSION) and _has_begun(session, job):
        notice = (
            f"Paused: it began on engine {job.engine_version} and the next worker has {ENGINE_VERSION},"
            " so it may end differently from an uninterrupted run. Resume it to go on all the same."
        )
        lease.release(session, State.PAUSED, notice=notice, engine_version=None)
        return None
    here = plugins.loaded()
    if differing := plugins.differing(job.plugins, here):
        _pause_for_plugins(session, job, differing)
        return None
    if refusal := storage_refusal(session, session.get_one(User, job.owner_id), settings):
        lease.release(session, State.PAUSED, notice=f"Paused. {refusal}")
        return None
    plugins.store_sources(session, [name for name, version in job.plugins.items() if version is None])
    job.engine_version, job.plugins = ENGINE_VERSION, {name: here[name] for name in job.plugins}
    platform: Json = {"engine_version": ENGINE_VERSION, "processor": processor()}
    if job.plugins:
        platform["plugins"] = job.plugins
    if not job.attempts or not platform.items() <= job.attempts[-1].items():
        job.attempts = [*job.attempts, platform | {"started_at": time.time(), "progress": job.progress}]
    tickets.feed(session, job.owner_id)
    log.info("job started", extra={"job": job.id, "epoch": job.epoch, "worker": worker_id})
    return lease


def _pause_for_plugins(session: Session, job: Job, differing: list[str]) -> None:
    """Its queued siblings too, begun or not, or the seeds of one configuration would run different code."""
    notice = (
        f"Paused: {plugins.phrase(differing)} changed since its launch, so it may end differently."
        " Resume it to go on with the workers' version."
    )
    siblings = (Job.experiment_id == job.experiment_id) & (Job.plugins == job.plugins)
    control.move(
        session,
        (Job.id == job.id) | (siblings & (Job.state == State.QUEUED)),
        ACTIVE,
        State.PAUSED,
        notice=notice,
        plugins=job.plugins | dict.fromkeys(differing),
    )


def _has_begun(session: Session, job: Job) -> bool:
    return session.execute(select(exists().where(Checkpoint.job_id == job.id))).scalar_one()
