"""What a page or a report shows of the runs on one problem."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from evoscope.analysis.comparison.charts import Chart, outcome_charts
from evoscope.analysis.comparison.groups import Group, by_problem, require_room
from evoscope.analysis.comparison.measures import in_sentence
from evoscope.analysis.comparison.outcomes import Judged, judge
from evoscope.analysis.comparison.significance import budget_phrase
from evoscope.analysis.comparison.summary import GroupSummary, ProblemSummary, problem_summary
from evoscope.analysis.comparison.view import UNITS, View
from evoscope.charts.plots import colour


@dataclass(frozen=True)
class Section:
    judged: Judged
    summary: ProblemSummary
    charts: Sequence[Chart]

    @property
    def groups(self) -> Sequence[Group]:
        return self.judged.groups

    @property
    def rows(self) -> list[tuple[GroupSummary, str]]:
        """Each group's numbers, and its colour."""
        return [
            (own, colour(group.place)) for own, group in zip(self.summary.groups, self.groups, strict=True)
        ]

    @property
    def run_ids(self) -> list[int]:
        return [run.id for group in self.groups for run in group.runs]

    @property
    def budget(self) -> str:
        return budget_phrase(self.summary)

    @property
    def measure(self) -> str:
        return in_sentence(self.summary.measure)

    @property
    def unit(self) -> str:
        return UNITS[self.summary.budget_in]


def section_of(session: Session, groups: Sequence[Group], view: View) -> Section:
    judged = judge(session, groups, view)
    summary = problem_summary(judged)
    return Section(judged, summary, outcome_charts(groups, summary, view))


def sections_of(session: Session, groups: Sequence[Group], view: View) -> list[Section]:
    require_room(groups)
    return [section_of(session, own, view) for own in by_problem(groups)]
