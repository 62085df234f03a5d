"""The client, `evoscope run`, and the examples in the manual, against real processes."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evoscope.client import Client, EvoscopeError, Unreachable, calls, connection
from evoscope.experiments.files import to_toml
from evoscope_engine import StandardGP
from tests.conftest import need
from tests.support.servers import TOKEN, environment, evoscope, spec

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def client(server):
    with Client(server.url, TOKEN) as made:
        yield made


@pytest.fixture
def remote(server, tmp_path):
    env = environment(tmp_path / "unused", url=server.url)
    return env | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])}


def examples(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("page", "language"),
    [pair for pair in itertools.product(["scripting.md", "api.md"], ["sh", "python"]) if examples(*pair)],
)
def test_the_manuals_examples_run(page, language, remote, tmp_path):
    """A page's blocks of one language make one script."""
    need(shutil.which("curl") and shutil.which("jq"), "curl or jq is not installed")
    # Plain curl exits with 0 whatever the server answers.
    strict = 'set -euo pipefail\ncurl() { command curl --fail-with-body "$@"; }\n'
    program, opening = ("bash", strict) if language == "sh" else (sys.executable, "")
    script = opening + "\n".join(examples(page, language))
    done = subprocess.run(
        [program, "-c", script], cwd=tmp_path, env=remote, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-3000:]


def test_the_client_is_light_to_import():
    script = "import sys, evoscope.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "httpx2" in loaded and not loaded & {
        "numpy",
        "plotly",
        "pydantic",
        "sqlalchemy",
        "evoscope_engine",
    }


def test_columns_figures_and_streams_agree(client, tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "PAGE", 3)
    body = spec("alps", age_gap=3) | {"sweep": {"mutation_rate": np.array([0.1, 0.3])}, "seeds": range(2)}
    experiment = client.submit(body)
    streamed = pd.DataFrame(client.stream(experiment)).sort_values(["run_id", "generation"])
    assert client.wait(experiment, progress=False)["state"] == "finished"
    history, results, curves = (
        pd.DataFrame(ask(experiment)) for ask in (client.history, client.results, client.curves)
    )
    assert len(history) == 44 and streamed.best_quality.tolist() == history.best_quality.tolist()
    assert results.mutation_rate.tolist() == [0.1, 0.3] * 2
    means = results.groupby("configuration").best_quality.mean().tolist()
    assert curves[curves.x == 10]["mean"].tolist() == pytest.approx(means)
    assert [line.y[-1] for line in client.figure(experiment, show="centre").data] == pytest.approx(means)

    run = client.runs(experiment)[0]
    assert [row["mean_age"] for row in client.stream_run(run)] == client.series(run)["mean_age"]
    assert list(client.run_figure(run).data[0].y) == client.series(run)["best_quality"]
    assert experiment["id"] in [each["id"] for each in client.experiments(q="ALPS")]
    fork = client.fork(run, 0)
    client.wait(fork["experiment_id"], progress=False)
    assert client.series(fork)["best_quality"] == client.series(run)["best_quality"]


def test_steering_and_a_wait_that_times_out(client):
    experiment = client.submit(spec(generations=10**7))
    with pytest.raises(TimeoutError):
        client.wait(experiment, progress=False, timeout=0)
    assert client.wait(client.pause(experiment), progress=False)["state"] == "paused"
    assert client.add_seeds(client.resume(experiment), [2])["runs"] == 2
    assert client.cancel(experiment)["state"] == "cancelled"


class Unreliable(BaseHTTPRequestHandler):
    """Relays to a server. Of the event streams it refuses one, breaks one mid-event and ends one early."""

    def do_GET(self):
        relay = self.server
        headers = {
            name: self.headers[name] for name in ("Authorization", "Last-Event-ID") if name in self.headers
        }
        answer = relay.upstream.get(self.path, headers=headers)
        fault = next(relay.faults, None) if self.path.endswith("/events") else None
        cut = answer.content.find(b"event: state")
        content = {"break": answer.content[: cut + 30], "end": answer.content[:cut]}.get(
            fault, answer.content
        )
        self.send_response(503 if fault == "refuse" else answer.status_code)
        self.send_header("Content-Type", answer.headers["Content-Type"])
        self.send_header("Content-Length", str(len(answer.content if fault == "break" else content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def test_a_stream_resumes_without_loss_or_repeats(server, monkeypatch):
    monkeypatch.setattr(calls, "RETRY_SECONDS", 0)
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0)
    experiment, runs = server.complete(spec(seeds=(1, 2, 3)))
    with (
        HTTPServer(("127.0.0.1", 0), Unreliable) as relay,
        closing(server.client(prefix="")) as relay.upstream,
    ):
        relay.faults = iter(["refuse", "break", "end"])
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        client = Client(f"http://127.0.0.1:{relay.server_port}", TOKEN, patience=30)
        rows = [(row["run_id"], row["generation"]) for row in client.stream(experiment)]
        assert rows == [(run, generation) for run in runs for generation in range(11)]
        assert next(relay.faults, None) is None

        relay.faults, client.patience = iter(lambda: "refuse", None), 0
        with pytest.raises(Unreachable):
            next(client.stream(experiment))
        relay.shutdown()
    with pytest.raises(Unreachable, match="Cannot reach Evoscope at http"):
        client.wait(experiment, progress=False)


def test_errors_name_their_cause(server, client, monkeypatch):
    monkeypatch.delenv("EVOSCOPE_TOKEN", raising=False)
    for ask, words in [
        (lambda: client.submit(spec(mutation_rate=2)), "algorithms.0.mutation_rate: Must be at most 1"),
        (lambda: next(client.stream_run(10**6)), "There is no run 1000000"),
        (lambda: Client(server.url, "wrong").experiments(), "does not accept this token"),
        (lambda: Client(server.url), "set EVOSCOPE_TOKEN"),
        (lambda: Client(server.url.removeprefix("http://"), TOKEN), "must look like http"),
    ]:
        with pytest.raises(EvoscopeError, match=words):
            ask()


@pytest.mark.thorough
def test_run_without_a_server_takes_a_table_and_leaves_a_bundle(tmp_path):
    (tmp_path / "rooms.csv").write_text(
        "a,b,y\n" + "".join(f"{k % 5},{k % 7},{k % 5 * (k % 7)}\n" for k in range(35))
    )
    (tmp_path / "e.toml").write_text(to_toml(spec() | {"problems": [{"dataset": 7, "target": "y"}]}))
    options = ("--table", "7=rooms.csv", "--bundle", "b.zip", "--json")
    done = evoscope("run", "e.toml", *options, env=environment(tmp_path / "home"), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    assert printed["experiment"]["counts"] == {"finished": 1}
    assert printed["problems"][0]["problem"] == "y in rooms.csv"
    assert "report.html" in zipfile.ZipFile(tmp_path / "b.zip").namelist()


def test_run_fails_when_a_run_does_not_finish_or_the_file_is_wrong(server, remote, tmp_path):
    file = tmp_path / "e.toml"
    file.write_text(to_toml(spec(generations=10**7) | {"name": "[/bold]"}))
    with subprocess.Popen(["evoscope", "run", file], env=remote, text=True, stdout=-1, stderr=-1) as waiting:
        server.call("POST", f"/experiments/{waiting.stderr.readline().split()[1]}/cancel")
        assert "1 run: 1 cancelled." in waiting.communicate()[0] and waiting.returncode == 1

    file.write_text(to_toml(spec() | {"problems": [{"builtin": "poly11"}]}))
    done = evoscope("run", file, env=remote)
    assert (
        done.returncode == 1
        and done.stderr.startswith("evoscope: problems.0")
        and "Traceback" not in done.stderr
    )


@pytest.mark.usefixtures("chromium")
@pytest.mark.thorough
def test_a_notebook_gives_objects_and_gets_formulas_ranks_and_pdf(client, tmp_path):
    frame = pd.DataFrame({"1": np.arange(30) / 7, "2": np.arange(30) % 4 + 0.125}).assign(
        y=lambda t: t["1"] * t["2"]
    )
    dataset = client.upload(frame)
    assert (dataset["rows"], [column["name"] for column in dataset["columns"]]) == (30, ["1", "2", "y"])
    algorithms = [StandardGP(population_size=size, generations=3, label=f"Of {size}") for size in (20, 40)]
    problems = [{"dataset": dataset["id"], "target": "y"}, {"builtin": "nguyen1"}]
    experiment = client.wait(client.submit({"problems": problems, "algorithms": algorithms}), progress=False)
    results = pd.DataFrame(client.results(experiment))
    assert (results.evaluations <= results.budget).all() and (results.last_evaluations > results.budget).any()
    assert results.formula[0] == client.model(int(results.run_id[0]))["formula"]
    assert [each["label"] for each in client.ranks([experiment])["configurations"]] == ["Of 20", "Of 40"]
    for wrong in (lambda: client.submit({"algorithms": [StandardGP]}), lambda: client.upload(np.eye(2))):
        with pytest.raises(EvoscopeError):
            wrong()

    figure = client.figure(experiment, "ranks")
    assert '"showSendToCloud": false' in figure.to_html(include_plotlyjs=False)
    figure.write_image(tmp_path / "ranks.pdf")
    assert (tmp_path / "ranks.pdf").read_bytes().startswith(b"%PDF") and b"Of 40" in figure.to_image("svg")
