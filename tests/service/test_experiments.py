import math

import pytest
from sqlalchemy import func, select

from evoscope.experiments.presets import PRESETS
from evoscope.storage.models import Job
from evoscope_engine import Problem, StandardGP, evolve
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.scores import r_squared
from tests.support.servers import spec

TABLE = "a,b,flat,y\n" + "".join(f"{row % 7},{row % 5},1,{row % 7 * (row % 5)}\n" for row in range(60))


def test_a_run_through_the_queue_equals_the_bare_engine(shared_lab):
    _, [run] = shared_lab.complete(spec(seeds=[7], generations=25, snapshot_every=10))
    records = list(evolve(Problem.builtin("poly10"), StandardGP(population_size=40, generations=25), seed=7))

    series = shared_lab.get(f"/runs/{run}/series")
    for name in set(series) - {"cpu_seconds", "test_r2"}:
        assert series[name] == [None if math.isnan(v := each.measures[name]) else v for each in records], name
    assert shared_lab.get(f"/runs/{run}/snapshots")["items"] == [0, 10, 20, 25]
    population = shared_lab.get(f"/runs/{run}/population")
    assert set(population) == {"generation", "trees", "quality", "total"}
    assert max(population["quality"]) == pytest.approx(series["best_quality"][-1])


def test_a_run_records_how_it_was_made(shared_lab):
    _, [run] = shared_lab.complete(spec())
    view = shared_lab.get(f"/runs/{run}")

    assert (view["state"], view["generation"], view["error"]) == ("finished", 10, None)
    assert view["algorithm"] == StandardGP(population_size=40, generations=10).model_dump(mode="json")
    assert view["problem"]["data_hash"] == Problem.builtin("poly10").data_hash
    assert [bool(attempt["processor"] and attempt["engine_version"]) for attempt in view["attempts"]] == [
        True
    ]


def test_the_model_scores_what_it_says(shared_lab):
    _, [run] = shared_lab.complete(spec(elites=0))
    model, problem = shared_lab.get(f"/runs/{run}/model"), Problem.builtin("poly10")

    predicted = evaluate_tree(model["tree"], problem.columns())
    assert r_squared(predicted[:250], problem.y[:250]) == pytest.approx(model["train_r2"])
    # Without elites the best is soon lost from the population, but not from the run.
    assert model["train_r2"] == pytest.approx(max(shared_lab.get(f"/runs/{run}/series")["best_quality"]))


def test_every_combination_becomes_one_run(shared_lab):
    body = spec(seeds=[1, 2], generations=1) | {"sweep": {"mutation_rate": [0.1, 0.3]}}
    body["problems"].append({"formula": "x^2", "ranges": {"x": [-1, 1]}})
    body["algorithms"].append({"kind": "alps", "population_size": 10, "generations": 1})
    experiment, _ = shared_lab.complete(body)

    runs = shared_lab.get(f"/experiments/{experiment}/runs")["items"]
    made = {
        (r["problem"]["name"], r["algorithm"]["kind"], r["algorithm"]["mutation_rate"], r["seed"])
        for r in runs
    }
    assert len(made) == len(runs) == 16
    assert len({run["label"] for run in runs}) == 8


def test_alps_has_series_and_members_by_layer(shared_lab):
    _, [run] = shared_lab.complete(spec("alps", generations=25))

    assert shared_lab.get(f"/runs/{run}/series", layer=1)["generation"] == list(range(20, 26))
    population = shared_lab.get(f"/runs/{run}/population")
    assert len(population["layer"]) == len(population["age"]) == len(population["trees"])
    assert shared_lab.api.get(f"/runs/{run}/series?layer=9").status_code == 404


def test_an_undefined_value_is_null(shared_lab):
    _, [run] = shared_lab.complete(spec(similarity_every=5))
    response = shared_lab.api.get(f"/runs/{run}/series")

    assert "NaN" not in response.text
    assert [value is None for value in response.json()["genotypic_similarity"]] == [
        g % 5 > 0 for g in range(11)
    ]


def test_target_changes_report_loss_and_recovery(shared_lab):
    body = spec(generations=30, population_size=200)
    body["problems"] = [{"builtin": "poly10", "schedule": [{"generation": 10, "formula": "x7 + x8"}]}]
    _, [run] = shared_lab.complete(body)

    best = shared_lab.get(f"/runs/{run}/series")["best_quality"]
    [change] = shared_lab.get(f"/runs/{run}/target-changes")["items"]
    assert change["loss"] == pytest.approx(best[9] - best[10])
    assert change["recovery_generations"] == next(g for g in range(21) if best[10 + g] >= best[9])
    assert [shape["x0"] for shape in shared_lab.get(f"/runs/{run}/figures/quality")["layout"]["shapes"]] == [
        10
    ]


@pytest.mark.parametrize(
    ("changes", "place", "words"),
    [
        ({"algorithms": [{"kind": "sgp", "mutation_rate": 2}]}, "algorithms.0.mutation_rate", "at most"),
        ({"algorithms": [{"kind": "sgp", "elites": 600}]}, "algorithms.0.elites", ""),
        ({"algorithms": [{"kind": "sgp", "colour": 1}]}, "algorithms.0.colour", "no setting of this name"),
        ({"algorithms": [{"kind": "sgp", "population_size": 10**6}]}, "algorithms.0.population_size", "GB"),
        ({"sweep": {"age_gap": [5]}}, "sweep.age_gap", "no setting"),
        ({"sweep": {"mutation_rate": [0.1, 7]}}, "sweep.mutation_rate", "at most"),
        ({"seeds": [1, 1]}, "seeds", "twice"),
        ({"seeds": list(range(20_000)), "sweep": {"elites": [1, 2]}}, "seeds", "limit"),
        ({"problems": [{"builtin": "poly11"}]}, "problems.0.builtin", "poly10"),
        ({"problems": [{"dataset": 999, "target": "y"}]}, "problems.0.dataset", "no data set"),
        ({"problems": [{"formula": "x +* 2", "ranges": {"x": [0, 1]}}]}, "problems.0.formula", "4"),
        ({"problems": [{}]}, "problems.0", "builtin"),
    ],
)
def test_bad_settings_are_refused_by_field_and_nothing_is_queued(shared_lab, changes, place, words):
    with shared_lab.database() as session:
        before = session.scalar(select(func.count(Job.id)))
    response = shared_lab.api.post("/experiments", json=spec() | changes)

    assert response.status_code == 422
    [fault] = response.json()["detail"]
    assert ".".join(map(str, fault["loc"])) == f"body.{place}"
    assert words in fault["msg"]
    with shared_lab.database() as session:
        assert session.scalar(select(func.count(Job.id))) == before


@pytest.mark.parametrize(
    ("rows", "target", "words"), [(61, "flat", "constant"), (61, "z", "z"), (3, "y", "few rows")]
)
def test_unusable_data_is_refused_with_the_cause(shared_lab, rows, target, words):
    dataset = shared_lab.upload("\n".join(TABLE.splitlines()[:rows]).encode())["id"]
    response = shared_lab.api.post(
        "/experiments", json=spec() | {"problems": [{"dataset": dataset, "target": target}]}
    )

    assert response.status_code == 422
    assert words in response.json()["detail"][0]["msg"]


def test_seeds_can_be_added_once(shared_lab):
    experiment, _ = shared_lab.complete(spec(seeds=[1], generations=1))

    assert shared_lab.call("POST", f"/experiments/{experiment}/seeds", {"seeds": [2, 3]})["runs"] == 3
    assert shared_lab.api.post(f"/experiments/{experiment}/seeds", json={"seeds": [3]}).status_code == 422
    shared_lab.work()
    assert shared_lab.get(f"/experiments/{experiment}")["counts"] == {"finished": 3}


def test_search_takes_words_literally(shared_lab):
    experiment, _ = shared_lab.complete(spec(generations=0) | {"name": "100% 'sure'", "tags": ["größe"]})
    shared_lab.call("PATCH", f"/experiments/{experiment}", {"notes": "About bloat"})

    for query in ({"q": "%"}, {"q": "'SURE' bloat"}, {"q": "größe"}, {"tag": "größe"}):
        assert [item["id"] for item in shared_lab.get("/experiments", **query)["items"]] == [experiment]
    assert shared_lab.get("/experiments", tag="grö")["total"] == 0


@pytest.mark.parametrize(
    "preset", [each for each in PRESETS if each.name != "tower"], ids=lambda each: each.name
)
def test_presets_are_valid_and_survive_toml(shared_lab, preset):
    body = preset.spec | {"sweep": {"max_evaluations": [None, 5000]}}
    toml = shared_lab.api.post("/specs/toml", json=body).content

    assert shared_lab.api.post("/specs", files={"file": ("e.toml", toml)}).json() == body
    assert shared_lab.call("POST", "/estimates", body)["runs"] == 2 * len(body["seeds"]) * len(
        body["algorithms"]
    )


def test_oversized_and_deeply_nested_bodies_are_refused(shared_lab):
    json = {"Content-Type": "application/json"}
    large = shared_lab.api.post("/experiments", content=b" " * 3_000_000, headers=json)
    nested = shared_lab.api.post("/experiments", content=b"[" * 100_000, headers=json)

    assert (large.status_code, large.json()) == (413, {"detail": "This is too large; the limit is 2 MB."})
    assert nested.status_code in (400, 422)
