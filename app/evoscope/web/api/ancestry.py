"""Where a run's formula came from."""

import zlib
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope, Send

from evoscope.analysis.ancestry import figures, tracing
from evoscope.base import pool
from evoscope.base.schema import MAX_ID
from evoscope.web.dependencies import DbSession, VisibleRun, short_session
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest, download
from evoscope_engine.ancestry.story import Ancestry

router = APIRouter(prefix="/runs/{run_id}/ancestry", tags=["inside"])

Node = Annotated[int | None, Query(ge=0, le=MAX_ID, description="A node of the winner, in prefix order.")]
Operator = Annotated[str | None, Query(max_length=200, description="Default: the run's first.")]


class Progress(BaseModel):
    share: float = Field(description="1 once the ancestry is ready.")


class _Later(Response):
    """Made once the route has given back its database connection; not at all if the caller has gone."""

    def __init__(self, attempt: Callable[[], Awaitable[Response | None]]) -> None:
        super().__init__()
        self.attempt = attempt

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        while (response := await self.attempt()) is None:
            if await Request(scope, receive).is_disconnected():
                return
        await response(scope, receive, send)


@router.get("", response_model=Ancestry, responses={200: {"content": {"text/csv": {}}}})
def read_ancestry(request: Request, run: VisibleRun, format: tracing.Format = "json") -> Response:
    """The winner's line of first parents, and the origin of each of its nodes.

    With `format=alife`, all its ancestors as CSV; with `alife-tree`, the population's along first parents.
    The answer may have to wait for a replay of the run, which takes less time than the run did.
    """
    trace = tracing.awaited(run, format)

    async def attempt() -> Response | None:
        pool.restart_clock()
        async with short_session(request) as session:
            told = await run_in_threadpool(trace, session)
        if told is None:
            return None
        if format != "json":
            return download(told.content, f"run-{run.id}-{format}.csv", "text/csv")
        return Response(zlib.decompress(told.content), media_type="application/json")

    return _Later(attempt)


@router.get("/progress")
def trace_ancestry(run: VisibleRun, session: DbSession) -> Progress:
    """Replay a little more of the run, if its ancestry needs that."""
    return Progress(share=tracing.advance(session, run))


@router.get("/figures/{name}", responses=FIGURE_RESPONSES)
def draw_ancestry(
    name: figures.Name,
    run: VisibleRun,
    session: DbSession,
    wanted: FigureRequest,
    node: Node = None,
    operator: Operator = None,
) -> Response:
    return wanted.answer(figures.draw(session, run, name, node, operator), f"run-{run.id}-ancestry-{name}")
