"""The backup file: a gzipped SQLite database of Evoscope's tables, with a manifest in one more table.

Being a store itself, an old backup is brought up to date by the ordinary migrations.
"""

import gzip
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from alembic import command
from alembic.runtime.migration import MigrationContext
from pydantic import BaseModel, ValidationError
from sqlalchemy import JSON, URL, Connection, MetaData, NullPool, Table, create_engine, event, text
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.exc import DBAPIError

from evoscope import __version__
from evoscope.base.errors import SetupError
from evoscope.base.settings import Settings
from evoscope.operations.rows import batches, last_ids
from evoscope.operations.scratch import scratch_file
from evoscope.storage.database import one_moment
from evoscope.storage.migrate import alembic_config, is_current

FORMAT = 1
_SQLITE_HEADER = b"SQLite format 3\0"
_NOT_COPIED = ("alembic_version", "sign_in_attempts", "workers", "facts")
_DAMAGED = "This is not an Evoscope backup, or it is damaged or cut short. Nothing was changed."


class Manifest(BaseModel):
    format: int
    evoscope: str
    created_at: float
    rows: dict[str, int]
    last_ids: dict[str, int]


@dataclass(frozen=True)
class Backup:
    """An unpacked backup, in this release's schema."""

    manifest: Manifest
    connection: Connection


@contextmanager
def _open_scratch(path: Path) -> Iterator[Connection]:
    with create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool).connect() as connection:
        connection.exec_driver_sql("PRAGMA synchronous=OFF")
        yield connection


def _portable_type(_inspector: object, _table: Table, column: ReflectedColumn) -> None:
    is_json = isinstance(column["type"], JSON)
    column["type"] = JSON(none_as_null=True) if is_json else column["type"].as_generic()


def _copy(source: Connection, copy: Connection) -> Manifest:
    """In the source's own schema, so that a new release can back a store up before upgrading it."""
    revision = MigrationContext.configure(source).get_current_revision()
    if revision is None:
        raise SetupError("There is no store to back up. Check EVOSCOPE_HOME and EVOSCOPE_DATABASE_URL.")
    # Refuses a store of a later release.
    is_current(source)
    command.upgrade(alembic_config(copy), revision)
    schema = MetaData()
    event.listen(schema, "column_reflect", _portable_type)
    schema.reflect(copy)
    rows = {name: 0 for name in schema.tables if name not in _NOT_COPIED}
    for name in rows:
        for batch in batches(source, schema.tables[name]):
            copy.execute(schema.tables[name].insert(), batch)
            rows[name] += len(batch)
    used = {name: last for name, last in last_ids(source).items() if name in rows}
    manifest = Manifest(format=FORMAT, evoscope=__version__, created_at=time.time(), rows=rows, last_ids=used)
    copy.execute(text("CREATE TABLE manifest (content TEXT)"))
    copy.execute(text("INSERT INTO manifest VALUES (:content)"), {"content": manifest.model_dump_json()})
    copy.commit()
    return manifest


def write(settings: Settings, output: IO[bytes]) -> Manifest:
    with scratch_file(settings) as path:
        with one_moment(settings) as source, _open_scratch(path) as copy:
            manifest = _copy(source, copy)
        with path.open("rb") as plain, gzip.GzipFile("", "wb", compresslevel=1, fileobj=output) as packed:
            shutil.copyfileobj(plain, packed)
    return manifest


def save(settings: Settings, path: Path) -> Manifest:
    """The file is private, and gets its name only once it is whole and on the disk."""
    if path.exists():
        raise SetupError(f"{path} already exists; choose another name.")
    descriptor, unfinished = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as output:
            manifest = write(settings, output)
            output.flush()
            os.fsync(descriptor)
        Path(unfinished).rename(path)
    finally:
        Path(unfinished).unlink(missing_ok=True)
    return manifest


def _unpack(file: IO[bytes], path: Path) -> None:
    """Reading to the end is what checks gzip's length and checksum."""
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed, path.open("wb") as plain:
            if packed.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
                raise SetupError(_DAMAGED)
            plain.write(_SQLITE_HEADER)
            shutil.copyfileobj(packed, plain)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise SetupError(_DAMAGED) from None


def _read_manifest(connection: Connection) -> Manifest:
    try:
        query = text("SELECT json_extract(content, '$.format'), content FROM manifest")
        version, content = connection.execute(query).first() or (FORMAT, "")
        if version != FORMAT:
            raise SetupError(
                f"This backup has format {version}, from a later Evoscope. Upgrade to restore it."
            )
        return Manifest.model_validate_json(content)
    except (DBAPIError, ValidationError):
        raise SetupError(_DAMAGED) from None


@contextmanager
def opened(settings: Settings, file: IO[bytes]) -> Iterator[Backup]:
    with scratch_file(settings) as path:
        _unpack(file, path)
        with _open_scratch(path) as connection:
            manifest = _read_manifest(connection)
            try:
                is_current(connection)
            except SetupError:
                raise SetupError(
                    f"This backup is from a later Evoscope ({manifest.evoscope}). Upgrade to restore it."
                ) from None
            command.upgrade(alembic_config(connection), "head")
            yield Backup(manifest, connection)
