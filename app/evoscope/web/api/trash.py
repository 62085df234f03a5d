from typing import Annotated

from fastapi import APIRouter, Query

from evoscope.base.schema import Page
from evoscope.experiments import trash
from evoscope.storage.paging import Window
from evoscope.web.dependencies import AppSettings, DbSession, PathId, Visitor

router = APIRouter(prefix="/trash", tags=["trash"])


@router.get("")
def list_trash(
    window: Annotated[Window, Query()], session: DbSession, visitor: Visitor
) -> Page[trash.Trashed]:
    items = trash.contents(session, visitor)
    return Page(items=items[window.offset :][: window.limit], total=len(items))


@router.post("/{kind}/{item_id}/restore", status_code=204)
def restore_item(
    kind: trash.Kind, item_id: PathId, session: DbSession, settings: AppSettings, visitor: Visitor
) -> None:
    """Runs that were unfinished come back paused, within the quota. A run brings its experiment back."""
    trash.restore(session, settings, trash.load(session, visitor, kind, item_id))


@router.delete("/{kind}/{item_id}", status_code=204)
def purge_item(kind: trash.Kind, item_id: PathId, session: DbSession, visitor: Visitor) -> None:
    """Delete it for good."""
    trash.purge(session, trash.load(session, visitor, kind, item_id))
