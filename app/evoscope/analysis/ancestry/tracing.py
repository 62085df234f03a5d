"""Getting a run's ancestry: the stored one, or else by a replay.

A replay goes a slice at a time, and only while someone asks, so that it holds up no one.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy import update
from sqlalchemy.orm import Session

from evoscope.base import pool
from evoscope.base.errors import Conflict, NotFound
from evoscope.runs import ancestry
from evoscope.runs.configurations import algorithm_of
from evoscope.runs.recent import Recent, identity
from evoscope.storage import blobs, models, snapshots
from evoscope.storage.models import Job, Run, State, TrackedRun
from evoscope_engine.algorithms import ALGORITHMS
from evoscope_engine.ancestry import reported
from evoscope_engine.ancestry.alife import Table, alife_table, tracer_for
from evoscope_engine.ancestry.story import Ancestry, ancestry_of
from evoscope_engine.ancestry.tracer import Tracer
from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.replay import replay, start_of, winner_of
from evoscope_engine.state import Checkpoint

Format = Literal["json", Table]

SLICE_SECONDS = 1.5
# While a run goes on, its story is told again once it has this many more generations.
GROWTH = 1.1


class _Cursor(NamedTuple):
    checkpoint: bytes
    tracer: Tracer


class Told(NamedTuple):
    generation: int
    # A packed story, or CSV.
    content: bytes


@dataclass
class _Work:
    format: Format
    lock: threading.Lock = field(default_factory=threading.Lock)
    goal: Told | None = None
    cursor: _Cursor | None = None
    told: Told | None = None
    refusal: str | None = None


_works, _stories = Recent(8), Recent(8)


def lack(run: Run) -> str | None:
    """Why the run has no ancestry, if it has none."""
    if run.generation is None:
        return "Ancestry begins with a run's first generation, and this run has recorded none."
    if "founders" in (run.latest or {}):
        return None
    if isinstance(run, TrackedRun):
        return (
            "Its engine reported no parents. Pass `parents`, and perhaps `operators`, with each generation."
        )
    return (
        "This run was begun by release 1.0.0, which recorded neither parents nor operators. So it has no"
        " origins, key steps, operators' success or takeover. Clone it to get a run that has them."
    )


def known_story(session: Session, run: Run) -> Ancestry | None:
    """The latest story that needs no more work. It may be of an earlier generation."""
    told = _at_hand(session, run, _work(run, "json"))
    return told and _stories.get((identity(run), told.generation), lambda: ancestry.unpacked(told.content))


def is_behind(run: Run, story: Ancestry | None) -> bool:
    if story is None:
        return True
    return (run.generation or 0) > story["generation"] * (GROWTH if run.state == State.RUNNING else 1)


def refusal(run: Run) -> str | None:
    """Why the last replay failed."""
    return _work(run, "json").refusal


def advance(session: Session, run: Run) -> float:
    """Trace for a moment. Return the share that is done."""
    return _advance(session, run, _work(run, "json"))


def awaited(run: Run, format: Format) -> Callable[[Session], Told | None]:
    """Each call traces for a moment, until one gives the ancestry up to the run's present generation."""
    # Held here, the work cannot be lost to other runs' in the meantime.
    work, wanted, run_id = _work(run, format), run.generation or 0, run.id

    def attempt(session: Session) -> Told | None:
        if (now := session.get(Run, run_id)) is None:
            raise NotFound(f"There is no run {run_id}.")
        _advance(session, now, work)
        found = _at_hand(session, now, work)
        return found if found is not None and found.generation >= wanted else None

    return attempt


def story(session: Session, run: Run) -> Ancestry:
    """The story that the run's page shows."""
    if known := known_story(session, run):
        return known
    attempt = awaited(run, "json")
    while (found := attempt(session)) is None:
        pass
    return ancestry.unpacked(found.content)


def _work(run: Run, format: Format) -> _Work:
    return _works.get((identity(run), format), lambda: _Work(format))


def _at_hand(session: Session, run: Run, work: _Work) -> Told | None:
    ours = work.format == "json" and run.generation is not None and not isinstance(run, TrackedRun)
    content = ancestry.stored(session, run.id, run.generation or 0) if ours else None
    return Told(run.generation or 0, content) if content else work.told


def _advance(session: Session, run: Run, work: _Work) -> float:
    if reason := lack(run):
        raise NotFound(reason)
    with work.lock:
        told = _at_hand(session, run, work)
        if told is not None and told.generation >= (run.generation or 0):
            return 1.0
        if isinstance(run, TrackedRun):
            work.told = pool.run(_from_reports, ancestry.reported_births(session, run.id), work.format)
            return 1.0
        return _replay(session, run, work)


def _replay(session: Session, run: Run, work: _Work) -> float:
    try:
        if work.refusal:
            raise Conflict(work.refusal)
        kind = algorithm_of(run.configuration).kind
        if work.goal is None:
            latest = session.get(models.Checkpoint, run.id) or snapshots.load(session, run.id)
            work.goal = Told(run.generation or 0, latest.content)
        problem, goal = blobs.load(session, run.problem_digest), work.goal
        work.cursor, found = pool.run(_slice, problem, kind, goal.content, work.cursor, work.format)
    except (InputError, Conflict) as error:
        work.refusal = str(error)
        raise Conflict(work.refusal) from None
    if found is None:
        return min(0.99, (work.cursor.tracer.generation + 1) / (goal.generation + 1))
    work.told, work.goal = found, None
    if run.state not in models.UNFINISHED and found.generation == run.generation:
        work.cursor = None
        if work.format == "json":
            # From now on it needs neither this engine nor the run's plug-ins.
            size = ancestry.keep_story(session, run.id, found.generation, found.content)
            session.execute(update(Job).where(Job.id == run.id).values(stored_bytes=Job.stored_bytes + size))
            session.commit()
    return 1.0


def _slice(
    stored_problem: bytes, kind: str, stored_goal: bytes, cursor: _Cursor | None, format: Format
) -> tuple[_Cursor, Told | None]:
    problem = Problem.from_bytes(stored_problem)
    goal = Checkpoint.from_bytes(stored_goal, problem)
    if cursor is None:
        at, tracer = start_of(goal), Tracer() if format == "json" else tracer_for(format)
    else:
        at, tracer = Checkpoint.from_bytes(cursor.checkpoint, problem), cursor.tracer
    at = replay(problem, ALGORITHMS.require(kind), at, goal, tracer, SLICE_SECONDS)
    tracer.settle()
    cursor = _Cursor(at.to_bytes(problem), tracer)
    if at.generation < goal.generation:
        return cursor, None
    if format != "json":
        return cursor, Told(at.generation, alife_table(tracer, winner_of(at)).encode())
    found = ancestry_of(tracer, winner_of(at), problem.inputs, at.objective == "mse")
    return cursor, Told(at.generation, ancestry.packed(found))


def _from_reports(births: list[tuple[int, bytes]], format: Format) -> Told:
    generation = births[-1][0]
    if format == "json":
        return Told(generation, ancestry.packed(reported.story(births)))
    tracer = tracer_for(format)
    return Told(generation, alife_table(tracer, reported.trace(births, tracer)).encode())
