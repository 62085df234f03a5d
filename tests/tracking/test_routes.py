import io
import json
import re
import zipfile
from html import unescape

import numpy as np
import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import update

from evoscope.client.reports import MAX_BYTES
from evoscope.queue import presence
from evoscope.storage.models import Role, TrackedRun
from evoscope_engine import Population, Problem
from tests.support.servers import spec
from tests.tracking import definitions

POLY10 = Problem.builtin("poly10")
X, Y = POLY10.X[:30, :2], POLY10.y[:30]


def opening(**changes):
    return {"name": "Theirs", "X": X.tolist(), "y": Y.tolist(), "commutative": ["sum"], **changes}


def generation(number, size=12, rows=30):
    random = np.random.default_rng(number)
    trees, outputs = definitions.random_population(random, size, rows)
    return {
        "generation": number,
        "trees": trees,
        "outputs": np.where(np.isfinite(outputs), outputs, None).tolist(),
        "fitness": [*range(number, number + size - 1), None],
        "evaluations": 12 * (number + 1),
        "parents": [random.choice(12, 2).tolist() if number else [] for _ in trees],
        "operators": ["<i>mix" if number else [] for _ in trees],
    }


def begin(lab, generations=0, **changes):
    run = lab.call("POST", "/tracked-runs", opening(**changes))["id"]
    rows = len(changes.get("y", Y))
    for number in range(generations):
        lab.call("POST", f"/runs/{run}/generations", generation(number, rows=rows))
    return run


def test_reported_generations_become_series_of_the_definitions(shared_lab):
    run, reports = begin(shared_lab), [generation(0), generation(1, size=7), generation(5)]
    for report in reports:
        assert shared_lab.call("POST", f"/runs/{run}/generations", report)["new"]
    assert shared_lab.call("POST", f"/runs/{run}/finish")["state"] == "finished"

    series = shared_lab.get(f"/runs/{run}/series")
    assert (series["generation"], series["best_fitness"]) == ([0, 1, 5], [0, 1, 5])
    assert "cpu_seconds" not in series and "test_r2" not in series
    for place, report in enumerate(reports):
        expected = definitions.measures(report["trees"], report["outputs"], Y, ["sum"])
        assert {name: series[name][place] for name in expected} == pytest.approx(expected)
    assert shared_lab.get(f"/runs/{run}/snapshots")["items"] == [0, 5]
    assert shared_lab.get(f"/runs/{run}/population")["trees"] == reports[-1]["trees"]


def test_a_retry_never_duplicates_and_nothing_is_dropped_in_silence(shared_lab):
    run = begin(shared_lab, 2, key="once")
    post = lambda number: shared_lab.api.post(f"/runs/{run}/generations", json=generation(number))  # noqa: E731

    assert begin(shared_lab, key="once") == run
    assert post(1).json() == {"generation": 1, "new": False}
    assert post(4).json()["new"]
    assert "too late" in post(3).text
    for _ in range(2):
        assert shared_lab.call("POST", f"/runs/{run}/finish", {"error": "It broke"})["error"] == "It broke"
    assert (post(4).status_code, post(5).status_code) == (200, 409)
    assert shared_lab.get(f"/runs/{run}/series")["generation"] == [0, 1, 4]


def test_trees_are_evaluated_only_if_their_functions_are_ours(shared_lab):
    trees = [["mul", {"x1": 1}, {"x2": 1}], ["add", {"x1": 2}, 1], ["sin", {"x2": 1}]]
    unknown, ours = begin(shared_lab), begin(shared_lab, evaluate=True)
    for run in (unknown, ours):
        shared_lab.call("POST", f"/runs/{run}/generations", {"trees": trees})

    assert not {"best_quality", "phenotypic_similarity"} & set(shared_lab.get(f"/runs/{unknown}/series"))
    assert "reports no outputs" in shared_lab.pages.get(f"/runs/{unknown}").text
    own = Population.from_json(trees, Problem.from_arrays(X, Y))
    assert shared_lab.get(f"/runs/{ours}/series")["phenotypic_similarity"] == pytest.approx(
        [own.phenotypic_similarity()]
    )
    refused = shared_lab.api.post(f"/runs/{ours}/generations", json={"trees": [1, ["theirs", 1]]})
    assert refused.status_code == 422 and "Tree 1" in refused.text and "theirs" in refused.text


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ({"trees": [1, ["add", "x1"]]}, 422, "Tree 1 is malformed"),
        ({"trees": []}, 422, "trees"),
        ({"trees": [1, 2], "fitness": [1]}, 422, "1 entries for 2 trees"),
        ({"trees": [1], "outputs": [[1, 2]]}, 422, "Tree 0 has 2 outputs"),
        ({"trees": [1], "parents": [[12]]}, 422, "parents"),
        ({"trees": [1], "generation": 10**30}, 422, "generation"),
        (b'{"trees": ' + b"[" * 100_000, 422, "too deeply"),
        (b"\xff", 422, "not JSON"),
        (None, 413, ""),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_report_is_refused_by_name_and_leaves_no_trace(shared_lab, body, status, said):
    run = begin(shared_lab, 1)
    content = (
        b" " * (MAX_BYTES + 1) if body is None else body if isinstance(body, bytes) else json.dumps(body)
    )

    answer = shared_lab.api.post(f"/runs/{run}/generations", content=content)

    assert answer.status_code == status and said in answer.text
    assert shared_lab.get(f"/runs/{run}")["generation"] == 0


def test_a_silent_reporter_is_lost_and_can_come_back(lab):
    run = begin(lab, 1)

    def state_after_upkeep():
        with lab.database.begin() as session:
            presence.recover_silent(session)
        return lab.get(f"/runs/{run}")["state"]

    assert state_after_upkeep() == "running"
    with lab.database.begin() as session:
        session.execute(update(TrackedRun).values(report_due=0))
    assert state_after_upkeep() == "lost"
    lab.call("POST", f"/runs/{run}/generations", generation(1))
    assert state_after_upkeep() == "running"
    assert lab.next_ticket() is None


def test_roles_quotas_and_the_trash_apply_and_steering_does_not(lab):
    member, viewer = lab.person("member", queued_runs_quota=1), lab.person("viewer", Role.VIEWER)
    owners = begin(lab, 1)
    run = member.post("/tracked-runs", json=opening()).json()["id"]

    assert viewer.post("/tracked-runs", json=opening()).status_code == 403
    assert member.post("/tracked-runs", json=opening()).status_code == 409
    assert member.post("/tracked-runs", json=opening(experiment=1)).status_code == 404
    assert member.post(f"/runs/{owners}/generations", json=generation(1)).status_code == 404
    for action in ("pause", "fork"):
        assert lab.api.post(f"/runs/{owners}/{action}", json={}).status_code == 409
    member.delete(f"/runs/{run}")
    assert member.post(f"/runs/{run}/generations", json=generation(0)).status_code == 404
    member.post(f"/trash/runs/{run}/restore").raise_for_status()
    assert member.post(f"/runs/{run}/generations", json=generation(0)).is_success
    frugal = lab.person("frugal", storage_quota_gb=1.2e-6)
    run = frugal.post("/tracked-runs", json=opening()).json()["id"]
    assert "quota" in frugal.post(f"/runs/{run}/generations", json=generation(0)).text


def test_it_is_compared_and_published_beside_our_runs_on_the_same_rows(shared_lab):
    lab = shared_lab
    experiment, _ = lab.complete(spec(seeds=[1, 2], generations=3) | {"name": "Side by side"})
    rows = {"X": POLY10.X[: POLY10.train_rows].tolist(), "y": POLY10.y[: POLY10.train_rows].tolist()}
    for seed in (1, 2, 2):
        lab.call("POST", f"/runs/{begin(lab, 4, seed=seed, experiment='Side by side', **rows)}/finish")

    [problem] = lab.get(f"/experiments/{experiment}/statistics")["problems"]
    counted = {each["label"]: len(each["runs"]) for each in problem["groups"]}
    assert counted == {"Standard GP": 2, "Theirs": 2, "Theirs (2)": 1}
    bundle = zipfile.ZipFile(io.BytesIO(lab.api.get(f"/experiments/{experiment}/bundle").content))
    assert "Theirs ran outside Evoscope" in bundle.read("methods.txt").decode()
    lab.call("POST", f"/experiments/{experiment}/seeds", {"seeds": [3]})
    assert lab.get(f"/experiments/{experiment}")["runs"] == 6
    lab.work()


@pytest.mark.parametrize("outputs", [True, False])
@pytest.mark.parametrize("generations", [0, 12])
def test_no_page_or_route_of_a_tracked_run_fails_or_takes_a_label_for_markup(
    shared_lab, outputs, generations
):
    run = begin(shared_lab, name="<script>", experiment=f"Everything {outputs} {generations}")
    for number in range(generations):
        report = generation(number) if outputs else {"trees": generation(number)["trees"]}
        shared_lab.call("POST", f"/runs/{run}/generations", report)
    experiment = shared_lab.call("POST", f"/runs/{run}/finish")["experiment_id"]

    failures = []
    for route in iter_route_contexts(shared_lab.app.routes):
        path = route.path.replace("{run_id}", str(run)).replace("{experiment_id}", str(experiment))
        if "GET" in (route.methods or ()) and path != route.path and "{" not in path:
            answer = shared_lab.pages.get(path)
            page = answer.text if "html" in answer.headers["content-type"] else ""
            charts = [
                unescape(each) for each in re.findall(r'data-(?:src|url)="([^"]*/figures/[^"]*)"', page)
            ]
            failures += [each for each in charts if not shared_lab.pages.get(each).is_success]
            if answer.status_code >= 500 or "<b>×" in page or "<i>mix" in page:
                failures.append(path)
    assert failures == []
