"""`evoscope reproduce`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from evoscope.base.errors import SetupError


def reproduce(
    study: Annotated[Literal["similarity", "dynamic"], typer.Argument(help="Which paper's study.")],
    out: Annotated[Path, typer.Option(help="The folder for report.html and results.json.")],
    quick: Annotated[bool, typer.Option("--quick", help="A small version, of about a minute.")] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="The first of its consecutive seeds.")] = 1,
) -> None:
    """Rerun a paper's study and write its report. The same command resumes an interrupted one."""
    from evoscope.accounts import users
    from evoscope.cli.local import LocalStore
    from evoscope.storage.models import Experiment, State
    from evoscope.studies.dynamic.design import DynamicStudy
    from evoscope.studies.report import report_of
    from evoscope.studies.resuming import earlier_study
    from evoscope.studies.similarity.design import SimilarityStudy
    from evoscope.studies.summary import summary_lines

    _require_folder(out)
    asked = (SimilarityStudy if study == "similarity" else DynamicStudy)(quick=quick, seed=seed)
    store = LocalStore.open()
    with store.database.begin() as session:
        if experiment := earlier_study(session, users.owner(session), asked):
            typer.echo(f"Going on from experiment {experiment.id}, which has these settings.", err=True)
        else:
            experiment = asked.launch(session, store.settings, store.visitor)
        experiment_id = experiment.id
        if experiment.notes:
            typer.echo(experiment.notes, err=True)
    try:
        state = store.work_until_ended(experiment_id)
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command to go on.", err=True)
        raise
    with store.database() as session:
        report = report_of(session, session.get_one(Experiment, experiment_id))
        files = {out / "results.json": report.results_json(), out / "report.html": report.html()}
    for path, content in files.items():
        try:
            path.write_bytes(content)
        except OSError as error:
            raise SetupError(f"Cannot write {path}: {error.strerror}. The study is kept.") from None
    typer.echo("\n".join([*summary_lines(report.results), f"Wrote {' and '.join(map(str, files))}."]))
    raise typer.Exit(state != State.FINISHED)


def _require_folder(out: Path) -> None:
    """Before the study, not after it."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot make the folder {out}: {error.strerror}.") from None
    if not os.access(out, os.W_OK):
        raise SetupError(f"Cannot write to the folder {out}.")
