"""An Excel workbook with a column per input and a live formula for the prediction."""

import io
from typing import Any

from evoscope_engine.exports.code import Language, literal, numeric_inputs, spellings, translate
from evoscope_engine.exports.infinities import WITH_INFINITIES, nonzero, ordinary_number
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.text import visible
from evoscope_engine.formulas.tree import Tree, built_in_functions, subtrees, tree_inputs
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import function_named

_PLAIN = Language(
    number=lambda value: literal(value, "NA()", "NA()").upper(),
    calls=spellings("sheet"),
    # Excel allows 8,192 characters and 64 nested functions in a cell; this keeps within both.
    longest_operand=300,
)
# Stands for the row number in cell references.
_ROW = "_"


def workbook(model: Model) -> bytes:
    """Write inputs, the prediction and any intermediate steps as columns, with three example rows."""
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Model"
    numeric, categories = numeric_inputs(model), model.categories
    formulas = _formulas(model, _lookups(model, book))
    steps = [f"step {number}" for number in range(1, len(formulas) - len(model.constants))]
    _write_headings(
        sheet, 1, [*numeric, *categories, f"{model.target} (predicted)", *model.constants, *steps]
    )
    ranges = [model.ranges.get(name, (0.0, 1.0)) for name in numeric]
    for row, share in enumerate((0.0, 0.5, 1.0), start=2):
        examples: list[Any] = [(1 - share) * low + share * high for low, high in ranges]
        sheet.append(
            examples + [""] * len(categories) + ["=" + each.replace(_ROW, str(row)) for each in formulas]
        )
        for column, levels in enumerate(categories.values(), start=len(numeric) + 1):
            _write_text(sheet.cell(row, column), levels[(row - 2) % len(levels)])
    sheet.freeze_panes = "A2"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _write_text(cell: Any, text: str) -> None:
    cell.value = visible(text)
    # Otherwise a text that starts with = would be stored as a formula.
    cell.data_type, cell.quotePrefix = "s", True


def _write_headings(sheet: Any, row: int, headings: list[str]) -> None:
    from openpyxl.styles import Font

    for column, heading in enumerate(headings, start=1):
        cell = sheet.cell(row, column)
        _write_text(cell, heading)
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = min(max(len(heading) + 3, 14), 50)


def _letter(column: int) -> str:
    from openpyxl.utils import get_column_letter

    return str(get_column_letter(column))


def _lookups(model: Model, book: Any) -> list[str]:
    """Put a table for each category on a second sheet, and return the formula that finds each constant."""
    lookups: dict[str, str] = {}
    sheet, top = book.create_sheet("Constants") if model.constants else None, 1
    for place, (column, levels) in enumerate(model.categories.items(), len(numeric_inputs(model)) + 1):
        assert sheet is not None
        own = [name for name, constant in model.constants.items() if constant.column == column]
        _write_headings(sheet, top, [column, *own])
        for row, level in enumerate(levels, start=top + 1):
            sheet.append(["", *(model.constants[name].values[level] for name in own)])
            _write_text(sheet.cell(row, 1), level)
        names, *tables = (
            f"Constants!${letter}${top + 1}:${letter}${top + len(levels)}"
            for letter in map(_letter, range(1, len(own) + 2))
        )
        typed = f"{_letter(place)}{_ROW}"
        text = f'IF(ISLOGICAL({typed}),IF({typed},"TRUE","FALSE"),TRIM({typed}))'
        # Not MATCH, to which * and ? in a level are wildcards.
        case_counts = len({level.upper() for level in levels}) < len(levels)
        found = f"EXACT({names},{text})" if case_counts else f"EXACT(UPPER({names}),UPPER({text}))"
        for name, values in zip(own, tables, strict=True):
            lookups[name] = f"IF(SUMPRODUCT(1*{found})=1,SUMPRODUCT({found}*{values}),NA())"
        top += len(levels) + 2
    return [lookups[name] for name in model.constants]


def _formulas(model: Model, lookups: list[str]) -> list[str]:
    """Return the prediction's formula, then each constant's, then each step's."""

    def cell(column: int) -> str:
        return f"{_letter(column)}{_ROW}"

    def step_cell(number: int) -> str:
        return cell(len(model.inputs) + 1 + len(lookups) + number)

    numeric = numeric_inputs(model)
    cells = {name: cell(column) for column, name in enumerate(numeric, start=1)}
    cells |= {name: cell(column) for column, name in enumerate(model.constants, start=len(model.inputs) + 2)}
    if _passes_through_infinity(model):
        guarded = {name: nonzero(reference) for name, reference in cells.items()}
        steps, last = translate(model.tree, WITH_INFINITIES, guarded, step_cell)
        steps[step_cell(len(steps) + 1)] = last
        result = ordinary_number(step_cell(len(steps)))
    else:
        steps, result = translate(model.tree, _PLAIN, cells, step_cell)
    if numeric:
        # An empty cell would count as zero and give a plausible, wrong prediction.
        result = f"IF(COUNT({cell(1)}:{cell(len(numeric))})<{len(numeric)},NA(),{result})"
    return [result, *lookups, *steps.values()]


def _passes_through_infinity(model: Model) -> bool:
    """Say whether, within the training ranges, a function that can tame an infinite operand may get one."""
    operands = [operand for node in subtrees(model.tree) for operand in _tamed_operands(node)]
    if not any(
        built_in_functions(operand) & {"div", "inv", "log", "exp", "sqrt", "pow"} for operand in operands
    ):
        return False
    ranges = model.variable_ranges
    return not set(tree_inputs(model.tree)) <= set(ranges) or bool(find_hazards(model.tree, ranges))


def _tamed_operands(node: Tree) -> list[Tree]:
    if not isinstance(node, list):
        return []
    if function_named(node[0]).body is not None:
        return [node]
    if node[0] in {"exp", "tanh", "atan", "inv", "pow", "protected_div", "min", "max"}:
        return node[1:]
    return node[2:] if node[0] in {"div", "aq"} else []
