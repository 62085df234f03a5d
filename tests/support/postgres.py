"""A throw-away PostgreSQL cluster on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

PASSWORD = "only-for-tests"


def find_binaries():
    on_path = shutil.which("pg_ctl")
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")), *([Path(on_path)] if on_path else [])]
    return found[-1].resolve().parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, options="-c fsync=off", folder=None):
        self.binaries = find_binaries()
        self.folder = Path(folder or tempfile.mkdtemp(prefix="evoscope-postgres-"))
        self.port = free_port()
        self.options = options
        self.names = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run(
            "initdb", "-U", "evoscope", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-sync"
        )
        self.start()

    def run(self, program, *arguments):
        command = [self.binaries / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' {self.options}"
        self.run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self, mode="immediate"):
        self.run("pg_ctl", "stop", "-w", "-m", mode)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://evoscope:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{next(self.names)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
