"""A stored configuration as the engine's objects."""

from sqlalchemy.orm import Session

from evoscope.storage import blobs
from evoscope.storage.models import Configuration
from evoscope_engine.algorithms import ALGORITHMS, Algorithm
from evoscope_engine.problems.problem import Problem


def algorithm_of(configuration: Configuration) -> Algorithm:
    return ALGORITHMS[configuration.algorithm["kind"]].model_validate(configuration.algorithm)


def problem_of(session: Session, configuration: Configuration) -> Problem:
    return Problem.from_bytes(blobs.load(session, configuration.problem_digest))
