"""The files that publish an experiment, singly or in one zip archive."""

import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from sqlalchemy.orm import Session

from evoscope.analysis.comparison import groups as grouping
from evoscope.analysis.comparison.across import Ranks, ranks_over
from evoscope.analysis.comparison.charts import MAX_DRAWN, Chart, curve_charts, draw
from evoscope.analysis.comparison.measures import measure_of, natural_axis
from evoscope.analysis.comparison.rank_figures import shown_figures
from evoscope.analysis.comparison.sections import Section, section_of
from evoscope.base.errors import NotFound
from evoscope.base.settings import Settings
from evoscope.charts.plots import Figure
from evoscope.experiments.views import experiment_view
from evoscope.publishing import tidy
from evoscope.publishing.document import render_report
from evoscope.publishing.latex import latex_tables, rank_tables
from evoscope.publishing.methods import methods_text
from evoscope.publishing.order import Order, SavedView
from evoscope.publishing.rerun import Rerun, experiment_toml, plugin_hashes, rerun_of
from evoscope.storage.database import one_moment
from evoscope.storage.models import Experiment, PluginSource

FileName = Literal[
    "report.html", "table.tex", "ranks.tex", "methods.txt", "runs.csv", "series.csv", "summary.csv",
    "tests.csv", "tests-on-test-rows.csv", "ranks.csv", "medians.csv", "wins.csv", "experiment.toml",
    "view.toml", "README.txt",
]  # fmt: skip

FILES: dict[FileName, str] = {
    "report.html": "Charts, tables and methods in one page that works offline.",
    "table.tex": "The results as a LaTeX table for each problem.",
    "ranks.tex": "The mean ranks, and the medians on every problem, as LaTeX tables.",
    "methods.txt": "A methods section, written from the runs' settings.",
    "runs.csv": "A row for each run: its outcome, last measures, formula and every setting.",
    "series.csv": "A row for each run and generation, a column for each measure.",
    "summary.csv": "A row for each configuration: its distribution, success and recovery rates.",
    "tests.csv": "A row for each pair of configurations: p, corrected p and A12.",
    "tests-on-test-rows.csv": "The same tests of R² on the test rows.",
    "ranks.csv": "A row for each algorithm: its mean rank across problems, and Friedman's test.",
    "medians.csv": "A row for each problem and algorithm: its median and rank.",
    "wins.csv": "A row for each pair of algorithms: wins, ties and losses across problems.",
    "experiment.toml": "The experiment with every setting, for the launch form or the command line.",
    "view.toml": "The measure, budget, target, problem and configurations that were published.",
    "README.txt": "This list, and how to check the numbers or run the experiment again.",
}
_ACROSS_PROBLEMS = ("ranks.tex", "ranks.csv", "medians.csv", "wins.csv")
# A report's curves carry all their points. It draws problems in turn for as long as these limits allow.
REPORT_PROBLEMS = 12
REPORT_POINTS = 400_000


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
        measure_of(self.groups, order.view.metric)

    @cached_property
    def sections(self) -> list[Section]:
        problems = grouping.by_problem(self.groups)
        return [section_of(self.session, grouping.on_their_own(own), self.order.view) for own in problems]

    @cached_property
    def rankings(self) -> list[Ranks]:
        """Across problems: by the chosen measure and, beside quality on the training rows, by test R²."""
        if len(self.sections) < 2:
            return []
        judged = [section.judged for section in self.sections]
        beside = ["test_r2"] * any(section.summary.test_rows for section in self.sections)
        return [
            ranks_over(judged, m, measure_of(self.groups, m).title) for m in [self.order.view.metric, *beside]
        ]

    @cached_property
    def rerun(self) -> Rerun:
        return rerun_of(self.experiment, self.groups, self.order)

    @cached_property
    def methods(self) -> str:
        return methods_text(self.sections, self.rankings, self.order.view)

    @property
    def latex(self) -> str:
        """What a paper shows first."""
        return rank_tables(self.rankings) if self.rankings else latex_tables(self.sections)

    @cached_property
    def plugins(self) -> dict[str, bytes]:
        sources = {
            name: self.session.get(PluginSource, key) for name, key in plugin_hashes(self.groups).items()
        }
        return {name: stored.source for name, stored in sources.items() if stored}

    @cached_property
    def files(self) -> dict[FileName, str]:
        absent = [*_ACROSS_PROBLEMS] * (len(self.sections) < 2)
        absent += ["experiment.toml", "view.toml"] * (not self.rerun.toml)
        absent += ["tests-on-test-rows.csv"] * (
            not any(section.summary.test_rows for section in self.sections)
        )
        files = {name: words for name, words in FILES.items() if name not in absent}
        if (step := tidy.series_step(self.groups)) > 1:
            files["series.csv"] += f" To bound its size, it has one generation in {step}, and the last."
        return files

    def file(self, name: FileName) -> bytes:
        if name in _ACROSS_PROBLEMS and not self.rankings:
            raise NotFound(f"There is no {name} for a single problem.")
        ids = [each.id for each in self.experiment.configurations]
        makers: dict[FileName, Callable[[], str | bytes]] = {
            "report.html": self._report,
            "table.tex": lambda: latex_tables(self.sections),
            "ranks.tex": lambda: rank_tables(self.rankings),
            "methods.txt": lambda: f"{self.methods}\n",
            "runs.csv": lambda: tidy.runs_csv(self.session, self.sections, ids),
            "series.csv": lambda: tidy.series_csv(self.session, self.sections),
            "summary.csv": lambda: tidy.summary_csv(self.sections),
            "tests.csv": lambda: tidy.tests_csv(self.sections),
            "tests-on-test-rows.csv": lambda: tidy.tests_csv(self.sections, on_test_rows=True),
            "ranks.csv": lambda: tidy.ranks_csv(self.rankings),
            "medians.csv": lambda: tidy.medians_csv(self.rankings),
            "wins.csv": lambda: tidy.wins_csv(self.rankings),
            "experiment.toml": lambda: experiment_toml(self.experiment),
            "view.toml": lambda: SavedView.of(self.order, self.experiment.configurations).to_toml(),
            "README.txt": self._readme,
        }
        content = makers[name]()
        return content.encode() if isinstance(content, str) else content

    def archive(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in self.files:
                archive.writestr(name, self.file(name))
            for path, source in self.plugins.items():
                archive.writestr(path, source)
        return content.getvalue()

    def illustrated(self) -> Iterator[tuple[Section, list[tuple[Chart, Figure]], list[tuple[Chart, Figure]]]]:
        """Each section with its curves and its other charts, as far as the report has room."""
        room = REPORT_POINTS
        for place, section in enumerate(self.sections):
            groups, view = section.groups, self.order.view
            view = replace(view, x=natural_axis(groups)) if self.order.natural_axis else view
            lines = [3 + len(g.runs) * (view.show in ("runs", "both")) for g in groups[:MAX_DRAWN]]
            points = sum(count * grouping.longest(group) for count, group in zip(lines, groups, strict=False))
            curves = curve_charts(groups, view) if points <= room and place < REPORT_PROBLEMS else []
            room -= points if curves else 0
            others = section.charts if place < REPORT_PROBLEMS else []
            yield section, self._drawn(section, curves), self._drawn(section, others)

    def _drawn(self, section: Section, charts: Sequence[Chart]) -> list[tuple[Chart, Figure]]:
        return [(c, draw(self.session, section.groups, c.name, c.view, **c.options)) for c in charts]

    def _report(self) -> str:
        return render_report(
            "reports/experiment.html",
            publication=self,
            experiment=experiment_view(self.session, self.experiment),
            rankings=[(ranks, shown_figures(ranks)) for ranks in self.rankings],
            places={g.configuration.id: place for place, s in enumerate(self.sections, 1) for g in s.groups},
            max_drawn=MAX_DRAWN,
        )

    def _readme(self) -> str:
        listed = [
            *self.files.items(),
            *((name, "The source of a plug-in that was used.") for name in self.plugins),
        ]
        lines = [self.experiment.name, "", *(f"{name:<23} {words}" for name, words in listed), ""]
        rerun = self.rerun
        if rerun.check:
            lines += [
                "To repeat exactly the runs reported here, each as far as it came, and compare the numbers:",
                "",
                f"    {rerun.check}",
                "",
            ]
        if rerun.command:
            lines += ["To run the whole experiment anew, and publish the same view of it:", ""]
            lines += [f"    {rerun.command}", "", *(f"- {each}" for each in rerun.differences), ""]
        return "\n".join([*lines, "What that takes:", "", *(f"- {need}" for need in rerun.needs), ""])


def publish(settings: Settings, order: Order, name: FileName | None = None) -> bytes:
    """One file, or the archive of all. The files agree with each other even while the runs go on."""
    with one_moment(settings) as connection, Session(connection) as session:
        publication = Publication(session, order)
        return publication.archive() if name is None else publication.file(name)
