"""Forks: a new run that shares another's past up to a snapshot, and goes on with other settings."""

from typing import Any

from pydantic import BaseModel, Field, JsonValue
from sqlalchemy import func, insert, literal, or_, select
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base import pool
from evoscope.base.schema import MAX_ID, Body, Name
from evoscope.base.settings import Settings
from evoscope.experiments.launch import require_memory
from evoscope.experiments.variants import MAX_NAMED_SETTINGS, changed, setting_phrases
from evoscope.queue import control, quotas
from evoscope.runs.configurations import algorithm_of
from evoscope.runs.results import StoredPopulation, result_of, stored_population
from evoscope.storage import blobs, series
from evoscope.storage.blocks import sliced
from evoscope.storage.models import Checkpoint, Configuration, Experiment, Result, Run, Snapshot, State
from evoscope_engine.algorithms import Algorithm
from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.search import Search, check_fork

MAX_RELATIVES = 50


class ForkSpec(Body):
    generation: int | None = Field(None, ge=0, le=MAX_ID, description="A snapshot's; default: the last.")
    settings: dict[Name, JsonValue] = Field(
        {}, max_length=100, description="Those that differ from the parent's."
    )
    name: Name | None = Field(None, description="Of the new experiment.")


class Relative(BaseModel):
    id: int
    state: State
    fork_generation: int = Field(description="Where the two runs part.")
    settings: dict[str, Any] = Field(description="Its settings that differ from this run's.")

    @property
    def difference(self) -> str:
        return ", ".join(setting_phrases(self.settings)) or "same settings"


class Relatives(BaseModel):
    """Only runs that the caller may read."""

    parent: Relative | None
    forks: list[Relative] = Field(description=f"The latest {MAX_RELATIVES}, newest first.")


def _differences(settings: dict[str, Any], reference: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value != reference.get(name, value)}


def relatives(session: Session, visitor: access.Visitor, run: Run) -> Relatives:
    related = session.scalars(
        select(Run)
        .join(Experiment)
        .where(or_(Run.id == run.parent_id, Run.parent_id == run.id))
        .where(Run.trashed_at.is_(None), access.readable(visitor, Experiment))
        .order_by(Run.id > run.id, Run.id.desc())
        .limit(MAX_RELATIVES + 1)
    )
    found = [
        Relative(
            id=other.id,
            state=other.state,
            fork_generation=(run if other.id == run.parent_id else other).fork_generation or 0,
            settings=_differences(other.configuration.algorithm, run.configuration.algorithm),
        )
        for other in related
    ]
    parent = found.pop(0) if found and found[0].id == run.parent_id else None
    return Relatives(parent=parent, forks=found[:MAX_RELATIVES])


def _resume(stored: StoredPopulation, algorithm: Algorithm) -> tuple[dict[str, object], float, str | None]:
    search = Search.resume(Problem.from_bytes(stored.problem), algorithm, stored.checkpoint)
    return result_of(search), search.progress, search.stop_reason


def fork(session: Session, settings: Settings, visitor: access.Visitor, parent: Run, spec: ForkSpec) -> Run:
    """The fork gets a copy of the shared past, so that it outlives its parent."""
    owner = access.require_member(visitor)
    control.require_own_engine(parent, "forked")
    problem, before = parent.configuration.problem, algorithm_of(parent.configuration)
    algorithm = changed(before, spec.settings, "settings")
    require_memory(
        settings, algorithm, problem["train_rows"], len(problem["inputs"]), "settings.population_size"
    )
    stored = stored_population(session, parent, spec.generation)
    generation = stored.generation
    try:
        check_fork(before, algorithm)
        result, progress, stop_reason = pool.run(_resume, stored, algorithm)
    except InputError as error:
        raise InputError(str(error), f"settings.{error.field}" if error.field else "settings") from None
    changes = _differences(algorithm.model_dump(mode="json"), before.model_dump(mode="json"))
    if changes and stop_reason:
        field = "settings.generations" if generation >= algorithm.generations else "settings"
        raise InputError(
            f"This fork would end where it starts. {stop_reason} Raise that limit, or fork earlier.",
            field,
        )

    earlier = (Snapshot.run_id == parent.id, Snapshot.generation <= generation)
    snapshot_bytes = int(session.scalar(select(func.sum(func.length(Snapshot.content))).where(*earlier)) or 0)
    size = len(stored.problem) + len(stored.checkpoint) + snapshot_bytes
    quotas.require_room(session, owner, settings, 1, size)

    experiment = _experiment(parent, algorithm, changes, generation, spec.name)
    experiment.owner, experiment.stored_bytes = owner, len(stored.problem)
    blobs.store(session, stored.problem)
    session.add(experiment)
    session.flush()
    last = series.as_lists(sliced(series.read(session, parent.id, after=generation - 1), slice(1)))
    own = {
        "configuration_id": experiment.configurations[0].id,
        "latest": {name: values[0] for name, values in last.items()},
        "progress": progress,
    }
    (run_id,) = control.submit(session, experiment, Run, [own | _inheritance(parent, generation, progress)])
    run = session.get_one(Run, run_id)
    run.stored_bytes = snapshot_bytes + series.copy(session, parent.id, run_id, generation)
    copies = select(literal(run_id), Snapshot.generation, Snapshot.content).where(*earlier)
    session.execute(insert(Snapshot).from_select(["run_id", "generation", "content"], copies))
    session.add_all(
        [Checkpoint(job_id=run_id, content=stored.checkpoint), Result(job_id=run_id, content=result)]
    )
    quotas.require_room(session, owner, settings)
    return run


def _inheritance(parent: Run, generation: int, progress: float) -> dict[str, Any]:
    """The parent's seed, and its provenance up to the fork on the fork's own scale of progress."""
    share = generation / (parent.generation or 1)
    reached = share * parent.progress
    attempts = [
        attempt | {"progress": attempt["progress"] * progress / (reached or 1)}
        for attempt in parent.attempts
        if attempt["progress"] <= reached
    ]
    return {
        "seed": parent.seed,
        "parent_id": parent.id,
        "fork_generation": generation,
        "generation": generation,
        "busy_seconds": share * parent.busy_seconds,
        "attempts": attempts,
        "engine_version": attempts[-1]["engine_version"] if attempts else None,
    }


def _experiment(
    parent: Run, algorithm: Algorithm, changes: dict[str, Any], generation: int, name: str | None
) -> Experiment:
    """It names nothing of the parent, which its later readers may not be allowed to know."""
    original = parent.configuration
    label = ", ".join([algorithm.title, *setting_phrases(changes)[:MAX_NAMED_SETTINGS]])
    configuration = Configuration(
        label=label,
        problem_label=original.problem_label,
        algorithm_label=label,
        problem=original.problem | ({"resplit": False} if parent.own_problem_digest else {}),
        algorithm=algorithm.model_dump(mode="json"),
        problem_digest=parent.problem_digest,
    )
    return Experiment(
        name=name or f"Fork at generation {generation:,}: {label} on {original.problem_label}"[:200],
        spec={"fork": {"generation": generation, "settings": changes}},
        configurations=[configuration],
    )
