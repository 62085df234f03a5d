"""The house style, and the pieces that figures are made of.

A figure is Plotly's JSON as a plain dictionary, with NumPy arrays for numbers: Plotly's own classes would
take longer to validate a hundred traces than a page may take to load. The tests validate instead.
"""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's colour-blind-safe palette, without the black and yellow that vanish on a background.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8E7CC3", "#8C8C8C"]
DASHES = ["solid", "dash", "dot", "dashdot"]
NEUTRAL = "#8C8C8C"

_AXIS = {
    "gridcolor": "#E8EBEF",
    "linecolor": "#9AA3AF",
    "showline": True,
    "zeroline": False,
    "ticks": "outside",
    "tickcolor": "#9AA3AF",
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 13}},
    "exponentformat": "power",
}
TEMPLATE = {
    "layout": {
        "font": {"family": "Inter, 'Segoe UI', Helvetica, Arial, sans-serif", "size": 13, "color": "#1C2430"},
        "paper_bgcolor": "#FFFFFF",
        "plot_bgcolor": "#FFFFFF",
        "colorway": PALETTE,
        "margin": {"l": 56, "r": 16, "t": 16, "b": 44},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"namelength": -1},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def text(words: str) -> str:
    """Plotly reads HTML in every label, so users' text must pass through here."""
    return html.escape(words, quote=False)


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def dash(position: int) -> str:
    """Tells lines apart once the palette has come round."""
    return DASHES[position // len(PALETTE) % len(DASHES)]


def translucent(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def colourbar(title: str, **more: Any) -> dict[str, Any]:
    heading = {"text": title, "side": "right", "font": {"size": 13}}
    return {"title": heading, "xpad": 4, "thickness": 12, "outlinewidth": 0, **more}


def line(
    x: ArrayLike,
    y: ArrayLike,
    name: str,
    line_colour: str,
    width: float = 2,
    line_dash: str = "solid",
    **more: Any,
) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.asarray(x, dtype=np.float64),
        "y": np.asarray(y, dtype=np.float64),
        "name": text(name),
        "line": {"color": line_colour, "width": width, "dash": line_dash},
        **more,
    }


def band(
    x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str, band_colour: str, **more: Any
) -> list[Trace]:
    quiet = {"showlegend": False, "hoverinfo": "skip", **more}
    fill = {"fill": "tonexty", "fillcolor": translucent(band_colour, 0.18)}
    return [
        line(x, low, f"{name}, low", band_colour, width=0, **quiet),
        line(x, high, f"{name}, high", band_colour, width=0, **quiet, **fill),
    ]


def figure(traces: Sequence[Trace], x_title: str, y_title: str, **layout: Any) -> Figure:
    """`layout` is Plotly's; its `xaxis` and `yaxis` are added to the titles."""
    for axis, title in (("xaxis", x_title), ("yaxis", y_title)):
        layout[axis] = {
            "title": {"text": text(title)},
            "hoverformat": ".4~g" if axis == "yaxis" else "",
        } | layout.get(axis, {})
    if x_title == "Generation":
        layout["xaxis"].setdefault("rangemode", "nonnegative")
    return {"data": list(traces), "layout": {"template": TEMPLATE, **layout}}


def mark(
    target: Figure, positions: Iterable[float], label: str = "", mark_colour: str = NEUTRAL, row: int = 0
) -> None:
    """Draw vertical lines. Labelled ones are bolder; `row` lifts a label past others."""
    layout = target["layout"]
    style = {
        "color": translucent(mark_colour, 0.9 if label else 0.7),
        "width": 1.5 if label else 1,
        "dash": "dot",
    }
    for x in map(float, positions):
        shape = {
            "type": "line",
            "x0": x,
            "x1": x,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": style,
        }
        layout.setdefault("shapes", []).append(shape)
        if label:
            place = {
                "x": x,
                "yref": "paper",
                "y": 0,
                "xanchor": "left",
                "yanchor": "bottom",
                "yshift": 15 * row,
            }
            layout.setdefault("annotations", []).append(
                {"text": text(label), "showarrow": False, "font": {"size": 11}, **place}
            )
