"""Curves over seeds as a figure: thin single runs, a thick centre, its interval, and n."""

import html
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from evoscope.analysis.comparison.curves import Curve
from evoscope.charts.plots import Figure, Trace, band, colour, dash, figure, line, text, translucent
from evoscope_engine.statistics.location import Estimate

Centre = Literal["mean", "median"]

RULE = "An ended run keeps its last value. Dotted: n under half."


def curve_figure(
    curves: Sequence[Curve],
    x_title: str,
    y_title: str,
    centre: Centre = "mean",
    interval: bool = True,
    singles: bool = False,
    places: Sequence[int] | None = None,
    max_singles: int | None = None,
    **layout: Any,
) -> Figure:
    """`places` are the curves' positions in the palette. Where some runs fall short, a strip shows n."""
    behind: list[Trace] = []
    front: list[Trace] = []
    counts: list[Trace] = []
    shown = [pair for pair in zip(places or range(len(curves)), curves, strict=True) if len(pair[1].x)]
    for place, curve in shown:
        estimate: Estimate = getattr(curve, centre)
        group = {"legendgroup": str(place)}
        quiet: dict[str, Any] = group | {"showlegend": False}
        if interval and np.isfinite(estimate.low).any():
            behind += band(curve.x, estimate.low, estimate.high, curve.label, colour(place), **group)
        if singles and len(curve.tracks) > 1:
            faint = translucent(colour(place), 0.35)
            behind += [
                line(run.x, run.y, f"{curve.label}, seed {run.seed}", faint, 0.7, hoverinfo="skip", **quiet)
                for run in curve.tracks[:max_singles]
                if len(run.x)
            ]
        front += _centre_lines(curve, estimate, place)
        count = line(curve.x, curve.n, f"{curve.label}, n", colour(place), 1.4, dash(place), **quiet)
        count["line"]["shape"] = "vh"
        counts.append(count | {"yaxis": "y2", "hoverinfo": "skip"})
    hover = "x unified" if len(shown) <= 12 else "closest"
    drawn = figure(behind + front, x_title, y_title, **{"hovermode": hover, "showlegend": True} | layout)
    if any(curve.n.min() < len(curve.tracks) for _, curve in shown):
        _add_counts(drawn, counts, max(len(curve.tracks) for _, curve in shown))
    return drawn


def _centre_lines(curve: Curve, estimate: Estimate, place: int) -> list[Trace]:
    runs = len(curve.tracks)
    count = f" (n = %{{customdata}} of {runs})" if runs > 1 else ""
    # n never rises, so the well-supported part comes first.
    solid = int(np.count_nonzero(2 * curve.n >= runs))
    traces: list[Trace] = []
    for part, pattern in ((slice(solid), dash(place)), (slice(solid, None), "2px,3px")):
        if len(curve.x[part]):
            trace = line(curve.x[part], estimate.centre[part], curve.label, colour(place), 2.4, pattern)
            trace |= {"legendgroup": str(place), "showlegend": not traces, "customdata": curve.n[part]}
            traces.append(trace | {"hovertemplate": f"%{{y:.4~g}}{count}"})
    if len(curve.x) == 1:
        traces[0]["mode"] = "markers"
    return traces


def _add_counts(drawn: Figure, counts: Sequence[Trace], most: int) -> None:
    layout = drawn["layout"]
    drawn["data"] += counts
    columns = [html.unescape(layout[axis]["title"]["text"]) for axis in ("xaxis", "yaxis")]
    layout["meta"] = layout.get("meta", {}) | {"columns": columns}
    layout["xaxis"]["anchor"] = "y2"
    layout["xaxis"]["title"]["text"] += f"<br><span style='font-size:11px'>{text(RULE)}</span>"
    layout["yaxis"]["domain"] = [0.19, 1]
    layout["yaxis2"] = {
        "domain": [0, 0.13],
        "title": {"text": "n"},
        "range": [0, 1.15 * most],
        "tickvals": [0, most],
        "fixedrange": True,
    }
