"""The charts of a comparison: which ones apply, and drawing them by name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from sqlalchemy.orm import Session

from evoscope.analysis.comparison import outcome_figures, rank_figures
from evoscope.analysis.comparison.across import ranks_of
from evoscope.analysis.comparison.curve_figure import curve_figure
from evoscope.analysis.comparison.curves import Curve, read_curve
from evoscope.analysis.comparison.groups import Group, by_problem, require_room
from evoscope.analysis.comparison.measures import (
    SIMILARITIES,
    in_sentence,
    measure_of,
    measure_title,
    offered,
)
from evoscope.analysis.comparison.outcomes import judge
from evoscope.analysis.comparison.summary import ProblemSummary
from evoscope.analysis.comparison.view import View
from evoscope.analysis.run_figures import MAX_MARKS
from evoscope.base.errors import NotFound
from evoscope.charts.plots import PALETTE, Figure, colour, mark
from evoscope_engine.errors import InputError
from evoscope_engine.measures import MEASURES

FigureName = Literal[
    "curves", "distribution", "final", "success", "sweep", "genotypic_similarity", "phenotypic_similarity",
    "ranks", "heatmap", "size", "recovery",
]  # fmt: skip

# A figure shows the first so many groups, and single runs of the first so many seeds in all.
MAX_DRAWN = 24
MAX_SINGLES = 200
SIDE_MEASURES = (*SIMILARITIES, "test_r2", "mean_length")


@dataclass(frozen=True)
class Chart:
    name: FigureName
    title: str
    help: str
    view: View
    options: dict[str, str] = field(default_factory=dict)


def curve_charts(groups: Sequence[Group], view: View) -> list[Chart]:
    """The chosen measure, and then those that most often explain it."""
    known = offered(groups)
    sides = ["best_quality" if name == view.metric else name for name in SIDE_MEASURES]
    sides = [name for name in sides if name in known]
    views = [view] + [
        # One model with a pole among the test rows would drag a mean off the chart.
        replace(view, metric=name, centre="median" if name == "test_r2" else view.centre)
        for name in sides
    ]
    return [Chart("curves", *measure_of(groups, v.metric), v) for v in views]


def outcome_charts(groups: Sequence[Group], summary: ProblemSummary, view: View) -> list[Chart]:
    title, boxes = summary.measure, "A point is a run; the box spans the quartiles."
    charts = [Chart("distribution", f"{title} at equal budget", boxes, view)]
    if any(run.final not in (None, run.value) for group in summary.groups for run in group.runs):
        charts.append(Chart("final", f"Final {in_sentence(title)}", f"{boxes} Budgets may differ.", view))
    charts.append(Chart("success", "Time to target", "The share of runs that have reached the target.", view))
    for setting in dict.fromkeys(name for group in groups for name in group.configuration.swept):
        words = f"The {view.centre} over seeds, with its 95% interval."
        charts.append(
            Chart("sweep", f"Effect of {setting.replace('_', ' ')}", words, view, {"setting": setting})
        )
    if SIMILARITIES[0] in offered(groups):
        words = "A point is a run. The further left, the more diverse its population was."
        charts += [
            Chart("genotypic_similarity", f"{title} against diversity of structure", words, view),
            Chart("phenotypic_similarity", f"{title} against diversity of outputs", words, view),
        ]
    return charts


def read_curves(
    session: Session, groups: Sequence[Group], view: View, layer: int | None = None
) -> list[Curve]:
    require_room(groups, at_once=True)
    measure_of(groups, view.metric)
    return [read_curve(session, group.label, group.runs, view.metric, view.x, layer) for group in groups]


def draw(
    session: Session, groups: Sequence[Group], name: FigureName, view: View, setting: str = ""
) -> Figure:
    drawn = _draw(session, groups, name, view, setting)
    # The chart grows with a long legend, which would otherwise scroll and be cut off in an export.
    drawn["layout"]["legend"] = {"maxheight": 1000, "tracegroupgap": 0}
    if name in ("curves", "success"):
        drawn["layout"]["xaxis"]["exponentformat"] = "SI"
    return drawn


def _draw(session: Session, groups: Sequence[Group], name: FigureName, view: View, setting: str) -> Figure:
    if name == "curves":
        return _draw_curves(session, groups[:MAX_DRAWN], view)
    if not groups:
        raise NotFound("There are no runs to compare.")
    if name in rank_figures.FIGURES:
        return rank_figures.FIGURES[name].draw(ranks_of(session, groups, view))
    if len(by_problem(groups)) > 1:
        raise InputError("This figure compares the runs on one problem; choose it.", "problem")
    require_room(groups)
    _, terms, outcomes = judge(session, groups, view)
    results = list(zip(groups, outcomes, strict=True))[: None if name == "sweep" else MAX_DRAWN]
    match name:
        case "distribution":
            return outcome_figures.distribution_figure(results, terms)
        case "final":
            return outcome_figures.distribution_figure(results, terms, "final")
        case "success":
            return outcome_figures.success_figure(results, terms)
        case "sweep":
            swept = [each for group in groups for each in group.configuration.swept]
            if not swept or (setting and setting not in swept):
                raise NotFound(f"These runs do not sweep {setting or 'any setting'}.")
            return outcome_figures.sweep_figure(results, terms, setting or swept[0], view.centre)
        case _:
            return outcome_figures.diversity_figure(results, terms, name)


def _draw_curves(session: Session, groups: Sequence[Group], view: View) -> Figure:
    curves = read_curves(session, groups, view)
    y_title = measure_title(groups, view.metric)
    if any(len(group.runs) > 1 for group in groups):
        y_title += f", {view.centre}"
    drawn = curve_figure(
        curves,
        MEASURES[view.x].title,
        y_title,
        view.centre,
        interval=view.show in ("interval", "both"),
        singles=view.show in ("runs", "both"),
        places=[group.place for group in groups],
        max_singles=MAX_SINGLES // max(len(groups), 1),
        yaxis=_y_axis(curves, view.metric, y_title),
    )
    _mark_events(drawn, groups, curves)
    return drawn


def _y_axis(curves: Sequence[Curve], metric: str, title: str) -> dict[str, Any]:
    """An interval of few runs can reach past what the measure can be, and must not set the scale."""
    if metric == "best_error":
        return {"type": "log"}
    if metric.endswith(("_similarity", "_share")) or (metric.endswith("_quality") and "MSE" not in title):
        return {"autorangeoptions": {"clipmin": -0.02, "clipmax": 1.02}}
    if metric.endswith("_r2") and any((curve.median.centre > 0).any() for curve in curves):
        return {"autorangeoptions": {"clipmin": outcome_figures.LOWEST_R2, "clipmax": 1.02}}
    return {}


def _mark_events(drawn: Figure, groups: Sequence[Group], curves: Sequence[Curve]) -> None:
    """Where its runs differ, a group's event lies at their median, in its colour unless all groups agree."""
    marks: dict[tuple[str, float], list[Group]] = defaultdict(list)
    for group, curve in zip(groups, curves, strict=True):
        positions = defaultdict(list)
        for track in curve.tracks:
            for event, x in track.events.items():
                positions[event].append(x)
        for (label, _), own in positions.items():
            marks[label, float(np.median(own))].append(group)
    for (label, x), owners in list(marks.items())[:MAX_MARKS]:
        shade = colour(owners[0].place) if len(owners) < len(groups) else PALETTE[5]
        mark(drawn, [x], label if len(marks) <= 8 else "", shade, row=owners[0].place % 4)
