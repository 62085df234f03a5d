from fastapi import APIRouter

from evoscope.operations.overview import Overview, overview
from evoscope.web.dependencies import Account, AppSettings, DbSession

router = APIRouter(tags=["server"])


@router.get("/server")
def read_server(_account: Account, session: DbSession, settings: AppSettings) -> Overview:
    """The workers that are alive, and the queue and storage of each owner."""
    return overview(session, settings)
