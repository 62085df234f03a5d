"""Launching suites and resplit experiments, and what a launch refuses."""

import pytest

from evoscope.runs.configurations import problem_of
from evoscope.storage.models import Run
from tests.support.servers import spec

TABLE = "a,b,y\n" + "".join(f"{k},{k * k % 7},{k * (k * k % 7) + k}\n" for k in range(40))
LINE = {"formula": "2*x + 1", "ranges": {"x": [0, 1]}, "rows": 20, "test_rows": 10}


def rows_of(lab, runs):
    with lab.database() as session:
        return [problem_of(session, session.get_one(Run, run)) for run in runs]


def test_a_suite_is_all_its_problems_and_may_pass_a_hundred(shared_lab):
    body = spec() | {"problems": [{"suite": "feynman", "noise": 0.01}, {"builtin": "poly10"}]}
    launched = shared_lab.call("POST", "/experiments", body)
    shared_lab.call("POST", f"/experiments/{launched['id']}/cancel")
    assert launched["runs"] == 117 and launched["spec"]["problems"] == body["problems"]
    assert launched["configurations"][0]["label"] == "Feynman I.6.2, 1% noise · Standard GP"


def test_with_resplit_a_seed_has_its_own_rows_for_every_algorithm_and_later_too(shared_lab):
    dataset = shared_lab.upload(TABLE)["id"]
    problems = [{"builtin": "nguyen1"}, LINE, {"dataset": dataset, "target": "y"}]
    body = spec(generations=1) | {"problems": problems, "sweep": {"tournament_size": [2, 3]}, "resplit": True}
    experiment, _ = shared_lab.launch(body)
    _, together = shared_lab.launch(body | {"seeds": [2]})
    shared_lab.call("DELETE", f"/datasets/{dataset}")
    shared_lab.call("DELETE", f"/trash/datasets/{dataset}")
    shared_lab.call("POST", f"/experiments/{experiment}/seeds", {"seeds": [2]})
    shared_lab.work()
    runs = [run["id"] for run in shared_lab.get(f"/experiments/{experiment}/runs")["items"]]
    rows = rows_of(shared_lab, runs)
    hashes = [problem.data_hash for problem in rows]
    assert hashes[::2] == hashes[1::2] and len(set(hashes)) == 6
    assert hashes[6:] == [problem.data_hash for problem in rows_of(shared_lab, together)]
    assert sorted(rows[4].y) == sorted(rows[10].y) and set(rows[4].y[30:]) != set(rows[10].y[30:])
    assert len(shared_lab.get(f"/experiments/{experiment}/statistics")["problems"]) == 3


def test_runs_on_a_known_formula_say_whether_they_found_it(shared_lab):
    experiment, _ = shared_lab.complete(
        spec(seeds=(1, 2), max_length=3) | {"problems": [LINE, {"builtin": "poly10"}]}
    )
    line, poly = shared_lab.get(f"/experiments/{experiment}/statistics")["problems"]
    assert [run["recovered"] for each in (line, poly) for run in each["groups"][0]["runs"]] == [
        True,
        True,
        False,
        False,
    ]
    assert shared_lab.get(f"/experiments/{experiment}/ranks")["configurations"][0]["recovery_rate"] == 0.5


def test_a_purged_run_is_made_again_by_adding_its_seed(shared_lab):
    experiment, runs = shared_lab.complete(spec(seeds=(1, 2), generations=1) | {"sweep": {"elites": [1, 2]}})
    shared_lab.call("DELETE", f"/runs/{runs[0]}")
    assert shared_lab.api.post(f"/experiments/{experiment}/seeds", json={"seeds": [1]}).status_code == 422
    shared_lab.call("DELETE", f"/trash/runs/{runs[0]}")
    again = shared_lab.call("POST", f"/experiments/{experiment}/seeds", {"seeds": [1]})
    assert (again["runs"], again["spec"]["seeds"]) == (4, [1, 2])


def test_problems_of_one_name_are_labelled_by_what_differs(shared_lab):
    launched = shared_lab.call(
        "POST", "/experiments", spec(generations=1) | {"problems": [LINE, LINE | {"noise": 0.1}]}
    )
    assert [each["label"] for each in launched["configurations"]] == [
        "2*x + 1, noise 0.0 · Standard GP",
        "2*x + 1, noise 0.1 · Standard GP",
    ]


CHANGE = {"generation": 5, "formula": "x"}


@pytest.mark.parametrize(
    ("problem", "more", "field"),
    [
        ({"suite": "koza"}, {}, "problems.0.suite"),
        ({"suite": "nguyen", "noise": -1}, {}, "problems.0.noise"),
        (LINE | {"schedule": [CHANGE | {"generation": 150}]}, {}, "problems.0.schedule.0.generation"),
        (LINE | {"schedule": [CHANGE]}, spec(max_evaluations=80), "problems.0.schedule.0.generation"),
        (LINE | {"schedule": [CHANGE | {"share": 0.2}]}, {}, "problems.0.schedule.0.share"),
        (LINE | {"sampling": "grid", "test_rows": 0, "seed": 3}, {}, "problems.0.seed"),
        ({"builtin": "keijzer1"}, {"resplit": True}, "resplit"),
        ({"split": "in_order", "split_seed": 3}, {}, "problems.0.split_seed"),
        ({"split": "in_order"}, {"resplit": True}, "problems.0.split"),
        ({"test_share": 0}, {"resplit": True}, "resplit"),
        ({"weights": "a", "inputs": ["b"]}, {}, "problems.0.weights"),
        (LINE | {"rows": 10**6}, spec(population_size=9000), "algorithms.0.population_size"),
    ],
)
def test_what_would_be_ignored_or_hold_up_others_is_refused_by_its_field(shared_lab, problem, more, field):
    if not problem.keys() & {"suite", "formula", "builtin"}:
        problem = problem | {"dataset": shared_lab.upload(TABLE)["id"], "target": "y"}
    answer = shared_lab.api.post("/estimates", json=spec() | more | {"problems": [problem]})
    assert answer.status_code == 422
    assert ".".join(map(str, answer.json()["detail"][0]["loc"][1:])) == field


def test_the_example_in_the_api_documentation_launches(shared_lab):
    (example,) = shared_lab.pages.get("/openapi.json").json()["components"]["schemas"]["ExperimentSpec"][
        "examples"
    ]
    assert shared_lab.call("POST", "/estimates", example)["runs"] == 10
