"""The job that is one base population of the dynamic study."""

from collections.abc import Callable

from pydantic_core import from_json, to_json
from sqlalchemy.orm import Session

from evoscope.storage.database import upsert
from evoscope.storage.models import Checkpoint, Result, StudyPart
from evoscope_engine.adaptation.design import DynamicDesign
from evoscope_engine.adaptation.responses import Adaptation


class BasePopulation:
    def __init__(self, session: Session, part: StudyPart) -> None:
        self.job_id = part.id
        subject = DynamicDesign.model_validate(part.spec["design"]), part.spec["seed"], part.spec["base"]
        checkpoint = session.get(Checkpoint, part.id)
        # Evolving the base population must not hold the caller's transaction open.
        session.commit()
        if checkpoint is None:
            self.adaptation = Adaptation.begin(*subject)
        else:
            self.adaptation = Adaptation.resume(*subject, checkpoint.content)
        self.content = b""

    @property
    def done(self) -> bool:
        return self.adaptation.done

    @property
    def progress(self) -> float:
        return len(self.adaptation.curves) / max(len(self.adaptation.targets), 1)

    def advance(self, interrupted: Callable[[], bool]) -> None:
        if not self.done:
            self.adaptation.step()

    def prepare(self) -> None:
        if self.done:
            self.content = to_json(self.adaptation.outcome(), inf_nan_mode="null")
        else:
            self.content = self.adaptation.checkpoint()

    def save(self, session: Session) -> int:
        if not self.done:
            upsert(session, Checkpoint, job_id=self.job_id, content=self.content)
            return 0
        upsert(session, Result, job_id=self.job_id, content=from_json(self.content))
        return len(self.content)
