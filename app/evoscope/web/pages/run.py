from fastapi import APIRouter, Request, Response

from evoscope.analysis.population import findings
from evoscope.analysis.run_figures import charts_for
from evoscope.runs import results
from evoscope.runs.changes import recoveries
from evoscope.storage import series
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.tabs import render_run

router = APIRouter()


@router.get("/runs/{run_id}")
def run_page(request: Request, run: VisibleRun, session: DbSession) -> Response:
    scheduled = run.configuration.problem["schedule"]
    return render_run(
        request,
        "run/overview.html",
        run,
        explanations=findings.in_brief(session, run),
        charts=charts_for(run),
        model=results.find_model(session, run),
        changes=recoveries(series.read(session, run.id)) if scheduled else [],
        best=results.reported_best(session, run),
    )
