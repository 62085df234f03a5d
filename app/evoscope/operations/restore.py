"""Bringing a backup into a store, in one transaction: whole into an empty one, or as one person's work."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import Table, delete, select, text, update
from sqlalchemy.orm import Session

from evoscope.accounts import users
from evoscope.base.errors import Conflict
from evoscope.base.schema import MAX_ID
from evoscope.operations.backup import Backup
from evoscope.operations.rows import Row, batches, last_ids, skip_ids
from evoscope.queue import control, tickets
from evoscope.storage.database import upsert
from evoscope.storage.models import (
    Base,
    BlobChunk,
    Dataset,
    Experiment,
    Job,
    PluginSource,
    State,
    Token,
    TokenKind,
    User,
)

_NOT_WORK = ("users", "tokens", "sign_in_attempts", "workers", "facts")


def _settle(backup: Backup) -> None:
    """Undo what belonged to the moment: running jobs wait at their checkpoints, and nobody is signed in."""
    backup.connection.execute(
        update(Job).where(Job.state == State.RUNNING, ~control.TRACKED).values(state=State.QUEUED)
    )
    backup.connection.execute(update(Job).values(ticket=None, worker_id=None, epoch=Job.epoch + 1))
    backup.connection.execute(delete(Token).where(Token.kind.in_([TokenKind.SESSION, TokenKind.SIGN_IN])))


def _require_empty(session: Session) -> None:
    """Having been started does not count as use: that only makes an owner without a password."""
    if session.get_bind().dialect.name == "sqlite":
        session.execute(text("BEGIN IMMEDIATE"))
    else:
        session.execute(text("LOCK TABLE users, experiments, datasets IN EXCLUSIVE MODE"))
    first, *others = users.everyone(session)
    has_work = any(session.scalar(select(table.id).limit(1)) for table in (Experiment, Dataset))
    if has_work or others or first.password_hash:
        raise Conflict(
            "This store is in use, so nothing was changed. To add the backup's work to it, name the account"
            " that shall own it: --as NAME. To replace it, restore into a new database or data folder."
        )


def restore(session: Session, backup: Backup) -> None:
    """Everything, with its ids: accounts, passwords, API tokens and links work as before."""
    _settle(backup)
    _require_empty(session)
    session.execute(delete(User))
    session.execute(delete(BlobChunk))
    session.execute(delete(PluginSource))
    for table in Base.metadata.sorted_tables:
        for batch in batches(backup.connection, table):
            session.execute(table.insert(), batch)
    for used in (backup.manifest.last_ids, last_ids(backup.connection)):
        skip_ids(session.connection(), {name: used[name] for name in used.keys() & Base.metadata.tables})
    tickets.feed_everyone(session)


class Merge:
    """Adds a backup's work to a store in use, with new ids, as the private work of one account."""

    def __init__(self, session: Session, owner: User) -> None:
        self.session = session
        self.owner = owner
        self.new_ids: dict[str, dict[int, int]] = defaultdict(dict)
        self.added: Counter[str] = Counter()
        self.skipped = 0

    def run(self, backup: Backup) -> None:
        _settle(backup)
        # Data sets first: experiments name them inside JSON, where no foreign key shows it.
        for table in sorted(Base.metadata.sorted_tables, key=lambda table: table.name != "datasets"):
            if table.name not in _NOT_WORK:
                for batch in batches(backup.connection, table):
                    for row in batch:
                        self._add(table, row)
        tickets.feed_everyone(self.session)

    def _add(self, table: Table, row: Row) -> None:
        for by_hash in (BlobChunk, PluginSource):
            if table is by_hash.__table__:
                upsert(self.session, by_hash, **row)
                return
        if not self._relink(table, row) or ("shared" in row and self._came_before(table, row)):
            return
        if "shared" in row:
            row["shared"] = False
        if "id" in row:
            old_id = row.pop("id")
            added = self.session.execute(table.insert().returning(table.c.id), row)
            self.new_ids[table.name][old_id] = added.scalar_one()
        else:
            self.session.execute(table.insert(), row)
        self.added[table.name] += 1

    def _came_before(self, table: Table, row: Row) -> bool:
        """The same laptop may be brought in twice. Work is known by its owner and its microsecond."""
        same = select(table.c.id).where(
            table.c.owner_id == self.owner.id, table.c.created_at == row["created_at"]
        )
        new_ids = self.new_ids[table.name]
        earlier = next((each for each in self.session.scalars(same) if each not in new_ids.values()), None)
        if earlier is None:
            return False
        if table is Dataset.__table__:
            new_ids[row["id"]] = earlier
        self.skipped += 1
        return True

    def _relink(self, table: Table, row: Row) -> bool:
        """Point the row at the new ids. False if it is part of something that was skipped."""
        for key in table.foreign_keys:
            column, target = key.parent.name, key.column.table.name
            if target == User.__tablename__:
                row[column] = self.owner.id
            elif row[column] is not None:
                row[column] = self.new_ids[target].get(row[column])
                if row[column] is None and key.ondelete != "SET NULL":
                    return False
        if table is Experiment.__table__:
            for problem in row["spec"].get("problems", []):
                self._relink_problem(problem)
        elif "problem" in row:
            self._relink_problem(row["problem"])
        return True

    def _relink_problem(self, problem: dict[str, Any]) -> None:
        if "dataset" in problem:
            # The old id of a purged data set would now name someone else's.
            problem["dataset"] = self.new_ids["datasets"].get(problem["dataset"], MAX_ID)
