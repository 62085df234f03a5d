"""A row for each run: its measures at the budget and at its end, its formula and what sets it apart."""

import math
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.groups import Group, by_problem, require_room
from evoscope.analysis.comparison.measures import recorded
from evoscope.analysis.comparison.outcomes import RUNS_PER_READ, defined, judge
from evoscope.analysis.comparison.view import View
from evoscope.storage.models import Result

Row = dict[str, Any]


def formulas_of(session: Session, groups: Sequence[Group]) -> dict[int, str | None]:
    """Of each run's last model, or of the best tree that another engine reported, by the run's id."""
    ids = [run.id for group in groups for run in group.runs]
    formulas = (Result.content[key]["formula"].as_string() for key in ("model", "best"))
    query = select(Result.job_id, func.coalesce(*formulas))
    return {
        run_id: formula
        for start in range(0, len(ids), RUNS_PER_READ)
        for run_id, formula in session.execute(
            query.where(Result.job_id.in_(ids[start : start + RUNS_PER_READ]))
        )
    }


def result_rows(session: Session, groups: Sequence[Group], view: View) -> list[Row]:
    require_room(groups)
    formulas, names = formulas_of(session, groups), recorded(groups)
    settings = [group.configuration.algorithm | group.configuration.swept for group in groups]
    first = {name: value for own in reversed(settings) for name, value in own.items()}
    varied = {name for own in settings for name, value in own.items() if value != first[name]}
    rows = []
    for on_one in by_problem(groups):
        _, terms, outcomes = judge(session, on_one, view, every_series=True)
        for group, own in zip(on_one, outcomes, strict=True):
            stored = group.configuration
            apart = {
                name: value for name, value in (stored.algorithm | stored.swept).items() if name in varied
            }
            for run, outcome in zip(group.runs, own, strict=True):
                row: Row = {"run_id": run.id, "problem": group.problem, "configuration": group.label}
                row |= {
                    "seed": run.seed,
                    "state": run.state,
                    "budget_in": terms.budget_in,
                    "budget": terms.budget,
                }
                # Another engine names its settings freely.
                row |= {name: value for name, value in apart.items() if name not in row}
                row |= {name: defined(outcome.scores.get(name, math.nan)) for name in names}
                row |= {"generation": outcome.generation, "counted": outcome.counted}
                row |= {"recovered": outcome.recovered, "formula": formulas.get(run.id)}
                rows.append(row | {f"last_{name}": (run.latest or {}).get(name) for name in names})
    return sorted(rows, key=lambda row: row["run_id"])
