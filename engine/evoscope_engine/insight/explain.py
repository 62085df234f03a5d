"""Explaining a run in plain sentences: one verdict for each of its targets, and the findings behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from evoscope_engine.insight import rules
from evoscope_engine.insight.period import Circumstances, Period, periods_of
from evoscope_engine.insight.rules import Finding
from evoscope_engine.insight.subtrees import SubtreeHistory
from evoscope_engine.kernels.compiler import Floats

Verdict = Literal["solved", "premature", "stalled", "improving", "undecided"]

SERIES_READ = (
    *("best_quality", "best_error", "test_r2", "mean_length", "best_length"),
    *("genotypic_similarity", "phenotypic_similarity", "target_changed"),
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
    return [_explain(period, subtrees) for period in periods_of(series, circumstances)]


def _explain(period: Period, subtrees: SubtreeHistory | None) -> Explanation:
    diversity, progress = rules.collapse(period), rules.progress(period)
    takeover = [rules.takeover(period, subtrees)] if subtrees else []
    provisional = period.is_last and period.circumstances.unfinished
    return Explanation(
        period.generation(0),
        period.generation(-1),
        provisional,
        *_verdict(period, diversity, progress, provisional),
        [diversity, progress, *takeover, rules.bloat(period), rules.overfitting(period)],
    )


def _verdict(period: Period, diversity: Finding, progress: Finding, provisional: bool) -> tuple[Verdict, str]:
    quality, collapsed = period.quality_text(-1), diversity.status == "found"
    if progress.kind == "solved":
        harmless = " That the population grew alike did no harm." if collapsed else ""
        return "solved", f"The search fitted its training rows, with {quality}.{harmless}"
    exhausted = period.is_last and period.circumstances.exhausted
    if progress.status == "found" or exhausted:
        stop = (
            f"{'no more children could beat their parents' if exhausted else 'quality stalled'} at {quality}"
        )
        stall = progress.generation if progress.generation is not None else period.generation(-1)
        if collapsed and (diversity.generation or 0) <= stall + period.patience:
            return "premature", (
                f"The population lost its diversity, and {stop}. Unless the data allow no better fit,"
                " it converged too early: try weaker selection, a larger population or more mutation."
            )
        why = "" if diversity.status == "unknown" else ", although the population is diverse"
        why = ", long before the population lost its diversity" if collapsed else why
        return "stalled", f"{stop[0].upper()}{stop[1:]}{why}."
    if progress.status == "unknown":
        return "undecided", f"There is too little to judge{' so far' if provisional else ''}. {progress.text}"
    state = "is still improving" if provisional else "was still improving near the end"
    return "improving", f"Quality {state}, and stands at {quality}."
