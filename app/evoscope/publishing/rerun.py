"""The file and the command that run an experiment again, and what else that takes."""

import shlex
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope import __version__
from evoscope.base.errors import NotFound
from evoscope.experiments.files import to_toml
from evoscope.experiments.listing import jobs_of
from evoscope.storage.models import Experiment, Run


@dataclass(frozen=True)
class Rerun:
    """`toml` is None where no experiment file describes the work."""

    toml: str | None
    command: str | None
    needs: list[str]


def experiment_toml(experiment: Experiment) -> str:
    if "problems" not in experiment.spec:
        raise NotFound(f"Experiment {experiment.id} was not launched from settings that a file can hold.")
    current = {"name": experiment.name, "notes": experiment.notes, "tags": experiment.tags}
    remark = f"# Settings that are not named here have the defaults of Evoscope {__version__}.\n"
    return remark + to_toml(experiment.spec | current)


def platforms(session: Session, experiment: Experiment) -> tuple[list[str], list[str]]:
    """The engine versions and the processors that its runs were made with."""
    recorded = [
        each for own in session.scalars(select(Run.attempts).where(jobs_of(experiment))) for each in own
    ]
    return sorted({each["engine_version"] for each in recorded}), sorted(
        {each["processor"] for each in recorded}
    )


def rerun_of(session: Session, experiment: Experiment) -> Rerun:
    if "problems" not in experiment.spec:
        if experiment.study:
            command = f"evoscope reproduce {shlex.quote(experiment.study)} --out study"
            return Rerun(None, command, ["The study's settings, where they were changed from its defaults."])
        return Rerun(
            None, None, ["This is a fork: run its parent again, and fork that at the same generation."]
        )

    problems = [configuration.problem for configuration in experiment.configurations]
    tables = {problem["dataset"]: problem["name"] for problem in problems if "dataset" in problem}
    command = "evoscope run experiment.toml" + "".join(f" --table {key}=PATH" for key in tables)
    needs = [
        f"The table “{name}”, which is not in the bundle. The file calls it data set {key}, a number that"
        f" means this table on this server alone. Put its path in place of PATH in --table {key}=PATH."
        for key, name in tables.items()
    ]
    if tables:
        needs.append(
            "A table that needed corrections when it was imported needs them again: upload it in the"
            " dashboard and put its new number in the file. The data hashes in runs.csv show whether the rows"
            " are the same."
        )
    if any(problem.get("builtin") == "tower" for problem in problems):
        needs.append("The Tower data, which is downloaded on first use or read from EVOSCOPE_TOWER_SOURCE.")
    versions, processors = platforms(session, experiment)
    if versions:
        needs.append(
            f"For the very same numbers, engine version {' or '.join(versions)} and the same kind of"
            f" processor ({'; '.join(processors)}). Elsewhere single runs can differ. CPU times always do."
        )
    if any(configuration.algorithm["max_seconds"] for configuration in experiment.configurations):
        needs.append("Runs that stop on a time limit never repeat exactly; a limit on evaluations does.")
    return Rerun(experiment_toml(experiment), command, needs)
