"""Each run reduced to a few numbers, at a budget that is the same for all."""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Context

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.curves import Axis, track_of
from evoscope.analysis.comparison.groups import Group, require_room, target_changes
from evoscope.analysis.comparison.view import View
from evoscope.storage import series
from evoscope.storage.models import Run, State

SOLVED = 0.99
SIMILARITIES = ("genotypic_similarity", "phenotypic_similarity")
RUNS_PER_READ = 100
_LIMITS: dict[Axis, str] = {
    "generation": "generations",
    "evaluations": "max_evaluations",
    "cpu_seconds": "max_seconds",
}


class Terms(BaseModel):
    """What the runs on one problem are compared on."""

    metric: str
    budget_in: Axis
    budget: float
    target: float = Field(description="The best quality that counts as a success.")


class Outcome(BaseModel):
    run_id: int
    seed: int
    counted: bool = Field(False, description="It used the whole budget, or stopped by itself within it.")
    value: float | None = Field(None, description="The metric at the budget.")
    final: float | None = Field(None, description="The metric's last value, once the run has finished.")
    time_to_target: float | None = Field(None, description="In the budget's unit; null if not within it.")
    changes_passed: int = Field(0, description="Changes of target within the budget.")
    genotypic_similarity: float | None = Field(None, description="The mean over the budget's generations.")
    phenotypic_similarity: float | None = None


def terms_for(groups: Sequence[Group], view: View) -> Terms:
    axis = view.budget_in or ("generation" if target_changes(groups) else "evaluations")
    runs = [run for group in groups for run in group.runs if run.latest]
    return Terms(
        metric=view.metric,
        budget_in=axis,
        budget=_common_budget(runs, axis) if view.budget is None else view.budget,
        target=_usual_target(groups, runs) if view.target is None else view.target,
    )


def _usual_target(groups: Sequence[Group], runs: Sequence[Run]) -> float:
    goals = [group.configuration.algorithm["target_quality"] for group in groups]
    if given := [goal for goal in goals if goal is not None]:
        return float(min(given))
    reached = [best for run in runs if (best := (run.latest or {}).get("best_quality")) is not None]
    if not reached or max(reached) >= SOLVED:
        return SOLVED
    # A target that no run reaches cannot tell them apart.
    return float(Context(prec=2, rounding=ROUND_FLOOR).create_decimal(str(np.median(reached))))


def _used(run: Run, axis: Axis) -> float:
    return float((run.latest or {}).get(axis) or 0)


def _limit(run: Run, axis: Axis) -> float:
    limit = run.configuration.algorithm[_LIMITS[axis]]
    return math.inf if limit is None else float(limit)


def _stopped_by_itself(run: Run) -> bool:
    """It reached its target quality or converged, so more budget would have changed nothing."""
    return run.state == State.FINISHED and all(_used(run, axis) < _limit(run, axis) for axis in _LIMITS)


def _common_budget(runs: Sequence[Run], axis: Axis) -> float:
    finished = [run for run in runs if run.state == State.FINISHED]
    if limited := [run for run in finished if not _stopped_by_itself(run)]:
        return min(min(_used(run, axis), _limit(run, axis)) for run in limited)
    if finished:
        return max(_used(run, axis) for run in finished)
    return min((_used(run, axis) for run in runs), default=0.0)


def with_series(
    session: Session, runs: Sequence[Run], names: set[str] | None = None
) -> Iterator[tuple[Run, series.Columns]]:
    """A few runs at a time, so that memory does not grow with their number."""
    for start in range(0, len(runs), RUNS_PER_READ):
        batch = runs[start : start + RUNS_PER_READ]
        stored = series.read_many(session, [run.id for run in batch], names=names)
        yield from ((run, stored.get(run.id, {})) for run in batch)


def read_outcomes(session: Session, groups: Sequence[Group], terms: Terms) -> list[list[Outcome]]:
    require_room(groups)
    names = {terms.metric, terms.budget_in, "best_quality", "target_changed", *SIMILARITIES}
    return [[_outcome(*pair, terms) for pair in with_series(session, g.runs, names)] for g in groups]


def _outcome(run: Run, columns: series.Columns, terms: Terms) -> Outcome:
    outcome = Outcome(run_id=run.id, seed=run.seed)
    if not columns:
        return outcome
    track = track_of(run, columns, terms.metric, terms.budget_in)
    if run.state == State.FINISHED and len(track.y):
        outcome.final = defined(track.y[-1])
    spent = columns[terms.budget_in]
    within = int(np.searchsorted(spent, terms.budget, side="right"))
    if not within or (spent[-1] < terms.budget and not _stopped_by_itself(run)):
        return outcome
    outcome.counted = True
    outcome.value = defined(track.at(np.array([terms.budget]))[0])

    changes = np.flatnonzero(columns.get("target_changed", np.empty(0))[:within] == 1)
    outcome.changes_passed = len(changes)
    # Only the target in force at the budget can be hit.
    since = int(changes[-1]) if len(changes) else 0
    hits = np.flatnonzero(columns["best_quality"][since:within] >= terms.target)
    outcome.time_to_target = float(spent[since + hits[0]]) if len(hits) else None
    for name in SIMILARITIES:
        values = columns.get(name, np.empty(0))[:within]
        if np.isfinite(values).any():
            setattr(outcome, name, float(np.nanmean(values)))
    return outcome


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
