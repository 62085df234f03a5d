"""An experiment's numbers as tidy CSV: a row for each observation, a column for each variable."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.across import Duel, Ranks
from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.comparison.measures import recorded
from evoscope.analysis.comparison.outcomes import Outcome, with_series
from evoscope.analysis.comparison.results import formulas_of
from evoscope.analysis.comparison.sections import Section
from evoscope.analysis.comparison.significance import Pair
from evoscope.storage import blobs
from evoscope.storage.series import Columns, as_lists
from evoscope.tables.writing import csv_bytes
from evoscope_engine.problems.problem import Problem

MAX_SERIES_ROWS = 500_000
Row = dict[str, Any]


def _csv(rows: Sequence[Row]) -> bytes:
    header = dict.fromkeys(name for row in rows for name in row)
    return csv_bytes(header, ([row.get(name) for name in header] for row in rows))


def _names(group: Group) -> Row:
    return {
        "problem": group.problem,
        "configuration": group.algorithm,
    }


def _terms(section: Section) -> Row:
    return section.summary.model_dump(include={"metric", "budget_in", "budget", "target"})


def _prefixed(prefix: str, values: Row) -> Row:
    return {f"{prefix}_{name}": value for name, value in values.items()}


def runs_csv(session: Session, sections: Sequence[Section], configuration_ids: Sequence[int]) -> bytes:
    @cache
    def data_hash(digest: str) -> str:
        return Problem.from_bytes(blobs.load(session, digest)).data_hash

    positions = {key: place for place, key in enumerate(configuration_ids)}
    rows = []
    for section in sections:
        terms, formulas = _terms(section), formulas_of(session, section.groups)
        for group, summary in zip(section.groups, section.summary.groups, strict=True):
            stored = group.configuration
            settings = stored.algorithm | {each.name: each.value for each in group.profile.settings}
            settings = _prefixed("setting", {name: _flat(value) for name, value in settings.items()})
            for run, outcome in zip(group.runs, summary.runs, strict=True):
                own = run.own_problem_digest
                rows.append(
                    _names(group)
                    | {"seed": run.seed, "run_id": run.id, "state": run.state, "stop_reason": run.stop_reason}
                    | terms
                    | {"counted": outcome.counted, "generation_at_budget": outcome.generation}
                    | {"value_at_budget": outcome.value, "test_r2_at_budget": outcome.test_r2}
                    | {"time_to_target": outcome.time_to_target, "recovered": outcome.recovered}
                    | _prefixed("last", {k: v for k, v in (run.latest or {}).items() if k != "recovered"})
                    | {"formula": formulas.get(run.id), "position": positions[stored.id]}
                    | {"data_hash": data_hash(own) if own else stored.problem["data_hash"]}
                    | settings
                )
    return _csv(rows)


def _flat(value: Any) -> Any:
    """A component's own settings have columns of their own."""
    if isinstance(value, list):
        return " ".join(str(_flat(each)) for each in value)
    return value.get("name", str(value)) if isinstance(value, dict) else value


def summary_csv(sections: Sequence[Section]) -> bytes:
    return _csv(
        [
            _names(group)
            | _terms(section)
            | dict(summary.at_budget)
            | _prefixed("final", dict(summary.final))
            | _prefixed("test_r2", dict(summary.test_r2))
            | _prefixed("success", dict(summary.success))
            | _prefixed("recovery", summary.recovery.model_dump(exclude={"median_time"}))
            for section in sections
            for group, summary in zip(section.groups, section.summary.groups, strict=True)
        ]
    )


def tests_csv(sections: Sequence[Section], on_test_rows: bool = False) -> bytes:
    header = ["problem", "metric", "budget_in", "budget", "kruskal_h", "kruskal_p", *Pair.model_fields]
    rows = []
    for section in sections:
        tests = section.summary.test_rows if on_test_rows else section.summary.tests
        # The names of the other files, so that they can be joined.
        names = {group.label: group.algorithm for group in section.groups}
        common = dict(section.summary) | dict(tests or {}) | ({"metric": "test_r2"} if on_test_rows else {})
        for pair in tests.pairs if tests else ():
            row = common | dict(pair) | {"first": names[pair.first], "second": names[pair.second]}
            rows.append([row[name] for name in header])
    return csv_bytes(header, rows)


def ranks_csv(rankings: Sequence[Ranks]) -> bytes:
    return _csv(
        [
            {"metric": ranks.metric, "configuration": each.label}
            | each.model_dump(exclude={"label"})
            | {"problems": ranks.ranked_problems, "critical_difference": ranks.critical_difference}
            | _prefixed("friedman", dict(ranks.friedman or {}))
            for ranks in rankings
            for each in ranks.configurations
        ]
    )


def medians_csv(rankings: Sequence[Ranks]) -> bytes:
    return _csv(
        [
            {"metric": ranks.metric, "problem": row.problem, "configuration": each.label} | dict(cell)
            for ranks in rankings
            for row in ranks.problems
            for each, cell in zip(ranks.configurations, row.cells, strict=True)
        ]
    )


def wins_csv(rankings: Sequence[Ranks]) -> bytes:
    rows = ([ranks.metric, *dict(duel).values()] for ranks in rankings for duel in ranks.pairs)
    return csv_bytes(["metric", *Duel.model_fields], rows)


def series_step(groups: Sequence[Group]) -> int:
    """Every so many generations go into the file; 1 unless it would be too long."""
    generations = sum(1 + (run.generation or 0) for group in groups for run in group.runs)
    return math.ceil(generations / MAX_SERIES_ROWS)


def series_csv(session: Session, sections: Sequence[Section]) -> bytes:
    groups = [group for section in sections for group in section.groups]
    measures, step = recorded(groups), series_step(groups)

    def rows() -> Iterator[tuple[object, ...]]:
        for section in sections:
            for group, outcomes in zip(section.groups, section.judged.outcomes, strict=True):
                for (run, columns), outcome in zip(with_series(session, group.runs), outcomes, strict=True):
                    length = len(columns.get("generation", ()))
                    kept = np.union1d(np.arange(0, length, step), np.arange(length)[-1:])
                    if step > 1 and section.summary.budget_in == "cpu_seconds":
                        kept = np.union1d(kept, _timed_rows(columns, outcome))
                    lists = as_lists(
                        {name: columns.get(name, np.full(length, np.nan))[kept] for name in measures}
                    )
                    names = (*_names(group).values(), run.seed, run.id)
                    yield from ((*names, *values) for values in zip(*lists.values(), strict=True))

    return csv_bytes(["problem", "configuration", "seed", "run_id", *measures], rows())


def _timed_rows(columns: Columns, outcome: Outcome) -> NDArray[np.intp]:
    """Those whose times decide the outcome. A rerun cannot measure these again, and takes them from here."""
    if outcome.generation is None:
        return np.empty(0, np.intp)
    around = np.isin(columns["generation"], [outcome.generation, outcome.generation + 1])
    return np.flatnonzero(around | (columns["cpu_seconds"] == outcome.time_to_target))
