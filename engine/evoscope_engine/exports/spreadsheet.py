"""An Excel workbook with a column per input and a live formula for the prediction."""

import io
from typing import Any

from evoscope_engine.exports.code import Language, literal, spellings, translate
from evoscope_engine.exports.infinities import WITH_INFINITIES, nonzero, ordinary_number
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.text import visible
from evoscope_engine.formulas.tree import Tree, built_in_functions, subtrees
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
    from openpyxl.styles import Font

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Model"
    result, *steps = _formulas(model)
    headings = [*model.inputs, f"{model.target} (predicted)", *(f"step {n + 1}" for n in range(len(steps)))]
    for column, heading in enumerate(headings, start=1):
        cell = sheet.cell(1, column, visible(heading))
        # Otherwise a name that starts with = would be stored as a formula.
        cell.data_type, cell.quotePrefix, cell.font = "s", True, Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = min(max(len(heading) + 3, 14), 50)
    ranges = [model.ranges.get(name, (0.0, 1.0)) for name in model.inputs]
    for row, share in enumerate((0.0, 0.5, 1.0), start=2):
        examples: list[Any] = [(1 - share) * low + share * high for low, high in ranges]
        sheet.append(examples + ["=" + formula.replace(_ROW, str(row)) for formula in (result, *steps)])
    sheet.freeze_panes = "A2"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _formulas(model: Model) -> list[str]:
    """Return the prediction's formula and then each step's."""
    from openpyxl.utils import get_column_letter

    def cell(column: int) -> str:
        return f"{get_column_letter(column)}{_ROW}"

    def step_cell(number: int) -> str:
        return cell(len(model.inputs) + 1 + number)

    cells = {name: cell(column) for column, name in enumerate(model.inputs, start=1)}
    if _passes_through_infinity(model):
        guarded = {name: nonzero(reference) for name, reference in cells.items()}
        steps, last = translate(model.tree, WITH_INFINITIES, guarded, step_cell)
        steps[step_cell(len(steps) + 1)] = last
        result = ordinary_number(step_cell(len(steps)))
    else:
        steps, result = translate(model.tree, _PLAIN, cells, step_cell)
    if cells:
        # An empty cell would count as zero and give a plausible, wrong prediction.
        result = f"IF(COUNT({cell(1)}:{cell(len(cells))})<{len(cells)},NA(),{result})"
    return [result, *steps.values()]


def _passes_through_infinity(model: Model) -> bool:
    """Say whether, within the training ranges, a function that can tame an infinite operand may get one."""
    operands = [operand for node in subtrees(model.tree) for operand in _tamed_operands(node)]
    if not any(
        built_in_functions(operand) & {"div", "inv", "log", "exp", "sqrt", "pow"} for operand in operands
    ):
        return False
    return not set(model.inputs) <= set(model.ranges) or bool(find_hazards(model.tree, model.ranges))


def _tamed_operands(node: Tree) -> list[Tree]:
    if not isinstance(node, list):
        return []
    if function_named(node[0]).body is not None:
        return [node]
    if node[0] in {"exp", "tanh", "atan", "inv", "pow", "protected_div", "min", "max"}:
        return node[1:]
    return node[2:] if node[0] in {"div", "aq"} else []
