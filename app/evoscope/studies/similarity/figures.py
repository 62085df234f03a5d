"""Every kind of figure that the chapter has."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from sqlalchemy.orm import Session

from evoscope.comparison.curve_figure import curve_figure
from evoscope.comparison.curves import read_curve
from evoscope.figures.plots import Figure
from evoscope.figures.space import space_multiples
from evoscope.inside import snapshots
from evoscope.storage import series
from evoscope.storage.models import Experiment, Json, Run
from evoscope.studies.charts import Chart
from evoscope.studies.similarity.design import ALGORITHMS, PROBLEMS
from evoscope.studies.similarity.runs import finished_runs
from evoscope_engine.measures import MEASURES

CURVES = {
    "similarity": ("Mean similarity of all pairs", ("genotypic_similarity", "phenotypic_similarity")),
    "quality": ("Quality (R²)", ("best_quality", "mean_quality")),
}
MOST_PANELS = 12
_UNIT = {"range": [0, 1.02]}


def similarity_charts(session: Session, experiment: Experiment, _results: Json) -> dict[str, Chart]:
    groups: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in finished_runs(session, experiment):
        groups[run.configuration.problem["builtin"], run.configuration.algorithm["kind"]].append(run)
    charts = {}
    for (problem, algorithm), runs in groups.items():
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


def _space(session: Session, run: Run) -> Figure:
    generations = snapshots.representative(session, run, MOST_PANELS)
    return space_multiples([snapshots.histogram(session, run, generation) for generation in generations])
