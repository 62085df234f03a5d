"""Reading a store's rows in bounded memory, and its counters of ids."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, LargeBinary, Table, func, select, text

Row = dict[str, Any]


def batches(connection: Connection, table: Table) -> Iterator[list[Row]]:
    """In key order, which puts a run before its forks. Rows that can be large come one at a time."""
    size = 1 if any(isinstance(column.type, LargeBinary) for column in table.columns) else 100
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=size)
    with connection.execute(query) as result:
        for batch in result.mappings().partitions():
            yield [dict(row) for row in batch]


def last_ids(connection: Connection) -> dict[str, int]:
    """The highest id that each table has ever given out, which purging does not lower."""
    query = (
        "SELECT name, seq FROM sqlite_sequence"
        if connection.dialect.name == "sqlite"
        else "SELECT regexp_replace(sequencename, '_id_seq$', ''), coalesce(last_value, 0)"
        " FROM pg_sequences WHERE schemaname = current_schema()"
    )
    return dict(connection.execute(text(query)).all())


def skip_ids(connection: Connection, used: Mapping[str, int]) -> None:
    """Have each named table go on above the given id."""
    present = last_ids(connection)
    for name, last in used.items():
        if last <= present.get(name, 0):
            continue
        if connection.dialect.name == "sqlite":
            values = {"name": name, "last": last}
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
        else:
            connection.execute(select(func.setval(func.pg_get_serial_sequence(name, "id"), last)))
