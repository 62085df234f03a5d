"""Every kind of figure that the chapter has."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sqlalchemy.orm import Session

from evoscope.analysis.comparison.curve_figure import curve_figure
from evoscope.analysis.comparison.curves import read_curve
from evoscope.analysis.population import snapshots
from evoscope.analysis.population.space_figures import space_multiples
from evoscope.charts.plots import Figure, colour, figure, line
from evoscope.storage import series
from evoscope.storage.models import Experiment, Json, Run
from evoscope.studies.charts import Chart
from evoscope.studies.similarity.design import ALGORITHMS, PROBLEMS
from evoscope.studies.similarity.findings import SIMILARITIES
from evoscope.studies.similarity.runs import finished_runs, history_of
from evoscope_engine.measures import MEASURES
from evoscope_engine.statistics.location import mean_interval

CURVES = {
    "similarity": ("Mean similarity of all pairs", tuple(SIMILARITIES)),
    "quality": ("Quality (R²)", ("best_quality", "mean_quality")),
}
MOST_PANELS = 12
_UNIT = {"range": [0, 1.02]}


def similarity_charts(session: Session, experiment: Experiment, _results: Json) -> dict[str, Chart]:
    charts = {}
    for (problem, algorithm), runs in finished_runs(session, experiment).items():
        name, title = f"{algorithm}-{problem}", f"{ALGORITHMS[algorithm]} on {PROBLEMS[problem]}"
        for kind, (y_title, measures) in CURVES.items():
            charts[f"{name}-{kind}"] = Chart(
                f"{title}: {kind}",
                "A thin line for each run, and their mean.",
                partial(_curves, session, runs, measures, y_title),
            )
            for measure in measures if algorithm == "alps" else ():
                charts[f"{name}-layers-{measure.replace('_', '-')}"] = Chart(
                    f"{title}: {MEASURES[measure].title.lower()} by layer",
                    "Means over the runs. Drag across a stretch to see single cycles.",
                    partial(_layers, session, runs, measure),
                )
        for measure in SIMILARITIES if algorithm == "alps" else ():
            charts[f"{name}-cycle-{measure.replace('_', '-')}"] = Chart(
                f"{title}: {MEASURES[measure].title.lower()} over a cycle",
                "The mean cycle in the runs' second half: see findings 7 and 8.",
                partial(_cycle, session, runs, measure),
            )
        charts[f"{name}-space"] = Chart(
            f"{title}: all pairs",
            f"The run with seed {runs[0].seed}. Each cell counts the pairs of trees that fall in it.",
            partial(_space, session, runs[0]),
        )
    return charts


def _curves(session: Session, runs: Sequence[Run], measures: Sequence[str], y_title: str) -> Figure:
    curves = [read_curve(session, MEASURES[measure].title, runs, measure) for measure in measures]
    return curve_figure(curves, "Generation", y_title, interval=False, singles=True, yaxis=_UNIT)


def _layers(session: Session, runs: Sequence[Run], measure: str) -> Figure:
    curves = [
        read_curve(session, f"Layer {layer}", runs, measure, layer=layer)
        for layer in series.layers_of(session, runs[0].id)
    ]
    drawn = curve_figure(
        curves, "Generation", MEASURES[measure].title, interval=False, yaxis={"rangemode": "tozero"}
    )
    # Five sawtooth curves overlap, and at full width they would hide each other.
    for trace in drawn["data"]:
        trace["line"]["width"] = 1.1
    return drawn


def _cycle(session: Session, runs: Sequence[Run], measure: str) -> Figure:
    histories = [history_of(session, run) for run in runs]
    traces = []
    for layer in histories[0].layers:
        mean = mean_interval(np.vstack([history.cycles(measure, layer) for history in histories])).centre
        traces.append(line(np.arange(len(mean)), mean, f"Layer {layer}", colour(layer)))
    y_title, y_axis = MEASURES[measure].title, {"rangemode": "tozero"}
    return figure(traces, "Generations since the reseeding", y_title, yaxis=y_axis, hovermode="x unified")


def _space(session: Session, run: Run) -> Figure:
    generations = snapshots.representative(session, run, MOST_PANELS)
    histograms = [snapshots.histogram(session, run, generation) for generation in generations]
    return space_multiples(histograms, columns=MOST_PANELS // 2)
