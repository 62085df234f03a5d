"""The charts of a model: its front, its errors, and what its inputs do."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evoscope.base.errors import NotFound
from evoscope.charts.plots import NEUTRAL, PALETTE, Figure, Trace, band, figure, line, text
from evoscope_engine.assessment.accuracy import Predictions
from evoscope_engine.assessment.influence import EffectCurve, Importance
from evoscope_engine.model import Model

_PARTS = {
    "training": (PALETTE[0], "circle"),
    "validation": (PALETTE[2], "square"),
    "test": (PALETTE[1], "diamond"),
}
_DECORATION = {"showlegend": False, "hoverinfo": "skip", "meta": {"csv": False}}
# An exact fit has no place on a logarithmic axis.
_LEAST_ERROR = 1e-16
_TITLE_LENGTH = 30
_LABEL_LENGTH = 24


def _short(name: str, length: int = _TITLE_LENGTH) -> str:
    return name if len(name) <= length else f"{name[: length - 1].rstrip()}…"


def _points(x: Sequence[Any], y: Sequence[Any], name: str, marker: dict[str, Any], **more: Any) -> Trace:
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "name": name, "marker": marker, **more}


def _unexplained(r2: float | None) -> float | None:
    return None if r2 is None else max(1 - r2, _LEAST_ERROR)


def _error_axis(errors: list[float], shown: float) -> dict[str, Any]:
    """A formula far worse than a constant is off the scale unless shown, so that it flattens no others."""
    low, high = np.log10([min([*errors, 1]), max(min(max([*errors, 1]), 2), shown)])
    margin = 0.06 * max(high - low, 1)
    ticks = {"dtick": "D2"} if high - low < 3 else {"nticks": 8}
    return {"type": "log", "range": [low - margin, high + margin], "tickformat": ".2~g", **ticks}


def front_figure(front: Sequence[Model], shown: Model, typed: Model | None) -> Figure:
    """A point's `customdata` is its size, or 0 for the typed formula."""
    sizes = [model.size for model in front]
    hover = "%{x} nodes, 1 − R² = %{y}"
    traces = []
    for part, score in zip(_PARTS, ("train_r2", "validation_r2", "test_r2"), strict=True):
        errors = [_unexplained(getattr(model, score)) for model in front]
        if any(errors):
            colour, symbol = _PARTS[part]
            marker = {"color": colour, "symbol": symbol, "size": 7}
            joined = {"mode": "lines+markers", "line": {"color": colour, "width": 1.2}}
            traces.append(_points(sizes, errors, part.capitalize(), marker, customdata=sizes, **joined))
    if typed:
        star = {"color": PALETTE[3], "symbol": "star", "size": 13}
        traces.append(_points([typed.size], [_unexplained(typed.train_r2)], "Yours", star, customdata=[0]))
    traces = [trace | {"hovertemplate": hover} for trace in traces]
    ring = {"color": PALETTE[5], "symbol": "circle-open", "size": 19, "line": {"width": 2}}
    traces.append(_points([shown.size], [_unexplained(shown.train_r2)], "Shown", ring, **_DECORATION))
    return figure(
        traces,
        "Size, in nodes",
        "Unexplained variance, 1 − R²",
        xaxis={"rangemode": "tozero"},
        yaxis=_error_axis(
            [error for trace in traces for error in trace["y"] if error], traces[-1]["y"][0] or 1
        ),
        hoverdistance=40,
    )


def _scatter(part: Predictions, x: Sequence[Any], y: Sequence[Any]) -> Trace:
    colour, symbol = _PARTS[part.part]
    name = part.part.capitalize()
    if len(part.rows) < part.total_rows:
        name += f" ({len(part.rows):,} of {part.total_rows:,})"
    return _points(x, y, name, {"color": colour, "symbol": symbol, "size": 6, "opacity": 0.65})


def _guide(x: list[float], y: list[float]) -> Trace:
    return line(x, y, "Exact", NEUTRAL, 1.2, "dash", **_DECORATION)


def _axis(values: Sequence[float | None], loss: str) -> dict[str, str]:
    """Relative errors are only seen on a logarithmic axis."""
    positive = all(value is None or value > 0 for value in values)
    return {"type": "log", "tickformat": "~g"} if loss == "relative" and positive else {}


def predicted_figure(parts: Sequence[Predictions], target: str, loss: str) -> Figure:
    ends = [min(min(part.actual) for part in parts), max(max(part.actual) for part in parts)]
    traces = [*(_scatter(part, part.actual, part.predicted) for part in parts), _guide(ends, ends)]
    axis = _axis([*ends, *(value for part in parts for value in part.predicted)], loss)
    return figure(traces, f"Actual {_short(target)}", f"Predicted {_short(target)}", xaxis=axis, yaxis=axis)


def residual_figure(parts: Sequence[Predictions], target: str, loss: str) -> Figure:
    def residuals(part: Predictions) -> list[float | None]:
        pairs = zip(part.residuals, part.actual, strict=True)
        if loss != "relative":
            return part.residuals
        return [100 * miss / abs(actual) if miss is not None and actual else None for miss, actual in pairs]

    known = [value for part in parts for value in part.predicted if value is not None]
    traces = [_scatter(part, part.predicted, residuals(part)) for part in parts]
    guide = [_guide([min(known), max(known)], [0, 0])] if known else []
    title = "Actual − predicted" + ", in % of actual" * (loss == "relative")
    return figure([*traces, *guide], f"Predicted {_short(target)}", title, xaxis=_axis(known, loss))


def importance_figure(ranked: Sequence[Importance], labels: Mapping[str, str]) -> Figure:
    names = [text(entry.input) for entry in ranked]
    bars = {
        "type": "bar",
        "orientation": "h",
        "name": "Importance",
        "x": [entry.r2_loss for entry in ranked],
        "y": names,
        "error_x": {"array": [entry.deviation for entry in ranked], "color": NEUTRAL, "thickness": 1},
        "marker": {"color": PALETTE[0]},
        "hovertemplate": "%{y}: %{x:.3~g}<extra></extra>",
    }
    ticks = {
        "tickvals": names,
        "ticktext": [text(_short(labels[each.input], _LABEL_LENGTH)) for each in ranked],
    }
    return figure(
        [bars] if ranked else [],
        "Loss of R² when shuffled",
        "",
        yaxis={"type": "category", "range": [max(len(ranked), 5) - 0.5, -0.5], "ticks": "", **ticks},
        height=max(340, 70 + 18 * len(ranked)),
        meta={"empty": "This formula uses no input.", "columns": ["Loss of R²", "Input"]},
    )


def effect_figure(curves: Sequence[EffectCurve], name: str, target: str, labels: Mapping[str, str]) -> Figure:
    """All inputs share one vertical range, so that a weak effect looks weak."""
    curve = next((each for each in curves if each.input == name), None)
    if curve is None:
        raise NotFound(f"This formula does not use “{name}”.")
    mean, low, high = (np.array(values, dtype=np.float64) for values in (curve.mean, curve.low, curve.high))
    x: Sequence[Any] = curve.x
    axes = {}
    if isinstance(x[0], str):
        reach = {"array": high - mean, "arrayminus": mean - low, "color": PALETTE[0], "thickness": 1}
        marker = {"color": PALETTE[0], "size": 9}
        traces = [
            _points(
                list(map(text, x)), curve.mean, "Mean prediction", marker, error_y=reach, showlegend=False
            )
        ]
        axes = {"xaxis": {"type": "category"}}
    else:
        traces = [
            *band(x, low, high, "Prediction", PALETTE[0]),
            line(x, mean, "Mean prediction", PALETTE[0], showlegend=False),
        ]
    known = [value for each in curves for value in (*each.low, *each.mean, *each.high) if value is not None]
    shared = {"autorangeoptions": {"include": [min(known), max(known)]}} if known else {}
    return figure(
        traces,
        _short(labels[name], 36),
        labels[target] if len(labels[target]) <= _LABEL_LENGTH else "Prediction",
        yaxis=shared,
        meta={"columns": [name, target]},
        **axes,
    )
