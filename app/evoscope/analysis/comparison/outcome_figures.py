"""Figures of the runs' outcomes: distributions, time to target, a sweep's effect and diversity."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from evoscope.analysis.comparison.curve_figure import Centre
from evoscope.analysis.comparison.groups import Group
from evoscope.analysis.comparison.measures import in_sentence, measure_title
from evoscope.analysis.comparison.outcomes import Outcome, Terms, scores_of
from evoscope.analysis.comparison.significance import budget_phrase
from evoscope.analysis.comparison.summary import Distribution, distribution
from evoscope.base.wording import counted, number
from evoscope.charts.plots import DASHES, Figure, Trace, band, colour, dash, figure, line, text, translucent
from evoscope.experiments.variants import setting_phrases
from evoscope_engine.measures import MEASURES

Results = Sequence[tuple[Group, Sequence[Outcome]]]

SYMBOLS = ["circle", "square", "diamond", "triangle-up"]
# A model with a pole among the test rows can score −10⁶, which would flatten everything else.
LOWEST_R2 = -0.25


def _title(results: Results, terms: Terms) -> str:
    return f"{measure_title([group for group, _ in results], terms.metric)} at {budget_phrase(terms)}"


def _run_markers(group: Group, outcomes: Sequence[Outcome], x: Sequence[Any], y: Sequence[Any]) -> Trace:
    symbol = SYMBOLS[DASHES.index(dash(group.place))]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": text(group.label),
        "x": list(x),
        "y": list(y),
        "text": [f"seed {outcome.seed}" for outcome in outcomes],
        "customdata": [outcome.run_id for outcome in outcomes],
        "marker": {"color": translucent(colour(group.place), 0.7), "size": 8, "symbol": symbol},
    }


def _scale(metric: str, values: Sequence[float]) -> tuple[dict[str, Any], str]:
    """Axis settings, and the words to add to the axis's title."""
    below = sum(value < LOWEST_R2 for value in values)
    if metric.endswith("_r2") and 0 < below <= len(values) / 2:
        return {"range": [LOWEST_R2, 1.02]}, f" ({counted(below, 'run')} off the scale)"
    return {}, ""


def distribution_figure(results: Results, terms: Terms, field: Literal["value", "final"] = "value") -> Figure:
    traces: list[Trace] = []
    rows, everything = {}, []
    for group, outcomes in results:
        spread = distribution(scores_of(outcomes, terms.metric if field == "value" else "final"))
        if not spread.n:
            continue
        shown = [outcome for outcome in outcomes if getattr(outcome, field) is not None]
        values, row = [getattr(outcome, field) for outcome in shown], text(group.label)
        everything += values
        rows[row] = "<br>".join(map(text, textwrap.wrap(group.label, 30, max_lines=3, placeholder="…")))
        rows[row] += f"<br>({spread.undefined} undefined)" if spread.undefined else ""
        # Plotly's own quartiles follow another convention than NumPy's, which the tables use.
        parts = ("lowerfence", "q1", "median", "q3", "upperfence")
        # Where a box would reach into the undefined runs, it ends at the worst of the others.
        worst = (min if spread.min is None else max)(values, default=None)
        five = spread.min, spread.q1, spread.median, spread.q3, spread.max
        quartiles = [[worst if each is None else each] for each in five]
        box: Trace = {
            "type": "box",
            "orientation": "h",
            "y": [row],
            "hoverinfo": "skip",
            "meta": {"csv": False},
        }
        box |= {"line": {"color": colour(group.place), "width": 1.5}, "width": 0.55}
        traces.append(
            box
            | dict(zip(parts, quartiles, strict=True))
            | {"fillcolor": translucent(colour(group.place), 0.12)}
        )
        markers = _run_markers(group, shown, values, [row] * len(values))
        traces.append(markers | {"hovertemplate": "%{text}: %{x:.4~g}<extra></extra>"})
    title = _title(results, terms)
    if field == "final":
        title = f"{measure_title([group for group, _ in results], terms.metric)} when the run finished"
    scale, remark = _scale(terms.metric, everything)
    y_axis = {"type": "category", "autorange": "reversed", "showgrid": False, "ticks": ""}
    return figure(
        traces,
        title,
        "",
        # Beside long labels on a narrow screen, one line would be cut off.
        xaxis=scale | {"title": {"text": "<br>".join(textwrap.wrap(text(title + remark), 26))}},
        yaxis=y_axis | {"tickvals": list(rows), "ticktext": list(rows.values()), "tickfont": {"size": 12}},
        showlegend=False,
        hovermode="closest",
        height=max(300, 80 + 46 * len(rows)),
        meta={"columns": [title, "Configuration"], "empty": "No run has come this far."},
    )


def success_figure(results: Results, terms: Terms) -> Figure:
    traces = []
    for group, outcomes in results:
        if runs := sum("best_quality" in outcome.scores for outcome in outcomes):
            times = sorted(o.time_to_target for o in outcomes if o.time_to_target is not None)
            shares = np.array([*range(len(times) + 1), len(times)]) / runs
            label, place = f"{group.label} (n = {runs})", group.place
            traces.append(line([0, *times, terms.budget], shares, label, colour(place), 2.2, dash(place)))
            traces[-1]["line"]["shape"] = "hv"
    target = number(terms.target, 12)
    return figure(
        traces if any(trace["y"][-1] for trace in traces) else [],
        MEASURES[terms.budget_in].title,
        f"Runs with best quality ≥ {target}",
        yaxis={"range": [-0.02, 1.02], "tickformat": ".0%", "hoverformat": ".0%"},
        showlegend=True,
        meta={"empty": f"No run has reached a quality of {target} within the budget. Try a lower target."},
    )


def sweep_figure(results: Results, terms: Terms, setting: str, centre: Centre) -> Figure:
    """A line for each combination of algorithm and other swept values."""
    lines: dict[str, list[tuple[Any, Distribution]]] = defaultdict(list)
    for group, outcomes in results:
        swept, spread = group.configuration.swept, distribution(scores_of(outcomes, terms.metric))
        if setting in swept and spread.n:
            own = f", {setting_phrases({setting: swept[setting]})[0]}"
            lines["".join(group.algorithm.rsplit(own, 1))].append((swept[setting], spread))
    values = [value for points in lines.values() for value, _ in points]
    numeric = all(type(value) in (int, float) for value in values)
    traces = []
    for place, (label, points) in enumerate(lines.items()):
        points = sorted(points, key=lambda point: point[0]) if numeric else points
        x: list[Any] = [v if numeric else text(v if isinstance(v, str) else json.dumps(v)) for v, _ in points]
        middle, low, high = ([getattr(d, centre + end) for _, d in points] for end in ("", "_low", "_high"))
        own_traces = [
            *band([], low, high, label, colour(place), legendgroup=label),
            line([], middle, label, colour(place), 2.2, dash(place), legendgroup=label, mode="lines+markers"),
        ]
        # As lists, so that these few points, which may be words, are never thinned.
        traces += [trace | {"x": x, "y": trace["y"].tolist()} for trace in own_traces]
    x_axis: dict[str, Any] = {"type": "category"}
    if numeric and values:
        x_axis = {"type": "log" if min(values) > 0 and max(values) >= 30 * min(values) else "linear"}
        x_axis |= {"tickvals": sorted(set(values))} if len(set(values)) <= 10 else {}
    y_title = f"{measure_title([group for group, _ in results], terms.metric)}, {centre}"
    x_title = f"{setting.replace('_', ' ').capitalize()} (compared at {budget_phrase(terms)})"
    return figure(traces, x_title, y_title, xaxis=x_axis, showlegend=True, hovermode="x unified")


def diversity_figure(results: Results, terms: Terms, similarity: str) -> Figure:
    traces: list[Trace] = []
    for group, outcomes in results:
        if shown := [o for o in outcomes if o.value is not None and getattr(o, similarity) is not None]:
            markers = _run_markers(
                group, shown, [getattr(o, similarity) for o in shown], [o.value for o in shown]
            )
            traces.append(markers | {"hovertemplate": "%{text}: %{y:.4~g} at a similarity of %{x:.3f}"})
    scale, remark = _scale(terms.metric, [value for trace in traces for value in trace["y"]])
    return figure(
        traces,
        f"Mean {in_sentence(MEASURES[similarity].title)} up to {budget_phrase(terms)}",
        measure_title([group for group, _ in results], terms.metric) + remark,
        yaxis=scale,
        showlegend=True,
        hovermode="closest",
    )
