"""Two ways to have an Evoscope: as real processes, or inside the test's own process."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx2
from sqlalchemy import select
from starlette.testclient import TestClient

from evoscope.accounts import tokens, users
from evoscope.base.settings import Settings
from evoscope.operations.installation import open_store
from evoscope.queue.runner import Runner
from evoscope.storage.database import connect, engine_of
from evoscope.storage.models import Job, Role, TokenKind, User
from evoscope.web.application import create_app
from evoscope.worker.tasks import TASKS

TOKEN = "the-owner's-token-in-tests"
ENDED = ("finished", "cancelled", "failed")


def spec(kind="sgp", seeds=(1,), **settings):
    """A small experiment on Poly-10."""
    algorithm = {"kind": kind, "population_size": 40, "generations": 10, **settings}
    return {"problems": [{"builtin": "poly10"}], "algorithms": [algorithm], "seeds": list(seeds)}


def wait_for(condition, seconds=180):
    """Ask less often as time passes, since asking takes the processor from what is awaited."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited in vain"
        time.sleep(min(0.03 + waited / 8, 0.4))
    return value


def environment(home, database_url=None, **settings):
    """For a command on this store. Public data points at local files, so that nothing is ever downloaded."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("EVOSCOPE_")}
    tower = os.environ.get("EVOSCOPE_TOWER_SOURCE", Path(home) / "no-tower.csv")
    own = {
        "home": home,
        "database_url": database_url or "",
        "token": TOKEN,
        "tower_source": tower,
        "pmlb_source": os.environ.get("EVOSCOPE_PMLB_SOURCE", Path(home) / "no-pmlb"),
        **settings,
    }
    return inherited | {f"EVOSCOPE_{name.upper()}": str(value) for name, value in own.items()}


def evoscope(*arguments, env, **options):
    command = [sys.executable, "-m", "evoscope", *map(str, arguments)]
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=300, check=False, **options
    )


class Evoscope:
    """`api` is the owner's client, with /api/v1 as its base."""

    def call(self, method, path, body=None, **parameters):
        response = self.api.request(method, path, json=body, params=parameters or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path, **parameters):
        return self.call("GET", path, **parameters)

    def launch(self, body):
        """Return the experiment's id and its runs' ids."""
        experiment = self.call("POST", "/experiments", body)["id"]
        return experiment, [
            run["id"] for run in self.get(f"/experiments/{experiment}/runs", limit=1000)["items"]
        ]

    def complete(self, body):
        experiment, runs = self.launch(body)
        self.wait(experiment)
        return experiment, runs

    def upload(self, content, filename="table.csv", **options):
        response = self.api.post("/datasets", files={"file": (filename, content)}, data=options)
        assert response.is_success, response.text
        return response.json()

    def outcome(self, run, parts=("model", "snapshots", "population")):
        """Everything of a run that an interruption must not change."""
        series = self.get(f"/runs/{run}/series")
        del series["cpu_seconds"]
        return series, *(self.get(f"/runs/{run}/{part}") for part in parts)

    def person(self, name, role=Role.MEMBER, **quotas):
        """Add an account, and return a client that holds its token."""
        with self.database.begin() as session:
            secret = tokens.issue(session, User(name=name, role=role, **quotas), TokenKind.API)[1]
        return self.client(secret)


class Lab(Evoscope):
    """The web application in this process, with no workers: `work` does the queued jobs."""

    def __init__(self, home, database_url=None, root_path="", **settings):
        self.settings = Settings(home=home, database_url=database_url, **settings)
        self.database = open_store(self.settings)
        with self.database.begin() as session:
            tokens.preset(session, users.owner(session), TOKEN)
        self.root_path = root_path
        self.app = create_app(self.settings, self.database, root_path)
        self.stack = contextlib.ExitStack()
        self.api = self.client(TOKEN)
        self.pages = self.client(TOKEN, "")

    def client(self, secret=None, prefix="/api/v1"):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        client = TestClient(self.app, f"http://testserver{self.root_path}{prefix}", headers=headers)
        return self.stack.enter_context(client)

    def next_ticket(self):
        with self.database() as session:
            waiting = select(Job.id, Job.ticket).where(Job.ticket.is_not(None))
            return session.execute(waiting.order_by(Job.priority, Job.ticket_at)).first()

    def work_once(self, stopping=False):
        """Take the next ticket. A worker that is stopping does one step, saves and requeues."""
        stop = threading.Event()
        if stopping:
            stop.set()
        Runner(self.database, self.settings, TASKS, "inline", stop).take(*self.next_ticket())

    def work(self):
        while self.next_ticket():
            self.work_once()

    def wait(self, _experiment):
        self.work()

    def close(self):
        self.stack.close()
        engine_of(self.database).dispose()


class Server(Evoscope):
    """`evoscope serve` in a process group of its own."""

    def __init__(self, home, database_url=None, workers=1, root_path="", **settings):
        self.home = Path(home)
        self.env = environment(home, database_url, **settings)
        self.arguments = ["--workers", str(workers), "--root-path", root_path, "--no-browser"]
        self.database = connect(Settings(home=home, database_url=database_url))
        self.port = 0
        self.start()

    def start(self):
        self.home.mkdir(parents=True, exist_ok=True)
        self.log = self.home / f"serve-{time.monotonic_ns()}.log"
        command = [sys.executable, "-m", "evoscope", "serve", "--port", str(self.port), *self.arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, env=self.env, stdout=log, stderr=log, start_new_session=True
            )

        def announced():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"is at (http://[^:]+:(\d+)\S*)/ ", self.log.read_text())

        self.url, self.port = wait_for(announced).groups()
        self.api = self.client(TOKEN)
        self.get("/status")

    @property
    def sign_in_link(self):
        return re.search(r"Sign in: (\S+)", self.log.read_text())[1]

    def client(self, secret=None, prefix="/api/v1"):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        return httpx2.Client(base_url=self.url + prefix, headers=headers, timeout=180, trust_env=False)

    def wait(self, experiment):
        wait_for(lambda: self.get(f"/experiments/{experiment}")["state"] in ENDED, seconds=600)

    def kill(self):
        """The whole group at once, with no chance to tidy up."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self):
        self.kill()
        self.api.close()
        engine_of(self.database).dispose()
