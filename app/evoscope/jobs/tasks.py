"""The kinds of job. A new kind is a `Job` subclass, a `Task` and an entry in `TASKS`."""

from collections.abc import Callable
from typing import Any, Protocol

from sqlalchemy.orm import Session

from evoscope.jobs.evolution import Evolution
from evoscope.studies.dynamic.part import BasePopulation


class Task(Protocol):
    """A job in a worker's memory. Loading it after any `save` must lead to the same end."""

    @property
    def done(self) -> bool: ...

    @property
    def progress(self) -> float: ...

    def advance(self, interrupted: Callable[[], bool]) -> None:
        """Do a short step, or give it up unchanged when `interrupted()`."""

    def prepare(self) -> None:
        """Compute what `save` will write, so that the database is locked only for the writing."""

    def save(self, session: Session) -> int:
        """Write the checkpoint and whatever is new, behind the fence. Return the bytes kept for good."""


TASKS: dict[str, Callable[[Session, Any], Task]] = {"run": Evolution, "study_part": BasePopulation}
