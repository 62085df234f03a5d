"""Reports of other engines, written straight to the store that `evoscope serve` shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import call

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.errors import Refusal, SetupError
from evoscope.cli.local import LocalStore
from evoscope.client import EvoscopeError, Unreachable
from evoscope.client.reports import Ending
from evoscope.storage.database import outage_reason
from evoscope.storage.models import UNFINISHED, Run
from evoscope.tracking import opening, reporting
from evoscope_engine.errors import InputError


class LocalReports:
    """The courier is a process of its own already, so it measures without a pool."""

    @cached_property
    def store(self) -> LocalStore:
        return LocalStore.open()

    def open(self, body: bytes) -> int:
        with self._session() as session:
            return opening.open_run(session, self.store.settings, self.store.visitor, body, call).id

    def report(self, run_id: int, body: bytes) -> None:
        with self._session() as session:
            reporting.report(session, self.store.settings, self._run(session, run_id), body, call)

    def finish(self, run_id: int, body: bytes) -> None:
        with self._session() as session:
            reporting.finish(session, self._run(session, run_id), Ending.model_validate_json(body))

    def has_ended(self, run_id: int) -> bool:
        with self._session() as session:
            return self._run(session, run_id).state not in UNFINISHED

    def _run(self, session: Session, run_id: int) -> Run:
        return access.load_run(session, self.store.visitor, run_id)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            with self.store.database() as session:
                yield session
                session.commit()
        except InputError as error:
            raise EvoscopeError(str(error), 422) from error
        except Refusal as error:
            raise EvoscopeError(str(error), error.status) from error
        except SetupError as error:
            raise Unreachable(str(error)) from error
        except DBAPIError as error:
            raise Unreachable(f"The database does not answer: {outage_reason(error)}.") from error
