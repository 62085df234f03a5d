"""Taking in a tracked run's generations, once each and in order, and its end."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, update
from sqlalchemy.orm import Session

from evoscope.base.errors import Conflict, Unavailable
from evoscope.base.settings import Settings
from evoscope.client.reports import Ending, snapshot_due
from evoscope.queue import control, quotas
from evoscope.runs import ancestry
from evoscope.runs.profile import profile_of
from evoscope.runs.recording import record_generations
from evoscope.storage import blobs, series
from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import UNFINISHED, Job, Result, Run, State, TrackedRun
from evoscope.tracking.measuring import Measurement, Past, measure
from evoscope.tracking.profile import with_fitness
from evoscope_engine.errors import InputError

# Calls a function with its arguments: in the pool for a request, and on the spot for a local courier.
Compute = Callable[..., Any]

# A reporter is lost once it is silent for this many times its last pause, and for a worker's timeout.
PAUSES_UNTIL_LOST = 5


class Receipt(BaseModel):
    generation: int
    new: bool = Field(description="False if this generation had arrived before, and was ignored.")


def next_due(settings: Settings, pause: ColumnElement[float] | float) -> ColumnElement[float]:
    return DatabaseNow() + (settings.worker_timeout + PAUSES_UNTIL_LOST * pause)


def report(session: Session, settings: Settings, run: Run, body: bytes, compute: Compute) -> Receipt:
    run = _tracked(run)
    result = session.get(Result, run.id)
    past = Past(
        run.generation, result.content if result else None, ancestry.stored(session, run.id, ancestry.STATE)
    )
    problem = blobs.load(session, run.problem_digest)
    session.commit()
    measured: Measurement = compute(measure, body, problem, run.configuration.algorithm, past)
    generation = measured.record.generation

    # Locks the run against a retry of this report, and against Cancel.
    session.execute(update(Job).where(Job.id == run.id).values(epoch=Job.epoch))
    session.refresh(run)
    if run.generation is not None and generation <= run.generation:
        if generation not in series.read(session, run.id, names=())["generation"]:
            raise InputError(
                f"Generation {generation} comes too late: {run.generation} is stored.", "generation"
            )
        return Receipt(generation=generation, new=False)
    if run.state not in UNFINISHED:
        raise Conflict(f"Run {run.id} has already ended ({run.state}).")
    if run.generation != past.generation:
        raise Unavailable("Another generation of this run arrived meanwhile. Send this one again.")
    quotas.require_room(session, run.experiment.owner, settings, more_bytes=len(measured.population))

    snapshots = (
        {generation: measured.population} if snapshot_due(generation) or past.generation is None else {}
    )
    run.stored_bytes += record_generations(
        session, run.id, [measured.record], snapshots, measured.population, measured.result
    )
    run.stored_bytes += ancestry.keep_descent(session, run.id, generation, measured.descent)
    profile = profile_of(run.configuration)
    if measured.maximise is not None:
        run.configuration.profile = with_fitness(profile, measured.maximise).model_dump(mode="json")
    if planned := profile.limits.generations:
        run.progress = min(generation / planned, 1.0)
    pause = DatabaseNow() - func.coalesce(TrackedRun.reported_at, DatabaseNow())
    run.state, run.notice, run.report_due = State.RUNNING, None, next_due(settings, pause)
    run.changed_at = run.reported_at = DatabaseNow()
    return Receipt(generation=generation, new=True)


def finish(session: Session, run: Run, ending: Ending) -> None:
    """Ending a run again changes nothing, so that a reporter may retry."""
    _tracked(run)
    if ending.error is None:
        state, outcome = State.FINISHED, {"progress": 1.0, "stop_reason": "Its engine ended the run."}
    else:
        state, outcome = State.FAILED, {"error": ending.error}
    if control.move(session, Job.id == run.id, UNFINISHED, state, **outcome):
        run.stored_bytes = Job.stored_bytes + series.compact(session, run.id)
    session.flush()
    session.refresh(run)


def _tracked(run: Run) -> TrackedRun:
    if not isinstance(run, TrackedRun):
        raise Conflict(f"Run {run.id} is one of Evoscope's own, and takes no reports.")
    return run
