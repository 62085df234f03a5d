"""What import-linter's layers do not cover: kernels stand alone, and starting stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports_in(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def test_kernels_import_only_each_other_since_their_folder_keys_the_cache():
    ours = [name for _, name in imports_in("engine/evoscope_engine/kernels") if name.startswith("evoscope")]
    assert ours
    assert all(name.startswith("evoscope_engine.kernels") for name in ours)


def test_the_command_line_loads_nothing_heavy():
    code = (
        "import sys, evoscope.cli; print(*{'numpy', 'sqlalchemy', 'pydantic', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    ("folder", "forbidden"), [("migrations/versions", ("evoscope",)), ("app", ("pickle",))]
)
def test_stored_data_never_depends_on_todays_classes(folder, forbidden):
    assert [(path.name, name) for path, name in imports_in(folder) if name.startswith(forbidden)] == []
