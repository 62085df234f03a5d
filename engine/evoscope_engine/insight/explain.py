"""Explaining a run in plain sentences: one verdict for each of its targets, and the findings behind it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from evoscope_engine.insight import rules
from evoscope_engine.insight.diversity import collapse
from evoscope_engine.insight.finding import Finding
from evoscope_engine.insight.period import SOLVED_R2, Circumstances, Period, periods_of
from evoscope_engine.insight.subtrees import SubtreeHistory
from evoscope_engine.kernels.compiler import Floats

Verdict = Literal["solved", "premature", "stalled", "improving", "undecided"]

SERIES_READ = (
    *("best_quality", "best_error", "test_r2", "mean_length", "best_length"),
    *("genotypic_similarity", "shape_similarity", "phenotypic_similarity", "target_changed"),
    *("founders", "common_ancestor"),
)


@dataclass(frozen=True)
class Explanation:
    """Of the generations `first` to `last`, which share a target. A provisional one may still change."""

    first: int
    last: int
    provisional: bool
    verdict: Verdict
    summary: str
    findings: list[Finding]


def explain(
    series: Mapping[str, Floats], circumstances: Circumstances, subtrees: SubtreeHistory | None = None
) -> list[Explanation]:
    """`series` has every generation. Without `subtrees`, nothing is said of takeovers."""
    explanations = [_explain(period) for period in periods_of(series, circumstances)]
    return with_takeovers(explanations, subtrees) if subtrees else explanations


def with_takeovers(explanations: Sequence[Explanation], subtrees: SubtreeHistory) -> list[Explanation]:
    """Add what the snapshots show. Those of a run that goes on may be later than its explanation."""
    extended = []
    for each in explanations:
        diversity, progress, *others = each.findings
        takeover = rules.takeover(subtrees, each.first, math.inf if each.provisional else each.last)
        if takeover.status == "found" and diversity.status in ("absent", "passed"):
            takeover = replace(takeover, text=f"{takeover.text} The trees still differ in their other parts.")
        extended.append(replace(each, findings=[diversity, progress, takeover, *others]))
    return extended


def _explain(period: Period) -> Explanation:
    diversity, progress = collapse(period), rules.progress(period)
    provisional = period.is_last and period.circumstances.unfinished
    return Explanation(
        period.generation(0),
        period.generation(-1),
        provisional,
        *_verdict(period, diversity, progress, provisional),
        [
            diversity,
            progress,
            rules.bloat(period),
            rules.overfitting(period),
            *filter(None, [rules.ancestor(period, diversity.status == "absent")]),
        ],
    )


def _verdict(period: Period, diversity: Finding, progress: Finding, provisional: bool) -> tuple[Verdict, str]:
    """It says nothing that the findings do not, so that the two cannot disagree."""
    if progress.status == "unknown":
        return "undecided", f"{progress.title}. {progress.text}"
    quality, collapsed = period.quality_text(-1), diversity.status == "found"
    if progress.kind == "solved":
        what = (
            "fitted its training rows" if period.error[-1] <= 1 - SOLVED_R2 else "reached its target quality"
        )
        harmless = " That the population grew alike did no harm." if collapsed else ""
        return "solved", f"The search {what}, with {quality}.{harmless}"
    if progress.status == "absent":
        state = "is still improving" if provisional else "was still improving"
        return "improving", f"Quality {state}, with {quality} by generation {period.generation(-1):,}."
    stop = "too few children could beat their parents" if period.exhausted else "quality stalled"
    stall = period.generation(min(period.level_from + period.patience, len(period) - 1))
    if collapsed and (diversity.generation or 0) <= stall:
        return "premature", (
            f"The population lost its diversity, and {stop} at {quality}. Unless the data allow no better"
            " fit, it converged too early: try weaker selection, a larger population or more mutation."
        )
    why = "" if diversity.status == "unknown" else ", although the population is diverse"
    why = ", long before the population lost its diversity" if collapsed else why
    return "stalled", f"{stop.capitalize()} at {quality}{why}."
