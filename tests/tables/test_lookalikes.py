"""More kinds of what is no measurement, each beside measurements that look like it."""

import tracemalloc

import numpy as np
import pytest

from evoscope_engine.problems.screening.codes import find_codes
from tests.tables.test_measurements import (
    COUNT,
    NAMES,
    X,
    Y,
    Z,
    coded,
    deviation,
    problem,
    read,
    summary,
    text,
)


@pytest.mark.parametrize(
    "code", [-7, -88, 98, 255, -128, -273.15, -3276.8, 6553.5, -888.8, -6999, 1000, 1e10]
)
def test_codes_of_surveys_and_loggers(code):
    assert read({"x": X, "y": coded(Y, code)}).options.missing == [code]


@pytest.mark.parametrize("settings", [[-1, 0.1, 0.2, 0.3, 0.5], [-100, 0, 20, 40, 60], [10, 20, 30, 40, 111]])
def test_a_setting_that_was_run_as_often_as_the_others_is_no_code(settings):
    assert read({"x": np.resize(settings, 40), "y": Y}).options.missing == []


@pytest.mark.parametrize("value", [999, -99, 6e24])
def test_a_far_value_that_the_target_follows_is_no_code(value):
    x = coded(X, value)
    assert read({"x": x, "y": 2.5 * x + Z / 10}).options.missing == []
    assert read({"x": x, "y": coded(Y + 90, 0)}).options.missing == [value]


UNCERTAINTIES = (
    "Standardabweichung|écart-type|incertitude sur y|error de y|niepewność|погрешность|误差|y_tol|y_var"
    "|95% CI|y_err_pct|measurement error|SD of y|Std. Dev.|1σ|y_err_upper|delta_y|yError"
)


@pytest.mark.parametrize("name", UNCERTAINTIES.split("|"))
def test_uncertainties_in_other_words(name):
    assert problem({"x": X, "y": Y, name: Y / 20})[0].inputs == ("x",)


@pytest.mark.parametrize(
    ("target", "name"), [("velocity", "vel_err"), ("yield_MPa", "yield_sd"), ("mass/kg", "mass error/kg")]
)
def test_an_uncertainty_may_shorten_the_name_of_its_subject(target, name):
    assert problem({"x": X, target: Y, name: Y / 20}, target)[0].inputs == ("x",)


@pytest.mark.parametrize(
    ("target", "name", "relative"),
    [("y", "y_err (%)", True), ("y", "rel_err", True), ("y (%)", "y_err (%)", False)],
)
def test_an_uncertainty_in_percent_is_a_share_of_the_target(target, name, relative):
    made, notes = problem({"x": X, target: Y, name: X / 9}, target, uncertainty=name)

    np.testing.assert_allclose(made.weights, (made.X[:, 0] / 9 * made.y**relative) ** -2)
    assert len(notes) == relative


def test_numbered_columns_keep_their_own_uncertainties():
    table = read({"y1": X, "y2": Y, "y1_err": X / 9, "y2_err": coded(Y / 9, -1, [3])})
    assert [column.uncertainty_of for column in table.columns] == [None, None, "y1", "y2"]


def test_an_ordinary_word_or_the_only_input_is_no_uncertainty_or_identifier():
    assert problem({"x": X, "ba": Y, "base": Y / 9}, "ba")[0].inputs == ("x", "base")
    assert problem({"y": Y, "dy": Y / 9})[0].inputs == ("dy",)
    assert problem({"trial": COUNT, "y": Y})[0].inputs == ("trial",)
    assert problem({"carbon number": COUNT, "x": X, "y": 14 * COUNT + X})[0].inputs == ("carbon number", "x")


@pytest.mark.parametrize("name", ["Order", "Load case"])
@pytest.mark.parametrize("counter", [COUNT, COUNT[::-1], np.argsort(Z)])
def test_a_counter_in_any_order_is_no_input_even_in_a_grid(name, counter):
    a, b = np.repeat([1, 2, 3, 4, 5], 8), np.resize([1, 2, 3, 5, 8, 9, 11, 14], 40)
    assert problem({name: counter, "a": a, "b": b, "y": a * b})[0].inputs == ("a", "b")


CLOSINGS = {
    "median": [summary("Mediaani", np.median, 3)],
    "range": [summary("Spannweite", np.ptp), summary("Schnitt", np.mean)],
    "heading": [["Statistik", "", "", ""], summary("Schnitt", np.mean), summary("Streuung", deviation)],
    "in words": [["Mean ± SD", "5 ± 3", "0 ± 3", "12 ± 5"]],
    "described": [
        summary("mean", np.mean),
        summary("std", deviation),
        summary("25%", lambda values: np.quantile(values, 0.25)),
        summary("50%", np.median),
        summary("max", np.max),
    ],
    "printed": [["Printed", "2024-03-01", "", ""]],
}


@pytest.mark.parametrize("first", [NAMES, COUNT], ids=["names", "ids"])
@pytest.mark.parametrize("closing", CLOSINGS)
def test_other_closing_rows(closing, first):
    assert read({"sample": first, "x": X, "z": Z, "y": Y}, *CLOSINGS[closing]).rows == 40


def test_the_means_of_groups_in_another_language():
    groups = [
        [[name, *row] for row in zip(X[at], Y[at], strict=True)]
        for name, at in (("a", slice(9)), ("b", slice(9, 20)))
    ]
    rows = [
        row for group in groups for row in [*group, ["Moyenne", *np.mean([r[1:] for r in group], 0).round(3)]]
    ]
    assert read(text({"kind": [], "x": [], "y": []}, *rows)).rows == 20


def test_rows_that_only_look_like_summaries_stay():
    assert read({"grade": np.resize(["304", "316", "Std"], 40), "x": X, "y": Y}).rows == 40
    assert read("x,y\n10,20\n20,40\n30,60\n40,80\n100,200\n").rows == 5
    assert read("case,a,b,c\nLow,1,10,100\nHigh,3,30,300\nMean,2,20,200\n").rows == 3


@pytest.mark.parametrize(("names", "units"), [("время,сила,путь", "с,Н,мм"), ("t,T,p", "in s,in K,in bar")])
def test_units_in_other_words(names, units):
    assert [column.name for column in read(f"{names}\n{units}\n1,2,3\n4,6,8\n").columns] == names.split(",")


@pytest.mark.parametrize(("levels", "rows"), [(3, 9), (20, 200)])
def test_a_category_with_enough_rows_for_each_level_is_an_input(levels, rows):
    columns = {"alloy": np.resize(NAMES[:levels], rows), "x": np.resize(X, rows), "y": np.resize(Y, rows)}
    assert problem(columns)[0].inputs == ("alloy", "x")


def test_looking_for_codes_holds_little_more_than_one_column_at_a_time():
    columns = np.random.default_rng(0).uniform(10, 99, (40, 20_000))
    columns[7, 100] = -999
    tracemalloc.start()
    found = find_codes(list(columns))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert found == [[-999] if place == 7 else [] for place in range(40)]
    assert peak < columns.nbytes
