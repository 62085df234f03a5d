"""Plug-ins in the service: what runs record of them, and that a faulty one harms only its own runs."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from evoscope.storage.models import PluginSource
from evoscope_engine import plugins
from tests.support.servers import Lab, Server, environment, evoscope, spec, wait_for

SOURCE = '''from evoscope_engine import plugins


@plugins.selector("among_first")
def among_first(population, count, random, *, size: int = 4):
    """Any of the first few trees."""
    return random.integers(size, size=count)


@plugins.selector("faulty")
def faulty(population, count, random):
    """Always fails."""
    raise KeyError("the researcher's own mistake")


@plugins.selector("endless")
def endless(population, count, random):
    """Never returns."""
    while True:
        __import__("time").sleep(1)
'''


@pytest.fixture
def load(tmp_path):
    def load(source):
        plugins.unload("ideas")
        (tmp_path / "ideas.py").write_text(source)
        assert plugins.load([tmp_path / "ideas.py"]) == []
        return next(each.plugin.hash for each in plugins.loaded() if each.plugin.name == "ideas")

    yield load
    plugins.unload("ideas")


def test_a_changed_plugin_pauses_its_runs_which_record_each_version(tmp_path, load):
    first = load(SOURCE)
    with closing(Lab(tmp_path / "home")) as lab:
        experiment, [begun, waiting] = lab.launch(spec(seeds=[1, 2], selector="among_first"))
        lab.work_once(stopping=True)
        _, [plain] = lab.launch(spec())
        second = load(f"{SOURCE}# Edited.\n")
        lab.work()
        views = [lab.get(f"/runs/{run}") for run in (begun, waiting, plain)]
        assert [view["state"] for view in views] == ["paused", "paused", "finished"]
        assert "the plug-in ideas changed" in views[1]["notice"]

        lab.call("POST", f"/experiments/{experiment}/resume")
        lab.work()
        plugins.unload("ideas")
        recorded = [
            [each["plugins"] for each in lab.get(f"/runs/{run}")["attempts"]] for run in (begun, plain)
        ]
        assert recorded == [[{"ideas": first}, {"ideas": second}], [{}]]
        with lab.database() as session:
            assert session.get(PluginSource, first).source.decode() == SOURCE
            assert session.get(PluginSource, second).source.endswith(b"# Edited.\n")
        assert lab.pages.get(f"/runs/{begun}").is_success
        refused = lab.api.post(f"/runs/{begun}/fork", json={"generation": 0})
        assert (refused.status_code, "the plug-in ideas" in refused.text) == (409, True)


@pytest.mark.thorough
def test_a_lab_whose_server_and_some_workers_have_a_plugin(tmp_path):
    good, broken = tmp_path / "ideas.py", tmp_path / "broken.py"
    good.write_text(SOURCE)
    broken.write_text("import not_installed_here\n")
    files = f"{good}{os.pathsep}{broken}"
    with closing(Server(tmp_path, workers=0, plugins=files, worker_timeout=4)) as server:
        experiment, [run] = server.launch(spec(selector={"name": "among_first", "size": 6}, snapshot_every=5))
        assert server.get(f"/runs/{run}")["notice"] == "Waiting for a worker that has the plug-in ideas."

        command = [sys.executable, "-m", "evoscope", "worker", "--processes", "1", "--plugin", good]
        env = environment(tmp_path, worker_timeout=4)
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as machine:
            try:
                assert f"for SQLite at {tmp_path}" in machine.stdout.readline()
                server.wait(experiment)
                check_failures(server)
                check_fork(server, run)
                overview = server.get("/server")
                page = server.client(server.env["EVOSCOPE_TOKEN"], "").get("/server").text
            finally:
                machine.terminate()
        link = evoscope("users", "link", env=env).stdout

    assert [(each["name"], each["workers"]) for each in overview["plugins"]] == [("ideas", 1)]
    assert [(each["name"], each["places"]) for each in overview["plugin_failures"]] == [
        ("broken", ["the web server"])
    ]
    assert "among_first" in page and "not_installed_here" in page
    assert link.startswith(f"{server.url}/sign-in?")


def check_failures(server):
    [worker] = server.get("/server")["workers"]
    _, [failed] = server.complete(spec(selector="faulty"))
    error = server.get(f"/runs/{failed}")["error"]
    assert all(words in error for words in ("ideas", "line 13", "the researcher's own mistake"))
    assert [each["pid"] for each in server.get("/server")["workers"]] == [worker["pid"]]

    _, [stuck] = server.launch(spec(selector="endless"))
    wait_for(lambda: server.get(f"/runs/{stuck}")["generation"] == 0)
    server.call("POST", f"/runs/{stuck}/cancel")
    _, [plain] = server.complete(spec())
    assert server.get(f"/runs/{plain}")["state"] == "finished"


def check_fork(server, run):
    fork = server.call("POST", f"/runs/{run}/fork", {"generation": 5, "settings": {"selector.size": 2}})
    server.wait(fork["experiment_id"])
    assert server.get(f"/runs/{fork['id']}")["state"] == "finished"
    assert server.get(f"/runs/{run}/relatives")["forks"][0]["settings"] == {"selector.size": 2}
