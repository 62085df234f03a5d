"""The working copy of a backup. It lies in the data folder, as the temporary one is often held in memory."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from evoscope.base.settings import Settings

_PREFIX = "backup-"
_COPY = "store.sqlite"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's lock works on every platform, and ends with its process."""
    with closing(sqlite3.connect(folder / "lock", timeout=0)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def scratch_file(settings: Settings) -> Iterator[Path]:
    remove_abandoned(settings)
    home = settings.home.expanduser()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=home) as folder, _locked(Path(folder)):
        yield Path(folder) / _COPY


def remove_abandoned(settings: Settings) -> None:
    """A killed process leaves its copy behind, with work that may since have been purged."""
    for copy in settings.home.expanduser().glob(f"{_PREFIX}{'?' * 8}/{_COPY}"):
        with suppress(sqlite3.OperationalError):
            with _locked(copy.parent):
                pass
            shutil.rmtree(copy.parent, ignore_errors=True)
