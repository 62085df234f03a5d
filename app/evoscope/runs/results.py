"""What a run has found: its model, its front and its stored populations."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from evoscope.base.errors import NotFound
from evoscope.storage import blobs, snapshots
from evoscope.storage.models import Json, Result, Run
from evoscope_engine.measures.population import Population
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem
from evoscope_engine.reported.population import SIGNATURE, ReportedPopulation
from evoscope_engine.search.search import Search


class StoredPopulation(BaseModel):
    """A snapshot with its data, in the form that travels to the pool."""

    generation: int
    checkpoint: bytes
    problem: bytes

    def open(self) -> Population:
        problem = Problem.from_bytes(self.problem)
        if self.checkpoint.startswith(SIGNATURE):
            return ReportedPopulation.from_bytes(self.checkpoint, problem)
        return Population.from_checkpoint(self.checkpoint, problem)


def result_of(search: Search) -> Json:
    model, front = search.model(), [member.to_json() for member in search.front()]
    return {"model": model.to_json() if model else None, "front": front}


def find_model(session: Session, run: Run) -> Model | None:
    result = session.get(Result, run.id)
    return Model.from_json(result.content["model"]) if result and result.content["model"] else None


def best_model(session: Session, run: Run) -> Model:
    model = find_model(session, run)
    if model is None:
        raise NotFound(f"Run {run.id} has no model yet.")
    return model


def reported_best(session: Session, run: Run) -> Json | None:
    """Another engine's best tree so far, which is no model: what its functions compute is not known."""
    result = session.get(Result, run.id)
    return result.content.get("best") if result else None


def front(session: Session, run: Run) -> list[Model]:
    result = session.get(Result, run.id)
    return [Model.from_json(member) for member in result.content["front"]] if result else []


def stored_population(session: Session, run: Run, generation: int | None = None) -> StoredPopulation:
    snapshot = snapshots.load(session, run.id, generation)
    problem = blobs.load(session, run.problem_digest)
    return StoredPopulation(generation=snapshot.generation, checkpoint=snapshot.content, problem=problem)
