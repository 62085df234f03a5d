"""A figure as JSON, and its numbers as CSV."""

import base64
import gzip
import html
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic_core import to_json

from evoscope.charts.plots import Figure, Trace
from evoscope.charts.thinning import thinned
from evoscope.tables.writing import csv_bytes

EMBEDDED_POINTS = 2000


def strict_json(content: Any) -> bytes:
    """Arrays become lists, and undefined numbers null."""
    return to_json(content, inf_nan_mode="null", fallback=lambda array: array.tolist())


def figure_csv(figure: Figure) -> bytes:
    """One row a point. A trace with `meta={"csv": False}` is decoration, and is left out."""
    traces = [trace for trace in figure["data"] if trace.get("meta", {}).get("csv", True)]
    # A figure of several panels names its columns in `layout.meta`, as its first axes may have no titles.
    x_title, y_title = figure["layout"].get("meta", {}).get("columns") or (
        html.unescape(figure["layout"].get(f"{axis}axis", {}).get("title", {}).get("text") or axis)
        for axis in "xy"
    )
    third = ["value"] if any("z" in trace or "text" in trace for trace in traces) else []
    header = ["series", x_title, y_title, *third]
    rows = (
        [_cell(value) for value in (trace.get("name", ""), *point)][: len(header)]
        for trace in traces
        for point in _points(trace)
    )
    return csv_bytes(header, rows)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def embedded(figure: Figure) -> dict[str, str]:
    """The attributes of an <evo-chart> that needs no server: its picture, and all of its numbers."""
    files = {"src": strict_json(thinned(figure, EMBEDDED_POINTS)), "csv": figure_csv(figure)}
    return {
        name: data_url(gzip.compress(file, 6, mtime=0), "application/gzip") for name, file in files.items()
    }


def _points(trace: Trace) -> Iterator[tuple[Any, Any, Any]]:
    if "z" in trace and np.ndim(trace["z"]) == 2:
        height, width = np.shape(trace["z"])
        # A heatmap whose colours are on another scale has its real numbers in `customdata`.
        rows = trace["customdata" if "customdata" in trace else "z"]
        for y, row in zip(trace.get("y", range(height)), rows, strict=False):
            yield from ((x, y, z) for x, z in zip(trace.get("x", range(width)), row, strict=False))
        return
    length = max(len(trace.get(axis, ())) for axis in "xy")
    third = trace.get("z", trace.get("text"))
    third = [third] * length if third is None or isinstance(third, str) else third
    yield from zip(trace.get("x", [None] * length), trace.get("y", [None] * length), third, strict=False)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return html.unescape(value)
    return value.item() if isinstance(value, np.generic) else value
