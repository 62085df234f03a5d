import gzip
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from pytest import approx

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.problems import physics, pmlb
from evoscope_engine.problems.catalogue import CATALOGUE, catalogue_entry, suite_problems
from evoscope_engine.problems.generated import FormulaProblem
from tests.shared import shared_file

NUMPY = {name: getattr(np, name) for name in ("sin", "cos", "exp", "log", "sqrt", "tanh", "pi")}


def test_the_suites_are_whole(monkeypatch):
    monkeypatch.delenv("EVOSCOPE_PMLB_SOURCE", raising=False)
    sizes = {"nguyen": 12, "keijzer": 15, "vladislavleva": 8, "feynman": 116, "strogatz": 14, "srbench": 37}
    assert {suite: len(suite_problems(suite)) for suite in sizes} == sizes


def test_every_law_has_test_rows_and_its_true_formula():
    for name in [*suite_problems("feynman"), *suite_problems("strogatz"), *suite_problems("nguyen")]:
        problem = CATALOGUE[name].build()
        assert problem.train_rows < len(problem.y)
        assert evaluate_tree(problem.truth, problem.columns()) == approx(problem.y, rel=1e-6, abs=1e-12), name


def test_the_laws_are_those_that_srbench_lists():
    laws = json.loads(shared_file("data/srbench/laws.json").read_text())
    assert set(laws) == {*suite_problems("feynman"), *suite_problems("strogatz")}
    for name, law in laws.items():
        problem = CATALOGUE[name].build()
        expected = eval(law["formula"], NUMPY | {"cot": lambda x: 1 / np.tan(x)}, problem.columns())
        assert problem.y == approx(expected, rel=1e-6, abs=1e-12), name
        for column, (low, high) in law.get("ranges", {}).items():
            assert problem.range_of(column) == approx((low, high), abs=(high - low) / 50), name


def test_strogatz_states_follow_their_system():
    """Glider: x' = -0.05x² - sin y and y' = x - cos(y)/x, by Euler's method in small steps."""
    x, y = np.transpose(physics.SYSTEMS["glider"].starts)
    for _ in range(10_000):
        x, y = x + 1e-4 * (-0.05 * x * x - np.sin(y)), y + 1e-4 * (x - np.cos(y) / x)
    assert physics.SYSTEMS["glider"].states[10::100] == approx(np.column_stack([x, y]), abs=2e-3)


@pytest.mark.parametrize(
    "entry",
    [
        CATALOGUE["feynman_I_14_3"],
        CATALOGUE["strogatz_lv1"],
        FormulaProblem(formula="x", ranges={"x": (0, 1)}),
    ],
)
def test_a_seed_has_rows_of_its_own(entry):
    hashes = [entry.build(seed).data_hash for seed in (None, 0, 1, 1)]
    assert len(set(hashes)) == 3 and hashes[2] == hashes[3]


def test_noise_is_a_share_of_the_root_mean_square_and_spares_the_test_rows():
    exact, noisy = (CATALOGUE["feynman_I_14_3"].build(2, noise) for noise in (0, 0.1))
    errors = noisy.y - exact.y
    assert errors[:1000].std() == approx(0.1 * np.sqrt(np.mean(exact.y[:1000] ** 2)), rel=0.07)
    assert not errors[1000:].any() and noisy.truth == exact.truth
    assert noisy.name == "Feynman I.14.3, 10% noise"


def write_table(path, numbers):
    lines = ["a\ttarget\tb", *("\t".join(map(str, row)) for row in numbers)]
    path.write_bytes(gzip.compress("\n".join(lines).encode()))


@pytest.fixture(params=["folder", "url"])
def stand_in(request, tmp_path, monkeypatch):
    """A table in the place of PMLB's `banana`, in a folder or on a loopback server."""
    numbers = np.arange(120.0).reshape(40, 3)
    write_table(tmp_path / "banana.tsv.gz", numbers)
    monkeypatch.setitem(pmlb.TABLES["banana"], "sha256", pmlb.checksum(numbers))
    monkeypatch.setenv("EVOSCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("EVOSCOPE_PMLB_SOURCE", url if request.param == "url" else str(tmp_path))
        yield tmp_path / "banana.tsv.gz"
        server.shutdown()


def test_a_pmlb_table_is_split_three_to_one_anew_for_each_seed(stand_in):
    first, second = (CATALOGUE["pmlb_banana"].build(seed) for seed in (1, 2))
    assert (first.inputs, first.train_rows, len(first.y)) == (("a", "b"), 30, 40)
    assert (first.y == first.X[:, 0] + 1).all() and sorted(first.y) == sorted(second.y)
    assert set(first.y[30:]) != set(second.y[30:])


def test_a_changed_or_missing_table_is_refused_and_never_kept(stand_in, tmp_path):
    write_table(stand_in, np.ones((40, 3)))
    with pytest.raises(InputError, match="checksum differs"):
        CATALOGUE["pmlb_banana"].build()
    stand_in.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="not a compressed table"):
        CATALOGUE["pmlb_banana"].build()
    with pytest.raises(InputError, match=r"could not be read.*EVOSCOPE_PMLB_SOURCE"):
        CATALOGUE["pmlb_titanic"].build()
    assert not list(tmp_path.glob("home/downloads/*"))


@pytest.mark.parametrize("stand_in", ["folder"], indirect=True)
def test_a_folders_tables_are_the_suite(stand_in):
    write_table(stand_in.with_name("505_tecator.tsv.gz"), np.arange(60.0).reshape(20, 3))
    assert suite_problems("srbench") == ["pmlb_505_tecator", "pmlb_banana"]
    assert catalogue_entry("pmlb_505_tecator").build().train_rows == 15
    assert "2 tables here" in pmlb.suite_note() and "No checksum is recorded for 1" in pmlb.suite_note()


def test_the_real_tables_pass_their_checksums(monkeypatch):
    monkeypatch.setenv("EVOSCOPE_PMLB_SOURCE", str(shared_file("data/srbench/tables/banana.tsv.gz").parent))
    for table, facts in pmlb.TABLES.items():
        assert pmlb.split_table(table).X.shape == (facts["rows"], facts["inputs"])
