import re
from pathlib import Path

import pytest

from evoscope_engine import ALGORITHMS, plugins

DOCS = Path(__file__).parents[2] / "docs"


def test_the_library_examples_run(capsys):
    examples = re.findall(
        r"```python\n(.*?)```", (DOCS / "library.md").read_text(encoding="utf-8"), re.DOTALL
    )

    exec("\n".join(examples), {"__name__": __name__})

    printed = capsys.readouterr().out
    assert "Reached generation 10." in printed and "nan" not in printed


@pytest.mark.parametrize(
    "kind", [kind for kind in ALGORITHMS if kind != "fit" and not ALGORITHMS.origin(kind)]
)
def test_every_setting_is_in_the_manual(kind):
    manual = (DOCS / "algorithms.md").read_text(encoding="utf-8")

    assert [name for name in ALGORITHMS[kind].model_fields if f"`{name}`" not in manual] == ["kind"]


def test_the_algorithms_examples_run(capsys):
    examples = re.findall(
        r"```python\n(.*?)```", (DOCS / "algorithms.md").read_text(encoding="utf-8"), re.DOTALL
    )
    try:
        exec(
            "\n".join(examples) + "list(evolve(Problem.builtin('poly10'), algorithm.changed(generations=2)))",
            {"__name__": __name__},
        )
    finally:
        plugins.unload(__name__)
    assert capsys.readouterr().out.splitlines()[-1].startswith("20 ")
