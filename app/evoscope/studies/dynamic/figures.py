"""The dynamic study's figures, drawn from its results."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sqlalchemy.orm import Session

from evoscope.charts.plots import NEUTRAL, Figure, Trace, colour, figure, line, translucent
from evoscope.storage.models import Experiment, Json
from evoscope.studies.charts import Chart
from evoscope.studies.dynamic.predictors import SIMILARITIES
from evoscope.studies.dynamic.table import LITTLE, column
from evoscope_engine.measures import MEASURES

SAMPLES = 3
_RESPONSES = {"continued": ("continue", "solid"), "restarted": ("restart", "dot")}


def dynamic_charts(_session: Session, _experiment: Experiment, results: Json) -> dict[str, Chart]:
    charts = {
        "differences": Chart(
            "Continuing against restarting",
            "First base population, with 95% intervals over the targets. The grey band counts as similar.",
            partial(_differences, results["bases"]),
        ),
        "distance": Chart(
            "Rank correlation of distance with error",
            "Above zero, farther targets have larger errors. Means and 95% intervals over the repeats.",
            partial(_correlations, results["distance"]["bases"]),
        ),
    }
    for measure in SIMILARITIES:
        charts[measure.replace("_", "-")] = Chart(
            f"{MEASURES[measure].title} at the change",
            "One point for each base population, marked with the number of its base.",
            partial(_diversity, results["diversity"]["populations"], measure),
        )
    for base in results["bases"]:
        number = base["number"]
        charts[f"base-{number}-targets"] = Chart(
            f"Base {number}: sample targets",
            f"The base and each bucket's first {SAMPLES} targets. Dashed ones were constructed.",
            partial(_targets, base),
        )
        for centre in ("mean", "median"):
            charts[f"base-{number}-{centre}"] = Chart(
                f"Base {number}: {centre} adaptation",
                f"The {centre} over a bucket's targets. Solid: continuing. Dotted: restarting.",
                partial(_adaptation, base, centre),
            )
    return charts


def _label(bucket: Json) -> str:
    return f"Distance {bucket['lower']:g}"


def _with_intervals(x: Sequence[float], measured: Sequence[Json], name: str, place: int) -> Trace:
    value, low, high = (column(measured, end) for end in ("value", "low", "high"))
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": np.array(x),
        "y": value,
        "marker": {"color": colour(place), "size": 7},
        "error_y": {"array": high - value, "arrayminus": value - low, "width": 0, "thickness": 1.5},
    }


def _by_base(numbers: Sequence[int], series: dict[str, list[Json]], y_title: str) -> Figure:
    """Each series a little to the side of the one before."""
    offsets = (np.arange(len(series)) - (len(series) - 1) / 2) * 0.6 / len(series)
    traces = [
        _with_intervals([round(number + offset, 2) for number in numbers], measured, name, place)
        for place, (offset, (name, measured)) in enumerate(zip(offsets, series.items(), strict=True))
    ]
    return figure(
        traces,
        "Base target",
        y_title,
        xaxis={"tickvals": numbers, "showgrid": False},
        yaxis={"range": [-1.05, 1.05], "zeroline": True, "zerolinecolor": NEUTRAL},
        showlegend=True,
    )


def _differences(bases: Sequence[Json]) -> Figure:
    series = {
        _label(buckets[0]): [bucket["difference"] for bucket in buckets]
        for buckets in zip(*(base["buckets"] for base in bases), strict=True)
    }
    drawn = _by_base([base["number"] for base in bases], series, "← continuing wins · restarting wins →")
    similar = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": -LITTLE, "y1": LITTLE}
    drawn["layout"]["shapes"] = [
        similar | {"fillcolor": translucent(NEUTRAL, 0.2), "line": {"width": 0}, "layer": "below"}
    ]
    drawn["layout"]["meta"] = {"columns": ["Base target", "(continued − restarted) / the larger"]}
    return drawn


def _correlations(bases: Sequence[Json]) -> Figure:
    series = {"Continuing": "continued", "Restarting": "restarted"}
    measured = {title: [base[name] for base in bases] for title, name in series.items()}
    return _by_base([base["number"] for base in bases], measured, "Spearman's correlation")


def _diversity(populations: Sequence[Json], measure: str) -> Figure:
    traces = []
    for place, number in enumerate(dict.fromkeys(point["number"] for point in populations)):
        own = [point for point in populations if point["number"] == number]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers+text",
                "name": f"Base {number}",
                "x": column(own, measure),
                "y": column(own, "restart_share"),
                "texttemplate": str(number),
                "textfont": {"size": 10},
                "marker": {"color": translucent(colour(place), 0.45), "size": 18},
                "cliponaxis": False,
            }
        )
    y_axis = {"range": [-0.05, 1.05], "tickformat": ".0%", "hoverformat": ".0%"}
    y_title = "Targets on which restarting wins"
    return figure(traces, MEASURES[measure].title, y_title, yaxis=y_axis, showlegend=False)


def _targets(base: Json) -> Figure:
    traces = [
        line(
            base["x"],
            target["values"],
            _label(bucket),
            colour(place),
            1.2,
            "dash" if target["constructed"] else "solid",
            legendgroup=str(place),
            showlegend=not sample,
        )
        for place, bucket in enumerate(base["buckets"])
        for sample, target in enumerate(bucket["targets"][:SAMPLES])
    ]
    traces.append(line(base["x"], base["values"], "Base", NEUTRAL, 3.5, legendrank=0))
    return figure(traces, "x", "Target", showlegend=True)


def _adaptation(base: Json, centre: str) -> Figure:
    traces = []
    for place, bucket in enumerate(base["buckets"]):
        for response, curves in bucket["curves"].items():
            word, pattern = _RESPONSES[response]
            errors, name = curves[centre], f"{bucket['lower']:g}, {word}"
            traces.append(line(np.arange(len(errors)), errors, name, colour(place), 2, pattern))
    return figure(
        traces,
        "Generations since the change",
        "Best mean squared error",
        yaxis={"rangemode": "tozero"},
        hovermode="x unified",
        meta={"empty": "No bucket of this base has a target."},
    )
