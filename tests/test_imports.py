"""Dependencies point inward, and starting stays light."""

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


SERVICE = ["evoscope.web", "evoscope.cli", "evoscope.server", "fastapi", "starlette", "typer"]
INNER_PACKAGES = [
    path for path in (ROOT / "app/evoscope").glob("*/") if path.name not in ("web", "cli", "__pycache__")
]


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("engine", ["evoscope", "sqlalchemy", "dbos", "plotly", *SERVICE]),
        ("migrations/versions", ["evoscope", "evoscope_engine"]),
        ("app/evoscope/storage", ["evoscope.jobs", "evoscope.experiments", "evoscope.accounts"]),
        ("app/evoscope/tables", ["evoscope.storage", "sqlalchemy"]),
        *((f"app/evoscope/{path.name}", SERVICE) for path in sorted(INNER_PACKAGES)),
        ("app", ["pickle"]),
        ("engine", ["pickle"]),
    ],
)
def test_no_import_points_outward(folder, forbidden):
    prefixes = tuple(f"{name}." for name in forbidden)
    assert [(path.name, name) for path, name in imports_in(folder) if f"{name}.".startswith(prefixes)] == []


def test_kernels_import_only_each_other_since_their_folder_keys_the_cache():
    ours = [name for _, name in imports_in("engine/evoscope_engine/kernels") if name.startswith("evoscope")]
    assert ours
    assert all(name.startswith("evoscope_engine.kernels") for name in ours)


def test_the_command_line_loads_nothing_heavy():
    code = (
        "import sys, evoscope.cli; print(*{'numpy', 'sqlalchemy', 'pydantic', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
