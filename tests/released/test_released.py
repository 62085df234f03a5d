"""What any release has stored opens whole, and its paused runs go on."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from evoscope import __version__
from evoscope_engine.model import Model
from tests.support.servers import Lab, environment, evoscope

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def shaped_like(old, new):
    """Leave out the fields that later releases have added."""
    if isinstance(old, dict):
        return {name: shaped_like(value, new[name]) for name, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return list(map(shaped_like, old, new))
    return new


def check_store(lab, release):
    expected = json.loads((release / "expected.json").read_text())
    for path, answer in expected["answers"].items():
        # Later releases may write a formula differently.
        answer.pop("formula", None)
        assert shaped_like(answer, lab.get(path)) == answer, path
    predicted = lab.call("POST", f"/runs/{expected['fitted']}/predict", {"columns": expected["columns"]})
    assert predicted["predictions"] == pytest.approx(expected["predictions"], rel=1e-12)

    for run in expected["paused"]:
        assert lab.get(f"/runs/{run}/population")["trees"] == expected["trees"][str(run)]
        # A later engine pauses the run once more, to say that it is another.
        for _ in range(2):
            lab.api.post(f"/runs/{run}/resume")
            lab.work()
        assert lab.get(f"/runs/{run}")["state"] == "finished"
        before, after = expected["answers"][f"/runs/{run}/series"], lab.get(f"/runs/{run}/series")
        assert after["generation"] == list(range(7))
        assert after["best_quality"][:3] == before["best_quality"]


def test_this_release_has_left_its_fixtures():
    assert __version__ in [release.name for release in RELEASES]


@every_release
def test_its_database_opens_and_resumes(release, tmp_path):
    (tmp_path / "evoscope.sqlite").write_bytes(gzip.decompress((release / "evoscope.sqlite.gz").read_bytes()))
    with closing(Lab(tmp_path)) as lab:
        check_store(lab, release)


@every_release
def test_its_backup_restores_into_postgresql_and_resumes(release, tmp_path, cluster):
    url = cluster.new_database()
    evoscope("restore", release / "store.backup", env=environment(tmp_path, url)).check_returncode()
    with closing(Lab(tmp_path, url)) as lab:
        check_store(lab, release)


@every_release
def test_its_model_file_predicts_the_same(release):
    expected = json.loads((release / "expected.json").read_text())
    model = Model.from_json((release / "model.json").read_bytes())

    assert list(model.predict(expected["columns"])) == pytest.approx(expected["predictions"], rel=1e-12)
