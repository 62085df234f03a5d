"""A stored configuration as the engine's objects."""

from pydantic import ValidationError
from sqlalchemy.orm import Session

from evoscope.base.errors import Conflict
from evoscope.storage import blobs
from evoscope.storage.models import Configuration, Run
from evoscope_engine.algorithms import BaseAlgorithm, stored_algorithm
from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem


def algorithm_of(configuration: Configuration) -> BaseAlgorithm:
    try:
        return stored_algorithm(configuration.algorithm)
    except (InputError, ValidationError) as error:
        names = [plugin["name"] for plugin in (configuration.profile or {}).get("plugins", [])]
        if not names:
            raise
        raise Conflict(
            f"This needs the plug-in {' and '.join(names)} as it was when the run began."
        ) from error


def problem_of(session: Session, run: Run) -> Problem:
    return Problem.from_bytes(blobs.load(session, run.problem_digest))
