"""Judging the findings. Like the claims, these rules were fixed before the study was first run."""

import math
from typing import Literal

from evoscope.storage.models import Json
from evoscope.studies.intervals import Measured, mean_of
from evoscope.studies.similarity.findings import FINDINGS, Claim
from evoscope.studies.similarity.runs import Histories

Verdict = Literal["holds", "does not hold", "inconclusive"]
# A finding is as good as its worst claim.
WORST_FIRST: tuple[Verdict, ...] = ("does not hold", "inconclusive", "holds")


def verdict_of(measured: Measured, above: float, below: float) -> Verdict:
    if above < measured["low"] and measured["high"] < below:
        return "holds"
    if measured["high"] <= above or measured["low"] >= below:
        return "does not hold"
    return "inconclusive"


def judge_claim(claim: Claim, histories: Histories) -> Json:
    groups = [histories.get(key, {}) for key in claim.runs]
    seeds = sorted(set.intersection(*map(set, groups)))
    values = [claim.statistic(*(group[seed] for group in groups)) for seed in seeds]
    measured = mean_of(values)
    return {
        "claim": claim.text,
        **measured,
        "above": claim.above if math.isfinite(claim.above) else None,
        "below": claim.below if math.isfinite(claim.below) else None,
        "verdict": verdict_of(measured, claim.above, claim.below),
        "n": sum(map(math.isfinite, values)),
        "seeds": seeds,
        "values": values,
    }


def judge_findings(histories: Histories) -> list[Json]:
    """A finding shows the value and interval of the first claim that has its verdict."""
    judged = []
    for number, finding in enumerate(FINDINGS, start=1):
        claims = [judge_claim(claim, histories) for claim in finding.claims]
        deciding = min(claims, key=lambda claim: (WORST_FIRST.index(claim["verdict"]), not claim["n"]))
        shown = {key: value for key, value in deciding.items() if key not in ("seeds", "values")}
        judged.append({"number": number, "finding": finding.text, **shown, "claims": claims})
    return judged
