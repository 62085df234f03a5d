"""Getting a run's ancestry: the stored one, or else by a replay.

A replay goes a slice at a time, and only while someone asks, so that it holds up no one.
"""

import threading
import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy.orm import Session

from evoscope.base import pool
from evoscope.base.errors import Conflict, NotFound, Unavailable
from evoscope.runs import ancestry
from evoscope.runs.configurations import algorithm_of
from evoscope.runs.recent import Recent, identity
from evoscope.storage import blobs, models, snapshots
from evoscope.storage.models import Run, State, TrackedRun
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
# Well within the time that the pool gives one request.
WAIT_SECONDS = 120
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
    told = _at_hand(session, run, "json")
    return told and _stories.get((identity(run), told.generation), lambda: ancestry.unpacked(told.content))


def is_behind(run: Run, story: Ancestry | None) -> bool:
    if story is None:
        return True
    return (run.generation or 0) > story["generation"] * (GROWTH if run.state == State.RUNNING else 1)


def refusal(run: Run) -> str | None:
    """Why the last replay failed."""
    return _work(run, "json").refusal


def advance(session: Session, run: Run, format: Format = "json") -> float:
    """Trace for a moment. Return the share that is done."""
    if reason := lack(run):
        raise NotFound(reason)
    work = _work(run, format)
    if not work.lock.acquire(timeout=WAIT_SECONDS):
        raise Unavailable("This run is being traced for someone else. Try again in a moment.")
    try:
        told = _at_hand(session, run, format)
        if told is not None and told.generation >= (run.generation or 0):
            return 1.0
        if isinstance(run, TrackedRun):
            work.told = pool.run(_from_reports, ancestry.reported_births(session, run.id), format)
            return 1.0
        return _replay(session, run, work, format)
    finally:
        work.lock.release()


def told(session: Session, run: Run, format: Format) -> Told:
    """The ancestry up to the run's present generation. It takes as long as the replay does."""
    deadline, wanted = time.monotonic() + WAIT_SECONDS, run.generation or 0
    while True:
        share = advance(session, run, format)
        if (found := _at_hand(session, run, format)) is not None and found.generation >= wanted:
            return found
        if time.monotonic() > deadline:
            raise Unavailable(f"Tracing this run is {share:.0%} done. Ask again, and it goes on from there.")


def story(session: Session, run: Run) -> Ancestry:
    """The story that the run's page shows."""
    return known_story(session, run) or ancestry.unpacked(told(session, run, "json").content)


def _work(run: Run, format: Format) -> _Work:
    return _works.get((identity(run), format), _Work)


def _at_hand(session: Session, run: Run, format: Format) -> Told | None:
    ours = format == "json" and run.generation is not None and not isinstance(run, TrackedRun)
    content = ancestry.stored(session, run.id, run.generation or 0) if ours else None
    return Told(run.generation or 0, content) if content else _work(run, format).told


def _replay(session: Session, run: Run, work: _Work, format: Format) -> float:
    try:
        if work.refusal:
            raise Conflict(work.refusal)
        kind = algorithm_of(run.configuration).kind
        if work.goal is None:
            latest = session.get(models.Checkpoint, run.id) or snapshots.load(session, run.id)
            work.goal = Told(run.generation or 0, latest.content)
        problem, goal = blobs.load(session, run.problem_digest), work.goal
        work.cursor, found = pool.run(_slice, problem, kind, goal.content, work.cursor, format)
    except (InputError, Conflict) as error:
        work.refusal = str(error)
        raise Conflict(work.refusal) from None
    if found is None:
        return min(0.99, (work.cursor.tracer.generation + 1) / (goal.generation + 1))
    work.told, work.goal = found, None
    if run.state not in models.UNFINISHED and found.generation == run.generation:
        work.cursor = None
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
    return cursor, _tell(tracer, winner_of(at), problem.inputs, at.objective == "mse", format)


def _from_reports(births: list[tuple[int, bytes]], format: Format) -> Told:
    tracer = Tracer(nodes=False) if format == "json" else tracer_for(format)
    return _tell(tracer, reported.trace(births, tracer), (), False, format)


def _tell(tracer: Tracer, winner: int, inputs: tuple[str, ...], errors: bool, format: Format) -> Told:
    if format != "json":
        return Told(tracer.generation, alife_table(tracer, winner).encode())
    return Told(tracer.generation, ancestry.packed(ancestry_of(tracer, winner, inputs, errors)))
