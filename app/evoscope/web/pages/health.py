from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from evoscope.base.errors import SetupError, Unavailable
from evoscope.operations.overview import overview
from evoscope.storage.migrate import is_current
from evoscope.web.dependencies import Account, AppSettings, DbSession
from evoscope.web.rendering import render

router = APIRouter()


@router.get("/healthz")
async def liveness() -> JSONResponse:
    return JSONResponse({"status": "ok"})


@router.get("/readyz")
def readiness(session: DbSession) -> JSONResponse:
    """Workers are not asked for: without them, results can still be read and runs queued."""
    try:
        current = is_current(session.connection())
    except SetupError:
        current = False
    if not current:
        raise Unavailable("The database's schema is that of another release of Evoscope.")
    return JSONResponse({"status": "ready"})


@router.get("/metrics")
def metrics(request: Request, _account: Account, session: DbSession, settings: AppSettings) -> Response:
    content = request.app.state.metrics.exposition(overview(session, settings))
    return Response(content, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/server")
def server_page(request: Request, _account: Account, session: DbSession, settings: AppSettings) -> Response:
    server = overview(session, settings)
    return render(request, "server.html", server=server, time_slice=settings.time_slice)
