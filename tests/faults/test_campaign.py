import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import need
from tests.support.postgres import find_binaries


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_one_fault_of_each_kind_changes_no_run(database):
    need(database == "sqlite" or find_binaries(), "PostgreSQL (pg_ctl) is not installed")
    command = [sys.executable, "-m", "tests.faults.campaign", database, "--runs", "8", "--faults", "0"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["wrong"] == []
    assert len(report["faults"]) >= 6
    assert report["requeued_after_lost_worker"] > 0
