"""The job that is a GP run."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from evoscope.runs.ancestry import keep_story, story_of
from evoscope.runs.configurations import algorithm_of, problem_of
from evoscope.runs.recording import record_generations
from evoscope.runs.results import result_of
from evoscope.storage import series
from evoscope.storage.models import Checkpoint, Json, Run
from evoscope_engine.assessment.recovery import has_right_form
from evoscope_engine.measures.record import Record
from evoscope_engine.search.search import Search


class Evolution:
    def __init__(self, session: Session, run: Run) -> None:
        self.run_id = run.id
        problem, algorithm = problem_of(session, run), algorithm_of(run.configuration)
        checkpoint = session.get(Checkpoint, run.id)
        # Starting a search can take long, and must not hold the caller's transaction open.
        session.commit()
        if checkpoint is None:
            self.search = Search(problem, algorithm, run.seed, trace=True)
        else:
            self.search = Search.resume(problem, algorithm, checkpoint.content)
        self.records: list[Record] = []
        self.snapshots: dict[int, bytes] = {}
        self.result: Json = {}
        self.recovered: bool | None = None
        self.story: bytes | None = None
        self.checkpoint = b""

    @property
    def done(self) -> bool:
        return self.search.stop_reason is not None

    @property
    def progress(self) -> float:
        return self.search.progress

    def advance(self, interrupted: Callable[[], bool]) -> None:
        if record := self.search.step(interrupted):
            self.records.append(record)
            if self.search.snapshot_due:
                self.snapshots[record.generation] = self.search.checkpoint()

    def prepare(self) -> None:
        if self.records:
            self.checkpoint = self.snapshots.get(self.search.generation) or self.search.checkpoint()
            self.result = result_of(self.search)
        if self.done:
            self.recovered, self.story = _recovered(self.search), story_of(self.search)

    def save(self, session: Session) -> int:
        kept = 0
        if self.records:
            kept = record_generations(
                session, self.run_id, self.records, self.snapshots, self.checkpoint, self.result
            )
            self.records, self.snapshots = [], {}
        if self.done:
            run = session.get_one(Run, self.run_id, populate_existing=True)
            run.stop_reason = self.search.stop_reason
            if self.recovered is not None:
                run.latest = (run.latest or {}) | {"recovered": float(self.recovered)}
            session.flush()
            kept += keep_story(session, self.run_id, self.search.generation, self.story)
            kept += series.compact(session, self.run_id)
        return kept


def _recovered(search: Search) -> bool | None:
    """Whether the model has the form of the problem's true formula, if it has one."""
    problem = search.problem
    if problem.truth is None:
        return None
    model, ranges = search.model(), {name: problem.range_of(name) for name in problem.inputs}
    return model is not None and has_right_form(model.tree, problem.truth, ranges)
