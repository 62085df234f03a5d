"""Analysing a run's snapshots in the pool. A snapshot never changes, so results are kept."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from evoscope.base import pool
from evoscope.runs.profile import profile_of
from evoscope.runs.recent import Recent, identity
from evoscope.runs.results import StoredPopulation
from evoscope.storage import blobs, snapshots
from evoscope.storage.models import Checkpoint, Run, Snapshot
from evoscope_engine.insight.arrangement import Clustering, Measure, PopulationMap, cluster, project
from evoscope_engine.insight.sampling import sample_rows
from evoscope_engine.insight.space import PairHistogram, pair_histogram
from evoscope_engine.insight.subtrees import SubtreeHistory, trace_subtrees
from evoscope_engine.problems.problem import Problem

Result = TypeVar("Result")

MAX_TRACED = 40
MAX_BYTES_READ = 40 * 2**20

_problems, _large, _small = Recent(4), Recent(32), Recent(1024)
# What a live run shows is soon out of date, and must not push out the rest.
_passing = Recent(16)


@dataclass(frozen=True)
class Moment:
    """A run at a snapshot or, with its `checkpoint`, between two."""

    run: Run
    generation: int
    checkpoint: bytes | None = None

    def stored(self, session: Session, problem: bytes) -> StoredPopulation:
        content = self.checkpoint or session.get_one(Snapshot, (self.run.id, self.generation)).content
        return StoredPopulation(generation=self.generation, checkpoint=content, problem=problem)


def snapshot(session: Session, run: Run, generation: int | None) -> Moment:
    """By default the last."""
    return Moment(run, snapshots.choose(session, run.id, generation))


def moment(session: Session, run: Run, generation: int | None) -> Moment:
    """A snapshot or, by default, the run as it stands now."""
    latest = select(Run.generation, Checkpoint.content).join(Checkpoint, Checkpoint.job_id == Run.id)
    if generation is None and (now := session.execute(latest.where(Run.id == run.id)).first()):
        generation, content = now
        if generation is not None:
            return Moment(run, generation, content)
    return snapshot(session, run, generation)


def _sampled_problem(session: Session, run: Run) -> bytes:
    """A large table is read once, and only its sample travels to the pool afterwards."""
    return _problems.get(
        run.problem_digest, lambda: pool.run(_sample, blobs.load(session, run.problem_digest))
    )


def _sample(problem: bytes) -> bytes:
    return sample_rows(Problem.from_bytes(problem)).to_bytes()


def _apply(function: Callable[..., Result], stored: StoredPopulation, *arguments: Any) -> Result:
    return function(stored.open(), *arguments)


def analyse(
    session: Session,
    at: Moment,
    function: Callable[..., Result],
    *arguments: Hashable,
    kept_in: Recent = _large,
) -> Result:
    """Return `function(population, *arguments)`."""
    return (_passing if at.checkpoint else kept_in).get(
        (identity(at.run), at.generation, function, arguments),
        lambda: pool.run(_apply, function, at.stored(session, _sampled_problem(session, at.run)), *arguments),
    )


def training_rows(run: Run) -> int:
    return int(run.configuration.problem["train_rows"])


def histogram(session: Session, run: Run, generation: int | None) -> PairHistogram:
    return analyse(
        session, snapshot(session, run, generation), pair_histogram, training_rows(run), kept_in=_small
    )


def clustering(
    session: Session, run: Run, generation: int | None, measure: Measure, numbers: bool
) -> Clustering:
    return analyse(session, snapshot(session, run, generation), cluster, measure, numbers, training_rows(run))


def population_map(
    session: Session, run: Run, generation: int | None, measure: Measure, numbers: bool
) -> PopulationMap:
    return analyse(session, snapshot(session, run, generation), project, measure, numbers, training_rows(run))


def spread(generations: Sequence[int], most: int) -> list[int]:
    """The first and the last, and others at an even stride, which stays the same while a run grows."""
    if len(generations) <= most:
        return list(generations)
    stride = -(-(len(generations) - 1) // (most - 1))
    return [*generations[:-1:stride], generations[-1]]


def affordable(session: Session, run: Run, generations: Sequence[int], most: int) -> list[int]:
    """A `spread` of these snapshots, with fewer if they are huge."""
    largest = select(func.max(func.length(Snapshot.content))).where(
        Snapshot.run_id == run.id, Snapshot.generation.in_(spread(generations, most))
    )
    return spread(generations, int(np.clip(MAX_BYTES_READ // (session.scalar(largest) or 1), 2, most)))


def representative(session: Session, run: Run, most: int) -> list[int]:
    """Snapshots that span the run. Of an ALPS pair, that before the reseeding."""
    snapshots.choose(session, run.id)
    stored, cycle = set(snapshots.generations(session, run.id)), profile_of(run.configuration).cycle
    settled = [each for each in sorted(stored) if not (cycle and each % cycle == 0 and each - 1 in stored)]
    return affordable(session, run, settled, most)


def subtree_history(session: Session, run: Run, numbers: bool = False) -> SubtreeHistory:
    generations = representative(session, run, MAX_TRACED)
    changes = [step["generation"] for step in run.configuration.problem["schedule"]]

    def compute() -> SubtreeHistory:
        stored = [Moment(run, each).stored(session, _sampled_problem(session, run)) for each in generations]
        return pool.run(_trace, stored, numbers, changes)

    return _small.get((identity(run), tuple(generations), numbers), compute)


def _trace(stored: list[StoredPopulation], numbers: bool, changes: list[int]) -> SubtreeHistory:
    return trace_subtrees((each.open() for each in stored), numbers, changes)
