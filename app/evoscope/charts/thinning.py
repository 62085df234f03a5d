"""Thinning long lines by minimum and maximum per bucket, so that dips and gaps survive."""

import numpy as np
from numpy.typing import NDArray

from evoscope.charts.plots import Figure, Trace

Indices = NDArray[np.intp]

POINTS_PER_FIGURE = 40_000
MIN_POINTS = 200


def extremes(y: NDArray[np.float64], points: int) -> Indices:
    """About `points` indices: both ends, and each bucket's lowest, highest and first undefined value."""
    if len(y) <= points:
        return np.arange(len(y))
    width = -(-len(y) // (points // 2))
    buckets = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
    undefined = ~np.isfinite(buckets)
    starts = np.arange(len(buckets)) * width
    kept = [
        starts + np.where(undefined, np.inf, buckets).argmin(axis=1),
        starts + np.where(undefined, -np.inf, buckets).argmax(axis=1),
        (starts + undefined.argmax(axis=1))[undefined.any(axis=1)],
        np.array([0, len(y) - 1]),
    ]
    return np.unique(np.concatenate(kept))


def thinned(figure: Figure, points: int, x_min: float | None = None, x_max: float | None = None) -> Figure:
    """Thin every line. Between `x_min` and `x_max` it gets the whole allowance again."""
    lines = sum(map(_is_line, figure["data"]))
    points = min(points, max(MIN_POINTS, POINTS_PER_FIGURE // max(lines, 1)))

    def thin(trace: Trace) -> Trace:
        x, y = trace["x"], trace["y"]
        kept = extremes(y, points)
        if x_min is not None and x_max is not None:
            start, stop = max(int(np.searchsorted(x, x_min)) - 1, 0), int(np.searchsorted(x, x_max)) + 1
            kept = np.union1d(kept, start + extremes(y[start:stop], points))
        per_point = {
            key: value
            for key, value in trace.items()
            if isinstance(value, np.ndarray) and len(value) == len(x)
        }
        return trace | {key: value[kept] for key, value in per_point.items()}

    return figure | {"data": [thin(trace) if _is_line(trace) else trace for trace in figure["data"]]}


def _is_line(trace: Trace) -> bool:
    return trace.get("mode") == "lines" and isinstance(trace.get("y"), np.ndarray)
