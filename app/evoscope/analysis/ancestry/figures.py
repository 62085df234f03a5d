"""The figures of the Ancestry tab."""

from typing import Any, Literal

import numpy as np
from sqlalchemy.orm import Session

from evoscope.analysis.ancestry import tracing
from evoscope.analysis.ancestry.telling import maker_words, makers_of, operator_words, piece_of
from evoscope.analysis.models.names import short_names
from evoscope.analysis.run_figures import mark_events
from evoscope.base.errors import NotFound
from evoscope.charts.plots import (
    NEUTRAL,
    PALETTE,
    Figure,
    Trace,
    colour,
    dash,
    figure,
    line,
    translucent,
)
from evoscope.charts.tree import annotated_tree_figure
from evoscope.storage import series
from evoscope.storage.models import Run
from evoscope.storage.series import Columns
from evoscope_engine.ancestry.nursery import success_series
from evoscope_engine.ancestry.story import Ancestry, Move, Step
from evoscope_engine.measures import MEASURES

Name = Literal[
    "tree", "steps", "takeover", "founders", "ancestor", "success", "outcomes", "parents", "top-parent"
]

# An operator has few children in one generation, so longer runs are averaged in this many bins.
BINS = 30
_OUTCOMES = {"Better": PALETTE[2], "Equal": PALETTE[4], "Worse": PALETTE[1], "Invalid": NEUTRAL}
_SERIES = {
    "founders": "founders",
    "ancestor": "common_ancestor",
    "parents": "distinct_parents",
    "top-parent": "top_parent_share",
}
_FROM_ZERO = {"rangemode": "tozero"}
_PERCENT = {"tickformat": ".0%", "hoverformat": ".1%", "rangemode": "tozero"}


def operators_of(run: Run) -> list[str]:
    latest = run.latest or {}
    names = [name.removesuffix("_better") for name in latest if name.endswith("_better")]
    return [name for name in names if latest.keys() >= set(success_series(name))]


def draw(session: Session, run: Run, name: Name, node: int | None, operator: str | None) -> Figure:
    if reason := tracing.lack(run):
        raise NotFound(reason)
    if name == "tree":
        return _tree(tracing.story(session, run), short_names(run), node)
    if name == "takeover":
        return _muller(tracing.story(session, run))
    whole = series.read(session, run.id)
    if name == "steps":
        drawn = _steps(tracing.story(session, run), whole, node)
    elif name == "success":
        drawn = _success(whole, operators_of(run))
    elif name == "outcomes":
        drawn = _outcomes(whole, operator or next(iter(operators_of(run)), ""))
    else:
        title = MEASURES[measure := _SERIES[name]].title
        curve = line(whole["generation"], whole[measure], title, PALETTE[0], 1.4)
        y_title = "Born in generation" if name == "ancestor" else title
        drawn = figure([curve], "Generation", y_title, yaxis=_PERCENT if name == "top-parent" else _FROM_ZERO)
    mark_events(drawn, run, whole)
    return drawn


def _tree(story: Ancestry, names: dict[str, str], node: int | None) -> Figure:
    if not story["pieces"]:
        raise NotFound("This run's engine reported no cuts, so its nodes cannot be traced.")
    makers = {place: maker for maker in makers_of(story) for place in maker.nodes}
    ordered, piece = [makers[place] for place in sorted(makers)], piece_of(story, node)
    notes = [f"{maker_words(maker.step)}, generation {maker.step['generation']:,}" for maker in ordered]
    colours = [maker.colour for maker in ordered]
    return annotated_tree_figure(
        story["steps"][-1]["tree"], names, colours, notes, piece["nodes"] if piece else ()
    )


def _steps(story: Ancestry, whole: Columns, node: int | None) -> Figure:
    """The best quality, with the key steps and perhaps the moves of one piece."""
    best = whole.get("best_quality", np.full(whole["generation"].size, np.nan))
    traces = [line(whole["generation"], best, "Best quality", NEUTRAL, 1.6)]
    if piece := piece_of(story, node):
        dots = {"color": translucent(PALETTE[5], 0.7), "size": 7}
        traces.append(_points([piece["maker"], *piece["moves"]], "The chosen piece moves", marker=dots))
    children = [step["child"] for step in story["key_steps"]]
    traces.append(
        _points(
            children,
            "Key steps",
            mode="markers+text",
            text=[str(number + 1) for number in range(len(children))],
            textfont={"color": "#FFFFFF", "size": 11},
            marker={"color": PALETTE[0], "size": 18, "line": {"color": "#FFFFFF", "width": 1}},
            cliponaxis=False,
        )
    )
    y_title = "Quality (−MSE)" if "best_error" in whole else "Quality"
    return figure(traces, "Generation", y_title, showlegend=True)


def _points(births: list[Any], name: str, **style: Any) -> Trace:
    known: list[Step | Move] = births
    x, y = [birth["generation"] for birth in known], [birth["quality"] for birth in known]
    return {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y} | style


def _muller(story: Ancestry) -> Figure:
    generations, families = np.array(story["takeover"]["generations"]), story["takeover"]["families"]
    shares = np.array([family["shares"] for family in families])
    winners, last = story["steps"][0]["id"], generations.size - 1
    # Once one family holds all for good, there is nothing more to see.
    if shares[:, -1].max() == 1:
        fixed = last - int((shares[shares[:, -1].argmax(), ::-1] == 1).cumprod().sum()) + 1
        last = min(last, fixed + fixed // 5 + 2)
    traces = []
    for place, family in enumerate(families):
        own = family["founder"] == winners
        name = f"Random tree {family['founder']:,}" + ", the winner's founder" * own
        shade = PALETTE[0] if own else PALETTE[1 + place % (len(PALETTE) - 2)]
        traces.append(_area(generations[: last + 1], shares[place, : last + 1], name, shade, showlegend=own))
    others = (1 - shares.sum(axis=0)).clip(0).round(4)
    traces.append(_area(generations[: last + 1], others[: last + 1], "Smaller families", NEUTRAL))
    axis = _PERCENT | {"range": [0, 1]}
    return figure(traces, "Generation", "Share of the population", yaxis=axis, showlegend=True)


def _success(whole: Columns, operators: list[str]) -> Figure:
    """Of many operators, the most successful."""
    best = sorted(operators, key=lambda name: -np.nansum(whole[success_series(name)[0]]))[: len(PALETTE)]
    operators = [name for name in operators if name in best]
    traces = [
        line(
            *_binned(whole, success_series(name)[0]), operator_words([name]), colour(place), 1.6, dash(place)
        )
        for place, name in enumerate(operators)
    ]
    layout = {"yaxis": _PERCENT, "showlegend": True, "hovermode": "x unified"}
    return figure(traces, "Generation", "Share of its children", **layout)


def _outcomes(whole: Columns, operator: str) -> Figure:
    if not whole.keys() >= set(success_series(operator)):
        raise NotFound(f"This run records the success of no operator {operator[:50]!r}.")
    traces = [
        _area(*_binned(whole, name), title, shade)
        for name, (title, shade) in zip(success_series(operator), _OUTCOMES.items(), strict=True)
    ]
    layout = {"yaxis": _PERCENT | {"range": [0, 1]}, "showlegend": True, "hovermode": "x unified"}
    return figure(traces, "Generation", "Share of its children", **layout)


def _area(x: Any, y: Any, name: str, shade: str, **more: Any) -> Trace:
    return line(x, y, name, shade, 0.5, stackgroup="all", fillcolor=translucent(shade, 0.8), **more)


def _binned(whole: Columns, name: str) -> tuple[Any, Any]:
    """Generations and mean shares, leaving out the generations in which the operator had no child."""
    known = np.isfinite(whole[name])
    generations = whole["generation"][known]
    bins = (generations // max(1, np.ceil(whole["generation"][-1] / BINS))).astype(np.int64)
    counts = np.bincount(bins)
    x, y = (np.bincount(bins, values)[counts > 0] for values in (generations, whole[name][known]))
    return x / counts[counts > 0], y / counts[counts > 0]
