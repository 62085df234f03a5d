import csv
import io

import numpy as np
import pytest
from plotly.graph_objects import Figure
from pytest import approx
from scipy import stats

from evoscope.analysis.comparison import groups
from evoscope.storage.models import State
from tests.support.servers import spec
from tests.support.synthetic import made_up, store, with_dips

FIGURES = (
    "curves",
    "distribution",
    "final",
    "success",
    "sweep",
    "genotypic_similarity",
    "phenotypic_similarity",
)


def ending_at(values, length=11, **more):
    return [made_up(np.linspace(0, value, length), **more) for value in values]


def problem(lab, experiment, **view):
    (only,) = lab.get(f"/experiments/{experiment}/statistics", **view)["problems"]
    return only


def values_of(group):
    return [run["value"] for run in group["runs"]]


@pytest.fixture(scope="module")
def real(shared_lab):
    """Two problems, three algorithms and a sweep, really run."""
    small = {"population_size": 20, "generations": 6, "similarity_every": 2}
    body = {
        "problems": [{"builtin": "poly10"}, {"builtin": "nguyen7"}],
        "algorithms": [
            {"kind": "sgp", **small},
            {"kind": "osgp", **small},
            {"kind": "alps", "age_gap": 2, **small},
        ],
        "sweep": {"mutation_rate": [0.1, 0.5]},
        "seeds": [1, 2],
    }
    return shared_lab.complete(body)


def test_curves_are_the_mean_and_median_of_the_runs_series(shared_lab, real):
    found = shared_lab.get(f"/experiments/{real[0]}/curves", metric="mean_quality")["groups"]
    assert len(found) == 12 and sorted(run for group in found for run in group["run_ids"]) == real[1]
    for group in found:
        own = [shared_lab.get(f"/runs/{run}/series")["mean_quality"] for run in group["run_ids"]]
        length = max(map(len, own))
        carried = np.array([values + values[-1:] * (length - len(values)) for values in own])
        assert group["x"] == list(range(length))
        assert group["mean"] == approx(carried.mean(axis=0)) and group["median"] == approx(
            np.median(carried, 0)
        )
        assert np.subtract(group["high"], group["mean"]) == approx(stats.t.ppf(0.975, 1) * stats.sem(carried))


def test_similarity_is_given_where_it_was_measured_and_layers_on_request(shared_lab, real):
    path = f"/experiments/{real[0]}/curves"
    assert shared_lab.get(path, metric="genotypic_similarity")["groups"][0]["x"] == [0, 2, 4, 6]
    standard, *_, alps = shared_lab.get(path, metric="size", layer=0, problem=0)["groups"]
    assert standard["x"] == [] and alps["mean"][0] == 20


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_is_valid_and_has_its_numbers_as_csv(shared_lab, real, name):
    path, view = (
        f"/experiments/{real[0]}/figures/{name}",
        {"problem": 0, "target": 0.02, "show": "both", "x": "cpu_seconds"},
    )
    drawn = Figure(shared_lab.get(path, **view, points=10, x_min=0, x_max=1))
    rows = list(
        csv.reader(
            io.StringIO(shared_lab.api.get(path, params=view | {"format": "csv"}).content.decode("utf-8-sig"))
        )
    )
    assert drawn.data and len(rows) > 6 and not any("<" in title for title in rows[0])


def test_problems_are_never_tested_against_each_other(shared_lab, real):
    found = shared_lab.get(f"/experiments/{real[0]}/statistics")["problems"]
    assert [(each["problem"], len(each["tests"]["pairs"])) for each in found] == [
        ("Poly-10", 15),
        ("Nguyen-7", 15),
    ]
    assert shared_lab.api.get(f"/experiments/{real[0]}/figures/distribution").status_code == 422
    assert shared_lab.api.get(f"/experiments/{real[0]}/curves?problem=2").status_code == 404


def test_a_sweep_has_a_line_for_each_algorithm(shared_lab, real):
    lines = shared_lab.get(f"/experiments/{real[0]}/figures/sweep", problem=0)["data"][2::3]
    means = [group["at_budget"]["mean"] for group in problem(shared_lab, real[0], problem=0)["groups"]]
    assert [line["name"] for line in lines] == ["Standard GP", "Offspring selection GP", "ALPS"]
    assert [line["x"] for line in lines] == [[0.1, 0.5]] * 3
    assert [y for line in lines for y in line["y"]] == approx(means)


def test_a_mean_never_rests_unmarked_on_two_of_ten_runs(shared_lab):
    experiment, _ = store(shared_lab, {"A": ending_at([0.5] * 8, 3) + ending_at([1, 1], 6)})
    (group,) = shared_lab.get(f"/experiments/{experiment}/curves")["groups"]
    assert group["n"] == [10, 10, 10, 2, 2, 2]
    assert group["mean"][-1] == approx((8 * 0.5 + 2) / 10)

    drawn = shared_lab.get(f"/experiments/{experiment}/figures/curves", show="centre")
    solid, dotted, count = drawn["data"]
    assert (solid["x"], solid["line"]["dash"]) == ([0, 1, 2], "solid")
    assert dotted["x"] == [3, 4, 5] and dotted["line"]["dash"] != "solid"
    assert count["y"] == group["n"]
    assert "An ended run keeps its last value" in drawn["layout"]["xaxis"]["title"]["text"]


def test_only_ended_runs_are_carried_forward_and_undefined_values_leave_gaps(shared_lab):
    waiting = [made_up([0.2], State.PAUSED), made_up([], State.PAUSED)]
    experiment, _ = store(shared_lab, {"A": [made_up([0.4, 0.6, np.nan, 0.9]), *waiting]})
    (group,) = shared_lab.get(f"/experiments/{experiment}/curves")["groups"]
    assert group["mean"] == [approx(0.3), 0.6, None, 0.9]
    assert group["n"] == [2, 1, 1, 1] and group["low"][1:] == [None] * 3


def test_against_evaluations_a_run_holds_its_value_until_its_next_generation(shared_lab):
    experiment, _ = store(
        shared_lab, {"A": [made_up([0.1, 0.2, 0.3], cost=10), made_up([0.5, 0.7], cost=25)]}
    )
    (group,) = shared_lab.get(f"/experiments/{experiment}/curves", x="evaluations")["groups"]
    assert (group["x"], group["n"]) == ([25, 30, 50], [2, 2, 1])
    assert group["mean"] == approx([0.35, 0.4, 0.5])


def test_tests_are_at_equal_evaluations_and_match_scipy(shared_lab):
    random = np.random.default_rng(2)
    cheap, costly, poor = (
        random.uniform(0.6, 0.8, 12),
        random.uniform(0.9, 1, 12),
        random.uniform(0.35, 0.4, 12),
    )
    runs = {"Cheap": ending_at(cheap), "Costly": ending_at(costly, cost=220), "Poor": ending_at(poor)}
    found = problem(shared_lab, store(shared_lab, runs)[0])
    # The costly runs end highest, but have had only five of their eleven generations by then.
    expected = [cheap, 0.4 * costly, poor]
    assert (found["budget_in"], found["budget"]) == ("evaluations", 1100)
    for group, values in zip(found["groups"], expected, strict=True):
        spread = group["at_budget"]
        assert values_of(group) == approx(values)
        assert [spread[key] for key in ("q1", "median", "q3")] == approx(np.percentile(values, [25, 50, 75]))
        assert (spread["mean"], spread["deviation"]) == approx((values.mean(), values.std(ddof=1)))
    assert found["groups"][1]["final"]["median"] == approx(np.median(costly))
    tests = found["tests"]
    assert tests["kruskal_p"] == approx(stats.kruskal(*expected).pvalue)
    assert tests["pairs"][2]["p"] == approx(stats.mannwhitneyu(*expected[1:], method="exact").pvalue)
    assert tests["sentence"] == (
        f"At 1,100 evaluations, “Cheap” ranks highest in best quality, with a median of"
        f" {np.median(cheap):.3f}. It is reliably above “Costly” and “Poor”."
    )


def test_early_solvers_count_while_runs_cut_short_do_not(shared_lab):
    short = [made_up([0.1], state) for state in (State.CANCELLED, State.FAILED, State.PAUSED)]
    runs = {"A": [made_up([0.5, 1.0]), *ending_at([0.6]), *short], "B": ending_at([0.3, 0.4])}
    experiment, _ = store(shared_lab, runs)
    found = problem(shared_lab, experiment)
    assert found["budget"] == 1100 and values_of(found["groups"][0]) == [1.0, 0.6, None, None, None]
    assert found["tests"]["cautions"] == [
        "Provisional: waiting for 1 of 7 runs.",
        "Left out: 2 runs with no measurement at this budget.",
    ]
    assert values_of(problem(shared_lab, experiment, budget=5000)["groups"][1]) == [None, None]


def test_success_and_time_to_target(shared_lab):
    runs = [made_up(q) for q in ([0.2, 0.9, 0.9], [0.9, 0.1, 0.1], [0.1, 0.2, 0.8], [0.1, 0.1, 0.1])]
    experiment, _ = store(shared_lab, {"A": runs})
    success = problem(shared_lab, experiment, target=0.8)["groups"][0]["success"]
    assert (success["reached"], success["of"], success["median_time"]) == (3, 4, 250)
    (line,) = shared_lab.get(f"/experiments/{experiment}/figures/success", target=0.8)["data"]
    assert (line["x"], line["y"]) == ([0, 100, 200, 300, 300], [0, 0.25, 0.5, 0.75, 0.75])
    assert problem(shared_lab, experiment)["target"] == 0.45


@pytest.mark.parametrize(
    ("runs", "settings", "words"),
    [
        ({"A": [0.1, 0.2, 0.3], "B": [0.7, 0.8, 0.9]}, {}, "Too few seeds: with 3 runs each"),
        ({"A": [0.1], "B": [0.9]}, {}, "Too few seeds for a test"),
        ({"A": [1.0] * 10, "B": [1 - 2e-16] * 10}, {}, "no two configurations differ reliably"),
        ({"A": [0.1, 0.2], "B": [-5, -6]}, {"B": {"objective": "mse"}}, "Not tested: quality is R² in some"),
        ({f"C{k}": [k / 40, k / 40 + 0.01] for k in range(30)}, {}, "the 30 configurations differ"),
    ],
)
def test_the_sentence_claims_no_more_than_the_runs_show(shared_lab, runs, settings, words):
    experiment, _ = store(
        shared_lab, {label: ending_at(own) for label, own in runs.items()}, settings=settings
    )
    tests = problem(shared_lab, experiment)["tests"]
    assert words in tests["sentence"] and not any(pair["significant"] for pair in tests["pairs"])
    assert words in shared_lab.pages.get(f"/experiments/{experiment}/compare").text


def test_target_changes_are_marked_and_runs_on_different_targets_are_not_tested(shared_lab):
    def runs(cost):
        return [made_up([0.9, 0.9, 0.1, last], cost=cost, target_changed=[0, 0, 1, 0]) for last in (0.2, 0.9)]

    schedule = {"schedule": [{"generation": 2, "response": "continue"}]}
    experiment, _ = store(shared_lab, {"A": runs(100), "B": runs(200)}, schedule)
    for axis, positions in (("generation", [2]), ("evaluations", [300, 600])):
        layout = shared_lab.get(f"/experiments/{experiment}/figures/curves", x=axis)["layout"]
        assert [shape["x0"] for shape in layout["shapes"]] == positions
    found = problem(shared_lab, experiment, target=0.9)
    assert found["budget_in"] == "generation"
    assert [run["time_to_target"] for run in found["groups"][0]["runs"]] == [None, 3]
    assert (
        "different targets" in problem(shared_lab, experiment, budget_in="evaluations")["tests"]["sentence"]
    )


def test_every_dip_of_a_hundred_runs_survives_thinning_and_csv_is_whole(shared_lab):
    random = np.random.default_rng(3)
    experiment, _ = store(shared_lab, {"A": [with_dips(random) for _ in range(100)]})
    path = f"/experiments/{experiment}/figures/curves"
    lines = shared_lab.get(path, show="runs", points=1500)["data"]
    assert len(lines) == 101
    for line in lines:
        assert len(line["x"]) < 500 and set(range(19, 1000, 20)) <= set(line["x"])
    assert (
        len(shared_lab.api.get(path, params={"format": "csv", "points": 10}).text.splitlines())
        == 1 + 3 * 1001
    )


def test_picked_runs_may_come_from_any_experiment_that_one_may_read(shared_lab, real):
    mine, (first, second) = store(shared_lab, {"<i>A</i>": ending_at([0.5, 0.7])})
    picked = {"run": [first, second, real[1][0], first]}
    assert [g["run_ids"] for g in shared_lab.get("/comparison/curves", **picked)["groups"]] == [
        [first],
        [second],
        [real[1][0]],
    ]
    pooled = shared_lab.get("/comparison/statistics", **picked, group="configuration")["problems"]
    assert [each["groups"][0]["at_budget"]["n"] for each in pooled] == [2, 1]
    assert "<i>" not in shared_lab.pages.get("/compare", params=picked).text
    assert "<i>" not in shared_lab.api.get("/comparison/figures/curves", params=picked).text

    colleague = shared_lab.person("colleague")
    shared_lab.call("PATCH", f"/experiments/{mine}", {"shared": True})
    for path in ("curves", "statistics", "figures/curves"):
        assert colleague.get(f"/comparison/{path}", params={"run": [first, second]}).status_code == 200
        assert colleague.get(f"/comparison/{path}", params=picked).status_code == 404
    assert colleague.get("/comparison/curves", params={"run": [first] * 201}).status_code == 422
    assert "No runs are picked" in shared_lab.pages.get("/compare").text


def test_a_queued_experiment_has_pages_and_empty_figures(shared_lab):
    experiment, _ = shared_lab.launch(spec(seeds=(1, 2)) | {"sweep": {"selector": ["rank", "random"]}})
    assert "No results yet" in shared_lab.pages.get(f"/experiments/{experiment}/compare?budget=&target=").text
    assert "No bundle yet" in shared_lab.pages.get(f"/experiments/{experiment}/publish").text
    for name in FIGURES:
        assert shared_lab.get(f"/experiments/{experiment}/figures/{name}")["data"] == []
    shared_lab.work()
    assert shared_lab.get(f"/experiments/{experiment}/figures/sweep")["data"][2]["x"] == ["rank", "random"]


def test_fit_compares_with_standard_gp(shared_lab):
    algorithms = [{"kind": kind, "population_size": 20, "max_evaluations": 100} for kind in ("fit", "sgp")]
    experiment, _ = shared_lab.complete(spec(seeds=(1, 2)) | {"algorithms": algorithms})
    assert problem(shared_lab, experiment)["budget_in"] == "cpu_seconds"
    assert 'value="cpu_seconds" selected' in shared_lab.pages.get(f"/experiments/{experiment}/compare").text
    found = problem(shared_lab, experiment, budget_in="evaluations")
    assert "Equal evaluations are not equal effort for these configurations." in found["tests"]["cautions"]
    assert found["budget"] == 100 and [group["at_budget"]["n"] for group in found["groups"]] == [2, 2]
    assert (
        "Settings of Formula search: brood size 20"
        in shared_lab.pages.get(f"/experiments/{experiment}/publish").text
    )


def test_too_large_a_comparison_is_refused_and_can_be_narrowed(shared_lab, real, monkeypatch):
    monkeypatch.setattr(groups, "MAX_GENERATIONS", 20)
    first = shared_lab.get(f"/experiments/{real[0]}")["configurations"][0]["id"]
    assert "fewer configurations" in shared_lab.api.get(f"/experiments/{real[0]}/curves").text
    assert "Show the ticked ones" in shared_lab.pages.get(f"/experiments/{real[0]}/compare").text
    assert len(shared_lab.get(f"/experiments/{real[0]}/curves", configuration=first)["groups"]) == 1
