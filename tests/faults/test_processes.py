"""`evoscope serve` and its workers, as real processes."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from evoscope.queue import presence
from evoscope.storage.models import Job, Worker
from tests.support.servers import Server, environment, evoscope, spec, wait_for


def generation(server, run):
    return server.get(f"/runs/{run}")["generation"] or 0


def worker_of(server, run):
    with server.database() as session:
        return session.scalar(select(Worker.pid).join(Job, Job.worker_id == Worker.id).where(Job.id == run))


def group_is_gone(server):
    try:
        os.killpg(server.process.pid, 0)
    except ProcessLookupError:
        return True
    with server.database() as session:
        return not presence.alive(session)


@pytest.mark.thorough
def test_runs_survive_ctrl_c_and_the_killing_of_the_server_or_its_supervisor(tmp_path):
    with closing(Server(tmp_path)) as server:
        assert server.get("/status")["workers"] != "none"
        experiment, [run] = server.launch(spec(generations=10**9))

        def interrupt():
            with server.api.stream("GET", f"/runs/{run}/events"):
                os.killpg(server.process.pid, signal.SIGINT)
                assert server.process.wait(60) == 0
            assert "Traceback" not in server.log.read_text()
            with server.database() as session:
                assert (session.get(Job, run).state, presence.alive(session)) == ("queued", [])

        def kill_supervisor():
            server.process.kill()
            server.process.wait()
            wait_for(lambda: group_is_gone(server))

        for stop in (interrupt, server.kill, kill_supervisor, None):
            reached = generation(server, run)
            wait_for(lambda: generation(server, run) > reached)  # noqa: B023
            if stop:
                stop()
                server.start()
        server.call("POST", f"/experiments/{experiment}/cancel")

        _, [steady] = server.complete(spec(generations=generation(server, run)))
        assert server.outcome(run) == server.outcome(steady)


@pytest.mark.thorough
def test_a_frozen_worker_is_refused_when_it_wakes_and_takes_the_next_job(tmp_path, cluster):
    settings = {"workers": 2, "worker_timeout": 2, "log_level": "info"}
    with closing(Server(tmp_path, cluster.new_database(), **settings)) as server:
        experiment, [run] = server.launch(spec(generations=10**9))
        wait_for(lambda: generation(server, run) > 20)
        frozen = wait_for(lambda: worker_of(server, run))
        os.kill(frozen, signal.SIGSTOP)
        wait_for(lambda: worker_of(server, run) not in (None, frozen))

        os.kill(frozen, signal.SIGCONT)
        _, [next_run] = server.launch(spec(generations=10**9))
        wait_for(lambda: frozen in (worker_of(server, next_run), worker_of(server, run)))
        server.call("POST", f"/experiments/{experiment}/cancel")
        assert server.get(f"/runs/{run}/series")["generation"] == list(range(generation(server, run) + 1))
        assert server.get(f"/runs/{run}")["interruptions"]
        assert "Traceback" not in server.log.read_text()


@pytest.mark.thorough
def test_eight_workers_start_together_on_sqlite_while_fifteen_clients_read(tmp_path, server):
    body = spec(seeds=range(24), generations=30)
    with closing(Server(tmp_path, workers=8, log_level="info")) as crowded:
        experiment, runs = crowded.launch(body)

        def read(run):
            with crowded.api.stream("GET", f"/experiments/{experiment}/events") as stream:
                assert stream.read().count(b'"state":"finished"') == len(runs)
            return crowded.outcome(run, ["model"])

        with ThreadPoolExecutor(15) as clients:
            outcomes = list(clients.map(read, runs[:15]))
        log = crowded.log.read_text()

    assert log.count("job started") == len(runs)
    assert "locked" not in log
    _, alone = server.complete(body | {"seeds": list(range(15))})
    assert outcomes == [server.outcome(run, ["model"]) for run in alone]


def test_a_port_in_use_or_an_unusable_data_folder_gives_one_line(tmp_path):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = evoscope("serve", "--port", taken.getsockname()[1], env=environment(tmp_path))
    unusable = evoscope("serve", "--port", 0, env=environment(tmp_path / "file/home"))

    for done, cause in ((busy, "is in use"), (unusable, "Cannot write to the data folder")):
        assert done.returncode == 1
        [line] = done.stderr.splitlines()
        assert cause in line
