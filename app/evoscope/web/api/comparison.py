from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.across import Ranks, ranks_of
from evoscope.analysis.comparison.charts import FigureName, draw, read_curves
from evoscope.analysis.comparison.curves import Axis
from evoscope.analysis.comparison.groups import Group, experiment_groups
from evoscope.analysis.comparison.results import Row, result_rows
from evoscope.analysis.comparison.summary import Statistics, statistics
from evoscope.analysis.comparison.view import Metric, View
from evoscope.base.schema import MAX_ID
from evoscope.web.dependencies import DbSession, VisibleExperiment
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest, StrictJSON
from evoscope.web.selection import ChosenPart, ChosenView, ExperimentGroups, PickedGroups
from evoscope.web.shared_answers import Shared

router = APIRouter(tags=["comparison"])
Layer = Annotated[int | None, Query(ge=0, le=MAX_ID, description="One layer or island.")]
Setting = Annotated[str, Query(max_length=200, description="For `sweep`; default: the first swept setting.")]
Values = list[float | None]


class GroupCurve(BaseModel):
    label: str
    configuration_id: int
    run_ids: list[int]
    x: list[float]
    mean: Values
    low: Values = Field(description="With `high`, the mean's 95% interval; null for a single run.")
    high: Values
    median: Values
    median_low: Values = Field(description="With `median_high`, its 95% interval; null below six runs.")
    median_high: Values
    n: list[int] = Field(description="The runs that really reached `x`.")


class Curves(BaseModel):
    groups: list[GroupCurve]


class Results(BaseModel):
    runs: list[Row]


def _curves(session: Session, groups: Sequence[Group], view: View, layer: int | None) -> Response:
    return StrictJSON(
        {
            "groups": [
                {
                    "label": group.label,
                    "configuration_id": group.configuration.id,
                    "run_ids": [run.id for run in group.runs],
                    "x": curve.x.astype(int) if view.x == "generation" else curve.x,
                    **dict(zip(("mean", "low", "high"), curve.mean, strict=True)),
                    **dict(zip(("median", "median_low", "median_high"), curve.median, strict=True)),
                    "n": curve.n,
                }
                for group, curve in zip(groups, read_curves(session, groups, view, layer), strict=True)
            ]
        }
    )


@router.get("/experiments/{experiment_id}/curves", response_model=Curves)
def read_experiment_curves(
    groups: ExperimentGroups,
    session: DbSession,
    metric: Metric = "best_quality",
    x: Axis = "generation",
    layer: Layer = None,
) -> Response:
    """A series over seeds, unthinned, for each configuration. An ended run carries its last value forward."""
    return _curves(session, groups, View(metric, x), layer)


@router.get("/experiments/{experiment_id}/statistics")
def read_experiment_statistics(groups: ExperimentGroups, view: ChosenView, session: DbSession) -> Statistics:
    """For each problem: every run's outcome at an equal budget, their distributions, and rank tests."""
    return statistics(session, groups, view)


@router.get("/experiments/{experiment_id}/ranks")
def read_experiment_ranks(groups: ExperimentGroups, view: ChosenView, session: DbSession) -> Ranks:
    """Across problems: mean ranks of the medians at the budget, Friedman's test, wins, ties and losses."""
    return ranks_of(session, groups, view)


@router.get("/experiments/{experiment_id}/results")
def read_experiment_results(groups: ExperimentGroups, view: ChosenView, session: DbSession) -> Results:
    """A row for each run: every series at an equal budget, the same as `last_…`, and its last formula."""
    return Results(runs=result_rows(session, groups, view))


@router.get("/experiments/{experiment_id}/figures/{name}", responses=FIGURE_RESPONSES)
def draw_experiment(
    name: FigureName,
    experiment: VisibleExperiment,
    part: ChosenPart,
    view: ChosenView,
    session: DbSession,
    wanted: FigureRequest,
    shared: Shared,
    setting: Setting = "",
) -> Response:
    """A chart of a comparison. `ranks`, `heatmap`, `size` and `recovery` are across problems."""

    def drawn() -> Response:
        groups = experiment_groups(session, experiment, part.problem, part.configuration or ())
        return wanted.answer(draw(session, groups, name, view, setting), f"{name}-{view.metric}")

    return shared(drawn)


@router.get("/comparison/curves", response_model=Curves)
def read_picked_curves(
    groups: PickedGroups,
    session: DbSession,
    metric: Metric = "best_quality",
    x: Axis = "generation",
    layer: Layer = None,
) -> Response:
    """As an experiment's curves, for picked runs or experiments."""
    return _curves(session, groups, View(metric, x), layer)


@router.get("/comparison/statistics")
def read_picked_statistics(groups: PickedGroups, view: ChosenView, session: DbSession) -> Statistics:
    """As an experiment's statistics, for picked runs or experiments."""
    return statistics(session, groups, view)


@router.get("/comparison/ranks")
def read_picked_ranks(groups: PickedGroups, view: ChosenView, session: DbSession) -> Ranks:
    """As an experiment's ranks, for picked runs or experiments."""
    return ranks_of(session, groups, view)


@router.get("/comparison/results")
def read_picked_results(groups: PickedGroups, view: ChosenView, session: DbSession) -> Results:
    """As an experiment's results, for picked runs or experiments."""
    return Results(runs=result_rows(session, groups, view))


@router.get("/comparison/figures/{name}", responses=FIGURE_RESPONSES)
def draw_picked(
    name: FigureName,
    groups: PickedGroups,
    view: ChosenView,
    session: DbSession,
    wanted: FigureRequest,
    setting: Setting = "",
) -> Response:
    """As an experiment's figures, for picked runs or experiments."""
    return wanted.answer(draw(session, groups, name, view, setting), f"{name}-{view.metric}")
