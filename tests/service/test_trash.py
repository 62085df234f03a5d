"""The trash and the quotas hold, in whatever order things are deleted, restored and launched."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from evoscope.queue import runner
from tests.support.servers import spec


def launched(client, **settings):
    answer = client.post("/experiments", json=spec(**settings))
    assert answer.is_success, answer.text
    experiment = answer.json()["id"]
    return experiment, [run["id"] for run in client.get(f"/experiments/{experiment}/runs").json()["items"]]


def test_a_run_restored_from_a_deleted_experiment_brings_it_back(shared_lab):
    member = shared_lab.person("restorer")
    experiment, [restored, left, kept] = launched(member, seeds=[1, 2, 3])
    for path in (f"/runs/{restored}", f"/runs/{left}", f"/experiments/{experiment}"):
        member.delete(path)
    listed = [(item["runs"], item["with_experiment"]) for item in member.get("/trash").json()["items"]]
    assert listed == [(3, False), (None, True), (None, True)]

    assert member.post(f"/trash/runs/{restored}/restore").is_success
    assert [member.get(f"/runs/{run}").status_code for run in (restored, left, kept)] == [200, 404, 200]
    assert [item["id"] for item in member.get("/trash").json()["items"]] == [left]


def test_a_purged_seed_leaves_the_experiment_and_can_be_added_again(shared_lab):
    experiment, [_, run] = shared_lab.complete(spec(seeds=[1, 2], generations=1))
    shared_lab.call("DELETE", f"/runs/{run}")
    shared_lab.call("DELETE", f"/trash/runs/{run}")
    assert shared_lab.get(f"/experiments/{experiment}")["spec"]["seeds"] == [1]

    assert shared_lab.call("POST", f"/experiments/{experiment}/seeds", {"seeds": [2]})["runs"] == 2
    shared_lab.work()


def test_deleted_runs_leave_the_quota_and_need_room_to_come_back(shared_lab):
    member = shared_lab.person("juggler", queued_runs_quota=5)
    first, _ = launched(member, seeds=range(5))
    member.delete(f"/experiments/{first}")
    second, [run, *_] = launched(member, seeds=range(5))
    member.delete(f"/runs/{run}")
    third, _ = launched(member)

    for path in (f"experiments/{first}", f"runs/{run}"):
        refused = member.post(f"/trash/{path}/restore")
        assert (refused.status_code, "quota of 5" in refused.text) == (409, True)
    for experiment in (second, third):
        member.post(f"/experiments/{experiment}/cancel")
    assert member.post(f"/trash/experiments/{first}/restore").is_success


def test_launches_at_the_same_moment_share_one_quota(shared_lab):
    member = shared_lab.person("hurried", queued_runs_quota=3)
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: member.post("/experiments", json=spec(seeds=[1, 2])), range(4)))

    assert sorted(answer.status_code for answer in answers) == [201, 409, 409, 409]
    shared_lab.work()


def test_a_lone_run_pauses_near_the_storage_quota(shared_lab, monkeypatch):
    # On the real clock, a slow write would lengthen the batch that crosses the quota.
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=itertools.count(step=0.01).__next__))
    member = shared_lab.person("hoarder", storage_quota_gb=0.001)
    _, [run] = launched(member, generations=10**5, snapshot_every=1)
    shared_lab.work_once()

    view = member.get(f"/runs/{run}").json()
    assert (view["state"], "storage quota of 1 MB" in view["notice"]) == ("paused", True)
    [usage] = [each for each in shared_lab.get("/server")["owners"] if each["owner"] == "hoarder"]
    assert 1e6 < usage["stored_bytes"] < 2e6
