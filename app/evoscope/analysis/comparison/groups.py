"""The runs under comparison, in groups that share a configuration."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.analysis.comparison import labels
from evoscope.base.errors import NotFound
from evoscope.charts.plots import PALETTE
from evoscope.runs.profile import profile_of
from evoscope.storage.models import Configuration, Experiment, Run
from evoscope_engine.errors import InputError
from evoscope_engine.profile import Profile

Grouping = Literal["run", "configuration"]

# Curves hold all their runs' generations at once. Statistics read a few runs at a time.
MAX_GENERATIONS = 5_000_000
MAX_GENERATIONS_READ = 25_000_000
MAX_PICKED_RUNS = 200
MAX_PICKED_EXPERIMENTS = 20


@dataclass(frozen=True)
class Group:
    """`place` is its position in the palette. Groups on different problems may share their `algorithm`."""

    label: str
    configuration: Configuration
    runs: Sequence[Run]
    place: int
    problem: str
    algorithm: str

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.configuration)


def problems_of(*experiments: Experiment) -> list[list[Configuration]]:
    found = defaultdict(list)
    for experiment in experiments:
        for configuration in experiment.configurations:
            found[labels.data_key(configuration)].append(configuration)
    return list(found.values())


def experiment_groups(
    session: Session, experiment: Experiment, problem: int | None = None, chosen: Collection[int] = ()
) -> list[Group]:
    return groups_of(session, [experiment], problem, chosen)


def groups_of(
    session: Session, experiments: Sequence[Experiment], problem: int | None, chosen: Collection[int] = ()
) -> list[Group]:
    """A group for each configuration that has runs: of one problem, counted from 0, or of all."""
    offered = [each for experiment in experiments for each in experiment.configurations]
    names = labels.names_of(offered, experiments)
    if problem is not None:
        problems = problems_of(*experiments)
        if problem >= len(problems):
            raise NotFound(f"There is no problem {problem} here; they count from 0.")
        offered = problems[problem]
    if unknown := set(chosen) - {each.id for each in offered}:
        raise NotFound(f"There is no configuration {min(unknown)} here.")
    wanted = [each for each in offered if not chosen or each.id in chosen]
    runs = defaultdict(list)
    theirs = Run.configuration_id.in_(each.id for each in wanted)
    for run in session.scalars(select(Run).where(theirs, Run.trashed_at.is_(None)).order_by(Run.id)):
        runs[run.configuration_id].append(run)
    # While the palette suffices, a configuration keeps its colour when others are hidden.
    coloured = offered if len(offered) <= len(PALETTE) else wanted
    shown = labels.full(offered, names) if problem is None else labels.short(offered, names)
    return [
        Group(shown[each.id], each, runs[each.id], place, *names[each.id])
        for place, each in enumerate(coloured)
        if each.id in runs
    ]


def on_their_own(groups: Sequence[Group]) -> list[Group]:
    """One problem's groups, named and coloured as if there were no others."""
    names = {group.configuration.id: labels.Names(group.problem, group.algorithm) for group in groups}
    shown = labels.short([group.configuration for group in groups], names)
    return [replace(g, label=shown[g.configuration.id], place=place) for place, g in enumerate(groups)]


def default_grouping(runs: Sequence[Run]) -> Grouping:
    return "run" if len(runs) <= len(PALETTE) else "configuration"


def picked_groups(runs: Sequence[Run], grouping: Grouping | None = None) -> list[Group]:
    alone = (grouping or default_grouping(runs)) == "run"
    members = defaultdict(list)
    for run in runs:
        members[run.id if alone else run.configuration_id].append(run)
    configurations = list(dict.fromkeys(run.configuration for run in runs))
    names = labels.names_of(configurations, list(dict.fromkeys(run.experiment for run in runs)))
    shown = labels.full(configurations, names)

    def label(run: Run) -> str:
        noun = "run" if run.fork_generation is None else "fork, run"
        return shown[run.configuration_id] + (f", seed {run.seed} ({noun} {run.id})" if alone else "")

    return [
        Group(label(own[0]), own[0].configuration, own, place, *names[own[0].configuration_id])
        for place, own in enumerate(members.values())
    ]


def by_problem(groups: Sequence[Group]) -> list[list[Group]]:
    found = defaultdict(list)
    for group in groups:
        found[labels.data_key(group.configuration)].append(group)
    return list(found.values())


def longest(group: Group) -> int:
    return 1 + max(run.generation or 0 for run in group.runs)


def require_room(groups: Sequence[Group], at_once: bool = False) -> None:
    size = sum(len(group.runs) * longest(group) for group in groups)
    limit = MAX_GENERATIONS if at_once else MAX_GENERATIONS_READ
    if size > limit:
        raise InputError(
            f"These runs span {size:,} generations, and one comparison takes {limit:,}."
            " Choose one problem, or fewer configurations.",
            "configuration",
        )
