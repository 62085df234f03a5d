"""Public data and reference results that cannot be kept in this repository."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("EVOSCOPE_TEST_DATA", Path(__file__).parents[2] / "shared"))


def shared_file(name):
    """Return the path of an outside file, or skip the test when it is absent."""
    path = FOLDER / name
    if not path.exists():
        # Where the folder is there, a missing file is a mistake, and CI must not hide it.
        expected = FOLDER.exists() and os.environ.get("EVOSCOPE_TEST_NO_SKIPS")
        (pytest.fail if expected else pytest.skip)(f"{name} is not in {FOLDER}; set EVOSCOPE_TEST_DATA")
    return path
