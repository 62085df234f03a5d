from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from evoscope import datasets, tables
from evoscope.experiments.listing import Scoped
from evoscope.storage.paging import Window
from evoscope.web.dependencies import DbSession, VisibleDataset, Visitor
from evoscope.web.rendering import render

router = APIRouter(prefix="/datasets")


@router.get("")
def datasets_page(
    request: Request, search: Annotated[Scoped, Query()], session: DbSession, visitor: Visitor
) -> Response:
    found = datasets.find_datasets(session, visitor, search)
    return render(
        request,
        "datasets/list.html",
        found=found,
        search=search,
        max_rows=tables.MAX_ROWS,
        max_table_bytes=tables.MAX_BYTES,
    )


@router.get("/{dataset_id}")
def dataset_page(
    request: Request,
    window: Annotated[Window, Query()],
    dataset: VisibleDataset,
    session: DbSession,
    visitor: Visitor,
) -> Response:
    view = datasets.dataset_view(dataset)
    return render(
        request,
        "datasets/detail.html",
        dataset=view,
        target=datasets.likely_target(view, request.query_params.get("target")),
        experiments=datasets.experiments_from(session, visitor, dataset, window),
        window=window,
        may_change=visitor.may_change(dataset),
    )
