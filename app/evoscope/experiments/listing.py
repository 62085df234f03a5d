"""Finding experiments and runs."""

import json
from typing import Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Select, String, and_, cast, or_, select
from sqlalchemy.orm import Session, selectinload

from evoscope.accounts import access
from evoscope.base.schema import Id, Page
from evoscope.experiments.views import ExperimentView, RunView, experiment_views, run_view
from evoscope.storage.models import Experiment, Job, Run, State, User
from evoscope.storage.paging import Window, page_of

Scope = Literal["visible", "mine", "everyone"]
_NO_CONTROLS = r"^[^\x00-\x1f]*$"


class Scoped(Window):
    scope: Scope = Field(
        "visible",
        description="`visible`: yours and what is shared. `everyone` adds, for admins, private work.",
    )


class ExperimentSearch(Scoped):
    q: str = Field(
        "", max_length=200, pattern=_NO_CONTROLS, description="Words in name, notes, tags or owner."
    )
    tag: str = Field("", max_length=40, pattern=_NO_CONTROLS)


class RunSearch(Window):
    state: State | None = None
    configuration_id: Id | None = None


def in_scope(visitor: access.Visitor, table: type[access.Work], scope: Scope) -> ColumnElement[bool]:
    readable = access.readable(visitor, table)
    mine = table.owner_id == (visitor.user.id if visitor.user else None)
    if scope == "mine":
        return and_(readable, mine)
    return and_(readable, or_(mine, table.shared)) if scope == "visible" and visitor.is_admin else readable


def find_experiments(
    session: Session, visitor: access.Visitor, search: ExperimentSearch
) -> Page[ExperimentView]:
    query = (
        select(Experiment).where(in_scope(visitor, Experiment, search.scope)).order_by(Experiment.id.desc())
    )
    tags = cast(Experiment.tags, String)
    for word in search.q.split()[:10]:
        query = query.where(
            or_(
                Experiment.name.icontains(word, autoescape=True),
                Experiment.notes.icontains(word, autoescape=True),
                tags.icontains(json.dumps(word)[1:-1], autoescape=True),
                Experiment.owner.has(User.name.icontains(word, autoescape=True)),
            )
        )
    if search.tag:
        query = query.where(tags.icontains(json.dumps(search.tag), autoescape=True))
    experiments, total = page_of(session, query, search)
    return Page(items=experiment_views(session, experiments), total=total)


def jobs_of(experiment: Experiment) -> ColumnElement[bool]:
    """The condition for an experiment's jobs, leaving out those in the trash."""
    return and_(Job.experiment_id == experiment.id, Job.trashed_at.is_(None))


def runs_of(experiment: Experiment) -> Select[Run]:
    return select(Run).where(jobs_of(experiment)).order_by(Run.id).options(selectinload(Run.configuration))


def find_runs(session: Session, experiment: Experiment, search: RunSearch) -> Page[RunView]:
    query = runs_of(experiment)
    if search.state:
        query = query.where(Run.state == search.state)
    if search.configuration_id:
        query = query.where(Run.configuration_id == search.configuration_id)
    runs, total = page_of(session, query, search)
    return Page(items=[run_view(run) for run in runs], total=total)
