"""Figures of a Pareto front, a grid of elites, and the similarity of islands."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from evoscope.analysis.population.figures import quality_scale
from evoscope.analysis.population.space_figures import caption
from evoscope.charts.plots import NEUTRAL, PALETTE, Figure, Trace, colourbar, figure, text, translucent
from evoscope_engine.insight.pictures import Front, Grid, IslandMatrix, Trees
from evoscope_engine.profile import Axis

MAX_NUMBERED_ISLANDS = 10
_CATEGORIES = {"type": "category", "showgrid": False, "fixedrange": True}
_RING = {"size": 18, "symbol": "circle-open", "color": PALETTE[5], "line": {"width": 3}}
_DECORATION = {"hoverinfo": "skip", "showlegend": False, "meta": {"csv": False}}


def _titled(drawn: Figure, generation: int, note: str) -> Figure:
    drawn["layout"]["meta"] = drawn["layout"].get("meta", {}) | {"generation": generation}
    return caption(drawn, f"Generation {generation:,}. {note}".strip())


def front_figure(
    now: Front, earlier: Sequence[Front], axis: Axis, objective: str, cost: float | None
) -> Figure:
    """The member nearest to `cost` is ringed."""
    on_error = objective == "mse"

    def points(trees: Trees, name: str, **style: Any) -> Trace:
        y = -trees.quality if on_error else trees.quality
        return {"type": "scatter", "x": trees.values[0], "y": y, "name": name, **style}

    if not now.front.members.size:
        return figure([], axis.title, "Quality", meta={"empty": "No tree is valid in this generation."})
    dots = {"size": 5, "color": translucent(NEUTRAL, 0.55)}
    traces = [points(now.others, "Behind the front", mode="markers", marker=dots, hoverinfo="skip")]
    for place, each in enumerate(earlier, 1):
        steps = {
            "shape": "hv",
            "width": 1.3,
            "color": translucent(PALETTE[1], 0.2 + 0.7 * place / len(earlier)),
        }
        # Markers keep a front of one tree visible, and a stepped line from being thinned.
        style = {"mode": "lines+markers", "line": steps, "marker": {"size": 3}, "hoverinfo": "skip"}
        traces.append(points(each.front, f"Generation {each.generation:,}", **style))
    front = points(
        now.front,
        "Front",
        mode="lines+markers",
        line={"shape": "hv", "width": 2, "color": PALETTE[0]},
        marker={"size": 9},
        customdata=now.front.length,
        hovertemplate=f"{text(axis.title)} %{{x:.3~g}}: %{{y:.4~g}}<br>%{{customdata}} nodes<extra></extra>",
    )
    traces.append(front)
    if cost is not None:
        at = [np.abs(front["x"] - cost).argmin()]
        ring = {
            "type": "scatter",
            "mode": "markers",
            "x": front["x"][at],
            "y": front["y"][at],
            "marker": _RING,
        }
        traces.append(ring | _DECORATION)
    y_axis: dict[str, Any] = {"rangemode": "tozero"}
    if on_error:
        # Wild trees would flatten the front, which is what matters.
        errors = np.concatenate([-each.front.quality for each in (now, *earlier)]).clip(min=1e-30)
        y_axis = {"type": "log", "range": [math.log10(errors.min()) - 0.2, math.log10(errors.max()) + 0.5]}
    drawn = figure(
        traces,
        axis.title,
        "Mean squared error" if on_error else "Quality (R²)",
        xaxis={"rangemode": "tozero", "fixedrange": True},
        yaxis=y_axis | {"fixedrange": True},
        hovermode="closest",
        showlegend=True,
        legend={"y": -0.2, "yanchor": "top", "font": {"size": 11}},
    )
    return _titled(drawn, now.generation, now.coverage.note)


def bin_labels(axis: Axis) -> list[str]:
    """The edges of counts lie halfway between two."""
    if all(edge % 1 == 0.5 for edge in axis.edges):
        ends = [(int(low + 0.5), int(high - 0.5)) for low, high in pairwise(axis.edges)]
        return [f"{low}–{high}" if high > low else str(low) for low, high in ends]
    digits = next(
        n for n in range(3, 18) if n == 17 or len({f"{e:.{n}g}" for e in axis.edges}) == len(axis.edges)
    )
    return [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in pairwise(axis.edges)]


def grid_figure(grid: Grid, axes: Sequence[Axis], objective: str, cell: tuple[int, int] | None) -> Figure:
    """`cell`, a column and a row, is framed."""
    columns, rows = bin_labels(axes[0]), bin_labels(axes[1]) if axes[1:] else ["all"]
    titles = [axis.title for axis in axes]
    quality = np.full((len(rows), len(columns)), np.nan)
    quality[grid.bins[1] if axes[1:] else 0, grid.bins[0]] = grid.elites.quality
    low, high = quality_scale(grid.elites.quality) if objective == "mse" else (0, 1)
    where = ", ".join(f"{text(title)} %{{{side}}}" for title, side in zip(titles, "xy", strict=False))
    trace = {
        "type": "heatmap",
        "name": "quality",
        "x": columns,
        "y": rows,
        "z": quality,
        "zmin": low,
        "zmax": high,
        "xgap": 1,
        "ygap": 1,
        "colorscale": "Viridis",
        "colorbar": colourbar("Quality (−MSE)" if objective == "mse" else "Quality (R²)"),
        "hoverongaps": False,
        "hovertemplate": f"{where}<br>quality %{{z:.4~g}}<extra></extra>",
    }
    x_axis, y_axis = (_CATEGORIES | {"range": [-0.5, len(labels) - 0.5]} for labels in (columns, rows))
    drawn = figure([trace], titles[0], titles[1] if axes[1:] else "", xaxis=x_axis, yaxis=y_axis)
    if cell is not None:
        sides = {
            f"{side}{end}": at - 0.5 + end for side, at in zip("xy", cell, strict=True) for end in (0, 1)
        }
        drawn["layout"]["shapes"] = [{"type": "rect", "line": {"color": PALETTE[5], "width": 3}, **sides}]
    return _titled(
        drawn, grid.generation, f"{grid.elites.members.size:,} of {quality.size:,} cells are filled."
    )


def islands_figure(matrix: IslandMatrix, title: str) -> Figure:
    islands = [str(island) for island in range(len(matrix.similarity))]
    trace = {
        "type": "heatmap",
        "name": title.lower(),
        "x": islands,
        "y": islands,
        "z": matrix.similarity,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorscale": "Viridis",
        "colorbar": colourbar(title),
        "texttemplate": "%{z:.2f}" if len(islands) <= MAX_NUMBERED_ISLANDS else "",
        "textfont": {"size": 12},
        "hovertemplate": "Islands %{y} and %{x}: %{z:.3f}<extra></extra>",
    }
    drawn = figure(
        [trace], "Island", "Island", xaxis=_CATEGORIES, yaxis=_CATEGORIES | {"autorange": "reversed"}
    )
    return _titled(drawn, matrix.generation, matrix.coverage.note)
