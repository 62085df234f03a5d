"""Uploaded tables: the original file, kept as it came, and its reading."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Session

from evoscope import pool
from evoscope.accounts import quotas
from evoscope.settings import Settings
from evoscope.storage import blobs
from evoscope.storage.models import Dataset, User
from evoscope.tables import ReadOptions, read_table


class ColumnView(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    numeric: bool
    missing: int


class DatasetView(BaseModel):
    """Beside these fields come the others of the table's summary, such as its first rows."""

    model_config = ConfigDict(extra="allow")

    id: int
    name: str
    filename: str
    owner: str
    shared: bool
    created_at: datetime
    rows: int
    columns: list[ColumnView]
    notes: list[str]


def dataset_view(dataset: Dataset) -> DatasetView:
    own = {name: getattr(dataset, name) for name in ("id", "name", "filename", "shared", "created_at")}
    return DatasetView.model_validate(dataset.summary | own | {"owner": dataset.owner.name})


def add_dataset(
    session: Session, settings: Settings, owner: User, filename: str, content: bytes, options: ReadOptions
) -> Dataset:
    filename = "".join(filter(str.isprintable, filename))[-200:] or "table"
    quotas.require_room(session, owner, settings, more_bytes=len(content))
    summary, table = pool.run(_read, content, filename, options)
    quotas.require_room(session, owner, settings, more_bytes=len(content) + len(table))
    dataset = Dataset(
        owner=owner,
        name=filename,
        filename=filename,
        original_digest=blobs.store(session, content),
        table_digest=blobs.store(session, table),
        rows=summary["rows"],
        summary=summary,
        stored_bytes=len(content) + len(table),
    )
    session.add(dataset)
    session.flush()
    return dataset


def _read(content: bytes, filename: str, options: ReadOptions) -> tuple[dict[str, Any], bytes]:
    table = read_table(content, filename, options)
    return table.summary(), table.to_bytes()
