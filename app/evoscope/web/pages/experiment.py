from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from evoscope.experiments.listing import RunSearch, find_runs, jobs_of
from evoscope.storage.models import Run
from evoscope.web.dependencies import DbSession, VisibleExperiment
from evoscope.web.tabs import render_experiment
from evoscope.web.urls import route

router = APIRouter(prefix="/experiments/{experiment_id}")


@router.get("")
def open_experiment(request: Request, experiment: VisibleExperiment, session: DbSession) -> Response:
    """Go to what is most worth seeing: a study's report, a lone run, or the comparison."""
    run_ids = session.scalars(select(Run.id).where(jobs_of(experiment)).limit(2)).all()
    if len(run_ids) == 1 and not experiment.study:
        wants_formula = any(each.algorithm["kind"] == "fit" for each in experiment.configurations)
        return RedirectResponse(
            route(request, "model_page" if wants_formula else "run_page", run_ids[0]), 303
        )
    tab = "report_page" if experiment.study else "compare_tab" if run_ids else "runs_page"
    return RedirectResponse(route(request, tab, experiment.id), 303)


@router.get("/runs")
def runs_page(
    request: Request, search: Annotated[RunSearch, Query()], experiment: VisibleExperiment, session: DbSession
) -> Response:
    found = find_runs(session, experiment, search)
    return render_experiment(request, "experiment/runs.html", session, experiment, found=found, search=search)
