"""The newer algorithms through the service: their pictures, and what every algorithm can do."""

import io
import re
import zipfile

import numpy as np
import plotly.graph_objects as go
import pytest

from evoscope.experiments.presets import PRESETS
from evoscope.experiments.spec import ExperimentSpec
from evoscope.experiments.variants import variants_of
from evoscope_engine import Model, Problem, plugins
from evoscope_engine.formulas.tree import subtrees, tree_size
from tests.support.servers import spec
from tests.tracking.test_routes import begin, generation

pytestmark = pytest.mark.parametrize("shared_lab", ["sqlite"], indirect=True)

TABS = {"nsga2": "pareto", "afpo": "pareto", "map_elites": "grid", "islands": "islands"}


def charts_on(lab, page):
    """Each chart's figure by its id. All of them must be valid, and have a CSV."""
    response = lab.pages.get(page)
    assert response.status_code == 200
    figures = {}
    for source, name in re.findall(r'<evo-chart[^>]* src="([^"]+)" id="chart-([^"]+)"', response.text):
        source = source.replace("&amp;", "&")
        figures[name] = figure = lab.pages.get(source).json()
        go.Figure(figure | {"layout": figure["layout"] | {"template": None}})
        assert lab.pages.get(source + "&?"["?" not in source] + "format=csv").status_code == 200
    return figures


@pytest.mark.parametrize("kind", TABS)
def test_a_picture_follows_its_run_between_snapshots(shared_lab, kind):
    _, [run] = shared_lab.launch(
        spec(kind, generations=3, snapshot_every=0, constant_iterations=kind == "afpo")
    )
    page = f"/runs/{run}/{TABS[kind]}"
    assert "No snapshot yet" in shared_lab.pages.get(page).text
    shared_lab.work_once(stopping=True)
    now = shared_lab.get(f"/runs/{run}")["generation"]

    assert shared_lab.get(f"/runs/{run}/snapshots")["items"] == []
    assert shared_lab.get(page)["generation"] == now < 3
    assert all(figure["data"] for figure in charts_on(shared_lab, page).values())
    shared_lab.work()
    assert shared_lab.get(page)["generation"] == 3
    assert f'href="{page}"' in shared_lab.pages.get(f"/runs/{run}").text
    for other in set(TABS.values()) - {TABS[kind]}:
        assert shared_lab.pages.get(f"/runs/{run}/{other}").status_code == 404


def test_the_front_is_the_undominated_trees_and_shows_where_it_was(shared_lab):
    _, [run] = shared_lab.complete(spec("nsga2", generations=20, snapshot_every=10))
    stored, front = shared_lab.get(f"/runs/{run}/population"), shared_lab.get(f"/runs/{run}/pareto")["front"]
    points = set(zip(map(tree_size, stored["trees"]), stored["quality"], strict=True))
    best = [(n, q) for n, q in points if not any(m <= n and r >= q for m, r in points - {(n, q)})]
    member = shared_lab.get(f"/runs/{run}/pareto/member", cost=0)

    assert list(zip(front["values"][0], front["quality"], strict=True)) == sorted(best)
    assert (member["length"], member["model"]["train_r2"]) == pytest.approx(min(best))
    names = [trace["name"] for trace in shared_lab.get(f"/runs/{run}/pareto/figure")["data"]]
    assert names[1:] == ["Generation 0", "Generation 10", "Front"]


def test_a_cell_opens_the_best_formula_there_on_the_target_of_its_time(shared_lab):
    body = spec("map_elites", descriptors=["depth", "length", "inputs"], bins=50, snapshot_every=4)
    body["problems"][0]["schedule"] = [{"generation": 6, "formula": "100 * x1 * x2"}]
    _, [run] = shared_lab.complete(body)
    problem = Problem.builtin("poly10")
    for at, y in ((4, problem.y), (10, 100 * problem.X[:, 0] * problem.X[:, 1])):
        stored, cells = shared_lab.get(f"/runs/{run}/population", generation=at), {}
        for tree, quality in zip(stored["trees"], stored["quality"], strict=True):
            cell = tree_size(tree) - 1, len({next(iter(n)) for n in subtrees(tree) if isinstance(n, dict)})
            cells[cell] = max(quality, cells.get(cell, 0))
        view = {"generation": at, "across": 1, "up": 2}
        z = np.array(shared_lab.get(f"/runs/{run}/grid/figure", **view)["data"][0]["z"], float)
        assert {(x, y): z[y, x] for y, x in np.argwhere(np.isfinite(z)).tolist()} == cells

        column, row = sorted(cells, key=cells.get)[-3]
        chosen = shared_lab.get(f"/runs/{run}/grid/cell", column=column, row=row, **view)
        errors = (Model.from_json(chosen["model"]).predict(problem.columns()) - y)[: problem.train_rows]
        assert 1 - np.mean(errors**2) / y[: problem.train_rows].var() == pytest.approx(cells[column, row])
    assert "This cell is empty" in shared_lab.pages.get(f"/runs/{run}/grid?across=1&up=2&column=0&row=9").text
    assert shared_lab.api.get(f"/runs/{run}/grid/figure?across=3").status_code == 422
    [*_, explanation] = shared_lab.get(f"/runs/{run}/findings")["items"]
    assert explanation["findings"][0]["title"] == "Diversity is not judged"


def test_islands_are_no_layers_and_their_migrations_are_marked(shared_lab):
    _, [run] = shared_lab.complete(spec("islands", migration_every=4))
    series, matrix = (
        shared_lab.get(f"/runs/{run}/series"),
        np.array(shared_lab.get(f"/runs/{run}/islands")["similarity"]),
    )
    charts = charts_on(shared_lab, f"/runs/{run}")

    assert matrix.diagonal().mean() == pytest.approx(series["within_genotypic_similarity"][-1])
    assert matrix[np.triu_indices(4, 1)].mean() == pytest.approx(series["between_genotypic_similarity"][-1])
    assert shared_lab.get(f"/runs/{run}/series", layer=3)["size"] == [10] * 11
    assert [mark["x0"] for mark in charts["islands-genotypic"]["layout"]["shapes"]] == [4, 8]
    assert [trace["name"] for trace in charts["layer-quality"]["data"]] == [f"Island {n}" for n in range(4)]
    for tab in ("", "/population"):
        assert not re.search(
            r">[^<]*\b([Ll]ayers?|Age)\b[^<]*<", shared_lab.pages.get(f"/runs/{run}{tab}").text
        )


def test_an_age_does_not_imply_layers(shared_lab):
    _, [run] = shared_lab.complete(spec("afpo"))
    charts = charts_on(shared_lab, f"/runs/{run}")
    assert "age" in charts and not [name for name in charts if name.startswith("layer")]
    assert "sort=age" in shared_lab.pages.get(f"/runs/{run}/population").text
    assert len(shared_lab.get(f"/runs/{run}/population")["age"]) == 40


@pytest.mark.parametrize("kind", TABS)
def test_an_unchanged_fork_equals_its_parent_through_a_change_of_target(shared_lab, kind):
    body = spec(kind, snapshot_every=3, selector={"name": "lexicase", "sample": 0.2})
    body["problems"][0]["schedule"] = [{"generation": 5, "formula": "x1 * x2", "response": "reseed"}]
    _, [run] = shared_lab.complete(body)
    same = shared_lab.call("POST", f"/runs/{run}/fork", {"generation": 3})["id"]
    larger = shared_lab.call(
        "POST", f"/runs/{run}/fork", {"generation": 3, "settings": {"population_size": 51}}
    )
    shared_lab.work()

    assert shared_lab.outcome(same) == shared_lab.outcome(run)
    assert shared_lab.get(f"/runs/{larger['id']}")["state"] == "finished"


def test_a_plug_ins_measure_keeps_its_chart_when_the_plug_in_is_gone(shared_lab, tmp_path):
    (file := tmp_path / "tall.py").write_text(
        "from evoscope_engine import plugins\n"
        "@plugins.measure('longest')\n"
        "def longest(population):\n"
        "    'Nodes in the <longest> tree.'\n"
        "    return population.lengths().max()\n"
    )
    plugins.load([file])
    try:
        _, [run] = shared_lab.complete(spec(extra_measures=["longest"]))
    finally:
        plugins.unload("tall")
    [line] = charts_on(shared_lab, f"/runs/{run}")["measure-longest"]["data"]
    assert line["y"] == shared_lab.get(f"/runs/{run}/series")["longest"]
    for tab in ("population", "similarity", "explain"):
        assert charts_on(shared_lab, f"/runs/{run}/{tab}")


@pytest.mark.parametrize("outputs", [True, False])
def test_another_engines_run_shows_what_can_be_known_and_says_what_cannot(shared_lab, outputs):
    run = begin(shared_lab)
    for number in range(12):
        report = generation(number) | ({} if outputs else {"outputs": None})
        shared_lab.call("POST", f"/runs/{run}/generations", report)
    shared_lab.call("POST", f"/runs/{run}/finish")
    charts = {}
    for tab in ("/population", "/similarity", "/explain", ""):
        charts |= charts_on(shared_lab, f"/runs/{run}{tab}")
        assert "Fork" not in shared_lab.pages.get(f"/runs/{run}{tab}").text
    series, space = shared_lab.get(f"/runs/{run}/series"), shared_lab.get(f"/runs/{run}/similarity-space")
    pair = shared_lab.get(f"/runs/{run}/population/pair")

    assert all(charts[name]["data"] for name in ("heatmap", "map", "space", "fitness", "first", "functions"))
    assert space["genotypic_mean"] == pytest.approx(series["genotypic_similarity"][-1])
    if outputs:
        assert space["phenotypic_mean"] == pytest.approx(series["phenotypic_similarity"][-1], abs=1e-6)
    else:
        assert (space["phenotypic_mean"], pair["phenotypic_similarity"], pair["first"]["valid"]) == (
            None,
        ) * 3
        assert "no outputs" in pair["note"] and "no outputs" in charts["quality"]["layout"]["meta"]["empty"]


@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: preset.name)
def test_a_presets_configurations_all_differ_in_effect(shared_lab, preset):
    variants = variants_of(ExperimentSpec.model_validate(preset.spec))
    assert len({(each.algorithm.kind, str(each.algorithm.effective_settings())) for each in variants}) == len(
        variants
    )


@pytest.mark.parametrize(
    ("kind", "sweep"),
    [
        ("map_elites", {"bins": [60, 100]}),
        ("islands", {"migration_every": [20, 30]}),
        ("islands", {"migrants": [1, 2]}),
        ("nsga2", {"elites": [1, 2]}),
        ("afpo", {"tournament_size": [2, 3]}),
    ],
)
def test_a_sweep_that_would_give_equal_runs_is_refused(shared_lab, kind, sweep):
    response = shared_lab.api.post("/experiments", json=spec(kind) | {"sweep": sweep})
    assert (response.status_code, response.json()["detail"][0]["loc"][-1]) == (422, *sweep)


def test_the_preset_runs_and_its_methods_text_names_what_ran(shared_lab):
    [body] = [preset.spec for preset in PRESETS if preset.name == "today"]
    small = [algorithm | {"population_size": 40, "max_evaluations": 1200} for algorithm in body["algorithms"]]
    experiment, runs = shared_lab.complete(body | {"algorithms": small, "seeds": [1]})
    bundle = zipfile.ZipFile(io.BytesIO(shared_lab.api.get(f"/experiments/{experiment}/bundle").content))
    methods = bundle.read(next(name for name in bundle.namelist() if name.endswith("methods.txt"))).decode()
    for words in ("lexicase", "Deb et al.", "Schmidt and Lipson", "on a ring", "Mouret and Clune"):
        assert words in methods
    for run in runs:
        assert shared_lab.get(f"/runs/{run}")["latest"]["evaluations"] >= 1200
        assert shared_lab.pages.get(f"/runs/{run}/model").status_code == 200
    assert shared_lab.pages.get(f"/experiments/{experiment}/compare").status_code == 200
