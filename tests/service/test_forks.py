import pytest

from evoscope.storage.models import Role
from tests.support.servers import spec

SHORT = {"population_size": 20, "generations": 12, "snapshot_every": 4}


def fork(lab, run, client=None, **body):
    response = (client or lab.api).post(f"/runs/{run}/fork", json=body)
    assert response.status_code == 201, response.text
    return response.json()


@pytest.fixture(scope="module")
def parent(shared_lab):
    experiment, [run] = shared_lab.complete(spec(**SHORT))
    shared_lab.call("PATCH", f"/experiments/{experiment}", {"shared": True})
    return run


@pytest.mark.parametrize(
    ("kind", "settings", "generation"),
    [("sgp", {}, 0), ("sgp", {}, 12), ("osgp", {}, 4), ("alps", {"age_gap": 3}, 7), ("fit", {}, 4)],
)
def test_a_fork_with_no_change_equals_its_parent(shared_lab, kind, settings, generation):
    body = spec(kind, **SHORT, **settings)
    body["problems"][0]["schedule"] = [{"generation": 6, "formula": "x1*x2 + x3*x4*x5"}]
    _, [run] = shared_lab.complete(body)
    twin = fork(shared_lab, run, generation=generation)["id"]
    shared_lab.work()

    assert shared_lab.get(f"/runs/{twin}")["state"] == "finished"
    assert shared_lab.outcome(twin) == shared_lab.outcome(run)
    assert shared_lab.get(f"/runs/{twin}/usage") == shared_lab.get(f"/runs/{run}/usage")
    if kind == "alps":
        ages = [shared_lab.get(f"/runs/{each}/series", layer=1)["mean_age"] for each in (run, twin)]
        assert ages[0] == ages[1]


def test_a_higher_limit_extends_a_finished_run(shared_lab, parent):
    _, [longer] = shared_lab.complete(spec(**SHORT | {"generations": 20}))
    extended = fork(shared_lab, parent, settings={"generations": 20})
    shared_lab.work()
    assert extended["fork_generation"] == 12
    assert shared_lab.outcome(extended["id"]) == shared_lab.outcome(longer)


def test_a_changed_fork_shares_the_past_is_plotted_with_its_parent_and_survives_it(shared_lab):
    experiment, [run] = shared_lab.complete(spec(**SHORT))
    past = shared_lab.get(f"/runs/{run}/series")
    child = fork(shared_lab, run, generation=4, settings={"population_size": 30})["id"]
    assert shared_lab.get(f"/runs/{child}/series") == {name: values[:5] for name, values in past.items()}
    assert shared_lab.get(f"/runs/{child}/model")["train_r2"] == pytest.approx(past["best_quality"][4])
    lines = shared_lab.get(f"/runs/{child}/relatives/figures/best_quality")["data"]
    assert [line["name"] for line in lines] == [f"Parent {run}: population size 20", "This run"]
    assert shared_lab.get(f"/runs/{run}/relatives")["forks"][0]["settings"] == {"population_size": 30}

    shared_lab.call("DELETE", f"/experiments/{experiment}")
    shared_lab.call("DELETE", f"/trash/experiments/{experiment}")
    shared_lab.work()
    assert shared_lab.get(f"/runs/{child}/snapshots")["items"] == [0, 4, 8, 12]
    assert len(shared_lab.get(f"/runs/{child}/population")["trees"]) == 30
    assert "parent is deleted" in shared_lab.pages.get(f"/runs/{child}/explain").text


def test_a_forks_experiment_has_working_pages(shared_lab, parent):
    experiment = fork(shared_lab, parent, generation=8, name="<b>Second try</b>")["experiment_id"]
    shared_lab.work()
    for tab in ("", "/runs", "/compare"):
        assert "&lt;b&gt;Second try" in shared_lab.pages.get(f"/experiments/{experiment}{tab}").text


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"kind": "alps"}, "kind"),
        ({"no_such": 1}, "no_such"),
        ({"mutation_rate": 2}, "mutation_rate"),
        ({"objective": "mse"}, "objective"),
        ({"max_length": 10}, "max_length"),
        ({"mutation_rate": 0.5}, "generations"),
        ({"selector": "rank", "tournament_size": 9, "generations": 20}, "tournament_size"),
        ({"max_evaluations": 10**400}, "max_evaluations"),
        (
            {"population_size": 100_000, "max_length": 0, "max_depth": 30, "generations": 13},
            "population_size",
        ),
    ],
)
def test_a_fork_that_cannot_work_is_refused_by_name(shared_lab, parent, settings, field):
    before = shared_lab.get("/experiments")["total"]
    response = shared_lab.api.post(f"/runs/{parent}/fork", json={"settings": settings})
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"][-2:] == ["settings", field]
    assert shared_lab.get("/experiments")["total"] == before


def test_forking_takes_a_member_with_room(shared_lab, parent):
    people = {
        403: shared_lab.person("viewer", Role.VIEWER),
        409: shared_lab.person("hoarder", storage_quota_gb=1e-6),
    }
    for status, person in people.items():
        assert person.post(f"/runs/{parent}/fork", json={}).status_code == status
    busy = shared_lab.person("busy", queued_runs_quota=1)
    assert [busy.post(f"/runs/{parent}/fork", json={}).status_code for _ in range(2)] == [201, 409]


def test_a_fork_is_its_makers_and_reveals_no_unreadable_relative(shared_lab):
    author, colleague = shared_lab.person("author"), shared_lab.person("colleague")
    experiment = author.post("/experiments", json=spec(**SHORT) | {"name": "Secret plan"}).json()["id"]
    run = author.get(f"/experiments/{experiment}/runs").json()["items"][0]["id"]
    shared_lab.work()
    assert colleague.post(f"/runs/{run}/fork", json={}).status_code == 404

    author.patch(f"/experiments/{experiment}", json={"shared": True})
    child = fork(shared_lab, run, colleague, generation=4)
    assert colleague.get(f"/runs/{child['id']}/relatives").json()["parent"]["id"] == run
    assert author.get(f"/runs/{run}/relatives").json()["forks"] == []

    author.patch(f"/experiments/{experiment}", json={"shared": False})
    own = colleague.get(f"/experiments/{child['experiment_id']}")
    page = colleague.get(f"http://testserver/runs/{child['id']}/explain").text
    assert own.json()["owner"] == "colleague"
    assert colleague.get(f"/runs/{child['id']}/relatives").json()["parent"] is None
    assert len(colleague.get(f"/runs/{child['id']}/relatives/figures/best_quality").json()["data"]) == 1
    assert "not shared with you" in page
    assert f"/runs/{run}/" not in page
    assert "Secret plan" not in page + own.text
    assert "parent_id" not in child
