"""The files that publish an experiment, singly or in one zip archive."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from sqlalchemy.orm import Session

from evoscope.analysis.comparison import groups as grouping
from evoscope.analysis.comparison.charts import MAX_DRAWN, Chart, curve_charts, draw
from evoscope.analysis.comparison.sections import Section, section_of
from evoscope.analysis.comparison.view import View
from evoscope.base.errors import NotFound
from evoscope.base.settings import Settings
from evoscope.charts.plots import Figure
from evoscope.experiments.views import experiment_view
from evoscope.publishing import tidy
from evoscope.publishing.document import render_report
from evoscope.publishing.latex import latex_tables
from evoscope.publishing.methods import methods_paragraph
from evoscope.publishing.rerun import Rerun, experiment_toml, platforms, rerun_of
from evoscope.storage.database import connect, engine_of
from evoscope.storage.models import Experiment

FileName = Literal[
    "report.html", "table.tex", "methods.txt", "runs.csv", "series.csv", "summary.csv", "tests.csv",
    "experiment.toml", "README.txt",
]  # fmt: skip

FILES: dict[FileName, str] = {
    "report.html": "Charts, tables and methods in one page that works offline.",
    "table.tex": "The results as a LaTeX table for each problem.",
    "methods.txt": "A methods paragraph, written from the runs' settings.",
    "runs.csv": "A row for each run: its outcome, last measures, formula and every setting.",
    "series.csv": "A row for each run and generation, a column for each measure.",
    "summary.csv": "A row for each configuration: its distribution and success rate.",
    "tests.csv": "A row for each pair of configurations: p, corrected p and A12.",
    "experiment.toml": "The experiment's settings, for the launch form or the command line.",
    "README.txt": "This list, and how to run the experiment again.",
}
# A report's curves carry all their points. It draws problems in turn for as long as these limits allow.
REPORT_PROBLEMS = 12
REPORT_POINTS = 400_000


@dataclass(frozen=True)
class Order:
    """What to publish, in the form that travels to the pool."""

    experiment_id: int
    problem: int | None
    configurations: Sequence[int]
    view: View
    # No axis was asked for, so each problem gets the one that suits it.
    natural_axis: bool


class Publication:
    def __init__(self, session: Session, order: Order) -> None:
        self.session = session
        self.order = order
        self.experiment = session.get_one(Experiment, order.experiment_id)
        self.groups = grouping.experiment_groups(
            session, self.experiment, order.problem, order.configurations
        )
        if not any(run.latest for group in self.groups for run in group.runs):
            raise NotFound("There is nothing to publish before a run has started.")
        grouping.require_room(self.groups)

    @cached_property
    def sections(self) -> list[Section]:
        problems = grouping.by_problem(self.groups)
        return [section_of(self.session, grouping.on_their_own(own), self.order.view) for own in problems]

    @cached_property
    def rerun(self) -> Rerun:
        return rerun_of(self.session, self.experiment)

    @cached_property
    def methods(self) -> str:
        return methods_paragraph(self.sections, platforms(self.session, self.experiment)[0])

    @property
    def latex(self) -> str:
        return latex_tables(self.sections)

    @property
    def files(self) -> dict[FileName, str]:
        files = {name: words for name, words in FILES.items() if self.rerun.toml or name != "experiment.toml"}
        if (step := tidy.series_step(self.groups)) > 1:
            files["series.csv"] += f" To bound its size, it has one generation in {step}, and the last."
        return files

    def file(self, name: FileName) -> bytes:
        match name:
            case "report.html":
                state = experiment_view(self.session, self.experiment)
                return render_report(
                    "reports/experiment.html", publication=self, experiment=state, max_drawn=MAX_DRAWN
                ).encode()
            case "table.tex":
                return self.latex.encode()
            case "methods.txt":
                return f"{self.methods}\n".encode()
            case "runs.csv":
                return tidy.runs_csv(self.session, self.sections)
            case "series.csv":
                return tidy.series_csv(self.session, self.groups)
            case "summary.csv":
                return tidy.summary_csv(self.sections)
            case "tests.csv":
                return tidy.tests_csv(self.sections)
            case "experiment.toml":
                return experiment_toml(self.experiment).encode()
            case "README.txt":
                return self._readme().encode()

    def archive(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in self.files:
                archive.writestr(name, self.file(name))
        return content.getvalue()

    def illustrated(self) -> Iterator[tuple[Section, list[tuple[Chart, Figure]], list[tuple[Chart, Figure]]]]:
        """Each section with its curves and its other charts, as far as the report has room."""
        room = REPORT_POINTS
        for place, section in enumerate(self.sections):
            groups, view = section.groups, self.order.view
            view = replace(view, x=grouping.natural_axis(groups)) if self.order.natural_axis else view
            lines = [3 + len(g.runs) * (view.show in ("runs", "both")) for g in groups[:MAX_DRAWN]]
            points = sum(count * grouping.longest(group) for count, group in zip(lines, groups, strict=False))
            curves = curve_charts(groups, view) if points <= room and place < REPORT_PROBLEMS else []
            room -= points if curves else 0
            others = section.charts if place < REPORT_PROBLEMS else []
            yield section, self._drawn(section, curves), self._drawn(section, others)

    def _drawn(self, section: Section, charts: Sequence[Chart]) -> list[tuple[Chart, Figure]]:
        return [(c, draw(self.session, section.groups, c.name, c.view, **c.options)) for c in charts]

    def _readme(self) -> str:
        lines = [self.experiment.name, "", *(f"{name:<17}{words}" for name, words in self.files.items())]
        lines += ["", "To run the whole experiment again:", ""]
        lines += [f"    {self.rerun.command}", ""] if self.rerun.command else []
        return "\n".join([*lines, *(f"- {need}" for need in self.rerun.needs), ""])


def publish(settings: Settings, order: Order, name: FileName | None = None) -> bytes:
    """One file, or the archive of all. It is meant for the pool, and so makes a connection of its own."""
    database = connect(settings)
    try:
        with database() as session:
            publication = Publication(session, order)
            return publication.archive() if name is None else publication.file(name)
    finally:
        engine_of(database).dispose()
