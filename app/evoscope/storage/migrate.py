"""Bringing a database to this program's schema."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, func, select

from evoscope.base.errors import SetupError
from evoscope.base.resources import resource_folder

_MIGRATION_LOCK = 0x45564F53


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
    return config


def is_current(connection: Connection) -> bool:
    """Whether no migration is due. A database from a later release is refused."""
    scripts = ScriptDirectory.from_config(alembic_config())
    stored = MigrationContext.configure(connection).get_current_revision()
    if stored is not None and stored not in {script.revision for script in scripts.walk_revisions()}:
        raise SetupError(
            f"The database (schema {stored}) is newer than this Evoscope ({scripts.get_current_head()})."
            " Upgrade Evoscope; nothing was changed."
        )
    return stored == scripts.get_current_head()


def migrate(engine: Engine) -> None:
    """Apply what is due in one transaction, under a lock, since several processes may start at once."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            # Both settings last, and auto_vacuum takes effect only before the first table exists.
            connection.exec_driver_sql("PRAGMA auto_vacuum=INCREMENTAL")
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if not is_current(connection):
            command.upgrade(alembic_config(connection), "head")
        connection.commit()
