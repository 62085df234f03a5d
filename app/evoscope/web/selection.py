"""The query parameters that choose what a comparison is about, for its routes and pages alike."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request
from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.analysis.comparison import groups
from evoscope.analysis.comparison.view import Blank, View
from evoscope.base.errors import NotFound
from evoscope.base.schema import MAX_ID, Id, Name
from evoscope.base.wording import in_series
from evoscope.experiments.spec import MAX_CONFIGURATIONS
from evoscope.publishing.order import Order
from evoscope.storage.models import Experiment, Run
from evoscope.web.dependencies import DbSession, VisibleExperiment, Visitor
from evoscope_engine.errors import InputError

ChosenView = Annotated[View, Depends()]


@dataclass
class _Part:
    problem: Annotated[
        int | None,
        Query(ge=0, le=MAX_CONFIGURATIONS, description="Only this problem, counted from 0."),
        Blank,
    ] = None
    configuration: Annotated[
        list[Id] | None, Query(max_length=MAX_CONFIGURATIONS, description="Only these configurations.")
    ] = None


ChosenPart = Annotated[_Part, Depends()]


def _experiment_groups(
    experiment: VisibleExperiment, session: DbSession, part: ChosenPart
) -> list[groups.Group]:
    return groups.experiment_groups(session, experiment, part.problem, part.configuration or ())


@dataclass
class Picks:
    """Runs or experiments that were picked by hand. `missing` says which are deleted or not the visitor's."""

    runs: list[Run]
    experiments: list[Experiment]
    missing: list[str]
    grouping: groups.Grouping

    def grouped(self, session: Session, problem: int | None, chosen: Collection[int]) -> list[groups.Group]:
        if self.experiments:
            return groups.groups_of(session, self.experiments, problem, chosen)
        return groups.picked_groups(self.runs, self.grouping)


def _picks(
    session: DbSession,
    visitor: Visitor,
    run: Annotated[
        list[Id] | None, Query(max_length=groups.MAX_PICKED_RUNS, description="Runs of any experiments.")
    ] = None,
    experiment: Annotated[
        list[Name] | None,
        Query(max_length=groups.MAX_PICKED_EXPERIMENTS, description="Whole experiments, by id or by name."),
    ] = None,
    group: Annotated[
        groups.Grouping | None, Query(description="Default: by run for up to 8 runs, else by configuration.")
    ] = None,
) -> Picks:
    if run and experiment:
        raise InputError("Pick runs or experiments, not both.", "experiment")
    if experiment and group == "run":
        raise InputError("Whole experiments are compared by configuration.", "group")
    runs, experiments, missing = [], [], []
    for run_id in dict.fromkeys(run or ()):
        try:
            runs.append(access.load_run(session, visitor, run_id))
        except NotFound as error:
            missing.append(str(error))
    for name in experiment or ():
        try:
            experiments.append(_experiment_called(session, visitor, name))
        except NotFound as error:
            missing.append(str(error))
    return Picks(runs, list(dict.fromkeys(experiments)), missing, group or groups.default_grouping(runs))


def _experiment_called(session: Session, visitor: access.Visitor, name: str) -> Experiment:
    if name.isascii() and name.isdigit() and int(name) <= MAX_ID:
        return access.load(session, visitor, Experiment, int(name))
    called = select(Experiment).where(Experiment.name == name, access.readable(visitor, Experiment))
    found = session.scalars(called.order_by(Experiment.id).limit(10)).all()
    if not found:
        raise NotFound(f"There is no experiment called “{name}”, or it is not shared with you.")
    if len(found) > 1:
        ids = in_series([str(each.id) for each in found], "or")
        raise InputError(f"Several experiments are called “{name}”. Give the number: {ids}.", "experiment")
    return found[0]


Picked = Annotated[Picks, Depends(_picks)]


def _picked_groups(picks: Picked, session: DbSession, part: ChosenPart) -> list[groups.Group]:
    """A page goes on without what is missing, and says so. A script must not get less than it asked for."""
    if picks.missing:
        raise NotFound(picks.missing[0])
    if not picks.experiments and (part.problem is not None or part.configuration):
        raise InputError("A problem or configuration can be chosen only among experiments.", "problem")
    return picks.grouped(session, part.problem, part.configuration or ())


ExperimentGroups = Annotated[list[groups.Group], Depends(_experiment_groups)]
PickedGroups = Annotated[list[groups.Group], Depends(_picked_groups)]


def _order(request: Request, experiment: VisibleExperiment, part: ChosenPart, view: ChosenView) -> Order:
    return Order(experiment.id, part.problem, part.configuration or (), view, "x" not in request.query_params)


ChosenOrder = Annotated[Order, Depends(_order)]
