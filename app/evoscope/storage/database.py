"""Connecting to SQLite or PostgreSQL, and the little SQL in which they differ."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session, sessionmaker
from sqlalchemy.sql.functions import FunctionElement

from evoscope.base.errors import SetupError
from evoscope.base.settings import Settings
from evoscope.storage.models import Base

Database = sessionmaker[Session]
MAX_CONNECTIONS = 20
# The first with RETURNING.
MIN_SQLITE = (3, 35)


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home.expanduser().resolve() / "evoscope.sqlite"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        raise SetupError("EVOSCOPE_DATABASE_URL is not a URL such as postgresql://user@host/name.") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SetupError("EVOSCOPE_DATABASE_URL must name a PostgreSQL database or an SQLite file.")
    return url


def connect(settings: Settings, idle_transaction_seconds: float = 600) -> Database:
    """PostgreSQL ends a transaction left idle for the given time, so a frozen process frees its locks."""
    url = database_url(settings)
    common: dict[str, Any] = {
        "pool_size": MAX_CONNECTIONS,
        "hide_parameters": True,
        "json_serializer": partial(json.dumps, allow_nan=False),
    }
    if url.get_backend_name() == "sqlite":
        if sqlite3.sqlite_version_info < MIN_SQLITE:
            raise SetupError(
                f"Evoscope needs SQLite {'.'.join(map(str, MIN_SQLITE))} or later, and this Python has"
                f" {sqlite3.sqlite_version}. Use a newer Python build, or PostgreSQL."
            )
        _create_private_file(Path(str(url.database)))
        patience = {} if "timeout" in url.query else {"timeout": 60}
        engine = create_engine(url, connect_args={"isolation_level": "IMMEDIATE", **patience}, **common)
        event.listen(engine, "connect", _configure_sqlite)
    else:
        arguments = _postgresql_arguments(url, idle_transaction_seconds)
        engine = create_engine(url, connect_args=arguments, pool_pre_ping=True, **common)
    return sessionmaker(engine, expire_on_commit=False)


def _postgresql_arguments(url: URL, idle_transaction_seconds: float) -> dict[str, Any]:
    """Our defaults, where neither the URL nor libpq's variables say otherwise."""
    if repeated := [
        name for name, value in url.query.items() if name not in ("host", "port") and isinstance(value, tuple)
    ]:
        raise SetupError(f"EVOSCOPE_DATABASE_URL gives {repeated[0]} twice.")
    patience = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 10),
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 20_000,
    }
    # Of two options for one setting, the later holds.
    ours = f"-c idle_in_transaction_session_timeout={int(idle_transaction_seconds * 1000)}"
    theirs = url.query.get("options", os.environ.get("PGOPTIONS", ""))
    chosen = {name: value for name, value in patience.items() if name not in url.query}
    return chosen | {"options": f"{ours} {theirs}".strip(), "client_encoding": "utf8"}


def describe(url: URL) -> str:
    """A database's name and place, without any password."""
    if url.get_backend_name() == "sqlite":
        return f"SQLite at {url.database}"
    host = url.host or url.query.get("host") or os.environ.get("PGHOST", "this machine")
    return f"PostgreSQL database {url.database or url.username} on {host}{f':{url.port}' if url.port else ''}"


def require_unicode(engine: Engine) -> None:
    if engine.dialect.name == "postgresql":
        with engine.connect() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            raise SetupError(
                f"The {describe(engine.url)} has the encoding {encoding}, which cannot hold every name."
                " Make one with `createdb --encoding UTF8 --template template0`. `evoscope backup` and"
                " `restore` carry over what this one holds."
            )


def engine_of(database: Database) -> Engine:
    engine: Engine = database.kw["bind"]
    return engine


@contextmanager
def one_moment(settings: Settings) -> Iterator[Connection]:
    """A view of the store that later writes do not change, and that holds none of them up."""
    engine = engine_of(connect(settings))
    try:
        with engine.connect() as connection:
            if engine.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN DEFERRED")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            yield connection
    finally:
        engine.dispose()


def _create_private_file(path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing any handle of an open SQLite file drops this process's locks, so never open one.
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        reason = error.strerror
    else:
        if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
            return
        reason = "Permission denied"
    raise SetupError(
        f"Cannot write to the data folder {path.parent} ({reason}); set EVOSCOPE_HOME to another."
    )


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # secure_delete: purged work is really gone. NORMAL cannot corrupt a database in WAL mode.
    for pragma in (
        "foreign_keys=ON",
        "synchronous=NORMAL",
        "secure_delete=ON",
        "journal_size_limit=67108864",
    ):
        connection.execute(f"PRAGMA {pragma}")


def is_outage(error: BaseException) -> bool:
    """Whether the database is unreachable, locked or full, as opposed to the request being wrong."""
    return isinstance(error, OperationalError | InterfaceError) or (
        isinstance(error, DBAPIError) and error.connection_invalidated
    )


def is_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", None)
    # PostgreSQL's disk_full.
    return getattr(cause, "sqlstate", None) == "53100" or "disk is full" in str(cause)


def outage_reason(error: BaseException) -> str:
    return " ".join(str(getattr(error, "orig", error)).split())[:300]


def insert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def upsert(session: Session, table: type[Base], **values: Any) -> None:
    row = insert(session, table).values(values)
    again = {name: row.excluded[name] for name in values}
    session.execute(row.on_conflict_do_update(index_elements=list(table.__table__.primary_key), set_=again))


class DatabaseNow(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the one clock that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(DatabaseNow, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(DatabaseNow)
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"
