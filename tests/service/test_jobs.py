import pytest
from sqlalchemy import func, select, update
from sqlalchemy.exc import OperationalError

from evoscope.queue import lease as leases
from evoscope.queue import presence, runner
from evoscope.queue.lease import LeaseLost, claim
from evoscope.runs.results import stored_population
from evoscope.storage.models import Checkpoint, Job
from evoscope.worker.evolution import Evolution
from tests.support.servers import spec

KINDS = {"sgp": {}, "osgp": {"generations": 4}, "alps": {"age_gap": 2, "age_limits": [2, 4]}}


def state_of(lab, run):
    return lab.get(f"/runs/{run}")["state"]


def take(lab, worker="doomed"):
    ticket = lab.next_ticket()
    with lab.database.begin() as session:
        return claim(session, lab.settings, worker, *ticket)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_stopped_after_every_step_equals_an_uninterrupted_one(shared_lab, kind):
    _, [steady] = shared_lab.complete(spec(kind, **KINDS[kind]))
    _, [chopped] = shared_lab.launch(spec(kind, **KINDS[kind]))
    while shared_lab.next_ticket():
        shared_lab.work_once(stopping=True)
        if shared_lab.api.post(f"/runs/{chopped}/pause").is_success:
            assert shared_lab.next_ticket() is None
            shared_lab.call("POST", f"/runs/{chopped}/resume")

    assert shared_lab.outcome(chopped) == shared_lab.outcome(steady)


def test_cancelling_keeps_the_best_model_and_the_last_population(shared_lab):
    _, [run] = shared_lab.launch(spec())
    for _ in range(4):
        shared_lab.work_once(stopping=True)

    assert shared_lab.call("POST", f"/runs/{run}/cancel")["state"] == "cancelled"
    assert shared_lab.get(f"/runs/{run}/population")["generation"] == 3
    best = shared_lab.get(f"/runs/{run}/series")["best_quality"][-1]
    assert shared_lab.get(f"/runs/{run}/model")["train_r2"] == pytest.approx(best)
    assert shared_lab.api.post(f"/runs/{run}/resume").status_code == 409
    with shared_lab.database() as session:
        assert session.get(Checkpoint, run) is None


def test_a_silent_worker_is_fenced_out(shared_lab):
    _, [run] = shared_lab.launch(spec())
    lease = take(shared_lab)
    with shared_lab.database.begin() as session:
        presence.beat(session, "doomed", timeout=60, ready=True)
        assert presence.recover_silent(session) == []
        presence.beat(session, "doomed", timeout=-1, ready=True)
        assert presence.recover_silent(session) == ["doomed"]

    with pytest.raises(LeaseLost), shared_lab.database.begin() as session:
        lease.fence(session, progress=0.5)
    shared_lab.work()
    assert state_of(shared_lab, run) == "finished"


def test_a_job_is_given_up_only_if_it_keeps_dying_without_progress(shared_lab):
    def crash(times):
        for _ in range(times):
            take(shared_lab)
            with shared_lab.database.begin() as session:
                presence.declare_dead(session, "doomed")

    _, [run] = shared_lab.launch(spec())
    crash(presence.MAX_CRASHES - 1)
    shared_lab.work_once(stopping=True)
    crash(presence.MAX_CRASHES - 1)
    assert state_of(shared_lab, run) == "queued"
    crash(1)
    assert "worker died" in shared_lab.get(f"/runs/{run}")["error"]


def test_a_failing_run_shows_why_and_harms_no_other(shared_lab, monkeypatch):
    experiment, [broken, sound] = shared_lab.launch(spec(seeds=[1, 2]))
    advance = Evolution.advance

    def fail_one(task, interrupted):
        if task.run_id == broken and task.search.generation == 0:
            raise MemoryError("no room")
        advance(task, interrupted)

    monkeypatch.setattr(Evolution, "advance", fail_one)
    shared_lab.work()
    assert shared_lab.get(f"/runs/{broken}")["error"] == "Its worker ran out of memory."
    assert shared_lab.get(f"/runs/{broken}/snapshots")["items"] == [0]
    assert state_of(shared_lab, sound) == "finished"
    assert shared_lab.get(f"/experiments/{experiment}")["counts"] == {"failed": 1, "finished": 1}


def test_a_write_lost_to_an_outage_is_done_again(shared_lab, monkeypatch):
    _, [steady] = shared_lab.complete(spec())
    _, [run] = shared_lab.launch(spec())
    save = Evolution.save

    def save_on_a_full_disk(task, session):
        save(task, session)
        raise OperationalError("INSERT", {}, Exception("database or disk is full"))

    with monkeypatch.context() as patch:
        patch.setattr(Evolution, "save", save_on_a_full_disk)
        shared_lab.work_once()
    assert "disk is full" in shared_lab.get(f"/runs/{run}")["notice"]
    shared_lab.work()
    assert shared_lab.outcome(run) == shared_lab.outcome(steady)


def test_another_engine_version_never_continues_a_run_in_silence(shared_lab, monkeypatch):
    _, [run] = shared_lab.launch(spec())
    shared_lab.work_once(stopping=True)
    monkeypatch.setattr(leases, "ENGINE_VERSION", "99")

    shared_lab.work()
    view = shared_lab.get(f"/runs/{run}")
    assert (view["state"], view["generation"]) == ("paused", 0)
    assert "99" in view["notice"]

    shared_lab.call("POST", f"/runs/{run}/resume")
    shared_lab.work()
    assert [attempt["engine_version"] for attempt in shared_lab.get(f"/runs/{run}")["attempts"]][1:] == ["99"]


def test_a_colleague_is_next_behind_five_thousand_runs(lab):
    lab.launch(spec(seeds=range(5000)))
    lab.work_once()
    with lab.database() as session:
        assert session.scalar(select(func.count(Job.ticket))) == 1
    colleague = lab.person("colleague")
    experiment = colleague.post("/experiments", json=spec()).json()["id"]

    lab.work_once()
    lab.work_once()
    assert colleague.get(f"/experiments/{experiment}").json()["state"] == "finished"


def test_an_endless_run_yields_to_others_and_to_its_owners_next_experiment(lab):
    lab.settings = lab.settings.model_copy(update={"time_slice": 0.01})
    _, endless = lab.launch(spec(seeds=[1, 2, 3], generations=10**9))
    _, [quick] = lab.launch(spec(generations=0))

    lab.work_once()
    while state_of(lab, quick) != "finished":
        assert lab.get(f"/runs/{endless[2]}")["generation"] is None
        lab.work_once()
    assert lab.get(f"/runs/{endless[0]}")["generation"] is not None


def test_quotas_refuse_launches_and_pause_what_outgrows_them(lab):
    member = lab.person("member", queued_runs_quota=3, storage_quota_gb=0.001)
    assert "quota of 3" in member.post("/experiments", json=spec(seeds=range(4))).json()["detail"]
    experiment = member.post("/experiments", json=spec(seeds=range(2))).json()["id"]

    lab.work_once()
    with lab.database.begin() as session:
        session.execute(update(Job).values(stored_bytes=10**6))
    lab.work()
    assert member.get(f"/experiments/{experiment}").json()["counts"] == {"finished": 1, "paused": 1}
    assert "storage quota" in member.post("/experiments", json=spec()).json()["detail"]


def test_a_cancelled_job_gives_up_a_long_step_without_blaming_its_caller(shared_lab, monkeypatch):
    _, [run] = shared_lab.launch(spec())
    monkeypatch.setattr(runner, "WATCH_SECONDS", 0)
    answers = []

    def long_step(_task, interrupted):
        answers.append(interrupted())
        shared_lab.call("POST", f"/runs/{run}/cancel")
        answers.append(interrupted())

    monkeypatch.setattr(Evolution, "advance", long_step)
    shared_lab.work()
    assert (answers, state_of(shared_lab, run)) == ([False, True], "cancelled")


def test_a_population_is_served_in_slices_and_in_parts(shared_lab):
    _, [run] = shared_lab.complete(spec("alps", population_size=600, generations=0))
    whole, part = (
        shared_lab.get(f"/runs/{run}/population", **asked) for asked in ({}, {"offset": 598, "limit": 5})
    )
    with shared_lab.database() as session:
        expected = stored_population(session, session.get(Job, run)).open()

    assert (whole["trees"], whole["quality"]) == (expected.to_json(), expected.quality().tolist())
    assert part == whole | {name: whole[name][598:] for name in ("trees", "quality", "layer", "age")}
    assert shared_lab.get(f"/runs/{run}/population", offset=600)["trees"] == []
