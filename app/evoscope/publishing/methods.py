"""A methods paragraph, written from the settings that the runs really had."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from evoscope import __version__
from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.comparison.sections import Section
from evoscope.analysis.comparison.significance import DIGITS
from evoscope.base.wording import counted, in_series, number
from evoscope.storage.models import State
from evoscope_engine.algorithms import ALGORITHMS, Algorithm

# Named even at their defaults, since a reader expects them. So are an algorithm's own settings.
_ALWAYS = {"population_size", "elites", "generations", "selector", "crossover_rate", "mutation_rate"}
_ALWAYS |= {"functions", "max_length", "max_depth", "initialisation", "objective", "max_seconds"}
_NO_EFFECT_ON_RESULTS = {"kind", "snapshot_every", "similarity_every"}
_ONLY_WITH_SELECTOR = {"tournament_size": "tournament", "rank_pressure": "rank"}
_WORDS = {"r2": "squared correlation with the target", "mse": "mean squared error", "ptc2": "PTC2"}


def methods_paragraph(sections: Sequence[Section], engine_versions: Sequence[str]) -> str:
    groups = [group for section in sections for group in section.groups]
    by_kind = defaultdict(list)
    for group in groups:
        by_kind[group.configuration.algorithm["kind"]].append(group.configuration.algorithm)
    engine = f" (engine {in_series(engine_versions)})" if engine_versions else ""
    problems = [_problem(section.groups[0].configuration.problem) for section in sections]
    return " ".join(
        [
            f"We ran symbolic regression with Evoscope {__version__}{engine} on {in_series(problems)}.",
            *(_algorithm(ALGORITHMS[kind], settings) for kind, settings in by_kind.items()),
            "All other settings had that version's defaults.",
            *_runs(groups),
            *_analysis(sections),
        ]
    )


def _problem(problem: dict[str, Any]) -> str:
    facts = [counted(len(problem["inputs"]), "input"), counted(problem["train_rows"], "training row")]
    facts.append(counted(problem["test_rows"], "test row") if problem["test_rows"] else "no test rows")
    if "dataset" in problem:
        facts.insert(0, f"target {problem['target']}")
        if problem["test_rows"]:
            facts[-1] += " drawn at random" if problem["split"] == "random" else " from the end"
    if problem.get("noise"):
        facts.append(f"noise {problem['noise']:g}")
    if schedule := problem.get("schedule"):
        changes = [f"{step['generation']} ({step['response']})" for step in schedule]
        facts.append(f"a new target at generation {in_series(changes)}")
    return f"{problem['name']} ({', '.join(facts)})"


def _algorithm(algorithm: type[Algorithm], variants: Sequence[dict[str, Any]]) -> str:
    phrases = []
    for name, field in algorithm.model_fields.items():
        values = list(dict.fromkeys(_value(variant.get(name, field.default)) for variant in variants))
        selected = name in _ONLY_WITH_SELECTOR and any(
            v["selector"] == _ONLY_WITH_SELECTOR[name] for v in variants
        )
        expected = name in _ALWAYS or name not in Algorithm.model_fields or selected
        changed = values != [_value(field.default)]
        if name not in _NO_EFFECT_ON_RESULTS and (changed or (expected and values != ["none"])):
            title = field.title or name
            phrases.append(f"{title[0].lower()}{title[1:]} {in_series(values, 'or')}")
    return f"Settings of {algorithm.title}: {'; '.join(phrases)}."


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"{{{', '.join(map(_value, value))}}}" if value else "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return number(value, DIGITS)
    return "none" if value is None else _WORDS.get(str(value), str(value).replace("_", " "))


def _runs(groups: Sequence[Group]) -> list[str]:
    runs = [run for group in groups for run in group.runs]
    sizes = sorted({len(group.runs) for group in groups})
    seeds = sorted({run.seed for run in runs})
    each = counted(sizes[0], "seed") if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]} seeds"
    if len(seeds) == seeds[-1] - seeds[0] + 1 > 2:
        each += f" ({seeds[0]} to {seeds[-1]})"
    subject = "It" if len(groups) == 1 else f"Each of the {len(groups)} configurations"
    sentences = [f"{subject} was run with {each}."]
    if forks := sorted({f"{run.fork_generation:,}" for run in runs if run.fork_generation is not None}):
        sentences.append(
            f"These settings held from generation {in_series(forks)}, where it was forked from another run."
        )
    if unfinished := sum(run.state != State.FINISHED for run in runs):
        sentences.append(
            f"Of the {counted(len(runs), 'run')}, {unfinished:,} did not finish or had not yet finished."
        )
    return sentences


def _analysis(sections: Sequence[Section]) -> list[str]:
    def by_problem(phrases: Sequence[str]) -> str:
        if len(set(phrases)) == 1:
            return phrases[0]
        return in_series(
            [f"{words} on {s.summary.problem}" for words, s in zip(phrases, sections, strict=True)]
        )

    targets = by_problem([number(section.summary.target, DIGITS) for section in sections])
    sentences = [
        f"We report {sections[0].measure} at a budget of {by_problem([s.budget for s in sections])}, taken"
        " from each run's last generation within the budget; a run that had converged or reached its target"
        " quality earlier kept its last value.",
        f"A run counts as a success if its best quality reached {targets} within the budget.",
        "The 95% intervals are Student's for means, from order statistics for medians, and Clopper–Pearson's"
        " for success rates.",
    ]
    if any(
        not run.counted or run.value is None for s in sections for g in s.summary.groups for run in g.runs
    ):
        sentences.append("Runs without a defined value at the budget were left out.")
    if any(section.summary.tests.kruskal_p is not None for section in sections):
        sentences.append("Configurations on the same problem were compared with the Kruskal–Wallis test.")
    if any(section.summary.tests.pairs for section in sections):
        sentences.append(
            "Pairs were compared with two-sided Mann–Whitney U tests at the 5% level, with Holm's correction"
            " within each problem, and Vargha and Delaney's A12 as effect size."
        )
    return sentences
