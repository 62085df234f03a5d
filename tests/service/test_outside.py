"""What Evoscope assumes about databases, shells and signals."""

import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import text

from evoscope.base.errors import SetupError
from evoscope.base.settings import Settings, load_settings
from evoscope.operations import backup, scratch
from evoscope.operations.installation import open_store
from evoscope.queue import tickets
from evoscope.storage.database import connect, database_url, describe, engine_of
from evoscope.storage.migrate import migrate
from tests.support.servers import environment

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_postgresql_in_another_encoding_is_refused_but_can_be_backed_up(cluster, tmp_path, encoding):
    name = encoding.lower()
    with psycopg.connect(cluster.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    settings = Settings(home=tmp_path, database_url=cluster.url(name))

    with pytest.raises(SetupError, match=f"encoding {encoding}.*--encoding UTF8"):
        open_store(settings)
    migrate(engine_of(connect(settings)))
    assert backup.save(settings, tmp_path / "file").rows["jobs"] == 0


def test_a_postgresql_url_keeps_its_options(cluster, tmp_path):
    url = cluster.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA lab")
    query = "?options=-c%20search_path%3Dlab&connect_timeout=3"
    settings = Settings(home=tmp_path, database_url=url + query)
    database = open_store(settings)

    with database() as session:
        assert session.scalar(text("SELECT count(*) FROM lab.users")) == 1
        assert session.scalar(text("SHOW idle_in_transaction_session_timeout")) == "10min"
        given = session.connection().connection.driver_connection.info.get_parameters()
    assert given["connect_timeout"] == "3"
    assert tickets.queue_schema(engine_of(database)) == "lab_dbos"
    name = url.rpartition("/")[2]
    assert describe(database_url(settings)) == f"PostgreSQL database {name} on 127.0.0.1:{cluster.port}"


def test_an_old_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"SQLite 3\.35 or later"):
        open_store(Settings(home=tmp_path))


@pytest.mark.parametrize("value", ["inf", "nan", "1e30", "-1"])
def test_every_number_among_the_settings_is_bounded(monkeypatch, value):
    for name in (name for name, field in Settings.model_fields.items() if field.annotation in (int, float)):
        with monkeypatch.context() as patch, pytest.raises(SetupError, match=name.upper()):
            patch.setenv(f"EVOSCOPE_{name.upper()}", value)
            load_settings()


@pytest.mark.parametrize(
    "line", ["EVOSCOPE_DATABASE_URL={}", "export EVOSCOPE_DATABASE_URL='{}'\r\n", "# none"]
)
def test_the_slurm_script_passes_the_url_on_whole_or_stops(tmp_path, line):
    url = "postgresql://u:p$w;d@db/name?sslmode=require&connect_timeout=5"
    (tmp_path / ".evoscope.env").write_text(f"# The lab's\n\n{line.format(url)}")
    (tmp_path / "evoscope").write_text('#!/bin/sh\necho "$EVOSCOPE_DATABASE_URL $*"')
    (tmp_path / "evoscope").chmod(0o755)
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.defpath}", "SLURM_CPUS_PER_TASK": "8"}
    done = subprocess.run(
        ["bash", ROOT / "deploy/worker.sbatch"], env=env, capture_output=True, text=True, check=False
    )

    expected = (1, "") if line == "# none" else (0, f"{url} worker --processes 8\n")
    assert (done.returncode, done.stdout) == expected


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_backup_leaves_no_copy_of_the_store(tmp_path, stop):
    settings = Settings(home=tmp_path)
    with open_store(settings).begin() as session:
        session.execute(text("INSERT INTO blob_chunks VALUES ('', 0, randomblob(1000000))"))
    command = [sys.executable, "-m", "evoscope", "backup", "-"]
    # Nobody reads the rest of its output, so it waits with its working copy in place.
    with subprocess.Popen(command, env=environment(tmp_path), stdout=subprocess.PIPE) as process:
        process.stdout.read(100)
        scratch.remove_abandoned(settings)
        assert len(list(tmp_path.glob("backup-*/*.sqlite"))) == 1
        process.send_signal(stop)
        process.stdout.read()

    if stop == signal.SIGKILL:
        open_store(settings)
    assert not list(tmp_path.glob("backup-*"))
