"""Each run reduced to a few numbers, at a budget that is the same for all."""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison import measures
from evoscope.analysis.comparison.curves import Axis, track_of
from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.comparison.measures import LOWER_IS_BETTER, SIMILARITIES, UNDEFINED_IS_WORST
from evoscope.analysis.comparison.view import View
from evoscope.storage import series
from evoscope.storage.models import Run, State
from evoscope_engine.statistics.location import Numbers

SOLVED = 0.99
RUNS_PER_READ = 100
# Runs that all solve a problem differ in their rounding errors, which must rank as ties.
DIGITS = 12
_LIMITS: dict[Axis, str] = {
    "generation": "generations",
    "evaluations": "max_evaluations",
    "cpu_seconds": "max_seconds",
}
_ALWAYS_READ = ("best_quality", "test_r2", "best_length", "cpu_seconds")


class Terms(BaseModel):
    """What the runs on one problem are compared on."""

    metric: str
    measure: str = Field(description="The metric's title.")
    budget_in: Axis
    budget: float
    target: float = Field(description="The best quality that counts as a success.")


class Outcome(BaseModel):
    run_id: int
    seed: int
    counted: bool = Field(False, description="It used the whole budget, or stopped by itself within it.")
    generation: int | None = Field(None, description="Its last generation within the budget.")
    value: float | None = Field(None, description="The metric at the budget.")
    undefined: bool = Field(False, description="Its model has no value, as at a pole; it ranks last.")
    test_r2: float | None = Field(None, description="At the budget.")
    final: float | None = Field(None, description="The metric's last value, once the run has finished.")
    recovered: bool | None = Field(None, description="Its final model has the form of the true formula.")
    time_to_target: float | None = Field(None, description="In the budget's unit; null if not within it.")
    changes_passed: int = Field(0, description="Changes of target within the budget.")
    genotypic_similarity: float | None = Field(None, description="The mean over the budget's generations.")
    phenotypic_similarity: float | None = None
    # What was measured at the budget, by series, and "final". An infinite number ranks last.
    scores: dict[str, float] = Field(default_factory=dict, exclude=True)


class Judged(NamedTuple):
    """One problem's groups, and their runs' outcomes."""

    groups: Sequence[Group]
    terms: Terms
    outcomes: list[list[Outcome]]


def scores_of(outcomes: Sequence[Outcome], name: str) -> Numbers:
    return np.array([outcome.scores[name] for outcome in outcomes if name in outcome.scores])


def rounded(scores: Sequence[float] | Numbers) -> Numbers:
    return np.array([float(f"{score:.{DIGITS}g}") for score in scores])


def judge(session: Session, groups: Sequence[Group], view: View, every_series: bool = False) -> Judged:
    measure = measures.measure_of(groups, view.metric).title
    axis = view.budget_in or measures.fair_unit(groups)
    budget = _common_budget(groups, axis) if view.budget is None else view.budget
    names = {view.metric, axis, "target_changed", *_ALWAYS_READ, *SIMILARITIES}
    stored = with_series(session, [run for g in groups for run in g.runs], None if every_series else names)
    read = [
        [_outcome(group, *next(stored), view.metric, axis, budget, every_series) for _ in group.runs]
        for group in groups
    ]
    outcomes = [[outcome for outcome, _ in own] for own in read]
    target = _usual_target(groups, outcomes) if view.target is None else view.target
    for outcome, (spent, quality) in (pair for own in read for pair in own):
        hits = spent[quality >= target]
        outcome.time_to_target = float(hits[0]) if len(hits) else None
    terms = Terms(metric=view.metric, measure=measure, budget_in=axis, budget=budget, target=target)
    return Judged(groups, terms, outcomes)


def _usual_target(groups: Sequence[Group], outcomes: Sequence[Sequence[Outcome]]) -> float:
    goals = [group.profile.limits.target_quality for group in groups]
    if given := [goal for goal in goals if goal is not None]:
        return float(min(given))
    reached = scores_of([outcome for own in outcomes for outcome in own], "best_quality")
    reached = reached[np.isfinite(reached)]
    if not len(reached) or reached.max() >= SOLVED:
        return SOLVED
    # A target that no run reaches within the budget cannot tell them apart.
    return _to_digits(float(np.median(reached)), 2, ROUND_FLOOR)


def _used(run: Run, axis: Axis) -> float:
    return float((run.latest or {}).get(axis) or 0)


def _limit(group: Group, axis: Axis) -> float:
    limit = getattr(group.profile.limits, _LIMITS[axis])
    return math.inf if limit is None else float(limit)


def stopped_by_clock(run: Run) -> bool:
    return "time limit" in (run.stop_reason or "").lower()


def _stopped_by_itself(group: Group, run: Run) -> bool:
    """It reached its target quality or converged, so more budget would have changed nothing."""
    if run.state != State.FINISHED or not group.profile.resumable or stopped_by_clock(run):
        return False
    return all(_used(run, axis) < _limit(group, axis) for axis in _LIMITS)


def _common_budget(groups: Sequence[Group], axis: Axis) -> float:
    started = [(g, run) for g in groups for run in g.runs if (run.latest or {}).get(axis) is not None]
    finished = [(group, run) for group, run in started if run.state == State.FINISHED]
    if limited := [pair for pair in finished if not _stopped_by_itself(*pair)]:
        budget, rounding = min(min(_used(run, axis), _limit(g, axis)) for g, run in limited), ROUND_FLOOR
    elif finished:
        budget, rounding = max(_used(run, axis) for _, run in finished), ROUND_CEILING
    else:
        budget, rounding = min((_used(run, axis) for _, run in started), default=0.0), ROUND_FLOOR
    # So that the time which a table states is the very one that was used.
    return _to_digits(budget, 3, rounding) if axis == "cpu_seconds" else budget


def _to_digits(value: float, digits: int, rounding: str) -> float:
    return float(Context(prec=digits, rounding=rounding).create_decimal(str(value)))


def with_series(
    session: Session, runs: Sequence[Run], names: set[str] | None = None
) -> Iterator[tuple[Run, series.Columns]]:
    """A few runs at a time, so that memory does not grow with their number."""
    for start in range(0, len(runs), RUNS_PER_READ):
        batch = runs[start : start + RUNS_PER_READ]
        stored = series.read_many(session, [run.id for run in batch], names=names)
        yield from ((run, stored.get(run.id, {})) for run in batch)


def _outcome(
    group: Group,
    run: Run,
    columns: series.Columns,
    metric: str,
    axis: Axis,
    budget: float,
    every_series: bool,
) -> tuple[Outcome, tuple[Numbers, Numbers]]:
    """With the outcome: what it had spent, and its best quality, in the generations that can hit a target."""
    recovered = (run.latest or {}).get("recovered")
    outcome = Outcome(run_id=run.id, seed=run.seed, recovered=None if recovered is None else bool(recovered))
    no_hits = np.empty(0), np.empty(0)
    if not group.configuration.problem["test_rows"]:
        columns = {name: values for name, values in columns.items() if name != "test_r2"}
    if not group.profile.resumable:
        columns = _carried_forward(columns)
    if run.state == State.FINISHED and metric in columns:
        outcome.scores |= _score("final", metric, _value(run, columns, metric, len(columns[metric])))
        outcome.final = defined(outcome.scores.get("final", math.nan))
    spent = columns.get(axis, np.empty(0))
    within = int(np.searchsorted(spent, budget, side="right"))
    if not within or (spent[-1] < budget and not _stopped_by_itself(group, run)):
        return outcome, no_hits

    for name in columns if every_series else {metric, *_ALWAYS_READ} & columns.keys():
        outcome.scores |= _score(name, name, _value(run, columns, name, within))
    outcome.counted, outcome.generation = True, int(columns["generation"][within - 1])
    outcome.value = defined(outcome.scores.get(metric, math.nan))
    outcome.undefined = metric in outcome.scores and outcome.value is None
    outcome.test_r2 = defined(outcome.scores.get("test_r2", math.nan))
    for name in columns.keys() & SIMILARITIES:
        values = columns[name][:within]
        if len(values := values[np.isfinite(values)]):
            setattr(outcome, name, float(values.sum() / len(values)))
    changes = np.flatnonzero(columns.get("target_changed", no_hits[0])[:within] == 1)
    outcome.changes_passed = len(changes)
    if "best_quality" not in columns:
        return outcome, no_hits
    # Only the target in force at the budget can be hit.
    span = slice(int(changes[-1]) if len(changes) else 0, within)
    return outcome, (spent[span], columns["best_quality"][span])


def _carried_forward(columns: series.Columns) -> series.Columns:
    """Another engine may report outputs in only some generations. The rest are unmeasured, not undefined."""
    if "best_quality" not in columns:
        return columns
    measured = np.isfinite(columns["best_quality"])
    latest = np.maximum.accumulate(np.where(measured, np.arange(len(measured)), 0))
    return columns | {name: columns[name][latest] for name in UNDEFINED_IS_WORST & columns.keys()}


def _value(run: Run, columns: series.Columns, name: str, generations: int) -> float:
    """The series' latest value in the first so many generations. Similarity is not measured in every one."""
    value = float(columns[name][generations - 1])
    if math.isnan(value) and name in measures.MEASURED_WITH_SIMILARITY:
        last = columns["generation"][generations - 1 : generations]
        return float(track_of(run, columns, name, "generation").at(last)[0])
    return value


def _score(key: str, name: str, value: float) -> dict[str, float]:
    if math.isfinite(value):
        return {key: value}
    return {key: math.inf if name in LOWER_IS_BETTER else -math.inf} if name in UNDEFINED_IS_WORST else {}


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
