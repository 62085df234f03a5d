import csv
import io
import re
import statistics

import numpy as np
import plotly.graph_objects as go
import pytest

from evoscope.analysis.population.snapshots import spread
from evoscope.base import pool
from evoscope_engine.formulas.tree import subtrees, tree_size
from tests.engine import definitions
from tests.support.servers import spec

# The analyses do not depend on the database, and the fork tests read snapshots on both.
pytestmark = pytest.mark.parametrize("shared_lab", ["sqlite"], indirect=True)

TABS = ("", "/population", "/similarity", "/explain")
FIGURES = (
    *("similarity-space/figures/snapshot", "similarity-space/figures/multiples", "subtrees/figure"),
    *("population/figures/heatmap", "population/figures/map", "population/pair/figures/second"),
    *("symbols/figures/input", "symbols/figures/function", "relatives/figures/test_r2"),
    *(f"findings/figures/{name}" for name in ("quality", "similarity", "length", "test", "takeover")),
)
CROWDED = {"population_size": 30, "tournament_size": 25, "generations": 150}


def on_formula(formula, body, **more):
    ranges = {"a": [-1, 1], "b": [-1, 1]}
    return body | {"problems": [{"formula": formula, "ranges": ranges, "rows": 50, **more}]}


@pytest.fixture(scope="module")
def run(shared_lab):
    return shared_lab.complete(spec(generations=30, snapshot_every=10))[1][0]


KINDS = {
    "layers": spec("alps", population_size=10, age_gap=4, generations=20, snapshot_every=8),
    "errors": on_formula(
        "a*b",
        spec(objective="mse", similarity_every=0),
        test_rows=0,
        schedule=[{"generation": 5, "formula": "a"}],
    ),
    "fit": on_formula("a*b", spec("fit", generations=3)),
    "front": spec("nsga2", objective="mse", generations=4, selector="lexicase"),
    "ages": spec("afpo", generations=4),
    "islands": spec("islands", generations=4, migration_every=2, similarity_every=3),
    "grid": on_formula(
        "a*b", spec("map_elites", generations=4), schedule=[{"generation": 2, "formula": "a"}]
    ),
    "tiny": spec(population_size=2, generations=0),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_tab_and_figure_works_for_every_kind_of_run(shared_lab, kind):
    _, [run] = shared_lab.launch(KINDS[kind])
    for tab in TABS:
        assert shared_lab.pages.get(f"/runs/{run}{tab}").status_code == 200
    assert {shared_lab.api.get(f"/runs/{run}/{name}").status_code for name in FIGURES} <= {200, 404}
    shared_lab.work()
    for tab in TABS:
        assert shared_lab.pages.get(f"/runs/{run}{tab}?colour=layer&sort=age").status_code == 200
    charts = re.findall(
        r'<evo-chart[^>]* src="/api/v1/runs/\d+/([^"?]+)', shared_lab.pages.get(f"/runs/{run}").text
    )
    for name in (*FIGURES, *charts):
        figure = shared_lab.get(f"/runs/{run}/{name}", colour="layer", first=1)
        go.Figure(figure | {"layout": figure["layout"] | {"template": None}})
        assert shared_lab.api.get(f"/runs/{run}/{name}?format=csv").status_code == 200


def test_the_histogram_agrees_with_the_series_and_its_csv(shared_lab, run):
    histogram = shared_lab.get(f"/runs/{run}/similarity-space", generation=20)
    series = shared_lab.get(f"/runs/{run}/series")
    text = shared_lab.api.get(f"/runs/{run}/similarity-space/figures/snapshot?generation=20&format=csv").text
    _, *rows = csv.reader(io.StringIO(text))

    assert histogram["genotypic_mean"] == pytest.approx(series["genotypic_similarity"][20])
    assert histogram["phenotypic_mean"] == pytest.approx(series["phenotypic_similarity"][20], abs=1e-6)
    assert [int(row[3]) for row in rows] == np.ravel(histogram["counts"]).tolist()
    assert np.sum(histogram["counts"]) == 40 * 39 / 2


def test_matrix_list_and_pair_describe_the_stored_trees(shared_lab, run):
    stored = shared_lab.get(f"/runs/{run}/population")
    trees = stored["trees"]
    matrix = shared_lab.get(f"/runs/{run}/population/matrix")
    first, second = matrix["members"][20:22]
    pair = shared_lab.get(f"/runs/{run}/population/pair", first=first, second=second)
    drawn = shared_lab.get(f"/runs/{run}/population/pair/figures/first", first=first, second=second)
    listed = shared_lab.get(f"/runs/{run}/population/individuals", sort="length", descending=False, limit=40)

    expected = definitions.genotypic(trees[first], trees[second])
    assert matrix["similarity"][20][21] == pytest.approx(expected) == pair["genotypic_similarity"]
    colours = [colour for trace in drawn["data"][1:] for colour in trace["marker"]["color"]]
    assert colours.count("#E69F00") == pair["common_nodes"] > 0
    assert [each["length"] for each in listed["items"]] == sorted(map(tree_size, trees))
    assert all(each["quality"] == stored["quality"][each["index"]] for each in listed["items"])
    assert sorted(shared_lab.get(f"/runs/{run}/population/map")["members"]) == list(range(40))


def test_symbols_that_no_tree_has_have_died_out(shared_lab, run):
    nodes = [node for tree in shared_lab.get(f"/runs/{run}/population")["trees"] for node in subtrees(tree)]
    names = [next(iter(node)) for node in nodes if isinstance(node, list | dict)]
    usage, fates = shared_lab.get(f"/runs/{run}/usage"), shared_lab.get(f"/runs/{run}/symbols")["items"]
    for fate in fates:
        assert fate["last_share"] == pytest.approx(names.count(fate["name"]) / len(nodes))
        if (since := fate["absent_since"]) is not None:
            shares = usage[f"{fate['kind']}:{fate['name']}"]
            assert shares[since - 1] and not any(shares[since:])
    assert any(fate["absent_since"] for fate in fates)


def test_what_does_not_exist_is_named(shared_lab, run):
    assert "nearest is 10" in shared_lab.api.get(f"/runs/{run}/population/map?generation=12").text
    assert "0 to 39" in shared_lab.api.get(f"/runs/{run}/population/pair?first=40").text


def test_a_repeated_view_is_not_computed_again(shared_lab, run, monkeypatch):
    before = [shared_lab.pages.get(f"/runs/{run}{tab}").text for tab in TABS]
    monkeypatch.delattr(pool, "run")
    assert [shared_lab.pages.get(f"/runs/{run}{tab}").text for tab in TABS] == before


def test_a_large_table_and_population_are_sampled_visibly(shared_lab):
    _, [run] = shared_lab.complete(on_formula("a*b", spec(population_size=600, generations=0), rows=6000))
    figure = shared_lab.get(f"/runs/{run}/population/figures/heatmap", measure="phenotypic")
    assert "500 of 600 trees and 5,000 of 6,000 training rows" in figure["layout"]["title"]["text"]


def test_a_long_run_is_spanned_by_few_snapshots(shared_lab):
    _, [run] = shared_lab.complete(spec(population_size=5, generations=100, snapshot_every=1))
    assert shared_lab.get(f"/runs/{run}/subtrees")["generations"] == [*range(0, 100, 3), 100]
    assert all(len(spread(range(count), 12)) <= 12 for count in range(200))


def test_population_30_tournament_25_says_when_diversity_collapsed(shared_lab):
    experiment, runs = shared_lab.complete(spec(seeds=range(1, 7), **CROWDED))
    onsets = []
    for run in runs:
        [explanation] = shared_lab.get(f"/runs/{run}/findings")["items"]
        collapse = explanation["findings"][0]
        if collapse["status"] == "found":
            onsets.append(onset := collapse["generation"])
            similarity = shared_lab.get(f"/runs/{run}/series")[collapse["series"]]
            assert np.mean(similarity[onset : onset + 10]) >= collapse["evidence"]["threshold"]
            for tab in ("", "/explain"):
                assert (
                    f"Diversity collapsed at generation {onset}."
                    in shared_lab.pages.get(f"/runs/{run}{tab}").text
                )
            marks = shared_lab.get(f"/runs/{run}/findings/figures/similarity")["layout"]["annotations"]
            assert [mark["x"] for mark in marks] == [onset]
    assert len(onsets) >= 3

    [configuration] = shared_lab.get(f"/experiments/{experiment}/findings")["items"]
    sentence = (
        f"Diversity collapsed in {len(onsets)} of 6 runs, median generation {statistics.median(onsets):g}."
    )
    assert configuration["tallies"][0]["text"] == sentence
    assert sentence in shared_lab.pages.get(f"/experiments/{experiment}/compare").text


@pytest.mark.parametrize("settings", [{}, {"objective": "mse", "weighted_variables": False}])
def test_a_solved_run_is_not_called_premature(shared_lab, settings):
    _, [run] = shared_lab.complete(on_formula("a", spec(**CROWDED, **settings)))
    page = shared_lab.pages.get(f"/runs/{run}/explain").text
    assert "Solved at generation" in page
    assert "premature" not in page.lower()


def test_offspring_selection_that_runs_out_of_better_children_has_converged(shared_lab):
    _, [run] = shared_lab.complete(spec("osgp", population_size=30, generations=1000))
    [explanation] = shared_lab.get(f"/runs/{run}/findings")["items"]
    assert explanation["verdict"] == "premature"
    assert "could beat their parents" in explanation["summary"]


def test_unfinished_runs_are_provisional_and_not_counted(shared_lab):
    experiment, [run] = shared_lab.launch(spec())
    shared_lab.work_once(stopping=True)
    assert shared_lab.get(f"/runs/{run}/findings")["items"][0]["provisional"]
    assert shared_lab.get(f"/experiments/{experiment}/findings")["items"][0]["read"] == 0
    shared_lab.work()
    assert shared_lab.get(f"/experiments/{experiment}/findings")["items"][0]["read"] == 1
