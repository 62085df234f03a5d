"""The distribution over seeds of each configuration, and the tests between those on one problem."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.groups import Group, by_problem, require_room
from evoscope.analysis.comparison.outcomes import Judged, Outcome, Terms, defined, judge, scores_of
from evoscope.analysis.comparison.significance import Tests, tests_between
from evoscope.analysis.comparison.view import View
from evoscope_engine.statistics.location import (
    Numbers,
    finite_stand_ins,
    mean_interval,
    median_interval,
    share_interval,
    without_stand_ins,
)


class Distribution(BaseModel):
    """A run whose value is undefined counts as the worst. A number that rests on such a run is null."""

    n: int
    undefined: int = 0
    mean: float | None = None
    mean_low: float | None = None
    mean_high: float | None = None
    deviation: float | None = None
    median: float | None = None
    median_low: float | None = None
    median_high: float | None = None
    min: float | None = None
    q1: float | None = None
    q3: float | None = None
    max: float | None = None


class Success(BaseModel):
    """Of the counted runs, those that reached the target within the budget."""

    reached: int
    of: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    median_time: float | None = Field(None, description="Null unless more than half reached it.")


class GroupSummary(BaseModel):
    label: str
    configuration_id: int
    swept: dict[str, object]
    at_budget: Distribution
    final: Distribution
    test_r2: Distribution
    success: Success
    recovery: Success = Field(description="Of the finished runs, those that found the true formula.")
    typical_run_id: int | None = Field(description="The middle run; of two, the lower.")
    runs: list[Outcome]


class ProblemSummary(Terms):
    problem: str
    groups: list[GroupSummary]
    tests: Tests
    test_rows: Tests | None = Field(description="Beside tests of best quality, the same tests of test R².")


class Statistics(BaseModel):
    problems: list[ProblemSummary]


def statistics(session: Session, groups: Sequence[Group], view: View) -> Statistics:
    require_room(groups)
    return Statistics(problems=[problem_summary(judge(session, own, view)) for own in by_problem(groups)])


def problem_summary(judged: Judged) -> ProblemSummary:
    groups, terms, outcomes = judged
    beside = terms.metric == "best_quality" and any("test_r2" in o.scores for own in outcomes for o in own)
    return ProblemSummary(
        **dict(terms),
        problem=groups[0].problem,
        groups=[
            _group_summary(group, own, terms.metric) for group, own in zip(groups, outcomes, strict=True)
        ],
        tests=tests_between(judged, terms.metric),
        test_rows=tests_between(judged, "test_r2") if beside else None,
    )


def _group_summary(group: Group, outcomes: list[Outcome], metric: str) -> GroupSummary:
    ranked = sorted((o.scores[metric], o.run_id) for o in outcomes if metric in o.scores)
    found = [0.0 if o.recovered else None for o in outcomes if o.recovered is not None]
    return GroupSummary(
        label=group.label,
        configuration_id=group.configuration.id,
        swept=group.configuration.swept,
        at_budget=distribution(scores_of(outcomes, metric)),
        final=distribution(scores_of(outcomes, "final")),
        test_r2=distribution(scores_of(outcomes, "test_r2")),
        success=_success([o.time_to_target for o in outcomes if "best_quality" in o.scores]),
        recovery=_success(found).model_copy(update={"median_time": None}),
        typical_run_id=ranked[(len(ranked) - 1) // 2][1] if ranked else None,
        runs=outcomes,
    )


def distribution(scores: Numbers) -> Distribution:
    if not len(scores):
        return Distribution(n=0)
    values, undefined = finite_stand_ins(scores), int(np.isinf(scores).sum())
    order = [*np.quantile(values, [0, 0.25, 0.75, 1]), *np.ravel(median_interval(values[:, None]))]
    names = ("min", "q1", "q3", "max", "median", "median_low", "median_high")
    found = dict(zip(names, without_stand_ins(np.array(order)), strict=True))
    if not undefined:
        found |= zip(("mean", "mean_low", "mean_high"), np.ravel(mean_interval(values[:, None])), strict=True)
        with np.errstate(over="ignore"):
            found["deviation"] = values.std(ddof=1) if len(values) > 1 else math.nan
    return Distribution(n=len(scores), undefined=undefined, **{name: defined(v) for name, v in found.items()})


def _success(times: Sequence[float | None]) -> Success:
    reached = sum(time is not None for time in times)
    if not times:
        return Success(reached=0, of=0)
    low, high = share_interval(reached, len(times))
    median = defined(float(np.median([math.inf if time is None else time for time in times])))
    return Success(
        reached=reached, of=len(times), rate=reached / len(times), low=low, high=high, median_time=median
    )
