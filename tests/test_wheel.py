"""The wheel works outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from evoscope.base.resources import resource_folder

ROOT = Path(__file__).parents[1]
SCRIPT = """
import sys, evoscope, evoscope_engine
from starlette.testclient import TestClient
from evoscope.operations.installation import open_store
from evoscope.base.settings import Settings
from evoscope.web.application import create_app

settings = Settings(home="home")
client = TestClient(create_app(settings, open_store(settings)))
print(evoscope.__file__, evoscope_engine.__file__, sep="\\n")
print(*(client.get(path).status_code for path in ("/sign-in", "/static/js/site.js", "/plotly/plotly.min.js")))
"""


def test_a_checkout_finds_its_folders_at_the_top():
    assert [resource_folder(name) for name in ("frontend", "migrations")] == [
        ROOT / "frontend",
        ROOT / "migrations",
    ]


@pytest.mark.thorough
def test_an_unpacked_wheel_migrates_and_serves_pages(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    env = {name: value for name, value in os.environ.items() if not name.startswith("EVOSCOPE_")}
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env | {"PYTHONPATH": str(site)}, text=True
    )

    *modules, statuses = output.splitlines()
    assert [Path(module).parents[1] for module in modules] == [site, site]
    assert statuses == "200 200 200"
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {
        "evoscope",
        "evoscope_engine",
    }
