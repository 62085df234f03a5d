"""Figures of a population: its clustered heatmap and map, and its subtrees and symbols over time."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from evoscope.analysis.models.names import in_short
from evoscope.analysis.population.space_figures import caption
from evoscope.charts.plots import PALETTE, Figure, Trace, colour, colourbar, dash, figure, line, text
from evoscope.storage.series import Columns
from evoscope_engine.insight.arrangement import Clustering, Measure, PopulationMap
from evoscope_engine.insight.subtrees import Subtree, SubtreeHistory
from evoscope_engine.kernels.compiler import Floats

Colouring = Literal["quality", "layer"]

MAX_INPUTS = 40
MAX_COLUMNS = 1001
LEGEND_CHARACTERS = 36
_DOT_HOVER = "Individual %{text}<br>quality %{customdata[0]:.4~g}, %{customdata[1]} nodes<extra></extra>"


def quality_scale(quality: Floats) -> tuple[float, float]:
    """The ends of a colour scale. Errors are heavy-tailed, so theirs ends at the lower quartile."""
    finite = quality[np.isfinite(quality)]
    worst = float(np.quantile(finite, 0.25)) if (finite < 0).any() else 0.0
    return worst, float(finite.max(initial=worst))


def heatmap_figure(clustering: Clustering, measure: Measure) -> Figure:
    members = [str(member) for member in clustering.members]
    trace = {
        "type": "heatmap",
        "name": f"{measure} similarity",
        "x": members,
        "y": members,
        "z": clustering.similarity.round(3),
        "zmin": 0,
        "zmax": 1,
        "colorscale": "Viridis",
        "colorbar": colourbar(f"{measure.capitalize()} similarity"),
        "hovertemplate": "Individuals %{y} and %{x}: %{z:.2f}<extra></extra>",
    }
    axis = {"type": "category", "showticklabels": False, "ticks": "", "showgrid": False, "fixedrange": True}
    drawn = figure(
        [trace],
        "Individual, in cluster order",
        "Individual",
        xaxis=axis,
        yaxis=axis | {"autorange": "reversed"},
        meta={"generation": clustering.generation},
    )
    return caption(drawn, clustering.coverage.note)


def map_figure(
    places: PopulationMap, colouring: Colouring, group: str, picked: Mapping[str, int | None]
) -> Figure:
    """`picked` individuals are ringed and labelled. `group` is what a layer is called."""
    quality = np.where(np.isfinite(places.quality), places.quality, np.nan)

    def dots(chosen: Any, name: str, **marker: Any) -> Trace:
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": places.x[chosen],
            "y": places.y[chosen],
            "text": [str(member) for member in places.members[chosen]],
            "customdata": np.column_stack([quality, places.length])[chosen],
            "marker": {"size": 8, "opacity": 0.85, "line": {"width": 0.5, "color": "#8C8C8C"}, **marker},
            "hovertemplate": _DOT_HOVER,
        }

    by_layer = colouring == "layer" and places.layer is not None
    if places.layer is not None and by_layer:
        layers = np.unique(places.layer).tolist()
        traces = [
            dots(places.layer == layer, f"{group.capitalize()} {layer}", color=colour(layer))
            for layer in layers
        ]
    elif np.isnan(places.quality).all():
        traces = [
            dots(
                slice(None),
                "Individual",
                color=places.length,
                colorbar=colourbar("Nodes"),
                colorscale="Viridis",
            )
        ]
        traces[0]["hovertemplate"] = "Individual %{text}<br>%{customdata[1]} nodes<extra></extra>"
    else:
        # The best are drawn last, on top.
        order, (worst, best) = np.argsort(places.quality, kind="stable"), quality_scale(quality)
        scale = {"cmin": worst, "cmax": best, "colorscale": "Viridis"}
        shades = np.fmax(quality[order], worst)
        traces = [dots(order, "Individual", color=shades, colorbar=colourbar("Quality"), **scale)]
    for label, index in picked.items():
        if (here := places.members == index).any():
            ring = dots(here, label, size=20, symbol="circle-open", color=PALETTE[5], line={"width": 3.5})
            plain = {"hovertemplate": None, "hoverinfo": "skip", "showlegend": False, "meta": {"csv": False}}
            traces.append(
                ring
                | plain
                | {"mode": "markers+text", "text": [f"<b>{label}</b>"], "textposition": "top center"}
            )
    axis = {"showticklabels": False, "ticks": "", "showgrid": False}
    drawn = figure(
        traces,
        *(f"Axis {number} ({share:.0%} of the spread)" for number, share in enumerate(places.explained, 1)),
        xaxis=axis,
        yaxis=axis,
        hovermode="closest",
        showlegend=by_layer,
        meta={"generation": places.generation},
    )
    return caption(drawn, places.coverage.note)


def subtree_line(history: SubtreeHistory, subtree: Subtree, name: str, place: int) -> Trace:
    return line(history.generations, subtree.shares, name, colour(place), 1.6, mode="lines+markers")


def subtrees_figure(history: SubtreeHistory, subtrees: list[Subtree], names: dict[str, str]) -> Figure:
    traces = []
    for place, subtree in enumerate(subtrees):
        formula = in_short(subtree.formula, names)
        short = formula[: LEGEND_CHARACTERS - 1] + "…" if len(formula) > LEGEND_CHARACTERS else formula
        traces.append(subtree_line(history, subtree, f"{place + 1}: {short}", place))
    return figure(
        traces,
        "Generation",
        "Share of trees that hold it",
        yaxis={"range": [0, 1.02], "tickformat": ".0%", "hoverformat": ".0%"},
        hovermode="x unified",
        showlegend=True,
        meta={"empty": "There is no such subtree."},
    )


def functions_figure(generations: Any, shares: Columns) -> Figure:
    traces = [
        line(generations, shares[name], name, colour(place), 1.4, dash(place))
        for place, name in enumerate(sorted(shares))
    ]
    y_axis = {"rangemode": "tozero", "tickformat": ".0%", "hoverformat": ".1%"}
    return figure(
        traces, "Generation", "Share of all nodes", yaxis=y_axis, hovermode="x unified", showlegend=True
    )


def inputs_figure(generations: Any, shares: Columns, inputs: int, complete: bool) -> Figure:
    """A row an input, blank where absent. Unless `complete`, rows are limited and columns merged."""
    names = list(shares) if complete else list(shares)[:MAX_INPUTS]
    if not names:
        return figure([], "Generation", "Input")
    width = 1 if complete else -(-len(generations) // MAX_COLUMNS)
    starts = np.arange(0, len(generations), width)
    sums = np.add.reduceat(np.array([shares[name] for name in names]), starts, axis=1)
    means = sums / np.diff(starts, append=len(generations))
    trace = {
        "type": "heatmap",
        "name": "share of all nodes",
        "x": generations[starts],
        "y": [text(name) for name in names],
        "z": means if complete else np.where(means, means, np.nan).round(5),
        "zmin": 0,
        "colorscale": [[0, "#C6E2F5"], [0.4, "#3D94CB"], [1, "#08306B"]],
        "colorbar": colourbar("Share of all nodes", tickformat=".0%"),
        "hoverongaps": False,
        "ygap": 1,
        "hovertemplate": "%{y} at generation %{x}: %{z:.1%}<extra></extra>",
    }
    y_axis = {"type": "category", "autorange": "reversed", "dtick": 1, "showgrid": False, "fixedrange": True}
    height = max(340, 15 * min(len(names), MAX_INPUTS) + 90)
    drawn = figure([trace], "Generation", "Input", xaxis={"showgrid": False}, yaxis=y_axis, height=height)
    notes = [f"The {len(names)} most used of {inputs:,} inputs."] if len(names) < inputs else []
    return caption(drawn, " ".join(notes + ([f"Means of {width:,} generations."] if width > 1 else [])))
