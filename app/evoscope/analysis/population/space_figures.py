"""Similarity space: the 2-D histogram of all pairs of a snapshot, alone or as small multiples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoscope.charts.plots import Figure, Trace, colourbar, figure, text
from evoscope_engine.insight.space import PairHistogram

X_TITLE, Y_TITLE = "Phenotypic similarity", "Genotypic similarity"
PANEL_PIXELS = 230
_UNIT_AXIS = {"range": [0, 1], "fixedrange": True, "showgrid": False, "mirror": True, "constrain": "domain"}
# One fixed, logarithmic scale, so that any two pictures can be compared and a small island shows.
_SHARES: dict[str, Any] = {
    # Viridis, fading out at the low end, so that stray pairs do not outshout the bulk on any background.
    "colorscale": [
        [0, "rgba(68,1,84,0.1)"],
        [0.25, "rgba(59,82,139,0.5)"],
        [0.5, "#21918C"],
        [0.75, "#5EC962"],
        [1, "#FDE725"],
    ],
    "cmin": -5,
    "cmax": 0,
    "colorbar": colourbar(
        "Share of pairs",
        tickvals=[-5, -4, -3, -2, -1, 0],
        ticktext=["0.001%", "0.01%", "0.1%", "1%", "10%", "100%"],
    ),
}


def _heatmap(histogram: PairHistogram, name: str) -> Trace:
    counts = histogram.counts
    y, x = ((np.arange(bins) + 0.5) / bins for bins in counts.shape)
    across = "phenotypic %{x:.2f}, " if x.size > 1 else ""
    return {
        "type": "heatmap",
        "name": text(name),
        "x": x,
        "y": y,
        "z": np.log10(np.where(counts, counts, np.nan) / max(counts.sum(), 1)).round(3),
        "customdata": counts,
        "coloraxis": "coloraxis",
        "hoverongaps": False,
        "hovertemplate": f"%{{customdata:,}} pairs<br>{across}genotypic %{{y:.2f}}<extra></extra>",
    }


def _title(histogram: PairHistogram) -> str:
    return f"Generation {histogram.generation:,}"


def _note(histogram: PairHistogram) -> str:
    unknown = "No outputs were reported: genotypic only. " if histogram.counts.shape[1] == 1 else ""
    return f"{unknown}{histogram.coverage.note}".strip()


def caption(drawn: Figure, words: str) -> Figure:
    """Put a line above the plot, where it stays in a downloaded image."""
    if words:
        drawn["layout"]["title"] = {"text": text(words), "font": {"size": 12}, "y": 1, "pad": {"t": 6}}
        drawn["layout"]["margin"] = {"t": 30} | drawn["layout"].get("margin", {})
    return drawn


def space_figure(histogram: PairHistogram) -> Figure:
    mean = {
        "type": "scatter",
        "mode": "markers",
        "x": [histogram.phenotypic_mean],
        "y": [histogram.genotypic_mean],
        "marker": {"symbol": "x", "size": 12, "color": "#FFFFFF", "line": {"color": "#1C2430", "width": 1.5}},
        "hovertemplate": "Mean of all pairs<br>phenotypic %{x:.3f}, genotypic %{y:.3f}<extra></extra>",
        "cliponaxis": False,
        "meta": {"csv": False},
    }
    drawn = figure(
        [_heatmap(histogram, _title(histogram)), mean],
        X_TITLE,
        Y_TITLE,
        xaxis=_UNIT_AXIS,
        yaxis=_UNIT_AXIS,
        coloraxis=_SHARES,
        showlegend=False,
    )
    return caption(drawn, f"{_title(histogram)}. {_note(histogram)}".strip(". "))


def space_multiples(
    histograms: Sequence[PairHistogram], titles: Sequence[str] | None = None, columns: int = 4
) -> Figure:
    """One panel a histogram, titled by its generation unless `titles` are given."""
    columns = max(1, min(columns, len(histograms)))
    rows = max(1, -(-len(histograms) // columns))
    layout: dict[str, Any] = {"annotations": []}
    traces = []
    for place, histogram in enumerate(histograms):
        title, suffix = titles[place] if titles else _title(histogram), str(place + 1) if place else ""
        row, column = divmod(place, columns)
        traces.append(_heatmap(histogram, title) | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"})
        for axis, other, words, outer, domain in (
            ("x", "y", X_TITLE, place + columns >= len(histograms), [column + 0.04, column + 0.96]),
            ("y", "x", Y_TITLE, column == 0, [rows - row - 1, rows - row - 0.16]),
        ):
            layout[f"{axis}axis{suffix}"] = _UNIT_AXIS | {
                "domain": [end / (columns if axis == "x" else rows) for end in domain],
                "anchor": other + suffix,
                "tickvals": [0, 0.5, 1],
                "showticklabels": outer,
                "title": {"text": words if outer else ""},
            }
        above = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0.5, "y": 1}
        layout["annotations"].append({"text": text(title), "showarrow": False, "yanchor": "bottom", **above})
    drawn = figure(
        traces,
        X_TITLE,
        Y_TITLE,
        coloraxis=_SHARES | {"colorbar": _SHARES["colorbar"] | {"lenmode": "pixels", "len": PANEL_PIXELS}},
        height=PANEL_PIXELS * rows + 80,
        meta={"columns": [X_TITLE, Y_TITLE]},
        **layout,
    )
    return caption(drawn, next(filter(None, map(_note, histograms[::-1])), ""))
