"""Uploaded tables: the original file, kept as it came, and its reading."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import String, cast, select
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base import pool
from evoscope.base.schema import Page
from evoscope.base.settings import Settings
from evoscope.experiments.listing import Scoped, in_scope
from evoscope.experiments.views import ExperimentView, experiment_views
from evoscope.queue import quotas
from evoscope.storage import blobs
from evoscope.storage.models import Configuration, Dataset, Experiment, User
from evoscope.storage.paging import Window, page_of
from evoscope.tables import ReadOptions, Table, TableSelection, read_table, table_problem


class ColumnView(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    numeric: bool
    missing: int
    default_input: bool
    usable: bool = Field(description="Whether it can be an input: numbers, or a category.")
    levels: list[str] = Field([], description="A category's names.")
    uncertainty_of: str | None = Field(None, description="The column whose uncertainty it seems to be.")

    @model_validator(mode="before")
    @classmethod
    def _without_categories(cls, stored: Any) -> Any:
        """Release 1.0.0 could use only numbers."""
        return {"usable": stored["numeric"]} | stored if isinstance(stored, dict) else stored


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
    options: ReadOptions = Field(description="How the file was read.")
    corrections: ReadOptions = Field(
        ReadOptions(), description="The options that were given, not worked out."
    )


class SelectionView(BaseModel):
    inputs: list[str]
    train_rows: int
    test_rows: int
    notes: list[str] = Field(description="On the columns and rows that are left out.")


def dataset_view(dataset: Dataset) -> DatasetView:
    own = {name: getattr(dataset, name) for name in ("id", "name", "filename", "shared", "created_at")}
    return DatasetView.model_validate(dataset.summary | own | {"owner": dataset.owner.name})


def likely_target(dataset: DatasetView, asked: str | None = None) -> str | None:
    """Return the column asked for if it holds numbers, else the last that would do as an input."""
    numeric = [column for column in dataset.columns if column.numeric]
    ranked = sorted(
        numeric, key=lambda column: (column.name == asked, column.default_input, not column.uncertainty_of)
    )
    return ranked[-1].name if ranked else None


def try_selection(session: Session, dataset: Dataset, selection: TableSelection) -> SelectionView:
    return pool.run(_select, blobs.load(session, dataset.table_digest), selection)


def _select(table: bytes, selection: TableSelection) -> SelectionView:
    problem, notes = table_problem(Table.from_bytes(table), selection, "")
    train_rows, test_rows = problem.train_rows, len(problem.y) - problem.train_rows
    return SelectionView(inputs=list(problem.inputs), train_rows=train_rows, test_rows=test_rows, notes=notes)


def find_datasets(session: Session, visitor: access.Visitor, search: Scoped) -> Page[DatasetView]:
    query = select(Dataset).where(in_scope(visitor, Dataset, search.scope)).order_by(Dataset.id.desc())
    found, total = page_of(session, query, search)
    return Page(items=[dataset_view(dataset) for dataset in found], total=total)


def experiments_from(
    session: Session, visitor: access.Visitor, dataset: Dataset, window: Window
) -> Page[ExperimentView]:
    # Matched as text: PostgreSQL's JSON operators fail on any row that holds an escaped NUL.
    problem = cast(Configuration.problem, String)
    uses_it = Experiment.configurations.any(problem.regexp_match(f'"dataset": {dataset.id}[,}}]'))
    query = select(Experiment).where(access.readable(visitor, Experiment), uses_it)
    found, total = page_of(session, query.order_by(Experiment.id.desc()), window)
    return Page(items=experiment_views(session, found), total=total)


def add_dataset(
    session: Session, settings: Settings, owner: User, content: bytes, filename: str, options: ReadOptions
) -> Dataset:
    quotas.require_room(session, owner, settings, more_bytes=len(content))
    summary, table = pool.run(_read, content, filename, options)
    quotas.require_room(session, owner, settings, more_bytes=len(content) + len(table))
    dataset = Dataset(owner=owner, name=filename, filename=filename)
    dataset.original_digest = blobs.store(session, content)
    _keep_reading(session, dataset, summary, table, len(content))
    return dataset


def read_again(session: Session, settings: Settings, dataset: Dataset, options: ReadOptions) -> None:
    """Read the original with other options. Experiments keep the numbers that they were launched with."""
    content = blobs.load(session, dataset.original_digest)
    summary, table = pool.run(_read, content, dataset.filename, options)
    if (growth := len(content) + len(table) - dataset.stored_bytes) > 0:
        quotas.require_room(session, dataset.owner, settings, more_bytes=growth)
    _keep_reading(session, dataset, summary, table, len(content))
    blobs.delete_unused(session)


def _keep_reading(
    session: Session, dataset: Dataset, summary: dict[str, Any], table: bytes, original_bytes: int
) -> None:
    dataset.table_digest = blobs.store(session, table)
    dataset.rows, dataset.summary = summary["rows"], summary
    dataset.stored_bytes = original_bytes + len(table)
    session.add(dataset)
    session.flush()


def _read(content: bytes, filename: str, options: ReadOptions) -> tuple[dict[str, Any], bytes]:
    table = read_table(content, filename, options)
    return table.summary() | {"corrections": options.model_dump()}, table.to_bytes()
