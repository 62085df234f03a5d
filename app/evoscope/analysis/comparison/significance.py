"""Tests between the configurations on one problem, and what they show in plain words."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from evoscope.analysis.comparison import measures
from evoscope.analysis.comparison.outcomes import DIGITS, Judged, Terms, rounded, scores_of
from evoscope.analysis.comparison.view import UNITS
from evoscope.base.wording import counted, in_series, number, score
from evoscope.storage.models import UNFINISHED
from evoscope_engine.statistics import ranks
from evoscope_engine.statistics.location import Numbers

MAX_PAIRED = 24
MAX_NAMED = 3
ADVISED_SEEDS = 10


class Pair(BaseModel):
    first: str
    second: str
    u: float
    p: float
    p_holm: float
    a12: float = Field(description="The chance that a run of `first` has the higher value; ties count half.")
    effect: str
    significant: bool


class Tests(BaseModel):
    sentence: str
    cautions: list[str] = []
    too_few_seeds: bool = False
    kruskal_h: float | None = None
    kruskal_p: float | None = None
    pairs: list[Pair] = []


def budget_phrase(terms: Terms) -> str:
    return f"{number(terms.budget, DIGITS)} {UNITS[terms.budget_in]}"


def tests_between(judged: Judged, metric: str) -> Tests:
    groups, terms, outcomes = judged
    measure = measures.in_sentence(measures.measure_of(groups, metric).title)
    everyone = {g.label: rounded(scores_of(own, metric)) for g, own in zip(groups, outcomes, strict=True)}
    samples = {label: values for label, values in everyone.items() if len(values) > 1}
    cautions = _cautions(judged, metric, measure)
    if not any(map(len, everyone.values())):
        return Tests(sentence=f"No run has a value of {measure} at this budget.", cautions=cautions)
    if len(groups) == 1:
        sentence = "There is one configuration on this problem, so nothing to test it against."
        return Tests(sentence=sentence, cautions=cautions)
    if reason := obstacle(judged, metric):
        return Tests(sentence=f"Not tested: {reason}", cautions=cautions)
    if len(samples) < 2:
        sentence = "Too few seeds for a test: it takes two configurations with several runs each."
        return Tests(sentence=sentence, cautions=cautions, too_few_seeds=True)
    if untested := [label for label in everyone if label not in samples]:
        cautions.append(f"Not tested, with fewer than two values: {listed(untested)}.")

    labels, values = list(samples), list(samples.values())
    h, p = ranks.kruskal_wallis(values)
    tests = Tests(sentence="", cautions=cautions, kruskal_h=h, kruskal_p=p)
    if len(samples) > MAX_PAIRED:
        verdict = "differ" if p < ranks.LEVEL else "show no reliable difference"
        tests.sentence = (
            f"At {budget_phrase(terms)}, the {len(samples)} configurations {verdict} in"
            f" {measure}. Choose at most {MAX_PAIRED} to test them in pairs."
        )
        return tests
    tests.pairs = [
        Pair(
            **pair._asdict() | {"first": labels[pair.first], "second": labels[pair.second]},
            effect=ranks.effect_size(pair.a12),
        )
        for pair in ranks.pair_tests(values)
    ]
    sizes = [len(each) for each in values]
    tests.too_few_seeds = not ranks.can_differ(sizes)
    if tests.too_few_seeds:
        needed = ranks.seeds_needed(len(sizes))
        tests.sentence = (
            f"Too few seeds: with {'up to ' if min(sizes) < max(sizes) else ''}{max(sizes)} runs each, no"
            f" difference between {len(sizes)} configurations can be significant, however large. That takes"
            f" at least {needed}, and {max(20, 2 * needed)} are advisable."
        )
    else:
        tests.sentence = _finding(
            samples, tests.pairs, terms, measure, measures.lower_is_better(groups, metric)
        )
        if min(sizes) < ADVISED_SEEDS:
            tests.cautions.append(f"With as few as {min(sizes)} seeds, only large differences can show.")
    return tests


def obstacle(judged: Judged, metric: str) -> str | None:
    """Why these runs' values cannot be set side by side."""
    if metric.endswith("_quality") and len(measures.objectives(judged.groups)) > 1:
        return "quality is R² in some of these runs and −MSE in others. Compare test R² instead."
    if (
        len(
            {
                g.profile.title
                for g in judged.groups
                if metric in g.profile.measures and not g.profile.resumable
            }
        )
        > 1
    ):
        return "each engine has a fitness of its own. Compare best quality instead."
    if len({o.changes_passed for own in judged.outcomes for o in own if o.counted}) > 1:
        return "at this budget the runs are on different targets. Count the budget in generations."
    return None


def _cautions(judged: Judged, metric: str, measure: str) -> list[str]:
    groups, unit = judged.groups, judged.terms.budget_in
    outcomes = [outcome for own in judged.outcomes for outcome in own]
    unfinished = {run.id for group in groups for run in group.runs if run.state in UNFINISHED}
    waiting = sum(not outcome.counted and outcome.run_id in unfinished for outcome in outcomes)
    scores = scores_of(outcomes, metric)
    short, undefined = len(outcomes) - len(scores) - waiting, int(np.isinf(scores).sum())
    unequal = {"generation": measures.generations_differ, "evaluations": measures.evaluations_differ}.get(
        unit
    )
    cautions = {
        f"Provisional: waiting for {waiting:,} of {counted(len(outcomes), 'run')}.": waiting,
        f"Left out: {counted(short, 'run')} with no measurement at this budget.": short,
        f"Ranked last: {counted(undefined, 'run')} whose {measure} is undefined.": undefined,
        f"Equal {UNITS[unit]} are not equal effort for these configurations.": unequal and unequal(groups),
    }
    return [words for words, applies in cautions.items() if applies]


def _finding(
    samples: dict[str, Numbers], pairs: Sequence[Pair], terms: Terms, measure: str, lower: bool
) -> str:
    opening = f"At {budget_phrase(terms)},"
    if not any(pair.significant for pair in pairs):
        return (
            f"{opening} no two configurations differ reliably in {measure}. That does not show that they are"
            " equal: more seeds can reveal a smaller difference."
        )
    # For each configuration and rival: how often its run is ahead, and whether that is significant.
    duels: dict[str, dict[str, tuple[float, bool]]] = {label: {} for label in samples}
    for pair in pairs:
        ahead = 1 - pair.a12 if lower else pair.a12
        duels[pair.first][pair.second] = ahead, pair.significant
        duels[pair.second][pair.first] = 1 - ahead, pair.significant
    leader = max(duels, key=lambda label: sum(ahead for ahead, _ in duels[label].values()))
    beaten = [rival for rival, (ahead, significant) in duels[leader].items() if significant and ahead > 0.5]
    rest = [rival for rival in duels[leader] if rival not in beaten]
    rank, side = ("lowest", "below") if lower else ("highest", "above")
    median = float(np.median(samples[leader]))
    middle = f"a median of {score(median)}" if np.isfinite(median) else "an undefined median"
    words = f"{opening} “{leader}” ranks {rank} in {measure}, with {middle}."
    if not beaten:
        return f"{words} It is not reliably {side} any other, though some of the others differ."
    words += f" It is reliably {side} {listed(beaten)}"
    return f"{words}, but not {side} {listed(rest)}." if rest else f"{words}."


def listed(labels: Sequence[str]) -> str:
    named = [f"“{label}”" for label in labels]
    if len(named) > MAX_NAMED:
        named[MAX_NAMED - 1 :] = [f"{len(named) - MAX_NAMED + 1} others"]
    return in_series(named)
