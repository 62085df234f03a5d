from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.errors import NotFound
from evoscope.experiments.events import Cursor, RunFeed, SummaryFeed
from evoscope.experiments.listing import jobs_of
from evoscope.experiments.views import ExperimentView, RunView, experiment_view, run_view
from evoscope.storage.models import Experiment, Run
from evoscope.web.dependencies import VisibleExperiment, VisibleRun
from evoscope.web.streams import stream

router = APIRouter(tags=["events"])
_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
LastEventId = Annotated[str, Header(description="Resume after the event with this id.")]
Summary = Annotated[
    bool, Query(description="Send only `state` events, holding the run or experiment asked for.")
]


@router.get("/runs/{run_id}/events", response_class=StreamingResponse, responses=_STREAM)
def follow_run(
    request: Request, run: VisibleRun, last_event_id: LastEventId = "", summary: Summary = False
) -> EventSourceResponse:
    """`series` events carry new generations and `state` events the run. The stream ends with the run."""

    def read(session: Session) -> RunView:
        if (current := session.get(Run, run.id)) is None:
            raise NotFound
        return run_view(current)

    feed = SummaryFeed(read) if summary else RunFeed(Run.id == run.id, Cursor.parse(last_event_id))
    return stream(request, feed, lambda session, visitor: access.load_run(session, visitor, run.id))


@router.get("/experiments/{experiment_id}/events", response_class=StreamingResponse, responses=_STREAM)
def follow_experiment(
    request: Request, experiment: VisibleExperiment, last_event_id: LastEventId = "", summary: Summary = False
) -> EventSourceResponse:
    """The events of all its runs. The stream ends with the last of them."""

    def read(session: Session) -> ExperimentView:
        return experiment_view(session, experiment)

    feed = SummaryFeed(read) if summary else RunFeed(jobs_of(experiment), Cursor.parse(last_event_id))
    return stream(
        request, feed, lambda session, visitor: access.load(session, visitor, Experiment, experiment.id)
    )
