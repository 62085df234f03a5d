import io
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from evoscope.analysis.comparison.view import View
from evoscope.experiments.files import from_toml
from evoscope.publishing import bundle, tidy
from tests.conftest import need
from tests.support.servers import spec
from tests.support.synthetic import made_up
from tests.support.synthetic_suite import store_suite

NAME = "=50% of <b>_a & {b} #1.csv"
TABLE = "a,b,y\n" + "".join(f"{a},{a * a % 7},{a * (a * a % 7) + 1}\n" for a in range(40))


@pytest.fixture(scope="module")
def published(shared_lab):
    table = {"dataset": shared_lab.upload(TABLE, NAME)["id"], "target": "y"}
    body = spec(seeds=range(1, 5)) | {
        "problems": [{"builtin": "poly10"}, table],
        "sweep": {"tournament_size": [1, 9]},
    }
    experiment, _ = shared_lab.complete(body)
    shared_lab.call("POST", f"/experiments/{experiment}/seeds", {"seeds": [5]})
    shared_lab.call("PATCH", f"/experiments/{experiment}", {"name": "</title><b>Renamed"})
    shared_lab.work()
    archive = zipfile.ZipFile(io.BytesIO(shared_lab.api.get(f"/experiments/{experiment}/bundle").content))
    return experiment, {name: archive.read(name) for name in archive.namelist()}


def frame(content):
    return pd.read_csv(io.BytesIO(content))


def test_the_csv_files_are_tidy_and_agree_with_each_other_and_the_api(shared_lab, published):
    experiment, files = published
    assert list(files) == list(bundle.FILES)
    runs, series, summary, tests = (
        frame(files[f"{name}.csv"]) for name in ("runs", "series", "summary", "tests")
    )
    assert (len(runs), len(series), len(summary), len(tests)) == (20, 220, 4, 2)
    last = runs.iloc[-1]
    assert (
        series[series.run_id == last.run_id].best_quality.tolist()
        == shared_lab.get(f"/runs/{last.run_id}/series")["best_quality"]
    )
    assert last.formula.lstrip("'") == shared_lab.get(f"/runs/{last.run_id}/model")["formula"]
    assert last.setting_tournament_size == 9
    medians = (
        series[series.generation == 10]
        .groupby(["problem", "configuration"], sort=False)
        .best_quality.median()
    )
    assert summary["median"].tolist() == approx(medians.tolist())
    assert {*tests["first"], *tests["second"]} == set(summary.configuration)
    assert tests.p.tolist() == [
        p["tests"]["pairs"][0]["p"]
        for p in shared_lab.get(f"/experiments/{experiment}/statistics")["problems"]
    ]


def test_the_toml_file_reruns_the_experiment_as_it_now_stands(shared_lab, published):
    experiment, files = published
    assert shared_lab.api.get(f"/experiments/{experiment}/toml").content == files["experiment.toml"]
    again = from_toml(files["experiment.toml"])
    assert (again.name, again.seeds) == ("</title><b>Renamed", [1, 2, 3, 4, 5])
    copy, _ = shared_lab.complete(again.as_written())
    assert shared_lab.api.get(f"/experiments/{copy}/bundle/summary.csv").content == files["summary.csv"]
    readme = files["README.txt"].decode()
    assert f"evoscope run experiment.toml --table {again.problems[1].dataset}=PATH" in readme
    assert f"“{NAME}”, which is not in the bundle" in readme


def test_the_methods_state_what_was_run(published):
    methods = published[1]["methods.txt"].decode()
    for words in (
        "Poly-10 (10 inputs, 250 training rows",
        "population size 40",
        "tournament size 1 or 9",
        "5 seeds (1 to 5)",
        "430 evaluations",
        "Holm",
    ):
        assert words in methods
    assert "rank pressure" not in methods and "did not finish" not in methods


def test_names_stay_text_in_the_report_and_the_page(shared_lab, published):
    for page in (
        published[1]["report.html"].decode().split("<script>")[0],
        shared_lab.pages.get(f"/experiments/{published[0]}/publish").text,
    ):
        assert "&lt;b&gt;Renamed" in page and "<b>" not in page


def typeset(tables, folder):
    """Return pdfLaTeX's log."""
    need(shutil.which("pdflatex"), "pdfLaTeX is not installed")
    document = rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}"
    (folder / "paper.tex").write_text(document, "utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout.decode()[-1000:]
    return done.stdout.decode()


def test_the_table_compiles(published, tmp_path):
    table = published[1]["table.tex"].decode()
    typeset(table, tmp_path)
    assert table.count(r"\begin{table}") == 2


def test_tables_of_long_names_and_numbers_fit_the_page(shared_lab, tmp_path):
    random = np.random.default_rng(0)
    names = [
        "ALPS",
        "MAP-Elites, WIDE GRID",
        *(f"Standard GP, tournament size {k}, elites 2" for k in range(10)),
    ]
    scales = {
        "Near one": -1e-5,
        "Vladislavleva-1, 10% noise, with poles among its test rows": -3e11,
        "Plain": -0.07,
    }

    def runs(scale, place):
        ends = 1 + scale * (place + random.uniform(size=8))
        return [made_up([0, end], test_r2=[0, end], best_length=[3, 9]) for end in ends]

    suite = {key: {name: runs(scale, k) for k, name in enumerate(names)} for key, scale in scales.items()}
    files = f"/experiments/{store_suite(shared_lab, suite)}/bundle"
    tables = (shared_lab.api.get(f"{files}/{name}.tex").text for name in ("table", "ranks"))
    log = typeset("\\clearpage\n".join(tables), tmp_path)
    assert "Overfull" not in log and "Float too large" not in log


def test_a_large_bundle_is_cut_down_and_says_so(shared_lab, published, monkeypatch):
    monkeypatch.setattr(tidy, "MAX_SERIES_ROWS", 60)
    monkeypatch.setattr(bundle, "REPORT_POINTS", 70)
    order = bundle.Order(published[0], None, (), View(), natural_axis=True)
    archive = zipfile.ZipFile(io.BytesIO(bundle.publish(shared_lab.settings, order)))
    assert frame(archive.read("series.csv")).generation.tolist() == [0, 4, 8, 10] * 20
    assert b"one generation in 4, and the last" in archive.read("README.txt")
    assert archive.read("report.html").count(b"this report has no curves") == 1


def test_only_readers_get_the_files(shared_lab, published):
    stranger = shared_lab.person("stranger")
    for path in ("toml", "bundle", "bundle/runs.csv"):
        assert stranger.get(f"/experiments/{published[0]}/{path}").status_code == 404


def test_the_methods_name_the_selector_that_was_used(shared_lab):
    experiment, _ = shared_lab.complete(spec(selector="lexicase", generations=1))
    methods = shared_lab.api.get(f"/experiments/{experiment}/bundle/methods.txt").text
    assert "The selector lexicase: " in methods and "tournament" not in methods.lower()
