import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx
from typer.testing import CliRunner

from evoscope.base.errors import SetupError
from evoscope.cli import app
from evoscope.tables import csv_bytes
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.tree import tree_functions
from evoscope_engine.model import Model
from tests.support.servers import environment

ROWS = np.random.default_rng(0).integers(1, 9, (60, 2))
X = np.random.default_rng(1).uniform(1, 10, 40)
NOISE = np.random.default_rng(2).normal(size=40)


@pytest.fixture
def table(tmp_path):
    """Its one kind of comma could be decimal or not, and one cell is blank."""
    lines = ["a;b;y", *(f"{a},500;{b};{(2 * a + 1) * b}" for a, b in ROWS), "1,500;;3"]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(lines))
    return path


def fit(table, *options):
    return CliRunner().invoke(app, ["fit", str(table), "--target", "y", "--evaluations", "1500", *options])


def test_json_stands_alone_on_stdout(table):
    result = fit(table, "--decimal", ",", "--json")
    model = Model.from_json(result.stdout)
    assert model.predict({"a": [2.5], "b": [3]}) == approx([15]) and model.test_r2 == approx(1)
    assert "Left out 1 of 61 rows" in result.stderr and "line 62" in result.stderr
    assert fit(table, "--decimal", ",", "--json").stdout == result.stdout


def test_the_report_follows_inputs_and_split(table):
    lines = fit(table, "--decimal", ",", "--input", "a", "--test-share", "0.5").stdout.splitlines()
    assert lines[0].startswith("y = ") and "b" not in lines[0]
    assert lines[-1].split()[:2] == ["test", "30"]


def test_an_export_can_be_redirected(table):
    assert "double predict(" in fit(table, "--decimal", ",", "--export", "c").stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "Choose the decimal mark. See --decimal."),
        (["--decimal", ",", "--target", "z"], "no column “z”"),
        (["--seconds", "-1"], "--seconds: "),
        (["--test-share", "2"], "--test-share: "),
    ],
)
def test_a_refusal_names_its_option(table, options, words):
    error = fit(table, *options).exception
    assert isinstance(error, InputError) and words in str(error)


def test_a_missing_file_is_one_line(tmp_path):
    assert isinstance(fit(tmp_path / "absent.csv").exception, SetupError)


def test_ctrl_c_keeps_the_best_formula_and_no_store_is_made(table, tmp_path):
    options = ["--target", "y", "--decimal", ",", "--seconds", "600", "--json"]
    command = [sys.executable, "-m", "evoscope", "fit", table, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(tmp_path / "home"), **pipes) as process:
        assert any(line.startswith("Searching") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        printed, notes = process.communicate(timeout=120)
    assert process.returncode == 0 and "Stopped early" in notes
    assert json.loads(printed)["train_r2"] > 0.5
    assert not (tmp_path / "home").exists()


def written(tmp_path, **columns):
    path = tmp_path / "made.csv"
    path.write_bytes(csv_bytes(columns, zip(*map(np.ndarray.tolist, columns.values()), strict=True)))
    return path


def test_the_front_keeps_to_the_chosen_functions_and_length(tmp_path):
    table = written(tmp_path, x=X, y=3 * np.cos(X) - 1)
    options = ["--functions", "add,mul,cos", "--max-length", "9", "--front"]
    front = [Model.from_json(each) for each in json.loads(fit(table, *options, "--json").stdout)]

    assert front[-1].test_r2 == approx(1)
    assert all(tree_functions(model.tree) <= {"add", "sub", "mul", "cos"} for model in front)
    assert fit(table, *options, "--jobs", "2").stdout.count("cos(") >= 2
    assert "--functions: " in str(fit(table, "--functions", "add,mul,cosine").exception)


def test_doubts_are_said_in_words(tmp_path):
    xor = written(tmp_path, a=np.array([0, 0, 1, 1]), b=np.array([0, 1, 0, 1]), y=np.array([0, 1, 1, 0]))
    assert "Warning: There are too few rows to tell" in fit(xor).stdout
    assert "too few rows to tell" in fit(xor, "--json").stderr


def test_a_report_survives_an_encoding_without_its_letters(tmp_path):
    table = written(tmp_path, χρόνος=np.sort(X), y=np.where(np.arange(40) < 30, -np.sort(X), NOISE))
    command = ["fit", str(table), "--target", "y", "--evaluations", "500", "--split", "in_order"]
    result = CliRunner(charset="cp1252").invoke(app, command)

    assert result.exit_code == 0 and "far above the training error" in result.stdout
    assert result.stdout.splitlines()[-1].split()[2].startswith("-")


def test_a_model_with_a_plug_ins_function_predicts_without_the_plug_in(tmp_path):
    plugin = tmp_path / "lab.py"
    plugin.write_text('from evoscope_engine import plugins\nplugins.function("squashed", "a / (1 + abs(a))")')
    table = written(tmp_path, x=X - 5, y=3 * (X - 5) / (1 + abs(X - 5)))
    options = ["--plugin", plugin, "--functions", "add,mul,squashed", "--evaluations", "1000", "--json"]
    command = [sys.executable, "-m", "evoscope", "fit", table, "--target", "y", *options]
    printed = subprocess.run(command, env=environment(tmp_path), capture_output=True, check=True).stdout

    model = Model.from_json(printed)
    assert "squashed" in model.formula and model.predict({"x": [1]}) == approx([1.5])
