"""From an uploaded table to a checked, exported formula, through the API."""

import csv
import html
import io
import re
import runpy
from contextlib import closing

import numpy as np
import plotly.graph_objects as go
import pytest
from pytest import approx
from sqlalchemy import update

from evoscope.base import pool
from evoscope.storage.models import Role, Run, State
from evoscope.tables import csv_bytes
from evoscope_engine.exports import EXPORTS
from evoscope_engine.model import Model
from tests.support.servers import Lab, spec

AWKWARD = ["N", "E", "lambda", "log", "yield_%", "T (°C)", "a b", "a_b"]
A, B, SPARE = np.random.default_rng(0).uniform(-1, 1, (3, 120))
Y = 2 * A + 3 * B


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """These routes have no SQL of their own, so one database is enough."""
    with closing(Lab(tmp_path_factory.mktemp("models"))) as made:
        yield made


def table(columns):
    return csv_bytes(columns, zip(*(list(map(float, each)) for each in columns.values()), strict=True))


def fitted(lab, columns, algorithm=None, **selection):
    problem = {"dataset": lab.upload(table(columns))["id"], "target": list(columns)[-1], **selection}
    algorithm = algorithm or {"kind": "fit", "max_evaluations": 3000, "similarity_every": 0}
    return f"/runs/{lab.complete({'problems': [problem], 'algorithms': [algorithm]})[1][0]}"


def predict(lab, run, columns, **choice):
    columns = {name: np.asarray(values).tolist() for name, values in columns.items()}
    return lab.call("POST", f"{run}/predict", {"columns": columns}, **choice)


def page_of(lab, run, **choice):
    answer = lab.pages.get(f"{run}/model", params=choice)
    assert answer.status_code == 200
    return html.unescape(answer.text)


@pytest.fixture(scope="module")
def run(lab):
    return fitted(lab, {"a": A, "b": B, "spare": SPARE, "y": Y}, split="in_order")


def test_errors_equal_those_worked_out_from_the_predictions(lab):
    y = A * B + 0.3 * SPARE + A
    run = fitted(lab, {"a": A, "b": B, "y": y}, split="in_order")
    model, errors = lab.get(f"{run}/model"), lab.get(f"{run}/model/assessment")["errors"]
    residuals = (y - predict(lab, run, {"a": A, "b": B})["predictions"])[90:]

    assert [(part["part"], part["rows"]) for part in errors] == [
        ("training", 72),
        ("validation", 18),
        ("test", 30),
    ]
    scores = [model[name] for name in ("train_r2", "validation_r2", "test_r2")]
    assert [part["model"]["r2"] for part in errors] == approx(scores)
    assert errors[2]["model"]["rmse"] == approx(np.sqrt(np.mean(residuals**2)))
    assert errors[2]["model"]["rmse"] < errors[2]["linear"]["rmse"]


def test_size_picks_from_the_front(lab, run):
    front = lab.get(f"{run}/front")["items"]
    assert len(front) > 1 and lab.get(f"{run}/model") in front
    for member in front:
        assert lab.get(f"{run}/model", size=member["size"]) == member
    assert lab.get(f"{run}/model", size=999) == front[-1]
    assert "A simpler formula" in page_of(lab, run, size=1)


def test_a_typed_formula_is_fitted_and_shown_beside_the_evolved(lab, run):
    typed = lab.get(f"{run}/model", formula="c1*a + c2*b")
    assert typed["constants"] == approx({"c1": 2, "c2": 3}) and typed["test_r2"] == approx(1)
    assert "c1 = 2, c2 = 3." in page_of(lab, run, formula="c1*a + c2*b")
    chart = lab.get(f"{run}/model/figures/front", formula="c1*a + c2*b", size=1)
    assert {"Training", "Yours"} <= {trace["name"] for trace in chart["data"]}
    assert lab.get(f"{run}/model", formula="1.5*a + 2*b")["test_r2"] < 0.95
    assert lab.get(f"{run}/model", formula="1.5*a + 2*b", refit=True)["test_r2"] == approx(1)


def test_a_typo_gets_its_position(lab, run):
    (fault,) = lab.api.get(f"{run}/model", params={"formula": "c1*a + c2*spar"}).json()["detail"]
    assert fault["position"] == 10 and "spare" in fault["msg"]
    page = page_of(lab, run, formula="c1*a + c2*spar")
    assert "c1*a + c2*<mark>s</mark>par" in page and "Best formula" in page


def test_poles_and_undefined_rows_are_reported(lab, run):
    assert lab.get(f"{run}/model/assessment")["hazards"] == []
    found = lab.get(f"{run}/model/assessment", formula="1/a + log(b)")
    assert {hazard["kind"] for hazard in found["hazards"]} == {"pole", "undefined"}
    assert found["errors"][2]["undefined_rows"] == np.sum(B[90:] < 0)
    assert "1/a has a pole" in page_of(lab, run, formula="1/a + log(b)")
    assert "undefined on some training rows" in page_of(lab, run, formula="c1*log(b)")


@pytest.mark.parametrize("choice", [{}, {"size": 1}, {"formula": "log(a - 5)"}])
@pytest.mark.parametrize("name", ["front", "predicted", "residuals", "importance", "tree"])
def test_figures_are_valid_and_have_numbers(lab, run, name, choice):
    go.Figure(lab.get(f"{run}/model/figures/{name}", **choice))
    assert (
        lab.api.get(f"{run}/model/figures/{name}", params={"format": "csv", **choice})
        .text.removeprefix("\ufeff")
        .startswith("series,")
    )


def test_effect_and_importance_follow_the_coefficients(lab, run):
    figure = go.Figure(lab.get(f"{run}/model/figures/effect", input="b"))
    assert np.polyfit(figure.data[-1].x, figure.data[-1].y, 1)[0] == approx(3)
    assert [entry["input"] for entry in lab.get(f"{run}/model/assessment")["importances"]] == ["b", "a"]
    assert lab.api.get(f"{run}/model/figures/effect", params={"input": "spare"}).status_code == 404


def test_prediction_goes_by_name_and_flags_what_it_cannot_vouch_for(lab, run):
    answer = predict(lab, run, {"note": ["x", "y", "z"], "b": [0.5, 9, 0], "a": [0.25, 0, None]})
    assert answer == {"predictions": [approx(2), approx(27), None], "outside_ranges": {"b": [1]}}
    refusal = lab.api.post(f"{run}/predict", json={"columns": {"a": [1]}})
    assert refusal.status_code == 422 and "'b'" in refusal.text
    assert predict(lab, run, {"a": [None]}, formula="a^0")["predictions"] == [None]


def test_a_viewer_may_predict_for_many_rows(lab, run):
    viewer, body = (
        lab.person("reader", Role.VIEWER),
        {"columns": {"a": [A[0]] * 60_000, "b": [B[0]] * 60_000}},
    )
    assert viewer.post(f"{run}/predict", json=body).status_code == 404
    lab.call("PATCH", f"/experiments/{lab.get(run)['experiment_id']}", {"shared": True})
    assert viewer.post(f"{run}/predict", json=body).json()["predictions"][-1] == approx(Y[0])


def test_prediction_for_a_file(lab, run):
    content = b"id;b;remark;a;y\n11;0,5;x;0,25;2\n12;9;y;0;28\n13;;z;0;1\n"

    def send(content, **parameters):
        return lab.api.post(f"{run}/predict/table", files={"file": ("new.csv", content)}, params=parameters)

    summary = send(content).json()
    assert [summary[f"{kind}rows"] for kind in ("", "outside_", "missing_", "undefined_")] == [3, 1, 1, 0]
    assert summary["agreement"] == {"rows": 2, "r2": approx(1 - 1 / 338), "rmse": approx(0.5**0.5)}
    header, *rows = csv.reader(io.StringIO(send(content, format="csv").text), delimiter=";")
    assert header == ["id", "b", "remark", "a", "y", "predicted y", "remark_2"]
    assert [row[-1] for row in rows] == ["", "outside the training range: b", "missing: b"]
    assert (rows[0][:2], float(rows[1][-2].replace(",", ".")), rows[2][-2]) == (["11", "0,5"], approx(27), "")
    assert send(content, format="csv", stamp=summary["stamp"]).status_code == 200
    assert send(content, format="csv", stamp=summary["stamp"], size=1).status_code == 409
    assert "no column “b”" in send(b"a,c\n1,2\n3,4\n").text
    assert send(b"q,r\n1,2\n3,4\n5,6\n", formula="1.5").json()["rows"] == 3


def test_awkward_names_stay_distinct_in_fit_display_and_export(lab, tmp_path):
    X = np.random.default_rng(1).uniform(1, 2, (8, 100))
    columns, y = dict(zip(AWKWARD, X, strict=True)), np.arange(4, 12) @ X
    run = fitted(lab, columns | {"<y>": y}, {"kind": "fit", "max_evaluations": 9000, "similarity_every": 0})
    expected = predict(lab, run, columns)["predictions"]

    assert lab.get(f"{run}/model")["inputs"] == AWKWARD and expected == approx(y)
    page = lab.pages.get(f"{run}/model").text
    assert "<mi>“a&#160;b”</mi>" in page and "<mi>a_b</mi>" in page and "<y>" not in page
    files = {name: lab.api.get(f"{run}/model/export", params={"format": name}) for name in EXPORTS}
    assert all(EXPORTS[name].filename in file.headers["content-disposition"] for name, file in files.items())
    (tmp_path / "model.py").write_bytes(files["python"].content)
    assert runpy.run_path(str(tmp_path / "model.py"))["predict"](columns) == approx(expected, rel=1e-9)
    assert Model.from_json(files["json"].content).predict(columns).tolist() == expected
    assert lab.api.get(f"{run}/model/export", params={"format": "cobol"}).status_code == 422


def test_long_headings_are_cut_only_where_they_stay_distinct(lab):
    names = ["Cement (component 1, kg per m³)", "Water (before mixing, in litres)", "Water (after)"]
    run = fitted(lab, dict(zip(names, (A, B, SPARE), strict=True)) | {"y": Y + SPARE})
    page = page_of(lab, run)
    assert "<mi>Cement</mi>" in page and "<mi>Water</mi>" not in page and names[0] in page
    assert lab.get(f"{run}/model", formula="c1*Cement + Water (after)")["inputs"] == [names[0], names[2]]


def test_intervals_are_the_same_in_the_api_the_csv_and_the_model_file(lab):
    run = fitted(lab, {"a": A, "b": B, "y": Y + 0.2 * SPARE})
    new = {"a": [0.5, None], "b": [0.25, 0]}
    answer = predict(lab, run, new, interval=0.9)
    model = Model.from_json(lab.api.get(f"{run}/model/export", params={"format": "json"}).content)
    file = {"file": ("new.csv", b"a,b\n0.5,0.25\n")}
    text = lab.api.post(f"{run}/predict/table", files=file, params={"format": "csv", "interval": 0.9}).text
    (row,) = csv.DictReader(io.StringIO(text))

    assert (answer["low"], answer["high"]) == ([approx(1.57, abs=0.05), None], [approx(1.93, abs=0.05), None])
    ends = [answer["low"][0], answer["high"][0]]
    assert [end[0] for end in model.predict_interval(new, 0.9)] == ends
    assert [float(row["low"]), float(row["high"])] == approx(ends)
    assert lab.api.post(f"{run}/predict?interval=90", json={"columns": new}).status_code == 422


@pytest.mark.parametrize("algorithm", [None, spec()["algorithms"][0]], ids=["fit", "sgp"])
def test_a_category_reaches_the_page_and_the_predictions(lab, algorithm):
    kinds, slopes = np.resize(["<oak>", "steel", "tin"], 120), np.resize([1, 5, 2], 120)
    dataset = lab.upload(csv_bytes(["kind", "a", "y"], zip(kinds, A, slopes * (A + 2), strict=True)))
    algorithm = algorithm or {"kind": "fit", "max_evaluations": 3000, "similarity_every": 0}
    problem = {"dataset": dataset["id"], "target": "y"}
    run = f"/runs/{lab.complete({'problems': [problem], 'algorithms': [algorithm]})[1][0]}"
    typed = {"formula": "c1[kind]*(a + c2)"}

    assert "kind" in lab.get(f"{run}/model")["inputs"]
    assert "<oak>" not in lab.pages.get(f"{run}/model").text and "Constants by kind" in page_of(lab, run)
    assert predict(lab, run, {"kind": ["Steel"], "a": [1]}, **typed)["predictions"] == approx([15])
    assert go.Figure(lab.get(f"{run}/model/figures/effect", input="kind")).data[0].x[1] == "steel"
    refusal = lab.api.post(f"{run}/predict", json={"columns": {"kind": ["gold"], "a": [1]}})
    assert refusal.status_code == 422 and "“gold”" in refusal.text


def test_doubts_and_standard_errors_are_on_the_page(lab):
    run = fitted(lab, {"a": A, "b": B, "twice y": 2 * (Y + 0.2 * SPARE), "y": Y + 0.2 * SPARE})
    assert "“twice y” alone all but gives “y” away" in page_of(lab, run)
    page = page_of(lab, run, formula="c1*a + c2*b + 0.001*a*b")
    assert "no better than linear regression" in page and "not fixed by the data" in page


@pytest.mark.parametrize("extreme", [1.797e308, 1e-160, 5e-324])
def test_the_page_and_its_figures_hold_at_the_ends_of_the_floats(lab, extreme):
    columns = {"a": np.where(A > 0, extreme, -extreme), "b": extreme * B, "c": A, "y": Y + 0.1 * SPARE}
    run = fitted(lab, columns)
    for choice in ({}, {"formula": "a + b"}, {"formula": "c1*a + c2*b + c"}, {"formula": "c/b"}):
        page_of(lab, run, **choice)
        for name in ("front", "predicted", "residuals", "importance"):
            lab.get(f"{run}/model/figures/{name}", **choice)
    lab.get(f"{run}/model/figures/effect", input="b", formula="a + b")
    predict(lab, run, columns, interval=0.9)
    assert lab.pages.get(f"/datasets/{lab.get(run)['problem']['dataset']}").status_code == 200


def test_a_blank_cell_is_located_and_counted_on_the_page(lab):
    run = fitted(lab, {"a": np.where(np.arange(120) == 4, np.nan, A), "b": B, "y": Y})
    page = page_of(lab, run)
    assert "Left out 1 of 120 rows" in page and "“a” is missing on line 6." in page
    for formula, rows in (("c1*a", 119), ("c1*b", 120)):
        errors = lab.get(f"{run}/model/assessment", formula=formula)["errors"]
        assert sum(part["rows"] for part in errors) == rows


@pytest.mark.parametrize("scale", [1e-6, 1e25])
def test_a_badly_scaled_target_fits_and_shows_no_zero(lab, scale):
    run = fitted(lab, {"a": A, "b": B, "c": SPARE, "y": scale * (A * B + SPARE)})
    assert lab.get(f"{run}/model/assessment")["errors"][2]["model"]["r2"] == approx(1)
    page = page_of(lab, run)
    assert "<msup>" in page and "<mn>0</mn>" not in page


@pytest.mark.parametrize("settings", [{}, {"objective": "mse"}, {"kind": "alps"}])
def test_other_algorithms_get_a_front_from_their_last_population(lab, settings):
    run = fitted(lab, {"a": A, "b": B, "y": Y + A * B}, spec(**settings)["algorithms"][0], split="in_order")
    front = lab.get(f"{run}/front")["items"]
    assert len(front) > 1 and front[-1] == lab.get(f"{run}/model")
    for name in ("size", "train_r2"):
        assert (np.diff([member[name] for member in front]) > -1e-9).all()
    assert "Linear regression" in page_of(lab, run, size=1)


def test_figures_are_for_the_target_that_the_run_reached(lab):
    schedule = [{"generation": 3, "formula": "5*a"}]
    run = fitted(lab, {"a": A, "b": B, "y": Y}, spec()["algorithms"][0], schedule=schedule)
    assert lab.get(f"{run}/model", formula="c1*a")["constants"] == approx({"c1": 5})
    errors = lab.get(f"{run}/model/assessment")["errors"]
    assert errors[0]["model"]["r2"] == approx(lab.get(f"{run}/model")["train_r2"])
    assert "The target changed at generation 3" in page_of(lab, run)


def test_a_live_page_checks_its_formula_only_now_and_then(lab, monkeypatch):
    _, (run_id,) = lab.launch(spec(generations=500))
    run, calls, call = f"/runs/{run_id}", [], pool.run
    assert "Waiting for a worker" in page_of(lab, run)
    monkeypatch.setattr(pool, "run", lambda *arguments: calls.append(1) or call(*arguments))

    def look_after(seconds):
        """Work until the formula changes, then show the page as if a worker still had the run."""
        before = lab.api.get(f"{run}/model").json()
        while lab.api.get(f"{run}/model").json() == before:
            lab.work_once(stopping=True)
        with lab.database.begin() as session:
            session.execute(
                update(Run).where(Run.id == run_id).values(state=State.RUNNING, busy_seconds=seconds)
            )
        page = page_of(lab, run)
        with lab.database.begin() as session:
            session.execute(update(Run).where(Run.id == run_id).values(state=State.QUEUED))
        return len(calls), "of an earlier formula" in page

    assert [look_after(seconds) for seconds in (0, 1, 60)] == [(1, False), (1, True), (2, False)]
    lab.call("POST", f"{run}/cancel")
    assert lab.get(f"{run}/model/assessment")["model"] == lab.get(f"{run}/model")


def test_long_headings_are_short_on_every_tab_and_whole_in_downloads(lab):
    long = "Cement (component 1)(kg in a m^3 mixture)"
    run = fitted(lab, {long: A, "b": B, "y": A * B + A})

    for tab in ("", "/population", "/explain"):
        shown = "".join(
            re.findall(r"<(?:code|math)[^>]*>(.*?)</(?:code|math)>", lab.pages.get(run + tab).text)
        )
        assert "component 1" not in shown and ("Cement" in shown or tab == "/explain")
    for figure in (
        "model/figures/tree",
        "population/pair/figures/first",
        "subtrees/figure",
        "symbols/figures/input",
    ):
        drawn = lab.api.get(f"{run}/{figure}").text
        assert "Cement" in drawn and "component 1" not in drawn, figure
    assert long in lab.api.get(f"{run}/symbols/figures/input", params={"format": "csv"}).text
