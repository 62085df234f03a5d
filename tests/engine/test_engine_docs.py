import re
from pathlib import Path

import pytest

from evoscope_engine import AlpsGP, OffspringSelectionGP, StandardGP

DOCS = Path(__file__).parents[2] / "docs"


def test_the_library_examples_run(capsys):
    examples = re.findall(
        r"```python\n(.*?)```", (DOCS / "library.md").read_text(encoding="utf-8"), re.DOTALL
    )

    exec("\n".join(examples), {"__name__": __name__})

    printed = capsys.readouterr().out
    assert "Reached generation 10." in printed and "nan" not in printed


@pytest.mark.parametrize("algorithm", [StandardGP, OffspringSelectionGP, AlpsGP])
def test_every_setting_is_in_the_manual(algorithm):
    manual = (DOCS / "algorithms.md").read_text(encoding="utf-8")

    assert [name for name in algorithm.model_fields if f"`{name}`" not in manual] == ["kind"]
