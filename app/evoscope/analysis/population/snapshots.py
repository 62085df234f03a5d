"""Analysing a run's snapshots in the pool. A snapshot never changes, so results are kept."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from evoscope.base import pool
from evoscope.runs.recent import Recent, identity
from evoscope.runs.results import StoredPopulation
from evoscope.storage import blobs, snapshots
from evoscope.storage.models import Configuration, Run, Snapshot
from evoscope_engine.insight.arrangement import Clustering, Measure, PopulationMap, cluster, project
from evoscope_engine.insight.sampling import sample_rows
from evoscope_engine.insight.space import PairHistogram, pair_histogram
from evoscope_engine.insight.subtrees import SubtreeHistory, trace_subtrees
from evoscope_engine.problems.problem import Problem

Result = TypeVar("Result")

MAX_TRACED = 40
MAX_BYTES_READ = 100 * 2**20

_problems, _large, _small = Recent(4), Recent(32), Recent(1024)


def _sampled_problem(session: Session, configuration: Configuration) -> bytes:
    """A large table is read once, and only its sample travels to the pool afterwards."""
    digest = configuration.problem_digest
    return _problems.get(digest, lambda: pool.run(_sample, blobs.load(session, digest)))


def _sample(problem: bytes) -> bytes:
    return sample_rows(Problem.from_bytes(problem)).to_bytes()


def _stored(session: Session, run: Run, generation: int) -> StoredPopulation:
    content = session.get_one(Snapshot, (run.id, generation)).content
    problem = _sampled_problem(session, run.configuration)
    return StoredPopulation(generation=generation, checkpoint=content, problem=problem)


def _apply(function: Callable[..., Result], stored: StoredPopulation, *arguments: Any) -> Result:
    return function(stored.open(), *arguments)


def analyse(
    session: Session,
    run: Run,
    generation: int | None,
    function: Callable[..., Result],
    *arguments: Hashable,
    kept_in: Recent = _large,
) -> Result:
    """Return `function(population, *arguments)` for a snapshot; by default the last."""
    chosen = snapshots.choose(session, run.id, generation)
    return kept_in.get(
        (identity(run), chosen, function, arguments),
        lambda: pool.run(_apply, function, _stored(session, run, chosen), *arguments),
    )


def training_rows(run: Run) -> int:
    return int(run.configuration.problem["train_rows"])


def histogram(session: Session, run: Run, generation: int | None) -> PairHistogram:
    return analyse(session, run, generation, pair_histogram, training_rows(run), kept_in=_small)


def clustering(
    session: Session, run: Run, generation: int | None, measure: Measure, numbers: bool
) -> Clustering:
    return analyse(session, run, generation, cluster, measure, numbers, training_rows(run))


def population_map(
    session: Session, run: Run, generation: int | None, measure: Measure, numbers: bool
) -> PopulationMap:
    return analyse(session, run, generation, project, measure, numbers, training_rows(run))


def spread(generations: Sequence[int], most: int) -> list[int]:
    """The first and the last, and others at an even stride, which stays the same while a run grows."""
    if len(generations) <= most:
        return list(generations)
    stride = -(-(len(generations) - 1) // (most - 1))
    return [*generations[:-1:stride], generations[-1]]


def representative(session: Session, run: Run, most: int) -> list[int]:
    """Snapshots that span the run: fewer if they are huge. Of an ALPS pair, that before the reseeding."""
    snapshots.choose(session, run.id)
    sizes = select(Snapshot.generation, func.length(Snapshot.content)).where(Snapshot.run_id == run.id)
    stored = {generation: size for generation, size in session.execute(sizes)}  # noqa: C416
    cycle = run.configuration.algorithm.get("age_gap")
    settled = [each for each in sorted(stored) if not (cycle and each % cycle == 0 and each - 1 in stored)]
    return spread(settled, int(np.clip(MAX_BYTES_READ // max(stored.values()), 2, most)))


def subtree_history(session: Session, run: Run, numbers: bool = False) -> SubtreeHistory:
    generations = representative(session, run, MAX_TRACED)
    changes = [step["generation"] for step in run.configuration.problem["schedule"]]
    return _small.get(
        (identity(run), tuple(generations), numbers),
        lambda: pool.run(_trace, [_stored(session, run, each) for each in generations], numbers, changes),
    )


def _trace(stored: list[StoredPopulation], numbers: bool, changes: list[int]) -> SubtreeHistory:
    return trace_subtrees((each.open() for each in stored), numbers, changes)
