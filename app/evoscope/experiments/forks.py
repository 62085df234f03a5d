"""Forks: a new run that shares another's past up to a snapshot, and goes on with other settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, Field, JsonValue
from sqlalchemy import func, insert, literal, or_, select
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base import pool
from evoscope.base.errors import Conflict
from evoscope.base.schema import MAX_ID, Body, Name
from evoscope.base.settings import Settings
from evoscope.experiments.launch import require_memory
from evoscope.experiments.variants import MAX_NAMED_SETTINGS, changed, setting_phrases
from evoscope.queue import control, plugins, quotas
from evoscope.runs.configurations import algorithm_of
from evoscope.runs.profile import profile_of
from evoscope.runs.results import StoredPopulation, result_of, stored_population
from evoscope.storage import blobs, series
from evoscope.storage.blocks import sliced
from evoscope.storage.models import Checkpoint, Configuration, Experiment, Json, Result, Run, Snapshot, State
from evoscope_engine.algorithms import BaseAlgorithm, stored_algorithm
from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem
from evoscope_engine.profile import Profile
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


def _differences(profile: Profile, reference: Profile) -> Json:
    """A setting that only one of them has in effect counts if it is not at its default."""
    theirs = {each.name: each.value for each in reference.settings}
    return {
        each.name: each.value
        for each in profile.settings
        if each.value != theirs.get(each.name, each.default)
    }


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
            settings=_differences(profile_of(other.configuration), profile_of(run.configuration)),
        )
        for other in related
    ]
    parent = found.pop(0) if found and found[0].id == run.parent_id else None
    return Relatives(parent=parent, forks=found[:MAX_RELATIVES])


@contextmanager
def _among_settings() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error), f"settings.{error.field}" if error.field else "settings") from None


def _settings_of_fork(original: Configuration, given: Json) -> tuple[BaseAlgorithm, Json]:
    """The fork's algorithm, and the settings in which it differs."""
    if missing := sorted(plugins.needed_by(original).keys() - plugins.loaded().keys()):
        raise Conflict(f"This run uses {plugins.phrase(missing)}, which this server has not loaded.")
    before = algorithm_of(original)
    algorithm = changed(before, given, "settings")
    with _among_settings():
        check_fork(before, algorithm)
    inputs = len(original.problem["inputs"])
    changes = _differences(algorithm.profile(inputs), before.profile(inputs))
    if changes and algorithm.effective_settings() == before.effective_settings():
        name = next(iter(changes))
        raise InputError(
            f"With this {name} the fork would be the same run as its parent.", f"settings.{name}"
        )
    return algorithm, changes


def _resume(stored: StoredPopulation, settings: Json) -> tuple[dict[str, object], float, str | None]:
    search = Search.resume(Problem.from_bytes(stored.problem), stored_algorithm(settings), stored.checkpoint)
    return result_of(search), search.progress, search.stop_reason


def fork(session: Session, settings: Settings, visitor: access.Visitor, parent: Run, spec: ForkSpec) -> Run:
    """The fork gets a copy of the shared past, so that it outlives its parent."""
    owner = access.require_member(visitor)
    control.require_own_engine(parent, "forked")
    algorithm, changes = _settings_of_fork(parent.configuration, spec.settings)
    problem = parent.configuration.problem
    require_memory(
        settings, algorithm, problem["train_rows"], len(problem["inputs"]), "settings.population_size"
    )
    stored = stored_population(session, parent, spec.generation)
    generation = stored.generation
    with _among_settings():
        result, progress, stop_reason = pool.run(_resume, stored, algorithm.model_dump(mode="json"))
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
    parent: Run, algorithm: BaseAlgorithm, changes: dict[str, Any], generation: int, name: str | None
) -> Experiment:
    """It names nothing of the parent, which its later readers may not be allowed to know."""
    original = parent.configuration
    label = ", ".join([algorithm.title, *setting_phrases(changes)[:MAX_NAMED_SETTINGS]])
    if algorithm.label != original.algorithm.get("label"):
        label = algorithm.label or label
    configuration = Configuration(
        label=label,
        problem_label=original.problem_label,
        algorithm_label=label,
        problem=original.problem | ({"resplit": False} if parent.own_problem_digest else {}),
        algorithm=algorithm.model_dump(mode="json"),
        profile=algorithm.profile(len(original.problem["inputs"])).model_dump(mode="json"),
        problem_digest=parent.problem_digest,
    )
    return Experiment(
        name=name or f"Fork at generation {generation:,}: {label} on {original.problem_label}"[:200],
        spec={"fork": {"generation": generation, "settings": changes}},
        configurations=[configuration],
    )
