import json
import re
from contextlib import closing

import plotly.graph_objects as go
import pytest
from typer.testing import CliRunner

from evoscope.base.errors import SetupError
from evoscope.cli import app
from evoscope.cli.local import LocalStore
from evoscope.storage.models import Role, State
from evoscope.studies import report
from evoscope.studies.dynamic import design as dynamic
from evoscope.studies.similarity import design as similarity
from tests.support.servers import Lab, spec

SMALL = {
    "bases": [7, 4],
    "targets": 3,
    "repeats": 2,
    "base_generations": 3,
    "generations": 4,
    "attempts": 2000,
}


def start(lab, study="dynamic", **settings):
    experiment = lab.call("POST", f"/studies/{study}", SMALL | settings if study == "dynamic" else settings)
    return f"/experiments/{experiment['id']}"


def finish(lab, study="dynamic", **settings):
    path = start(lab, study, **settings)
    lab.work()
    return path, lab.get(f"{path}/report/results.json")


def valid_figures(lab, path):
    names = [chart["name"] for chart in lab.get(f"{path}/report/figures")["items"]]
    for name in names:
        go.Figure(lab.get(f"{path}/report/figures/{name}"))
    return names


@pytest.fixture(scope="module")
def one_lab(tmp_path_factory):
    with closing(Lab(tmp_path_factory.mktemp("studies"))) as made:
        yield made


@pytest.fixture(scope="module")
def done(shared_lab):
    return finish(shared_lab)


def test_results_have_the_published_shape(done):
    results = done[1]

    assert [base["number"] for base in results["bases"]] == [4, 7]
    for base in results["bases"]:
        assert len(base["x"]) == 20
        assert len(base["closer_better"]) == 3
        assert [bucket["lower"] for bucket in base["buckets"]] == [0.25, 0.75, 1.25]
        for bucket in base["buckets"]:
            continued, restarted = (
                sum(target[name] for target in bucket["targets"]) for name in ("continued", "restarted")
            )
            little = abs(continued - restarted) <= max(continued, restarted) / 10
            assert bucket["verdict"] == (
                "similar" if little else "continue" if continued < restarted else "restart"
            )
            assert bucket["constructed"] == sum(target["constructed"] for target in bucket["targets"])
            assert [len(target["values"]) for target in bucket["targets"]] == [20] * 3
    assert [repeat["seed"] for repeat in results["repeats"]] == [1, 2]
    assert results["repeats"][0]["bases"][1]["at_change"] == results["bases"][1]["at_change"]
    assert "were constructed" in results["notes"][0]


def test_an_interrupted_study_ends_as_an_undisturbed_one(shared_lab, done):
    path = start(shared_lab)
    for _ in range(10):
        shared_lab.work_once(stopping=True)
    shared_lab.call("POST", f"{path}/pause")

    assert 0 < shared_lab.get(f"{path}/report/progress")["items"][0]["progress"] < 1
    assert shared_lab.api.get(f"{path}/report/results.json").status_code == 409
    assert "Base target 7" in shared_lab.pages.get(f"{path}/report").text
    shared_lab.call("POST", f"{path}/resume")
    shared_lab.work()
    assert shared_lab.get(f"{path}/report/results.json") == done[1]


def test_a_report_is_computed_once(shared_lab, done, monkeypatch):
    shared_lab.get(f"{done[0]}/report/results.json")
    monkeypatch.setitem(report.STUDIES, "dynamic", (None, report.STUDIES["dynamic"][1]))

    assert "Base 7: mean adaptation" in shared_lab.pages.get(f"{done[0]}/report?base=7").text


def test_the_file_holds_every_figure_and_keeps_names_as_text(one_lab):
    path, _ = finish(one_lab, bases=[10], repeats=1)
    one_lab.call("PATCH", path, {"name": "<i>Mine</i>"})
    document = one_lab.api.get(f"{path}/report/report.html").text

    assert document.count('<evo-chart class="card') == len(valid_figures(one_lab, path)) == 7
    assert "&lt;i&gt;Mine" in document
    assert "at least two repeats" in document
    assert one_lab.api.get(f"{path}/report/figures/base-10-mean?format=csv").text.count("\n") == 1 + 6 * 5


def test_a_bucket_that_cannot_be_filled_is_reported(one_lab):
    path, results = finish(one_lab, bases=[7], buckets=[0.25, 900_000], fill=False)
    far = results["bases"][0]["buckets"][1]

    assert (far["targets"], far["missing"], far["verdict"], far["paper_verdicts"]) == ([], 3, None, [])
    assert results["bases"][0]["closer_better"] == [None]
    assert "3 missing" in one_lab.pages.get(f"{path}/report").text
    assert valid_figures(one_lab, path)


def test_a_study_without_any_target_still_reports(one_lab):
    path, results = finish(one_lab, attempts=0, fill=False)

    assert results["agreement"]["verdicts"]["cells"] == 0
    assert "Not filled" in one_lab.api.get(f"{path}/report/report.html").text


def test_a_cancelled_study_reports_what_finished(one_lab):
    path = start(one_lab)
    one_lab.work_once()
    one_lab.call("POST", f"{path}/cancel")
    nothing = start(one_lab)
    one_lab.call("POST", f"{nothing}/cancel")

    assert "3 of 4 jobs" in one_lab.get(f"{path}/report/results.json")["notes"][0]
    assert one_lab.pages.get(f"{path}/report").is_success
    assert "nothing to report" in one_lab.pages.get(f"{nothing}/report").text


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"bases": [14]}, "bases"),
        ({"buckets": [0.25, 0.3]}, "buckets"),
        ({"targets": 1000, "repeats": 50}, "targets"),
        ({"period": 3}, "period"),
    ],
)
def test_bad_settings_are_refused_by_name(one_lab, settings, field):
    response = one_lab.api.post("/studies/dynamic", json=settings)

    assert response.status_code == 422
    assert field in response.text


def test_quick_only_changes_defaults():
    quick = dynamic.DynamicStudy(quick=True, repeats=1)

    assert (len(quick.bases), quick.targets, quick.repeats) == (13, 5, 1)


def test_viewers_cannot_start_a_study_and_ordinary_experiments_have_no_report(one_lab):
    viewer = one_lab.person("reader", Role.VIEWER)
    experiment, _ = one_lab.complete(spec())

    assert {viewer.post(f"/studies/{name}", json={}).status_code for name in report.STUDIES} == {403}
    assert one_lab.api.get(f"/experiments/{experiment}/report/results.json").status_code == 404


def test_the_full_similarity_study_has_the_chapters_settings():
    written = similarity.SimilarityStudy(seed=5)._spec(*similarity.PROBLEMS)

    assert written["algorithms"] == [{"kind": "sgp"}, {"kind": "osgp"}, {"kind": "alps"}]
    assert written["seeds"] == list(range(5, 15))


def test_without_tower_the_similarity_study_does_poly10_and_says_so(one_lab, monkeypatch, tmp_path):
    def offline(function, *arguments):
        with monkeypatch.context() as patched:
            patched.setenv("EVOSCOPE_TOWER_SOURCE", str(tmp_path / "absent.csv"))
            return function(*arguments)

    monkeypatch.setattr(similarity, "QUICK_RUNS", 2)
    monkeypatch.setitem(similarity.QUICK_GENERATIONS, "osgp", 6)
    with monkeypatch.context() as patched:
        patched.setattr("evoscope.base.pool.run", offline)
        path = start(one_lab, "similarity", quick=True)
    one_lab.work()
    results = one_lab.get(f"{path}/report/results.json")
    run = one_lab.get(f"{path}/runs")["items"][0]["id"]
    settled = one_lab.get(f"/runs/{run}/series")["genotypic_similarity"][100:]

    assert "EVOSCOPE_TOWER_SOURCE" in one_lab.get(path)["notes"]
    assert "Tower data was not available" in results["notes"][0]
    assert [finding["number"] for finding in results["findings"]] == list(range(1, 10))
    assert results["findings"][0]["claims"][0]["values"][0] == pytest.approx(sum(settled) / 101)
    assert (results["findings"][2]["verdict"], results["findings"][2]["value"]) == ("inconclusive", None)
    names = valid_figures(one_lab, path)
    assert len(names) == 15
    assert set(re.findall(r"report/figures/([\w-]+)", one_lab.pages.get(f"{path}/report").text)) == set(names)


def test_the_command_resumes_an_interrupted_study(one_lab, monkeypatch, tmp_path):
    def interrupted(_store, _experiment):
        one_lab.work_once()
        raise KeyboardInterrupt

    def reproduce(worker, seed=9):
        monkeypatch.setattr(LocalStore, "work_until_ended", worker)
        return CliRunner().invoke(app, f"reproduce dynamic --quick --seed {seed} --out {tmp_path}/new/out")

    monkeypatch.setenv("EVOSCOPE_HOME", str(one_lab.settings.home))
    monkeypatch.setattr("evoscope.cli.local.configure_logging", lambda _settings: None)
    monkeypatch.setattr(dynamic, "QUICK", SMALL)
    before = one_lab.get("/experiments")["total"]

    assert "same command" in reproduce(interrupted).output
    assert reproduce(lambda *_: one_lab.work() or State.FINISHED).exit_code == 0
    assert one_lab.get("/experiments")["total"] == before + 1
    assert json.loads((tmp_path / "new/out/results.json").read_text())["repeats"][1]["seed"] == 10
    assert (tmp_path / "new/out/report.html").exists()
    reproduce(lambda *_: one_lab.work() or State.FINISHED, seed=2)
    assert one_lab.get("/experiments")["total"] == before + 2


def test_the_command_checks_its_folder_first(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(SetupError, match="Cannot make the folder"):
        CliRunner().invoke(app, f"reproduce dynamic --out {tmp_path}/file", catch_exceptions=False)
