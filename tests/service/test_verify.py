"""A bundle says what its runs were, and `evoscope verify` holds it to that."""

import io
import shutil
import subprocess
import tomllib
import zipfile
from contextlib import closing

import pytest
from sqlalchemy import update

from evoscope.analysis.comparison.summary import Distribution
from evoscope.cli import verification
from evoscope.cli.verification import verify_bundle
from evoscope.publishing.latex import mean_and_deviation
from evoscope.publishing.reported import Difference
from evoscope.storage.models import Run, State
from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem
from tests.conftest import need
from tests.support.servers import Lab, environment, evoscope, spec

PLUGIN = '''
import numpy as np
from evoscope_engine import Problem, plugins


@plugins.selector("shortest_of")
def shortest_of(population, count, random, *, size: int = 4):
    """The shortest of a few random trees."""
    picks = random.integers(len(population), size=(count, size))
    return picks[np.arange(count), population.lengths()[picks].argmin(axis=1)]


@plugins.measure("longest")
def longest(population):
    return population.lengths().max()


plugins.problem("cube", Problem.from_arrays(np.arange(20), np.arange(20) ** 3, train_rows=15))
'''
EXPERIMENT = """
seeds = [1, 2]
resplit = true
problems = [{ suite = "nguyen", noise = 0.01 }, { builtin = "cube" }]
algorithms = [
    { kind = "sgp", population_size = 20, generations = 3, selector = { name = "shortest_of", size = 3 } },
    { kind = "alps", population_size = 20, generations = 3, label = "[ξ]%_", extra_measures = ["longest"] },
]
"""


def files_of(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def zipped(files, folder):
    with zipfile.ZipFile(folder / "bundle.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return folder / "bundle.zip"


def published(lab, experiment, **view):
    return files_of(lab.api.get(f"/experiments/{experiment}/bundle", params=view).content)


@pytest.mark.thorough
def test_a_plugin_selector_goes_through_a_suite_to_a_verified_bundle_whose_latex_compiles(tmp_path):
    need(shutil.which("pdflatex"), "pdfLaTeX is not installed")
    (tmp_path / "lab.py").write_text(PLUGIN)
    (tmp_path / "e.toml").write_text(EXPERIMENT, "utf-8")
    place = {"env": environment(tmp_path / "home"), "cwd": tmp_path}
    done = evoscope("run", "e.toml", "--plugin", "lab.py", "--bundle", "b.zip", **place)
    assert done.returncode == 0 and "Over 13 problems" in done.stdout, done.stderr
    (tmp_path / "lab.py").unlink()
    files = files_of((tmp_path / "b.zip").read_bytes())
    assert files["plugins/lab.py"] == PLUGIN and "--load-plugins" in files["README.txt"]
    assert "selector shortest_of" in files["methods.txt"] and "tournament" not in files["methods.txt"].lower()

    with closing(Lab(tmp_path / "home")) as without:
        for tab in ("compare", "ranks", "publish"):
            assert "Longest" in without.pages.get(f"/experiments/1/{tab}?metric=longest").text
    refused = evoscope("verify", "b.zip", **place)
    assert refused.returncode == 1 and "--load-plugins" in refused.stderr
    done = evoscope("verify", "b.zip", "--load-plugins", **place)
    assert done.returncode == 0 and "Repeated 52 runs" in done.stdout, done.stdout + done.stderr

    # As many tables as a large suite has.
    tables = files["ranks.tex"] + "\\clearpage\n".join([files["table.tex"]] * 10)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}", "utf-8"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1000:]


@pytest.fixture(scope="module")
def uneven(shared_lab):
    """A changing target, three variants and scattered seeds. One run is deleted, and two are cancelled."""
    problem = {
        "formula": "x*z",
        "ranges": {"x": [-2, 3], "z": [1, 7]},
        "rows": 30,
        "sampling": "grid",
        "seed": 77,
    }
    problem["schedule"] = [{"generation": 3, "formula": "sin(x*z)", "response": "reseed", "share": 0.25}]
    sizes = [(30, 6), (20, 6), (20, 8)]
    algorithms = [{"kind": "sgp", "population_size": size, "generations": last} for size, last in sizes]
    experiment, runs = shared_lab.launch(
        {"problems": [problem], "algorithms": algorithms, "seeds": [1, 2, 3, 5, 8]}
    )
    shared_lab.call("POST", f"/runs/{runs[1]}/cancel")
    shared_lab.work()
    shared_lab.call("DELETE", f"/runs/{runs[3]}")
    with shared_lab.database.begin() as session:
        session.execute(update(Run).where(Run.id == runs[5]).values(state=State.CANCELLED, stop_reason=None))
    return experiment, published(shared_lab, experiment, target=0.3)


def test_the_methods_hold_all_that_the_table_rests_on(uneven):
    for words in (
        "x in [-2, 3] and z in [1, 7]",
        "training rows on an even grid",
        "data seed 77",
        "from generation 3 the target was sin(x*z), and the worst 25% were replaced",
        "reached 0.3 on the target that was in force at the budget",
        "had population size 30 and generations 6.",
        "had population size 20 and generations 8.",
        "5 seeds (1, 2, 3, 5 and 8)",
        "generations 6” lacks seed 2",
        "(cancelled, before its first generation)",
        "12 significant digits",
    ):
        assert words in uneven[1]["methods.txt"]
    assert "default" not in uneven[1]["methods.txt"]


def test_the_readme_says_why_a_new_run_differs_and_the_files_leave_nothing_to_defaults(uneven):
    files = uneven[1]
    assert "the 1 deleted run too" in files["README.txt"] and "the 2 runs that had not" in files["README.txt"]
    written = tomllib.loads(files["experiment.toml"])
    assert written["problems"][0]["noise"] == 0 and written["resplit"] is False
    assert {"mutation_rate", "functions", "max_seconds"} <= written["algorithms"][0].keys()
    assert tomllib.loads(files["view.toml"])["target"] == 0.3


def test_deleted_and_cancelled_runs_and_a_chosen_view_verify(shared_lab, uneven, tmp_path):
    experiment, files = uneven
    assert "Repeated 14 runs" in verify_bundle(zipped(files, tmp_path), [], False)
    chosen = [each["id"] for each in shared_lab.get(f"/experiments/{experiment}")["configurations"][1:]]
    files = published(shared_lab, experiment, problem=0, configuration=chosen, metric="test_r2", budget=4)
    assert "Repeated 10 runs" in verify_bundle(zipped(files, tmp_path), [], False)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("experiment.toml", "mutation_rate = 0.", "mutation_rate = 0.9", "runs.csv, problem x"),
        ("experiment.toml", "seed = 77", "seed = 78", "data_hash is"),
        ("summary.csv", ",0.3,4,", ",0.3,5,", "n is 5 in the bundle, and 4 in the rerun"),
        ("table.tex", "/4 ", "/5 ", "table.tex, line"),
    ],
)
def test_a_changed_number_is_the_first_difference(uneven, tmp_path, name, old, new, words):
    files = uneven[1]
    assert old in files[name]
    with pytest.raises(Difference, match=words):
        verify_bundle(zipped(files | {name: files[name].replace(old, new)}, tmp_path), [], False)


def test_runs_on_the_clock_and_a_corrected_table_verify(shared_lab, tmp_path):
    table = tmp_path / "other name.csv"
    table.write_text("a,y\n7,77\n" + "".join(f"{k},{k * k % 11}\n" for k in range(30)))
    dataset = shared_lab.upload(table.read_text(), missing="77")["id"]
    algorithms = [
        {"kind": kind, "population_size": 20, "generations": 10**5, "max_seconds": 0.1}
        for kind in ("fit", "sgp")
    ]
    body = spec(seeds=(1, 2)) | {"problems": [{"dataset": dataset, "target": "y"}], "algorithms": algorithms}
    files = published(shared_lab, shared_lab.complete(body)[0])
    assert "CPU seconds" in files["table.tex"]
    with pytest.raises(InputError, match=f"--table {dataset}=PATH"):
        verify_bundle(zipped(files, tmp_path), [], False)
    assert "Repeated 4 runs" in verify_bundle(zipped(files, tmp_path), [f"{dataset}={table}"], False)


def test_what_is_no_bundle_is_refused_in_words(uneven, tmp_path):
    (tmp_path / "text.zip").write_text("no archive")
    with pytest.raises(InputError, match="not a zip archive"):
        verify_bundle(tmp_path / "text.zip", [], False)
    with pytest.raises(InputError, match=r"it has no runs\.csv"):
        verify_bundle(zipped({"README.txt": ""}, tmp_path), [], False)


@pytest.mark.parametrize(
    ("mean", "deviation", "written"),
    [
        (0.999651, 0.000312, r"$0.99965$ $\pm$ $0.00031$"),
        (0.5123, 0.234, r"$0.51$ $\pm$ $0.23$"),
        (1.0, 1e-16, r"$1.000$ $\pm$ $0$"),
        (3.456e-9, 1.2e-10, r"$3.46 \cdot 10^{-9}$ $\pm$ $1.2 \cdot 10^{-10}$"),
        (-4e20, 9e20, r"$-4.0 \cdot 10^{20}$ $\pm$ $9.0 \cdot 10^{20}$"),
    ],
)
def test_a_deviation_is_never_rounded_away(mean, deviation, written):
    assert mean_and_deviation(Distribution(n=5, mean=mean, deviation=deviation)) == written


@pytest.mark.thorough
def test_a_long_bundle_is_repeated_on_several_cores(uneven, tmp_path, monkeypatch):
    monkeypatch.setattr(verification, "PARALLEL_FROM_SECONDS", 0)
    assert "Repeated 14 runs" in verify_bundle(zipped(uneven[1], tmp_path), [], False)


def test_runs_of_another_engine_are_named_and_not_repeated(shared_lab, tmp_path):
    experiment, _ = shared_lab.complete(spec(generations=2))
    rows = Problem.builtin("poly10")
    opening = {"name": "Theirs", "X": rows.X.tolist(), "y": rows.y.tolist(), "train_rows": 250}
    run = shared_lab.call("POST", "/tracked-runs", opening | {"experiment": experiment})["id"]
    report = {"generation": 0, "trees": [{"x1": 1.0}, {"x2": 1.0}], "fitness": [1, 2]}
    shared_lab.call("POST", f"/runs/{run}/generations", report)
    files = published(shared_lab, experiment)
    assert "runs of Theirs, which another engine reported" in files["README.txt"]
    assert "tracked" not in files["experiment.toml"]
    assert shared_lab.get(f"/experiments/{experiment}/results")["runs"][-1]["formula"] == "x1"
    assert "Repeated 1 run. " in verify_bundle(zipped(files, tmp_path), [], False)
