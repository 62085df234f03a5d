"""`evoscope plugins`: trying plug-ins before a run depends on them."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, help="List and check plug-ins.")


@app.command("list")
def list_plugins() -> None:
    """Show the plug-ins of installed packages and of EVOSCOPE_PLUGINS, and any that fail to load."""
    from evoscope_engine import plugins

    failures = plugins.load()
    for plugin, provides in plugins.loaded():
        typer.echo(f"{plugin.name} ({plugin.hash[:12]})")
        for noun, names in provides.items():
            typer.echo(f"  {noun}: {', '.join(names)}")
    for failure in failures:
        typer.echo(f"{failure.name} ({failure.location}) did not load. {failure.error}")
    if not failures and not plugins.loaded():
        typer.echo("There are no plug-ins.")


@app.command()
def check(
    files: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, dir_okay=False, help="Default: all that `evoscope plugins list` shows."),
    ] = None,
) -> None:
    """Run the contract tests that built-in components pass. Exit with 1 if any fails."""
    from evoscope_engine import plugins
    from evoscope_engine.plugins import contract

    wanted = {file.resolve().stem for file in files or ()}
    failures = [failure for failure in plugins.load(files or ()) if failure.name in wanted or not wanted]
    for failure in failures:
        typer.echo(f"FAILED  {failure.name} did not load.\n{textwrap.indent(failure.error, ' ' * 8)}")
    entries = [
        (noun, name)
        for plugin, provides in plugins.loaded()
        if plugin.name in wanted or not wanted
        for noun, names in provides.items()
        for name in names
    ]
    failed = len(failures)
    for noun, name in entries:
        verdicts = list(contract.check(noun, name))
        faults = [f"{rule}: {fault}" for rule, fault in verdicts if fault]
        failed += bool(faults)
        if faults:
            typer.echo(f"FAILED  {noun} {name}\n" + textwrap.indent("\n".join(faults), " " * 8))
        else:
            typer.echo(f"passed  {noun} {name}: {'; '.join(verdict.rule for verdict in verdicts)}")
    typer.echo(f"{len(entries) + len(failures) - failed} passed, {failed} failed.")
    raise typer.Exit(int(failed > 0 or not entries))
