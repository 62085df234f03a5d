from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.charts import FigureName, draw, read_curves
from evoscope.analysis.comparison.curves import Axis
from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.comparison.summary import Statistics, statistics
from evoscope.analysis.comparison.view import Metric, View
from evoscope.base.schema import MAX_ID
from evoscope.web.dependencies import DbSession
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest, StrictJSON
from evoscope.web.selection import ChosenView, ExperimentGroups, PickedGroups

router = APIRouter(tags=["comparison"])
Layer = Annotated[int | None, Query(ge=0, le=MAX_ID, description="One layer of ALPS runs.")]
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


@router.get("/experiments/{experiment_id}/figures/{name}", responses=FIGURE_RESPONSES)
def draw_experiment(
    name: FigureName,
    groups: ExperimentGroups,
    view: ChosenView,
    session: DbSession,
    wanted: FigureRequest,
    setting: Setting = "",
) -> Response:
    """A chart of the Compare tab. All but `curves` are of one problem."""
    return wanted.answer(draw(session, groups, name, view, setting), f"{name}-{view.metric}")


@router.get("/comparison/curves", response_model=Curves)
def read_picked_curves(
    groups: PickedGroups,
    session: DbSession,
    metric: Metric = "best_quality",
    x: Axis = "generation",
    layer: Layer = None,
) -> Response:
    """As an experiment's curves, for hand-picked runs."""
    return _curves(session, groups, View(metric, x), layer)


@router.get("/comparison/statistics")
def read_picked_statistics(groups: PickedGroups, view: ChosenView, session: DbSession) -> Statistics:
    """As an experiment's statistics, for hand-picked runs."""
    return statistics(session, groups, view)


@router.get("/comparison/figures/{name}", responses=FIGURE_RESPONSES)
def draw_picked(
    name: FigureName,
    groups: PickedGroups,
    view: ChosenView,
    session: DbSession,
    wanted: FigureRequest,
    setting: Setting = "",
) -> Response:
    """As an experiment's figures, for hand-picked runs."""
    return wanted.answer(draw(session, groups, name, view, setting), f"{name}-{view.metric}")
