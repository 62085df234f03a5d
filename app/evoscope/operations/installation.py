"""Opening an installation's store: the first step of the server, the workers and local commands."""

from sqlalchemy.exc import DBAPIError

from evoscope.accounts.users import ensure_owner
from evoscope.base.errors import SetupError
from evoscope.base.settings import Settings
from evoscope.operations.scratch import remove_abandoned
from evoscope.queue.tickets import create_queue
from evoscope.storage.database import Database, connect, engine_of, outage_reason, require_unicode
from evoscope.storage.migrate import migrate


def open_store(settings: Settings) -> Database:
    """Connect, and create or upgrade the tables, the queue and the owner's account."""
    remove_abandoned(settings)
    database = connect(settings)
    engine = engine_of(database)
    try:
        require_unicode(engine)
        migrate(engine)
        create_queue(engine)
        with database.begin() as session:
            ensure_owner(session)
    except DBAPIError as error:
        raise SetupError(f"Cannot open the database {engine.url.database}: {outage_reason(error)}") from error
    return database
