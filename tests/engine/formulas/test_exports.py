import ctypes
import io
import runpy
import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
import sympy

from evoscope_engine.errors import InputError
from evoscope_engine.exports import EXPORTS, export_model
from evoscope_engine.exports.latex_text import latex_text
from evoscope_engine.formulas.categories import CategoryConstant
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.tree import MAX_DEPTH, tree_functions
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.problems.problem import Problem
from tests.engine.formulas.examples import (
    AWKWARD_NAMES,
    HOSTILE_NAMES,
    defined_functions,
    random_tree,
    weighted_sum,
)

FORMULAS = [
    "0.1*a - (b - 1/3)*-a^2 + sin(a)*cos(b) - tanh(a/0.7)/(2 + abs(b))",
    "log(a) + sqrt(b) + a/b",
    "protected_div(a + 1, 2*b) - protected_log(a*b)/protected_div(1, 0)",
    "a^b + b^3",
    "(a - 2)^(1/3)",
    "1/(1 + 2/a) + exp(log(abs(b)))",
    "tanh(1/(-2*a)) + 1/log(b^2) + exp(b/a)",
    "1/(1 + exp(1000*a)) + 1/(1/0)",
    "1e-6*(a*b + 1.2345678901234567e-9)",
    "1e25*a*b",
    "exp(0.3*(t - 1.7e9)) + 0.7*(t - 1700000000.5)",
    "asin(a)*acos(b) + tan(a/2) - log10(b + 2)",
    "atan(1/a) + aq(b, 1/a) + inv(2 + inv(b)) + min(1/a, 2)*max(log(abs(b)), neg(a))",
    "min(sqrt(a), b) + max(b, sqrt(-b)) - neg(a - b)",
    "bump(softsign(a*b), same(b - 1)) - softsign(softsign(1/(a + 2))) + softsign(2) + pi*a",
    "softsign(1/a)^2 + bump(1/b, a)",
    "a + log(-1)",
    "2.5",
]


def deep_tree():
    tree = {"a": 1.0}
    for level in range(MAX_DEPTH - 1):
        tree = ["sin", tree] if level % 2 else ["sub", {"b": 0.5}, tree]
    return tree


def make_problem():
    random = np.random.default_rng(0)
    grid = np.reshape(np.meshgrid([-1, -0.4, 0, 0.3, 1], [-1, -0.6, 0, 1e-10, 0.8, 1]), (2, -1))
    names = ["a", "b", "t", *AWKWARD_NAMES, *HOSTILE_NAMES]
    others = random.uniform(-1, 1, (len(names) - 2, 30))
    others[0] += 1.7e9
    return Problem.from_arrays(np.vstack([grid, others]).T, others[1], inputs=names, target=HOSTILE_NAMES[1])


def make_models():
    random = np.random.default_rng(0)
    trees = [
        *(parse_formula(text, "abt") for text in FORMULAS),
        weighted_sum(PROBLEM.inputs[3:]),
        deep_tree(),
        *(random_tree(random, 4) for _ in range(15)),
    ]
    return [Model.scored(tree, PROBLEM) for tree in trees]


PROBLEM = make_problem()
COLUMNS = PROBLEM.columns()
with defined_functions():
    MODELS = make_models()
NAMED, DEEP = MODELS[len(FORMULAS) :][:2]


# Levels that a spreadsheet would take for a wildcard, a formula, a number or a truth value.
LEVELS = {
    "material": ("=1+1", "St*", "Stahl", "[żelazo]"),
    "coated": ("FALSE", "TRUE"),
    "size": ("2", "M", "m"),
}
BY_LEVEL = Model(
    ["add", ["mul", {"c1": 1.0}, ["pow", {"a": 1.0}, {"c2": 1.0}]], ["div", {"c3": 2.0}, {"c4": 1.0}]],
    ("material", "a", "coated", "size"),
    ranges={"a": (1.0, 2.0)},
    constants={
        f"c{number}": CategoryConstant(
            column, {level: number + k / 7 for k, level in enumerate(LEVELS[column])}
        )
        for number, column in enumerate(["material", "coated", "material", "size"], start=1)
    },
)
CELLS = {
    "a": [1.5, 2.0, 1.2, 1.1, 1.0],
    "material": ["St*", " stahl", "=1+1", "[żelazo]", None],
    "coated": [True, "false", False, "TRUE", True],
    "size": [2, "m", "M", 2.0, "m"],
}


@pytest.fixture(autouse=True)
def functions():
    with defined_functions():
        yield


def saved(model, format, folder, number=0):
    export = export_model(model, format)
    path = folder / f"{number}_{export.filename}"
    path.write_bytes(export.content)
    return path


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def assert_predicts(model, actual):
    expected, actual = model.predict(COLUMNS), np.asarray(actual, dtype=float)
    defined = np.isfinite(expected)
    assert np.isfinite(actual).tolist() == defined.tolist(), model.formula
    np.testing.assert_allclose(actual[defined], expected[defined], rtol=1e-9, err_msg=model.formula)


def test_the_models_cover_every_function():
    assert set().union(*(tree_functions(model.tree) for model in MODELS)) == set(FUNCTIONS)


@pytest.mark.parametrize("format", ["python", "sympy"])
def test_python_modules_predict_the_same(format, tmp_path):
    # SymPy itself recurses too much for the deepest tree.
    for model in [model for model in MODELS if format == "python" or model is not DEEP]:
        module = runpy.run_path(saved(model, format, tmp_path))

        assert_predicts(model, module["predict"](COLUMNS))
        assert module["TARGET"] == PROBLEM.target


@pytest.mark.parametrize("format", ["python", "sympy"])
def test_python_modules_take_categories_as_text(format, tmp_path):
    predict = runpy.run_path(saved(BY_LEVEL, format, tmp_path))["predict"]

    np.testing.assert_allclose(predict(CELLS), BY_LEVEL.predict(CELLS), rtol=1e-12)
    with pytest.raises(ValueError, match=r"'wood' in 'material'.*Stahl"):
        predict(CELLS | {"material": ["wood"] * 5})


@needs("gcc")
def test_c_takes_categories_as_text(tmp_path):
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(
        ["gcc", *flags, saved(BY_LEVEL, "c", tmp_path), "-o", tmp_path / "c.so", "-lm"], check=True
    )
    predict = ctypes.CDLL(tmp_path / "c.so").predict
    predict.restype = ctypes.c_double

    def at(material):
        return predict((ctypes.c_double * 1)(1.1), (ctypes.c_char_p * 3)(material, b"TRUE", b"2"))

    assert at("[żelazo]".encode()) == pytest.approx(BY_LEVEL.predict(CELLS)[3], rel=1e-12)
    assert np.isnan([at(b"wood"), at(None)]).all()


def test_sympy_symbols_are_plain_and_the_expression_can_be_used(tmp_path):
    named = runpy.run_path(saved(NAMED, "sympy", tmp_path))
    smooth = runpy.run_path(saved(MODELS[0], "sympy", tmp_path))
    value = smooth["expression"].doit().subs({sympy.Symbol("a"): 0.3, sympy.Symbol("b"): -0.6})

    assert named["expression"].free_symbols == {sympy.Symbol(name) for name in NAMED.inputs}
    assert [float(value)] == pytest.approx(MODELS[0].predict({"a": [0.3], "b": [-0.6]}), rel=1e-12)


@needs("gcc")
def test_c_predicts_the_same(tmp_path):
    sources = []
    for number, model in enumerate(MODELS):
        renames = [
            f"#define {name} {name}{number}" for name in ("predict", "predict_inputs", "predict_target")
        ]
        undo = [f"#undef {line.split()[1]}" for line in renames]
        sources += [*renames, f'#include "{saved(model, "c", tmp_path, number).name}"', *undo]
    (tmp_path / "all.c").write_text("\n".join(sources) + "\n")
    flags = "-std=c99 -pedantic -Wall -Wextra -Werror -ffp-contract=off -shared -fPIC"
    subprocess.run(["gcc", *flags.split(), "all.c", "-o", "all.so", "-lm"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(tmp_path / "all.so")

    for number, model in enumerate(MODELS):
        predict = library[f"predict{number}"]
        predict.restype = ctypes.c_double
        rows = PROBLEM.X[:, [PROBLEM.inputs.index(name) for name in model.inputs]]
        assert_predicts(model, [predict((ctypes.c_double * len(row))(*row)) for row in rows])
    names = (ctypes.c_char_p * len(NAMED.inputs)).in_dll(library, f"predict_inputs{len(FORMULAS)}")
    assert [name.decode() for name in names] == [name.split("\0")[0] for name in NAMED.inputs]


@needs("soffice")
def test_the_workbook_predicts_the_same_when_filled_down(tmp_path):
    book = openpyxl.Workbook()
    for model in MODELS:
        exported = openpyxl.load_workbook(io.BytesIO(export_model(model, "excel").content)).active
        formulas = exported[2][len(model.inputs) :]
        translators = [openpyxl.formula.translate.Translator(cell.value, "A2") for cell in formulas]
        assert all(len(cell.value) < 8192 for cell in formulas)
        sheet = book.create_sheet()
        for row in range(len(PROBLEM.y)):
            filled = [translator.translate_formula(f"A{row + 1}") for translator in translators]
            sheet.append([COLUMNS[name][row] for name in model.inputs] + filled)
            for cell, name in zip(sheet[row + 1], model.inputs, strict=False):
                # openpyxl would write only 16 digits of a timestamp.
                cell.value, cell.data_type = repr(float(COLUMNS[name][row])), "n"
    book.save(tmp_path / "filled.xlsx")
    untouched = saved(NAMED, "excel", tmp_path)
    by_level = openpyxl.load_workbook(saved(BY_LEVEL, "excel", tmp_path, "levels"))
    sheet = by_level.active
    for row, cells in enumerate(zip(*[CELLS[cell.value] for cell in sheet[1][:4]], strict=True), start=5):
        fill = [openpyxl.formula.translate.Translator(cell.value, "A2") for cell in sheet[2][4:]]
        sheet.append([*cells, *(each.translate_formula(f"A{row}") for each in fill)])
        sheet.cell(row, 2).data_type = "s"
    by_level.save(tmp_path / "levels.xlsx")
    command = f"soffice --headless -env:UserInstallation={(tmp_path / 'profile').as_uri()} --convert-to xlsx"
    subprocess.run(
        [*command.split(), "--outdir", "out", "filled.xlsx", "levels.xlsx", untouched],
        cwd=tmp_path,
        check=True,
        timeout=200,
    )

    computed = openpyxl.load_workbook(tmp_path / "out/filled.xlsx", data_only=True)
    for model, sheet in zip(MODELS, computed.worksheets[1:], strict=True):
        cells = [row[len(model.inputs)] for row in sheet.iter_rows()]
        assert_predicts(model, [np.nan if cell.data_type == "e" else cell.value for cell in cells])
    results = [
        cell.value
        for cell in openpyxl.load_workbook(tmp_path / "out/levels.xlsx", data_only=True).active["E"]
    ]
    assert all(isinstance(example, float) for example in results[1:4])
    assert results[4:] == [*map(pytest.approx, BY_LEVEL.predict(CELLS)[:4]), "#N/A"]
    headings, lowest, *_ = openpyxl.load_workbook(
        tmp_path / "out" / untouched.name, data_only=True
    ).active.values
    at_lowest = NAMED.predict({name: [low] for name, (low, _) in NAMED.ranges.items()})
    assert {*AWKWARD_NAMES, "=1+1"} <= set(headings)
    assert [lowest[len(NAMED.inputs)]] == pytest.approx(at_lowest, rel=1e-9)


def test_latex_has_full_precision_and_escaped_names():
    tree = ["div", {"yield_%": 1 / 3}, ["sqrt", {"x1": -1e-7}]]

    text = export_model(Model(tree, ("yield_%", "x1")), "latex").content.decode()

    assert r"0.3333333333333333 \cdot \textrm{``yield\_\%''}" in text
    assert r"\sqrt{-1 \times {10}^{-7} \cdot x_{1}}" in text
    assert r"\input" not in export_model(NAMED, "latex").content.decode()


@needs("pdflatex")
def test_latex_compiles(tmp_path):
    names = [
        "CO₂",
        "k (s⁻¹)",
        "∆T",
        "≥5",
        "prędkość",
        "χρονος",
        "ταχύτητα",
        "µm ± ½‰",
        "Å ℃",
        "Việt",
        "ṁ x̄",
        "длина 温度",
    ]
    models = [*MODELS, BY_LEVEL, Model(weighted_sum(names), tuple(names))]
    body = "".join(export_model(model, "latex").content.decode() for model in models)
    everything = "".join(map(chr, [*range(0x530), *range(0x1E00, 0x2300), 0xFB01, 0x1D465, 0x1F600]))
    body += "\n\n".join(latex_text(everything[start : start + 20]) for start in range(0, len(everything), 20))
    body += rf"\begin{{table}}\caption{{{latex_text(' '.join(names))}}}\end{{table}}"
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}" + body + r"\end{document}", encoding="utf-8"
    )

    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=100)

    assert result.returncode == 0, result.stdout.decode(errors="replace")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CO₂", r"CO\textsubscript{2}"),
        ("s⁻¹", r"s\textsuperscript{$-$}\textsuperscript{1}"),
        ("∆T≥5", r"$\Delta$T$\ge$5"),
        ("ść", r"\'{s}\'{c}"),
        ("ός", r"$\acute{o}$$\varsigma$"),
    ],
)
def test_latex_keeps_what_a_name_says(text, expected):
    assert latex_text(text) == expected


def test_the_model_file_loads_as_the_same_model():
    assert all(Model.from_json(export_model(model, "json").content) == model for model in MODELS)


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(InputError, match=", ".join(EXPORTS)):
        export_model(NAMED, "cobol")
