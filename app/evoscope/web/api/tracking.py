"""Runs of other engines. Their bodies are large, so they pass unread to the pool."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request

from evoscope.base import pool
from evoscope.base.schema import Body
from evoscope.client.reports import MAX_BYTES, Ending, Opening, Report
from evoscope.experiments.views import RunView, run_view
from evoscope.tracking import opening, reporting
from evoscope.web.dependencies import AppSettings, DbSession, Member, OwnRun, Visitor

router = APIRouter(tags=["other engines"])


async def _unread(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_unread)]


def _documenting(body: type[Body], example: dict[str, Any]) -> dict[str, Any]:
    schema = body.model_json_schema()
    if schema.pop("$defs", None):
        # Only the Python client measures outputs itself.
        del schema["properties"]["measured"]
    return {
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": schema, "example": example}},
        }
    }


@router.post(
    "/tracked-runs",
    status_code=201,
    max_body_size=MAX_BYTES,
    openapi_extra=_documenting(Opening, {"name": "My engine", "X": [[1], [2], [3]], "y": [1, 4, 9]}),
)
def open_tracked_run(
    body: RawBody, _member: Member, visitor: Visitor, session: DbSession, settings: AppSettings
) -> RunView:
    """Begin a run whose generations another engine will report."""
    return run_view(opening.open_run(session, settings, visitor, body, pool.run))


@router.post(
    "/runs/{run_id}/generations",
    max_body_size=MAX_BYTES,
    openapi_extra=_documenting(
        Report, {"generation": 0, "trees": [["sq", {"x1": 1}], {"x1": 1}], "outputs": [[1, 4, 9], [1, 2, 3]]}
    ),
)
def report_generation(
    body: RawBody, run: OwnRun, session: DbSession, settings: AppSettings
) -> reporting.Receipt:
    """Measure and store one generation. Give its number, and a retry is harmless."""
    return reporting.report(session, settings, run, body, pool.run)


@router.post("/runs/{run_id}/finish")
def finish_tracked_run(run: OwnRun, session: DbSession, ending: Ending | None = None) -> RunView:
    """End a tracked run, as failed if there is an `error`."""
    reporting.finish(session, run, ending or Ending())
    return run_view(run)
