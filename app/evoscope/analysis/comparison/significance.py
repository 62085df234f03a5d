"""Tests between the configurations on one problem, and what they show in plain words."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from evoscope.analysis.comparison.groups import Group, generations_differ, objectives
from evoscope.analysis.comparison.outcomes import Outcome, Terms
from evoscope.analysis.comparison.view import UNITS
from evoscope.base.wording import counted, in_series, number, score
from evoscope.storage.models import UNFINISHED
from evoscope_engine.measures import MEASURES
from evoscope_engine.statistics import ranks
from evoscope_engine.statistics.location import Numbers

MAX_PAIRED = 24
MAX_NAMED = 3
ADVISED_SEEDS = 10
# Runs that all solve a problem differ in their rounding errors, which must rank as ties.
DIGITS = 12
LOWER_IS_BETTER = {"best_error"}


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
    return f"{number(terms.budget)} {UNITS[terms.budget_in]}"


def measure_phrase(metric: str) -> str:
    title = MEASURES[metric].title
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def tests_between(groups: Sequence[Group], outcomes: Sequence[Sequence[Outcome]], terms: Terms) -> Tests:
    everyone = {
        group.label: np.array([float(f"{o.value:.{DIGITS}g}") for o in own if o.value is not None])
        for group, own in zip(groups, outcomes, strict=True)
    }
    samples = {label: values for label, values in everyone.items() if len(values) > 1}
    flat = [outcome for own in outcomes for outcome in own]
    cautions = _cautions(groups, flat, terms)
    if obstacle := _obstacle(groups, flat, terms):
        return Tests(sentence=obstacle, cautions=cautions)
    if len(samples) < 2:
        sentence = "Too few seeds for a test: it takes two configurations with several runs each."
        return Tests(sentence=sentence, cautions=cautions, too_few_seeds=True)
    if untested := [label for label in everyone if label not in samples]:
        cautions.append(f"Not tested, with fewer than two values: {_listed(untested)}.")

    labels, values = list(samples), list(samples.values())
    h, p = ranks.kruskal_wallis(values)
    tests = Tests(sentence="", cautions=cautions, kruskal_h=h, kruskal_p=p)
    if len(samples) > MAX_PAIRED:
        verdict = "differ" if p < ranks.LEVEL else "show no reliable difference"
        tests.sentence = (
            f"At {budget_phrase(terms)}, the {len(samples)} configurations {verdict} in"
            f" {measure_phrase(terms.metric)}. Choose at most {MAX_PAIRED} to test them in pairs."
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
        tests.sentence = _finding(samples, tests.pairs, terms)
        if min(sizes) < ADVISED_SEEDS:
            tests.cautions.append(f"With as few as {min(sizes)} seeds, only large differences can show.")
    return tests


def _obstacle(groups: Sequence[Group], outcomes: Sequence[Outcome], terms: Terms) -> str | None:
    if all(outcome.value is None for outcome in outcomes):
        return f"No run has a value of {measure_phrase(terms.metric)} at this budget."
    if len(groups) == 1:
        return "There is one configuration on this problem, so nothing to test it against."
    if terms.metric.endswith("_quality") and len(objectives(groups)) > 1:
        return "Not tested: quality is R² in some of these runs and −MSE in others. Compare test R² instead."
    if len({outcome.changes_passed for outcome in outcomes if outcome.counted}) > 1:
        return (
            "Not tested: at this budget the runs are on different targets. Count the budget in generations."
        )
    return None


def _cautions(groups: Sequence[Group], outcomes: Sequence[Outcome], terms: Terms) -> list[str]:
    unfinished = {run.id for group in groups for run in group.runs if run.state in UNFINISHED}
    waiting = sum(not outcome.counted and outcome.run_id in unfinished for outcome in outcomes)
    short = sum(not outcome.counted for outcome in outcomes) - waiting
    undefined = sum(outcome.counted and outcome.value is None for outcome in outcomes)
    unequal = terms.budget_in == "generation" and generations_differ(groups)
    cautions = {
        f"Provisional: waiting for {waiting:,} of {counted(len(outcomes), 'run')}.": waiting,
        f"Left out: {counted(short, 'run')} with no measurement at this budget.": short,
        f"Left out: {counted(undefined, 'run')} whose value is undefined.": undefined,
        "Equal generations are not equal effort for these configurations.": unequal,
    }
    return [words for words, applies in cautions.items() if applies]


def _finding(samples: dict[str, Numbers], pairs: Sequence[Pair], terms: Terms) -> str:
    opening, measure = f"At {budget_phrase(terms)},", measure_phrase(terms.metric)
    if not any(pair.significant for pair in pairs):
        return (
            f"{opening} no two configurations differ reliably in {measure}. That does not show that they are"
            " equal: more seeds can reveal a smaller difference."
        )
    lower = terms.metric in LOWER_IS_BETTER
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
    median = score(float(np.median(samples[leader])))
    words = f"{opening} “{leader}” ranks {rank} in {measure}, with a median of {median}."
    if not beaten:
        return f"{words} It is not reliably {side} any other, though some of the others differ."
    words += f" It is reliably {side} {_listed(beaten)}"
    return f"{words}, but not {side} {_listed(rest)}." if rest else f"{words}."


def _listed(labels: Sequence[str]) -> str:
    named = [f"“{label}”" for label in labels]
    if len(named) > MAX_NAMED:
        named[MAX_NAMED - 1 :] = [f"{len(named) - MAX_NAMED + 1} others"]
    return in_series(named)
