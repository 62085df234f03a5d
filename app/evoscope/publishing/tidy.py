"""An experiment's numbers as tidy CSV: a row for each observation, a column for each variable."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.comparison.outcomes import with_series
from evoscope.analysis.comparison.sections import Section
from evoscope.analysis.comparison.significance import Pair
from evoscope.storage.models import Result
from evoscope.storage.series import as_lists
from evoscope.tables.writing import csv_bytes
from evoscope_engine.measures import MEASURES

MAX_SERIES_ROWS = 500_000
Row = dict[str, Any]


def _csv(rows: Sequence[Row]) -> bytes:
    header = dict.fromkeys(name for row in rows for name in row)
    return csv_bytes(header, ([row.get(name) for name in header] for row in rows))


def _names(group: Group) -> Row:
    return {
        "problem": group.configuration.problem_label,
        "configuration": group.configuration.algorithm_label,
    }


def _terms(section: Section) -> Row:
    return section.summary.model_dump(include={"metric", "budget_in", "budget", "target"})


def _prefixed(prefix: str, values: Row) -> Row:
    return {f"{prefix}_{name}": value for name, value in values.items()}


def runs_csv(session: Session, sections: Sequence[Section]) -> bytes:
    rows = []
    for section in sections:
        terms = _terms(section)
        for group, summary in zip(section.groups, section.summary.groups, strict=True):
            found = select(Result.job_id, Result.content["model"]["formula"].as_string())
            own = session.execute(found.where(Result.job_id.in_(run.id for run in group.runs)))
            formulas = {row[0]: row[1] for row in own}
            settings = {
                name: " ".join(map(str, value)) if isinstance(value, list) else value
                for name, value in group.configuration.algorithm.items()
            }
            common = {"data_hash": group.configuration.problem["data_hash"]} | _prefixed("setting", settings)
            rows += [
                _names(group)
                | {"seed": run.seed, "run_id": run.id, "state": run.state, "stop_reason": run.stop_reason}
                | terms
                | {"value_at_budget": outcome.value, "time_to_target": outcome.time_to_target}
                | _prefixed("last", run.latest or {})
                | {"formula": formulas.get(run.id)}
                | common
                for run, outcome in zip(group.runs, summary.runs, strict=True)
            ]
    return _csv(rows)


def summary_csv(sections: Sequence[Section]) -> bytes:
    return _csv(
        [
            _names(group)
            | _terms(section)
            | dict(summary.at_budget)
            | _prefixed("final", dict(summary.final))
            | _prefixed("success", dict(summary.success))
            for section in sections
            for group, summary in zip(section.groups, section.summary.groups, strict=True)
        ]
    )


def tests_csv(sections: Sequence[Section]) -> bytes:
    header = ["problem", "metric", "budget_in", "budget", "kruskal_h", "kruskal_p", *Pair.model_fields]
    rows = []
    for section in sections:
        # The names of the other files, so that they can be joined.
        names = {group.label: _names(group)["configuration"] for group in section.groups}
        common = dict(section.summary) | dict(section.summary.tests) | _names(section.groups[0])
        for pair in section.summary.tests.pairs:
            row = common | dict(pair) | {"first": names[pair.first], "second": names[pair.second]}
            rows.append([row[name] for name in header])
    return csv_bytes(header, rows)


def series_step(groups: Sequence[Group]) -> int:
    """Every so many generations go into the file; 1 unless it would be too long."""
    generations = sum(1 + (run.generation or 0) for group in groups for run in group.runs)
    return math.ceil(generations / MAX_SERIES_ROWS)


def series_csv(session: Session, groups: Sequence[Group]) -> bytes:
    recorded = {name for group in groups for run in group.runs for name in run.latest or ()}
    measures, step = [name for name in MEASURES if name in recorded], series_step(groups)

    def rows() -> Iterator[tuple[object, ...]]:
        for group in groups:
            for run, columns in with_series(session, group.runs):
                length = len(columns.get("generation", ()))
                kept = np.union1d(np.arange(0, length, step), np.arange(length)[-1:])
                lists = as_lists(
                    {name: columns.get(name, np.full(length, np.nan))[kept] for name in measures}
                )
                names = (*_names(group).values(), run.seed, run.id)
                yield from ((*names, *values) for values in zip(*lists.values(), strict=True))

    return csv_bytes(["problem", "configuration", "seed", "run_id", *measures], rows())
