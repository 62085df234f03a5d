"""The runs under comparison, in groups that share a configuration."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy.orm import Session

from evoscope.base.errors import NotFound
from evoscope.charts.plots import PALETTE
from evoscope.experiments.listing import runs_of
from evoscope.experiments.variants import distinct, setting_phrases
from evoscope.storage.models import Configuration, Experiment, Run
from evoscope_engine.errors import InputError
from evoscope_engine.measures import MEASURES

Grouping = Literal["run", "configuration"]

MAX_GENERATIONS = 5_000_000
MAX_PICKED_RUNS = 200


@dataclass(frozen=True)
class Group:
    """`place` is its position in the palette."""

    label: str
    configuration: Configuration
    runs: Sequence[Run]
    place: int


def problems_of(experiment: Experiment) -> list[list[Configuration]]:
    found = defaultdict(list)
    for configuration in experiment.configurations:
        found[configuration.problem_label].append(configuration)
    return list(found.values())


def experiment_groups(
    session: Session, experiment: Experiment, problem: int | None = None, chosen: Collection[int] = ()
) -> list[Group]:
    """A group for each configuration that has runs: of one problem, counted from 0, or of all."""
    offered = experiment.configurations
    if problem is not None:
        problems = problems_of(experiment)
        if problem >= len(problems):
            raise NotFound(f"Experiment {experiment.id} has no problem {problem}; they count from 0.")
        offered = problems[problem]
    if unknown := set(chosen) - {each.id for each in offered}:
        raise NotFound(f"There is no configuration {min(unknown)} here.")
    wanted = [each for each in offered if not chosen or each.id in chosen]
    runs = defaultdict(list)
    for run in session.scalars(runs_of(experiment).where(Run.configuration_id.in_(c.id for c in wanted))):
        runs[run.configuration_id].append(run)
    # While the palette suffices, a configuration keeps its colour when others are hidden.
    coloured = offered if len(offered) <= len(PALETTE) else wanted
    labels = {each.id: each.label for each in offered} if problem is None else _short_labels(offered)
    return [
        Group(labels[each.id], each, runs[each.id], place)
        for place, each in enumerate(coloured)
        if each.id in runs
    ]


def _short_labels(configurations: Sequence[Configuration]) -> dict[int, str]:
    """Without the problem's name and, in a sweep of one algorithm, without the algorithm's."""
    swept = {each.id: ", ".join(setting_phrases(each.swept)) for each in configurations}
    if all(swept.values()) and len(set(swept.values())) == len(swept) > 1:
        return {key: words[0].upper() + words[1:] for key, words in swept.items()}
    labels = distinct([each.algorithm_label for each in configurations])
    return {each.id: label for each, label in zip(configurations, labels, strict=True)}


def on_their_own(groups: Sequence[Group]) -> list[Group]:
    """One problem's groups, named and coloured as if there were no others."""
    labels = list(_short_labels([group.configuration for group in groups]).values())
    return [replace(group, label=labels[place], place=place) for place, group in enumerate(groups)]


def problem_name(configuration: Configuration) -> str:
    return configuration.problem_label + (
        " with target changes" if configuration.problem.get("schedule") else ""
    )


def default_grouping(runs: Sequence[Run]) -> Grouping:
    return "run" if len(runs) <= len(PALETTE) else "configuration"


def picked_groups(runs: Sequence[Run], grouping: Grouping | None = None) -> list[Group]:
    alone = (grouping or default_grouping(runs)) == "run"
    members = defaultdict(list)
    for run in runs:
        members[run.id if alone else run.configuration_id].append(run)
    several_problems = len({run.configuration.problem_digest for run in runs}) > 1

    def label(run: Run) -> str:
        words = run.configuration.algorithm_label
        words = f"{problem_name(run.configuration)} · {words}" if several_problems else words
        noun = "run" if run.fork_generation is None else "fork, run"
        return f"{words}, seed {run.seed} ({noun} {run.id})" if alone else words

    labels = distinct([label(own[0]) for own in members.values()])
    return [
        Group(labels[place], own[0].configuration, own, place) for place, own in enumerate(members.values())
    ]


def by_problem(groups: Sequence[Group]) -> list[list[Group]]:
    """Problems are the same where their rows, split and target changes are, whatever they are called."""
    found = defaultdict(list)
    for group in groups:
        found[group.configuration.problem_digest].append(group)
    return list(found.values())


def longest(group: Group) -> int:
    return 1 + max(run.generation or 0 for run in group.runs)


def require_room(groups: Sequence[Group]) -> None:
    size = sum(len(group.runs) * longest(group) for group in groups)
    if size > MAX_GENERATIONS:
        raise InputError(
            f"These runs span {size:,} generations, and one comparison takes {MAX_GENERATIONS:,}."
            " Choose one problem, or fewer configurations.",
            "configuration",
        )


def objectives(groups: Sequence[Group]) -> set[str]:
    return {group.configuration.algorithm.get("objective", "r2") for group in groups}


def measure_title(groups: Sequence[Group], metric: str) -> str:
    if not metric.endswith("_quality") or not groups:
        return MEASURES[metric].title
    units = " or ".join(unit for name, unit in (("r2", "R²"), ("mse", "−MSE")) if name in objectives(groups))
    return f"{MEASURES[metric].title} ({units})"


def offered_measures(groups: Sequence[Group]) -> list[str]:
    """The series worth a chart: those that these runs record, without clocks and flags."""
    recorded = {"best_quality", "mean_quality", "mean_length"}
    recorded.update(name for group in groups for run in group.runs for name in run.latest or ())
    if not any(group.configuration.problem["test_rows"] for group in groups):
        recorded.discard("test_r2")
    similarities = {"genotypic_similarity", "phenotypic_similarity"}
    measuring = any(group.configuration.algorithm["similarity_every"] for group in groups)
    recorded = recorded | similarities if measuring else recorded - similarities
    recorded -= {"generation", "evaluations", "cpu_seconds", "reseeded", "target_changed"}
    return [name for name in MEASURES if name in recorded]


def natural_axis(groups: Sequence[Group]) -> Literal["generation", "evaluations"]:
    """Generations, unless they cost some configurations more than others and mark no change of target."""
    return "evaluations" if generations_differ(groups) and not target_changes(groups) else "generation"


def generations_differ(groups: Sequence[Group]) -> bool:
    """Whether a generation is more work for some of the groups than for others."""
    algorithms = [group.configuration.algorithm for group in groups]
    return len({(algorithm["kind"], algorithm["population_size"]) for algorithm in algorithms}) > 1


def target_changes(groups: Sequence[Group]) -> bool:
    return any(group.configuration.problem.get("schedule") for group in groups)
