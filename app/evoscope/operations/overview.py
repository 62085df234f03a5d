"""Workers, queue and storage by owner. It names people and machines, and never anybody's work."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from evoscope.accounts import users
from evoscope.base.settings import Settings
from evoscope.base.wording import counted
from evoscope.queue import plugins, presence, quotas
from evoscope.storage.models import Dataset, Experiment, Job, Role, State, User, Worker
from evoscope_engine.plugins import failures, loaded
from evoscope_engine.version import ENGINE_VERSION

Activity = Literal["compiling", "idle", "busy"]


class WorkerView(BaseModel):
    host: str
    pid: int
    processor: str
    engine_version: str
    plugins: dict[str, str] = Field(description="Each one's name, and the hash of its source.")
    activity: Activity
    working_for: str | None = Field(description="The owner of its job; `null` when idle.")
    started_at: datetime


class PluginView(BaseModel):
    """One version of a plug-in."""

    name: str
    hash: str
    provides: dict[str, list[str]] | None = Field(description="`null`: this web process has not loaded it.")
    workers: int = Field(description="The live workers that have it.")


class PluginFailure(BaseModel):
    name: str
    error: str
    places: list[str] = Field(description="The web server, and the machines of workers.")


class Usage(BaseModel):
    owner: str
    jobs: dict[State, int] = Field(description="Runs and parts of studies, without those in the trash.")
    busy_seconds: float = Field(description="Workers' time spent on the jobs that are still stored.")
    stored_bytes: int = Field(description="The trash included.")
    trashed_bytes: int
    queued_runs_quota: int | None = Field(description="`null`: no limit.")
    storage_quota_gb: float | None = Field(description="`null`: no limit.")


class Overview(BaseModel):
    engine_version: str
    database: str
    warnings: list[str]
    workers: list[WorkerView]
    plugins: list[PluginView]
    plugin_failures: list[PluginFailure]
    jobs: dict[State, int]
    stored_bytes: int
    owners: list[Usage]


def overview(session: Session, settings: Settings) -> Overview:
    alive = presence.alive(session)
    workers, owners = _workers(session, alive), _usages(session, settings)
    jobs = {state: sum(usage.jobs[state] for usage in owners) for state in State}
    return Overview(
        engine_version=ENGINE_VERSION,
        database="SQLite" if session.get_bind().dialect.name == "sqlite" else "PostgreSQL",
        warnings=_warnings(workers, jobs[State.QUEUED]) + _plugin_warnings(session, alive),
        workers=workers,
        plugins=_plugins(alive),
        plugin_failures=_plugin_failures(alive),
        jobs=jobs,
        stored_bytes=sum(usage.stored_bytes for usage in owners),
        owners=owners,
    )


def _workers(session: Session, alive: list[Worker]) -> list[WorkerView]:
    running = select(Job.worker_id, User.name).join(User).where(Job.state == State.RUNNING)
    served = dict(session.execute(running).all())
    views = []
    for worker in alive:
        activity = "busy" if worker.id in served else "idle" if worker.ready else "compiling"
        doing = {"activity": activity, "working_for": served.get(worker.id)}
        views.append(WorkerView.model_validate(vars(worker) | doing))
    return views


def _warnings(workers: list[WorkerView], waiting: int) -> list[str]:
    if not workers:
        return [f"No worker is alive, with {counted(waiting, 'job')} waiting."]
    if hosts := sorted({worker.host for worker in workers if worker.engine_version != ENGINE_VERSION}):
        return [
            f"Engine versions differ: this server has {ENGINE_VERSION}, and workers on {', '.join(hosts)}"
            " have another. A run that would change version is paused until its owner resumes it."
            " Install one release of Evoscope everywhere."
        ]
    return []


def _plugins(alive: list[Worker]) -> list[PluginView]:
    here = {(each.plugin.name, each.plugin.hash): each.provides for each in loaded()}
    there = Counter((name, str(digest)) for worker in alive for name, digest in worker.plugins.items())
    return [
        PluginView.model_validate(
            {
                "name": name,
                "hash": digest,
                "provides": here.get((name, digest)),
                "workers": there[name, digest],
            }
        )
        for name, digest in sorted({*here, *there})
    ]


def _plugin_failures(alive: list[Worker]) -> list[PluginFailure]:
    found = [(each.name, each.error, "the web server") for each in failures()]
    found += [(each["name"], each["error"], one.host) for one in alive for each in one.plugin_failures]
    places = defaultdict(list)
    for name, error, place in dict.fromkeys(found):
        places[name, error].append(place)
    return [PluginFailure(name=name, error=error, places=own) for (name, error), own in places.items()]


def _plugin_warnings(session: Session, alive: list[Worker]) -> list[str]:
    offers = [worker.plugins for worker in alive]
    waiting = select(Job.plugins, func.count()).where(Job.state == State.QUEUED).group_by(Job.plugins)
    warnings = [
        f"{counted(count, 'run')} {'is' if count == 1 else 'are'} {reason[0].lower()}{reason[1:]}"
        for needs, count in session.execute(waiting)
        if (reason := plugins.awaited(needs, offers))
    ]
    here = plugins.loaded()
    if names := sorted(
        {name for offer in offers for name in here if offer.get(name, here[name]) != here[name]}
    ):
        warnings.append(
            f"Some workers have another version of {plugins.phrase(names)} than this server. A run that finds"
            " only those is paused. Restart the server and the workers on the same files."
        )
    return warnings


def _usages(session: Session, settings: Settings) -> list[Usage]:
    jobs: dict[int, Counter[State]] = defaultdict(Counter)
    busy: dict[int, float] = defaultdict(float)
    trashed: Counter[int] = Counter()
    groups = Job.owner_id, Job.state, or_(Job.trashed_at.is_not(None), Experiment.trashed_at.is_not(None))
    sums = select(*groups, func.count(), func.sum(Job.busy_seconds), func.sum(Job.stored_bytes))
    for owner_id, state, in_trash, count, seconds, size in session.execute(
        sums.join(Job.experiment).group_by(*groups)
    ):
        busy[owner_id] += seconds
        if in_trash:
            trashed[owner_id] += int(size)
        else:
            jobs[owner_id][state] += count
    for table in (Experiment, Dataset):
        sizes = select(table.owner_id, func.sum(table.stored_bytes)).where(table.trashed_at.is_not(None))
        trashed.update({owner: int(size) for owner, size in session.execute(sizes.group_by(table.owner_id))})
    everyone = users.everyone(session)
    stored = quotas.stored_bytes(session, [user.id for user in everyone])
    return [
        Usage(
            owner=user.name,
            jobs={state: jobs[user.id][state] for state in State},
            busy_seconds=busy[user.id],
            stored_bytes=stored[user.id],
            trashed_bytes=trashed[user.id],
            queued_runs_quota=quotas.queued_runs_quota(user, settings),
            storage_quota_gb=quotas.storage_quota_gb(user, settings),
        )
        for user in everyone
        if stored[user.id] or jobs[user.id] or (user.role != Role.VIEWER and not user.disabled)
    ]
