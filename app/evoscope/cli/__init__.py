"""The `evoscope` command. Commands import what they need when they run, so that --help is instant."""

import sys
from typing import Annotated

import typer

from evoscope import __version__
from evoscope.base.errors import Refusal, SetupError
from evoscope.base.processes import use_one_blas_thread
from evoscope.cli import deliver, fit, operating, plugins, reproduce, running, serving, users, verifying

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(serving.serve)
app.command()(serving.worker)
app.command()(fit.fit)
app.command()(running.run)
app.command()(verifying.verify)
app.command()(deliver.deliver)
app.command()(operating.backup)
app.command()(operating.restore)
app.command()(operating.health)
app.add_typer(users.app, name="users")
app.add_typer(plugins.app, name="plugins")
app.command()(reproduce.reproduce)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"evoscope {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Genetic programming for symbolic regression, with a live view inside the population."""


def main() -> None:
    from evoscope_engine.errors import InputError

    use_one_blas_thread()
    try:
        app(prog_name="evoscope")
    except (SetupError, Refusal, InputError) as error:
        sys.exit(f"evoscope: {error}")
