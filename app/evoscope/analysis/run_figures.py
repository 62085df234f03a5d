"""The curves of one run."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from evoscope.base.errors import NotFound
from evoscope.charts.plots import NEUTRAL, PALETTE, Figure, Trace, colour, dash, figure, line, mark
from evoscope.runs.profile import profile_of
from evoscope.storage import series
from evoscope.storage.models import Run
from evoscope.storage.series import Columns
from evoscope_engine.kernels.pedigree import OUTCOME_NAMES
from evoscope_engine.measures import MEASURES, describe
from evoscope_engine.profile import Profile

MAX_MARKS = 100
NO_OUTPUTS = "This run's engine reported no outputs, so the trees' quality is not known."


@dataclass(frozen=True)
class Chart:
    """A chart applies to the runs that record its first measure. `by_layer` draws each layer or island."""

    title: str
    y_title: str
    measures: tuple[str, ...]
    help: str
    by_layer: bool = False
    marks_events: bool = False


def _by_group(title: str, y_title: str, measure: str) -> Chart:
    return Chart(title, y_title, (measure,), "", by_layer=True, marks_events=True)


def _of_islands(kind: str) -> Chart:
    measures = f"within_{kind}_similarity", f"between_{kind}_similarity"
    return Chart(f"Islands: {kind} similarity", "Mean similarity", measures, "", marks_events=True)


_EVENTS = {
    "reseeded": "Dotted lines mark reseedings of layer 0.",
    "migrated": "Dotted lines mark migrations.",
}
_ALWAYS = ("quality", "similarity", "length")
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
    "fitness": Chart(
        "The engine's own fitness", "Fitness", ("best_fitness", "mean_fitness"), "As the engine reported it."
    ),
    "hypervolume": Chart(
        "Hypervolume", "Share of the plane", ("hypervolume",), "It grows as the Pareto front moves outward."
    ),
    "coverage": Chart("Coverage", "Share of cells", ("coverage",), "The cells of the grid that hold a tree."),
    "qd-score": Chart(
        "QD score", "Sum of quality", ("qd_score",), "It grows as cells fill and as they improve."
    ),
    "age": Chart("Age", "Mean age in generations", ("mean_age",), "It drops when a younger line takes over."),
    "length": Chart("Tree length", "Nodes", ("mean_length", "best_length"), "Growth without gain is bloat."),
    "variety": Chart(
        "Shapes and copies",
        "Share",
        ("shape_similarity", "distinct_share"),
        "Shape: genotypic similarity, numbers aside. Distinct: different trees, over all trees.",
    ),
    "invalid": Chart(
        "Invalid trees", "Share", ("invalid_share",), "Undefined or infinite on a training row."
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
    "islands-genotypic": _of_islands("genotypic"),
    "islands-shape": _of_islands("shape"),
    "islands-phenotypic": _of_islands("phenotypic"),
    "layer-quality": _by_group("Best quality", "Best quality", "best_quality"),
    "layer-mean-quality": _by_group("Mean quality", "Mean quality", "mean_quality"),
    "layer-genotypic": _by_group("Genotypic similarity", "Similarity", "genotypic_similarity"),
    "layer-phenotypic": _by_group("Phenotypic similarity", "Similarity", "phenotypic_similarity"),
    "layer-size": _by_group("Size", "Trees", "size"),
    "layer-age": _by_group("Age", "Mean age in generations", "mean_age"),
}


def charts_for(run: Run) -> dict[str, Chart]:
    """The charts of the run's overview: those that suit it, then one for each series that is new to us."""
    profile = profile_of(run.configuration)
    recorded = dict.fromkeys([*profile.measures, *(run.latest or ())])
    unsuited = {
        None: {name for name, chart in CHARTS.items() if chart.by_layer},
        "layer": {"age"},
        "island": {"layer-size"},
    }[profile.group] | {"islands-genotypic" if profile.fits_constants else "islands-shape"}
    if run.latest and "best_quality" not in run.latest:
        unsuited.add("quality")
    suited = [name for name, chart in CHARTS.items() if name in _ALWAYS or chart.measures[0] in recorded]
    known = {*MEASURES, profile.event, "recovered", *(m for chart in CHARTS.values() for m in chart.measures)}
    # Operators' success has its place among the ancestry.
    own = [name for name in recorded if name not in known and name.rpartition("_")[2] not in OUTCOME_NAMES]
    names = [name for name in suited if name not in unsuited] + [f"measure-{name}" for name in own]
    return {name: chart_of(run, profile, name) for name in names}


def chart_of(run: Run, profile: Profile, name: str) -> Chart:
    if name not in CHARTS:
        measure = name.removeprefix("measure-")
        if measure == name or measure not in {*profile.measures, *(run.latest or ())}:
            raise NotFound(
                f"This run has no figure {name[:50]!r}. There are {', '.join(CHARTS)},"
                " and measure-NAME for each of its series."
            )
        about = profile.measures.get(measure) or describe(measure)
        return Chart(about.title, about.title, (measure,), about.description)
    chart = CHARTS[name]
    if chart.by_layer:
        chart = replace(chart, title=f"{chart.title} by {profile.group or 'layer'}")
    return replace(chart, help=_EVENTS.get(profile.event or "", "")) if chart.marks_events else chart


def measured(run: Run, columns: Columns, name: str) -> tuple[Any, Any]:
    """Generations and values. Similarity that was not due is no gap, so those generations are left out."""
    generation = columns["generation"]
    values = columns.get(name, np.full(len(generation), np.nan))
    known = np.isfinite(values)
    if known.all() or not (_is_similarity(name) or name == "distinct_share"):
        return generation, values
    due = known | (generation % (profile_of(run.configuration).similarity_every or 1) == 0)
    return generation[due], values[due]


def run_figure(session: Session, run: Run, name: str) -> Figure:
    return chart_figure(session, run, chart_of(run, profile_of(run.configuration), name))


def chart_figure(session: Session, run: Run, chart: Chart) -> Figure:
    profile, first = profile_of(run.configuration), chart.measures[0]
    event = profile.event if chart.marks_events else None
    whole = series.read(session, run.id, names={*chart.measures, "target_changed", *filter(None, [event])})
    on_error = profile.objective == "mse"
    if chart.by_layer:
        traces = _group_lines(session, run, first, profile.group or "layer")
    else:
        # R² does not belong on an axis of negative errors.
        shown = [m for m in chart.measures if m in whole and not (m == "test_r2" != first and on_error)]
        traces = [
            _curve(
                run,
                whole,
                measure,
                None,
                (profile.measures.get(measure) or describe(measure)).title,
                colour(place),
                1.6,
            )
            for place, measure in enumerate(shown)
            if np.isfinite(whole[measure]).any()
        ]
    is_quality, is_similarity = first in ("best_quality", "mean_quality"), _is_similarity(first)
    y_title = chart.y_title + ((" (−MSE)" if on_error else " (R²)") if is_quality else "")
    y_axis: dict[str, Any] = {"rangemode": "tozero"}
    if is_similarity or (is_quality and not on_error):
        y_axis = {"range": [0, 1.02]}
    elif first == "best_error":
        y_axis = {"type": "log"}
    drawn = figure(traces, "Generation", y_title, yaxis=y_axis, hovermode="x unified", showlegend=True)
    if is_similarity and not profile.similarity_every:
        drawn["layout"]["meta"] = {"empty": "Similarity is switched off in this run."}
    elif whole["generation"].size and first not in whole:
        drawn["layout"]["meta"] = {"empty": NO_OUTPUTS if is_quality else "This run did not record it."}
    mark_events(drawn, run, whole, event)
    return drawn


def _is_similarity(measure: str) -> bool:
    return measure.endswith(("genotypic_similarity", "phenotypic_similarity", "shape_similarity"))


def _curve(run: Run, columns: Columns, measure: str, layer: int | None, *style: Any) -> Trace:
    """`meta` tells a live page which series continues the line."""
    return line(*measured(run, columns, measure), *style, meta={"measure": measure, "layer": layer})


def _group_lines(session: Session, run: Run, measure: str, group: str) -> list[Trace]:
    traces = []
    for layer in series.layers_of(session, run.id):
        style = f"{group.capitalize()} {layer}", colour(layer), 1.2, dash(layer)
        traces.append(
            _curve(run, series.read(session, run.id, layer, names=[measure]), measure, layer, *style)
        )
    if traces and _is_similarity(measure):
        whole = series.read(session, run.id, names=[measure])
        traces.append(_curve(run, whole, measure, None, f"All {group}s", NEUTRAL, 2))
    return traces


def mark_events(drawn: Figure, run: Run, whole: Columns, event: str | None = None) -> None:
    def when(flag: str) -> Any:
        return whole["generation"][whole[flag] == 1] if flag in whole else []

    if event:
        mark(drawn, when(event)[-MAX_MARKS:])
    changes = when("target_changed")
    mark(drawn, changes, "new target" if len(changes) <= 8 else "", PALETTE[5])
    if run.fork_generation is not None:
        mark(drawn, [run.fork_generation], "fork", PALETTE[3])
