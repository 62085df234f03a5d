from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from evoscope.experiments import trash
from evoscope.experiments.listing import ExperimentSearch, find_experiments
from evoscope.experiments.presets import PRESETS
from evoscope.web.credentials import identify
from evoscope.web.dependencies import DbSession, Visitor
from evoscope.web.rendering import render

router = APIRouter()


@router.get("/")
def home_page(
    request: Request, search: Annotated[ExperimentSearch, Query()], session: DbSession, visitor: Visitor
) -> Response:
    search.limit = min(search.limit, 25)
    found = find_experiments(session, visitor, search)
    first_visit = found.total == 0 and visitor.may_create and not request.query_params
    return render(
        request,
        "welcome.html" if first_visit else "home.html",
        found=found,
        search=search,
        example=PRESETS[0],
    )


@router.get("/trash")
def trash_page(request: Request, session: DbSession, visitor: Visitor) -> Response:
    return render(request, "trash.html", items=trash.contents(session, visitor))


@router.get("/docs")
def api_docs_page(request: Request, session: DbSession) -> Response:
    request.state.visitor = identify(request, session)
    return render(request, "api_docs.html")
