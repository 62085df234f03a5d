import re
from pathlib import Path

import pytest

from evoscope_engine.model import Model

DOCS = Path(__file__).parents[3] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def run(example):
    names = {}
    exec(example, names)
    return names


def test_the_fitting_example_gives_what_it_says():
    (example,) = examples("formulas.md", "python")

    assert run(example)["fitted"].constants == pytest.approx({"c1": 2, "c2": 3})


def test_the_problem_examples_run():
    generated, scheduled = (run(example)["problem"] for example in examples("problems.md", "python"))

    assert generated.inputs == ("x", "z")
    assert [change.generation for change in scheduled.changes] == [50, 100]


def test_the_documented_model_file_loads():
    model = Model.from_json(*examples("formulas.md", "json"))

    assert model.formula == "2*a*b + 0.5"
    assert model.predict({"a": [1], "b": [2]}).tolist() == [4.5]
