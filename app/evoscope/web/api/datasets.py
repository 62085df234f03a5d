from typing import Annotated

from fastapi import APIRouter, Query, Response

from evoscope import datasets
from evoscope.accounts import access
from evoscope.base.schema import Changes, Name, Page
from evoscope.datasets import DatasetView, SelectionView, dataset_view
from evoscope.experiments import trash
from evoscope.experiments.listing import Scoped
from evoscope.experiments.views import ExperimentView
from evoscope.storage import blobs
from evoscope.storage.paging import Window
from evoscope.tables import ReadOptions, TableSelection
from evoscope.web.dependencies import AppSettings, DbSession, Member, OwnDataset, VisibleDataset, Visitor
from evoscope.web.responses import FILE_RESPONSES, download
from evoscope.web.uploads import MAX_UPLOAD_BYTES, TableUpload

router = APIRouter(prefix="/datasets", tags=["data sets"])


class DatasetChanges(Changes):
    name: Name | None = None
    shared: bool | None = None


@router.post("", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def upload_dataset(
    upload: TableUpload, owner: Member, session: DbSession, settings: AppSettings
) -> DatasetView:
    """An ambiguous file is refused with the name of the option that would settle it."""
    return dataset_view(datasets.add_dataset(session, settings, owner, *upload.unpacked()))


@router.get("")
def list_datasets(
    search: Annotated[Scoped, Query()], session: DbSession, visitor: Visitor
) -> Page[DatasetView]:
    return datasets.find_datasets(session, visitor, search)


@router.get("/{dataset_id}")
def read_dataset(dataset: VisibleDataset) -> DatasetView:
    return dataset_view(dataset)


@router.patch("/{dataset_id}")
def change_dataset(changes: DatasetChanges, dataset: VisibleDataset, visitor: Visitor) -> DatasetView:
    """Rename it, or share it with everyone who has an account."""
    access.change(visitor, dataset, changes)
    return dataset_view(dataset)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset: OwnDataset, session: DbSession) -> None:
    """Move it to the trash."""
    trash.discard(session, dataset)


@router.put("/{dataset_id}/reading")
def correct_reading(
    options: ReadOptions, dataset: OwnDataset, session: DbSession, settings: AppSettings
) -> DatasetView:
    """Read the original again. Existing experiments are unaffected, and a refusal changes nothing."""
    datasets.read_again(session, settings, dataset, options)
    return dataset_view(dataset)


@router.post("/{dataset_id}/selection")
def try_selection(selection: TableSelection, dataset: VisibleDataset, session: DbSession) -> SelectionView:
    """The inputs and rows that a search on this target would get. Nothing is stored or started."""
    return datasets.try_selection(session, dataset, selection)


@router.get("/{dataset_id}/original", responses=FILE_RESPONSES, response_class=Response)
def download_original(dataset: VisibleDataset, session: DbSession) -> Response:
    """The file, byte for byte as it was uploaded."""
    return download(
        blobs.load(session, dataset.original_digest), dataset.filename, "application/octet-stream"
    )


@router.get("/{dataset_id}/experiments")
def list_dataset_experiments(
    window: Annotated[Window, Query()], dataset: VisibleDataset, session: DbSession, visitor: Visitor
) -> Page[ExperimentView]:
    """The experiments made from it that you may read."""
    return datasets.experiments_from(session, visitor, dataset, window)
