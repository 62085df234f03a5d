"""`evoscope verify`."""

from pathlib import Path
from typing import Annotated

import typer

from evoscope.cli.plugin_option import PluginFiles
from evoscope.cli.running import Tables


def verify(
    bundle: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="BUNDLE.zip")],
    table: Tables = None,
    load_plugins: Annotated[
        bool, typer.Option("--load-plugins", help="Run the Python code of the plug-ins in the bundle.")
    ] = False,
    _plugins: PluginFiles = None,
) -> None:
    """Repeat the runs that a bundle reports, in a store of its own, and compare the numbers.

    Exits with 0 if they agree, and otherwise with 1 and the first difference.
    """
    from evoscope.cli.verification import verify_bundle
    from evoscope.publishing.reported import Difference

    try:
        typer.echo(verify_bundle(bundle, table or [], load_plugins))
    except Difference as difference:
        typer.echo(f"The bundle and the rerun differ. {difference}")
        raise typer.Exit(1) from None
