"""Explaining a stored run, and counting the findings over an experiment's configurations."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.population.snapshots import subtree_history
from evoscope.base import pool
from evoscope.base.wording import counted
from evoscope.runs.profile import profile_of
from evoscope.runs.recent import Recent, stage
from evoscope.storage import blobs, series, snapshots
from evoscope.storage.models import UNFINISHED, Experiment, Run, State
from evoscope_engine.insight.explain import SERIES_READ, Explanation, Verdict, explain, with_takeovers
from evoscope_engine.insight.period import Circumstances
from evoscope_engine.problems.problem import Problem

# Bounds on what one answer about an experiment reads. Every configuration has at least one run read.
MAX_RUNS = 1000
MAX_GENERATIONS = 2_000_000

Counted = Literal["collapse", "stall", "bloat", "overfitting", "solved"]
_VERBS: dict[Counted, str] = {
    "collapse": "Diversity collapsed",
    "stall": "Quality stalled",
    "bloat": "Trees grew without gain",
    "overfitting": "Test quality fell",
    "solved": "Solved",
}

_variances, _explanations = Recent(256), Recent(2 * MAX_RUNS)


class Tally(BaseModel):
    kind: Counted
    runs: int = Field(description="The runs in which it was found, and lasted.")
    judged: int = Field(description="The runs in which the rule could be applied.")
    median_generation: float | None
    text: str


class ConfigurationFindings(BaseModel):
    configuration_id: int
    label: str
    runs: int
    finished: int
    read: int = Field(description="The finished runs that were read: all, or the first of very many.")
    verdicts: dict[Verdict, int]
    tallies: list[Tally]


def _target_variances(stored: bytes) -> list[float]:
    problem = Problem.from_bytes(stored)
    targets = [problem.y, *(change.y for change in problem.changes)]
    return [float(y[: problem.train_rows].var()) for y in targets]


def circumstances(session: Session, run: Run) -> Circumstances:
    profile, digest = profile_of(run.configuration), run.problem_digest
    variances = []
    if profile.objective == "mse":
        variances = _variances.get(digest, lambda: pool.run(_target_variances, blobs.load(session, digest)))
    exhausted = "selection pressure" in (run.stop_reason or "").lower()
    return Circumstances.of(
        profile, variances=variances, unfinished=run.state in UNFINISHED, exhausted=exhausted
    )


def in_brief(session: Session, run: Run) -> list[Explanation]:
    """One explanation for each target that the run has reached, from its series alone.

    It is cheap enough for every refresh of a live page. Sentences and marks both come from here.
    """

    def compute() -> list[Explanation]:
        columns = series.read_many(session, [run.id], names=SERIES_READ).get(run.id)
        return explain(columns, circumstances(session, run)) if columns else []

    return _explanations.get(stage(run), compute)


def in_full(session: Session, run: Run) -> list[Explanation]:
    """With what the snapshots show."""
    brief = in_brief(session, run)
    return (
        with_takeovers(brief, subtree_history(session, run))
        if snapshots.generations(session, run.id)
        else brief
    )


def by_group(
    session: Session, experiment: Experiment, groups: Sequence[Group]
) -> list[ConfigurationFindings]:
    """Finished runs only, each on its last target: a run cut short would pass for one that never stalled."""
    return [_summarise(session, group, len(experiment.configurations)) for group in groups]


def _summarise(session: Session, group: Group, configurations: int) -> ConfigurationFindings:
    finished = [run for run in group.runs if run.state == State.FINISHED]
    longest = 1 + max((run.generation or 0 for run in finished), default=0)
    most = max(1, min(MAX_RUNS, MAX_GENERATIONS // longest) // configurations)
    read = [explained[-1] for run in finished[:most] if (explained := in_brief(session, run))]
    return ConfigurationFindings(
        configuration_id=group.configuration.id,
        label=group.label,
        runs=len(group.runs),
        finished=len(finished),
        read=len(read),
        verdicts=Counter(each.verdict for each in read),
        tallies=[_tally(kind, read) for kind in _VERBS],
    )


def _tally(kind: Counted, explanations: Sequence[Explanation]) -> Tally:
    findings = [finding for each in explanations for finding in each.findings if finding.kind == kind]
    onsets = [finding.generation or 0 for finding in findings if finding.status == "found"]
    judged = len(explanations) - sum(finding.status == "unknown" for finding in findings)
    median = statistics.median(onsets) if onsets else None
    text = f"{_VERBS[kind]} in {len(onsets):,} of {counted(judged, 'run')}"
    text += "." if median is None else f", median generation {median:,.10g}."
    return Tally(kind=kind, runs=len(onsets), judged=judged, median_generation=median, text=text)
