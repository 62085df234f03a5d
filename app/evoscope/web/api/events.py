from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse

from evoscope.base.schema import MAX_ID
from evoscope.experiments.events import Cursor
from evoscope.web.dependencies import VisibleExperiment, VisibleRun
from evoscope.web.streams import Stream

router = APIRouter(tags=["events"])
_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
LastEventId = Annotated[str, Header(description="Resume after the event with this id.")]
Summary = Annotated[bool, Query(description="Send only `state` events, of the run or experiment asked for.")]


@router.get("/runs/{run_id}/events", response_class=StreamingResponse, responses=_STREAM)
async def follow_run(
    request: Request,
    run: VisibleRun,
    last_event_id: LastEventId = "",
    summary: Summary = False,
    after: Annotated[int, Query(ge=-1, le=MAX_ID, description="Start past this generation.")] = -1,
) -> StreamingResponse:
    """`series` events carry new generations and `state` events the run. The stream ends with the run."""
    cursor = (
        Cursor.parse(last_event_id) if last_event_id or after < 0 else Cursor(generations={run.id: after})
    )
    return Stream(request, run.experiment_id, run.id).of_runs(cursor, with_series=not summary)


@router.get("/experiments/{experiment_id}/events", response_class=StreamingResponse, responses=_STREAM)
async def follow_experiment(
    request: Request, experiment: VisibleExperiment, last_event_id: LastEventId = "", summary: Summary = False
) -> StreamingResponse:
    """The events of all its runs. The stream ends with the last of them."""
    stream = Stream(request, experiment.id)
    return stream.of_summaries() if summary else stream.of_runs(Cursor.parse(last_event_id), with_series=True)
