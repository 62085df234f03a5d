"""The tables. Times are seconds since 1970."""

import json
import time
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Dialect,
    Double,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    String,
    TypeDecorator,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

Json = dict[str, Any]
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    FAILED = "failed"
    # Of a run on another engine, which has stopped reporting.
    LOST = "lost"


ACTIVE = (State.QUEUED, State.RUNNING)
UNFINISHED = (*ACTIVE, State.PAUSED, State.LOST)


class Role(StrEnum):
    ADMIN = "admin"
    MEMBER = "member"
    VIEWER = "viewer"


class TokenKind(StrEnum):
    SESSION = "session"
    API = "api"
    SIGN_IN = "sign_in"
    INVITATION = "invitation"
    SHARE = "share"
    BROWSER = "browser"


# Each plug-in's name and the hash of its source. A job takes any version where it has no hash.
Versions = dict[str, str | None]


class SortedJson(TypeDecorator[Versions]):
    """JSON as text, so that equal values compare as equal in SQL."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: Versions | None, dialect: Dialect) -> str:
        return json.dumps(value or {}, sort_keys=True)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Versions:
        return dict(json.loads(value or "{}"))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        float: Double,
        Json: JSON(none_as_null=True),
        list[Json]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
        StrEnum: Enum(
            StrEnum, native_enum=False, length=20, values_callable=lambda kind: list(map(str, kind))
        ),
    }


class User(Base):
    __tablename__ = "users"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str | None]
    disabled: Mapped[bool] = mapped_column(default=False)
    # None: the installation's default applies.
    queued_runs_quota: Mapped[int | None]
    storage_quota_gb: Mapped[float | None]
    created_at: Mapped[float] = mapped_column(default=time.time)


class Token(Base):
    """A secret of any kind, stored as its digest. `user` holds it or, for links to pass on, made it."""

    __tablename__ = "tokens"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[TokenKind]
    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    label: Mapped[str] = mapped_column(default="")
    invited_role: Mapped[Role | None]
    experiment_id: Mapped[int | None] = mapped_column(ForeignKey("experiments.id", ondelete="CASCADE"))
    dataset_id: Mapped[int | None] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"))
    created_at: Mapped[float] = mapped_column(default=time.time)
    expires_at: Mapped[float | None]

    user: Mapped[User] = relationship(lazy="joined")


class SignInAttempt(Base):
    __tablename__ = "sign_in_attempts"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    at: Mapped[float] = mapped_column(default=time.time)


class BlobChunk(Base):
    """A piece of immutable content, found by the SHA-256 of the whole."""

    __tablename__ = "blob_chunks"

    digest: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Owned(Base):
    """Work that belongs to one person, who may share it or put it in the trash."""

    __abstract__ = True
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str]
    shared: Mapped[bool] = mapped_column(default=False)
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    created_at: Mapped[float] = mapped_column(default=time.time)
    trashed_at: Mapped[float | None]


class Dataset(Owned):
    __tablename__ = "datasets"

    filename: Mapped[str]
    original_digest: Mapped[str]
    table_digest: Mapped[str]
    rows: Mapped[int]
    summary: Mapped[Json]

    owner: Mapped[User] = relationship(lazy="joined")


class Experiment(Owned):
    __tablename__ = "experiments"

    notes: Mapped[str] = mapped_column(default="")
    tags: Mapped[list[str]] = mapped_column(default=list)
    spec: Mapped[Json]
    study: Mapped[str | None]

    owner: Mapped[User] = relationship(lazy="joined")
    configurations: Mapped[list["Configuration"]] = relationship(
        order_by="Configuration.id", passive_deletes="all"
    )


class Configuration(Base):
    """A problem and an algorithm, both fully resolved. Its runs differ in their seed alone."""

    __tablename__ = "configurations"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    experiment_id: Mapped[int] = mapped_column(ForeignKey("experiments.id", ondelete="CASCADE"), index=True)
    label: Mapped[str]
    problem_label: Mapped[str]
    algorithm_label: Mapped[str]
    problem: Mapped[Json]
    algorithm: Mapped[Json]
    swept: Mapped[Json] = mapped_column(default=dict)
    problem_digest: Mapped[str] = mapped_column(index=True)
    # None in rows of release 1.0.0.
    profile: Mapped[Json | None]


class Job(Base):
    """Queued work of any kind. Each change of hands raises `epoch`, which fences out the last holder."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "state", "owner_id", "plugins", "turn", "id"),
        NEVER_REUSE_IDS,
    )
    __mapper_args__ = {"polymorphic_on": "kind"}

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    experiment_id: Mapped[int] = mapped_column(ForeignKey("experiments.id", ondelete="CASCADE"), index=True)
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    epoch: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
    notice: Mapped[str | None]

    turn: Mapped[int] = mapped_column(default=0)
    ticket: Mapped[str | None] = mapped_column(index=True)
    ticket_at: Mapped[float | None]
    priority: Mapped[int] = mapped_column(default=1)
    worker_id: Mapped[str | None]
    crashes: Mapped[int] = mapped_column(default=0)
    engine_version: Mapped[str | None]
    plugins: Mapped[Versions] = mapped_column(SortedJson, default=dict, server_default="{}")
    attempts: Mapped[list[Json]] = mapped_column(default=list)
    interruptions: Mapped[list[Json]] = mapped_column(default=list, server_default="[]")

    busy_seconds: Mapped[float] = mapped_column(default=0.0)
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    created_at: Mapped[float] = mapped_column(default=time.time)
    changed_at: Mapped[float] = mapped_column(default=0.0, index=True)
    trashed_at: Mapped[float | None] = mapped_column(index=True)

    experiment: Mapped[Experiment] = relationship()


class Run(Job):
    __mapper_args__ = {"polymorphic_identity": "run"}

    configuration_id: Mapped[int] = mapped_column(
        ForeignKey("configurations.id", ondelete="CASCADE"), nullable=True, index=True
    )
    seed: Mapped[int] = mapped_column(BigInteger, nullable=True)
    generation: Mapped[int | None]
    stop_reason: Mapped[str | None]
    latest: Mapped[Json | None]
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"), index=True)
    fork_generation: Mapped[int | None]
    # Set where each seed has rows of its own.
    own_problem_digest: Mapped[str | None] = mapped_column(index=True)

    configuration: Mapped[Configuration] = relationship()

    @property
    def problem_digest(self) -> str:
        return self.own_problem_digest or self.configuration.problem_digest


class TrackedRun(Run):
    """A run on another engine, which reports its generations. It is never queued, and has no worker."""

    __mapper_args__ = {"polymorphic_identity": "tracked"}

    report_key: Mapped[str | None] = mapped_column(index=True)
    # Both on the database's clock.
    reported_at: Mapped[float | None]
    report_due: Mapped[float | None]


class StudyPart(Job):
    """A piece of a study that is not one run."""

    __mapper_args__ = {"polymorphic_identity": "study_part"}

    spec: Mapped[Json] = mapped_column(nullable=True)


class Result(Base):
    """What a job has found so far: a run's model and front, or a study part's numbers."""

    __tablename__ = "results"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    content: Mapped[Json]


class Checkpoint(Base):
    __tablename__ = "checkpoints"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    content: Mapped[bytes]


class Snapshot(Base):
    __tablename__ = "snapshots"

    run_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    generation: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Ancestry(Base):
    """The descent of a run's best tree as of one generation, kept so that it need not be replayed."""

    __tablename__ = "ancestries"

    run_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    generation: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class SeriesBlock(Base):
    """Consecutive generations of one part of a run: little-endian float64, a row for each of `names`."""

    __tablename__ = "series_blocks"

    run_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    last_generation: Mapped[int] = mapped_column(primary_key=True)
    names: Mapped[list[str]]
    numbers: Mapped[bytes]
    # Of a sparse block: a row of bits for each name, set where `numbers` has a value.
    mask: Mapped[bytes | None]
    # Whether `numbers` is compressed with zlib.
    deflated: Mapped[bool] = mapped_column(server_default=false())


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(String, primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    processor: Mapped[str]
    engine_version: Mapped[str]
    ready: Mapped[bool]
    plugins: Mapped[Versions] = mapped_column(SortedJson, default=dict, server_default="{}")
    plugin_failures: Mapped[list[Json]] = mapped_column(default=list, server_default="[]")
    started_at: Mapped[float] = mapped_column(default=time.time)
    # On the database's clock; each heartbeat pushes it one timeout ahead.
    alive_until: Mapped[float]


class PluginSource(Base):
    """A version of a plug-in that some run has used, under the SHA-256 of its source."""

    __tablename__ = "plugin_sources"

    hash: Mapped[str] = mapped_column(primary_key=True)
    source: Mapped[bytes]


class Fact(Base):
    """Something that one process of this installation tells the others."""

    __tablename__ = "facts"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]
