"""Experiments and runs as the API and the pages show them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session, object_session

from evoscope.queue import plugins
from evoscope.storage.models import ACTIVE, Experiment, Job, Run, State, TrackedRun, Versions

ExperimentState = State | Literal["empty"]


class Attempt(BaseModel):
    engine_version: str
    processor: str
    started_at: datetime
    progress: float = Field(description="How far the run had come when this platform took it on.")
    plugins: dict[str, str] = Field({}, description="The plug-ins that it ran, each with its source's hash.")


class Interruption(BaseModel):
    """A worker was lost while it held the run, which then went on from its checkpoint."""

    at: datetime
    progress: float


class RunView(BaseModel):
    id: int
    experiment_id: int
    configuration_id: int
    label: str
    state: State
    tracked: bool = Field(description="Reported by another engine, so it cannot be paused or forked.")
    seed: int
    generation: int | None = Field(description="The last one stored; null before the first.")
    progress: float
    seconds_left: float | None
    algorithm: dict[str, Any]
    problem: dict[str, Any]
    stop_reason: str | None
    error: str | None
    notice: str | None = Field(description="Why the run waits, if not just for its turn.")
    latest: dict[str, float | None] = Field(description="The measures of the last stored generation.")
    attempts: list[Attempt] = Field(description="One entry for each change of processor, engine or plug-in.")
    interruptions: list[Interruption]
    fork_generation: int | None = Field(description="Of a fork; `/relatives` gives its parent, if readable.")
    created_at: datetime


class ConfigurationView(BaseModel):
    id: int
    label: str
    problem: dict[str, Any]
    algorithm: dict[str, Any]
    swept: dict[str, Any]


class ExperimentView(BaseModel):
    id: int
    name: str
    state: ExperimentState = Field(description="`empty`: it has no runs outside the trash.")
    notice: str | None = Field(description="Which plug-ins its queued runs wait for, if any.")
    owner: str
    shared: bool
    tags: list[str]
    notes: str
    study: str | None
    runs: int
    counts: dict[State, int] = Field(description="Runs by state.")
    progress: float = Field(description="The mean of its runs' progress.")
    seconds_left: float | None
    created_at: datetime


class ExperimentDetail(ExperimentView):
    spec: dict[str, Any]
    configurations: list[ConfigurationView]


def _seconds_left(busy_seconds: float, done: float, to_do: float, workers: int) -> float | None:
    """Extrapolate from the work so far, once there is enough of it."""
    return busy_seconds / done * to_do / workers if workers and done > 0 and busy_seconds > 0.5 else None


def _offers(session: Session) -> list[Versions]:
    """Read once for a request, however many runs it lists."""
    if session.info.get("offers read in") is not session.get_transaction() or "offers" not in session.info:
        session.info |= {"offers": plugins.offers(session), "offers read in": session.get_transaction()}
    offers: list[Versions] = session.info["offers"]
    return offers


def _awaited(run: Run) -> str | None:
    session = object_session(run)
    if run.state != State.QUEUED or not run.plugins or session is None:
        return None
    return plugins.awaited(run.plugins, _offers(session))


def run_view(run: Run) -> RunView:
    own = {name: getattr(run, name) for name in RunView.model_fields if hasattr(Run, name)}
    derived = {
        "label": run.configuration.label,
        "tracked": isinstance(run, TrackedRun),
        "algorithm": run.configuration.algorithm,
        "problem": run.configuration.problem,
        "latest": run.latest or {},
        "notice": _awaited(run) or run.notice,
        "seconds_left": _seconds_left(
            run.busy_seconds, run.progress, 1 - run.progress, run.worker_id is not None
        ),
    }
    return RunView.model_validate(own | derived)


class _Tally(NamedTuple):
    """An experiment's jobs that are in one state and need the same plug-ins."""

    state: State
    needs: Versions
    jobs: int
    done: float
    busy_seconds: float
    on_workers: int


def overall_state(counts: dict[State, int], moving: bool) -> ExperimentState:
    """Between two of its turns an experiment counts as running, if a worker is there for its next."""
    if counts.get(State.QUEUED) and moving:
        return State.RUNNING
    precedence = (State.RUNNING, State.QUEUED, State.LOST, State.PAUSED, State.FAILED, State.CANCELLED)
    return next((state for state in (*precedence, State.FINISHED) if counts.get(state)), "empty")


def experiment_views(session: Session, experiments: Sequence[Experiment]) -> list[ExperimentView]:
    groups = Job.experiment_id, Job.state, Job.plugins
    sums = func.count(), func.sum(Job.progress), func.sum(Job.busy_seconds), func.count(Job.worker_id)
    theirs = Job.experiment_id.in_([experiment.id for experiment in experiments]) & Job.trashed_at.is_(None)
    tallies = defaultdict(list)
    for experiment_id, *row in session.execute(select(*groups, *sums).where(theirs).group_by(*groups)):
        tallies[experiment_id].append(_Tally._make(row))
    return [_experiment_view(session, experiment, tallies[experiment.id]) for experiment in experiments]


def _experiment_view(session: Session, experiment: Experiment, tallies: list[_Tally]) -> ExperimentView:
    counts: Counter[State] = Counter()
    for tally in tallies:
        counts[tally.state] += tally.jobs
    queued = [tally.needs for tally in tallies if tally.state == State.QUEUED]
    offers = _offers(session) if queued else []
    done, busy_seconds = sum(each.done for each in tallies), sum(each.busy_seconds for each in tallies)
    moving = busy_seconds > 0 and any(plugins.takers(needs, offers) for needs in queued)
    # Paused runs do not go on by themselves, so they are no part of the time that is left.
    to_do = sum(each.jobs - each.done for each in tallies if each.state in ACTIVE)
    workers = sum(each.on_workers for each in tallies) or int(moving)
    own = {
        name: getattr(experiment, name) for name in ExperimentView.model_fields if hasattr(Experiment, name)
    }
    derived = {
        "owner": experiment.owner.name,
        "state": overall_state(counts, moving),
        "notice": next(filter(None, (plugins.awaited(needs, offers) for needs in queued)), None),
        "runs": counts.total(),
        "counts": counts,
        "progress": done / (counts.total() or 1),
        "seconds_left": _seconds_left(busy_seconds, done, to_do, workers),
    }
    return ExperimentView.model_validate(own | derived)


def experiment_view(session: Session, experiment: Experiment) -> ExperimentView:
    return experiment_views(session, [experiment])[0]


def experiment_detail(session: Session, experiment: Experiment) -> ExperimentDetail:
    return ExperimentDetail(
        **dict(experiment_view(session, experiment)),
        spec=experiment.spec,
        configurations=[
            ConfigurationView.model_validate(each, from_attributes=True) for each in experiment.configurations
        ],
    )
