"""The query parameters that choose what a comparison is about, for its routes and pages alike."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

from evoscope.accounts import access
from evoscope.analysis.comparison import groups
from evoscope.analysis.comparison.view import Blank, View
from evoscope.base.schema import Id
from evoscope.experiments.spec import MAX_CONFIGURATIONS
from evoscope.publishing.bundle import Order
from evoscope.storage.models import Run
from evoscope.web.dependencies import DbSession, VisibleExperiment, Visitor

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


def _picked_runs(
    session: DbSession,
    visitor: Visitor,
    run: Annotated[
        list[Id] | None, Query(max_length=groups.MAX_PICKED_RUNS, description="Runs of any experiments.")
    ] = None,
) -> list[Run]:
    return [access.load_run(session, visitor, run_id) for run_id in dict.fromkeys(run or ())]


PickedRuns = Annotated[list[Run], Depends(_picked_runs)]
ChosenGrouping = Annotated[
    groups.Grouping | None, Query(description="Default: by run for up to 8 runs, else by configuration.")
]


def _picked_groups(runs: PickedRuns, group: ChosenGrouping = None) -> list[groups.Group]:
    return groups.picked_groups(runs, group)


ExperimentGroups = Annotated[list[groups.Group], Depends(_experiment_groups)]
PickedGroups = Annotated[list[groups.Group], Depends(_picked_groups)]


def _order(request: Request, experiment: VisibleExperiment, part: ChosenPart, view: ChosenView) -> Order:
    return Order(experiment.id, part.problem, part.configuration or (), view, "x" not in request.query_params)


ChosenOrder = Annotated[Order, Depends(_order)]
