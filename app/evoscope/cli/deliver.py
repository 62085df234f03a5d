"""`evoscope deliver`."""

from pathlib import Path
from typing import Annotated

import typer


def deliver(
    folder: Annotated[
        Path | None, typer.Argument(file_okay=False, exists=True, help="Default: all runs.")
    ] = None,
    attached: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Send what tracked runs of other engines have left waiting on this machine.

    Exits with 1 if something still waits.
    """
    from evoscope.cli.courier import accompany, deliver_once
    from evoscope.client.outbox import Outbox, outboxes_folder

    if attached and folder:
        accompany(Outbox(folder))
        return
    outboxes = [Outbox(each) for each in ([folder] if folder else sorted(outboxes_folder().glob("*/")))]
    delivered = [deliver_once(outbox, typer.echo) for outbox in outboxes if outbox.opening.exists()]
    typer.echo(f"Delivered {sum(delivered)} of {len(delivered)} waiting runs.")
    raise typer.Exit(0 if all(delivered) else 1)
