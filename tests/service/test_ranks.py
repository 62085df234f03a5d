"""Ranks across problems, fair defaults, and comparisons of whole experiments."""

import numpy as np
import pytest
from plotly.graph_objects import Figure
from pytest import approx
from scipy import stats

from evoscope.storage.models import State
from evoscope_engine.problems import pmlb
from tests.support.servers import spec
from tests.support.synthetic import made_up, store
from tests.support.synthetic_suite import store_suite

NAMES = ["Good", "Fair", "Poor"]


def ending_at(values, **more):
    return [
        made_up([0, value], test_r2=[0, value], best_error=[1, 1 - value], best_length=[3, 9], **more)
        for value in values
    ]


@pytest.fixture(scope="module")
def suite(shared_lab):
    """12 problems, 3 algorithms and 6 seeds. All solve the first, but for rounding errors."""
    values = np.random.default_rng(0).uniform(0, 0.3, (12, 3, 6)) + np.array([0.5, 0.45, 0.1])[:, None]
    values[0] = 1
    shown = values - np.where(values == 1, np.array([0, 2e-16, 4e-16])[:, None], 0)
    runs = {f"P{k}": dict(zip(NAMES, map(ending_at, own), strict=True)) for k, own in enumerate(shown)}
    return store_suite(shared_lab, runs), np.median(values, axis=2)


def test_ranks_are_of_the_medians_and_match_scipy(shared_lab, suite):
    experiment, medians = suite
    found = shared_lab.get(f"/experiments/{experiment}/ranks")
    assert [each["label"] for each in found["configurations"]] == NAMES
    assert [each["mean_rank"] for each in found["configurations"]] == approx(
        stats.rankdata(-medians, axis=1).mean(0)
    )
    assert tuple(found["friedman"].values()) == approx(tuple(stats.friedmanchisquare(*medians.T)))
    assert found["critical_difference"] == approx(2.343 * (2 / 12) ** 0.5, abs=1e-3)
    close, far, _ = found["pairs"]
    assert (close["wins"], close["ties"]) == ((medians[:, 0] > medians[:, 1]).sum(), 1) and not close[
        "significant"
    ]
    assert (far["wins"], far["reliable_wins"], far["losses"], far["significant"]) == (11, 11, 0, True)
    assert "It is reliably ahead of “Poor”, but not of “Fair”." in found["sentence"]


def test_a_lower_error_ranks_better(shared_lab, suite):
    found = shared_lab.get(f"/experiments/{suite[0]}/ranks", metric="best_error")
    assert [cell["rank"] for cell in found["problems"][1]["cells"]] == stats.rankdata(-suite[1][1]).tolist()
    assert shared_lab.api.get(f"/experiments/{suite[0]}/ranks?metric=nothing").status_code == 422


@pytest.mark.parametrize("name", ["ranks", "heatmap", "size", "recovery"])
def test_the_figures_across_problems_are_valid(shared_lab, suite, name):
    path = f"/experiments/{suite[0]}/figures/{name}"
    assert bool(Figure(shared_lab.get(path, points=10)).data) == (name != "recovery")
    rows = {"ranks": 3, "heatmap": 36, "size": 3, "recovery": 0}[name]
    assert len(shared_lab.api.get(path, params={"format": "csv"}).text.splitlines()) == 1 + rows


def test_problems_that_not_all_have_done_are_named_and_not_ranked(shared_lab):
    both = {"A": ending_at([0.5]), "B": ending_at([0.4])}
    runs = {
        "P": both | {"Stray": ending_at([0.9])},
        "Q": both,
        "R": both,
        "S": both | {"B": [made_up([], State.PAUSED)]},
    }
    found = shared_lab.get(f"/experiments/{store_suite(shared_lab, runs)}/ranks")
    assert [(each["label"], each["mean_rank"]) for each in found["configurations"]] == [("A", 1), ("B", 2)]
    assert found["ranked_problems"] == 3
    assert all(words in " ".join(found["cautions"]) for words in ("Provisional", "“S”", "“Stray”"))


def test_data_that_an_experiment_has_twice_is_ranked_once(shared_lab):
    problems = [{"builtin": name} for name in ("nguyen1", "nguyen1", "nguyen2")]
    body = spec(generations=1) | {"problems": problems, "sweep": {"tournament_size": [2, 9]}}
    experiment, _ = shared_lab.complete(body)
    other, _ = shared_lab.complete(spec("alps", generations=1) | {"problems": problems[1:]})
    for picked, entrants in (([experiment], 2), ([experiment, other], 3)):
        found = shared_lab.get("/comparison/ranks", experiment=picked)
        assert (found["ranked_problems"], len(found["configurations"])) == (2, entrants)
    twice, _ = shared_lab.get(f"/experiments/{experiment}/statistics")["problems"]
    assert len({group["label"] for group in twice["groups"]}) == 4


def test_published_medians_stand_beside_srbench_tables_with_their_budget(shared_lab):
    tables = ("banana", "titanic")
    runs = {table: {"A": ending_at([0.5]), "B": ending_at([0.4])} for table in tables}
    experiment = store_suite(shared_lab, runs, {table: {"builtin": f"pmlb_{table}"} for table in tables})
    found = shared_lab.get(f"/experiments/{experiment}/ranks", metric="test_r2")
    operon = next(each for each in found["references"] if each["label"] == "Operon")
    assert operon["published"] and operon["test_r2"] == approx(
        np.mean([pmlb.TABLES[t]["test_r2"][4] for t in tables])
    )
    assert len(found["configurations"]) == 2
    assert "48 hours" in shared_lab.pages.get(f"/experiments/{experiment}/ranks").text


def test_an_undefined_test_r2_ranks_last(shared_lab):
    poles = [made_up([0.9], test_r2=[value]) for value in [np.nan] * 9 + [0.9 + k / 100 for k in range(3)]]
    sound = [made_up([0.5], test_r2=[-k]) for k in range(12)]
    experiment, _ = store(shared_lab, {"Poles": poles, "Sound": sound})
    (found,) = shared_lab.get(f"/experiments/{experiment}/statistics", metric="test_r2")["problems"]
    spread = found["groups"][0]["at_budget"]
    assert (spread["n"], spread["undefined"], spread["median"], spread["mean"], spread["max"]) == (
        12,
        9,
        None,
        None,
        0.92,
    )
    expected = stats.mannwhitneyu([-99] * 9 + [1, 2, 3], -np.arange(12))
    assert found["tests"]["pairs"][0]["p"] == approx(expected.pvalue)
    assert "“Sound” ranks highest in test R²" in found["tests"]["sentence"]
    assert shared_lab.get(f"/experiments/{experiment}/curves", metric="test_r2")["groups"][0]["median"] == [
        None
    ]
    assert Figure(shared_lab.get(f"/experiments/{experiment}/figures/distribution", metric="test_r2")).data

    (on_training,) = shared_lab.get(f"/experiments/{experiment}/statistics")["problems"]
    assert (
        "“Poles” ranks highest" in on_training["tests"]["sentence"]
        and on_training["test_rows"] == found["tests"]
    )
    assert found["tests"]["sentence"] in shared_lab.pages.get(f"/experiments/{experiment}/compare").text


def test_the_automatic_target_and_the_results_are_taken_at_the_budget(shared_lab):
    runs = {"Cheap": [made_up([0.1, 0.3, 0.4])], "Costly": [made_up([0.2, 0.8, 0.995], cost=300)]}
    experiment, _ = store(shared_lab, runs)
    (found,) = shared_lab.get(f"/experiments/{experiment}/statistics")["problems"]
    assert found["target"] == 0.3 and [group["success"]["reached"] for group in found["groups"]] == [1, 0]
    rows = shared_lab.get(f"/experiments/{experiment}/results")["runs"]
    assert [(row["best_quality"], row["last_best_quality"]) for row in rows] == [(0.4, 0.4), (0.2, 0.995)]
    rows = shared_lab.get(f"/experiments/{experiment}/results", budget=1, budget_in="generation")["runs"]
    assert [row["best_quality"] for row in rows] == [0.3, 0.8]


def test_two_experiments_on_the_same_rows_under_two_names_are_tested_against_each_other(shared_lab):
    table = "a,y\n" + "".join(f"{k},{k * k % 11}\n" for k in range(30))

    def launched(name, **settings):
        problem = {"dataset": shared_lab.upload(table, f"{name}.csv")["id"], "target": "y"}
        return shared_lab.complete(
            spec(seeds=(1, 2), generations=2, **settings) | {"problems": [problem], "name": name}
        )

    def labels(**picked):
        (found,) = shared_lab.get("/comparison/statistics", **picked)["problems"]
        assert len(found["tests"]["pairs"]) == 1
        return [group["label"] for group in found["groups"]]

    (first, mine), (second, theirs) = launched("Pilot"), launched("Mild", tournament_size=2)
    named = ["Standard GP, tournament size 5", "Standard GP, tournament size 2"]
    assert labels(experiment=[first, "Mild"]) == labels(run=mine + theirs, group="configuration") == named
    launched("Again")
    assert labels(experiment=["Pilot", "Again"]) == ["Standard GP (Pilot)", "Standard GP (Again)"]
    launched("Again")
    assert "Give the number" in shared_lab.api.get("/comparison/ranks", params={"experiment": "Again"}).text

    shared_lab.call("DELETE", f"/runs/{mine[0]}")
    page = shared_lab.pages.get("/compare", params={"run": mine + theirs})
    assert page.status_code == 200 and "Compare 3 runs" in " ".join(page.text.split())
    shared_lab.call("DELETE", f"/experiments/{second}")
    for path in ("/compare", "/compare/ranks"):
        page = shared_lab.pages.get(path, params={"experiment": [first, second]})
        assert page.status_code == 200 and f"There is no experiment {second}" in page.text
