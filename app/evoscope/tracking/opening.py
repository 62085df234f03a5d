"""Beginning a tracked run: finding its experiment, its problem and its configuration."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.errors import Conflict
from evoscope.base.settings import Settings
from evoscope.client.reports import Opening, parse
from evoscope.experiments.spec import MAX_CONFIGURATIONS, MAX_RUNS
from evoscope.queue import quotas
from evoscope.storage import blobs
from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import Configuration, Experiment, Json, Run, State, TrackedRun, User
from evoscope.tracking.profile import KIND, tracked_profile
from evoscope.tracking.reporting import Compute, next_due
from evoscope_engine.problems.problem import Problem

# Problems of an experiment whose rows are compared with the reporter's.
MAX_CANDIDATES = 200


@dataclass(frozen=True)
class _Request:
    """An opening whose rows have become a stored problem."""

    opening: Opening
    description: Json
    content: bytes


@dataclass(frozen=True)
class _Home:
    """The problem that a run is filed under. `own_digest` is set where each seed has its own rows."""

    label: str
    description: Json
    digest: str
    own_digest: str | None = None


def open_run(
    session: Session, settings: Settings, visitor: access.Visitor, body: bytes, compute: Compute
) -> TrackedRun:
    owner = access.require_member(visitor)
    request: _Request = compute(_read, body)
    opening = request.opening
    experiment = _find_experiment(session, visitor, opening)
    home = experiment and _same_problem(session, experiment, request, compute)

    # Locks the person, so that scripts that start together find each other's experiment and configuration.
    session.execute(update(User).where(User.id == owner.id).values(name=User.name))
    keeper = experiment.owner_id if experiment else owner.id
    if opening.key and (
        known := session.scalar(select(TrackedRun).filter_by(owner_id=keeper, report_key=opening.key))
    ):
        return known
    experiment = _find_experiment(session, visitor, opening) or Experiment(
        owner=owner, name=_experiment_name(opening), spec={}
    )
    quotas.require_room(session, experiment.owner, settings, 1, 0 if home else len(request.content))
    session.add(experiment)
    session.flush()
    session.expire(experiment)
    if (
        session.execute(select(func.count()).where(Run.experiment_id == experiment.id)).scalar_one()
        >= MAX_RUNS
    ):
        raise Conflict(f"An experiment may have {MAX_RUNS:,} runs.")
    home = home or _own_problem(session, experiment, request)
    configuration, seed = _place(session, experiment, opening, home)
    run = TrackedRun(
        owner_id=experiment.owner_id,
        experiment=experiment,
        configuration=configuration,
        seed=seed,
        state=State.RUNNING,
        own_problem_digest=home.own_digest,
        report_key=opening.key,
        changed_at=DatabaseNow(),
        reported_at=DatabaseNow(),
        report_due=next_due(settings, 0),
    )
    session.add(run)
    session.flush()
    session.refresh(run)
    return run


def _read(body: bytes) -> _Request:
    opening = parse(Opening, body)
    problem = Problem.from_arrays(
        opening.X,
        opening.y,
        inputs=opening.inputs,
        target=opening.target,
        train_rows=opening.train_rows,
        name=opening.problem,
    )
    description = {
        "name": problem.name,
        "inputs": list(problem.inputs),
        "target": problem.target,
        "train_rows": problem.train_rows,
        "test_rows": len(problem.y) - problem.train_rows,
        "data_hash": problem.data_hash,
        "notes": [],
        "schedule": [],
    }
    return _Request(opening.model_copy(update={"X": [], "y": []}), description, problem.to_bytes())


def _experiment_name(opening: Opening) -> str:
    return str(opening.experiment or f"{opening.name} on {opening.problem}")[:200]


def _find_experiment(session: Session, visitor: access.Visitor, opening: Opening) -> Experiment | None:
    if isinstance(opening.experiment, int):
        experiment = access.load(session, visitor, Experiment, opening.experiment)
        access.require_change(visitor, experiment)
        if experiment.study:
            raise Conflict("A study takes no runs of other engines.")
        return experiment
    name = _experiment_name(opening)
    own = select(Experiment).filter_by(owner=visitor.user, name=name, trashed_at=None, study=None)
    return session.scalars(own.order_by(Experiment.id.desc())).first()


def _same_problem(
    session: Session, experiment: Experiment, request: _Request, compute: Compute
) -> _Home | None:
    """Runs on the same rows belong to one problem, or Compare would not set them side by side."""
    for home in list(_candidates(session, experiment, request))[:MAX_CANDIDATES]:
        if compute(_begins_with, blobs.load(session, home.own_digest or home.digest), request.content):
            return home
    return None


def _candidates(session: Session, experiment: Experiment, request: _Request) -> Iterator[_Home]:
    wanted = request.description
    for digest, each in {each.problem_digest: each for each in experiment.configurations}.items():
        if each.problem["schedule"] or any(
            each.problem[name] != wanted[name] for name in ("inputs", "train_rows")
        ):
            continue
        own = (
            select(Run.own_problem_digest)
            .join(Configuration)
            .where(
                Run.experiment_id == experiment.id,
                Configuration.problem_digest == digest,
                Run.seed == request.opening.seed,
            )
        )
        own_digest = session.scalars(own).first() if each.problem.get("resplit") else None
        yield _Home(each.problem_label, each.problem, digest, own_digest)


def _begins_with(stored: bytes, reported: bytes) -> bool:
    """A reporter may leave out the test rows."""
    whole, part = Problem.from_bytes(stored), Problem.from_bytes(reported)
    rows = len(part.y)
    return (
        rows in (whole.train_rows, len(whole.y))
        and np.array_equal(whole.X[:rows], part.X)
        and np.array_equal(whole.y[:rows], part.y)
    )


def _own_problem(session: Session, experiment: Experiment, request: _Request) -> _Home:
    digest = blobs.store(session, request.content)
    labels = {each.problem_digest: each.problem_label for each in experiment.configurations}
    if digest not in labels:
        experiment.stored_bytes += len(request.content)
        labels[digest] = _unused(request.opening.problem, set(labels.values()))
    return _Home(labels[digest], request.description, digest)


def _place(
    session: Session, experiment: Experiment, opening: Opening, home: _Home
) -> tuple[Configuration, int]:
    """A seed that is run again starts another configuration, or it would count twice in the statistics."""
    algorithm = opening.settings | {
        "kind": KIND,
        "engine": opening.name,
        "commutative": sorted(set(opening.commutative)),
        "evaluate": opening.evaluate,
    }
    beside = [each for each in experiment.configurations if each.problem_digest == home.digest]
    for each in beside:
        if each.algorithm == algorithm:
            seeds = set(
                session.scalars(select(Run.seed).filter_by(configuration_id=each.id, trashed_at=None))
            )
            if opening.seed not in seeds:
                return each, max(seeds, default=0) + 1 if opening.seed is None else opening.seed
    if len(experiment.configurations) >= MAX_CONFIGURATIONS:
        raise Conflict(f"An experiment may have {MAX_CONFIGURATIONS:,} configurations.")
    label = _unused(_label(opening, algorithm, beside), {each.algorithm_label for each in beside})
    configuration = Configuration(
        experiment_id=experiment.id,
        label=label if len(beside) == len(experiment.configurations) else f"{home.label} · {label}",
        problem_label=home.label,
        algorithm_label=label,
        problem=home.description,
        algorithm=algorithm,
        profile=tracked_profile(opening).model_dump(mode="json"),
        problem_digest=home.digest,
    )
    return configuration, 1 if opening.seed is None else opening.seed


def _label(opening: Opening, algorithm: Json, beside: list[Configuration]) -> str:
    """The engine's name, with the settings that differ from its first configuration here."""
    first = next(
        (each.algorithm for each in beside if each.algorithm.get("engine") == opening.name), algorithm
    )
    differences = [f"{name} {value}" for name, value in opening.settings.items() if first.get(name) != value]
    return ", ".join([opening.name, *differences[:3]])[:200]


def _unused(label: str, taken: set[str]) -> str:
    numbered = (f"{label} ({number})" for number in range(2, len(taken) + 2))
    return next(each for each in (label, *numbered) if each not in taken)
