import csv
import io

import numpy as np
import plotly.graph_objects as go
from hypothesis import given, settings
from hypothesis import strategies as st

from evoscope.analysis.run_figures import CHARTS
from evoscope.charts.export import figure_csv
from evoscope.charts.plots import figure, line
from evoscope.charts.thinning import extremes, thinned
from tests.support.servers import spec


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), min_size=1, max_size=400), st.integers(10, 60))
def test_thinning_keeps_the_ends_the_extremes_and_a_gap(values, points):
    y = np.array(values)
    kept = extremes(y, points)

    assert len(kept) <= 1.5 * points + 2
    assert (kept[0], kept[-1]) == (0, len(y) - 1)
    assert np.isnan(y[kept]).any() == np.isnan(y).any()
    if not np.isnan(y).all():
        assert (np.nanmin(y[kept]), np.nanmax(y[kept])) == (np.nanmin(y), np.nanmax(y))


def test_every_dip_survives_and_zooming_restores_every_point():
    x = np.arange(10_000)
    whole = figure([line(x, np.where(x % 100 == 0, 0, 1), "dips", "#000000")], "x", "y")

    assert (thinned(whole, 400)["data"][0]["y"] == 0).sum() == 100
    assert set(range(5000, 5301)) <= set(thinned(whole, 400, 5000, 5300)["data"][0]["x"])


def test_names_stay_text_in_plots_and_in_spreadsheets():
    drawn = figure([line([1], [2], "=<b>A</b>", "#000000")], "x", "y")

    assert "<" not in drawn["data"][0]["name"]
    assert figure_csv(drawn).decode().splitlines()[1] == "'=<b>A</b>,1.0,2.0"


def test_every_chart_is_valid_plotly_and_its_csv_is_unthinned(shared_lab):
    _, [run] = shared_lab.complete(spec("alps", generations=45, population_size=10))
    for path in [*(f"figures/{name}" for name in CHARTS), "model/figures/tree"]:
        go.Figure(shared_lab.get(f"/runs/{run}/{path}"))

    text = shared_lab.api.get(f"/runs/{run}/figures/quality?format=csv&points=10").text
    best = [float(row[2]) for row in csv.reader(io.StringIO(text)) if row[0] == "Best quality"]
    assert best == shared_lab.get(f"/runs/{run}/series")["best_quality"]
