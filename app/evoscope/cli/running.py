"""`evoscope run`."""

from pathlib import Path
from typing import Annotated

import typer

from evoscope.cli.plugin_option import PluginFiles

Tables = Annotated[
    list[str] | None,
    typer.Option(metavar="ID=PATH", help="Upload this table and use it where the file says dataset = ID."),
]


def run(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="EXPERIMENT.toml")],
    table: Tables = None,
    bundle: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Save the report, CSV and methods as this zip file.")
    ] = None,
    view: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="A bundle's view.toml: the measure and budget to report."
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the experiment and its statistics as JSON.")
    ] = False,
    _plugins: PluginFiles = None,
) -> None:
    """Run an experiment: on EVOSCOPE_URL if that is set, else here, into the dashboard's store.

    Exits with 0 if every run finished, 1 if not or if the file was refused, and 130 on Ctrl-C.
    """
    from evoscope.cli.experiment_file import run_file

    raise typer.Exit(run_file(file, table or [], bundle, view, as_json))
