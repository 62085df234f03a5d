"""A study's report: its results, its figures, and the two files that hold them."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.base.errors import Conflict, NotFound
from evoscope.charts.export import strict_json
from evoscope.charts.plots import Figure
from evoscope.experiments.listing import jobs_of
from evoscope.publishing.document import render_report
from evoscope.runs.recent import Recent
from evoscope.storage.models import UNFINISHED, Experiment, Job, Json, State
from evoscope.studies.charts import Chart
from evoscope.studies.dynamic.figures import dynamic_charts
from evoscope.studies.dynamic.results import dynamic_results
from evoscope.studies.similarity.figures import similarity_charts
from evoscope.studies.similarity.results import similarity_results

FORMAT_VERSION = 1
STUDIES = {
    "similarity": (similarity_results, similarity_charts),
    "dynamic": (dynamic_results, dynamic_charts),
}
_results = Recent(4)


@dataclass(frozen=True)
class Report:
    name: str
    results: Json
    charts: dict[str, Chart]

    def figure(self, name: str) -> Figure:
        if name not in self.charts:
            raise NotFound(f"This report has no figure {name[:50]!r}.")
        return self.charts[name].draw()

    def results_json(self) -> bytes:
        return strict_json(self.results)

    def html(self) -> bytes:
        figures = {name: self.figure(name) for name in self.charts}
        context = {"name": self.name, "results": self.results, "charts": self.charts, "figures": figures}
        return render_report("studies/document.html", **context).encode()


def require_study(experiment: Experiment) -> str:
    if experiment.study is None:
        raise NotFound(f"Experiment {experiment.id} is not a study, so it has no report.")
    return experiment.study


def report_of(session: Session, experiment: Experiment) -> Report:
    """Report on the jobs that finished, once all have ended. It is computed once for each set of those."""
    study = require_study(experiment)
    states = select(Job.id, Job.state, Job.engine_version).where(jobs_of(experiment)).order_by(Job.id)
    jobs = session.execute(states).all()
    if any(job.state in UNFINISHED for job in jobs):
        raise Conflict("The report comes when the study has ended.")
    finished = [job for job in jobs if job.state == State.FINISHED]
    if not finished:
        raise Conflict("None of the study's jobs finished, so there is nothing to report.")
    results_of, charts_of = STUDIES[study]

    def compute() -> Json:
        results = results_of(session, experiment)
        if left_out := len(jobs) - len(finished):
            results["notes"].insert(0, f"Left out, as cancelled or failed: {left_out} of {len(jobs)} jobs.")
        versions = sorted({job.engine_version for job in finished})
        return {"version": FORMAT_VERSION, "study": study, "engine_versions": versions} | results

    results = _results.get((experiment.id, experiment.created_at, *map(tuple, jobs)), compute)
    return Report(experiment.name, results, charts_of(session, experiment, results))
