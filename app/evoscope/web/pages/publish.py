from fastapi import APIRouter, Request, Response

from evoscope.analysis.comparison import measures
from evoscope.analysis.comparison.groups import problems_of
from evoscope.base.errors import NotFound
from evoscope.publishing.bundle import Publication
from evoscope.publishing.rerun import rerun_of
from evoscope.web.dependencies import DbSession, VisibleExperiment
from evoscope.web.selection import ChosenOrder
from evoscope.web.tabs import render_experiment
from evoscope_engine.errors import InputError

router = APIRouter()


@router.get("/experiments/{experiment_id}/publish")
def publish_tab(
    request: Request, experiment: VisibleExperiment, order: ChosenOrder, session: DbSession
) -> Response:
    try:
        publication, refusal = Publication(session, order), None
    except (InputError, NotFound) as error:
        publication, refusal = None, str(error)
    return render_experiment(
        request,
        "experiment/publish.html",
        session,
        experiment,
        publication=publication,
        refusal=refusal,
        rerun=publication.rerun if publication else rerun_of(experiment, [], order),
        order=order,
        view=order.view,
        query=order.parameters(),
        measures=measures.titles(publication.groups, order.view.metric) if publication else {},
        problems={place: own[0].problem_label for place, own in enumerate(problems_of(experiment))},
    )
