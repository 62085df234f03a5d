"""`--plugin`, for every command that searches."""

import os
from pathlib import Path
from typing import Annotated

import typer

VARIABLE = "EVOSCOPE_PLUGINS"


def _load(files: list[Path] | None) -> list[Path] | None:
    """Through the environment, so that workers and the pool load the same files."""
    from evoscope_engine import plugins

    paths = [*filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)), *map(str, files or ())]
    os.environ[VARIABLE] = os.pathsep.join(dict.fromkeys(paths))
    for failure in plugins.load():
        typer.echo(f"evoscope: The plug-in {failure.name} did not load: {failure.error}", err=True)
    return files


# Loading is the option's own doing, so a command only declares it.
PluginFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        exists=True,
        dir_okay=False,
        resolve_path=True,
        callback=_load,
        help=f"A Python file of plug-ins, besides those in {VARIABLE}. Repeatable.",
    ),
]
