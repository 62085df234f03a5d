import gc
import os
import shutil
from contextlib import closing

import pytest

from evoscope.base.processes import use_one_blas_thread

# Before NumPy is imported.
use_one_blas_thread()
# At the default, a tenth of the tests' time goes on looking through the libraries for garbage.
gc.set_threshold(50_000)

ABOUT_STORAGE = {"test_storage", "test_series", "test_jobs", "test_backup"}


def need(present, reason):
    """Skip for want of a program, except in CI, which installs them all."""
    if not present:
        (pytest.fail if os.environ.get("EVOSCOPE_TEST_NO_SKIPS") else pytest.skip)(reason)


def pytest_collection_modifyitems(items):
    """`make test` leaves out the fault campaigns, and the second database where storage is not the point."""
    for item in items:
        on_postgresql = "postgresql" in item.name.partition("[")[2]
        if item.path.name == "test_campaign.py" or (on_postgresql and item.path.stem not in ABOUT_STORAGE):
            item.add_marker("thorough")


@pytest.fixture(scope="session", autouse=True)
def _never_download(tmp_path_factory):
    os.environ.setdefault("EVOSCOPE_TOWER_SOURCE", str(tmp_path_factory.getbasetemp() / "no-tower.csv"))
    os.environ.setdefault("EVOSCOPE_PMLB_SOURCE", str(tmp_path_factory.getbasetemp() / "no-pmlb"))


@pytest.fixture(scope="session")
def cluster():
    from tests.support.postgres import Cluster, find_binaries

    need(find_binaries(), "PostgreSQL (pg_ctl) is not installed")
    started = Cluster()
    yield started
    started.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """An empty database of each kind; None stands for SQLite in the data folder."""
    return request.getfixturevalue("cluster").new_database() if request.param == "postgresql" else None


@pytest.fixture
def lab(tmp_path, database_url):
    """An empty Evoscope in this process, once on each database."""
    from tests.support.servers import Lab

    with closing(Lab(tmp_path / "home", database_url)) as made:
        yield made


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared_lab(request, tmp_path_factory):
    """As `lab`, but kept for a whole module, whose tests must then not count on being alone."""
    from tests.support.servers import Lab

    url = request.getfixturevalue("cluster").new_database() if request.param == "postgresql" else None
    with closing(Lab(tmp_path_factory.mktemp("lab"), url)) as made:
        yield made


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Real processes, shared by all tests. It is served at a sub-path, so that any stray URL shows."""
    from tests.support.servers import Server

    with closing(Server(tmp_path_factory.mktemp("server"), root_path="/lab/gp")) as started:
        yield started


@pytest.fixture(scope="session")
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    need(program, "Chromium is not on the PATH")
    return program
