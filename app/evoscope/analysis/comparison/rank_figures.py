"""Figures of the ranks across problems."""

import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

from evoscope.analysis.comparison.across import Ranks
from evoscope.analysis.comparison.measures import in_sentence
from evoscope.base.wording import score
from evoscope.charts.plots import NEUTRAL, Figure, Trace, colour, colourbar, figure, text
from evoscope_engine.statistics.friedman import cliques
from evoscope_engine.statistics.location import share_interval
from evoscope_engine.statistics.ranks import LEVEL

_NOT_YET = {"empty": "No problem has results from every configuration yet."}
_DECORATION: Trace = {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "meta": {"csv": False}}


def _wrapped(label: str, width: int = 20) -> str:
    return "<br>".join(map(text, textwrap.wrap(label, width, max_lines=6, placeholder="…")))


def _row_height(ranks: Ranks) -> int:
    return 28 + 17 * max((_wrapped(each.label).count("<br>") + 1 for each in ranks.configurations), default=1)


def _rows_axis(labels: list[str]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(map(_wrapped, labels))}
    return ticks | {
        "ticks": "",
        "showgrid": False,
        "showline": False,
        "fixedrange": True,
        "ticklabelstandoff": 6,
    }


def critical_difference_figure(ranks: Ranks) -> Figure:
    """Demšar's diagram, with every name on the left: long ones would leave no room for the axis between."""
    standings = sorted(
        (each.mean_rank, place, each.label)
        for place, each in enumerate(ranks.configurations)
        if each.mean_rank
    )
    means, count = [mean for mean, _, _ in standings], len(standings)
    bars: list[tuple[int, int]] = []
    if ranks.friedman and ranks.critical_difference:
        bars = cliques(means, ranks.critical_difference) if ranks.friedman.p < LEVEL else [(0, count - 1)]
    top = -1 - 0.35 * len(bars)
    traces: list[Trace] = []
    for row, (mean, place, label) in enumerate(standings):
        leader = {
            "x": [0.8, mean, mean],
            "y": [row, row, top],
            "line": {"color": colour(place), "width": 1.5},
        }
        point = {"type": "scatter", "mode": "markers+text", "name": text(label), "x": [mean], "y": [row]}
        point |= {"texttemplate": "%{x:.2f}", "textposition": "bottom center", "hoverinfo": "x+name"}
        traces += [
            _DECORATION | leader,
            point | {"marker": {"color": colour(place), "size": 8}, "cliponaxis": False},
        ]
    for level, (first, last) in enumerate(bars):
        span = {"x": [means[first] - 0.03, means[last] + 0.03], "y": [top + 0.45 + 0.35 * level] * 2}
        traces.append(_DECORATION | span | {"line": {"color": "#5B6675", "width": 5}})
    end = count + 0.25
    if difference := ranks.critical_difference:
        end = max(end, 1.1 + difference)
        ruler = {
            "x": [1, 1 + difference / 2, 1 + difference],
            "y": [count + 0.4] * 3,
            "mode": "lines+markers+text",
        }
        ruler |= {"text": ["", f"CD = {difference:.2f}", ""], "textposition": "top center"}
        ticks = {"symbol": "line-ns-open", "size": [9, 0, 9], "color": NEUTRAL}
        traces.append(_DECORATION | ruler | {"line": {"color": NEUTRAL}, "marker": ticks})
    title = f"Mean rank in {in_sentence(ranks.measure)}"
    return figure(
        traces,
        title,
        "",
        xaxis={"side": "top", "range": [0.8, end], "showgrid": False, "fixedrange": True}
        | ({"tickvals": list(range(1, count + 1))} if count <= 12 else {}),
        yaxis=_rows_axis([label for _, _, label in standings]) | {"range": [count + 0.8, top]},
        showlegend=False,
        hovermode="closest",
        height=max(300, 150 + _row_height(ranks) * count + 14 * len(bars)),
        margin={"b": 8},
        meta=_NOT_YET | {"columns": [title, "Place"]},
    )


def heatmap_figure(ranks: Ranks) -> Figure:
    """Coloured by rank, which means the same on every problem; a cell shows its median."""
    rows, labels = ranks.problems, [each.label for each in ranks.configurations]
    heatmap: Trace = {
        "type": "heatmap",
        "x": list(map(text, labels)),
        "y": [text(row.problem) for row in rows],
        "z": [[cell.rank for cell in row.cells] for row in rows],
        "customdata": [[cell.median for cell in row.cells] for row in rows],
        "text": [[score(cell.median) for cell in row.cells] for row in rows],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y}, %{x}: %{text}, rank %{z}<extra></extra>",
        "colorscale": [[0, "#0072B2"], [1, "#EEF5FA"]],
        "colorbar": colourbar("Rank", lenmode="pixels", len=160, y=1, yanchor="top"),
        "xgap": 1,
        "ygap": 1,
    }
    axis = {"type": "category", "showgrid": False, "ticks": "", "showline": False}
    names = {"tickvals": heatmap["x"], "ticktext": [_wrapped(label, 14) for label in labels]}
    return figure(
        [heatmap] if ranks.ranked_problems else [],
        f"Median {in_sentence(ranks.measure)}",
        "",
        xaxis=axis | names | {"side": "top", "tickangle": 0 if len(labels) <= 6 else -90},
        yaxis=axis | {"autorange": "reversed", "dtick": 1},
        height=max(300, 170 + 22 * len(rows)),
        meta=_NOT_YET | {"columns": ["Configuration", "Problem"]},
    )


def size_figure(ranks: Ranks) -> Figure:
    def point(label: str, size: float, value: float, **marker: Any) -> Trace:
        placed = {"type": "scatter", "mode": "markers", "name": text(label), "x": [size], "y": [value]}
        return placed | {"marker": {"size": 12} | marker, "hovertemplate": "%{y:.4~g} with %{x:,} nodes"}

    traces = [
        point(each.label, each.median_length, each.median, color=colour(place))
        for place, each in enumerate(ranks.configurations)
        if each.median is not None and each.median_length
    ]
    on_the_same = ranks.metric == "test_r2" and all(row.published for row in ranks.problems)
    published = [each for each in ranks.references if each.published and on_the_same]
    # Neighbours in size are named on alternate sides.
    for place, each in enumerate(sorted(published, key=lambda each: each.size or 0)):
        if each.size and each.test_r2 is not None:
            trace = point(
                "SRBench, at its far larger budget",
                each.size,
                each.test_r2,
                color=NEUTRAL,
                symbol="diamond-open",
            )
            trace |= {
                "mode": "markers+text",
                "text": [each.label],
                "textposition": "top center" if place % 2 else "bottom center",
                "textfont": {"size": 11},
                "cliponaxis": False,
            }
            traces.append(trace | {"legendgroup": "SRBench", "showlegend": place == 0})
    return figure(
        traces,
        "Nodes of the best tree, median",
        f"{ranks.measure}, median",
        xaxis={"type": "log", "dtick": 1, "exponentformat": "SI"} if published else {"rangemode": "tozero"},
        showlegend=True,
        legend={"maxheight": 1000, "tracegroupgap": 0},
        hovermode="closest",
        meta=_NOT_YET,
    )


def recovery_figure(ranks: Ranks) -> Figure:
    judged = [(place, each) for place, each in enumerate(ranks.configurations) if each.judged]
    traces: list[Trace] = []
    for row, (place, each) in enumerate(judged):
        rate, (low, high) = each.recovered / each.judged, share_interval(each.recovered, each.judged)
        bar = {
            "type": "bar",
            "orientation": "h",
            "name": text(each.label),
            "x": [rate],
            "y": [row],
            "width": 0.55,
        }
        error = {"array": [high - rate], "arrayminus": [rate - low], "color": NEUTRAL, "thickness": 1.5}
        words = f"{each.recovered:,} of {each.judged:,} runs"
        traces.append(bar | {"marker": {"color": colour(place)}, "error_x": error, "hovertemplate": words})
    title = "Runs that found the law"
    return figure(
        traces,
        title,
        "",
        xaxis={"range": [0, 1.02], "tickformat": ".0%"},
        yaxis=_rows_axis([each.label for _, each in judged]) | {"autorange": "reversed"},
        showlegend=False,
        hovermode="closest",
        height=max(300, 80 + _row_height(ranks) * len(judged)),
        meta={
            "empty": "No run has finished on a problem whose formula is known.",
            "columns": [title, "Place"],
        },
    )


class RankChart(NamedTuple):
    title: str
    help: str
    draw: Callable[[Ranks], Figure]


FIGURES = {
    "ranks": RankChart(
        "Critical difference",
        "Rank 1 is best. A bar joins configurations that are not shown to differ: two differ"
        " reliably if their mean ranks lie the critical difference (CD) or more apart.",
        critical_difference_figure,
    ),
    "heatmap": RankChart("Each problem", "Medians, shaded by rank.", heatmap_figure),
    "size": RankChart("Accuracy against size", "Medians over the problems' own medians.", size_figure),
    "recovery": RankChart(
        "Laws recovered",
        "Final models that have the true formula's form, with 95% intervals.",
        recovery_figure,
    ),
}


def shown_figures(ranks: Ranks) -> list[tuple[str, RankChart, Figure]]:
    """Those that a page or a report shows. Its heatmap is a table, so that it can link."""
    names = ["ranks", "size", *["recovery"] * any(each.recovered for each in ranks.configurations)]
    return [(name, FIGURES[name], FIGURES[name].draw(ranks)) for name in names]
