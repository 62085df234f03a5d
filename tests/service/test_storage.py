import secrets

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, select, text

from evoscope.base.errors import SetupError
from evoscope.base.settings import Settings
from evoscope.operations.installation import open_store
from evoscope.storage import blobs
from evoscope.storage.database import engine_of
from evoscope.storage.models import Base, BlobChunk, User
from tests.support.servers import spec


def test_migrations_match_the_models(shared_lab):
    def ours(name, kind, _parents):
        return kind != "table" or name in Base.metadata.tables

    with engine_of(shared_lab.database).connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, Base.metadata) == []


def test_a_newer_database_is_refused(lab):
    with lab.database.begin() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(SetupError, match="newer than this Evoscope"):
        open_store(lab.settings)


def test_blobs_are_chunked_and_stored_once(lab, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    content = bytes(range(250))
    with lab.database.begin() as session:
        assert blobs.load(session, blobs.store(session, content)) == content
        blobs.store(session, content)
        assert session.scalar(select(func.count(BlobChunk.digest))) == 3


def test_deleted_work_is_restored_whole_until_purged_and_then_really_gone(lab):
    secret = f"column{secrets.token_hex(8)}"
    table = f"{secret},y\n" + "".join(f"{row * 0.37 % 1},{row % 9}\n" for row in range(50))
    dataset = lab.upload(table.encode())["id"]
    body = spec() | {"problems": [{"dataset": dataset, "target": "y"}]}
    experiment, [run] = lab.complete(body)
    outcome = lab.outcome(run)

    lab.call("DELETE", f"/experiments/{experiment}")
    assert lab.api.get(f"/runs/{run}").status_code == 404
    assert lab.person("colleague").post(f"/trash/experiments/{experiment}/restore").status_code == 404
    lab.call("POST", f"/trash/experiments/{experiment}/restore")
    assert lab.outcome(run) == outcome

    for path in (f"experiments/{experiment}", f"datasets/{dataset}"):
        lab.call("DELETE", f"/{path}")
        lab.call("DELETE", f"/trash/{path}")
    with lab.database() as session:
        left = {
            name for name, table in Base.metadata.tables.items() if session.execute(select(table)).first()
        }
    assert left == {"users", "tokens"}
    assert not any(secret.encode() in file.read_bytes() for file in lab.settings.home.glob("*"))
    assert lab.launch(spec())[0] > experiment


def test_deleting_a_run_pauses_it_and_hides_it_from_its_experiment(shared_lab):
    experiment, [gone, _] = shared_lab.launch(spec(seeds=[1, 2]))
    shared_lab.call("DELETE", f"/runs/{gone}")
    shared_lab.work()
    assert shared_lab.get(f"/experiments/{experiment}")["counts"] == {"finished": 1}

    shared_lab.call("POST", f"/trash/runs/{gone}/restore")
    assert shared_lab.get(f"/runs/{gone}")["state"] == "paused"


def test_the_data_folder_is_private_and_has_one_owner(tmp_path):
    settings = Settings(home=tmp_path / "new")
    databases = [open_store(settings) for _ in range(2)]

    assert {path.stat().st_mode & 0o077 for path in [settings.home, *settings.home.iterdir()]} == {0}
    with databases[0]() as session:
        assert session.scalar(select(func.count(User.id))) == 1
