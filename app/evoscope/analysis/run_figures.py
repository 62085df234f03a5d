"""The curves of one run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from evoscope.base.errors import NotFound
from evoscope.charts.plots import NEUTRAL, PALETTE, Figure, Trace, colour, dash, figure, line, mark
from evoscope.storage import series
from evoscope.storage.models import Run
from evoscope.storage.series import Columns
from evoscope_engine.measures import MEASURES

MAX_MARKS = 100
_CONTEXT = ("best_error", "reseeded", "target_changed")


@dataclass(frozen=True)
class Chart:
    """A chart applies to the runs that record its first measure."""

    title: str
    y_title: str
    measures: tuple[str, ...]
    help: str
    by_layer: bool = False


_LAYERS = "Dotted lines mark reseedings of layer 0."
CHARTS = {
    "quality": Chart(
        "Quality",
        "Quality",
        ("best_quality", "mean_quality", "test_r2"),
        "The population's best and mean on the training rows, and the best model on the test rows.",
    ),
    "similarity": Chart(
        "Similarity",
        "Mean similarity of all pairs",
        ("genotypic_similarity", "phenotypic_similarity"),
        "Genotypic: the share of subtrees in common. Phenotypic: the squared correlation of outputs.",
    ),
    "length": Chart("Tree length", "Nodes", ("mean_length", "best_length"), "Growth without gain is bloat."),
    "invalid": Chart(
        "Invalid trees",
        "Share",
        ("invalid_share",),
        "Undefined or infinite on a training row.",
    ),
    "error": Chart(
        "Error", "Mean squared error", ("best_error",), "The best tree's error on the training rows."
    ),
    "pressure": Chart(
        "Selection pressure",
        "Children examined per place",
        ("selection_pressure",),
        "It rises as children that beat their parents become rare.",
    ),
    "layer-quality": Chart(
        "Best quality by layer", "Best quality", ("best_quality",), _LAYERS, by_layer=True
    ),
    "layer-mean-quality": Chart(
        "Mean quality by layer", "Mean quality", ("mean_quality",), _LAYERS, by_layer=True
    ),
    "layer-genotypic": Chart(
        "Genotypic similarity by layer", "Similarity", ("genotypic_similarity",), _LAYERS, by_layer=True
    ),
    "layer-phenotypic": Chart(
        "Phenotypic similarity by layer", "Similarity", ("phenotypic_similarity",), _LAYERS, by_layer=True
    ),
    "layer-size": Chart("Size by layer", "Trees", ("size",), _LAYERS, by_layer=True),
    "layer-age": Chart("Age by layer", "Mean age in generations", ("mean_age",), _LAYERS, by_layer=True),
}


def charts_for(run: Run) -> dict[str, Chart]:
    recorded = {"best_quality", "genotypic_similarity", "mean_length", "invalid_share", *(run.latest or ())}
    layered = "mean_age" in recorded
    return {
        name: c for name, c in CHARTS.items() if c.measures[0] in recorded and (layered or not c.by_layer)
    }


def measured(run: Run, columns: Columns, name: str) -> tuple[Any, Any]:
    """Generations and values. Similarity that was not due is no gap, so those generations are left out."""
    generation = columns["generation"]
    values = columns.get(name, np.full(len(generation), np.nan))
    every = run.configuration.algorithm["similarity_every"] if name.endswith("_similarity") else 1
    due = np.isfinite(values) | (generation % max(every, 1) == 0)
    return generation[due], values[due]


def run_figure(session: Session, run: Run, name: str) -> Figure:
    if name not in CHARTS:
        raise NotFound(f"A run has no figure {name[:50]!r}; it has {', '.join(CHARTS)}.")
    chart, whole = CHARTS[name], series.read(session, run.id, names={*CHARTS[name].measures, *_CONTEXT})
    on_error = "best_error" in whole
    if chart.by_layer:
        traces = _layer_lines(session, run, chart.measures[0])
    else:
        # R² does not belong on an axis of negative errors.
        shown = [m for m in chart.measures if m in whole and not (m == "test_r2" and on_error)]
        traces = [
            _curve(run, whole, measure, None, MEASURES[measure].title, colour(place), 1.6)
            for place, measure in enumerate(shown)
            if np.isfinite(whole[measure]).any()
        ]
    is_quality = chart.measures[0].endswith("_quality")
    y_title = chart.y_title + ((" (−MSE)" if on_error else " (R²)") if is_quality else "")
    y_axis: dict[str, Any] = {"rangemode": "tozero"}
    if chart.measures[0].endswith("_similarity") or (is_quality and not on_error):
        y_axis = {"range": [0, 1.02]}
    elif name == "error":
        y_axis = {"type": "log"}
    drawn = figure(traces, "Generation", y_title, yaxis=y_axis, hovermode="x unified", showlegend=True)
    mark_events(drawn, run, whole, reseedings=chart.by_layer)
    return drawn


def _curve(run: Run, columns: Columns, measure: str, layer: int | None, *style: Any) -> Trace:
    """`meta` tells a live page which series continues the line."""
    return line(*measured(run, columns, measure), *style, meta={"measure": measure, "layer": layer})


def _layer_lines(session: Session, run: Run, measure: str) -> list[Trace]:
    traces = []
    for layer in series.layers_of(session, run.id):
        style = f"Layer {layer}", colour(layer), 1.2, dash(layer)
        traces.append(
            _curve(run, series.read(session, run.id, layer, names=[measure]), measure, layer, *style)
        )
    if measure.endswith("_similarity"):
        traces.append(
            _curve(
                run, series.read(session, run.id, names=[measure]), measure, None, "All layers", NEUTRAL, 2
            )
        )
    return traces


def mark_events(drawn: Figure, run: Run, whole: Columns, reseedings: bool = False) -> None:
    def when(flag: str) -> Any:
        return whole["generation"][whole[flag] == 1] if flag in whole else []

    if reseedings:
        mark(drawn, when("reseeded")[-MAX_MARKS:])
    changes = when("target_changed")
    mark(drawn, changes, "new target" if len(changes) <= 8 else "", PALETTE[5])
    if run.fork_generation is not None:
        mark(drawn, [run.fork_generation], "fork", PALETTE[3])
