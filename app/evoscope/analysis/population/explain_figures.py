"""A run's curves with the evidence for its findings, and a run beside its parent and forks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from evoscope.analysis.population.figures import subtrees_figure
from evoscope.analysis.run_figures import CHARTS, chart_figure, mark_events, measured, run_figure
from evoscope.charts.plots import PALETTE, Figure, colour, figure, line, mark, translucent
from evoscope.experiments.forks import Relatives
from evoscope.runs.profile import profile_of
from evoscope.storage import series
from evoscope.storage.models import Run
from evoscope_engine.insight.diversity import COLLAPSE, judged_by
from evoscope_engine.insight.explain import Explanation
from evoscope_engine.insight.finding import Finding
from evoscope_engine.insight.period import Circumstances
from evoscope_engine.insight.subtrees import SubtreeHistory
from evoscope_engine.measures import MEASURES

Curves = Literal["quality", "similarity", "length", "test"]
Compared = Literal[
    "best_quality",
    "mean_quality",
    "test_r2",
    "genotypic_similarity",
    "shape_similarity",
    "phenotypic_similarity",
    "distinct_share",
    "mean_length",
]

MAX_LABELS = 6
MAX_FORKS_DRAWN = 6
_MARKS = {
    "collapse": ("diversity collapsed", PALETTE[5]),
    "stall": ("quality stalled", PALETTE[3]),
    "solved": ("solved", PALETTE[2]),
    "takeover": ("took over", PALETTE[6]),
    "bloat": ("growth without gain", PALETTE[3]),
    "overfitting": ("test quality fell", PALETTE[5]),
}


def _mark_findings(drawn: Figure, findings: Sequence[Finding]) -> None:
    shapes = drawn["layout"].setdefault("shapes", [])
    for place, finding in enumerate(findings):
        label, mark_colour = _MARKS[finding.kind]
        label = f"{label}: {finding.generation:,}" if len(findings) <= MAX_LABELS else ""
        mark(drawn, [finding.generation or 0], label, mark_colour, row=1 + place % 3)
        span = {"x0": finding.generation, "x1": finding.until, "layer": "below"}
        shade = {"fillcolor": translucent(mark_colour, 0.09), "line": {"width": 0}}
        shapes.append({"type": "rect", "yref": "paper", "y0": 0, "y1": 1, **span, **shade})


def _found(explanations: Sequence[Explanation]) -> list[Finding]:
    return [finding for each in explanations for finding in each.findings if finding.generation is not None]


def evidence_figure(
    session: Session, run: Run, curves: Curves, explanations: Sequence[Explanation]
) -> Figure:
    profile = profile_of(run.configuration)
    if curves == "test":
        drawn, shown = _test_figure(session, run), ["test_r2"]
    elif curves == "similarity":
        judged = judged_by(Circumstances.of(profile))
        shown = [f"{measure}_similarity" for measure in judged]
        drawn = chart_figure(session, run, replace(CHARTS[curves], measures=tuple(shown)))
        _draw_levels(drawn, {f"{measure}_similarity": COLLAPSE[measure].level for measure in judged})
    else:
        chart = "error" if curves == "quality" and profile.objective == "mse" else curves
        drawn, shown = run_figure(session, run, chart), [m for m in CHARTS[curves].measures if m != "test_r2"]
    _mark_findings(drawn, [finding for finding in _found(explanations) if finding.series in shown])
    return drawn


def _draw_levels(drawn: Figure, levels: Mapping[str, float]) -> None:
    """Dash each curve's threshold in that curve's colour."""
    for trace in drawn["data"]:
        level = levels[trace["meta"]["measure"]]
        style = {"color": translucent(trace["line"]["color"], 0.7), "width": 1, "dash": "dash"}
        shape = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level, "line": style}
        drawn["layout"].setdefault("shapes", []).append(shape)


def _test_figure(session: Session, run: Run) -> Figure:
    columns = series.read(session, run.id, names=["test_r2", "target_changed"])
    generations, test = measured(run, columns, "test_r2")
    traces = (
        [line(generations, test, MEASURES["test_r2"].title, colour(2), 1.6)]
        if np.isfinite(test).any()
        else []
    )
    # One wild model would flatten the rest of the curve.
    y_axis = {"range": [max(-1, np.nanmin(test, initial=0)) - 0.02, 1.02]}
    empty = {"empty": "No model has been scored on test rows."}
    drawn = figure(
        traces, "Generation", "Test R² of the best model", yaxis=y_axis, hovermode="x unified", meta=empty
    )
    mark_events(drawn, run, columns)
    return drawn


def takeover_figure(
    history: SubtreeHistory, explanations: Sequence[Explanation], names: dict[str, str]
) -> Figure:
    shown = [each.subtree for each in history.takeovers] or history.widespread[:1]
    drawn = subtrees_figure(history, shown, names)
    _mark_findings(drawn, [finding for finding in _found(explanations) if finding.kind == "takeover"])
    return drawn


def relatives_figure(session: Session, run: Run, related: Relatives, measure: Compared) -> Figure:
    """A fork is drawn from where it parts, and this run last, on top."""
    forks = related.forks[:MAX_FORKS_DRAWN]
    lines = [(fork.id, f"Fork {fork.id}: {fork.difference:.60}", fork.fork_generation) for fork in forks]
    if parent := related.parent:
        lines.insert(0, (parent.id, f"Parent {parent.id}: {parent.difference:.60}", 0))
    lines.append((run.id, "This run", parent.fork_generation if parent else 0))
    stored = series.read_many(session, [run_id for run_id, _, _ in lines], names=[measure])
    traces = []
    for place, (run_id, name, start) in enumerate(lines, 1):
        if run_id in stored:
            x, y = measured(session.get_one(Run, run_id), stored[run_id], measure)
            if np.isfinite(y).any():
                traces.append(line(x[x >= start], y[x >= start], name, colour(place % len(lines)), 1.6))
    drawn = figure(traces, "Generation", MEASURES[measure].title, hovermode="x unified", showlegend=True)
    mark(drawn, {each.fork_generation for each in [*forks, *filter(None, [parent])]}, "fork", PALETTE[3])
    return drawn
