"""The kinds of job. A new kind is a `Job` subclass, a `Task` and an entry in `TASKS`."""

from evoscope.queue.runner import Tasks
from evoscope.studies.dynamic.part import BasePopulation
from evoscope.worker.evolution import Evolution

TASKS: Tasks = {"run": Evolution, "study_part": BasePopulation}
