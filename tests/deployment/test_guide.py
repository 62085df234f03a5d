import re
from pathlib import Path

from evoscope.base.settings import Settings

ROOT = Path(__file__).parents[2]


def test_the_guide_lists_exactly_the_settings_that_exist_with_their_defaults():
    guide = (ROOT / "docs/administration.md").read_text()
    documented = dict(re.findall(r"^\| `EVOSCOPE_(\w+)` \| (.*?) \|", guide, re.M))
    source = "".join(
        path.read_text() for folder in ("app", "engine") for path in (ROOT / folder).rglob("*.py")
    )
    fields = {name.upper(): field.default for name, field in Settings.model_fields.items()}
    assert documented.keys() == fields.keys() | set(re.findall(r"EVOSCOPE_([A-Z_]+)", source))
    for name, default in fields.items():
        if isinstance(default, str | int | float):
            assert documented[name] == f"`{default}`"
