"""Scripts in processes of their own, with real couriers."""

import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from evoscope.client import Client
from evoscope_engine import InputError
from tests.support.servers import TOKEN, Lab, Server, environment, evoscope, wait_for

SCRIPT = """
import sys
import numpy as np
from evoscope.client import Client

X = np.random.default_rng(0).random((20, 2))
trees = [("neg", {"x1": np.float32(1)}), {"x2": 1}, np.int64(3)]
outputs = np.array([-X[:, 0], X[:, 1], np.full(20, 3)])
with Client().track("Mine", X, X[:, 0], seed=1, experiment="Pilot") as run:
    for generation in range(5):
        run.log(trees, outputs=outputs, fitness=[(1, 5), (np.inf, 5), (2, 5)], evaluations=3 * generation)
    %s
"""


def run_script(env, more="pass"):
    command = [sys.executable, "-c", SCRIPT % more]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def test_without_a_server_it_writes_to_the_local_store_and_survives_its_own_mistakes(tmp_path):
    more = "run.log(trees, outputs=[[1]]); run.log([['f', 'x']]); run.log(trees); print(run.id); 1 / 0"

    done = run_script(environment(tmp_path), more)

    assert done.returncode == 1 and done.stdout == "1\n"
    assert "Generation 5 was not reported" in done.stderr and "Tree 0 is malformed" in done.stderr
    with closing(Lab(tmp_path)) as lab:
        run, series = lab.get("/runs/1"), lab.get("/runs/1/series")
    assert (run["state"], run["error"]) == ("failed", "ZeroDivisionError: division by zero")
    assert series["mean_fitness"][:5] == [1.5] * 5
    assert series["generation"] == [0, 1, 2, 3, 4, 7]
    assert [round(each, 9) for each in series["best_quality"][:5]] == [1] * 5
    assert not any((tmp_path / "outbox").iterdir())


@pytest.mark.thorough
def test_generations_wait_for_a_server_that_is_down_and_arrive_after_the_script(tmp_path):
    with closing(Server(tmp_path / "server", workers=0)) as server:
        server.kill()
        done = run_script(environment(tmp_path, url=server.url))
        assert done.returncode == 0 and "waits in" in done.stderr
        assert TOKEN not in "".join(each.read_text("latin-1") for each in tmp_path.glob("outbox/*/*.json"))

        server.start()

        wait_for(lambda: server.api.get("/runs/1").json().get("state") == "finished")
        assert server.get("/runs/1/series")["evaluations"] == [0, 3, 6, 9, 12]
        wait_for(lambda: not any((tmp_path / "outbox").iterdir()))


def test_what_was_refused_is_kept_until_it_is_delivered_by_hand(server, tmp_path):
    done = run_script(environment(tmp_path, url=server.url, token="revoked"))
    assert done.returncode == 0 and "does not accept this token" in done.stderr

    elsewhere = evoscope("deliver", env=environment(tmp_path, url="http://127.0.0.1:1"))
    delivered = evoscope("deliver", env=environment(tmp_path, url=server.url))

    assert (elsewhere.returncode, delivered.returncode) == (1, 0)
    assert "This run is for" in elsewhere.stdout and "Delivered 1 of 1" in delivered.stdout
    [experiment] = server.get("/experiments", q="Pilot")["items"]
    assert experiment["counts"] == {"finished": 1}


def test_an_opening_that_would_be_refused_raises_before_the_run_begins():
    with pytest.raises(InputError, match="seed"):
        Client().track("Mine", [[1], [2], [3]], [1, 4, 9], seed=-1, settings={"layers": [1, 2]})


def test_the_manuals_curl_example_reports_a_run(server, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/other-engines.md").read_text("utf-8")
    [script] = [block for block in re.findall(r"```sh\n(.*?)```", manual, re.DOTALL) if "curl" in block]

    subprocess.run(["bash", "-ec", script], env=environment(tmp_path, url=server.url), check=True)

    [experiment] = server.get("/experiments", q="Julia")["items"]
    [run] = server.get(f"/experiments/{experiment['id']}/runs")["items"]
    assert (run["state"], round(run["latest"]["best_quality"], 9)) == ("finished", 1)
