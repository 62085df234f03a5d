"""What runs and experiments say of themselves is true."""

import pytest
from sqlalchemy.exc import StatementError

from evoscope.queue import presence
from evoscope.queue.lease import claim
from evoscope.worker.evolution import Evolution
from tests.support.servers import spec


def test_progress_counts_only_work_that_was_done(shared_lab):
    experiment, [_, cancelled, paused] = shared_lab.launch(spec(seeds=[1, 2, 3], generations=1))
    shared_lab.call("POST", f"/runs/{cancelled}/cancel")
    shared_lab.call("POST", f"/runs/{paused}/pause")
    shared_lab.work()

    view = shared_lab.get(f"/experiments/{experiment}")
    assert (view["state"], view["progress"], view["seconds_left"]) == ("paused", pytest.approx(1 / 3), None)


def test_an_experiment_without_runs_is_empty(shared_lab):
    experiment, [run] = shared_lab.launch(spec())
    shared_lab.call("DELETE", f"/runs/{run}")

    view = shared_lab.get(f"/experiments/{experiment}")
    assert (view["state"], view["runs"], view["progress"]) == ("empty", 0, 0)


def test_a_begun_experiment_runs_only_while_a_worker_is_there_for_it(shared_lab):
    experiment, _ = shared_lab.launch(spec(seeds=[1, 2], generations=1))
    shared_lab.work_once()
    states = []
    for timeout in (60, -1):
        with shared_lab.database.begin() as session:
            presence.beat(session, "passing", timeout, ready=True)
        states.append(shared_lab.get(f"/experiments/{experiment}")["state"])
    shared_lab.work()

    assert states == ["running", "queued"]


def test_a_lost_worker_leaves_a_trace_on_its_run(shared_lab):
    _, [run] = shared_lab.launch(spec())
    for _ in range(3):
        shared_lab.work_once(stopping=True)
    with shared_lab.database.begin() as session:
        claim(session, shared_lab.settings, "doomed", *shared_lab.next_ticket())
        presence.declare_dead(session, "doomed")
    assert "worker was lost" in shared_lab.get(f"/runs/{run}")["notice"]

    shared_lab.work()
    view = shared_lab.get(f"/runs/{run}")
    assert (view["notice"], [each["progress"] for each in view["interruptions"]]) == (None, [0.2])


@pytest.mark.parametrize(
    "error",
    [
        StatementError("SECRET", "INSERT INTO SECRET", {}, ValueError("SECRET")),
        OSError("/SECRET"),
        SystemExit(1),
    ],
)
def test_a_failed_run_shows_no_internals(shared_lab, monkeypatch, error):
    def fail(_task, _session):
        raise error

    _, [run] = shared_lab.launch(spec())
    monkeypatch.setattr(Evolution, "save", fail)
    shared_lab.work()

    view = shared_lab.get(f"/runs/{run}")
    assert (view["state"], "log has the details" in view["error"]) == ("failed", True)
    assert "SECRET" not in view["error"]
