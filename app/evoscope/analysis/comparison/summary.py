"""The distribution over seeds of each configuration, and the tests between those on one problem."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.groups import Group, by_problem, problem_name, require_room
from evoscope.analysis.comparison.outcomes import Outcome, Terms, defined, read_outcomes, terms_for
from evoscope.analysis.comparison.significance import Tests, tests_between
from evoscope.analysis.comparison.view import View
from evoscope_engine.statistics.location import mean_interval, median_interval, share_interval


class Distribution(BaseModel):
    n: int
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
    success: Success
    typical_run_id: int | None = Field(description="The middle run; of two, the lower.")
    runs: list[Outcome]


class ProblemSummary(Terms):
    problem: str
    groups: list[GroupSummary]
    tests: Tests


class Statistics(BaseModel):
    problems: list[ProblemSummary]


def statistics(session: Session, groups: Sequence[Group], view: View) -> Statistics:
    require_room(groups)
    return Statistics(problems=[problem_summary(session, own, view) for own in by_problem(groups)])


def problem_summary(session: Session, groups: Sequence[Group], view: View) -> ProblemSummary:
    terms = terms_for(groups, view)
    outcomes = read_outcomes(session, groups, terms)
    return ProblemSummary(
        **dict(terms),
        problem=problem_name(groups[0].configuration),
        groups=[group_summary(*pair) for pair in zip(groups, outcomes, strict=True)],
        tests=tests_between(groups, outcomes, terms),
    )


def group_summary(group: Group, outcomes: list[Outcome]) -> GroupSummary:
    ranked = sorted((o.value, o.run_id) for o in outcomes if o.value is not None)
    return GroupSummary(
        label=group.label,
        configuration_id=group.configuration.id,
        swept=group.configuration.swept,
        at_budget=distribution(outcome.value for outcome in outcomes),
        final=distribution(outcome.final for outcome in outcomes),
        success=_success([outcome.time_to_target for outcome in outcomes if outcome.counted]),
        typical_run_id=ranked[(len(ranked) - 1) // 2][1] if ranked else None,
        runs=outcomes,
    )


def distribution(numbers: Iterable[float | None]) -> Distribution:
    values = np.array([number for number in numbers if number is not None])
    if not len(values):
        return Distribution(n=0)
    found = dict(zip(("min", "q1", "q3", "max"), np.quantile(values, [0, 0.25, 0.75, 1]), strict=True))
    with np.errstate(over="ignore"):
        found["deviation"] = values.std(ddof=1) if len(values) > 1 else math.nan
    for name, estimator in (("mean", mean_interval), ("median", median_interval)):
        centre, low, high = estimator(values[:, None])
        found |= {name: centre[0], f"{name}_low": low[0], f"{name}_high": high[0]}
    return Distribution(n=len(values), **{name: defined(value) for name, value in found.items()})


def _success(times: Sequence[float | None]) -> Success:
    reached = sum(time is not None for time in times)
    if not times:
        return Success(reached=0, of=0)
    low, high = share_interval(reached, len(times))
    median = defined(float(np.median([math.inf if time is None else time for time in times])))
    return Success(
        reached=reached, of=len(times), rate=reached / len(times), low=low, high=high, median_time=median
    )
