"""Launching the similarity study, which is an ordinary experiment of runs."""

from typing import Any

from pydantic import Field
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.schema import Body
from evoscope.base.settings import Settings
from evoscope.experiments.launch import launch
from evoscope.experiments.spec import ExperimentSpec
from evoscope.storage.models import Experiment
from evoscope_engine.errors import InputError

PROBLEMS = {"poly10": "Poly-10", "tower": "Tower"}
ALGORITHMS = {"sgp": "Standard GP", "osgp": "Offspring selection", "alps": "ALPS"}
RUNS, QUICK_RUNS = 10, 3
QUICK_GENERATIONS = {"sgp": 200, "osgp": 30, "alps": 200}


class SimilarityStudy(Body):
    quick: bool = Field(False, description="Three seeds and 200 generations, not ten and 1,000.")
    seed: int = Field(1, ge=0, le=2**32 - RUNS, description="The first of the consecutive seeds.")

    def asked_for(self, experiment: Experiment) -> bool:
        choices = self._spec(*PROBLEMS), self._spec("poly10")
        return experiment.study == "similarity" and experiment.spec in choices

    def launch(self, session: Session, settings: Settings, visitor: access.Visitor) -> Experiment:
        try:
            experiment = launch(session, settings, visitor, ExperimentSpec(**self._spec(*PROBLEMS)))
        except InputError as error:
            if error.field != "problems.1.builtin":
                raise
            experiment = launch(session, settings, visitor, ExperimentSpec(**self._spec("poly10")))
            experiment.notes = f"Tower is left out, so this study covers Poly-10 only. {error}"
        experiment.study = "similarity"
        return experiment

    def _spec(self, *problems: str) -> dict[str, Any]:
        return {
            "name": "Similarity study (quick)" if self.quick else "Similarity study",
            "problems": [{"builtin": problem} for problem in problems],
            "algorithms": [
                {"kind": kind, "generations": QUICK_GENERATIONS[kind]} if self.quick else {"kind": kind}
                for kind in ALGORITHMS
            ],
            "seeds": list(range(self.seed, self.seed + (QUICK_RUNS if self.quick else RUNS))),
        }


def lacks_tower(experiment: Experiment) -> bool:
    return experiment.study == "similarity" and {"builtin": "tower"} not in experiment.spec["problems"]
