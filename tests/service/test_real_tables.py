"""From tables as engineers have them to the right formula, through the command."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from typer.testing import CliRunner

from evoscope.cli import app
from evoscope.tables import csv_bytes
from evoscope_engine.model import Model

DOCS = Path(__file__).parents[2] / "docs"
RANDOM = np.random.default_rng(0)
X, Z = RANDOM.uniform(1, 10, (2, 60))
NOISE = RANDOM.normal(size=60)


def command(path, target, *options):
    result = CliRunner().invoke(
        app, ["fit", str(path), "--target", target, "--evaluations", "1500", *options]
    )
    assert result.exit_code == 0, result.exception
    return result


@pytest.fixture
def fit(tmp_path):
    def fit(columns, *options):
        rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
        (tmp_path / "table.csv").write_bytes(csv_bytes(columns, rows))
        return command(tmp_path / "table.csv", "y", *options)

    return fit


def test_a_code_and_an_uncertainty_stay_out_of_the_formula(fit):
    coded = np.where(np.arange(60) % 15, 2 * X + 1, -999)
    assert fit({"x": X, "y": coded}).stdout.splitlines()[0] in ("y = 2*x + 1", "y = 1 + 2*x")
    assert fit({"x": X, "y": 3 * X**0.7, "y_err": 0.15 * X**0.7}).stdout.startswith("y = 3*x^0.7\n")
    assert "code" not in fit({"x": X, "y": coded}, "--missing", "none").stderr


def test_rows_with_a_blank_in_an_unused_column_count(fit):
    report = fit({"x": X, "z": np.where(np.arange(60) % 3, Z, np.nan), "y": X**2 + 0.3 * NOISE}).stdout
    assert sum(map(int, re.findall(r"^(?:training|validation|test) +(\d+)", report, re.MULTILINE))) == 60


def test_weights_give_the_line_of_weighted_least_squares(fit):
    errors = np.where(np.arange(60) % 2, 0.05, 1)
    y = 2.37 * X + 4.61 + errors * NOISE
    options = ["--test-share", "0", "--json"]
    by_error = Model.from_json(fit({"x": X, "y": y, "s": errors}, "--uncertainty", "s", *options).stdout)
    by_weight = Model.from_json(fit({"x": X, "y": y, "w": errors**-2}, "--weights", "w", *options).stdout)

    expected = np.polyval(np.polyfit(X, y, 1, w=1 / errors), [0, 10])
    assert by_error.predict({"x": [0, 10]}) == approx(expected) == by_weight.predict({"x": [0, 10]})


def test_a_rate_over_many_decades_is_fitted_by_its_relative_errors(fit):
    T = np.linspace(280, 600, 40)
    columns = {"T": T, "y": 1e9 * np.exp(-12000 / T) * (1 + 0.02 * NOISE[:40])}
    result = fit(columns, "--evaluations", "4000", "--json")

    assert json.loads(result.stdout)["loss"] == "relative" and "Errors are relative" in result.stderr
    assert Model.from_json(result.stdout).predict({"T": T}) / (1e9 * np.exp(-12000 / T)) == approx(
        1, abs=0.03
    )
    assert re.search(r"^test .* \d\.?\d?%", fit(columns).stdout, re.MULTILINE)


def test_the_manuals_beams_give_the_cantilevers_law_and_its_examples_run(tmp_path, monkeypatch):
    beams, options = DOCS / "examples" / "beams.csv", ["--uncertainty", "deflection_err"]
    (tmp_path / "model.json").write_text(command(beams, "deflection", *options, "--json").stdout)
    (tmp_path / "beams.csv").write_bytes(beams.read_bytes())
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("tables.md", "trust.md", "your-data.md"):
        for example in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
            exec(example, names)

    assert names["high"] - names["low"] == approx([0.3, 1.5], rel=0.2)
    assert names["model"].formula == "c1*load*length^3"
    stiffness = {"aluminium": 70, "brass": 105, "steel": 210}
    assert names["model"].constants["c1"].values == approx(
        {k: 400 / 3 / E for k, E in stiffness.items()}, rel=0.01
    )
