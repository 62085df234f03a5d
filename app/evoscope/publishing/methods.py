"""A methods section, written from what the runs really were. The tables can be rebuilt from it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from evoscope import __version__
from evoscope.analysis.comparison.across import Ranks
from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.comparison.measures import in_sentence, objectives, target_changes
from evoscope.analysis.comparison.outcomes import DIGITS, SOLVED
from evoscope.analysis.comparison.sections import Section
from evoscope.analysis.comparison.view import View
from evoscope.base.wording import counted, in_series, number
from evoscope.publishing.problem_text import problem_text
from evoscope.publishing.rerun import engine_versions
from evoscope.storage.models import State
from evoscope_engine.profile import Profile

MAX_INLINE_PROBLEMS = 4
MAX_NAMED_RUNS = 20
_NO_EFFECT_ON_RESULTS = {"snapshot_every", "similarity_every"}
_WORDS = {"r2": "squared correlation with the target", "mse": "mean squared error", "ptc2": "PTC2"}
_QUALITIES = {"r2": "its squared correlation with the target", "mse": "minus its mean squared error"}


def methods_text(sections: Sequence[Section], ranks: Sequence[Ranks], view: View) -> str:
    groups = [group for section in sections for group in section.groups]
    versions = engine_versions(groups)
    engine = f" (engine {in_series(versions)})" if versions else ""
    problems = [problem_text(s.summary.problem, s.groups[0].configuration.problem) for s in sections]
    inline = len(sections) <= MAX_INLINE_PROBLEMS
    verb = "ran" if all(group.profile.resumable for group in groups) else "recorded"
    opening = f"We {verb} symbolic regression with Evoscope {__version__}{engine} on "
    paragraphs = [
        opening + (f"{in_series(problems)}." if inline else f"the {len(sections)} problems listed below."),
        *_algorithms(groups),
        " ".join(_runs(groups)),
        " ".join(_outcomes(sections, view)),
        " ".join(_tests(sections, ranks)),
    ]
    if not inline:
        paragraphs += [
            f"{words}: a budget of {section.budget}, and a target of {_target(section)}."
            for words, section in zip(problems, sections, strict=True)
        ]
    return "\n\n".join(paragraphs)


def _algorithms(groups: Sequence[Group]) -> Iterator[str]:
    by_title: dict[str, dict[str, Profile]] = defaultdict(dict)
    for group in groups:
        by_title[group.profile.title][group.algorithm] = group.profile
    for title, variants in by_title.items():
        profiles = list(variants.values())
        sentences = [
            *dict.fromkeys(each.method for each in profiles),
            *_settings(title, variants),
            *_components(profiles),
        ]
        yield " ".join(filter(None, sentences))


def _settings(title: str, variants: dict[str, Profile]) -> Iterator[str]:
    """What the variants share, and then what each has of its own."""
    titles = {each.name: in_sentence(each.title) for own in variants.values() for each in own.settings}
    values = {
        label: {
            each.name: _value(each.value) for each in own.settings if each.name not in _NO_EFFECT_ON_RESULTS
        }
        for label, own in variants.items()
    }
    options = {name: list(dict.fromkeys(own.get(name) for own in values.values())) for name in titles}
    differing = [name for name, own in options.items() if len(own) > 1]
    if len(differing) == 1 and not any(own.label for own in variants.values()):
        differing = []
    unset = {each.name for own in variants.values() for each in own.settings if each.default in (None, [])}
    shared = [
        f"{titles[name]} {in_series([value or 'none' for value in own], 'or')}"
        for name, own in options.items()
        if name not in differing and own != [None] and not (own == ["none"] and name in unset)
    ]
    called = f" (called “{label}”)" if len(variants) == 1 and (label := next(iter(variants))) != title else ""
    if shared:
        yield f"Settings of {title}{called}: {'; '.join(shared)}."
    for label, own in values.items() if differing else ():
        phrases = [f"{titles[name]} {own[name]}" for name in differing if name in own]
        yield f"“{label}” had {in_series(phrases)}."


def _components(profiles: Sequence[Profile]) -> Iterator[str]:
    """Those that a name alone does not explain: plug-ins, and ones with settings of their own."""
    components = {
        (c.role, c.name): c for profile in profiles for c in profile.components if c.plugin or c.settings
    }
    for each in components.values():
        about = f": {each.description.rstrip('.')}" if each.description else ""
        origin = f" came from the plug-in {each.plugin}" if each.plugin else ""
        yield f"The {each.role} {each.name}{origin}{about}."
    for name, digest in dict.fromkeys((each.name, each.hash) for own in profiles for each in own.plugins):
        yield f"The source of the plug-in {name} had the SHA-256 {digest}."


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"{{{', '.join(map(_value, value))}}}" if value else "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return number(value, DIGITS)
    return "none" if value is None else _WORDS.get(str(value), str(value))


def seeds_text(seeds: Sequence[int]) -> str:
    """Sorted seeds, with long stretches as ranges."""
    words = []
    for _, places in itertools.groupby(enumerate(seeds), lambda pair: pair[1] - pair[0]):
        stretch = [str(seed) for _, seed in places]
        words += [f"{stretch[0]} to {stretch[-1]}"] if len(stretch) > 3 else stretch
    return in_series(words)


def _runs(groups: Sequence[Group]) -> Iterator[str]:
    runs = [run for group in groups for run in group.runs]
    seeds = sorted({run.seed for run in runs})
    subject = "It" if len(groups) == 1 else f"Each of the {len(groups):,} configurations"
    several = len({group.problem for group in groups}) > 1

    def named(group: Group) -> str:
        return f"“{group.algorithm}”" + f" on {group.problem}" * several

    lacking = [
        f"{named(group)} lacks seed{'s' * (len(absent) > 1)} {seeds_text(absent)}"
        for group in groups
        if (absent := sorted(set(seeds) - {run.seed for run in group.runs}))
    ]
    but = f", except that {_some(lacking)}" if lacking else ""
    yield f"{subject} was run with {counted(len(seeds), 'seed')} ({seeds_text(seeds)}){but}."
    if forks := sorted({f"{run.fork_generation:,}" for run in runs if run.fork_generation is not None}):
        yield f"These settings held from generation {in_series(forks)}, where it was forked from another run."
    unfinished = [
        f"seed {run.seed} of {named(group)} ({run.state}, "
        + ("before its first generation)" if run.generation is None else f"at generation {run.generation:,})")
        for group in groups
        for run in group.runs
        if run.state != State.FINISHED
    ]
    if unfinished:
        yield f"Of the {counted(len(runs), 'run')}, {len(unfinished):,} did not finish: {_some(unfinished)}."


def _some(phrases: Sequence[str]) -> str:
    rest = [f"{len(phrases) - MAX_NAMED_RUNS:,} more, as runs.csv shows"] * (len(phrases) > MAX_NAMED_RUNS)
    return in_series([*phrases[:MAX_NAMED_RUNS], *rest])


def _target(section: Section) -> str:
    return number(section.summary.target, DIGITS)


def _outcomes(sections: Sequence[Section], view: View) -> Iterator[str]:
    def by_problem(phrase: Callable[[Section], str], otherwise: str) -> str:
        if len(set(map(phrase, sections))) == 1:
            return phrase(sections[0])
        if len(sections) > MAX_INLINE_PROBLEMS:
            return otherwise
        return in_series([f"{phrase(section)} on {section.summary.problem}" for section in sections])

    groups = [group for section in sections for group in section.groups]
    outcomes = [run for section in sections for group in section.summary.groups for run in group.runs]
    qualities = [words for name, words in _QUALITIES.items() if name in objectives(groups)]
    if qualities:
        yield f"A tree's quality is {in_series(qualities, 'or')}, on the training rows."
    yield (
        f"We report {sections[0].measure} at a budget of"
        f" {by_problem(lambda s: s.budget, 'the size listed below')}, taken from each run's last"
        " generation within the budget; a run that had converged or reached its target quality earlier"
        " kept its last value."
    )
    if any(not run.counted for run in outcomes):
        yield (
            "Runs that stopped short of the budget for another reason, or had no generation within it,"
            " were left out."
        )
    if any(math.isinf(score) for run in outcomes for score in run.scores.values()):
        yield (
            "A run whose value is undefined, as when its model has a pole among the test rows, ranks last in"
            " medians, quartiles and tests; a mean over such a run is not given."
        )
    success = (
        "A run counts as a success if its best quality reached"
        f" {by_problem(_target, 'the target listed below')}"
    )
    if target_changes(groups):
        yield (
            f"{success} on the target that was in force at the budget, in any generation from the"
            " last change of target up to the budget; what it reached on earlier targets does not count."
        )
    else:
        yield f"{success} in any generation within the budget."
    given = view.target is not None or all(
        any(g.profile.limits.target_quality is not None for g in s.groups) for s in sections
    )
    if not given and any(section.summary.target != SOLVED for section in sections):
        yield (
            f"Where no run had reached {SOLVED} at the budget, that threshold was set after the"
            " runs: the median of their best qualities there, rounded down to two digits."
        )
    if any(run.recovered is not None for run in outcomes):
        yield (
            "A finished run recovered the law if its final model, with its non-integer numbers refitted to"
            " noise-free rows from 30% wider ranges, was exact to 1e-7 and none of those numbers vanished."
        )


def _tests(sections: Sequence[Section], ranks: Sequence[Ranks]) -> Iterator[str]:
    yield (
        "Quartiles are interpolated linearly, and standard deviations divide by n − 1. The 95% intervals are"
        " Student's for means, from order statistics for medians, and Clopper–Pearson's for rates."
    )
    tested = any(section.summary.tests.kruskal_p is not None for section in sections)
    if tested or ranks:
        yield (
            f"Values were rounded to {DIGITS} significant digits before they were ranked, so that"
            " rounding errors tie."
        )
    if tested:
        yield "Configurations on the same problem were compared with the Kruskal–Wallis test."
    if any(section.summary.tests.pairs for section in sections):
        yield (
            "Pairs were compared with two-sided Mann–Whitney U tests at the 5% level, with Holm's correction"
            " within each problem, and Vargha and Delaney's A12 as effect size. The p-values are exact for"
            " samples without ties of up to 50 runs each, and otherwise from the normal approximation with"
            " corrections for ties and continuity; samples too small for an exact test to be"
            " significant are not called different."
        )
    if any(section.summary.test_rows for section in sections) and tested:
        yield "The same tests were applied to R² on the test rows."
    if ranks and ranks[0].friedman:
        yield (
            f"On each of the {ranks[0].ranked_problems:,} problems where all had a value, the"
            " configurations were ranked by their medians, ties sharing their mean rank. Mean ranks were"
            " compared with Friedman's test (χ², corrected for ties) and then Nemenyi's critical"
            " difference at the 5% level (Demšar 2006). Wins, ties and losses count problems by"
            " their medians."
        )
