import gzip
import io
import os
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import insert, select, text, update

from evoscope.accounts import users
from evoscope.base.errors import Conflict, SetupError
from evoscope.base.resources import resource_folder
from evoscope.base.schema import MAX_ID
from evoscope.operations import backup, restore
from evoscope.queue.lease import claim
from evoscope.storage import migrate
from evoscope.storage.models import Base, BlobChunk, Run
from tests.support.servers import Lab, environment, evoscope, spec

TABLE = b"a,b,y\n" + b"".join(b"%d,%d,%d\n" % (n, n % 7, n * (n % 7)) for n in range(40))


def on_table(dataset, **settings):
    return spec(**settings) | {"problems": [{"dataset": dataset, "target": "y"}]}


@pytest.fixture(scope="module")
def source(shared_lab, tmp_path_factory):
    """Backed up with one run finished, one running and one queued. They then end in the original."""
    lab = shared_lab
    kept, purged = lab.upload(TABLE)["id"], lab.upload(TABLE + b"1,1,1\n")["id"]
    orphan, [finished] = lab.complete(on_table(purged))
    experiment, runs = lab.launch(on_table(kept, seeds=[1, 2]) | {"name": "Under way"})
    link = lab.call("POST", f"/experiments/{experiment}/links", {})["secret"]
    lab.call("PATCH", f"/experiments/{experiment}", {"shared": True})
    last, [last_run] = lab.launch(spec())
    for path in (f"/datasets/{purged}", f"/experiments/{last}"):
        lab.call("DELETE", path)
        lab.call("DELETE", f"/trash{path}")
    for _ in range(4):
        lab.work_once(stopping=True)
    with lab.database.begin() as session:
        lease = claim(session, lab.settings, "busy", *lab.next_ticket())
        session.execute(update(Run).where(Run.id == runs[1]).values(parent_id=finished))
    assert 0 < lab.get(f"/runs/{lease.job_id}")["progress"] < 1

    file = tmp_path_factory.mktemp("backups") / "lab.backup"
    backup.save(lab.settings, file)
    for action in ("pause", "resume"):
        lab.call("POST", f"/experiments/{experiment}/{action}")
    lab.work()
    outcomes = [lab.outcome(run) for run in (finished, *runs)]
    ids = {"runs": [finished, *runs], "experiments": [orphan, experiment], "next": (last + 1, [last_run + 1])}
    return SimpleNamespace(file=file, link=link, outcomes=outcomes, **ids)


def bring_in(lab, content, account=None):
    with backup.opened(lab.settings, io.BytesIO(content)) as opened, lab.database.begin() as session:
        if account is None:
            return restore.restore(session, opened)
        merge = restore.Merge(session, users.named(session, account))
        merge.run(opened)
        return merge


def contents(lab):
    with lab.database() as session:
        return {
            t.name: session.execute(select(t).order_by(*t.primary_key)).all()
            for t in Base.metadata.sorted_tables
        }


def test_a_restored_store_ends_its_runs_identically_and_reuses_no_id(source, lab):
    assert source.file.stat().st_mode & 0o777 == 0o600
    bring_in(lab, source.file.read_bytes())
    lab.work()
    assert [lab.outcome(run) for run in source.runs] == source.outcomes
    assert lab.client(source.link).get(f"/runs/{source.runs[1]}").is_success
    assert lab.launch(spec()) == source.next
    assert lab.upload(TABLE)["id"] == 3
    assert lab.person("newcomer").get("/account").json()["id"] == 2


def test_a_laptop_joins_a_lab_in_use_as_one_persons_private_work(source, lab):
    member = lab.person("member")
    theirs = [lab.upload(TABLE)["id"] for _ in range(2)]
    lab.complete(on_table(theirs[0], seeds=[7, 8]))
    before = contents(lab)
    with pytest.raises(Conflict, match="--as NAME"):
        bring_in(lab, source.file.read_bytes())
    assert contents(lab) == before

    bring_in(lab, source.file.read_bytes(), "member")
    lab.work()
    after = contents(lab)
    assert all(set(map(repr, rows)) <= set(map(repr, after[name])) for name, rows in before.items())
    assert after["users"] == before["users"] and after["tokens"] == before["tokens"]
    [dataset] = member.get("/datasets").json()["items"]
    experiments = member.get("/experiments").json()["items"][::-1]
    assert [(each["owner"], each["shared"]) for each in experiments] == [("member", False)] * 2
    runs = [run for each in experiments for run in lab.get(f"/experiments/{each['id']}/runs")["items"]]
    assert [lab.outcome(run["id"]) for run in runs] == source.outcomes
    assert [run["problem"]["dataset"] for run in runs] == [MAX_ID, dataset["id"], dataset["id"]]
    assert lab.get(f"/experiments/{experiments[1]['id']}")["spec"]["problems"][0]["dataset"] == dataset["id"]
    assert after["jobs"][-1].parent_id == runs[0]["id"]

    assert bring_in(lab, source.file.read_bytes(), "member").skipped == 3
    assert contents(lab) == after


def test_a_backup_shows_one_moment_although_work_goes_on(lab, monkeypatch):
    _, [run] = lab.launch(spec())
    read = backup.batches

    def read_amid_writes(connection, table):
        if lab.next_ticket():
            lab.work_once(stopping=True)
        return read(connection, table)

    monkeypatch.setattr(backup, "batches", read_amid_writes)
    rows = backup.write(lab.settings, io.BytesIO()).rows
    assert lab.get(f"/runs/{run}")["generation"] > 3
    assert (rows["jobs"], rows["series_blocks"], rows["results"], rows["checkpoints"]) == (1, 0, 0, 0)


def edited(content, statement, folder):
    path = folder / "edited.sqlite"
    path.write_bytes(gzip.decompress(content))
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)
    return gzip.compress(path.read_bytes(), 1)


def test_a_damaged_foreign_or_later_file_changes_nothing(source, tmp_path):
    whole = source.file.read_bytes()
    middle = len(whole) // 2
    with closing(Lab(tmp_path / "home")) as lab:
        before = contents(lab)
        for content, message in [
            (b"", "damaged"),
            (TABLE, "damaged"),
            (gzip.compress(TABLE), "damaged"),
            (whole[:-1], "damaged"),
            (whole[:middle] + bytes(range(16)) + whole[middle + 16 :], "damaged"),
            (edited(whole, "DROP TABLE manifest", tmp_path), "damaged"),
            (edited(whole, """UPDATE manifest SET content = '{"format": 2}'""", tmp_path), "format 2"),
            (edited(whole, "UPDATE alembic_version SET version_num = '9999'", tmp_path), "later Evoscope"),
            (edited(whole, "DELETE FROM configurations", tmp_path), None),
        ]:
            with pytest.raises(SetupError if message else Exception, match=message or "FOREIGN KEY"):
                bring_in(lab, content)
            assert contents(lab) == before
        assert not list(lab.settings.home.glob("backup-*"))


def test_a_later_release_backs_up_an_old_store_unchanged_and_migrates_it_on_restoring(
    source, shared_lab, tmp_path, monkeypatch
):
    later = shutil.copytree(resource_folder("migrations"), tmp_path / "migrations")
    with shared_lab.database() as session:
        head = session.scalar(text("SELECT version_num FROM alembic_version"))
    (later / "versions" / "later.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'later', {head!r}\n"
        "def upgrade():\n    op.execute('UPDATE experiments SET name = upper(name)')\n"
    )
    monkeypatch.setattr(migrate, "resource_folder", lambda _name: later)
    content = io.BytesIO()
    backup.write(shared_lab.settings, content)
    assert shared_lab.get(f"/experiments/{source.experiments[1]}")["name"] == "Under way"
    with closing(Lab(tmp_path / "home")) as lab:
        bring_in(lab, content.getvalue())
        assert lab.get(f"/experiments/{source.experiments[1]}")["name"] == "UNDER WAY"


def test_memory_does_not_grow_with_the_store(lab, tmp_path):
    megabyte = os.urandom(1000) * 1000
    with lab.database.begin() as session:
        session.execute(
            insert(BlobChunk), [{"digest": "d", "position": n, "content": megabyte} for n in range(30)]
        )
    tracemalloc.start()
    try:
        backup.save(lab.settings, tmp_path / "large")
        bring_in(lab, (tmp_path / "large").read_bytes())
        assert tracemalloc.get_traced_memory()[1] < 12e6
    finally:
        tracemalloc.stop()


def test_the_commands_work_through_a_pipe_and_overwrite_nothing(source, shared_lab, tmp_path):
    env = environment(tmp_path / "home")
    with source.file.open("rb") as file:
        assert "Restored 2 experiments with 3 runs" in evoscope("restore", "-", env=env, stdin=file).stdout
    with pytest.raises(SetupError, match="already exists"):
        backup.save(shared_lab.settings, source.file)
    with pytest.raises(SetupError, match="no store"):
        backup.save(
            shared_lab.settings.model_copy(update={"home": tmp_path, "database_url": None}), tmp_path / "x"
        )
    assert not list(tmp_path.glob("*x*"))
