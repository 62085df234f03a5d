"""What routes ask for by annotation. Access is checked here, once for every route."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.concurrency import contextmanager_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base import pool
from evoscope.base.errors import NotSignedIn
from evoscope.base.schema import MAX_ID
from evoscope.base.settings import Settings
from evoscope.storage.database import Database
from evoscope.storage.models import Dataset, Experiment, Run, User
from evoscope.web.credentials import identify

PathId = Annotated[int, Path(ge=1, le=MAX_ID)]


@contextmanager
def _committing(database: Database) -> Iterator[Session]:
    with database() as session:
        yield session
        session.commit()


@asynccontextmanager
async def short_session(request: Request) -> AsyncIterator[Session]:
    """Waiting for a connection happens here, not on a thread that a connection's holder may need."""
    async with (
        request.app.state.connections,
        contextmanager_in_threadpool(_committing(request.app.state.database)) as session,
    ):
        yield session


async def _session(request: Request) -> AsyncIterator[Session]:
    turn = request.app.state.audience.turn() if "x-refresh" in request.headers else nullcontext()
    async with turn, short_session(request) as session:
        yield session


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


# Scoped to the function: the commit comes before the response, and a stream holds no connection.
DbSession = Annotated[Session, Depends(_session, scope="function")]
AppSettings = Annotated[Settings, Depends(_settings)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _visitor(request: Request, session: DbSession, _documented: _Bearer) -> access.Visitor:
    visitor = identify(request, session)
    if visitor is None:
        raise NotSignedIn("Sign in, or send a valid token as `Authorization: Bearer TOKEN`.")
    request.state.visitor = visitor
    request.state.user_id = visitor.user.id if visitor.user else None
    return visitor


async def _charged_visitor(visitor: Annotated[access.Visitor, Depends(_visitor)]) -> access.Visitor:
    """Not on a thread, whose context the route would not inherit. A link counts apart from its maker."""
    pool.work_for(visitor.user.id if visitor.user else ("link", visitor.links[0].user_id))
    return visitor


Visitor = Annotated[access.Visitor, Depends(_charged_visitor)]


async def _account(visitor: Visitor) -> User:
    return access.require_account(visitor)


async def _member(visitor: Visitor) -> User:
    return access.require_member(visitor)


async def _admin(visitor: Visitor) -> User:
    return access.require_admin(visitor)


Account = Annotated[User, Depends(_account)]
Member = Annotated[User, Depends(_member)]
Admin = Annotated[User, Depends(_admin)]


def _visible_experiment(experiment_id: PathId, session: DbSession, visitor: Visitor) -> Experiment:
    return access.load(session, visitor, Experiment, experiment_id)


def _visible_dataset(dataset_id: PathId, session: DbSession, visitor: Visitor) -> Dataset:
    return access.load(session, visitor, Dataset, dataset_id)


def _visible_run(run_id: PathId, session: DbSession, visitor: Visitor) -> Run:
    return access.load_run(session, visitor, run_id)


VisibleExperiment = Annotated[Experiment, Depends(_visible_experiment)]
VisibleDataset = Annotated[Dataset, Depends(_visible_dataset)]
VisibleRun = Annotated[Run, Depends(_visible_run)]


async def _own_experiment(experiment: VisibleExperiment, visitor: Visitor) -> Experiment:
    access.require_change(visitor, experiment)
    return experiment


async def _own_dataset(dataset: VisibleDataset, visitor: Visitor) -> Dataset:
    access.require_change(visitor, dataset)
    return dataset


async def _own_run(run: VisibleRun, visitor: Visitor) -> Run:
    access.require_change(visitor, run)
    return run


async def _experiment_to_withdraw(experiment: VisibleExperiment, visitor: Visitor) -> Experiment:
    access.require_ownership(visitor, experiment)
    return experiment


async def _dataset_to_withdraw(dataset: VisibleDataset, visitor: Visitor) -> Dataset:
    access.require_ownership(visitor, dataset)
    return dataset


# Also an owner who has since been made a viewer.
OwnedExperiment = Annotated[Experiment, Depends(_experiment_to_withdraw)]
OwnedDataset = Annotated[Dataset, Depends(_dataset_to_withdraw)]
OwnExperiment = Annotated[Experiment, Depends(_own_experiment)]
OwnDataset = Annotated[Dataset, Depends(_own_dataset)]
OwnRun = Annotated[Run, Depends(_own_run)]
