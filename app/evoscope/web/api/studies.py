from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel

from evoscope.base.schema import Page
from evoscope.experiments.views import ExperimentDetail, experiment_detail
from evoscope.studies.dynamic.design import DynamicStudy
from evoscope.studies.progress import GroupProgress, study_progress
from evoscope.studies.report import report_of, require_study
from evoscope.studies.similarity.design import SimilarityStudy
from evoscope.web.dependencies import AppSettings, DbSession, VisibleExperiment, Visitor
from evoscope.web.responses import FIGURE_RESPONSES, FILE_RESPONSES, FigureRequest, download

router = APIRouter(tags=["studies"])
REPORT = "/experiments/{experiment_id}/report"


class ReportFigure(BaseModel):
    name: str
    title: str
    help: str


@router.post("/studies/similarity", status_code=201)
def launch_similarity_study(
    study: SimilarityStudy, session: DbSession, settings: AppSettings, visitor: Visitor
) -> ExperimentDetail:
    """Queue three algorithms on Poly-10 and Tower. Without the Tower data, `notes` says so."""
    return experiment_detail(session, study.launch(session, settings, visitor))


@router.post("/studies/dynamic", status_code=201)
def launch_dynamic_study(
    study: DynamicStudy, session: DbSession, settings: AppSettings, visitor: Visitor
) -> ExperimentDetail:
    """Queue one job for each base target and repeat."""
    return experiment_detail(session, study.launch(session, settings, visitor))


@router.get(f"{REPORT}/progress")
def read_study_progress(experiment: VisibleExperiment, session: DbSession) -> Page[GroupProgress]:
    require_study(experiment)
    groups = study_progress(session, experiment)
    return Page(items=groups, total=len(groups))


@router.get(f"{REPORT}/results.json", response_model=dict[str, Any])
def download_study_results(experiment: VisibleExperiment, session: DbSession) -> Response:
    """Every number of the report. Like the routes below, it answers 409 until the study has ended."""
    return download(report_of(session, experiment).results_json(), "results.json", "application/json")


@router.get(f"{REPORT}/report.html", response_class=Response, responses=FILE_RESPONSES)
def download_study_report(experiment: VisibleExperiment, session: DbSession) -> Response:
    """The report as one file that needs no server."""
    return download(report_of(session, experiment).html(), "report.html", "text/html")


@router.get(f"{REPORT}/figures")
def list_study_figures(experiment: VisibleExperiment, session: DbSession) -> Page[ReportFigure]:
    charts = report_of(session, experiment).charts
    items = [ReportFigure(name=name, title=chart.title, help=chart.help) for name, chart in charts.items()]
    return Page(items=items, total=len(items))


@router.get(f"{REPORT}/figures/{{name}}", responses=FIGURE_RESPONSES)
def read_study_figure(
    name: Annotated[str, Path(max_length=100)],
    asked: FigureRequest,
    experiment: VisibleExperiment,
    session: DbSession,
) -> Response:
    return asked.answer(report_of(session, experiment).figure(name), name)
