"""Keeping the queue true: whoever supervises workers, or serves pages without any, does this meanwhile."""

import logging
import threading
import time

from sqlalchemy import false, update

from evoscope.queue import presence, tickets
from evoscope.storage.database import Database, engine_of, outage_reason
from evoscope.storage.models import Worker

log = logging.getLogger(__name__)


def keep_up(database: Database, timeout: float, stopping: threading.Event) -> None:
    steady_since = reached = time.monotonic()
    while not stopping.wait(presence.beat_seconds(timeout)):
        try:
            with database.begin() as session:
                # Waits for SQLite's write lock, as heartbeats do.
                session.execute(update(Worker).where(false()).values(ready=Worker.ready))
                # After an outage everyone looks silent; give them a whole timeout to speak again.
                if time.monotonic() - reached > timeout / 2:
                    steady_since = time.monotonic()
                reached = time.monotonic()
                if reached - steady_since > timeout:
                    presence.recover_silent(session)
            tickets.reconcile(engine_of(database), timeout)
        except Exception as error:
            steady_since = time.monotonic()
            log.warning("housekeeping failed", extra={"reason": outage_reason(error)})
