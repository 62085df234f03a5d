from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from evoscope.accounts import access
from evoscope.base.errors import Conflict
from evoscope.experiments.views import experiment_views
from evoscope.storage.models import Experiment
from evoscope.studies.dynamic.design import DynamicStudy
from evoscope.studies.progress import study_progress
from evoscope.studies.report import report_of
from evoscope.web.dependencies import Account, DbSession, VisibleExperiment, Visitor
from evoscope.web.rendering import render
from evoscope.web.tabs import render_experiment

router = APIRouter()
RECENT = 10


@router.get("/studies")
def studies_page(request: Request, session: DbSession, visitor: Visitor, account: Account) -> Response:
    visible = select(Experiment).where(
        access.readable(visitor, Experiment),
        (Experiment.owner_id == account.id) | Experiment.shared,
        Experiment.study.is_not(None),
    )
    recent = session.scalars(visible.order_by(Experiment.id.desc()).limit(RECENT)).all()
    fields = DynamicStudy.model_json_schema()["properties"]
    return render(request, "studies/index.html", recent=experiment_views(session, recent), fields=fields)


@router.get("/experiments/{experiment_id}/report")
def report_page(
    request: Request,
    experiment: VisibleExperiment,
    session: DbSession,
    base: Annotated[int, Query(ge=0, le=100)] = 0,
) -> Response:
    try:
        report = report_of(session, experiment)
        content = {"results": report.results, "charts": report.charts, "chosen_base": base}
    except Conflict as reason:
        content = {"results": None, "reason": str(reason)}
    groups = study_progress(session, experiment)
    return render_experiment(request, "studies/report.html", session, experiment, groups=groups, **content)
