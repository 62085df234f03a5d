"""One verdict over many problems: mean ranks, Friedman's test, and wins, ties and losses."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison import measures
from evoscope.analysis.comparison.curves import Axis
from evoscope.analysis.comparison.groups import Group, by_problem, require_room
from evoscope.analysis.comparison.outcomes import Judged, Outcome, defined, judge, rounded, scores_of
from evoscope.analysis.comparison.significance import MAX_PAIRED, budget_phrase, listed, obstacle
from evoscope.analysis.comparison.view import View
from evoscope.base.wording import counted
from evoscope.charts.plots import colour
from evoscope.storage.models import UNFINISHED
from evoscope_engine.problems import pmlb
from evoscope_engine.statistics import friedman
from evoscope_engine.statistics.location import Numbers
from evoscope_engine.statistics.ranks import LEVEL, pair_tests

# Below this many problems, chi-squared is a rough guide to Friedman's statistic (Demšar 2006).
ADVISED_PROBLEMS = 10


class Cell(BaseModel):
    """One configuration on one problem."""

    n: int
    median: float | None = Field(description="Null without runs, or where half of them are undefined.")
    rank: float | None = None
    recovered: int
    judged: int = Field(description="The finished runs whose model was held against the true formula.")


class Row(BaseModel):
    problem: str
    configuration_id: int = Field(description="One of the configurations on it.")
    budget_in: Axis
    budget: float
    cells: list[Cell] = Field(description="In the order of `configurations`.")
    published: dict[str, float] = Field(description="SRBench's median test R² on this table, by method.")
    table: str = Field("", exclude=True)
    budget_phrase: str = Field("", exclude=True)


class Standing(BaseModel):
    label: str
    mean_rank: float | None = Field(description="1 is best. Null while no problem can be ranked.")
    median: float | None = Field(description="The median of its medians on the ranked problems.")
    median_length: float | None = Field(description="The same, of the best tree's nodes.")
    recovered: int
    judged: int
    recovery_rate: float | None
    colour: str = Field("", exclude=True)


class Duel(BaseModel):
    """The ranked problems on which the first has the better, the same and the worse median."""

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    reliable_wins: int = Field(description="The wins that the problem's own tests find significant.")
    reliable_losses: int
    significant: bool = Field(description="By Friedman's test and then the critical difference.")


class Reference(BaseModel):
    """Medians of medians, over the tables for which SRBench published results."""

    label: str
    published: bool
    test_r2: float | None
    size: float | None
    seconds: float | None


class Friedman(BaseModel):
    statistic: float
    p: float


class Ranks(BaseModel):
    metric: str
    measure: str
    sentence: str = ""
    cautions: list[str] = []
    ranked_problems: int
    configurations: list[Standing]
    friedman: Friedman | None = Field(None, description="Null below two problems or two configurations.")
    critical_difference: float | None = Field(None, description="Nemenyi's, at the 5% level.")
    pairs: list[Duel] = []
    problems: list[Row]
    references: list[Reference] = []
    reference_note: str | None = None


# One problem's outcomes for each configuration, in the order of the standings.
Lineup = list[list[Outcome]]


def ranks_of(session: Session, groups: Sequence[Group], view: View) -> Ranks:
    require_room(groups)
    measure = measures.measure_of(groups, view.metric).title
    return ranks_over([judge(session, own, view) for own in by_problem(groups)], view.metric, measure)


def ranks_over(problems: Sequence[Judged], metric: str, measure: str) -> Ranks:
    """A problem is ranked by its configurations' medians, once every one of them has a value there."""
    labels, absent = _entrants(problems, metric)
    lineups = [_lineup(judged, labels) for judged in problems]
    rows = [_row(judged, lineup, metric) for judged, lineup in zip(problems, lineups, strict=True)]
    obstacles = [obstacle(judged, metric) for judged in problems]
    places = [
        place
        for place, row in enumerate(rows)
        if labels and not obstacles[place] and all(cell.n for cell in row.cells)
    ]
    ranked = [lineups[place] for place in places]
    sign = -1 if measures.lower_is_better([g for judged in problems for g in judged.groups], metric) else 1
    medians = [rounded([_median(scores_of(own, metric)) for own in lineup]) for lineup in ranked]
    table = (
        friedman.rank_rows(sign * np.reshape(medians, (len(ranked), len(labels))))
        if ranked
        else np.empty((0, 0))
    )
    for place, own in zip(places, table, strict=True):
        for cell, rank in zip(rows[place].cells, own, strict=True):
            cell.rank = float(rank)
    found = Ranks(
        metric=metric,
        measure=measure,
        ranked_problems=len(ranked),
        configurations=[
            _standing(label, column, rows, ranked, metric) for column, label in enumerate(labels)
        ],
        problems=rows,
        references=_references(labels, [(rows[place], lineups[place]) for place in places]),
    )
    if len(ranked) > 1 and len(labels) > 1:
        statistic, p = friedman.friedman(table)
        found.friedman = Friedman(statistic=statistic, p=p)
        found.critical_difference = friedman.critical_difference(len(labels), len(ranked))
    if ranked and len(labels) <= MAX_PAIRED:
        found.pairs = _duels(found, ranked, table, sign)
    found.reference_note = pmlb.PUBLISHED_BUDGET if found.references else None
    found.sentence = _sentence(found)
    found.cautions = _cautions(found, problems, absent, next(filter(None, obstacles), None))
    return found


def _entrants(problems: Sequence[Judged], metric: str) -> tuple[list[str], list[str]]:
    """The algorithms that are ranked, and those on so few problems that they would keep most others out."""
    covered: dict[str, set[int]] = {}
    for place, judged in enumerate(problems):
        for group, own in zip(judged.groups, judged.outcomes, strict=True):
            expected = any(metric in o.scores for o in own) or any(r.state in UNFINISHED for r in group.runs)
            covered.setdefault(group.algorithm, set()).update([place] * expected)
    most = max(map(len, covered.values()), default=0)
    labels = [label for label, own in covered.items() if len(own) >= max(most / 2, min(most, 2))]
    return labels, [label for label in covered if label not in labels]


def _lineup(judged: Judged, labels: Sequence[str]) -> Lineup:
    lineup: dict[str, list[Outcome]] = {label: [] for label in labels}
    for group, own in zip(judged.groups, judged.outcomes, strict=True):
        lineup.get(group.algorithm, []).extend(own)
    return list(lineup.values())


def _median(values: Iterable[float]) -> float:
    # NumPy's takes ten times as long for a handful of values.
    known = [value for value in values if not math.isnan(value)]
    return float(statistics.median(known)) if known else math.nan


def _median_of_medians(ranked: Sequence[Lineup], column: int, name: str) -> float | None:
    return defined(_median(_median(scores_of(lineup[column], name)) for lineup in ranked))


def _row(judged: Judged, lineup: Lineup, metric: str) -> Row:
    first = judged.groups[0]
    cells = [
        Cell(
            n=len(scores := scores_of(own, metric)),
            median=defined(_median(scores)),
            recovered=sum(bool(outcome.recovered) for outcome in own),
            judged=sum(outcome.recovered is not None for outcome in own),
        )
        for own in lineup
    ]
    problem = first.configuration.problem
    as_published = not any(problem.get(key) for key in ("noise", "schedule", "plugin"))
    name = problem.get("builtin", "").removeprefix(pmlb.PREFIX)
    table = pmlb.TABLES.get(name) if as_published else None
    return Row(
        problem=first.problem,
        configuration_id=first.configuration.id,
        budget_in=judged.terms.budget_in,
        budget=judged.terms.budget,
        cells=cells,
        table=name,
        budget_phrase=budget_phrase(judged.terms),
        published=dict(zip(pmlb.METHODS, table["test_r2"], strict=True)) if table else {},
    )


def _standing(
    label: str, column: int, rows: Sequence[Row], ranked: Sequence[Lineup], metric: str
) -> Standing:
    cells = [row.cells[column] for row in rows]
    ranks = [cell.rank for cell in cells if cell.rank is not None]
    recovered, judged = sum(cell.recovered for cell in cells), sum(cell.judged for cell in cells)
    return Standing(
        label=label,
        mean_rank=statistics.fmean(ranks) if ranks else None,
        median=_median_of_medians(ranked, column, metric),
        median_length=_median_of_medians(ranked, column, "best_length"),
        recovered=recovered,
        judged=judged,
        recovery_rate=recovered / judged if judged else None,
        colour=colour(column),
    )


def _duels(found: Ranks, ranked: Sequence[Lineup], table: Numbers, sign: int) -> list[Duel]:
    tested = [
        pair_tests([sign * rounded(scores_of(own, found.metric)) for own in lineup]) for lineup in ranked
    ]
    differ = found.friedman is not None and found.friedman.p < LEVEL
    duels = []
    for place, (first, second) in enumerate(itertools.combinations(range(len(found.configurations)), 2)):
        ahead = table[:, second] - table[:, first]
        reliable = np.array([own[place].significant * np.sign(own[place].a12 - 0.5) for own in tested])
        duel = Duel(
            first=found.configurations[first].label,
            second=found.configurations[second].label,
            wins=int(np.sum(ahead > 0)),
            ties=int(np.sum(ahead == 0)),
            losses=int(np.sum(ahead < 0)),
            reliable_wins=int(np.sum((ahead > 0) & (reliable > 0))),
            reliable_losses=int(np.sum((ahead < 0) & (reliable < 0))),
            significant=differ and bool(abs(ahead.mean()) >= (found.critical_difference or 0)),
        )
        duels.append(duel)
    return duels


def _references(labels: Sequence[str], ranked: Sequence[tuple[Row, Lineup]]) -> list[Reference]:
    tables = [pmlb.TABLES[row.table] for row, _ in ranked if row.published]
    lineups = [lineup for row, lineup in ranked if row.published]
    if not tables:
        return []
    series = {"test_r2": "test_r2", "size": "best_length", "seconds": "cpu_seconds"}
    ours = [
        Reference(
            label=label,
            published=False,
            **{k: _median_of_medians(lineups, column, s) for k, s in series.items()},
        )
        for column, label in enumerate(labels)
    ]
    return ours + [
        Reference(
            label=method, published=True, **{key: _median(t[key][column] for t in tables) for key in series}
        )
        for column, method in enumerate(pmlb.METHODS)
    ]


def _sentence(found: Ranks) -> str:
    measure = measures.in_sentence(found.measure)
    if not found.ranked_problems:
        return f"No problem has a value of {measure} from every configuration."
    if len(found.configurations) < 2:
        return "There is one configuration, so nothing to rank it against."
    if found.friedman is None or found.critical_difference is None:
        return "Only one problem can be ranked, and a test across problems takes at least two."
    opening = f"Over {counted(found.ranked_problems, 'problem')},"
    p = "p < 0.001" if found.friedman.p < 0.001 else f"p = {found.friedman.p:.3f}"
    if found.friedman.p >= LEVEL:
        return (
            f"{opening} the configurations show no reliable difference in {measure} (Friedman's test, {p})."
            " That does not show that they are equal: more problems can reveal a smaller difference."
        )
    (best, leader), *others = sorted((each.mean_rank or 0, each.label) for each in found.configurations)
    beaten = [label for rank, label in others if rank - best >= found.critical_difference]
    rest = [label for _, label in others if label not in beaten]
    shared = " shares" if others[0][0] == best else " has"
    words = (
        f"{opening} “{leader}”{shared} the best mean rank in {measure}, {best:.2f} (Friedman's test, {p})."
    )
    if not beaten:
        return f"{words} It is not reliably ahead of any other."
    return f"{words} It is reliably ahead of {listed(beaten)}" + (
        f", but not of {listed(rest)}." if rest else "."
    )


def _cautions(
    found: Ranks, problems: Sequence[Judged], absent: Sequence[str], reason: str | None
) -> list[str]:
    runs = [run for judged in problems for group in judged.groups for run in group.runs]
    outcomes = [outcome for judged in problems for own in judged.outcomes for outcome in own]
    unfinished = sum(run.state in UNFINISHED for run in runs)
    short = sum(run.state not in UNFINISHED and not o.counted for run, o in zip(runs, outcomes, strict=True))
    undefined = int(np.isinf(scores_of(outcomes, found.metric)).sum())
    unranked = [row.problem for row in found.problems if all(cell.rank is None for cell in row.cells)]
    cause = reason or "not every configuration has a value there."
    cautions = {
        f"Provisional: {unfinished:,} of {counted(len(runs), 'run')} have yet to end.": unfinished,
        f"Not ranked, on {listed(unranked)}: {cause}": found.ranked_problems and unranked,
        f"Not ranked: {cause}": not found.ranked_problems and reason,
        f"Left out, with values on too few of the problems: {listed(absent)}.": absent,
        f"Left out: {counted(short, 'run')} with no measurement at the budget.": short,
        f"Ranked last: {counted(undefined, 'run')} whose value is undefined.": undefined,
        f"With {found.ranked_problems} problems, p is approximate and only large differences can show.": (
            found.friedman and found.ranked_problems < ADVISED_PROBLEMS
        ),
    }
    return [words for words, applies in cautions.items() if applies]
