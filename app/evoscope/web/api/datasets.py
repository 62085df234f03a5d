from typing import Annotated

from fastapi import APIRouter, File, Query, UploadFile
from sqlalchemy import select

from evoscope import trash
from evoscope.accounts import access
from evoscope.datasets import DatasetView, add_dataset, dataset_view
from evoscope.experiments.listing import Window, page_of
from evoscope.schema import Body, Name, Page
from evoscope.storage.models import Dataset
from evoscope.tables import MAX_BYTES, ReadOptions
from evoscope.web.dependencies import AppSettings, DbSession, Member, OwnDataset, VisibleDataset, Visitor

router = APIRouter(prefix="/datasets", tags=["data sets"])
MULTIPART_BYTES = 10_000


class Upload(ReadOptions):
    file: UploadFile


class DatasetChanges(Body):
    name: Name | None = None
    shared: bool | None = None


@router.post("", status_code=201, max_body_size=MAX_BYTES + MULTIPART_BYTES)
def upload_dataset(
    upload: Annotated[Upload, File()], owner: Member, session: DbSession, settings: AppSettings
) -> DatasetView:
    options = ReadOptions(**upload.model_dump(exclude={"file"}))
    content = upload.file.file.read()
    return dataset_view(add_dataset(session, settings, owner, upload.file.filename or "", content, options))


@router.get("")
def list_datasets(
    window: Annotated[Window, Query()], session: DbSession, visitor: Visitor
) -> Page[DatasetView]:
    readable = select(Dataset).where(access.readable(visitor, Dataset)).order_by(Dataset.id.desc())
    datasets, total = page_of(session, readable, window)
    return Page(items=[dataset_view(dataset) for dataset in datasets], total=total)


@router.get("/{dataset_id}")
def read_dataset(dataset: VisibleDataset) -> DatasetView:
    return dataset_view(dataset)


@router.patch("/{dataset_id}")
def change_dataset(changes: DatasetChanges, dataset: OwnDataset) -> DatasetView:
    """Rename it, or share it with everyone who has an account."""
    for name, value in changes.model_dump(exclude_none=True).items():
        setattr(dataset, name, value)
    return dataset_view(dataset)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset: OwnDataset, session: DbSession) -> None:
    """Move it to the trash."""
    trash.discard(session, dataset)
