"""Experiments and runs as the API and the pages show them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from evoscope.storage.models import ACTIVE, UNFINISHED, Experiment, Job, Run, State, TrackedRun


class Attempt(BaseModel):
    engine_version: str
    processor: str
    started_at: datetime
    progress: float = Field(description="How far the run had come when this platform took it on.")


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
    notice: str | None = Field(description="Why the run waits, when the server paused or requeued it.")
    latest: dict[str, float | None] = Field(description="The measures of the last stored generation.")
    attempts: list[Attempt] = Field(description="One entry for each change of processor or engine version.")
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
    state: State
    owner: str
    shared: bool
    tags: list[str]
    notes: str
    study: str | None
    runs: int
    counts: dict[State, int] = Field(description="Runs by state.")
    progress: float
    seconds_left: float | None
    created_at: datetime


class ExperimentDetail(ExperimentView):
    spec: dict[str, Any]
    configurations: list[ConfigurationView]


def _seconds_left(busy_seconds: float, done: float, to_do: float, workers: int) -> float | None:
    """Extrapolate from the work so far, once there is enough of it."""
    return busy_seconds / done * to_do / workers if workers and done > 0 and busy_seconds > 0.5 else None


def run_view(run: Run) -> RunView:
    own = {name: getattr(run, name) for name in RunView.model_fields if hasattr(Run, name)}
    derived = {
        "label": run.configuration.label,
        "tracked": isinstance(run, TrackedRun),
        "algorithm": run.configuration.algorithm,
        "problem": run.configuration.problem,
        "latest": run.latest or {},
        "seconds_left": _seconds_left(
            run.busy_seconds, run.progress, 1 - run.progress, run.worker_id is not None
        ),
    }
    return RunView.model_validate(own | derived)


def overall_state(counts: dict[State, int]) -> State:
    if counts.get(State.QUEUED):
        return State.QUEUED if len(counts) == 1 else State.RUNNING
    precedence = (State.RUNNING, State.LOST, State.PAUSED, State.FAILED, State.CANCELLED)
    return next((state for state in precedence if counts.get(state)), State.FINISHED)


def experiment_views(session: Session, experiments: Sequence[Experiment]) -> list[ExperimentView]:
    to_do = case((Job.state.in_(UNFINISHED), 1 - Job.progress), else_=0.0)
    totals = (
        select(
            Job.experiment_id,
            Job.state,
            func.count(),
            *map(func.sum, (Job.progress, to_do, Job.busy_seconds)),
        )
        .where(Job.experiment_id.in_([experiment.id for experiment in experiments]), Job.trashed_at.is_(None))
        .group_by(Job.experiment_id, Job.state)
    )
    by_experiment = defaultdict(list)
    for experiment_id, *row in session.execute(totals):
        by_experiment[experiment_id].append(row)
    return [_experiment_view(experiment, by_experiment[experiment.id]) for experiment in experiments]


def _experiment_view(experiment: Experiment, rows: list[list[Any]]) -> ExperimentView:
    counts = {state: count for state, count, *_ in rows}
    runs, done, to_do, busy_seconds = (sum(row[column] for row in rows) for column in range(1, 5))
    state = overall_state(counts)
    own = {
        name: getattr(experiment, name) for name in ExperimentView.model_fields if hasattr(Experiment, name)
    }
    derived = {
        "owner": experiment.owner.name,
        "state": state,
        "runs": runs,
        "counts": counts,
        "progress": 1 - to_do / runs if runs else 1.0,
        "seconds_left": _seconds_left(busy_seconds, done, to_do, counts.get(State.RUNNING, state in ACTIVE)),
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
