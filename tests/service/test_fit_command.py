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
from evoscope_engine.errors import InputError
from evoscope_engine.model import Model
from tests.support.servers import environment

ROWS = np.random.default_rng(0).integers(1, 9, (60, 2))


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
