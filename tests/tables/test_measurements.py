"""What is not a measurement stays out, what is one gets in, and ordinary tables are left alone."""

import numpy as np
import pytest

from evoscope.tables import ReadOptions, Table, TableSelection, read_table, table_problem
from evoscope_engine.errors import InputError

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 10, 40).round(2)
Z = RANDOM.uniform(-5, 5, 40).round(2)
Y = (2 * X + 1 + RANDOM.normal(0, 0.3, 40)).round(2)
COUNT = np.arange(1, 41)
NAMES = [f"P{n}x" for n in COUNT]
WORDS = [first + second for first in "abcdefgh" for second in "jklmp"]


def text(columns, *closing):
    rows = [columns, *zip(*columns.values(), strict=True), *closing]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def read(columns, *closing, **options):
    content = columns if isinstance(columns, str) else text(columns, *closing)
    return read_table(content.encode(), "t.csv", ReadOptions(**options))


def problem(columns, target="y", **selection):
    # Through the stored form, as the service does.
    table = Table.from_bytes(read(columns).to_bytes())
    return table_problem(table, TableSelection(target=target, **selection), "t")


def coded(values, code, rows=(3, 9, 20, 31)):
    values = np.array(values, dtype=float)
    values[list(rows)] = code
    return values


CODES = [-999, -9999, -99, -9, -1, -99.9, -999.25, -200, -8888, 99, 999, 9999, 99999, 999.9, 7777, -32768]


@pytest.mark.parametrize("code", [*CODES, 65535, 1e30, 9.9e37, -3.4028235e38, 1e6])
@pytest.mark.parametrize("name", ["x", "y"])
def test_a_code_is_missing_in_the_target_and_in_inputs(name, code):
    columns = {"x": X, "y": Y}
    table = read(columns | {name: coded(columns[name], code)})

    np.testing.assert_array_equal(table.column(name).values, coded(columns[name], np.nan))
    assert table.options.missing == [code]
    assert "code for a missing value, on lines 5, 11, 22 and 33" in table.notes[0]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (coded(X, -999, [7]), [-999]),
        (coded(X * 1000, -999, [7]), [-999]),
        (coded(Z, -9999, [7]), [-9999]),
        (coded(Z * 1000, -999), [-999]),
        (coded(coded(X, -999), -9999, [0]), [-9999, -999]),
        (coded(coded(X, -999), 9999, [0]), [-999, 9999]),
        (coded(COUNT % 5, -999), [-999]),
        (coded(COUNT % 2, 9999), [9999]),
        (coded(COUNT % 5 + 1, 99), [99]),
        (coded(COUNT + 20, -1, [2, 7]), [-1]),
        (coded(COUNT + 20, 99), [99]),
        (coded(X * 14 - 30, -99), [-99]),
        (coded(X * 50, -99, [7]), [-99]),
    ],
)
def test_codes_that_are_rare_mixed_or_among_few_values(values, codes):
    assert read({"x": values, "y": Y}).options.missing == codes


ORDINARY = {
    "coded factor": np.resize([-1, 0, 1], 40),
    "two levels": np.resize([-1, 1], 40),
    "whole steps": np.resize(np.arange(-1, 9), 40),
    "decades": np.resize([0.1, 1, 10, 100, 1000, 10_000], 40),
    "prices": np.resize([4.99, 9.99, 19.99, 49.99, 99.99, 199.99, 999], 40),
    "popular price": coded(COUNT * 100 + 49, 999),
    "dearest price": coded(COUNT * 10 + 9, 999),
    "purity": coded(X + 89, 99.9),
    "counting up": COUNT + 959,
    "percent": coded(X * 9, 99),
    "one of many": coded(X * 150, 999, [7]),
    "below zero": coded(Z * 30, -99, [7]),
    "liquid nitrogen": coded(X * 10, -196),
    "freezer": coded(X + 20, -80),
    "switched off": coded(X + 90, 0),
    "saturated": np.clip(Z, -1, 1),
    "calibration point": coded(X, 100),
    "astronomy": np.geomspace(1e20, 1e30, 40),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_numbers_that_only_look_like_codes_stay(name):
    table = read({"x": ORDINARY[name], "y": Y})
    assert (table.column("x").missing, table.rows, table.notes) == (0, 40, [])


def test_codes_can_be_given_or_denied():
    columns = {"x": coded(X, 0), "y": coded(Y, -999, [1, 2])}

    def gaps(missing):
        return [column.missing for column in read(columns, missing=missing).columns]

    assert [gaps(each) for each in (None, [], "none", [0], ["0, −999"])] == [
        [0, 2],
        [0, 0],
        [0, 0],
        [4, 0],
        [4, 2],
    ]
    assert "-999 is read as a number" in read(columns, missing=[0]).notes[1]


@pytest.mark.parametrize(
    "name",
    [
        "y_err",
        "yerr",
        "Y error",
        "err_y",
        "dy",
        "Δy",
        "σ_y",
        "sigma_y",
        "y_sd",
        "y std",
        "u(y)",
        "±",
        "error",
    ],
)
def test_an_uncertainty_is_no_input_and_is_offered(name):
    y = 3 * X**0.7
    made, notes = problem({"x": X, "y": y, name: y / 20})

    assert made.inputs == ("x",) and made.weights is None
    assert notes == [
        f"“{name}” is not an input: it is the uncertainty of “y”.",
        f"“{name}” can be chosen as the uncertainty, so that precise rows count more.",
    ]
    assert problem({"x": X, "y": y, name: y / 20}, inputs=[name])[0].inputs == (name,)


def test_uncertainties_are_matched_past_units_and_kept_from_inputs_too():
    columns = {"T (K)": X, "T err (K)": X / 9, "Rate mean [1/s]": Y, "Rate SD [1/s]": Y / 9}
    assert problem(columns, "Rate mean [1/s]")[0].inputs == ("T (K)",)


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"F": X, "L": Z + 9, "dL": X * (Z + 9) / 1e3}, "F"),
        ({"F": X, "L": Z + 9, "dL": X * (Z + 9) / 1e3}, "L"),
        ({"strain": X / 1e3, "sigma": X * 200, "y": Y}, "strain"),
        ({"wind": X, "wind_std": X / 9, "y": Y}, "y"),
        ({"x": X, "y": Y, "error": Z}, "y"),
    ],
)
def test_changes_and_stresses_are_no_uncertainties(columns, target):
    assert set(problem(columns, target)[0].inputs) == set(columns) - {target}


def test_weights_come_from_either_kind_of_column():
    columns = {"x": X, "y": Y, "s": X / 10, "w": coded(X, 0, [5])}
    by_error, _ = problem(columns, uncertainty="s", inputs=["x"])
    by_weight, notes = problem(columns, weights="w")

    np.testing.assert_allclose(by_error.weights, 100 / by_error.X[:, 0] ** 2)
    assert by_weight.inputs == ("x", "s") and by_weight.weights.tolist() == by_weight.X[:, 0].tolist()
    assert notes == ["Left out line 7, where the weight is 0."]


@pytest.mark.parametrize(
    ("selection", "cause", "field"),
    [
        ({"weights": "z"}, "cannot be negative", "weights"),
        ({"uncertainty": "s"}, "above 0, but “s” has 0: see line 7", "uncertainty"),
        ({"weights": "x", "uncertainty": "x"}, "not both", "weights"),
        ({"uncertainty": "y"}, "relative loss", "uncertainty"),
        ({"weights": "name"}, "holds text", "weights"),
    ],
)
def test_unusable_weights_are_refused(selection, cause, field):
    with pytest.raises(InputError, match=cause) as caught:
        problem({"name": NAMES, "x": X, "z": Z, "s": coded(X, 0, [5]), "y": Y}, **selection)
    assert caught.value.field == field


@pytest.mark.parametrize("name", ["Identifier", "UDI", "S/N", "Lfd. Nr.", "Specimen", "Sorszám", "n"])
@pytest.mark.parametrize("order", [np.arange(40), np.argsort(X), np.argsort(Y)])
def test_a_row_counter_is_no_input_however_the_table_is_sorted(name, order):
    made, notes = problem({name: COUNT, "x": X[order], "y": Y[order]})
    assert made.inputs == ("x",) and f"“{name}” is not an input" in notes[0]


@pytest.mark.parametrize("name", ["day", "n", "t", "teeth"])
def test_a_counter_stays_if_it_is_the_only_input_or_the_target_needs_it(name):
    assert problem({name: COUNT, "y": COUNT**2})[0].inputs == (name,)
    assert problem({name: COUNT, "y": COUNT**2, "y_err": COUNT})[0].inputs == (name,)
    assert problem({name: COUNT, "z": Z, "y": COUNT**2 + Z / 10})[0].inputs == (name, "z")
    assert problem({name: COUNT, "z": Z, "y": COUNT / 10 + 9 * Z})[0].inputs == (name, "z")


def summary(label, statistic, digits=2):
    return [label, *(round(float(statistic(values)), digits) for values in (X, Z, Y))]


def deviation(values):
    return np.std(values, ddof=1)


CLOSINGS = {
    "english": [summary("Average", np.mean), summary("Standard deviation", deviation)],
    "finnish": [summary("Keskiarvo", np.mean, 1), summary("Keskihajonta", np.std, 1)],
    "japanese": [summary("合計", np.sum)],
    "unlabelled": [summary("", np.mean, 6), summary("", deviation, 6)],
    "all of them": [
        *(summary(f"s{n}", each) for n, each in enumerate([len, np.min, np.max, np.median, np.mean, np.var]))
    ],
    "ends": [summary("Lowest", np.min), summary("Highest", np.max), summary("Mittel", np.mean)],
    "total": [summary("Total", np.sum, 0)],
}


@pytest.mark.parametrize(
    "first", [NAMES, WORDS, COUNT, np.resize(["a", "b"], 40)], ids=["codes", "words", "ids", "kinds"]
)
@pytest.mark.parametrize("closing", CLOSINGS)
def test_closing_statistics_are_set_aside_in_any_language(closing, first):
    columns = {"sample": first, "x": X, "z": Z, "y": Y}
    table, clean = read(columns, *CLOSINGS[closing]), read(columns)

    assert table.summary()["columns"] == clean.summary()["columns"]
    assert len(table.notes) == 1 and "as totals or statistics" in table.notes[0]
    assert read(columns, *CLOSINGS[closing], keep_summaries=True).rows == 40 + len(CLOSINGS[closing])


def test_statistics_of_one_column_under_a_label_in_the_other():
    closing = ["Moyenne", Y.mean().round(1)], ["Écart type", deviation(Y).round(1)], ["CV", 0.41]
    assert read({"x": X, "y": Y}, *closing).rows == 40
    assert read({"x": X, "y": Y}, ["Mean", 1], ["Spread", 2]).rows == 40


@pytest.mark.parametrize("with_codes", [True, False])
def test_a_mean_is_found_whether_it_counted_the_codes_or_not(with_codes):
    y = coded(Y, -999)
    mean = y.mean() if with_codes else y[y > 0].mean()
    table = read({"name": NAMES, "x": X, "y": y}, ["Medel", X.mean().round(3), mean.round(3)])
    assert (table.rows, table.column("y").missing) == (40, 4)


def test_subtotals_go_and_a_leading_total_too():
    parts = "North,1.5,2\nNorth,2.5,9\nNorth Total,4,11\nSouth,4,1\nSouth,7,3\nSouth Total,11,4\n"
    assert read(f"area,x,y\n{parts}Grand Total,15,15\n").lines.tolist() == [2, 3, 5, 6]
    assert read("area,x,y\nTotal,8,12\nA,1.5,2\nB,2.5,9\nC,4,1\n").lines.tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    "labels", [["Shell", "Total", "BP"], ["Nominal", "Min", "Max"], ["a", "Sum", "Mean"]]
)
@pytest.mark.parametrize("rows", [3, 6, 39, 40])
def test_names_that_sound_like_statistics_stay(labels, rows):
    table = read({"case": np.resize(labels, rows), "x": X[:rows], "y": Y[:rows]})
    assert (table.rows, table.notes) == (rows, [])


def test_no_row_of_an_ordinary_table_is_taken_for_a_summary_or_a_code():
    random = np.random.default_rng(1)
    for trial in range(150):
        rows, digits = random.integers(4, 30), int(random.integers(3))
        x = random.uniform(0, 10, rows).round(digits)
        x = np.sort(x) if trial % 2 else x
        columns = {"x": x, "y": (2 * x + random.normal(0, trial % 3, rows)).round(digits)}
        first = [{}, {"name": NAMES[:rows]}, {"kind": random.choice(list("abc"), rows)}][trial // 50]
        table = read(first | columns)
        assert (table.rows, table.options.missing) == (rows, []), text(first | columns)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [0, 4, 5, 1, 2, 3]])
def test_a_load_case_is_no_summary_for_matching_some_other_statistic(order):
    # Min happens to equal the others' standard deviation, to the digits shown.
    cases = ["Nominal,5,10", "Hot,6,13", "Cold,4,7", "Wet,4.5,9", "Min,1,2", "Max,9,18"]
    assert read("case,x,y\n" + "\n".join(cases[row] for row in order)).rows == 6


def test_cases_that_always_hold_the_extremes_stay():
    assert read("case,x,y\n" + "Nominal,5,10\nMin,1,2\nMax,9,18\n" * 6).rows == 18


def test_the_centre_points_of_a_design_stay():
    design = "a,b,y\n10,1,3.1\n20,1,5.2\n10,3,4.4\n20,3,6.6\n15,2,4.9\n15,2,4.8\n"
    assert read(design).rows == 6


@pytest.mark.parametrize(
    "note", ["Source: the log book,,", "* measured twice", "See appendix,,", "Source: Rig, 2019"]
)
def test_a_footnote_under_a_column_of_text_is_set_aside(note):
    table = read(text({"name": NAMES, "x": X, "y": Y}) + note)
    assert table.rows == 40 and len(table.notes) == 1 and "line 42" in table.notes[0]


@pytest.mark.parametrize(
    ("upper", "lower"),
    [
        ("time,torque,energy", "seconds,Nm,kWh"),
        ("time,speed,mass", "minutes,furlongs,stone"),
        ("Zeit,Drehzahl,Moment", "s,U/min,Nm"),
        ("supply,draw,output", "V,A,W"),
        ("force,area,length", "F,A,dL"),
        ("t,U,I", "s,V,A"),
        ("air temp,test force,length", "K,N,m"),
        ("Sensor 1,Sensor 2,Sensor 3", "V,V,V"),
        ("age,dose,weight", "years,mg,kg"),
        ("load,flow,head", "kN,litres,metres"),
    ],
)
def test_units_under_the_names_are_no_names(upper, lower):
    table = read(f"{upper}\n{lower}\n1,2,3\n4,6,8\n")
    assert [column.name for column in table.columns] == upper.split(",") and table.rows == 2


@pytest.mark.parametrize("names", ["F,A,L,dL", "m,g,h,W", "T,V,N,P", "day,hour,mass,y"])
@pytest.mark.parametrize(
    "title", ["Tensile test,Lab 3,steel,March", "Rig,2024-01-31,Ann,draft", "Steel bars,cold drawn,new,dry"]
)
def test_symbols_under_a_title_are_the_names(title, names):
    table = read(f"{title}\n{names}\n1,2,3,4\n4,6,8,9\n")
    assert [column.name for column in table.columns] == names.split(",")


def test_rows_with_a_blank_count_for_a_formula_without_that_column():
    made, notes = problem({"x": X, "z": [z if n % 3 else "" for n, z in enumerate(Z)], "y": Y})
    wider = made.rows_for(["x"])

    assert (len(made.y), len(wider.y), wider.train_rows) == (26, 40, 30)
    assert sorted(zip(wider.X[:, 0], wider.y, strict=True)) == sorted(zip(X, Y, strict=True))
    assert "They count" in notes[0]


def test_columns_whose_gaps_leave_no_rows_are_no_inputs():
    gapped = {name: [z if n % 3 != k else "" for n, z in enumerate(Z)] for k, name in enumerate("abc")}
    made, notes = problem({"x": X, **gapped, "y": Y})
    assert made.inputs == ("x", "b") and "too few complete rows" in notes[0]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["TRUE", "False", "true", "FALSE"], ["FALSE", "TRUE"]),
        (["steel", "oak", "steel", "Steel ", "brass"], ["brass", "oak", "steel"]),
        (["none", "zinc", "NA", "paint"], ["none", "paint", "zinc"]),
        (["304", "316", "brass"], ["304", "316", "brass"]),
        (["+", "-"], ["+", "-"]),
    ],
)
def test_names_that_repeat_are_a_category_and_an_input(cells, levels):
    columns = {"kind": np.resize(cells, 40), "x": X, "y": COUNT}
    made, _ = problem(columns)
    given = dict(zip(COUNT, columns["kind"], strict=True))

    assert read(columns).summary()["columns"][0]["levels"] == levels == sorted(made.categories["kind"])
    for y, level in zip(made.y, made.columns()["kind"], strict=True):
        assert level.lower() == given[y].strip().lower()


def test_spellings_of_one_name_are_one_level_and_a_lone_name_is_pointed_out():
    cells = ["Öl", "O\u0308l", "öl.", "Öl", "gas", "ｇａｓ", "\x1b[32mgas\x1b[0m", "gas"] * 2 + ["gsa"]
    table = read({"fuel": cells, "y": Y[:17]})
    assert table.columns[0].levels == ("gas", "gsa", "Öl") and "only one row has “gsa”" in table.notes[0]


def test_free_text_is_no_category_and_many_names_are_none_by_default():
    columns = {"name": NAMES, "batch": np.resize(list("abcdefghijklmnop"), 40), "x": X, "y": Y}
    assert problem(columns)[0].inputs == ("x",)
    assert len(problem(columns, inputs=["batch"])[0].categories["batch"]) == 16
    with pytest.raises(InputError, match="holds text"):
        problem(columns, inputs=["name"])


@pytest.mark.parametrize("split", ["random", "in_order"])
def test_every_level_trains(split):
    for seed in range(8):
        made, _ = problem(
            {"kind": ["a"] * 20 + ["b"] * 19 + ["c"], "x": X, "y": Y}, split=split, split_seed=seed
        )
        assert set(made.columns()["kind"][: made.train_rows]) == set("abc") and len(made.y) == 40
