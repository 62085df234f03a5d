"""`evoscope serve` and `evoscope worker`."""

import signal
import threading
from typing import Annotated

import typer

from evoscope.base.processes import usable_cores
from evoscope.cli.plugin_option import PluginFiles

MAX_PROCESSES = 1024


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    workers: Annotated[
        int | None, typer.Option(min=0, max=MAX_PROCESSES, help="Worker processes. [default: one per core]")
    ] = None,
    root_path: Annotated[str, typer.Option(help="The sub-path at which a proxy serves it.")] = "",
    browser: Annotated[bool, typer.Option(help="Open the sign-in link.")] = True,
    _plugins: PluginFiles = None,
) -> None:
    """Serve the dashboard and the REST API, with workers."""
    from evoscope.base.settings import load_settings
    from evoscope.web.server import run_server

    run_server(
        load_settings(), host, port, usable_cores() if workers is None else workers, root_path, browser
    )


def worker(
    processes: Annotated[
        int | None, typer.Option(min=1, max=MAX_PROCESSES, help="[default: one per core]")
    ] = None,
    _plugins: PluginFiles = None,
) -> None:
    """Run workers alone, on any machine that reaches the database."""
    from evoscope.base.logs import announce, configure_logging
    from evoscope.base.settings import load_settings
    from evoscope.base.wording import counted
    from evoscope.operations.installation import open_store
    from evoscope.storage.database import database_url, describe
    from evoscope.worker.supervisor import supervised_workers

    settings = load_settings()
    configure_logging(settings)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    processes = processes or usable_cores()
    with supervised_workers(settings, open_store(settings), processes):
        announce(
            settings,
            f"Started {counted(processes, 'worker')} for {describe(database_url(settings))}."
            " Ctrl-C stops them; their runs go on elsewhere.",
        )
        while not stopping.wait(1):
            pass
