"""`evoscope backup`, `restore` and `health`."""

import signal
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from evoscope.base.errors import SetupError
from evoscope.base.wording import counted


@contextmanager
def _explained(doing: str) -> Iterator[None]:
    from sqlalchemy.exc import DBAPIError

    from evoscope.storage.database import outage_reason

    # Leaving by an exception removes the working copy and the unfinished file.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _frame: sys.exit(128 + number))
    try:
        yield
    except OSError as error:
        raise SetupError(f"Cannot {doing}: {error.strerror} ({error.filename or 'while writing'}).") from None
    except DBAPIError as error:
        raise SetupError(f"Cannot {doing}: {outage_reason(error)}") from None


def _contents(rows: Mapping[str, int]) -> str:
    experiments, jobs = counted(rows["experiments"], "experiment"), counted(rows["jobs"], "run")
    return f"{experiments} with {jobs}, and {counted(rows['datasets'], 'data set')}"


def backup(file: Annotated[Path, typer.Argument(help="A new file, or - for standard output.")]) -> None:
    """Write the whole store to one file. Runs may go on meanwhile."""
    from evoscope.base.settings import load_settings
    from evoscope.operations.backup import save, write

    settings = load_settings()
    with _explained("back up"):
        manifest = write(settings, sys.stdout.buffer) if str(file) == "-" else save(settings, file)
    typer.echo(f"Backed up {_contents(manifest.rows)}.", err=True)


def restore(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A backup, or - for standard input.")],
    account: Annotated[
        str | None,
        typer.Option("--as", metavar="NAME", help="Add its work to a store in use, as this account's."),
    ] = None,
) -> None:
    """Restore a backup into an empty store, or add its work to one in use."""
    from evoscope.accounts import users
    from evoscope.base.settings import load_settings
    from evoscope.operations import restore as restoring
    from evoscope.operations.backup import opened
    from evoscope.operations.installation import open_store

    settings = load_settings()
    with _explained("restore"), opened(settings, file) as unpacked, open_store(settings).begin() as session:
        if account is None:
            restoring.restore(session, unpacked)
            report = f"Restored {_contents(unpacked.manifest.rows)}."
        else:
            merge = restoring.Merge(session, users.named(session, account))
            merge.run(unpacked)
            report = f"Added {_contents(merge.added)}, as the private work of {merge.owner.name}."
            if merge.skipped:
                report += f" Left as they are: {counted(merge.skipped, 'item')} that the account already has."
    typer.echo(f"{report} Unfinished runs go on from their checkpoints.")


def health() -> None:
    """Succeed only if a worker of this machine is alive in the database."""
    from evoscope.base.settings import load_settings
    from evoscope.queue import presence
    from evoscope.storage.database import connect

    with _explained("reach the database"), connect(load_settings())() as session:
        own = [worker for worker in presence.alive(session) if worker.host == socket.gethostname()]
    if not own:
        raise SetupError("No worker of this machine is alive.")
    typer.echo(f"{counted(len(own), 'worker')} alive.")
