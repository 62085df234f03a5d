from dataclasses import asdict

from fastapi import APIRouter, Request, Response

from evoscope.analysis.comparison.groups import offered_measures, problems_of
from evoscope.base.errors import NotFound
from evoscope.publishing.bundle import Publication
from evoscope.publishing.rerun import rerun_of
from evoscope.web.dependencies import DbSession, VisibleExperiment
from evoscope.web.selection import ChosenOrder
from evoscope.web.tabs import render_experiment
from evoscope_engine.errors import InputError
from evoscope_engine.measures import MEASURES

router = APIRouter()


@router.get("/experiments/{experiment_id}/publish")
def publish_tab(
    request: Request, experiment: VisibleExperiment, order: ChosenOrder, session: DbSession
) -> Response:
    try:
        publication, refusal = Publication(session, order), None
    except (InputError, NotFound) as error:
        publication, refusal = None, str(error)
    measures = [*offered_measures(publication.groups if publication else []), order.view.metric]
    query = asdict(order.view) | {"problem": order.problem, "configuration": order.configurations}
    return render_experiment(
        request,
        "experiment/publish.html",
        session,
        experiment,
        publication=publication,
        refusal=refusal,
        rerun=rerun_of(session, experiment),
        order=order,
        view=order.view,
        query=query | ({"x": None} if order.natural_axis else {}),
        measures={name: MEASURES[name].title for name in measures},
        problems={place: own[0].problem_label for place, own in enumerate(problems_of(experiment))},
    )
